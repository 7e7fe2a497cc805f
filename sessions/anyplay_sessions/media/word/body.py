"""Gathers the text that Word shows, in order.

An element is looked into unless it is known to be unseen, so no kind of wrapper can hide its words.
"""

import re
import zipfile
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import groupby
from pathlib import Path
from xml.etree.ElementTree import Element

from anyplay_sessions.media.blocks import Block, Document, Prose, Table, grid, left_out
from anyplay_sessions.media.word import equations
from anyplay_sessions.media.word.numbering import Numbering, spelled
from anyplay_sessions.media.word.package import Package, Styles, is_on, value
from anyplay_sessions.wording import count

# Tracked deletions, the stand-ins for older programs, and settings.
_UNSEEN = {"del", "moveFrom", "Fallback", "pPr", "rPr", "sdtPr"}
_CHARACTERS = {"tab": "\t", "ptab": "\t", "br": "\n", "cr": "\n", "noBreakHyphen": "-"}
_UNREAD = {"blip": "picture", "imagedata": "picture", "chart": "chart", "OLEObject": "embedded object",
           "altChunk": "embedded document", "subDoc": "linked document", "contentPart": "ink drawing"}  # fmt: skip
_NOTES = {"footnoteReference": "footnote", "endnoteReference": "endnote", "commentReference": "comment"}
_SCRIPTS = {
    "superscript": str.maketrans("0123456789+-−", "⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻⁻"),
    "subscript": str.maketrans("0123456789+-−", "₀₁₂₃₄₅₆₇₈₉₊₋₋"),
}
_PRIVATE = re.compile("[\uf020-\uf0ff]")  # where symbol fonts keep their characters
_STRIKE = "\0"  # stands for ~~ until neighbouring runs are joined, as no XML can hold it


def read(path: Path) -> Document:
    with zipfile.ZipFile(path) as archive:
        return _Reader(Package(archive)).document()


