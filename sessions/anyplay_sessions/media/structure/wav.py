"""WAV: RIFF chunks, whose sizes a writer that cannot seek back leaves at zero or at a huge number."""

import re
from collections.abc import Iterator

from anyplay_sessions.media.structure import tags
from anyplay_sessions.media.structure.pieces import Piece, cut_at, little

_START = re.compile(rb"RIFF....WAVE(fmt |JUNK|bext|LIST)|RF64....WAVEds64", re.DOTALL)
_CHUNK_NAME = re.compile(rb"[\w ]{4}")
_UNKNOWN_SIZE = 0x7FFF0000  # and above
_NEEDED = (b"fmt ", b"fact", b"ds64", b"data", b"PEAK")
_PADDING = (b"JUNK", b"FLLR", b"PAD ")


def _was_never_filled_in(size: int, rest: memoryview) -> bool:
    """A recorder that was stopped may also leave the size of its first block, with most of the sound after that."""
    if size > len(rest):
        return size >= _UNKNOWN_SIZE
    after = rest[size + size % 2 :]
    is_chunk = _CHUNK_NAME.match(after) and little(after, 4, 4) < len(after)
    is_other = is_chunk or _START.match(after) or tags.ID3.match(after) or not tags.without_end_tags(after)
    return not size or (len(after) > size and not is_other)


def _chunks(data: memoryview) -> Iterator[tuple[bytes, range]]:
    """Each name, and the span of the chunk with its header. The sound's may pass the end of a file that is cut off."""
    at = 12
    while at + 8 <= len(data) and not _START.match(data, at):
        name, size = bytes(data[at : at + 4]), little(data, at + 4, 4)
        if name == b"data" and bytes(data[:4]) == b"RF64":
            size = little(data, 28, 8)
        if name == b"data" and _was_never_filled_in(size, data[at + 8 :]):
            following = _START.search(data, at)
            size = (following.start() if following else len(data)) - at - 8
        stop = at + 8 + size
        if size % 2 and bytes(data[stop : stop + 1]) == b"\0":
            stop += 1
        yield name, range(at, stop)
        at = stop


def _end_of_sound(data: memoryview) -> int:
    return next((span.stop for name, span in _chunks(data) if name == b"data"), len(data))


def recordings(data: memoryview) -> list[range]:
    starts = [tags.after_id3(data)]
    while found := _START.search(data, starts[-1] + max(1, _end_of_sound(data[starts[-1] :]))):
        starts.append(found.start())
    return [span for span in cut_at(starts, len(data)) if span.start in starts]


def understates_length(data: memoryview) -> bool:
    sound = next((span for name, span in _chunks(data) if name == b"data"), range(0))
    stated = little(data, 28, 8) if bytes(data[:4]) == b"RF64" else little(data, sound.start + 4, 4)
    return stated < len(sound) - 9


def is_cut_off(data: memoryview) -> bool:
    return len(data) < 0.98 * _end_of_sound(data) - 64


def _names_only_the_encoder(chunk: memoryview) -> bool:
    return bytes(chunk[8:16]) == b"INFOISFT" and 20 + little(chunk, 16, 4) >= len(chunk) - 1


def cleaned(data: memoryview) -> Iterator[Piece]:
    kept: list[Piece] = []
    for name, span in _chunks(data):
        chunk = data[span.start : span.stop]
        if name in _NEEDED or (name in _PADDING and not any(chunk[8:])) or _names_only_the_encoder(chunk):
            kept.append(chunk)
    if not any(bytes(chunk[:4]) == b"data" for chunk in kept):
        raise ValueError("it has no chunk of sound")
    size, header = 4 + sum(map(len, kept)), bytes(data[:12])
    if size + 8 < len(data) and header.startswith(b"RF64"):
        kept[0] = bytes(kept[0][:8]) + size.to_bytes(8, "little") + kept[0][16:]
    elif size + 8 < len(data):
        header = b"RIFF" + size.to_bytes(4, "little") + b"WAVE"
    yield header
    yield from kept
