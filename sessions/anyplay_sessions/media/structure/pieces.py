"""Reads a file as bytes without loading it, and describes a copy of it as a list of pieces."""

import io
import mmap
import re
from collections.abc import Iterable, Iterator
from itertools import pairwise
from pathlib import Path

Piece = bytes | memoryview
Edit = tuple[range, bytes]  # these bytes take the place of the span, and zeros fill the rest of it

_ZEROS = memoryview(bytes(1 << 20))
# Tags that say how the sound was coded or is to be played.
_TECHNICAL_TAG = re.compile(
    rb"encoder(_options)?|duration|bps|number_of_(frames|bytes)|alpha_mode|itunsmpb|language|handler_name|vendor_id"
    rb"|(major_brand|minor_version|compatible_brands)|waveformatextensible_channel_mask|(replaygain|r128)_\w+",
    re.IGNORECASE,
)


def mapped(path: Path) -> memoryview:
    with path.open("rb") as file:
        return memoryview(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ))


def is_technical(tag: Piece) -> bool:
    return bool(_TECHNICAL_TAG.fullmatch(tag))


def big(data: Piece, at: int, size: int) -> int:
    return int.from_bytes(data[at : at + size], "big")


def little(data: Piece, at: int, size: int) -> int:
    return int.from_bytes(data[at : at + size], "little")


def cut_at(starts: Iterable[int], length: int) -> list[range]:
    return [range(start, stop) for start, stop in pairwise(sorted({0, *starts, length}))]


def edited(data: memoryview, edits: Iterable[Edit]) -> Iterator[Piece]:
    """The data with each edit made in place, so that every offset in it stays right."""
    position = 0
    for span, start in sorted(edits, key=lambda edit: edit[0].start):
        if span.start < position or len(start) > len(span):
            raise ValueError("its parts overlap")
        yield data[position : span.start]
        yield start
        for at in range(len(start), len(span), len(_ZEROS)):
            yield _ZEROS[: len(span) - at]
        position = span.stop
    yield data[position:]


def same(pieces: Iterable[Piece], data: memoryview) -> bool:
    position = 0
    for piece in pieces:
        for at in range(0, len(piece), len(_ZEROS)):
            block = bytes(piece[at : at + len(_ZEROS)])
            if block != bytes(data[position : position + len(block)]):
                return False
            position += len(block)
    return position == len(data)


class BytesFile(io.RawIOBase):
    """A stretch of a file as a file of its own."""

    def __init__(self, data: memoryview) -> None:
        self._data, self._position = data, 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def read(self, size: int = -1) -> bytes:
        block = bytes(self._data[self._position :][: size if size >= 0 else None])
        self._position += len(block)
        return block

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self._position = max(0, offset + (0, self._position, len(self._data))[whence])
        return self._position
