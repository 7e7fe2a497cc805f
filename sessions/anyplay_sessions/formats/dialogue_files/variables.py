"""`vary` and `${name}`: turns one written dialogue into several."""

import itertools
import math
import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from anyplay_sessions.formats.dialogue_files.nodes import Mistake, Node, quoted, require_within_limits
from anyplay_sessions.wording import listed

_NAME = r"\w[\w-]*"
_VARIABLE = re.compile(rf"(?<!\$)(\$++)\{{(?:({_NAME})\}})?")
_OPENING = re.compile(r"(?<!\$)\$++(?=\{)")
_FORMS = "Give `vary` a list of rows, as in [{thing: apples}, {thing: boats}], or a list of values for each name."


def escaped(text: str) -> str:
    """The text as it must be written for `Row.fill` to give it back."""
    return _OPENING.sub(lambda dollars: dollars[0] * 2, text)


@dataclass
class Budget:
    """How many characters a file's variables have put in so far."""

    characters: int = 0

    def spend(self, characters: int, line: int) -> None:
        self.characters += characters
        require_within_limits(0, self.characters, line)


@dataclass(frozen=True)
class Row:
    """One value for each variable."""

    budget: Budget
    values: dict[str, str] = field(default_factory=dict)
    line: int | None = None

    def fill(self, text: str, line: int) -> str:
        """In one pass, so that a value is never read for variables of its own."""

        def substitute(found: re.Match[str]) -> str:
            pairs, is_variable = divmod(len(found[1]), 2)
            if not is_variable:
                return found[0][pairs:]
            if found[2] not in self.values:
                raise Mistake(line, self._why_unknown(found[2]))
            self.budget.spend(len(self.values[found[2]]), line)
            return "$" * pairs + self.values[found[2]]

        return _VARIABLE.sub(substitute, text)

    def _why_unknown(self, name: str | None) -> str:
        plain = "For a plain ${, write $${."
        if name is None:
            return f"${{ starts no variable. Write one as ${{name}}. {plain}"
        if self.line is None:
            return f"{quoted(f'${{{name}}}')} has no value, as the dialogue has no `vary`. {plain}"
        known = listed(itertools.islice(self.values, 10)) or "nothing"
        return f"{quoted(f'${{{name}}}')} has no value: `vary` on line {self.line} gives {known}. {plain}"


def row_count(vary: Node | None) -> int:
    if vary is None:
        return 1
    if isinstance(vary.value, dict):
        return math.prod(len(_choices(entry.node)) for entry in vary.value.values())
    return len(vary.value) if isinstance(vary.value, list) else 1


def row_width(vary: Node | None) -> int:
    """How many values each combination repeats. A list's rows are written out, and so are counted already."""
    return len(vary.value) if vary and isinstance(vary.value, dict) else 0


def rows(vary: Node | None, budget: Budget) -> Iterator[Row]:
    """Each row of a list, or each combination of a mapping's values."""
    if vary is None:
        yield Row(budget)
    elif isinstance(vary.value, str) or not vary.value or not row_count(vary):
        raise Mistake(vary.line, f"`vary` has no rows. {_FORMS}")
    elif isinstance(vary.value, dict):
        names = [_name(name, entry.line) for name, entry in vary.value.items()]
        columns = [[_value(each) for each in _choices(entry.node)] for entry in vary.value.values()]
        for values in itertools.product(*columns):
            yield Row(budget, dict(zip(names, values, strict=True)), vary.line)
    else:
        for row in vary.value:
            if not isinstance(row.value, dict):
                raise Mistake(row.line, f"This row of `vary` names no variable. {_FORMS}")
            yield Row(budget, {_name(name, each.line): _value(each.node) for name, each in row.value.items()}, row.line)


def _choices(node: Node) -> list[Node]:
    return node.value if isinstance(node.value, list) else [node]


def _name(name: str, line: int) -> str:
    if not re.fullmatch(_NAME, name):
        raise Mistake(
            line,
            f"{quoted(name)} cannot name a variable. Use letters, digits, _ and -, put a space after the colon, "
            "and quote a value that holds a comma.",
        )
    return name


def _value(node: Node) -> str:
    if not isinstance(node.value, str):
        raise Mistake(node.line, "A variable's value is one text. Put it in quotes.")
    if node.is_absent:
        raise Mistake(node.line, 'A variable has no value. Quote a value that holds a comma, and write "" for none.')
    return node.value
