"""HEIC and AVIF: a `meta` box lists items, which are pictures, tiles, thumbnails, EXIF and XMP."""

from collections.abc import Iterator
from typing import NamedTuple

from anyplay_sessions.media.structure import mp4
from anyplay_sessions.media.structure.boxes import Box, boxes, children, freed, header, unused
from anyplay_sessions.media.structure.pieces import Edit, Piece, big, edited

_PICTURES = {b"hvc1", b"av01", b"avc1", b"vvc1", b"jpeg", b"j2k1", b"unci", b"grid", b"iovl", b"iden", b"tmap"}
_PROPERTIES = {
    *(b"hvcC", b"av1C", b"avcC", b"vvcC", b"jpgC", b"j2kH", b"uncC", b"cmpd", b"lhvC", b"oinf", b"tols", b"lsel"),
    *(b"ispe", b"pixi", b"pasp", b"clap", b"irot", b"imir", b"iscl", b"rloc", b"auxC", b"a1op", b"a1lx"),
    *(b"colr", b"clli", b"mdcv", b"cclv", b"amve", b"reve", b"ndwt"),
}
_IN_FILE, _IN_IDAT = 0, 1


class _Location(NamedTuple):
    item: int
    entry: memoryview
    method: int
    spans: list[range]


def _box(kind: bytes, *pieces: Piece) -> bytes:
    body = b"".join(pieces)
    return header(kind, 8 + len(body)) + body


def _table(data: memoryview, box: Box, skip: int, count_size: int, entries: list[memoryview]) -> bytes:
    return _box(box.kind, data[box.body : box.body + skip], len(entries).to_bytes(count_size, "big"), *entries)


def _items(data: memoryview, box: Box) -> Iterator[tuple[int, bytes, memoryview]]:
    """The number, the type and the entry of each item."""
    for entry in boxes(data, box.body + (8 if data[box.body] else 6), box.stop):
        size = 4 if data[entry.body] > 2 else 2
        kind = entry.body + 6 + size
        yield big(data, entry.body + 4, size), bytes(data[kind : kind + 4]), data[entry.start : entry.stop]


def _references(data: memoryview, box: Box) -> Iterator[tuple[Box, list[int]]]:
    """Each reference, with its source and then its targets."""
    size = 4 if data[box.body] else 2
    for each in boxes(data, box.body + 4, box.stop):
        yield each, [big(data, at, size) for at in (each.body, *range(each.body + size + 2, each.stop, size))]


def _locations(data: memoryview, box: Box) -> Iterator[_Location]:
    version, at = data[box.body], box.body + 6
    offset_size, length_size = divmod(data[box.body + 4], 16)
    base_size, index_size = divmod(data[box.body + 5], 16)

    def take(size: int) -> int:
        nonlocal at
        if (at := at + size) > box.stop:
            raise ValueError("its list of items is cut off")
        return big(data, at - size, size)

    for _ in range(take(4 if version == 2 else 2)):
        start, item = at, take(4 if version == 2 else 2)
        method = take(2) & 15 if version else _IN_FILE
        take(2)
        base, spans = take(base_size), []
        for _ in range(take(2)):
            take(index_size if version else 0)
            offset = base + take(offset_size)
            spans.append(range(offset, offset + (take(length_size) or len(data) - offset)))
        yield _Location(item, data[start:at], method, spans)


def _properties(data: memoryview, box: Box, kept: set[int]) -> Iterator[Piece]:
    for each in children(data, box):
        if each.kind == b"ipco":  # properties are known by their place, so none may move
            others = [freed(data, one) for one in children(data, each) if one.kind not in _PROPERTIES]
            yield b"".join(edited(data[: each.stop], others))[each.start :]
        elif each.kind == b"ipma":
            item_size, link_size = (4 if data[each.body] else 2), (2 if data[each.body + 3] & 1 else 1)
            at, entries = each.body + 8, []
            while at < each.stop:
                entry = data[at : at + item_size + 1 + link_size * data[at + item_size]]
                if big(entry, 0, item_size) in kept:
                    entries.append(entry)
                at += len(entry)
            yield _table(data, each, 4, 4, entries)


def cleaned(data: memoryview) -> Iterator[Piece]:
    """Turning and mirroring are properties of a picture here, so no EXIF is needed."""
    meta = next((box for box in boxes(data, 0, len(data)) if box.kind == b"meta"), None)
    if meta is None:
        return mp4.cleaned(data)
    parts = {box.kind: box for box in children(data, meta)}
    items = list(_items(data, parts[b"iinf"]))
    references = list(_references(data, parts[b"iref"])) if b"iref" in parts else []
    primary = int.from_bytes(data[parts[b"pitm"].body + 4 : parts[b"pitm"].stop])
    thumbnails = {numbers[0] for box, numbers in references if box.kind == b"thmb"} - {primary}
    kept = {item for item, kind, _ in items if kind in _PICTURES} - thumbnails
    if primary not in kept:
        raise ValueError("its picture is of an unknown type")
    locations = [location for location in _locations(data, parts[b"iloc"]) if location.item in kept]

    def rebuilt(box: Box) -> Piece:
        match box.kind:
            case b"iinf":
                entries = [entry for item, _, entry in items if item in kept]
                return _table(data, box, 4, 4 if data[box.body] else 2, entries)
            case b"iloc":
                return _table(data, box, 6, 4 if data[box.body] == 2 else 2, [each.entry for each in locations])
            case b"iref":
                links = [data[each.start : each.stop] for each, numbers in references if kept.issuperset(numbers)]
                return _box(box.kind, data[box.body : box.body + 4], *links) if links or not references else b""
            case b"iprp":
                return _box(box.kind, *_properties(data, box, kept))
            case b"idat":
                body = data[box.body : box.stop]
                return _box(box.kind, *edited(body, unused(range(len(body)), _spans(locations, _IN_IDAT))))
            case b"hdlr" | b"pitm" | b"dinf" | b"grpl":
                return data[box.start : box.stop]
        return b""

    fresh = _box(b"meta", bytes(4), *map(rebuilt, children(data, meta)))
    if spare := len(meta.span) - len(fresh):
        fresh += header(b"free", spare)
    edit: Edit = (meta.span, fresh)
    return mp4.cleaned_with(data, _spans(locations, _IN_FILE), [edit])


def _spans(locations: list[_Location], method: int) -> list[range]:
    return [span for location in locations if location.method == method for span in location.spans]
