import datetime
import zipfile
from pathlib import Path

import openpyxl
import pytest

from anyplay_sessions.errors import BadInput
from anyplay_sessions.media import documents, intake, limits
from support import samples

CASES = Path(__file__).parents[1] / "documents"


def saved(sheet, tmp_path):
    sheet.parent.save(tmp_path / "a.xlsx")
    return tmp_path / "a.xlsx"


def rewritten(source, target, old, new):
    with zipfile.ZipFile(source) as before, zipfile.ZipFile(target, "w") as after:
        for name in before.namelist():
            after.writestr(name, before.read(name).replace(old, new))
    return target


@pytest.mark.parametrize(
    ("value", "form", "shown", "exact"),
    [
        (0.25, "0%", "25%", "0.25"),
        (501, "00000", "00501", "00501"),
        (-1234.567, '#,##0.00 "€";(#,##0.00 "€")', "(1,234.57 €)", "-1234.567"),
        (0.1 + 0.2, "General", "0.3", "0.3"),
        (123456789012345, "General", "123456789012345", "123456789012345"),
        (1e30, "#,##0.00", "1e+30", "1e+30"),
        (datetime.date(2026, 2, 1), "DD.MM.YYYY", "01.02.2026", "2026-02-01"),
        (datetime.date(2026, 2, 1), r"dd\.mm\.yyyy", "01.02.2026", "2026-02-01"),
        (datetime.date(1899, 2, 1), "d mmm yyyy", "1899-02-01", "1899-02-01"),
        (datetime.time(14, 5, 50), "hh:mm", "14:05", "14:05"),
        (True, "General", "TRUE", "TRUE"),
        (datetime.date(2026, 2, 1), "d mmm yyyy", "1 Feb 2026", "2026-02-01"),
        (datetime.date(2026, 2, 1), "mm-dd-yy", "2026-02-01", "2026-02-01"),
        (datetime.time(14, 5), "h:mm AM/PM", "2:05 PM", "2:05 PM"),
        (datetime.timedelta(hours=30), "[h]:mm", "30:00", "30:00"),
    ],
)
def test_a_cell_is_given_as_shown_or_as_stored(tmp_path, value, form, shown, exact):
    sheet = openpyxl.Workbook().active
    sheet.cell(1, 1, value).number_format = form
    path = saved(sheet, tmp_path)
    assert documents.load(path).blocks[0].rows == [[shown]]
    assert documents.load(path, exact=True).blocks[0].rows == [[exact]]


@pytest.mark.parametrize(("stored", "text"), [(b"", "=SUM(B2:B3)"), (b"0", "=SUM(B2:B3)"), (b"42", "42")])
def test_a_formula_stands_in_for_a_result_that_was_never_computed(tmp_path, stored, text):
    path = rewritten(CASES / "formula.xlsx", tmp_path / "a.xlsx", b"<v></v>", b"<v>%s</v>" % stored)
    assert documents.load(path).blocks[0].rows[-1] == ["total", text]


def test_a_hidden_sheet_is_left_out_and_named():
    document = documents.load(CASES / "hidden-sheet.xlsx")
    assert [table.title for table in document.blocks] == ["Sheet"]
    assert document.notes[0] == "Left out: the hidden sheet “Salaries”."


def test_hidden_rows_and_columns_are_left_out_and_named(tmp_path):
    sheet = openpyxl.Workbook().active
    for row in ("abc", "def", "ghi"):
        sheet.append(list(row))
    sheet.row_dimensions[2].hidden = sheet.column_dimensions["B"].hidden = True
    document = documents.load(saved(sheet, tmp_path))
    assert document.blocks[0].rows == [["a", "c"], ["g", "i"]]
    assert document.notes == ["Left out: 1 hidden row of “Sheet”; 1 hidden column of “Sheet”."]


def test_a_stray_cell_adds_one_column():
    (table,) = documents.load(CASES / "stray-cell.xlsx").blocks
    assert table.rows[0] == ["0", "a", "x"]
    assert len(table.rows) == 20_000


def test_cells_that_are_spread_too_far_are_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "EMPTY_CELLS", 1000)
    sheet = openpyxl.Workbook().active
    for place in range(1, 101):
        sheet.cell(place, place, 1)
    with pytest.raises(BadInput, match="spreads 100 values over 100 rows and 100 columns"):
        intake.check(saved(sheet, tmp_path))


def test_a_strict_workbook_is_refused_for_its_true_cause(tmp_path):
    spaces = b"schemas.openxmlformats.org/spreadsheetml/2006/main", b"purl.oclc.org/ooxml/spreadsheetml/main"
    with pytest.raises(BadInput, match="is a Strict Open XML workbook"):
        intake.check(rewritten(samples.workbook(tmp_path / "a.xlsx"), tmp_path / "b.xlsx", *spaces))
