"""Reads the values of a dialogue file's mappings, with their variables filled in."""

import difflib
from collections.abc import Callable, Collection, Sequence
from typing import TypeVar

from anyplay_sessions.formats.dialogue_files.nodes import Entry, Mistake, Node, at_line, quoted
from anyplay_sessions.formats.dialogue_files.variables import Row
from anyplay_sessions.wording import listed

_T = TypeVar("_T")
_N = TypeVar("_N", int, float)
# An option is repeated on the command line, so its name there is in the singular.
_PLURALS = {"point": "points", "link": "links", "tag": "tags", "capability": "capabilities", "model": "models"}


def template(node: Node) -> str:
    """The text before its variables are filled in."""
    if isinstance(node.value, dict):
        raise Mistake(node.line, "Text is expected here, but a colon or a brace made it a mapping. Put it in quotes.")
    if isinstance(node.value, list):
        raise Mistake(node.line, "One text is expected here, not a list. If the brackets are text, put it in quotes.")
    return node.value


class Section:
    """A mapping with known keys, such as a dialogue or a turn. A key with no value counts as not given."""

    def __init__(self, node: Node, what: str, keys: Collection[str], row: Row) -> None:
        if not isinstance(node.value, dict):
            raise Mistake(node.line, f"{what.capitalize()} needs keys, such as `{next(iter(keys))}:`.")
        self.line, self.row = node.line, row
        self._entries: dict[str, Entry] = {}
        for written, entry in node.value.items():
            key = written.replace("_", "-")
            key = _PLURALS.get(key, key)
            if key not in keys:
                close = difflib.get_close_matches(key[:40].lower(), keys, 1)
                remedy = f"Did you mean `{close[0]}`?" if close else f"Its keys are {listed(keys)}."
                raise Mistake(entry.line, f"{quoted(written)} is no key of {what}. {remedy}")
            if key in self._entries:
                raise Mistake(entry.line, f"`{key}` is also given on line {self._entries[key].line}. Keep one.")
            self._entries[key] = entry

    def node(self, key: str) -> Node | None:
        entry = self._entries.get(key)
        return entry.node if entry and not entry.node.is_absent else None

    def line_of(self, key: str) -> int:
        return self._entries[key].line if key in self._entries else self.line

    def items(self, key: str) -> list[Node]:
        """One item needs no list around it."""
        if not (node := self.node(key)):
            return []
        return node.value if isinstance(node.value, list) else [node]

    def filled(self, node: Node) -> str:
        return self.row.fill(template(node), node.line)

    def text(self, key: str) -> str:
        return self.filled(node) if (node := self.node(key)) else ""

    def texts(self, key: str) -> list[str]:
        return [text for node in self.items(key) if (text := self.filled(node).strip())]

    def checked(self, key: str, check: Callable[[str], _T]) -> _T:
        """`check` gets the key's texts, with commas between them."""
        with at_line(self.line_of(key)):
            return check(",".join(self.texts(key)))

    def choice(self, key: str, among: Sequence[str]) -> str:
        if (text := self.text(key).strip()).lower() not in ("", *among):
            raise Mistake(self.line_of(key), f"`{key}` takes {listed(among, 'or')}, not {quoted(text)}.")
        return text.lower()

    def flag(self, key: str) -> bool:
        return self.choice(key, ("true", "false")) == "true"

    def number(self, key: str, kind: type[_N], least: float, most: float) -> _N | None:
        if not (text := self.text(key).strip()):
            return None
        try:
            if least <= (number := kind(text)) <= most:
                return number
        except ValueError:
            pass
        what = "a whole number" if kind is int else "a number"
        raise Mistake(self.line_of(key), f"`{key}` takes {what} from {least:,} to {most:,}, not {quoted(text)}.")
