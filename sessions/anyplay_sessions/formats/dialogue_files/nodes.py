"""Parses YAML into nodes that know their line. Every value is text, exactly as it was typed."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import yaml

from anyplay_sessions.errors import BadInput
from anyplay_sessions.wording import shorten, visible

MAX_VALUES = 1_000_000
MAX_CHARACTERS = 20_000_000
MAX_DEPTH = 20
_MERGE = "<<"
_PLAIN_TAGS = (None, *(f"tag:yaml.org,2002:{name}" for name in ("str", "seq", "map")))
_TIGHT_COMMENT = re.compile(r"[ \t]+(#[^\s#]\S*)")
_ODD_SPACE = re.compile(r"[ -]*+(?:[\w-]++:)?([\xa0\u2000-\u200b\u202f\u3000])")
_QUOTE_IT = "If it is meant as text, put the whole text in quotes."


class Mistake(BadInput):
    """A mistake in a dialogue file, with its line."""

    def __init__(self, line: int | None, reason: str) -> None:
        super().__init__(reason)
        self.line = line


@contextmanager
def at_line(line: int) -> Iterator[None]:
    """Gives a line to a `BadInput` that is raised inside."""
    try:
        yield
    except Mistake:
        raise
    except BadInput as error:
        raise Mistake(line, str(error)) from error


def with_odd_space(mistake: Mistake, text: str) -> Mistake:
    """The true mistake, if that is a no-break space or the like on the same line or the one above."""
    line = mistake.line or 0
    for number, written in enumerate(text.split("\n", line)[max(0, line - 2) : line], max(1, line - 1)):
        if found := _ODD_SPACE.match(written):
            return Mistake(number, f"YAML does not take U+{ord(found[1]):04X} for a space. Type a plain one.")
    return mistake


def quoted(text: str) -> str:
    return f"“{visible(text if len(text) <= 60 else shorten(text, 60))}”"


@dataclass(slots=True)
class Node:
    """Text, a list or a mapping. Its size counts all that its aliases stand for."""

    value: "str | list[Node] | dict[str, Entry]"
    line: int
    values: int = 1
    characters: int = 0
    is_absent: bool = False  # nothing was written, not even quotes


@dataclass(frozen=True, slots=True)
class Entry:
    """A value of a mapping, with the line of its key."""

    line: int
    node: Node


def require_within_limits(values: int, characters: int, line: int) -> None:
    for size, limit, unit in ((values, MAX_VALUES, "values"), (characters, MAX_CHARACTERS, "characters")):
        if size > limit:
            raise Mistake(line, f"The file expands past the limit of {limit:,} {unit}. Split it, or repeat less.")


class Parser:
    """Builds the nodes from the parser's events, so that depth and size are checked before they cost anything."""

    def __init__(self, text: str) -> None:
        self._text = text
        self._events = iter(yaml.parse(text, yaml.CBaseLoader))
        self._anchors: dict[str, Node] = {}
        self.doubts: list[Mistake] = []  # valid YAML that may not mean what was meant

    def documents(self) -> list[Node]:
        try:
            starts = (event for event in self._events if isinstance(event, yaml.DocumentStartEvent))
            return [self._node(next(self._events), 0) for _ in starts]
        except yaml.MarkedYAMLError as error:
            raise self._explained(error) from error
        except yaml.reader.ReaderError as error:
            line = self._text.encode()[: error.position].count(b"\n") + 1
            raise Mistake(line, f"YAML does not allow the character U+{error.character:04X}. Remove it.") from error

    def _node(self, event: yaml.Event, depth: int) -> Node:
        assert isinstance(event, yaml.NodeEvent)
        assert event.start_mark
        line = event.start_mark.line + 1
        if isinstance(event, yaml.AliasEvent):
            if event.anchor not in self._anchors:
                raise Mistake(line, f"{quoted(f'*{event.anchor}')} names no anchor above it. {_QUOTE_IT}")
            return self._anchors[event.anchor]
        assert isinstance(event, yaml.ScalarEvent | yaml.CollectionStartEvent)
        if event.tag not in _PLAIN_TAGS:
            raise Mistake(line, f"A value that starts with ! is a YAML tag, and dialogue files have none. {_QUOTE_IT}")
        if depth > MAX_DEPTH:
            raise Mistake(line, f"It is nested past the limit of {MAX_DEPTH} levels. Check the brackets.")
        if isinstance(event, yaml.ScalarEvent):
            node = Node(event.value, line, characters=len(event.value), is_absent=not (event.value or event.style))
            self._check_comment(event)
        else:
            node = Node([], line)
            children = list(self._children(node, depth))
            node.value = _mapping(children) if isinstance(event, yaml.MappingStartEvent) else children
        if event.anchor:
            self._anchors[event.anchor] = node
        return node

    def _children(self, parent: Node, depth: int) -> Iterator[Node]:
        while not isinstance(event := next(self._events), yaml.CollectionEndEvent):
            child = self._node(event, depth + 1)
            parent.values += child.values
            parent.characters += child.characters
            require_within_limits(parent.values, parent.characters, parent.line)
            yield child

    def _check_comment(self, event: yaml.ScalarEvent) -> None:
        """In `Which is item #3?` YAML ends the text at “item”."""
        assert event.end_mark
        if not event.style and (found := _TIGHT_COMMENT.match(self._text, event.end_mark.index)):
            reason = f"{quoted(found[1])} starts a comment, so the value ends before it. {_QUOTE_IT}"
            self.doubts.append(Mistake(event.end_mark.line + 1, reason))

    def _explained(self, error: yaml.MarkedYAMLError) -> Mistake:
        assert error.problem_mark
        mark, start = error.problem_mark, error.context_mark
        before, rest = self._text[mark.index - mark.column : mark.index], self._text[mark.index : mark.index + 200]
        if re.match(r" *\t", before + rest):
            return Mistake(mark.line + 1, "The line is indented with a tab, which YAML does not allow. Use spaces.")
        if rest.startswith("```"):
            return Mistake(mark.line + 1, "The line is a Markdown fence, and no YAML. Remove it.")
        if rest.startswith(("@", "`", "%")):
            return Mistake(mark.line + 1, f'A value that starts with {rest[0]} needs quotes, as in "{rest[0]}name".')
        if rest.startswith("{") and before.endswith("$"):
            return Mistake(mark.line + 1, 'Between brackets, text with a variable needs quotes, as in ["${name}"].')
        if "mapping values" in (error.problem or ""):
            return Mistake(
                mark.line + 1, "A colon is out of place. Quote text that holds one, or check the indentation."
            )
        # An open quote or bracket, or a key with no colon, is only noticed further down.
        is_unfinished = start and re.search("quoted|flow|simple key", error.context or "")
        line = start.line if start and is_unfinished else mark.line
        what = " ".join(filter(None, [error.problem, error.context]))
        return Mistake(line + 1, f"This is not YAML ({what}). Check the quotes, brackets, colons and indentation.")


def _mapping(children: list[Node]) -> dict[str, Entry]:
    own: dict[str, Entry] = {}
    for key, value in zip(children[::2], children[1::2], strict=True):
        if not isinstance(key.value, str):
            raise Mistake(key.line, f"A list or a mapping stands where a key should. {_QUOTE_IT}")
        if key.value in own:
            raise Mistake(key.line, f"The key {quoted(key.value)} is also on line {own[key.value].line}. Keep one.")
        own[key.value] = Entry(key.line, value)
    if merged := own.pop(_MERGE, None):
        for source in merged.node.value if isinstance(merged.node.value, list) else [merged.node]:
            if not isinstance(source.value, dict):
                raise Mistake(merged.line, f"{_MERGE} takes the alias of a mapping, as in {_MERGE}: *defaults.")
            own |= {key: entry for key, entry in source.value.items() if key not in own}
    return own
