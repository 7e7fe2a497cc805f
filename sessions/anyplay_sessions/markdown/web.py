"""Markdown as HTML for a browser. Links and formulas stay as they were written."""

from collections.abc import Sequence
from typing import Any

from markdown_it.token import Token

from anyplay_sessions.markdown.parser import make_parser


def _open_item(renderer: Any, tokens: Sequence[Token], index: int, options: Any, env: Any) -> str:
    """An item carries the number that was written, where a browser would count on from the first."""
    item = tokens[index]
    return f"<li><span>{item.info}{item.markup} </span><div>" if item.info else "<li><div>"


_PARSER = make_parser().disable(["link", "autolink"])
_PARSER.add_render_rule("list_item_open", _open_item)
_PARSER.add_render_rule("list_item_close", lambda *_: "</div></li>\n")


def to_html(text: str) -> str:
    return str(_PARSER.render(text))
