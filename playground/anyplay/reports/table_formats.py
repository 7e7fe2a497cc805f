"""A table of text, and its forms for the terminal, a spreadsheet, Markdown and LaTeX."""

import csv
import io
import re
import unicodedata
from dataclasses import dataclass
from typing import Literal

from anyplay_sessions.formats.csv_writer import inert

TableFormat = Literal["csv", "markdown", "latex", "tsv"]
NONE = "-"  # a cell with no value

_NUMBER = re.compile(r"[+-]?[0-9]+(\.[0-9]+)?")
_FIGURES = re.compile(r"([+-]?\d[\d.,/]*|-)( \(.*\)| to \S+)?|")
_MARKDOWN = re.compile(r"[\\`*_\[\]<>|~&$]")
_LATEX = {
    **{sign: f"\\{sign}" for sign in "&%$#_{}"},
    **{sign: f"{{{sign}}}" for sign in "[]*"},  # at the start of a row, `\\` would take them for its own
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "`": r"\textasciigrave{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    '"': "''",
    "τ": r"$\tau$",
    "×": r"$\times$",
    "“": "``",
    "”": "''",
    "‘": "`",
    "’": "'",
    "–": "--",
    "—": "---",
    "…": r"\ldots{}",
    "·": r"$\cdot$",
    "ß": r"\ss{}",
    "ø": r"\o{}",
    "Ø": r"\O{}",
    "æ": r"\ae{}",
    "Æ": r"\AE{}",
    "ł": r"\l{}",
    "Ł": r"\L{}",
}
_ACCENTS = dict(
    zip("\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308\u030a\u030b\u030c\u0327", "`'^~=u.\"rHvc", strict=True)
)


@dataclass(frozen=True)
class TextTable:
    """A titled table whose cells are already text."""

    title: str
    headings: list[str]
    rows: list[list[str]]
    note: str = ""

    def lines(self) -> list[str]:
        widths = [max(map(len, column)) for column in zip(self.headings, *self.rows, strict=True)]
        rows = ("  ".join(map(str.ljust, row, widths)) for row in (self.headings, *self.rows))
        return ["", self.title, *(f"  {row}".rstrip() for row in rows), *([f"  {self.note}"] if self.note else [])]

    def numeric_columns(self) -> list[bool]:
        columns = zip(self.headings, *self.rows, strict=True)
        return [bool(cells) and all(map(_FIGURES.fullmatch, cells)) for _, *cells in columns]


def formatted(table: TextTable, kind: TableFormat) -> str:
    """The whole table, ending in a line break. CSV and TSV hold only the headings and the rows."""
    if kind == "markdown":
        return _markdown(table)
    if kind == "latex":
        return _latex(table)
    writer = csv.writer(text := io.StringIO(), delimiter="\t" if kind == "tsv" else ",", lineterminator="\n")
    for row in (table.headings, *table.rows):
        writer.writerow(map(_for_spreadsheet, row))
    return text.getvalue()


def _for_spreadsheet(cell: str) -> object:
    if cell == NONE:
        return ""
    return cell if _NUMBER.fullmatch(cell) else inert(_one_line(cell))


def _one_line(text: str) -> str:
    return " ".join("".join(" " if unicodedata.category(c) in ("Cc", "Cs") else c for c in text).split())


def _markdown(table: TextTable) -> str:
    def escaped(text: str) -> str:
        return _MARKDOWN.sub(r"\\\g<0>", _one_line(text))

    rule = ["---:" if is_numeric else "---" for is_numeric in table.numeric_columns()]
    rows = [map(escaped, table.headings), rule, *(map(escaped, row) for row in table.rows)]
    lines = [f"| {' | '.join(row)} |" for row in rows]
    return "\n".join([*lines, *(["", escaped(table.note)] if table.note else [])]) + "\n"


def latex_text(text: str) -> str:
    """As plain ASCII, which every engine takes. A character that LaTeX's basic fonts lack is given as its code."""

    def written(character: str) -> str:
        if character in _LATEX or character.isascii():
            return _LATEX.get(character, character)
        pieces = unicodedata.normalize("NFD", character)
        letter, marks = pieces[0], pieces[1:]
        if letter.isascii() and letter.isalpha() and marks in _ACCENTS:
            return f"\\{_ACCENTS[marks]}{{{letter}}}"
        return f"{{[}}U+{ord(character):04X}{{]}}"

    plain = re.sub("-(?=-)", "-\0", unicodedata.normalize("NFC", _one_line(text)))  # two hyphens would make a dash
    return "".join(map(written, plain)).replace("\0", "{}")


def _latex(table: TextTable) -> str:
    def line(cells: list[str]) -> str:
        return " & ".join("--" if cell == NONE else latex_text(cell) for cell in cells) + r" \\"

    columns = "".join("r" if is_numeric else "l" for is_numeric in table.numeric_columns())
    lines = [
        r"% Needs \usepackage{booktabs}. If it is too wide, put it in graphicx's \resizebox{\linewidth}{!}{...}.",
        *(f"% {latex_text(text)}" for text in (table.title, table.note) if text),
        rf"\begin{{tabular}}{{{columns}}}",
        r"\toprule",
        line(table.headings),
        r"\midrule",
        *map(line, table.rows),
        r"\bottomrule",
        r"\end{tabular}",
    ]
    return "\n".join(lines) + "\n"
