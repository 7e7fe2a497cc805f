"""Ogg: numbered pages that carry the packets of one or more streams. A stream's second packet holds its tags."""

import re
import zlib
from collections.abc import Iterator
from dataclasses import dataclass, field

from anyplay_sessions.media.structure import flac, tags
from anyplay_sessions.media.structure.pieces import Piece, cut_at, little

_PAGE = re.compile(rb"OggS\0")
_HEADER_BYTES = 27
_FIRST_PAGE = 2
_FLAC = b"\x7fFLAC"
# By the start of a stream's first packet: what stands before and after the comments in its second.
_CODECS = {
    b"\x01vorbis": (b"\x03vorbis", b"\x01"),
    b"OpusHead": (b"OpusTags", b""),
    b"\x80theora": (b"\x81theora", b""),
    b"OVP80": (b"OVP80\x02 ", b""),
    b"Speex   ": (b"", b""),
    _FLAC: (b"", b""),
}
_REVERSED_BITS = bytes(int(f"{byte:08b}"[::-1], 2) for byte in range(256))


def _pages(data: memoryview) -> Iterator[range]:
    at = 0
    while found := _PAGE.search(data, at):
        start = found.start()
        body = start + _HEADER_BYTES + little(data, start + 26, 1)
        at = body + sum(data[start + _HEADER_BYTES : body])
        yield range(start, at)


def recordings(data: memoryview) -> list[range]:
    starts, in_first_pages = [], True
    for page in _pages(data):
        first = bool(little(data, page.start + 5, 1) & _FIRST_PAGE)
        if first and not in_first_pages:
            starts.append(page.start)
        in_first_pages = first
    start = tags.after_id3(data)
    return [span for span in cut_at([start, *starts], len(data)) if span.start >= start]


def ends_inside_a_page(data: memoryview) -> bool:
    """Ogg states no length for the whole file, only for each page."""
    return any(page.stop > len(data) for page in _pages(data))


def _page(header: Piece, number: int, lacing: Piece, body: Piece) -> bytes:
    page = b"".join([header[:18], number.to_bytes(4, "little"), bytes(4), bytes([len(lacing)]), lacing, body])
    # Ogg's checksum is zlib's with the bits in the other order, and no inversion.
    checksum = zlib.crc32(page.translate(_REVERSED_BITS), 0xFFFFFFFF) ^ 0xFFFFFFFF
    return page[:22] + checksum.to_bytes(4, "big").translate(_REVERSED_BITS) + page[26:]


@dataclass
class _Stream:
    """Rewrites the pages of one stream, after its first."""

    codec: bytes
    number: int
    in_tags: bool = True
    changed: bool = False
    packet: bytearray = field(default_factory=bytearray)
    held: list[memoryview] = field(default_factory=list)  # the pages that carry the tags
    packets: list[bytes] = field(default_factory=list)  # what is to take their place

    def rewritten(self, page: memoryview) -> Iterator[Piece]:
        lacing = page[_HEADER_BYTES : _HEADER_BYTES + page[26]]
        body = page[_HEADER_BYTES + len(lacing) :]
        if not self.in_tags:
            yield self._numbered(page, lacing, body) if self.changed else page
            return
        self.held.append(page)
        while self.in_tags and lacing:
            size, lacing = lacing[0], lacing[1:]
            self.packet += body[:size]
            body = body[size:]
            if size < 255:
                self._end_packet()
        if self.in_tags:
            return
        if not self.changed:
            yield from self.held
            return
        fresh = bytes(page[:5]) + b"\0"  # no longer a continuation
        for packet in self.packets:
            whole, rest = divmod(len(packet), 255)
            yield self._numbered(fresh + bytes(8) + page[14:18], bytes([255] * whole + [rest]), packet)
        if lacing:
            yield self._numbered(fresh + page[6:18], lacing, body)

    def _numbered(self, header: Piece, lacing: Piece, body: Piece) -> bytes:
        self.number += 1
        return _page(header, self.number, lacing, body)

    def _end_packet(self) -> None:
        packet, (before, after) = bytes(self.packet), _CODECS[self.codec]
        self.packet.clear()
        if self.codec == _FLAC:
            clean, self.in_tags = flac.cleaned_block(packet), not packet[0] & flac.LAST_BLOCK
        elif packet.startswith(before):
            clean, self.in_tags = before + tags.cleaned_comments(packet[len(before) :]) + after, False
        else:
            raise ValueError("its tags are not where they belong")
        self.changed |= not packet.startswith(clean) or any(packet[len(clean) :])
        self.packets.append(clean)


def cleaned(data: memoryview) -> Iterator[Piece]:
    """Streams of other kinds, such as subtitles and indexes, are left out."""
    streams: dict[int, _Stream] = {}
    for span in _pages(data):
        page = data[span.start : span.stop]
        serial = little(page, 14, 4)
        if page[5] & _FIRST_PAGE:
            body = bytes(page[_HEADER_BYTES + page[26] :])
            if codec := next(filter(body.startswith, _CODECS), None):
                streams[serial] = _Stream(codec, little(page, 18, 4))
                yield page
        elif serial in streams:
            yield from streams[serial].rewritten(page)
    if not streams or any(stream.in_tags for stream in streams.values()):
        raise ValueError("it has no whole stream of a known codec")
