"""A text written as the pieces that it shares with an earlier text, and the pieces that are new."""

import re

Delta = tuple[str | tuple[int, int], ...]  # new text, or the start and end of a piece of the earlier text
_SHORTEST_COPY = 24


def delta_from(earlier: str, text: str) -> Delta:
    """The delta that turns `earlier` into `text`. It takes linear time, which `difflib` does not."""
    starts = {line[0]: line.start() for line in re.finditer(r".+\n?|\n", earlier)}
    pieces: list[str | tuple[int, int]] = []
    written = position = following = 0
    while position < len(text):
        end = text.find("\n", position) + 1 or len(text)
        guesses = {following, starts.get(text[position:end], following)}
        length, start = max((_shared_length(earlier, guess, text, position), guess) for guess in guesses)
        if length < _SHORTEST_COPY:
            position = end
            continue
        if written < position:
            pieces.append(text[written:position])
        pieces.append((start, following := start + length))
        written = position = position + length
    return (*pieces, text[written:]) if written < len(text) else tuple(pieces)


def applied(earlier: str, delta: Delta) -> str:
    return "".join(piece if isinstance(piece, str) else earlier[piece[0] : piece[1]] for piece in delta)


def length_of(delta: Delta) -> int:
    """The length of the text that the delta stands for."""
    return sum(len(piece) if isinstance(piece, str) else piece[1] - piece[0] for piece in delta)


def _shared_length(first: str, start: int, second: str, position: int) -> int:
    """Compares in blocks that grow while they match, so that a long match takes few steps."""
    length, step = 0, 1
    while step:
        block = second[position + length : position + length + step]
        if len(block) == step and first.startswith(block, start + length):
            length, step = length + step, 2 * step
        else:
            step //= 2
    return length
