"""MP4, MOV and M4A. What is left out is blanked in place, so that edit lists and sample tables stay as they are."""

from bisect import bisect_left
from collections.abc import Iterator

import av
from av.stream import Disposition

from anyplay_sessions.media.structure.boxes import Box, boxes, child, children, freed, unused
from anyplay_sessions.media.structure.pieces import BytesFile, Edit, Piece, big, cut_at, edited, is_technical

_PARENTS = {b"moov", b"trak", b"mdia", b"minf", b"stbl", b"udta", b"meta", b"ilst", b"moof", b"traf", b"tref"}
_DATED = {b"mvhd", b"tkhd", b"mdhd"}
_NEEDED = {
    *(b"ftyp", b"styp", b"sidx", b"ssix", b"mfra", b"mvex", b"iods", b"mfhd", b"tfhd", b"tfdt", b"trun"),
    *(b"edts", b"tapt", b"hdlr", b"elng", b"vmhd", b"smhd", b"nmhd", b"dinf", b"auxl", b"prem", b"\xa9too", b"\xa9swr"),
    *(b"stsd", b"stts", b"ctts", b"cslg", b"stsc", b"stsz", b"stz2", b"stco", b"co64", b"stss", b"stps", b"sdtp"),
    *(b"sgpd", b"sbgp", b"subs"),
}
_PLAYED = (b"vide", b"soun", b"pict", b"auxv")


def recordings(data: memoryview) -> list[range]:
    return cut_at((box.start for box in boxes(data, 0, len(data)) if box.kind == b"ftyp"), len(data))


def _samples(data: memoryview) -> tuple[set[int], list[range]]:
    """The tracks of sound and moving pictures, and where their samples lie, those that an edit list hides included."""
    options = {"ignore_editlist": "1", "fflags": "+noparse+nofillin"}
    with av.open(BytesFile(data), "r", "mp4", options=options, metadata_errors="replace") as container:
        streams = [
            stream
            for stream in container.streams
            if stream.type in ("audio", "video") and not stream.disposition & Disposition.attached_pic
        ]
        spans: list[range] = []
        for packet in container.demux(streams):
            if packet.size and packet.pos is not None:
                start = spans.pop().start if spans and spans[-1].stop == packet.pos else packet.pos
                spans.append(range(start, packet.pos + packet.size))
        return {stream.id for stream in streams}, spans


def _is_played(data: memoryview, track: Box, played: set[int]) -> bool:
    head, media = child(data, track, b"tkhd"), child(data, track, b"mdia")
    handler = media and child(data, media, b"hdlr")
    if not head or not handler:
        return False
    number = big(data, head.body + (20 if data[head.body] else 12), 4)
    return data[handler.body + 8 : handler.body + 12] in _PLAYED and number in played


def _is_technical(data: memoryview, box: Box) -> bool:
    name = child(data, box, b"name") if box.kind == b"----" else None
    return name is not None and is_technical(data[name.body + 4 : name.stop])


def _edits(data: memoryview, box: Box, played: set[int]) -> Iterator[Edit]:
    if box.kind in _DATED:
        yield range(box.body + 4, box.body + (20 if data[box.body] else 12)), b""
    elif box.kind == b"trak" and not _is_played(data, box, played):
        yield freed(data, box)
    elif box.kind in _PARENTS:
        inside = children(data, box)
        inner = [edit for each in inside for edit in _edits(data, each, played)]
        inner += unused(range(box.body, box.stop), [each.span for each in inside])
        if box.kind in (b"udta", b"meta", b"tref") and _loses_something(data, box, inner):
            yield freed(data, box)
        else:
            yield from inner
    elif box.kind not in _NEEDED and not _is_technical(data, box):
        yield freed(data, box)


def _loses_something(data: memoryview, box: Box, edits: list[Edit]) -> bool:
    """Whether a box of tags is better dropped whole, which it is unless it holds the gapless timing."""
    changes = any(bytes(data[span.start : span.stop]) != start.ljust(len(span), b"\0") for span, start in edits)
    return changes and b"iTunSMPB" not in bytes(data[box.body : box.stop])


def cleaned_with(data: memoryview, items: list[range], item_edits: list[Edit]) -> Iterator[Piece]:
    """With the spans and edits of a HEIC or AVIF file's items, which its own `meta` box describes."""
    top = list(boxes(data, 0, len(data)))
    played, used = _samples(data) if any(box.kind == b"moov" for box in top) else (set(), [])
    used = sorted(used + items, key=lambda span: span.start)
    if not used:
        raise ValueError("it has neither sound nor pictures")
    while top[-1].start >= used[-1].stop and top[-1].kind not in (*_NEEDED, *_PARENTS, b"mdat", b"free"):
        top.pop()  # such as the film of a motion photo
    starts, edits = [span.start for span in used], list(item_edits)
    for box in top:
        inside = used[bisect_left(starts, box.start) : bisect_left(starts, box.stop)]
        if box.kind == b"meta" and items:
            continue
        if box.kind == b"mdat" or (inside and box.kind != b"moov"):
            edits += unused(range(box.body, box.stop), inside)
        else:
            edits += _edits(data, box, played)
    if max(span.stop for span in used) > top[-1].stop:
        raise ValueError("its samples lie outside its boxes")
    return edited(data[: top[-1].stop], edits)


def cleaned(data: memoryview) -> Iterator[Piece]:
    return cleaned_with(data, [], [])
