"""Markdown tables. The standard rule cuts a cell at a bar inside code or a formula, and drops a row's extra cells."""

import re
from itertools import pairwise, zip_longest

from markdown_it.rules_block import StateBlock

from anyplay_sessions.markdown.formulas import CODE_SPAN, formula_at, line_text

_MOST_CELLS = 65_536  # short rows are filled up, so a small text could ask for millions
_DASHES = re.compile(r"\|?\s*:?-+:?\s*(?:\|\s*:?-+:?\s*)*+\|?")
_BAR = re.compile(r"(?<!\\)\|")
_BAR_OR_SPAN = re.compile(rf"[|$]|\\.|{CODE_SPAN}")
_ALIGNMENTS = {(True, True): "center", (False, True): "right", (True, False): "left"}


def table(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    """The block rule."""
    if start + 2 > end or not _is_row(state, start) or not _is_row(state, start + 1):
        return False
    dashes = line_text(state, start + 1)
    if not _DASHES.fullmatch(dashes):
        return False
    if silent:
        return True
    alignments = [_ALIGNMENTS.get((each[0] == ":", each[-1] == ":"), "") for each in re.findall(r":?-+:?", dashes)]
    heading = _cells(line_text(state, start), len(alignments))
    alignments += [""] * (len(heading) - len(alignments))
    opening = state.push("table_open", "table", 1)
    _push_row(state, "th", heading, alignments)
    interrupters = state.md.block.ruler.getRules("blockquote")
    line, end = start + 2, min(end, start + 2 + _MOST_CELLS // len(alignments))
    while line < end and _is_row(state, line) and not any(rule(state, line, end, True) for rule in interrupters):
        _push_row(state, "td", _cells(line_text(state, line), len(alignments)), alignments)
        line += 1
    state.push("table_close", "table", -1)
    opening.map, state.line = [start, line], line
    return True


def _is_row(state: StateBlock, line: int) -> bool:
    return state.sCount[line] >= state.blkIndent and not state.is_code_block(line) and "|" in line_text(state, line)


def _cells(row: str, width: int) -> list[str]:
    """A bar inside code or a formula is text, unless the row needs it to have `width` cells."""
    at_every_bar = _cut(row, [found.start() for found in _BAR.finditer(row)])
    if len(at_every_bar) == width:
        return at_every_bar
    bars, position = [], 0
    while found := _BAR_OR_SPAN.search(row, position):
        if found[0] == "|":
            bars.append(found.start())
        position = (formula_at(row, found.start(), len(row)) or found).end()
    return _cut(row, bars)


def _cut(row: str, bars: list[int]) -> list[str]:
    cells = [row[left + 1 : right] for left, right in pairwise([-1, *bars, len(row)])]
    if not cells[0]:
        del cells[0]
    if cells and not cells[-1]:
        del cells[-1]
    return cells


def _push_row(state: StateBlock, tag: str, cells: list[str], alignments: list[str]) -> None:
    last = len(alignments) - 1
    cells = [*cells[:last], "|".join(cells[last:])]  # the last cell takes in what a row has too many
    state.push("tr_open", "tr", 1)
    for cell, alignment in zip_longest(cells, alignments, fillvalue=""):
        state.push(f"{tag}_open", tag, 1).attrs = {"align": alignment} if alignment else {}
        inline = state.push("inline", "", 0)
        inline.content, inline.children = re.sub(CODE_SPAN, _with_plain_bars, cell.strip()), []
        inline.meta["cell"] = True
        state.push(f"{tag}_close", tag, -1)
    state.push("tr_close", "tr", -1)


def _with_plain_bars(code: re.Match[str]) -> str:
    return code[0].replace("\\|", "|")
