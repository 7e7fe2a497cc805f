"""A table with named columns, and numbers as numbers. Whatever had to be decided about it is put into a note."""

import csv
import re
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from anyplay_adapters.readers import numerals
from anyplay_adapters.readers.numerals import Values
from anyplay_sessions.media import documents
from anyplay_sessions.media.blocks import Table
from anyplay_sessions.wording import shorten

_TOTAL = re.compile(r"(?i)(grand )?(totals?|sum|summe|gesamt):?")
_MOST_TITLES = 10
_SAMPLE_ROWS = 200


class Sheet(Struct, frozen=True, tag=True, omit_defaults=True):
    """A table's header and rows, as text."""

    header: list[str]
    rows: list[list[str]]
    point: str = "."  # the decimal mark of a column such as 1.200, which either would fit
    titles: tuple[str, ...] = ()  # the lines above the header
    notes: tuple[str, ...] = ()

    def cells(self, column: str) -> list[str]:
        at = self.header.index(column)
        return [row[at] for row in self.rows]

    def decimals(self, column: str) -> Values | None:
        """None unless the whole column is numbers."""
        return self.chosen(numerals.readings(self.cells(column)))

    def chosen(self, readings: dict[str, Values]) -> Values | None:
        return readings.get(self.point) or next(iter(readings.values()), None)

    def numbers(self, column: str) -> list[float | None] | None:
        values = self.decimals(column)
        return None if values is None else [None if value is None else float(value) for value in values]

    def numeric_columns(self) -> list[str]:
        return [name for name in self.header if self.decimals(name)]

    def outline(self, rows: int) -> str:
        shown = "\n".join(", ".join(cell[:60] for cell in row[:30]) for row in [self.header, *self.rows[:rows]])
        begins = ", which begins" if len(self.rows) > rows else ""
        return "\n".join([*self.titles, f"A table of {len(self.rows):,} rows{begins}:", shown])

    def write_plain(self, path: Path) -> str:
        """Writes UTF-8 with commas and decimal points. Returns the pandas call that reads it back unchanged."""
        columns, texts = [], []
        for name in self.header:
            if values := self.decimals(name):
                columns.append(["" if value is None else f"{value.normalize():f}" for value in values])
            else:
                columns.append(self.cells(name))
                texts.append(name)
        with path.open("w", encoding="utf-8", newline="") as file:
            csv.writer(file).writerows([self.header, *zip(*columns, strict=True)])
        # Left to itself, pandas makes 501 of the code 00501 and a gap of the country NA.
        return f"pd.read_csv({path.name!r}, dtype=dict.fromkeys({texts!r}, str), keep_default_na=False, na_values=[''])"


def sheets(path: Path) -> list[Sheet]:
    blocks = documents.load(path, exact=True).blocks if path.suffix in (".csv", ".tsv", ".xlsx", ".docx") else []
    return [_sheet(block, stored=path.suffix == ".xlsx") for block in blocks if isinstance(block, Table) and block.rows]


def _sheet(table: Table, *, stored: bool) -> Sheet:
    """`stored` is for a workbook, whose numbers come with a decimal point."""
    sheet = _with_header(table.rows)
    found = {name: numerals.readings(sheet.cells(name)) for name in sheet.header}
    sheet = _with_point(sheet, found, table.delimiter, stored=stored)
    return _with_last_row_checked(sheet, [values for each in found.values() if (values := sheet.chosen(each))])


def _quoted(row: list[str]) -> str:
    return f"“{shorten(', '.join(filter(None, row)), 60)}”"


def _with_header(rows: list[list[str]]) -> Sheet:
    """A title fills only its first cell. Below the titles, a row with gaps may group the columns."""
    start = next((at for at, row in enumerate(rows[:_MOST_TITLES]) if any(row[1:])), 0)
    notes = []
    if _groups_columns(rows[start:]):
        notes.append(f"{_quoted(rows[start + 1])} was taken as the header, and the row above it as a title.")
        start += 1
    names, body = rows[start], rows[start + 1 :]
    numeric = [names[at] for at in _numeric_places(body)]
    if any(numeric) and all(numerals.is_number(name) for name in numeric if name):
        if _are_years_or_places([name for name in numeric if name]):
            notes.append(f"{_quoted(names)} was taken as the header, though it holds numbers.")
        else:
            notes.append(f"No header was found, so {_quoted(names)} was taken as the first row of data.")
            names, body = [""] * len(names), rows[start:]
    header: dict[str, None] = {}
    for at, name in enumerate(names, 1):
        name = name or f"column {at}"
        while name in header:
            name = f"{name} ({at})"
        header[name] = None
    titles = tuple(", ".join(filter(None, row)) for row in rows[:start])
    return Sheet(list(header), body, titles=titles, notes=tuple(notes))


