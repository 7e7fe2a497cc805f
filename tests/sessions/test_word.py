import zipfile
from pathlib import Path

import pytest

from anyplay_sessions.media import documents, intake

CASES = Path(__file__).parents[1] / "documents"
TRANSITIONAL, STRICT = "http://schemas.openxmlformats.org/%s/2006", "http://purl.oclc.org/ooxml/%s"


def run(text, settings=""):
    return f"<w:r><w:rPr>{settings}</w:rPr><w:t>{text}</w:t></w:r>"


def paragraph(content, settings=""):
    return f"<w:p><w:pPr>{settings}</w:pPr>{content if content.startswith('<') else run(content)}</w:p>"


def item(text, level=0, number=1):
    return paragraph(text, f'<w:numPr><w:ilvl w:val="{level}"/><w:numId w:val="{number}"/></w:numPr>')


def mark(kind, data=""):
    return f'<w:r><w:fldChar w:fldCharType="{kind}">{data}</w:fldChar></w:r>'


def maths(tag, **parts):
    inside = "".join(f"<m:{name}><m:r><m:t>{text}</m:t></m:r></m:{name}>" for name, text in parts.items())
    return f"<m:oMath><m:{tag}>{inside}</m:{tag}></m:oMath>"


@pytest.fixture
def word(tmp_path):
    """Reads a file with that body, and with other parts whose ids are their kinds."""

    def read(body, schema=TRANSITIONAL, **parts):
        office = schema % "officeDocument"
        spaces = (
            f'xmlns:w="{schema % "wordprocessingml"}/main" xmlns:m="{office}/math" xmlns:r="{office}/relationships" '
            'xmlns:mc="http://schemas.openxmlformats.org/markup-compatibility/2006" xmlns:a="urn:drawing"'
        )

        def links(**targets):
            rows = (
                f'<Relationship Id="{k}" Type="{office}/relationships/{k}" Target="{v}"/>' for k, v in targets.items()
            )
            return f"<Relationships>{''.join(rows)}</Relationships>"

        with zipfile.ZipFile(path := tmp_path / "a.docx", "w") as archive:
            archive.writestr("_rels/.rels", links(officeDocument="word/document.xml"))
            archive.writestr("word/_rels/document.xml.rels", links(**{name: f"{name}.xml" for name in parts}))
            for name, content in (parts | {"document": f"<w:body>{body}</w:body>"}).items():
                archive.writestr(f"word/{name}.xml", f"<w:{name} {spaces}>{content}</w:{name}>")
        assert intake.check(path).format == "docx"
        return documents.load(path)

    return read


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("tracked.docx", "The boat is not safe to sail."),
        ("equation.docx", "Solve 3x+7=19 for x."),
        ("nested_table.docx", "Stock,42 lanterns"),
        ("numbered.docx", "Which is a fruit?\n\n1. Granite\n\n2. Plum"),
    ],
)
def test_saved_files_give_what_word_shows(name, text):
    assert documents.as_text(CASES / name) == text


