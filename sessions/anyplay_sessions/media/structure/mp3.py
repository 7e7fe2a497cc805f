"""MP3: frames of sound, with tags before, between and after them."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from anyplay_sessions.media.structure import tags
from anyplay_sessions.media.structure.pieces import Piece, big, little

_RATES = {3: (44100, 48000, 32000), 2: (22050, 24000, 16000), 0: (11025, 12000, 8000)}  # by the version's bits
_KILOBITS_LAYER_3 = (32, 40, 48, 56, 64, 80, 96, 112, 128, 160, 192, 224, 256, 320)
_KILOBITS_LAYER_2 = (32, 48, 56, 64, 80, 96, 112, 128, 160, 192, 224, 256, 320, 384)
_KILOBITS_LOW_RATES = (8, 16, 24, 32, 40, 48, 56, 64, 80, 96, 112, 128, 144, 160)
_LANDMARK = re.compile(rb"\xff[\xe0-\xfe]|ID3|APETAGEX")
_OTHER_TAG = re.compile(rb"TAG|APETAGEX|LYRICSBEGIN")
_LENGTH_FRAME = re.compile(rb".{6}\0{7,32}((Xing|Info)\0\0\0|VBRI)", re.DOTALL)
_FRAMES_TO_TRUST = 3
_LONGEST_GAP = 8192


class _Frame(NamedTuple):
    size: int
    form: tuple[int, bool]  # the rate, and whether it is mono


class _Stretch(NamedTuple):
    """An ID3v2 tag, or frames that follow one another."""

    span: range
    form: tuple[int, bool] | None  # None for a tag


def _frame(data: memoryview, at: int) -> _Frame | None:
    header = big(data, at, 4)
    version, layer, speed, rate_index = header >> 19 & 3, 4 - (header >> 17 & 3), header >> 12 & 15, header >> 10 & 3
    if header >> 21 != 0x7FF or version == 1 or layer not in (2, 3) or speed in (0, 15) or rate_index == 3:
        return None
    rate = _RATES[version][rate_index]
    kilobits = _KILOBITS_LOW_RATES if version != 3 else _KILOBITS_LAYER_3 if layer == 3 else _KILOBITS_LAYER_2
    samples = 576 if version != 3 and layer == 3 else 1152
    return _Frame(samples * 125 * kilobits[speed - 1] // rate + (header >> 9 & 1), (rate, header >> 6 & 3 == 3))


def _stretches(data: memoryview) -> Iterator[_Stretch]:
    data, at = tags.without_end_tags(data), 0
    while found := _LANDMARK.search(data, at):
        start = at = found.start()
        if tags.ID3.match(data, at):
            at = tags.after_id3(data, at)
            yield _Stretch(range(start, min(at, len(data))), None)
        elif found[0] == b"APETAGEX" and little(data, at + 20, 4) >> 29 & 1:  # a header, which gives the size
            at += 32 + little(data, at + 12, 4)
        elif first := _frame(data, at):
            count = 0
            while (frame := _frame(data, at)) and frame.form == first.form:
                if count and _LENGTH_FRAME.match(data, at):
                    break
                if count and (tag := tags.ID3.search(data, at, at + frame.size + 9)):
                    at, count = tag.start(), count + 1  # this frame was cut short, and another file joined on
                    break
                at, count = at + frame.size, count + 1
            # Other data looks like one frame now and then, but not like several in a row.
            if count >= _FRAMES_TO_TRUST or (count > 1 and at == len(data)) or _LENGTH_FRAME.match(data, start):
                yield _Stretch(range(start, min(at, len(data))), first.form)
            else:
                at = start + 1
        else:
            at += 1


def recordings(data: memoryview) -> list[range]:
    found: list[range] = []
    before: _Stretch | None = None
    for stretch in _stretches(data):
        if stretch.form and before and before.form is None:
            found.append(range(before.span.start, stretch.span.stop))
        elif stretch.form and before and _goes_on(data, before, stretch):
            found[-1] = range(found[-1].start, stretch.span.stop)
        elif stretch.form:
            found.append(stretch.span)
        before = stretch
    return found or [range(len(data))]


def _goes_on(data: memoryview, before: _Stretch, stretch: _Stretch) -> bool:
    """Whether a damaged stretch lies between the two, as against the seam of two files."""
    seam = _OTHER_TAG.match(data, before.span.stop) or _LENGTH_FRAME.match(data, stretch.span.start)
    return before.form == stretch.form and not seam


def states_length(data: memoryview) -> bool:
    """Without a frame that counts the others, the length is only an estimate. An editor may leave a stale count."""
    stretches = [stretch for stretch in _stretches(data) if stretch.form]
    if not stretches or not _LENGTH_FRAME.match(data, stretches[0].span.start):
        return False
    at = stretches[-1].span.start
    while frame := _frame(data, at):
        at += frame.size
    return at != len(data)


def cleaned(data: memoryview) -> Iterator[Piece]:
    stretches = list(_stretches(data))
    if not any(stretch.form for stretch in stretches):
        raise ValueError("it has no MP3 frames")
    position = 0
    for span, form in stretches:
        yield bytes(min(span.start - position, _LONGEST_GAP))  # without it a decoder may start at another sample
        position = span.stop
        yield data[span.start : span.stop] if form else tags.cleaned_id3(data[span.start : span.stop])
