"""Finds LaTeX formulas in Markdown, and tells them from prices, variables and escaped brackets."""

import re

from markdown_it.rules_block import StateBlock
from markdown_it.rules_inline import StateInline

_MOST_LINES = 100
# The bounds keep the search linear in a text full of marks that never close.
_FORMULA = re.compile(
    r"""
      \$\$ (?P<dollars> (?:\\.|[^\\$`]|\$(?!\$)){1,4000}+ ) \$\$
    | \$ (?P<dollar> (?:\\.|[^\\$`]){1,4000}+ ) \$
    | \\\[ (?P<brackets> (?:\\[^][]|[^\\`]){1,4000}+ ) \\\]
    | \\\( (?P<parentheses> (?:\\[^()]|[^\\`]){1,4000}+ ) \\\)
    | (?P<environment> \\begin\{(?P<name>[a-zA-Z]+\*?)\} [^`]{1,4000}? \\end\{(?P=name)\} )
    """,
    re.VERBOSE | re.DOTALL,
)
CODE_SPAN = r"(?<!`)(?P<ticks>`++).+?(?<!`)(?P=ticks)(?!`)"
_OPENING = re.compile(rf"(?P<mark>\$\$|\\\[|\\begin\{{[a-zA-Z]+\*?\}})|\\.|{CODE_SPAN}")
_LATEX = re.compile(r"[\\^_={}]")
_LOWER_CASE = r"[^\W\dA-Z_]"  # or of a script without case
_PROSE = re.compile(rf"[^-+<>/×·\s]\s+{_LOWER_CASE}{{2}}|{_LOWER_CASE}{{2}}\s+\w|[^\W\x00-\u03ff]{{2}}")


def formula_at(text: str, position: int, end: int) -> re.Match[str] | None:
    """The formula that starts at `position`. The match's `lastgroup` holds its LaTeX."""
    found = _FORMULA.match(text, position, end)
    if not found or not found.lastgroup:
        return None
    inside = found[found.lastgroup]
    if not inside.strip() or (not _LATEX.search(inside) and _PROSE.search(inside)):
        return None
    before, after = text[position - 1 : position], text[found.end() : found.end() + 1]
    match found.lastgroup:
        case "dollar" if not _dollars_pair_up(before, inside, after):
            return None
        case "dollars" if re.fullmatch(r"[$,/-]*\s*([a-z]{2,}\s+)?", inside):  # price classes: "$$ to $$$"
            return None
        case "brackets" if re.fullmatch(r"[^\W_][\w ,.-]*", inside) and "_" not in inside and not _is_alone(found):
            return None  # "see \[1\]"
    return found


def _dollars_pair_up(before: str, inside: str, after: str) -> bool:
    """Whether two single dollar signs enclose a formula, and do not belong to two prices or variables."""
    if before.isdecimal() or before == "$" or after.isdecimal() or inside.lstrip()[0] in "),;":
        return False
    if "\n" in inside and "\\" not in inside:
        return False
    if inside[0].isspace() or inside[-1].isspace():
        is_one_term = re.fullmatch(r"\w|[\w(|-].*[\w)|!']", inside.strip())
        is_word = re.fullmatch(r"[a-z]{2,}", inside.strip())
        return inside[0].isspace() and bool(_LATEX.search(inside) or (is_one_term and not is_word))
    starts_a_name = after.isascii() and (after.isalpha() or after == "{")
    return not (starts_a_name and inside[-1] in "/:,;.-_([*")  # "$HOME/$USER"


def _is_alone(found: re.Match[str]) -> bool:
    """Whether nothing else stands on the lines of a formula."""
    before = found.string[: found.start()].rpartition("\n")[2]
    after = found.string[found.end() :].partition("\n")[0]
    return not (before + after).strip()


def formula(state: StateInline, silent: bool) -> bool:
    """The inline rule. A token's `content` is the LaTeX, and its `markup` the formula as it was written."""
    if state.src[state.pos] not in "$\\" or not (found := formula_at(state.src, state.pos, state.posMax)):
        return False
    if not silent:
        token = state.push("formula", "", 0)
        token.content, token.markup = found[found.lastgroup or 0].strip(), found[0]
        token.meta["display"] = found.lastgroup not in ("dollar", "parentheses")
        token.meta["alone"] = token.meta["display"] and _is_alone(found)
    state.pos = found.end()
    return True


def paragraph_with_formula(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    """The block rule for a paragraph in which a formula runs over lines that would pass for headings or lists."""
    interrupters = state.md.block.ruler.getRules("paragraph")
    outer_type, state.parentType = state.parentType, "paragraph"
    line, has_formula = start, False
    while line < end and not state.isEmpty(line):
        if line > start and any(rule(state, line, end, True) for rule in interrupters):
            break
        if line > start and not has_formula and not line_text(state, line).strip("=- "):
            break  # it underlines a heading
        last = _last_line(state, line, end)
        has_formula = has_formula or last > line
        line = last + 1
    state.parentType = outer_type
    if not has_formula:
        return False
    state.line = line
    state.push("paragraph_open", "p", 1).map = [start, line]
    inline = state.push("inline", "", 0)
    inline.content, inline.children = state.getLines(start, line, state.blkIndent, False).strip(), []
    state.push("paragraph_close", "p", -1)
    return True


def line_text(state: StateBlock, line: int) -> str:
    """A line without the marks of the lists and quotations around it."""
    return state.src[state.bMarks[line] + state.tShift[line] : state.eMarks[line]].strip()


def _last_line(state: StateBlock, line: int, end: int) -> int:
    """The line on which the formulas that open on `line` have closed."""
    text, position = line_text(state, line), 0
    while found := _OPENING.search(text, position):
        position = found.end()
        if not (mark := found["mark"]):
            continue
        closing = {"$$": "$$", "\\[": "\\]"}.get(mark) or mark.replace("begin", "end", 1)
        if closing not in text[position:]:
            last = _closing_line(state, line, end, closing, is_own_block=text == mark or "begin" in mark)
            if last is None:
                break
            line, text, position = last, line_text(state, last), 0
        position = text.find(closing, position) + len(closing) if closing in text else len(text)
    return line


def _closing_line(state: StateBlock, start: int, end: int, closing: str, *, is_own_block: bool) -> int | None:
    met_blank = False
    for line in range(start + 1, min(end, start + _MOST_LINES)):
        text = line_text(state, line)
        met_blank = met_blank or not text
        if "`" in text or text.startswith("~~~") or (met_blank and not is_own_block):
            return None
        if closing in text:
            return line
    # A formula that is still arriving holds its lines together as well.
    return end - 1 if is_own_block and not met_blank and start + 1 < end <= start + _MOST_LINES else None
