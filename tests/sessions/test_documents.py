import csv
import io
import re
import zipfile
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from anyplay_sessions.errors import BadInput
from anyplay_sessions.media import delimited, documents, limits, pdf, text_files
from anyplay_sessions.media.blocks import Prose, Table
from anyplay_sessions.media.intake import take_in
from anyplay_sessions.parts import Code
from support import samples

CASES = Path(__file__).parents[1] / "documents"
ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252"]


def blocks(library, path):
    part = take_in(library.files, path)
    assert part.modality == "document"
    return documents.load(library.files.path(part.file)).blocks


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


@pytest.mark.parametrize("text", ["item,price\nTea,£2.50\n", "name\nSøren\n", written(samples.TABLE, ",")])
def test_a_windows_file_with_few_accents_is_read_as_windows_1252(tmp_path, text):
    saved, clean = (documents.load(samples.text(tmp_path / "a.csv", text, each)) for each in ("cp1252", "utf-8"))
    assert saved.blocks == clean.blocks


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
        ("```csv\na,b\n1,2\n```\n", [["a", "b"], ["1", "2"]]),
        ("one\ntwo\n", [["one"], ["two"]]),
    ],
)
def test_untidy_tables(text, rows):
    assert delimited.read(text).blocks == [Table(rows)]


cells = st.text('ab1é ,;"\n', min_size=1, max_size=5).map(lambda cell: f"x{cell}x")


@given(
    st.lists(st.tuples(st.integers().map(str), cells, cells).map(list), min_size=1, max_size=5), st.sampled_from(",;\t")
)
def test_any_table_survives_any_delimiter(rows, delimiter):
    rows = [["id", "first", "second"], *rows]
    assert delimited.read(text_files.decode(written(rows, delimiter).encode("utf-16"))).blocks == [Table(rows)]


@given(st.text('a1," ;\t|\n', max_size=60))
def test_no_letter_or_digit_of_a_table_is_lost(text):
    (table,) = delimited.read(text).blocks
    assert re.findall("[a1]", "".join(cell for row in table.rows for cell in row)) == re.findall("[a1]", text)


@pytest.mark.parametrize(
    ("text", "rows", "note"),
    [
        (
            (CASES / "inches.tsv").read_text(),
            [["id", "quote"], ["1", '"Hello there'], ["2", "second row"], ["3", '"Yes" she said']],
            "Line 2 and 1 more",
        ),
        ('id\tsize\n1\t"big\n2\t5"\n', [["id", "size"], ["1", '"big'], ["2", '5"']], "Line 2"),
        ('a,b\n"x, y","5 in\n"z, w",2\n', [["a", "b"], ["x, y", '"5 in'], ["z, w", "2"]], "Line 2"),
        ('id,size\n1,"big\n2,5"\n', [["id", "size"], ["1", "big\n2,5"]], "join several lines"),
        ((CASES / "table-onecol.csv").read_text(), [["Preis"], ["1,50"], ["2,75"], ["10,00"]], "one column"),
        ("Note\nfine\nwet, cold\ndry\n", [["Note"], ["fine"], ["wet, cold"], ["dry"]], "one column"),
        ("1,50\n2,75\n", [["1", "50"], ["2", "75"]], "could be one column"),
        ("a,b\ntea,1,50\n", [["a", "b", ""], ["tea", "1", "50"]], "Line 2: there are more cells"),
    ],
)
def test_a_doubt_about_a_table_is_named(text, rows, note):
    document = delimited.read(text)
    assert document.blocks == [Table(rows)]
    assert note in document.notes[0]


@pytest.mark.parametrize(("name", "word"), [("gbk.csv", "苹果"), ("cp1251.txt", "дождь"), ("western.csv", "brûlée")])
def test_a_short_file_in_a_legacy_encoding_is_read(library, name, word):
    assert word in documents.as_text(library.files.path(take_in(library.files, CASES / name).file))


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("今日は雨です。傘を持って行きます。", "shift_jis"),
        ("今日は雨です。傘を持って行きます。", "euc_jp"),
        ("오늘은 비가 옵니다", "cp949"),
        ("蘋果,香蕉\n今天下雨", "big5"),
        ("Сегодня идёт дождь", "koi8-r"),
        ("Καλημέρα κόσμε", "cp1253"),
        ("miasto;cena\nŁódź;3\nKraków;5\nGdańsk;4", "cp1250"),
        ("The tickets cost £25 each, and the train leaves at nine.", "cp1252"),
        ("Größe;Maß\n1;2", "cp1252"),
        pytest.param("1,apple\n" * 40_000 + "2,crème brûlée", "cp1252", id="one late accent"),
        ("\x1b[31mfailed\x1b[0m", "ascii"),
        ("a ~{ab~} c +AGE- d", "ascii"),
    ],
)
def test_text_comes_back_from_its_encoding(text, encoding):
    assert text_files.decode(text.encode(encoding)) == text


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
