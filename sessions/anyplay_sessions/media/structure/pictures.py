"""JPEG, PNG, WebP, GIF and BMP. Each copy ends where its picture does, so motion photos and further frames go."""

import re
import zlib
from collections.abc import Iterator
from numbers import Real

from PIL import ExifTags, Image

from anyplay_sessions.media.structure.pieces import BytesFile, Piece, big, little

_EXIF = b"Exif\0\0"
_Tag = ExifTags.Base
_SHOWN = (_Tag.Orientation, _Tag.XResolution, _Tag.YResolution, _Tag.ResolutionUnit, _Tag.YCbCrPositioning)
_COLOUR = (_Tag.ColorSpace, _Tag.Gamma)
_JPEG_MARKER = re.compile(rb"\xff[^\0\x01\xd0-\xd8\xff]")
_JPEG_END, _JPEG_SCAN, _JFIF, _JPEG_EXIF = 0xD9, 0xDA, 0xE0, 0xE1
_JPEG_COLOUR = re.compile(rb"\xff\xe2..ICC_PROFILE\0|\xff\xee..Adobe", re.DOTALL)
_PNG_NEEDED = {
    *(b"IHDR", b"PLTE", b"IDAT", b"IEND", b"tRNS", b"bKGD", b"pHYs", b"sBIT", b"acTL", b"fcTL", b"fdAT"),
    *(b"iCCP", b"sRGB", b"gAMA", b"cHRM", b"cICP", b"mDCV", b"cLLI"),
}
_WEBP_NEEDED = {b"VP8X", b"VP8 ", b"VP8L", b"ALPH", b"ICCP", b"ANIM", b"ANMF"}
_WEBP_HAS_EXIF, _WEBP_HAS_XMP = 8, 4
_GIF_NEEDED = re.compile(rb"\x2c|\x21\xf9|\x21\xff\x0b(NETSCAPE2\.0|ANIMEXTS1\.0|ICCRGBG1012)")
_GIF_BLOCK = re.compile(rb"[\x21\x2c\x3b]")


def _plain_exif(data: memoryview) -> bytes:
    """New EXIF with only the picture's orientation, resolution and colour space, or nothing if it states none."""
    with Image.open(BytesFile(data), formats=("JPEG", "PNG", "WEBP")) as image:  # type: ignore[arg-type]
        old, new = image.getexif(), Image.Exif()  # Pillow also finds an orientation that only XMP states
        new.endian = old.endian
        new.update({tag: old[tag] for tag in _SHOWN if isinstance(old.get(tag), Real)})
        details = old.get_ifd(ExifTags.IFD.Exif)
        colour: dict[int, object] = {tag: details[tag] for tag in _COLOUR if isinstance(details.get(tag), Real)}
        if ExifTags.IFD.Interop in details and old.get_ifd(ExifTags.IFD.Interop).get(1) == "R03":
            colour[ExifTags.IFD.Interop] = {1: "R03"}  # how cameras say Adobe RGB
        if colour:
            new[ExifTags.IFD.Exif] = colour
    return new.tobytes().removeprefix(_EXIF) if new else b""


def jpeg(data: memoryview) -> Iterator[Piece]:
    exif, at = _plain_exif(data), 2
    yield data[:2]
    while (found := _JPEG_MARKER.search(data, at)) and (marker := found[0][1]) != _JPEG_END:
        at = found.end() + big(data, found.end(), 2)
        if marker == _JPEG_SCAN:
            at = following.start() if (following := _JPEG_MARKER.search(data, at)) else len(data)
        segment = data[found.start() : at]
        if marker == _JFIF and bytes(segment[4:9]) == b"JFIF\0":
            yield b"\xff\xe0\0\x10" + segment[4:16] + b"\0\0"  # without a thumbnail
        elif marker == _JPEG_EXIF and exif:
            yield found[0] + (len(exif) + 8).to_bytes(2, "big") + _EXIF + exif
            exif = b""
        elif _JPEG_COLOUR.match(segment) or marker < _JFIF:
            yield segment
    yield b"\xff\xd9"


def png(data: memoryview) -> Iterator[Piece]:
    exif, at, kind = _plain_exif(data), 8, b""
    yield data[:8]
    while kind != b"IEND" and at + 12 <= len(data):
        chunk = data[at : at + 12 + big(data, at, 4)]
        at, kind = at + len(chunk), bytes(chunk[4:8])
        if exif and kind in (b"eXIf", b"IDAT", b"fcTL"):
            yield len(exif).to_bytes(4, "big") + b"eXIf" + exif + zlib.crc32(b"eXIf" + exif).to_bytes(4, "big")
            exif = b""
        if kind in _PNG_NEEDED or bytes(chunk[4:17]) == b"tEXtSoftware\0":
            yield chunk


def webp(data: memoryview) -> Iterator[Piece]:
    at, end = 12, min(len(data), 8 + little(data, 4, 4))
    chunks: list[Piece] = []
    while at + 8 <= end:
        size = little(data, at + 4, 4)
        chunk = data[at : at + 8 + size + size % 2]
        at += len(chunk)
        if bytes(chunk[:4]) in _WEBP_NEEDED:
            chunks.append(chunk)
    if (first := chunks[0])[:4] == b"VP8X":
        flags = first[8] & ~(_WEBP_HAS_EXIF | _WEBP_HAS_XMP)
        if exif := _plain_exif(data):
            flags |= _WEBP_HAS_EXIF
            chunks.append(b"EXIF" + len(exif).to_bytes(4, "little") + exif + bytes(len(exif) % 2))
        chunks[0] = bytes(first[:8]) + bytes([flags]) + first[9:]
    yield b"RIFF" + (4 + sum(map(len, chunks))).to_bytes(4, "little") + b"WEBP"
    yield from chunks


def _palette_bytes(flags: int) -> int:
    return 3 << (flags & 7) + 1 if flags & 0x80 else 0


def gif(data: memoryview) -> Iterator[Piece]:
    at = 13 + _palette_bytes(data[10])
    yield data[:at]
    while (found := _GIF_BLOCK.search(data, at)) and found[0] != b";":
        start = found.start()
        at = start + (11 + _palette_bytes(big(data, start + 9, 1)) if found[0] == b"," else 2)
        while size := big(data, at, 1):
            at += size + 1
        at += 1
        if _GIF_NEEDED.match(data, start):
            yield data[start:at]
    yield b";"


def bmp(data: memoryview) -> Iterator[Piece]:
    """The format has no tags, but data may be appended."""
    header_size, start = little(data, 14, 4), little(data, 10, 4)
    with Image.open(BytesFile(data), formats=("BMP",)) as image:  # type: ignore[arg-type]
        start, (width, height) = max(start, image.tile[0].offset), image.size
    bits = little(data, 24 if header_size == 12 else 28, 2)
    end = start + (width * bits + 31) // 32 * 4 * height
    if header_size > 12 and little(data, 30, 4) in (1, 2):  # run-length coded
        end = start + (little(data, 34, 4) or len(data))
    if header_size == 124 and bytes(data[70:74]) == b"DEBM":  # an embedded colour profile
        end = max(end, 14 + little(data, 126, 4) + little(data, 130, 4))
    if any(data[end:]):
        yield b"BM" + end.to_bytes(4, "little")
        yield data[6:end]
    else:
        yield data
