"""Cuts a long text into chunks that can be laid out one by one."""

import re
from itertools import accumulate

from markdown_it.token import Token

from anyplay_sessions.markdown.parser import make_parser
from anyplay_sessions.splitting import lines_of

CHUNK_CHARACTERS = 5000
_PARSER = make_parser()


def first_chunk(text: str) -> str:
    """As many whole blocks as fit a chunk. A longer block is cut between items, at a line's end, or at a space."""
    if len(text) <= CHUNK_CHARACTERS:
        return text
    window = text[: 2 * CHUNK_CHARACTERS]
    tokens: list[Token] = []
    _PARSER.block.parse(re.sub(r"\r\n?", "\n", window), _PARSER, {}, tokens)
    line_starts = [0, *accumulate(map(len, lines_of(window)))]
    blank = len(window) - len(window.lstrip())
    blocks = [token for token in tokens if token.level == 0]
    items = [token for token in tokens if token.level == 1 and token.type == "list_item_open"]
    for pieces in (blocks, items):
        if cuts := [start for token in pieces if token.map and (start := line_starts[token.map[0]]) > blank]:
            return window[: max((cut for cut in cuts if cut <= CHUNK_CHARACTERS), default=cuts[0])]
    if len(window) == len(text):
        return text
    return window[: window.rfind("\n") + 1 or window.rfind(" ") + 1 or len(window)]


def table_heading(chunk: str) -> str:
    """If a chunk is all one table, the two lines that let the next chunk go on with it."""
    lines = lines_of(chunk.lstrip("\r\n"))
    is_table = len(lines) > 2 and all("|" in line for line in lines) and re.fullmatch(r"[\s|:-]+", lines[1])
    return "".join(lines[:2]) if is_table else ""
