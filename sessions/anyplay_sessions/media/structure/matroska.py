"""MKV and WebM: nested elements. What is left out becomes a void of the same size, so that the index stays right."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from anyplay_sessions.media.structure.pieces import Edit, Piece, big, cut_at, edited, is_technical

_START = re.compile(rb"\x1a\x45\xdf\xa3.{1,40}\x42\x82.{1,8}(webm|matroska)", re.DOTALL)
_HEADER, _SEGMENT, _CLUSTER, _TRACK = 0x1A45DFA3, 0x18538067, 0x1F43B675, 0xAE
_SEEK_HEAD, _INFO, _TRACKS, _CUES, _TAGS, _TAG = 0x114D9B74, 0x1549A966, 0x1654AE6B, 0x1C53BB6B, 0x1254C367, 0x7373
_SEEK, _SEEK_ID, _SIMPLE_TAG, _TAG_NAME, _TRACK_NUMBER, _TRACK_TYPE = 0x4DBB, 0x53AB, 0x67C8, 0x45A3, 0xD7, 0x83
_SIMPLE_BLOCK, _BLOCK_GROUP, _BLOCK, _VOID, _CHECKSUM = 0xA3, 0xA0, 0xA1, 0xEC, 0xBF
_VIDEO_OR_SOUND = (1, 2)
_PARENTS = {_SEGMENT, _CLUSTER, _SEEK_HEAD, _INFO, _TRACKS, _TRACK, _TAGS, _TAG}
_NEEDED = {
    *(_HEADER, _CUES),
    *(0x2AD7B1, 0x4489, 0x4D80, 0x5741, 0x73A4),  # time scale, duration, the writer's names, a random id
    *(0xE7, 0xA7, 0xAB),  # a cluster's time and place
    *(_TRACK_NUMBER, _TRACK_TYPE, 0x73C5, 0xE0, 0xE1, 0x6D80),  # a track's id, picture, sound and compression
    *(0x86, 0x63A2, 0x258688, 0xAA, 0x56AA, 0x56BB, 0x55EE, 0x41E4),  # its codec, delay and additions such as alpha
    *(0xB9, 0x88, 0x55AA, 0x9C, 0x6DE7, 0x6DF8, 0x23E383, 0x234E7A, 0x23314F, 0x22B59C, 0x22B59D),  # flags, timing
    0x63C0,  # what a tag is about
}


class _Element(NamedTuple):
    id: int
    start: int
    body: int
    stop: int | None  # None if it was written to a pipe


def _number(data: memoryview, at: int) -> tuple[int, int]:
    """A number of variable length without its length's marker, and that length."""
    length = 9 - big(data, at, 1).bit_length()
    return big(data, at, length) & (1 << 7 * length) - 1, length


def _element(data: memoryview, at: int) -> _Element | None:
    _, id_length = _number(data, at)
    size, size_length = _number(data, at + id_length)
    body = at + id_length + size_length
    if id_length > 4 or size_length > 8 or body > len(data):
        return None
    return _Element(big(data, at, id_length), at, body, None if size == (1 << 7 * size_length) - 1 else body + size)


def _segment(data: memoryview, at: int) -> _Element | None:
    header = _element(data, at)
    return _element(data, header.stop) if header and header.stop else None


def recordings(data: memoryview) -> list[range]:
    starts = [0]
    while (segment := _segment(data, starts[-1])) and (found := _START.search(data, segment.stop or segment.body)):
        starts.append(found.start())
    return cut_at(starts, len(data))


def states_length(data: memoryview) -> bool:
    """A writer that cannot seek back gives no size, and at best a guess of the duration."""
    segment = _segment(data, 0)
    return bool(segment and segment.stop)


def _field(data: memoryview, parent: _Element, wanted: int) -> memoryview:
    at = parent.body
    while at < (parent.stop or 0) and (element := _element(data, at)) and element.stop:
        if element.id == wanted:
            return data[element.body : element.stop]
        at = element.stop
    return data[:0]


def _is_needed(data: memoryview, element: _Element, played: set[int]) -> bool:
    if element.id == _TRACK:
        return int.from_bytes(_field(data, element, _TRACK_TYPE)) in _VIDEO_OR_SOUND
    if element.id == _SIMPLE_BLOCK:
        return _number(data, element.body)[0] in played
    if element.id == _BLOCK_GROUP:
        return _number(_field(data, element, _BLOCK), 0)[0] in played
    if element.id == _SEEK:
        return int.from_bytes(_field(data, element, _SEEK_ID)) in _PARENTS | _NEEDED
    if element.id == _SIMPLE_TAG:
        return is_technical(_field(data, element, _TAG_NAME)) and not _field(data, element, _SIMPLE_TAG)
    if element.id == _VOID:
        return not any(data[element.body : element.stop])
    return element.id in _NEEDED or element.id in _PARENTS


def _void(span: range) -> Edit:
    length = min(8, len(span) - 1)
    return span, bytes([_VOID]) + (1 << 7 * length | len(span) - 1 - length).to_bytes(length, "big")


def cleaned(data: memoryview) -> Iterator[Piece]:
    if not (segment := _segment(data, 0)):
        raise ValueError("it has no segment")
    data = data[: segment.stop]
    at, played, dropped, checksums = 0, set[int](), [], []
    while at < len(data):
        if not (element := _element(data, at)) or (element.stop is None and element.id not in _PARENTS):
            raise ValueError(f"its structure breaks at byte {at:,}")
        span = range(at, min(element.stop or len(data), len(data)))
        at = span.stop
        if element.id == _CHECKSUM:
            checksums.append(span)
        elif not _is_needed(data, element, played):
            dropped.append(span)
        elif element.id in _PARENTS:
            at = element.body
        elif element.id == _TRACK_NUMBER:
            played.add(int.from_bytes(data[element.body : element.stop]))
    return edited(data, map(_void, dropped + checksums if dropped else []))
