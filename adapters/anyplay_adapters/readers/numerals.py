"""Reads a column of numbers as people write them."""

import re
from collections.abc import Sequence
from decimal import Decimal

_UNIT = re.compile(r"[$€£¥￥₹%]")
_BLANK = re.compile(r"(?i)|[-–—]|n/?a|nan|null|#[a-z/0]+[!?]?")
_PLAIN = str.maketrans("０１２３４５６７８９．，＋－−", "0123456789.,+--")
_GROUPING = {".": re.compile(r"[,'’\s]"), ",": re.compile(r"[.'’\s]")}  # by the decimal mark
_FORMS = {
    point: re.compile(
        rf"[-+]?([1-9]\d*|0|[1-9]\d{{0,2}}({mark.pattern}\d{{3}})+|[1-9]\d?({mark.pattern}\d\d)+{mark.pattern}\d{{3}})?"
        rf"([{point}]\d+)?(?<=\d)([eE][-+]?\d{{1,3}})?"
    )
    for point, mark in _GROUPING.items()
}
_IDENTIFIER = re.compile(r"[-+]?\d{16,}")  # which floating point would round

Values = list[Decimal | None]  # of a column, with None for a blank


def is_blank(cell: str) -> bool:
    return bool(_BLANK.fullmatch(_UNIT.sub("", cell).strip()))


def is_number(cell: str) -> bool:
    return bool(readings([cell]))


def readings(cells: Sequence[str]) -> dict[str, Values]:
    """The values under each decimal mark that fits every cell. Codes such as 007, and mixed units, fit none."""
    points, units = list(_FORMS), set()
    texts: dict[str, str] = {}
    for cell in dict.fromkeys(cells):
        if not is_blank(cell):
            text = texts[cell] = _bare(cell)
            points = [point for point in points if _FORMS[point].fullmatch(text)]
            units.add("".join(_UNIT.findall(cell)))
            if not points or _IDENTIFIER.fullmatch(text):
                return {}
    if not texts or len(units - {""}) > 1 or units == {"", "%"}:
        return {}
    found = {}
    for point in points:
        values = {cell: Decimal(_GROUPING[point].sub("", text).replace(",", ".")) for cell, text in texts.items()}
        found[point] = [values.get(cell) for cell in cells]
    return found


def _bare(cell: str) -> str:
    """Without its unit, and with an accountant's negative written plainly."""
    text = _UNIT.sub("", cell).strip().translate(_PLAIN)
    if text.startswith("(") and text.endswith(")"):
        return f"-{text[1:-1].strip()}"
    if text.startswith("-"):
        return f"-{text[1:].lstrip()}"
    return f"-{text[:-1].rstrip()}" if text.endswith("-") else text