def _numeric_places(rows: list[list[str]]) -> list[int]:
    return [at for at, cells in enumerate(zip(*rows[:_SAMPLE_ROWS], strict=True)) if numerals.readings(cells)]


def _groups_columns(rows: list[list[str]]) -> bool:
    """Whether the first row has gaps, and the second has a name for every column, also for those of numbers."""
    if len(rows) < 3 or all(rows[0][1:]) or not all(rows[1][1:]) or any(map(numerals.is_number, rows[1])):
        return False
    return any(not numerals.is_blank(rows[1][at]) for at in _numeric_places(rows[2:]))


def _are_years_or_places(names: list[str]) -> bool:
    if all(re.fullmatch(r"(19|20)\d\d", name) for name in names):
        return True
    return len(names) > 1 and names[0] == "0" and names == [str(place) for place in range(len(names))]


def _with_point(sheet: Sheet, found: dict[str, dict[str, Values]], delimiter: str, *, stored: bool) -> Sheet:
    """Settles the decimal mark of the columns that either fits, and names those that stay text for a few cells."""
    sure = {point for each in found.values() if len(each) == 1 for point in each}
    # Spreadsheets write semicolons where the comma is the decimal mark. Elsewhere "1,2" may as well be a list.
    point = "," if delimiter == ";" and sure == {","} else "."
    notes = list(sheet.notes)
    for name, each in found.items():
        cells = sheet.cells(name)
        if len(each) == 2 and each["."] != each[","]:
            at = next(at for at, (one, other) in enumerate(zip(*each.values(), strict=True)) if one != other)
            is_plain = "," not in cells[at] and "," not in sure and (stored or delimiter == ",")
            if not is_plain and sure != {"."} and (value := each[point][at]) is not None:
                notes.append(f"In “{name}”, {cells[at]} could mean two numbers, and was read as {value.normalize():f}.")
        elif not each and _is_mostly_numbers(cells):
            odd = next((cell for cell in cells if not (numerals.is_blank(cell) or numerals.is_number(cell))), "")
            cause = f"“{shorten(odd, 40)}” is not a plain number" if odd else "it mixes units or decimal marks"
            notes.append(f"“{name}” was kept as text, as {cause}.")
    return replace(sheet, point=point, notes=tuple(notes))


def _is_mostly_numbers(cells: list[str]) -> bool:
    filled = [cell for cell in cells[:_SAMPLE_ROWS] if not numerals.is_blank(cell)]
    return sum(map(numerals.is_number, filled)) > len(filled) / 2


def _with_last_row_checked(sheet: Sheet, numeric: list[Values]) -> Sheet:
    """A row is set aside only if it is called a total and its figures are the sums of the rows above."""
    if len(sheet.rows) < 2:
        return sheet
    last = sheet.rows[-1]
    columns = [values for values in numeric if values[-1] is not None]
    adds_up = len(sheet.rows) > 2 and bool(columns) and all(map(_ends_with_sum, columns))
    is_called_total = any(map(_TOTAL.fullmatch, last[:2]))
    if is_called_total and adds_up:
        note = f"The last row, {_quoted(last)}, is the sum of the others, so code and charts leave it out."
        return replace(sheet, rows=sheet.rows[:-1], notes=(*sheet.notes, note))
    if is_called_total or (adds_up and len(sheet.rows) > 3) or (len(last) > 1 and not any(last[1:])):
        note = f"The last row, {_quoted(last)}, was counted as data, though it could be a total or a note."
        return replace(sheet, notes=(*sheet.notes, note))
    return sheet


def _ends_with_sum(values: Values) -> bool:
    return sum(filter(None, values[:-1])) == values[-1]
