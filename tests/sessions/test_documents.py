import csv
import io
import zipfile

import pytest
from hypothesis import given
from hypothesis import strategies as st

from anyplay_sessions.errors import BadInput
from anyplay_sessions.media import documents, limits, pdf, text_files
from anyplay_sessions.media.documents import Prose, Table
from anyplay_sessions.media.intake import take_in
from anyplay_sessions.parts import Code
from support import samples

ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252"]


def blocks(library, path):
    part = take_in(library.files, path)
    assert part.modality == "document"
    return documents.read(library.files.path(part.file))


def written(rows, delimiter):
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter).writerows(rows)
    return text.getvalue()


@pytest.mark.parametrize("encoding", ENCODINGS)
@pytest.mark.parametrize(
    ("name", "delimiter"), [("a.csv", ","), ("a.csv", ";"), ("a.tsv", "\t"), ("a.xls", ";"), ("a", ",")]
)
def test_a_table_reads_the_same_however_it_was_saved(library, tmp_path, encoding, name, delimiter):
    path = samples.text(tmp_path / name, written(samples.TABLE, delimiter), encoding)
    assert blocks(library, path) == [Table(samples.TABLE)]


@pytest.mark.parametrize("encoding", ENCODINGS)
@pytest.mark.parametrize("kind", ["txt", "md"])
def test_text_reads_the_same_however_it_was_saved(library, tmp_path, encoding, kind):
    path = samples.text(tmp_path / f"note.{kind}", "# Café\r\n\r\n“Olé”, 5 €\r\n", encoding)
    assert blocks(library, path) == [Prose("# Café\n\n“Olé”, 5 €", markdown=kind == "md")]


@pytest.mark.parametrize(
    ("text", "rows"),
    [
        ("sep=;\na;b\n1,5;2,5\n", [["a", "b"], ["1,5", "2,5"]]),
        ("1,5;2,5\n3,5;4,5\n", [["1,5", "2,5"], ["3,5", "4,5"]]),
        ("Report, 2026\n\na;b;\n;;\n1;2;\n", [["Report, 2026", ""], ["a", "b"], ["1", "2"]]),
        ('a, b\n1, "x, y"\n', [["a", "b"], ["1", "x, y"]]),
        ("one\ntwo\n", [["one"], ["two"]]),
    ],
)
def test_untidy_tables(text, rows):
    assert text_files.read_table(text) == rows


cells = st.text('ab1é ,;"\n', min_size=1, max_size=5).map(lambda cell: f"x{cell}x")


@given(
    st.lists(st.tuples(st.integers().map(str), cells, cells).map(list), min_size=1, max_size=5), st.sampled_from(",;\t")
)
def test_any_table_survives_any_delimiter(rows, delimiter):
    rows = [["id", "first", "second"], *rows]
    assert text_files.read_table(text_files.decode(written(rows, delimiter).encode("utf-16"))) == rows


def test_office_files_keep_their_tables(library, tmp_path):
    word = samples.word(tmp_path / "a.docx").rename(tmp_path / "a.zip")
    assert blocks(library, word) == [
        Prose("Prices", heading=True),
        Prose("Coffee in two cities."),
        Table(samples.TABLE),
    ]
    assert blocks(library, samples.workbook(tmp_path / "a.xlsx")) == [Table(samples.TABLE, "Sheet")]


def test_a_pdf_gives_pages_on_white_and_text(library, tmp_path):
    part = take_in(library.files, samples.pdf(tmp_path / "scan.png"))
    path = library.files.path(part.file)
    assert (part.format, part.facts.pages) == ("pdf", 3)
    assert documents.as_text(path) == "First page\n\nSecond page\n\nThird page"
    assert pdf.page_picture(path, 1, (300, 420)).convert("L").getextrema() == (0, 255)


@pytest.mark.parametrize(
    ("name", "text", "language"),
    [
        ("a.py", "x = 1, 2\ny = 3, 4", "python"),
        ("deploy", "#!/bin/bash\nls", "bash"),
        ("MAIN.RS", "fn main() {}", "rust"),
        ("a.json", '{"asset": 1}', "json"),
        ("a.svg", '<svg xmlns="http://www.w3.org/2000/svg"><image href="a.png"/></svg>', "xml"),
    ],
)
def test_a_source_file_is_code(library, tmp_path, name, text, language):
    part = take_in(library.files, samples.text(tmp_path / name, text + "\n", "utf-8-sig"))
    assert part == Code(text, language, name=name, file=part.file)


def test_an_archive_that_unpacks_too_far_is_refused(library, tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "UNPACKED_BYTES", 10**6)
    with zipfile.ZipFile(path := tmp_path / "bomb.docx", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("word/document.xml", " " * 2_000_000)
    with pytest.raises(BadInput, match=r"over the limit of 1\.0 MB"):
        take_in(library.files, path)
