"""A PDF, which the planner writes in Markdown."""

import asyncio
import re
from pathlib import Path
from xml.sax.saxutils import escape

from markdown_it import MarkdownIt
from markdown_it.token import Token
from reportlab.lib.styles import ParagraphStyle
from reportlab.pdfbase import pdfmetrics
from reportlab.pdfbase.ttfonts import TTFont
from reportlab.platypus import Paragraph, SimpleDocTemplate, Table

from anyplay_adapters.models.unima import writing
from anyplay_adapters.models.unima.context import Context
from anyplay_adapters.models.unima.drawing.pictograms import text_font
from anyplay_adapters.models.unima.tool import Made, PlanExample, Tool
from anyplay_adapters.protocol import ModelError
from anyplay_sessions.parts import Modality

_FACES = {"Body": "DejaVuSans", "Bold": "DejaVuSans-Bold", "Mono": "DejaVuSansMono"}
DOCUMENT = writing.Genre(
    "Write the text of the document that is asked for, in Markdown, starting with its title. It is turned into a PDF "
    "for you. Write nothing else, and no more than 100 words unless more are asked for.",
    260,
    2048,
)


class Document(Tool, frozen=True, tag="pdf"):
    about = "a PDF or another document to print: a notice, a letter, a list, a report"
    gives = (Modality.DOCUMENT,)
    plans = (
        PlanExample(
            "Request: I need a leaflet on bees that I can print, and an audio slogan for it.",
            {"a leaflet on bees": "pdf", "a slogan on bees": "speak"},
        ),
    )

    def summary(self) -> str:
        return "the PDF"

    async def run(self, context: Context) -> Made:
        if not (markdown := _bare(await writing.write(context, DOCUMENT, writing.note_on(context)))):
            raise ModelError("The planner wrote nothing for it. Try again in other words.")
        if await asyncio.to_thread(missing_letters, markdown):
            await context.notice("The PDF's font lacks some of these letters, which show as boxes.")
        await asyncio.to_thread(write_pdf, markdown, path := context.new_path("document.pdf"))
        return Made(path, Modality.DOCUMENT, f"{context.options.planner} and the PDF writer")


def _bare(text: str) -> str:
    """The document in a reply, without a line that announces it or a fence around it."""
    text = re.sub(r"\A[^#\n]*:\s*\n+(?=#|```)", "", text)
    text = re.sub(r"(?s)\A```(?:markdown|md)?\n(.*?)(?:```.*)?\Z", r"\1", text).strip()
    return re.sub(r"\A\*\*(.+)\*\* *(?=\n)", r"# \1", text)


def missing_letters(text: str) -> bool:
    known = TTFont("Body", text_font()).face.charToGlyph
    return any(ord(letter) not in known for letter in text if letter.isalpha())


def _markup(inline: Token) -> str:
    """Only our own tags, since ReportLab's can name files."""
    tags = {"strong_open": '<font name="Bold">', "strong_close": "</font>", "softbreak": "<br/>", "hardbreak": "<br/>"}
    return "".join(tags.get(child.type) or escape(child.content) for child in inline.children or ())


def write_pdf(markdown: str, path: Path) -> None:
    for name, file in _FACES.items():
        pdfmetrics.registerFont(TTFont(name, text_font().with_stem(file)))

    def style(font: str = "Body", size: float = 11, **more: float) -> ParagraphStyle:
        return ParagraphStyle(
            "", fontName=font, bulletFontName=font, fontSize=size, leading=1.4 * size, spaceAfter=7, **more
        )

    story: list[object] = []
    numbers: list[int | None] = []
    cells: list[list[Paragraph]] = []
    bullet = ""
    tokens = MarkdownIt("commonmark", {"html": False}).enable("table").parse(markdown)
    for before, token in zip([tokens[0], *tokens], tokens, strict=False):
        if token.type.endswith("list_open"):
            numbers.append(int(token.attrs.get("start", 1)) if token.tag == "ol" else None)
        elif token.type.endswith("list_close"):
            numbers.pop()
        elif token.type == "list_item_open":
            number = numbers[-1]
            bullet, numbers[-1] = ("•", None) if number is None else (f"{number}.", number + 1)
        elif token.type == "tr_open":
            cells.append([])
        elif token.type == "table_close":
            story.append(Table(cells, style=[("GRID", (0, 0), (-1, -1), 0.5, "grey")], spaceAfter=9))
            cells = []
        elif token.type in ("fence", "code_block"):
            code = escape(token.content).replace("\n", "<br/>").replace("  ", "\xa0\xa0")
            story.append(Paragraph(code, style("Mono", 9)))
        elif token.type == "inline" and before.tag in ("th", "td"):
            cells[-1].append(Paragraph(_markup(token), style("Bold" if before.tag == "th" else "Body", 9)))
        elif token.type == "inline" and before.type == "heading_open":
            story.append(Paragraph(_markup(token), style("Bold", 19 if before.tag == "h1" else 13, spaceBefore=8)))
        elif token.type == "inline":
            indent = 20 * len(numbers)
            story.append(Paragraph(_markup(token), style(leftIndent=indent, bulletIndent=indent - 18), bullet or None))
            bullet = ""
    SimpleDocTemplate(str(path), invariant=True, title=markdown.partition("\n")[0].strip("# ")).build(story)
