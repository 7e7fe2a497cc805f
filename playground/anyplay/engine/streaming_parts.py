"""A reply's parts while they are still arriving."""

from anyplay_sessions import reasoning
from anyplay_sessions.parts import Part, Parts, Reasoning, as_written
from anyplay_sessions.splitting import split_code, split_reply


class StreamingParts:
    """Turns pieces of text and finished files into parts."""

    def __init__(self) -> None:
        self.clear()

    def clear(self) -> None:
        self._closed: list[Part] = []
        self._pieces: list[str] = []  # the text, or the reasoning, since the last closed part
        self._apart = False  # those pieces are reasoning that the model keeps apart
        self._opener = ""  # of reasoning that goes on past a file
        self._settled: list[Part] = []  # the start of that text, which need not be split again
        self._settled_length = 0
        self._searched_length = 0

    def add_text(self, text: str, *, reasoning: bool) -> None:
        if reasoning != self._apart:
            self._close()
            self._apart = reasoning
        self._pieces.append(text)

    def add_part(self, part: Part) -> None:
        self._close()
        self._closed.append(part)

    def so_far(self) -> Parts:
        """Cheap enough to call many times a second."""
        text = self._text()
        if self._apart:
            return (*self._closed, Reasoning(text.strip()))
        if reasoning.MARKER.search(text, max(0, self._searched_length - reasoning.LONGEST_MARKER)):
            self._settled, self._settled_length = [], 0  # a marker can turn all before it into reasoning
        self._searched_length = len(text)
        rest = text[self._settled_length :]
        parts = split_code(rest) if self._settled else split_reply(rest, self._opener)
        # The last part is open, and may yet turn out to belong to the one before it.
        while len(parts) > 2 and not any(isinstance(part, Reasoning) for part in parts[-2:]):
            self._settled_length += len(as_written(parts[0]))
            self._settled.append(parts.pop(0))
        return (*self._closed, *self._settled, *parts)

    def final(self) -> Parts:
        """It changes nothing, so another thread may work it out."""
        return (*self._closed, *self._open_parts())

    def _text(self) -> str:
        self._pieces = ["".join(self._pieces)]
        return self._pieces[0]

    def _open_parts(self) -> list[Part]:
        if not (text := "".join(self._pieces)):
            return []
        return [Reasoning(text.strip())] if self._apart else split_reply(text, self._opener)

    def _close(self) -> None:
        self._closed += (parts := self._open_parts())
        if parts and not self._apart:
            carried, last = self._opener if len(parts) == 1 else "", parts[-1]
            self._opener = reasoning.left_open(last.written, carried) if isinstance(last, Reasoning) else ""
        self._pieces, self._apart, self._settled = [], False, []
        self._settled_length = self._searched_length = 0
