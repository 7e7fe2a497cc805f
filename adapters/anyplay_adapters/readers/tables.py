"""A table with named columns, and numbers as numbers."""

import csv
import re
from pathlib import Path

from msgspec import Struct

from anyplay_sessions.media import documents

_DECORATION = re.compile(r"[\s$€£¥%']")
_WITH_POINT = re.compile(r"[-+]?(\d{1,3}(,\d{3})+|\d*)(\.\d+)?(?<=\d)([eE][-+]?\d+)?")
_WITH_COMMA = re.compile(r"[-+]?(\d{1,3}(\.\d{3})+|\d+)(,\d+)?")
_BLANKS = ("", "-", "na", "n/a", "nan", "null")


class Sheet(Struct, frozen=True, tag=True):
    header: list[str]
    rows: list[list[str]]

    def numbers(self, column: str) -> list[float | None] | None:
        """None unless the whole column is numbers. A comma is a decimal sign only where it cannot group thousands."""
        cells = [_DECORATION.sub("", row[self.header.index(column)]).replace("−", "-") for row in self.rows]
        filled = [cell for cell in cells if cell.lower() not in _BLANKS]
        for form, group, point in ((_WITH_POINT, ",", "."), (_WITH_COMMA, ".", ",")):
            if filled and all(map(form.fullmatch, filled)):
                return [
                    None if cell.lower() in _BLANKS else float(cell.replace(group, "").replace(point, "."))
                    for cell in cells
                ]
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
    """Title lines above a table, which fill one cell, are skipped."""
    found = []
    for block in documents.read(path) if path.suffix in (".csv", ".tsv", ".xlsx", ".docx") else ():
        if isinstance(block, documents.Table) and block.rows:
            start = next((index for index, row in enumerate(block.rows[:10]) if sum(map(bool, row)) > 1), 0)
            names = block.rows[start]
            header = [name if name and name not in names[:at] else f"column {at + 1}" for at, name in enumerate(names)]
            found.append(Sheet(header, block.rows[start + 1 :]))
    return found
