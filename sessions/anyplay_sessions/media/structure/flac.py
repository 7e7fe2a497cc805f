"""FLAC: a signature, blocks of metadata, then frames of sound."""

import re
from bisect import bisect_left
from collections import deque
from collections.abc import Iterator
from functools import partial

import av

from anyplay_sessions.media.structure import tags
from anyplay_sessions.media.structure.pieces import BytesFile, Piece, big, cut_at

_START = re.compile(rb"fLaC[\0\x80]\0\0\x22")
_STREAM_INFO, _PADDING, _SEEK_TABLE, _COMMENTS = 0, 1, 3, 4
LAST_BLOCK = 0x80
_LAST_FRAMES = 8
_LONGEST_FRAME = 1 << 22


def recordings(data: memoryview) -> list[range]:
    starts = [found.start() for found in _START.finditer(data, tags.after_id3(data))]
    spans = cut_at(starts, len(data))
    return [_without_tags(data, span) for span in spans if span.start in starts] or spans


def _without_tags(data: memoryview, span: range) -> range:
    """Taggers put ID3 and APE tags around FLAC files, though the format has no place for them."""
    frames = span.start + 4 + sum(len(block) for block in _blocks(data[span.start : span.stop]))
    tag = tags.ID3.search(data, frames, span.stop)
    return range(span.start, len(tags.without_end_tags(data[: tag.start() if tag else span.stop])))


def _blocks(data: memoryview) -> Iterator[memoryview]:
    at = 4
    while at < len(data):
        yield (block := data[at : at + 4 + big(data, at + 1, 3)])
        at += len(block)
        if block[0] & LAST_BLOCK:
            return


def states_length(data: memoryview) -> bool:
    """An encoder that cannot seek back writes no checksum, and at best a guess of the length."""
    return any(data[26:42])


def cleaned_block(block: Piece) -> bytes:
    """The block, or empty padding in its place."""
    kind, body = block[0] & ~LAST_BLOCK, bytes(block[4:])
    if kind == _COMMENTS:
        body = tags.cleaned_comments(body)
    elif kind not in (_STREAM_INFO, _SEEK_TABLE) and (kind != _PADDING or any(body)):
        kind, body = _PADDING, b""
    return bytes([kind | block[0] & LAST_BLOCK]) + len(body).to_bytes(3, "big") + body


def cleaned(data: memoryview) -> Iterator[Piece]:
    if not _START.match(data):
        raise ValueError("it has no FLAC header")
    blocks = list(_blocks(data))
    yield data[:4]
    yield from map(cleaned_block, blocks)
    yield data[4 + sum(map(len, blocks)) : _end_of_sound(data)]


def _end_of_sound(data: memoryview) -> int:
    """A frame does not state its length, so the last one ends with the fewest bytes that can be decoded."""
    with av.open(BytesFile(data), "r", "flac", metadata_errors="replace") as container:
        stream = container.streams.audio[0]
        starts = deque((packet.pos for packet in container.demux(stream) if packet.size and packet.pos), _LAST_FRAMES)

        def decodes(start: int, stop: int) -> bool:
            try:
                return bool(stream.codec_context.decode(av.Packet(bytes(data[start:stop]))))
            except av.FFmpegError:
                return False

        for start in reversed(starts):
            stops = range(start + 1, min(len(data), start + _LONGEST_FRAME) + 1)
            if (index := bisect_left(stops, True, key=partial(decodes, start))) < len(stops):
                return stops[index]
    raise ValueError("its last frames cannot be decoded")
