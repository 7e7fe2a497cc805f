"""A table with named columns, and numbers as numbers."""

import csv
import re
import unicodedata
from pathlib import Path

from msgspec import Struct

from anyplay_sessions.media import documents

_DECORATION = re.compile(r"[\s$€£¥%']")
_WITH_POINT = re.compile(r"[-+]?(\d{1,3}(,\d{3})+|\d*)(\.\d+)?(?<=\d)([eE][-+]?\d+)?")
_WITH_COMMA = re.compile(r"[-+]?(\d{1,3}(\.\d{3})+|\d+)(,\d+)?")
_BLANK = re.compile(r"(?i)|-|n/?a|nan|null|#[a-z/0]+[!?]?")
_TOTAL = re.compile(r"(?i)(grand )?(totals?|sum|summe|gesamt):?")


def _bare(cell: str) -> str:
    """Without its unit, and with an accountant's negative written plainly. Empty if it holds no value."""
    text = _DECORATION.sub("", unicodedata.normalize("NFKC", cell)).replace("−", "-")
    return "" if _BLANK.fullmatch(text) else re.sub(r"^\((.+)\)$|^(.+)-$", r"-\1\2", text)


class Sheet(Struct, frozen=True, tag=True):
    header: list[str]
    rows: list[list[str]]

    def numbers(self, column: str) -> list[float | None] | None:
        """None unless the whole column is numbers. 1.200 is read with a decimal point, unless other cells deny one."""
        cells = [_bare(row[self.header.index(column)]) for row in self.rows]
        forms = [(_WITH_POINT, ",", "."), (_WITH_COMMA, ".", ",")]
        sample = [_bare(cell) for row in self.rows[:200] for cell in row]
        if any(_WITH_COMMA.fullmatch(cell) and not _WITH_POINT.fullmatch(cell) for cell in sample):
            forms.reverse()
        for form, group, point in forms:
            if any(cells) and all(form.fullmatch(cell) for cell in cells if cell):
                return [float(cell.replace(group, "").replace(point, ".")) if cell else None for cell in cells]
        return None

    def numeric_columns(self) -> list[str]:
        return [name for name in self.header if self.numbers(name)]

    def outline(self, rows: int) -> str:
        shown = "\n".join(", ".join(cell[:60] for cell in row[:30]) for row in [self.header, *self.rows[:rows]])
        return f"A table of {len(self.rows):,} rows{', which begins' * (len(self.rows) > rows)}:\n{shown}"

    def write_plain(self, path: Path) -> None:
        """For programs: UTF-8, commas, and numbers with a point."""
        columns = [
            [row[index] for row in self.rows]
            if (numbers := self.numbers(name)) is None
            else ["" if number is None else f"{number:.15g}" for number in numbers]
            for index, name in enumerate(self.header)
        ]
        with path.open("w", encoding="utf-8", newline="") as file:
            csv.writer(file).writerows([self.header, *zip(*columns, strict=True)])


def sheets(path: Path) -> list[Sheet]:
    blocks = documents.read(path) if path.suffix in (".csv", ".tsv", ".xlsx", ".docx") else []
    return [_sheet(block.rows) for block in blocks if isinstance(block, documents.Table) and block.rows]


def _sheet(rows: list[list[str]]) -> Sheet:
    """Without the titles above the header, a row of units below it, and the notes and total at the end."""

    def has_digits(row: list[str]) -> bool:
        return any(character.isdigit() for cell in row for character in cell)

    def filled(row: list[str]) -> int:
        return sum(map(bool, row))

    start = next((at for at, row in enumerate(rows[:10]) if filled(row) > 1), 0)
    below = rows[start + 1 : start + 2]
    if below and filled(below[0]) > filled(rows[start]) and not has_digits(below[0]):
        start += 1  # the first row only groups the columns
    names, body = rows[start], rows[start + 1 :]
    while len(body) > 1 and (any(map(_TOTAL.fullmatch, body[-1][:2])) or filled(body[-1]) == 1 < filled(body[0]) - 1):
        body = body[:-1]
    if len(body) > 2 and not body[0][0] and not has_digits(body[0]) and has_digits(body[1]):
        body = body[1:]
    return Sheet(
        [name if name and name not in names[:at] else f"column {at + 1}" for at, name in enumerate(names)], body
    )
