"""The nested boxes that MP4, MOV, M4A, HEIC and AVIF files are made of."""

from collections.abc import Iterator
from typing import NamedTuple

from anyplay_sessions.media.structure.pieces import Edit, big


class Box(NamedTuple):
    kind: bytes
    start: int
    body: int
    stop: int

    @property
    def span(self) -> range:
        return range(self.start, self.stop)


def boxes(data: memoryview, at: int, stop: int) -> Iterator[Box]:
    """Ends at the first bytes that are no box."""
    while at + 8 <= stop:
        size, kind, body = big(data, at, 4), bytes(data[at + 4 : at + 8]), at + 8
        if size == 1:
            size, body = big(data, body, 8), body + 8
        if kind == b"mdat" and (not size or at + size > stop):  # written to a pipe
            size = stop - at
        size = size or stop - at
        if not body <= at + size <= stop:
            return
        yield Box(kind, at, body, at + size)
        at += size


def children(data: memoryview, parent: Box) -> list[Box]:
    # A `meta` box starts with a version, except in QuickTime.
    version = 4 if parent.kind == b"meta" and not big(data, parent.body, 4) else 0
    return list(boxes(data, parent.body + version, parent.stop))


def child(data: memoryview, parent: Box, kind: bytes) -> Box | None:
    return next((box for box in children(data, parent) if box.kind == kind), None)


def header(kind: bytes, size: int) -> bytes:
    return size.to_bytes(4, "big") + kind


def freed(data: memoryview, box: Box) -> Edit:
    """Turns a box into empty space of the same size."""
    kind = box.kind if box.kind in (b"wide", b"skip") else b"free"
    return box.span, bytes(data[box.start : box.start + 4]) + kind + data[box.start + 8 : box.body]


def unused(within: range, used: list[range]) -> Iterator[Edit]:
    """Zeros for what no span of `used` covers."""
    at = within.start
    for span in sorted((span for span in used if span.start in within), key=lambda span: span.start):
        if span.start > at:
            yield range(at, span.start), b""
        at = max(at, span.stop)
    if at < within.stop:
        yield range(at, within.stop), b""
