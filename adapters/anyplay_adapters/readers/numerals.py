"""Reads a column of numbers as people write them."""

import re
from collections.abc import Sequence
from decimal import Decimal

_UNIT = re.compile(r"[$€£¥₹%]")
_BLANK = re.compile(r"(?i)|[-–—]|n/?a|nan|null|#[a-z/0]+[!?]?")
_FORMS = {
    point: re.compile(
        rf"[-+]?([1-9]\d{{0,2}}({group}\d{{3}})+|[1-9]\d?({group}\d\d)+{group}\d{{3}}|[1-9]\d*|0)?"
        rf"([{point}]\d+)?(?<=\d)([eE][-+]?\d{{1,3}})?"
    )
    for point, group in ((".", r"[,'’\s]"), (",", r"[.'’\s]"))
}
_EXACT_DIGITS = 15  # a longer whole number is an identifier, which floating point would round


def is_blank(cell: str) -> bool:
    return bool(_BLANK.fullmatch(_UNIT.sub("", cell).strip()))


def is_number(cell: str) -> bool:
    return bool(readings([cell]))


def readings(cells: Sequence[str]) -> dict[str, list[Decimal | None]]:
    """The values under each decimal mark that fits every cell. Codes such as 007, and mixed units, fit none."""
    filled = [cell for cell in cells if not is_blank(cell)]
    units = {"".join(_UNIT.findall(cell)) for cell in filled}
    if not filled or len(units - {""}) > 1 or units == {"", "%"}:
        return {}
    texts = ["" if is_blank(cell) else _bare(cell) for cell in cells]
    if any(len(digits := text.lstrip("+-")) > _EXACT_DIGITS and digits.isdecimal() for text in texts):
        return {}
    return {
        point: [Decimal(re.sub(rf"[^-+\deE{point}]", "", text).replace(",", ".")) if text else None for text in texts]
        for point, form in _FORMS.items()
        if all(form.fullmatch(text) for text in texts if text)
    }


def _bare(cell: str) -> str:
    """Without its unit, and with an accountant's negative written plainly."""
    text = _UNIT.sub("", cell).strip().replace("−", "-")
    if text.startswith("(") and text.endswith(")"):
        return f"-{text[1:-1].strip()}"
    if text.startswith("-"):
        return f"-{text[1:].lstrip()}"
    return f"-{text[:-1].rstrip()}" if text.endswith("-") else text
