"""Markdown as the HTML that Qt lays out, which can name no file and no address but a web link's.

Qt's own lists count on from their first number, clip a long one, hide an empty item and leave their marks out of a
copy. So every block is written at the top level with a margin of its own, and an item's mark is text that hangs in it.
"""

from collections.abc import Callable, Iterator, Sequence
from html import escape
from typing import Any

from markdown_it.token import Token

from anyplay_sessions.markdown.parser import formula_source, make_parser

DrawFormula = Callable[[Token], str | None]  # gives HTML, or None for a formula that cannot be set
Measure = Callable[[str], int]  # a text's width in pixels

_BULLETS = "•◦▪"
_GAP, _GAP_IN_LIST = 8, 2
_LIST_INDENT, _QUOTE_INDENT = 24, 16
_DEEPEST_INDENT = 240  # deeper items would leave their words no room


def _render_formula(renderer: Any, tokens: Sequence[Token], index: int, options: Any, env: dict[str, Any]) -> str:
    return env["draw"](tokens[index]) or formula_source(tokens[index])


_PARSER = make_parser()
_PARSER.add_render_rule("formula", _render_formula)


def to_html(text: str, draw: DrawFormula, measure: Measure) -> str:
    return _Writer(draw, measure).write(_PARSER.parse(text))


class _Writer:
    """Turns nested tokens into a flat run of blocks."""

    def __init__(self, draw: DrawFormula, measure: Measure) -> None:
        self._draw, self._measure = draw, measure
        self._html: list[str] = []
        self._indents: list[int] = []  # one for each open item and quotation
        self._quotes = 0
        self._marks = ""  # of the items that have just opened
        self._gap = 0  # above the next block
        self._direction = "ltr"

    def write(self, tokens: list[Token]) -> str:
        for index, token in enumerate(tokens):
            if token.level == 0 and token.nesting >= 0:
                self._direction = str(token.attrs.get("dir", "ltr"))
                self._gap = _GAP if self._html else 0
            if token.type == "inline":
                self._inline(tokens[index - 1], token.children or [])
            else:
                self._structure(token)
        return "".join(self._html)

    def _structure(self, token: Token) -> None:
        match token.type:
            case "list_item_open":
                mark = token.info + token.markup if token.info else _BULLETS[len(self._indents) % len(_BULLETS)]
                self._marks += f"{mark} "
                self._indents.append(max(_LIST_INDENT, self._measure(f"{mark} ")))
            case "list_item_close":
                self._write_marks()
                self._indents.pop()
            case "blockquote_open":
                self._quotes += 1
                self._indents.append(_QUOTE_INDENT)
            case "blockquote_close":
                self._quotes -= 1
                self._indents.pop()
            case "fence" | "code_block":
                if token.info.strip():
                    self._block("p", f'<span class="muted">{escape(token.info)}</span>')
                    self._gap = _GAP_IN_LIST
                self._write_marks()
                code = escape(token.content.removesuffix("\n"))
                self._html.append(f'<pre dir="ltr" style="{self._margins()}">{code}</pre>')
            case "hr":
                self._write_marks()
                self._html.append("<hr />")
            case "table_open":
                self._write_marks()
                self._html.append(f'<table cellspacing="0" cellpadding="5" style="{self._margins()}">')
            case "tr_open":
                self._html.append("<tr>")
            case "tr_close" | "table_close":
                self._html.append(f"</{token.tag}>")

    def _inline(self, opening: Token, children: list[Token]) -> None:
        if opening.tag in ("th", "td"):
            align = f' align="{opening.attrs["align"]}"' if opening.attrs else ""
            self._html.append(f'<{opening.tag} dir="{self._direction}"{align}>{self._text(children)}</{opening.tag}>')
            return
        for run in _runs(children):
            self._block(opening.tag, self._text(run), centred=_stands_apart(run[0]) and not self._marks)
        if opening.hidden:  # the items of a tight list
            self._gap = _GAP_IN_LIST

    def _text(self, tokens: list[Token]) -> str:
        inline = Token("inline", "", 0, children=tokens)
        return str(_PARSER.renderer.render([inline], _PARSER.options, {"draw": self._draw}))

    def _block(self, tag: str, content: str, *, centred: bool = False) -> None:
        hang = min(self._measure(self._marks), self._indent()) if self._marks else 0
        content = (self._marks + content).rstrip(" ")
        look = ' class="muted"' if self._quotes else ""
        look += ' align="center"' if centred else ""
        style = f"{self._margins()} text-indent: {-hang}px;"
        self._html.append(f'<{tag} dir="{self._direction}"{look} style="{style}">{content}</{tag}>')
        self._marks = ""

    def _write_marks(self) -> None:
        """Gives waiting marks a line of their own, where no text follows them."""
        if self._marks:
            self._block("p", "")
            self._gap = _GAP_IN_LIST

    def _margins(self) -> str:
        gap, self._gap = self._gap, _GAP
        side = "right" if self._direction == "rtl" else "left"
        return f"margin-top: {gap}px; margin-bottom: 0; margin-{side}: {self._indent()}px;"

    def _indent(self) -> int:
        return min(sum(self._indents), _DEEPEST_INDENT)


def _stands_apart(token: Token) -> bool:
    return token.level == 0 and bool(token.meta.get("alone"))


def _runs(tokens: list[Token]) -> Iterator[list[Token]]:
    """A paragraph's tokens, cut before and after each formula that has its lines to itself."""
    start = 0
    for index, token in enumerate(tokens):
        is_break = token.type in ("softbreak", "hardbreak")
        if is_break and any(map(_stands_apart, tokens[max(0, index - 1) : index + 2])):
            if index > start:
                yield tokens[start:index]
            start = index + 1
    if tokens[start:]:
        yield tokens[start:]
