"""A reply's parts while they are still arriving."""

from anyplay_sessions.parts import Part, Parts, Reasoning, as_written
from anyplay_sessions.splitting import split_code, split_reply


class GrowingParts:
    def __init__(self) -> None:
        self._closed: list[Part] = []
        self._pieces: list[str] = []  # the text, or the reasoning, since the last closed part
        self._reasoning = False
        self._settled: list[Part] = []  # the start of that text, which need not be split again
        self._settled_length = 0

    def add_text(self, text: str, *, reasoning: bool) -> None:
        if reasoning != self._reasoning:
            self._close()
            self._reasoning = reasoning
        self._pieces.append(text)

    def add_part(self, part: Part) -> None:
        self._close()
        self._closed.append(part)

    def so_far(self) -> Parts:
        """Cheap enough to call many times a second."""
        text = self._text()
        if self._reasoning:
            return (*self._closed, Reasoning(text.strip()))
        rest = text[self._settled_length :]
        parts = split_code(rest) if self._settled else split_reply(rest)
        while len(parts) > 2:  # the last part is open, and may yet turn out to belong to the one before it
            self._settled_length += len(as_written(parts[0]))
            self._settled.append(parts.pop(0))
        return (*self._closed, *self._settled, *parts)

    def final(self) -> Parts:
        self._close()
        return tuple(self._closed)

    def _text(self) -> str:
        self._pieces = ["".join(self._pieces)]
        return self._pieces[0]

    def _close(self) -> None:
        if text := self._text():
            self._closed += [Reasoning(text.strip())] if self._reasoning else split_reply(text)
        self._pieces, self._reasoning, self._settled, self._settled_length = [], False, [], 0
