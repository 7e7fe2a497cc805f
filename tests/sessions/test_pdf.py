from pathlib import Path

from PIL import Image, ImageChops
from reportlab.pdfgen.canvas import Canvas

from anyplay_sessions.media import documents, pdf

CASES = Path(__file__).parents[1] / "documents"


def form(path, name):
    page = Canvas(str(path))
    page.drawString(50, 750, "Application")
    page.acroForm.textfield(name="surname", value=name, x=50, y=700)
    page.acroForm.checkbox(name="member", checked=True, x=50, y=650)
    page.acroForm.choice(name="port", value="b", options=[("Oslo", "a"), ("Bergen", "b")], x=50, y=600)
    for value in ("sail", "motor"):
        page.acroForm.radio(name="boat", value=value, selected=value == "motor", x=50 * len(value), y=550)
    page.save()
    return path


def test_a_word_broken_over_two_lines_is_whole():
    assert documents.as_text(CASES / "hyphen.pdf") == "The keeper climbed to the top of the lighthouse every evening."


def test_what_was_filled_in_is_given(tmp_path):
    lines = documents.as_text(form(tmp_path / "a.pdf", "Marlowe")).split("\n")
    assert lines == ["Application", "surname: Marlowe", "member: ☒", "port: Bergen", "boat: motor"]


def test_what_was_filled_in_is_drawn(tmp_path):
    filled, blank = (pdf.page_picture(form(tmp_path / "a.pdf", name), 0, (600, 850)) for name in ("Marlowe", ""))
    assert ImageChops.difference(filled, blank).getbbox() is not None


def test_a_scanned_page_and_a_picture_are_named(tmp_path):
    pages = Canvas(str(path := tmp_path / "a.pdf"))
    pages.drawString(50, 750, "Typed")
    for _ in range(2):
        pages.drawInlineImage(Image.new("RGB", (9, 9), "red"), 50, 50)
        pages.showPage()
    pages.save()
    assert documents.load(path).notes == ["Left out: page 2, with no text layer; 1 picture."]
