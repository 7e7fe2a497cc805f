"""The tags that several sound formats share: ID3, APE and Vorbis comments."""

import re

from anyplay_sessions.media.structure.pieces import Piece, big, is_technical, little

ID3 = re.compile(rb"ID3[\x02-\x04]\0.[\0-\x7f]{4}", re.DOTALL)
_ID3_V1_BYTES = 128
_APE_FOOTER_BYTES = 32
_GAPLESS = re.compile(rb"\0(...)?iTunSMPB\0[ 0-9A-F]+\0?", re.DOTALL)


def _syncsafe(data: Piece, at: int) -> int:
    return sum(byte << shift for byte, shift in zip(data[at : at + 4], (21, 14, 7, 0), strict=False))


def after_id3(data: memoryview, at: int = 0) -> int:
    """Where the ID3v2 tags that start at `at` end."""
    while ID3.match(data, at):
        footer = 10 if data[at + 5] & 0x10 else 0
        at += 10 + _syncsafe(data, at + 6) + footer
    return at


def cleaned_id3(tag: memoryview) -> bytes:
    """An ID3v2 tag with only the encoder's name and the gapless timing."""
    version, end = tag[3], min(len(tag), 10 + _syncsafe(tag, 6))
    name_size, header_size = (3, 6) if version == 2 else (4, 10)
    at, kept = 10, b""
    while at + header_size <= end and tag[at]:
        size = _syncsafe(tag, at + 4) if version == 4 else big(tag, at + name_size, name_size)
        frame = tag[at : min(end, at + header_size + size)]
        if bytes(frame[:name_size]) in (b"TSS", b"TSSE") or _GAPLESS.fullmatch(frame, header_size):
            kept += frame
        at += len(frame)
    if len(kept) == at - 10 and not any(tag[at:]):
        return bytes(tag)
    kept = kept or bytes(header_size)  # a tag may not be empty
    return bytes(tag[:5]) + b"\0" + bytes(len(kept) >> shift & 0x7F for shift in (21, 14, 7, 0)) + kept


def without_end_tags(data: memoryview) -> memoryview:
    """The data before any ID3v1, APE and Lyrics3 tags at its end."""
    while True:
        if len(data) > _ID3_V1_BYTES and bytes(data[-_ID3_V1_BYTES:][:3]) == b"TAG":
            size = _ID3_V1_BYTES
        elif bytes((footer := data[-_APE_FOOTER_BYTES:])[:8]) == b"APETAGEX":
            header = _APE_FOOTER_BYTES if little(footer, 20, 4) >> 31 else 0
            size = max(_APE_FOOTER_BYTES, little(footer, 12, 4) + header)
        elif lyrics := re.fullmatch(rb"(\d{6})LYRICS200", data[-15:]):
            size = 15 + int(lyrics[1])
        else:
            return data
        data = data[:-size]


def cleaned_comments(block: Piece) -> bytes:
    """A Vorbis comment block with only its vendor and technical tags."""
    vendor_end = 4 + little(block, 0, 4)
    at, kept = vendor_end + 4, []
    for _ in range(min(little(block, vendor_end, 4), len(block) // 4)):
        entry = bytes(block[at : at + 4 + little(block, at, 4)])
        if is_technical(entry[4:].partition(b"=")[0]):
            kept.append(entry)
        at += len(entry)
    return bytes(block[:vendor_end]) + len(kept).to_bytes(4, "little") + b"".join(kept)