BOX = f"<w:txbxContent>{paragraph('boxed')}</w:txbxContent>"
FIELD = mark("begin") + "<w:r><w:instrText>IF</w:instrText></w:r>{}" + mark("separate") + "{}" + mark("end")
SHOWN = {
    "control": (f"<w:sdt><w:sdtContent>{paragraph('chosen')}</w:sdtContent></w:sdt>", "chosen"),
    "simple field": (paragraph(f"<w:fldSimple w:instr='DATE'>{run('May')}</w:fldSimple>"), "May"),
    "nested field": (paragraph(FIELD.format(FIELD.format("", run("inner")), run("result"))), "result"),
    "tick": (paragraph(mark("begin", "<w:ffData><w:checkBox><w:checked/></w:checkBox></w:ffData>") + mark("end")), "☒"),
    "move": (paragraph(f"<w:moveFrom>{run('b')}</w:moveFrom>{run('a')}<w:moveTo>{run('b')}</w:moveTo>"), "ab"),
    "deleted break": (paragraph("light", "<w:rPr><w:del/></w:rPr>") + paragraph("house"), "lighthouse"),
    "text box": (
        paragraph(
            f"{run('beside')}<w:r><mc:AlternateContent><mc:Choice>{BOX}</mc:Choice>"
            f"<mc:Fallback>{BOX}</mc:Fallback></mc:AlternateContent></w:r>"
        ),
        "beside\n\nboxed",
    ),
    "power": (paragraph(run("10") + run("2", '<w:vertAlign w:val="superscript"/>')), "10²"),
    "struck": (paragraph(run("is ") + run("no", "<w:strike/>") + run("t", "<w:strike/>")), "is ~~not~~"),
    "symbol": (paragraph('<w:r><w:sym w:font="Symbol" w:char="F061"/></w:r>'), "α"),
    "fraction": (paragraph(maths("f", num="a+b", den="2")), "((a+b)/2)"),
    "exponent": (paragraph(maths("sSup", e="x", sup="n+1")), "x^(n+1)"),
    "root": (paragraph(maths("rad", e="2x")), "√(2x)"),
    "deleted row": (
        f"<w:tbl><w:tr><w:tc>{paragraph('kept')}</w:tc></w:tr>"
        f"<w:tr><w:trPr><w:del/></w:trPr><w:tc>{paragraph('gone')}</w:tc></w:tr></w:tbl>",
        "kept",
    ),
}


@pytest.mark.parametrize("schema", [TRANSITIONAL, STRICT], ids=["transitional", "strict"])
@pytest.mark.parametrize("case", SHOWN)
def test_text_is_found_wherever_word_keeps_it(word, case, schema):
    body, text = SHOWN[case]
    assert documents.text_of(word(body, schema)) == text


def test_margins_and_notes_surround_the_body(word):
    document = word(
        paragraph(run("Claim") + '<w:r><w:footnoteReference w:id="7"/></w:r>')
        + '<w:sectPr><w:headerReference w:type="default" r:id="header"/>'
        + '<w:footerReference w:type="default" r:id="footer"/></w:sectPr>',
        header=paragraph("Draft"),
        footer=paragraph("Private"),
        footnotes=f'<w:footnote w:id="6">{paragraph("Old")}</w:footnote>'
        f'<w:footnote w:id="7">{paragraph("Source")}</w:footnote>',
    )
    assert documents.text_of(document).split("\n\n") == ["[Header] Draft", "Claim[1]", "[Footer] Private", "[1] Source"]


def test_lists_count_by_level_and_start_again_where_told(word):
    levels = "".join(
        f'<w:lvl w:ilvl="{at}"><w:start w:val="1"/><w:numFmt w:val="{form}"/><w:lvlText w:val="{text}"/></w:lvl>'
        for at, (form, text) in enumerate([("upperRoman", "%1."), ("lowerLetter", "%1.%2)")])
    )
    numbering = (
        f'<w:abstractNum w:abstractNumId="0">{levels}</w:abstractNum>'
        '<w:num w:numId="1"><w:abstractNumId w:val="0"/></w:num><w:num w:numId="2"><w:abstractNumId w:val="0"/>'
        '<w:lvlOverride w:ilvl="0"><w:startOverride w:val="9"/></w:lvlOverride></w:num>'
    )
    body = item("x") + item("x", 1) + item("x", 1) + item("x") + item("x", 1) + item("x", 0, 2) + item("x", 0, 2)
    labels = documents.text_of(word(body, numbering=numbering)).split()[::2]
    assert labels == ["I.", "I.a)", "I.b)", "II.", "II.a)", "IX.", "X."]


def test_what_is_left_out_is_named(word):
    document = word(
        paragraph(run("Seen") + run("secret", "<w:vanish/>") + "<w:r><w:drawing><a:blip/></w:drawing></w:r>")
    )
    assert documents.text_of(document) == "Seen"
    assert document.notes == ["Left out: 1 hidden passage; 1 picture."]


def test_typed_tildes_stay_while_struck_runs_are_joined(word):
    body = paragraph(run("old ", "<w:strike/>") + run("words", "<w:strike/>") + run(" ~~~~ sign here"))
    assert documents.text_of(word(body)) == "~~old words~~ ~~~~ sign here"
