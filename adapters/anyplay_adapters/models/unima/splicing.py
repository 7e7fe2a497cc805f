"""Puts stretches of sound or video one after another."""

from collections.abc import Iterator, Sequence
from contextlib import closing
from fractions import Fraction
from pathlib import Path
from typing import NamedTuple

import av
import numpy as np
from PIL import Image, ImageOps

from anyplay_sessions.media import sound, video
from anyplay_sessions.parts import Facts, Modality

_VIDEO_SOUND_RATE = 48000
_FULL_SIZE = (8192, 8192)


class Stretch(NamedTuple):
    path: Path
    facts: Facts
    start: float
    end: float


def _samples(stretch: Stretch, rate: int, channels: int, seconds: float) -> Iterator[sound.Samples]:
    """Exactly that many seconds, with silence where the file has no sound."""
    left = round(seconds * rate)
    for block in sound.blocks(stretch.path, rate, channels, stretch.start) if stretch.facts.channels else ():
        if left <= 0:
            return
        yield block[:left]
        left -= len(block)
    for start in range(0, left, rate):
        yield np.zeros((min(rate, left - start), channels), np.int16)


def _pictures(stretch: Stretch, rate: Fraction, number: int) -> Iterator[Image.Image]:
    """What shows at each of `number` ticks, since files differ in their frame rates."""
    with closing(video.frames(stretch.path, stretch.start, _FULL_SIZE)) as frames:
        shown, following = next(frames), next(frames, None)
        for tick in range(number):
            while following and following.time <= stretch.start + (tick + 0.5) / rate:
                shown, following = following, next(frames, None)
            yield shown.picture


def write(stretches: Sequence[Stretch], modality: Modality, stem: Path) -> Path:
    """Writes a WAV or an MP4 file, and returns its path."""
    if modality is Modality.AUDIO:
        _write_sound(stretches, path := stem.with_suffix(".wav"))
    else:
        _write_video(stretches, path := stem.with_suffix(".mp4"))
    return path


def _write_sound(stretches: Sequence[Stretch], target: Path) -> None:
    rate = max(each.facts.sample_rate for each in stretches)
    channels = min(2, max(each.facts.channels for each in stretches))
    blocks = (block for each in stretches for block in _samples(each, rate, channels, each.end - each.start))
    sound.write_wav(target, blocks, rate, channels)


def _write_video(stretches: Sequence[Stretch], target: Path) -> None:
    """An MP4 with the size and the frame rate of the first stretch."""
    first = stretches[0].facts
    rate, size = Fraction(first.frame_rate or 24).limit_denominator(1001), (first.width, first.height)
    size = (size[0] + size[0] % 2, size[1] + size[1] % 2)  # H.264 needs even sides
    with av.open(target, "w", "mp4") as container:
        pictures = container.add_stream("h264", rate=rate, options={"preset": "veryfast", "crf": "18"})
        pictures.width, pictures.height, pictures.pix_fmt = *size, "yuv420p"
        has_sound = any(each.facts.channels for each in stretches)
        track = container.add_stream("aac", rate=_VIDEO_SOUND_RATE, layout="stereo") if has_sound else None
        written = 0
        for stretch in stretches:
            number = max(1, round((stretch.end - stretch.start) * rate))
            for picture in _pictures(stretch, rate, number):
                frame = av.VideoFrame.from_image(ImageOps.pad(picture, size))  # type: ignore[no-untyped-call]
                container.mux(pictures.encode(frame))
            if track:
                for block in _samples(stretch, _VIDEO_SOUND_RATE, 2, float(number / rate)):
                    piece = av.AudioFrame.from_ndarray(np.ascontiguousarray(block).reshape(1, -1), "s16", "stereo")
                    piece.sample_rate, piece.pts = _VIDEO_SOUND_RATE, written
                    container.mux(track.encode(piece))
                    written += len(block)
        container.mux(pictures.encode())
        if track:
            container.mux(track.encode(None))
