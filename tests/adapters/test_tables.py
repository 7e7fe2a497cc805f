"""The table that UniMA's code gets, read back by the same pandas call as in its sandbox."""

from pathlib import Path

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from anyplay_adapters.readers.tables import Sheet, sheets

CASES = Path(__file__).parents[1] / "documents"


@pytest.fixture
def read(tmp_path, monkeypatch):
    """Gives the sheet and its data frame, for a file or for the text of one."""
    monkeypatch.chdir(tmp_path)

    def sheet_and_frame(source):
        if isinstance(source, str):
            (tmp_path / "a.csv").write_text(source)
        (sheet,) = sheets(tmp_path / "a.csv" if isinstance(source, str) else source)
        return sheet, eval(sheet.write_plain(tmp_path / "table.csv"), {"pd": pd})

    return sheet_and_frame


@pytest.mark.parametrize(
    ("source", "column", "values"),
    [
        (CASES / "table-lastrow.csv", "name", ["Ann", "Bob", "Cid"]),
        (CASES / "table-missingfirst.csv", "name", ["Ann", "Bob", "Cid"]),
        (CASES / "table-total.csv", "revenue", [380, 240, 260]),
        (CASES / "table-pandas.csv", "a", ["cat", "hen", "owl"]),
        (CASES / "table-us.csv", "price", [1.25, 2.5]),
        (CASES / "table-ids.csv", "id", ["12345678901234567", "12345678901234568"]),
        (CASES / "table-onecol.csv", "Preis", [1.5, 2.75, 10]),
        (CASES / "hidden-sheet.xlsx", "share", [0.25]),
        (",a\nx,cat\ny,hen\n", "a", ["cat", "hen"]),
        ("name,,city\nAnn,x,Oslo\nBob,y,Rome\n", "name", ["Ann", "Bob"]),
        ("zip,land\n00501,NA\n10115,DE\n", "zip", ["00501", "10115"]),
        ("zip,land\n00501,NA\n10115,DE\n", "land", ["NA", "DE"]),
        ("a,phone\nx,555 1234\ny,12 34\n", "phone", ["555 1234", "12 34"]),
        ("a;n\nx;1\u00a0234,5\ny;−2\nz;3,5-\n", "n", [1234.5, -2, -3.5]),
        ("a,n\nx,１２．５\ny,3\n", "n", [12.5, 3]),
        ("a,a\nx,1\ny,2\n", "a (2)", [1, 2]),
    ],
)
def test_every_row_and_value_arrives(read, source, column, values):
    assert read(source)[1][column].tolist() == values


@pytest.mark.parametrize(
    ("source", "column", "values", "note"),
    [
        ("a;n;m\nx;1.200;1,5\ny;2.500;2,5\n", "n", [1200, 2500], "1.200 could mean two numbers, and was read as 1200"),
        ("a\tn\tm\nx\t1.250\t1,2\ny\t2.500\t3,4\n", "n", [1.25, 2.5], "was read as 1.25"),
        ('a,n\nx,"1,200"\ny,7\n', "n", [1200, 7], "was read as 1200"),
        ("a,n\nx,1\ny,2\nTotal,3\n", "n", [1, 2], "is the sum of the others"),
        ("a,n\nx,1\ny,2\nTotal,9\n", "n", [1, 2, 9], "was counted as data"),
        ("Ann,30\nBob,41\n", "column 2", [30, 41], "No header was found"),
        ("land,2025,2026\nx,1,2\n", "2025", [1], "was taken as the header"),
        ("a,n\nx,$5\ny,€5\n", "n", ["$5", "€5"], "mixes units"),
        ("a,n\nx,1\ny,2\nz,few\n", "n", ["1", "2", "few"], "“few” is not a plain number"),
    ],
)
def test_what_had_to_be_decided_is_named(read, source, column, values, note):
    sheet, frame = read(source)
    assert frame[column].tolist() == values
    assert note in " ".join(sheet.notes)


def test_a_clean_table_needs_no_note(read):
    assert read("item,price,count\ntea,1.250,3\njam,2.500,4\n")[0].notes == ()


@given(st.lists(st.text("01,.-+()e%$ a", max_size=7), min_size=1, max_size=4))
def test_any_column_is_numbers_or_text(cells):
    values = Sheet(["x"], [[cell] for cell in cells]).numbers("x")
    assert values is None or len(values) == len(cells)
