"""Reads the sheets of an XLSX workbook as a spreadsheet shows them."""

import datetime
import re
import warnings
import zipfile
from contextlib import closing
from itertools import islice
from pathlib import Path
from typing import Any

import openpyxl
from openpyxl.cell.read_only import ReadOnlyCell
from openpyxl.styles.numbers import BUILTIN_FORMATS
from openpyxl.worksheet._reader import FORMULA_TAG, WorkSheetParser
from xlfmt import format_value

from anyplay_sessions.media import limits
from anyplay_sessions.media.blocks import Block, Document, Table, grid, left_out
from anyplay_sessions.wording import count

# These follow the computer's region, so the file does not say whether the day or the month comes first.
_REGIONAL_DATES = (BUILTIN_FORMATS[14], BUILTIN_FORMATS[22])
_UNREAD_PARTS = {
    "pictures": "xl/media/",
    "charts": "xl/charts/",
    "comments": "xl/comments",
    "embedded files": "xl/embeddings/",
}
_DOT_IN_DATE = re.compile(r"(?i)(?<=[dmyh])\.")  # xlfmt drops it unless it is escaped
_LARGEST_FORMATTED = 1e15  # a spreadsheet keeps 15 digits
_TRUE = ("1", "true")

warnings.filterwarnings("ignore", module=r"openpyxl\.")  # of what it could not write back, and we never write


class _Parser(WorkSheetParser):
    """Gives only the cells that a sheet stores, where `iter_rows` would pad each row to its last one."""

    def __init__(self, source: Any, sheet: Any, *, uncomputed: bool) -> None:
        book = sheet.parent
        super().__init__(source, sheet._shared_strings, True, book.epoch, book._date_formats, book._timedelta_formats)
        self._uncomputed = uncomputed
        self.formulas = 0

    def parse_cell(self, element: Any) -> Any:
        cell: Any = super().parse_cell(element)
        if element.find(FORMULA_TAG) is not None:
            # Always parsed, as later cells may share it.
            formula = self.parse_formula(element)  # type: ignore[no-untyped-call]
            absent = cell["value"] is None and element.get("t") != "str"
            if absent or (self._uncomputed and cell["value"] == 0):
                cell["value"] = getattr(formula, "text", formula)
                self.formulas += 1
        return cell


def read(path: Path, max_rows: int | None = None, *, exact: bool = False) -> Document:
    """`max_rows` spares reading the whole of a large sheet. `exact` gives numbers as stored, not as shown."""
    with zipfile.ZipFile(path) as archive:
        outline = archive.read("xl/workbook.xml")
        if b"purl.oclc.org/ooxml/spreadsheetml" in outline:
            raise limits.Refused("is a Strict Open XML workbook. Save it as an ordinary Excel workbook.")
        omitted = _unread_parts(archive)
    # Programs that cannot compute store 0 for each formula, and ask the spreadsheet to compute on opening.
    uncomputed = bool(re.search(rb'fullCalcOnLoad="(1|true)"', outline))
    blocks: list[Block] = []
    notes = []
    with path.open("rb") as file, closing(openpyxl.load_workbook(file, read_only=True, keep_links=False)) as book:
        sheet: Any
        for sheet in book.worksheets:
            if sheet.sheet_state != "visible":
                omitted.append(f"the hidden sheet “{sheet.title}”")
                continue
            with sheet._get_source() as source:
                parser = _Parser(source, sheet, uncomputed=uncomputed)
                rows, hidden = _visible_cells(parser, sheet, max_rows, exact=exact)
            omitted += [f"{what} of “{sheet.title}”" for what in hidden]
            if parser.formulas:
                formulas = count(parser.formulas, "formula")
                notes.append(f"“{sheet.title}” stores no result for {formulas}, given as written instead.")
            if rows:
                blocks.append(Table(rows, sheet.title))
    return Document(blocks, left_out(omitted) + notes)


def _unread_parts(archive: zipfile.ZipFile) -> list[str]:
    names = archive.namelist()
    found = [what for what, start in _UNREAD_PARTS.items() if any(name.startswith(start) for name in names)]
    if any(b"<a:t>" in archive.read(name) for name in names if name.startswith(("xl/drawings/", "xl/diagrams/"))):
        found.append("text in boxes and shapes")
    return found


def _visible_cells(
    parser: _Parser, sheet: Any, max_rows: int | None, *, exact: bool
) -> tuple[list[list[str]], list[str]]:
    """The rows, and what is hidden."""
    rows, hidden_rows = [], 0
    for number, stored in islice(parser.parse(), max_rows):
        cells = (ReadOnlyCell(sheet, **cell) for cell in stored if cell["value"] is not None)
        row = {cell.column: text for cell in cells if (text := _text(cell, exact=exact).strip())}
        if parser.row_dimensions.pop(str(number), {}).get("hidden") not in _TRUE:
            rows.append(row)
        elif row:
            hidden_rows += 1
    spans = [
        range(int(each["min"]), int(each["max"]) + 1)
        for each in parser.column_dimensions.values()
        if each.get("hidden") in _TRUE
    ]
    filled = {column for row in rows for column in row}
    if hidden_columns := {column for column in filled if any(column in span for span in spans)}:
        rows = [{column: text for column, text in row.items() if column not in hidden_columns} for row in rows]
    hidden = {"hidden row": hidden_rows, "hidden column": len(hidden_columns)}
    return grid(rows), [count(number, what) for what, number in hidden.items() if number]


def _text(cell: Any, *, exact: bool) -> str:
    value, form = cell.value, cell.number_format
    match value:
        case str():
            return value
        case bool():
            return str(value).upper()
        case datetime.datetime() if exact or form in _REGIONAL_DATES or value.year < 1900:
            return value.isoformat(" ", "seconds").removesuffix(" 00:00:00")
        case int() | float():
            return _number_text(value, form, exact=exact)
        case datetime.timedelta():
            days = value / datetime.timedelta(days=1)
            return f"{'-' if days < 0 else ''}{format_value(abs(days), form)}"
        case datetime.datetime() | datetime.time() if "s" not in form.lower():
            value = value.replace(second=0, microsecond=0)  # a sheet cuts them off, and xlfmt would round
    return str(format_value(value, _DOT_IN_DATE.sub(r"\\.", form)))


def _number_text(value: float, form: str, *, exact: bool) -> str:
    stored = f"{value:.15g}" if isinstance(value, float) else str(value)
    if form in ("General", "@") or not abs(value) < _LARGEST_FORMATTED:
        return stored  # General shows as many digits as the column has room for
    shown = str(format_value(value, form))
    is_code = re.fullmatch(r"0\d[\d -]*", shown)  # such as the postcode 00501
    return stored if exact and not is_code else shown
