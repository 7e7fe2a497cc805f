"""The parser: CommonMark, less the rules that hide words, plus tables and formulas."""

import re
from collections.abc import Iterator, Sequence
from html import escape
from typing import Any
from urllib.parse import unquote

from markdown_it import MarkdownIt
from markdown_it.rules_block import StateBlock, paragraph
from markdown_it.rules_core import StateCore
from markdown_it.rules_inline import StateInline, emphasis, strikethrough
from markdown_it.token import Token

from anyplay_sessions.markdown import formulas, tables

_DEEPEST = 40  # a list takes two levels
_WEB_LINK = re.compile(r"https?://", re.IGNORECASE)
_CELL_BREAK = re.compile(r"<br ?/?>", re.IGNORECASE)
_OPERATOR = re.compile(r"[0-9A-Za-zΑ-ω²³)](?:\*[0-9A-Za-zΑ-ω(]|\*\*[0-9(])")
_RIGHT_TO_LEFT = re.compile("[\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufefc\U00010800-\U00010fff\U0001e800-\U0001efff]")


def is_web_link(url: str) -> bool:
    return bool(_WEB_LINK.match(url))


def make_parser() -> MarkdownIt:
    """A parser whose HTML names no file and no address but a web link's, and shows formulas as their source."""
    parser = MarkdownIt("commonmark", {"html": False, "breaks": True, "maxNesting": _DEEPEST + 3})
    parser.enable(["table", "strikethrough"])
    parser.disable("reference")  # a reference's line would vanish from the text
    parser.validateLink = is_web_link  # type: ignore[method-assign]
    parser.block.ruler.before("table", "too_deep", _too_deep)
    parser.block.ruler.at("table", tables.table, {"alt": ["paragraph"]})
    parser.block.ruler.before("lheading", "paragraph_with_formula", formulas.paragraph_with_formula)
    parser.inline.ruler.before("escape", "formula", formulas.formula)
    parser.inline.ruler.before("strikethrough", "marks", _marks)
    parser.inline.ruler.at("image", _image_as_written)
    parser.core.ruler.after("block", "bare_marks", _bare_marks)
    parser.core.ruler.push("mend_inlines", _mend_inlines)
    parser.core.ruler.push("set_directions", _set_directions)
    parser.add_render_rule("formula", _render_formula)
    parser.add_render_rule("fence", _render_fence)
    return parser


def formula_source(token: Token) -> str:
    """The HTML of a formula as it was written."""
    return "<code>" + escape(token.markup).replace("\n", "<br />") + "</code>"


def _render_formula(renderer: Any, tokens: Sequence[Token], index: int, options: Any, env: Any) -> str:
    return formula_source(tokens[index])


def _render_fence(renderer: Any, tokens: Sequence[Token], index: int, options: Any, env: Any) -> str:
    token = tokens[index]
    return f"<small>{escape(token.info)}</small><pre>{escape(token.content)}</pre>"


def _too_deep(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    """Reads deeper lists and quotations as text. At `maxNesting` the library drops the rest of the document."""
    return state.level >= _DEEPEST and paragraph(state, start, end, silent)


def _bare_marks(state: StateCore) -> None:
    """An answer such as ">" or "+" would be an empty quotation or list, so it is read as text."""
    if state.src.strip() and not any(token.content or token.info or token.type == "hr" for token in state.tokens):
        inline = Token("inline", "", 0, level=1, content=state.src.strip(), children=[])
        state.tokens[:] = [Token("paragraph_open", "p", 1), inline, Token("paragraph_close", "p", -1)]


def _image_as_written(state: StateInline, silent: bool) -> bool:
    """An image is never fetched, so its description and address stay text."""
    if silent or not state.src.startswith("![", state.pos, state.posMax):
        return False
    state.pending += "!["
    state.pos += 2
    return True


def _marks(state: StateInline, silent: bool) -> bool:
    """Runs of stars and tildes, with what they may open and close set right for sums and for unspaced scripts."""
    start, known = state.pos, len(state.delimiters)
    if state.src[start] not in "*~" or not (emphasis.tokenize(state, silent) or strikethrough.tokenize(state, silent)):
        return False
    run = state.src[start : state.pos]
    before, after = state.src[start - 1 : start] or " ", state.src[state.pos : state.pos + 1] or " "
    for mark in state.delimiters[known:]:
        if before.isdigit() and after.isdigit():  # 2*3*4
            mark.open = mark.close = False
        elif _OPERATOR.fullmatch(before + run + after):  # a*b + x**2
            mark.open = False
        elif not (before + after).isascii():  # CommonMark would want a space after "**注意。**"
            mark.open, mark.close = not after.isspace(), not before.isspace()
        elif before in ":!?" and len(run) > 1:
            mark.close = True
    return True


def _mend_inlines(state: StateCore) -> None:
    for inline in state.tokens:
        if inline.children:
            inline.children = list(_with_link_words(inline.children))
            if inline.meta.get("cell"):
                inline.children = list(_with_cell_breaks(inline.children))


def _with_link_words(tokens: list[Token]) -> Iterator[Token]:
    """A link's title follows it, and a link with no words shows its address."""
    link: Token | None = None
    has_words = False
    for token in tokens:
        if token.type == "link_open":
            link, has_words = token, False
        has_words = has_words or bool(token.content.strip())
        if link and token.type == "link_close" and not has_words:
            yield Token("text", "", 0, content=unquote(str(link.attrs["href"])))
        yield token
        if link and token.type == "link_close" and (title := link.attrs.pop("title", "")):
            yield Token("text", "", 0, content=f" ({title})")


def _with_cell_breaks(tokens: list[Token]) -> Iterator[Token]:
    """A table's cell has no way to break a line but ``<br>``. Alone in its cell, the tag is what is spoken of."""
    for token in tokens:
        if token.type != "text" or (len(tokens) == 1 and _CELL_BREAK.fullmatch(token.content)):
            yield token
            continue
        for index, line in enumerate(_CELL_BREAK.split(token.content)):
            if index:
                yield Token("hardbreak", "br", 0)
            yield Token("text", "", 0, content=line)


def _set_directions(state: StateCore) -> None:
    """An outermost block runs from right to left if over two fifths of its words do: such text borrows Latin terms."""
    if not _RIGHT_TO_LEFT.search(state.src):
        return
    block, balance = state.tokens[0], 0
    for token in state.tokens:
        if token.level == 0 and token.nesting == 1:
            block, balance = token, 0
        for child in token.children or ():
            if child.type == "text":
                words = re.findall(r"[^\W\d]\S*", child.content)
                balance += sum(3 if _RIGHT_TO_LEFT.match(word) else -2 for word in words)
        if token.level == 0 and token.nesting == -1 and balance > 0:
            block.attrs["dir"] = "rtl"