class _Reader:
    """Walks one document's XML, and counts what it cannot give as text."""

    def __init__(self, package: Package) -> None:
        self._package = package
        self._styles = Styles(package.part("styles"))
        self._numbering = Numbering(package.part("numbering"), self._styles)
        self._omitted: dict[str, int] = defaultdict(int)
        self._cited: dict[str, dict[str, str]] = {kind: {} for kind in _NOTES.values()}  # marks, by the note's id
        self._fields: list[bool] = []  # for each open field, whether its instruction is still going on
        self._floating: list[Block] = []  # what is anchored in the paragraph being read

    def document(self) -> Document:
        body = self._blocks(self._package.document)
        blocks = [*self._margins("header"), *body, *self._margins("footer"), *self._notes()]
        omitted = [count(number, what) for what, number in self._omitted.items()]
        return Document(list(_with_prose_joined(blocks)), left_out(omitted))

    def _margins(self, kind: str) -> list[Block]:
        """The headers or the footers that some page shows, each once."""
        has_even = is_on(self._package.part("settings").find("evenAndOddHeaders"))
        current: dict[str, str] = {}  # a section takes over what it does not set
        links = []
        for section in self._package.document.iter("sectPr"):
            current |= {each.get("type", ""): each.get("id", "") for each in section.iterfind(f"{kind}Reference")}
            shown = {"first": is_on(section.find("titlePg")), "default": True, "even": has_even}
            links += [current[page] for page, is_shown in shown.items() if is_shown and page in current]
        texts = dict.fromkeys(_flat(self._blocks(self._package.part(link))) for link in dict.fromkeys(links))
        return [Prose(f"[{kind.capitalize()}] {text}") for text in texts if text]

    def _notes(self) -> Iterator[Block]:
        for kind, marks in self._cited.items():
            notes = {note.get("id"): note for note in self._package.part(f"{kind}s")}
            for key, mark in list(marks.items()):
                if key in notes:
                    yield Prose(f"{mark} {_flat(self._blocks(notes[key]))}")

    def _blocks(self, container: Element) -> list[Block]:
        blocks: list[Block] = []
        carried = ""
        for element in _within(container, "p", "tbl", "altChunk", "oMathPara", "oMath"):
            if element.tag == "tbl":
                blocks += [Prose(carried), self._table(element)]
                carried = ""
                continue
            outer, self._floating = self._floating, []
            text, carried = carried + self._text(element).replace(_STRIKE, "~~"), ""
            if any(element.find(f"pPr/rPr/{change}") is not None for change in ("del", "moveFrom")):
                carried = text  # the paragraph's end is deleted, so it runs on into the next
            elif text := self._numbering.label(element) + text:
                blocks.append(Prose(text.rstrip(), heading=self._is_heading(element)))
            blocks += self._floating
            self._floating = outer
        blocks.append(Prose(carried))
        return [block for block in blocks if (block.text.strip() if isinstance(block, Prose) else block.rows)]

    def _is_heading(self, paragraph: Element) -> bool:
        names = (value(style, "name") for style in self._styles.lineage(value(paragraph, "pPr/pStyle")))
        return any(re.match("(?i)heading|title", name) for name in names)

    def _table(self, table: Element) -> Table:
        rows: list[dict[int, str]] = []
        for row in _within(table, "tr"):
            if row.find("trPr/del") is not None:
                continue
            cells, column = {}, int(value(row, "trPr/gridBefore", "0"))
            for cell in _within(row, "tc"):
                is_continued = cell.find("tcPr/vMerge") is not None and value(cell, "tcPr/vMerge") != "restart"
                if text := rows[-1].get(column) if is_continued and rows else _flat(self._blocks(cell)):
                    cells[column] = text
                column += int(value(cell, "tcPr/gridSpan", "1"))
            rows.append(cells)
        return Table(grid(rows))

    def _text(self, element: Element) -> str:
        match tag := element.tag:
            case _ if tag in _UNSEEN:
                return ""
            case "r":
                return self._run(element)
            case "fldChar":
                return self._field(element)
            case "t":
                return "" if any(self._fields) else element.text or ""
            case _ if tag in _CHARACTERS:
                return _CHARACTERS[tag]
            case "sym" | "symEx":
                return self._symbols(chr(int(element.get("char", "20"), 16)), element.get("font", ""))
            case "oMath" | "oMathPara":
                return equations.linear(element)
            case "ruby":
                base, reading = ("".join(map(self._text, element.iterfind(name))) for name in ("rubyBase", "rt"))
                return f"{base}({reading})"
            case _ if tag in _NOTES:
                return self._cite(_NOTES[tag], element.get("id", ""))
            case _ if tag in _UNREAD:
                self._omitted[_UNREAD[tag]] += 1
            case "txbxContent":
                self._floating += self._blocks(element)
            case "relIds":  # a SmartArt diagram
                self._floating += self._blocks(self._package.part(element.get("dm", "")))
            case "textpath":  # WordArt and watermarks
                self._floating.append(Prose(element.get("string", "")))
            case _:
                return "".join(map(self._text, element)).replace(2 * _STRIKE, "")
        return ""

    def _run(self, run: Element) -> str:
        def setting(name: str) -> Element | None:
            return self._styles.setting(run, value(run, "rPr/rStyle"), f"rPr/{name}")

        if is_on(setting("vanish")):
            for mark in run.iterfind("fldChar"):
                self._field(mark)
            if any((each.text or "").strip() for each in run.iter("t")):
                self._omitted["hidden passage"] += 1
            return ""
        text, fonts = "".join(map(self._text, run)), setting("rFonts")
        text = self._symbols(text, "" if fonts is None else fonts.get("ascii", ""))
        if (script := _SCRIPTS.get(value(setting("vertAlign"), "."))) and not text.startswith("["):
            text = text.translate(script)  # or 10² would be read as 102
        is_struck = is_on(setting("strike")) or is_on(setting("dstrike"))
        return f"{_STRIKE}{text}{_STRIKE}" if is_struck and text.strip() else text

    def _symbols(self, text: str, font: str) -> str:
        def character(found: re.Match[str]) -> str:
            from reportlab.pdfbase.rl_codecs import RL_Codecs

            if font == "Symbol":
                RL_Codecs.register()
                return bytes([ord(found[0]) & 0xFF]).decode("symbol", "replace")
            self._omitted["dingbat"] += 1
            return "\ufffd"

        return _PRIVATE.sub(character, text)

    def _field(self, mark: Element) -> str:
        """Follows where a field's instruction ends and its result begins. Gives what a form field is set to."""
        kind = mark.get("fldCharType")
        if kind == "begin":
            self._fields.append(True)
        elif self._fields:
            self._fields[-1:] = [False] if kind == "separate" else []
        if (box := mark.find("ffData/checkBox")) is not None:
            return "☒" if is_on(next(iter(box.findall("checked") + box.findall("default")), None)) else "☐"
        entries = [entry.get("val", "") for entry in mark.iterfind("ffData/ddList/listEntry")]
        chosen = int(value(mark, "ffData/ddList/result") or value(mark, "ffData/ddList/default", "0"))
        return entries[chosen] if chosen < len(entries) else ""

    def _cite(self, kind: str, key: str) -> str:
        marks = self._cited[kind]
        number = spelled(len(marks) + 1, "lowerRoman" if kind == "endnote" else "decimal")
        return marks.setdefault(key, f"[Comment {number}]" if kind == "comment" else f"[{number}]")


def _within(container: Element, *tags: str) -> Iterator[Element]:
    """The outermost elements with those tags, through whatever wraps them."""
    for child in container:
        if child.tag in tags:
            yield child
        elif child.tag not in _UNSEEN:
            yield from _within(child, *tags)


def _flat(blocks: Iterable[Block]) -> str:
    """The text of a cell, a margin or a note. A table inside it has bars between its cells."""
    texts = (each.text if isinstance(each, Prose) else "\n".join(map(" | ".join, each.rows)) for each in blocks)
    return "\n".join(texts).strip()


def _with_prose_joined(blocks: Iterable[Block]) -> Iterator[Block]:
    for is_body, group in groupby(blocks, lambda block: isinstance(block, Prose) and not block.heading):
        if is_body:
            yield Prose("\n\n".join(block.text for block in group if isinstance(block, Prose)))
        else:
            yield from group
