"""Markdown to HTML that can name no file and no address but a web link's."""

import html
import re
from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

from markdown_it import MarkdownIt
from markdown_it.rules_inline import StateInline
from markdown_it.token import Token
from mdit_py_plugins.dollarmath import dollarmath_plugin
from mdit_py_plugins.texmath import texmath_plugin

from anyplay_sessions.splitting import lines_of

DrawFormula = Callable[[str, bool], str | None]  # from source and whether it is set apart, to HTML

CHUNK_CHARACTERS = 5000
_WEB_LINK = re.compile(r"https?://", re.IGNORECASE)
_BETWEEN_PRICES = re.compile(r"\d[\d.,]* [^\W\d]{2}[^\\^_={}]*")  # as in "$6 or 7$"
_FORMULAS = {
    "math_inline": False,
    "math_inline_double": True,
    "math_block": True,
    "math_block_label": True,
    "math_block_eqno": True,
}


def is_web_link(url: str) -> bool:
    return bool(_WEB_LINK.match(url))


def _multiplication(state: StateInline, silent: bool) -> bool:
    """Keeps the stars of 2*3*4, which Markdown would take for emphasis."""
    if not re.match(r"\d\*{1,2}\d", state.src[max(0, state.pos - 1) : state.pos + 3]) or state.src[state.pos] != "*":
        return False
    stars = "**" if state.src.startswith("**", state.pos) else "*"
    if not silent:
        state.pending += stars
    state.pos += len(stars)
    return True


def _formula(renderer: Any, tokens: Sequence[Token], index: int, options: Any, env: dict[str, Any]) -> str:
    token = tokens[index]
    source, apart = token.content.strip(), _FORMULAS[token.type]
    marks = "$$" if apart else "$"
    if token.markup == "$" and _BETWEEN_PRICES.fullmatch(source):
        return html.escape(f"${source}$")
    drawn = env["draw"](source, apart) or f"<code>{html.escape(marks + source + marks)}</code>"
    label = f" ({html.escape(token.info)})" if token.type.endswith(("label", "eqno")) else ""
    return f'<p align="center">{drawn}{label}</p>' if token.block else drawn


@cache
def _parser() -> MarkdownIt:
    parser = MarkdownIt("commonmark", {"html": False, "breaks": True}).enable(["table", "strikethrough"])
    parser.disable(["image", "reference"])  # a reference's line would vanish from the text
    parser.validateLink = is_web_link  # type: ignore[method-assign]
    # Refusing spaces inside the dollars and digits beside them is what keeps prices literal.
    parser.use(dollarmath_plugin, allow_space=False, allow_digits=False, double_inline=True, allow_blank_lines=False)
    parser.use(texmath_plugin, delimiters="brackets")
    parser.inline.ruler.before("emphasis", "multiplication", _multiplication)
    for kind in _FORMULAS:
        parser.add_render_rule(kind, _formula)
    return parser


def to_html(text: str, draw: DrawFormula) -> str:
    rendered: str = _parser().render(text, {"draw": draw}).rstrip("\n")
    # A cell with a style of its own loses the style sheet's border.
    rendered = re.sub(r'<(t[dh]) style="text-align:(\w+)">', r'<\1 align="\2">', rendered)
    return rendered.replace("<table>", '<table cellspacing="0" cellpadding="5">').replace(
        "\n</code></pre>", "</code></pre>"
    )


def first_chunk(text: str) -> str:
    """As many whole blocks as fit a chunk. A longer block is cut at a line's end, or at a space."""
    if len(text) <= CHUNK_CHARACTERS:
        return text
    window = text[: 2 * CHUNK_CHARACTERS]
    tokens: list[Token] = []
    parser = _parser()
    parser.block.parse(re.sub(r"\r\n?", "\n", window), parser, {}, tokens)
    lines = lines_of(window)
    starts = [len("".join(lines[: token.map[0]])) for token in tokens if token.level == 0 and token.map]
    if cuts := [start for start in starts if window[:start].strip()]:
        return window[: max((cut for cut in cuts if cut <= CHUNK_CHARACTERS), default=cuts[0])]
    if len(window) == len(text):
        return text
    return window[: window.rfind("\n") + 1 or window.rfind(" ") + 1 or len(window)]


def table_heading(chunk: str) -> str:
    """If a chunk is all one table, the two lines that let the next chunk go on with it."""
    lines = lines_of(chunk.lstrip("\r\n"))
    is_table = len(lines) > 2 and all("|" in line for line in lines) and re.fullmatch(r"[\s|:-]+", lines[1])
    return "".join(lines[:2]) if is_table else ""
