"""Decodes the sound of audio and video files, a block at a time."""

import wave
from collections.abc import Iterable, Iterator
from pathlib import Path

import av
import numpy as np
from numpy.typing import NDArray

from anyplay_sessions.media.containers import open_container, start_of
from anyplay_sessions.parts import Media
from anyplay_sessions.store.files import MediaFiles

Samples = NDArray[np.int16]  # frames by channels
_PEAK_RATE = 16000
_PRE_ROLL = 0.2  # compressed sound is wrong for a moment after a seek


def blocks(path: Path, rate: int, channels: int, start: float = 0.0) -> Iterator[Samples]:
    with open_container(path) as container:
        origin = start_of(container)
        if start > _PRE_ROLL:
            container.seek(int((origin + start - _PRE_ROLL) * av.time_base))
        resampler = av.AudioResampler("s16", "mono" if channels == 1 else "stereo", rate)
        skip = None
        for frame in container.decode(audio=0):
            if skip is None:
                skip = max(0, round((start - ((frame.time or 0) - origin)) * rate))
            frame.pts = None
            for converted in resampler.resample(frame):
                samples = _samples(converted)
                if skip < len(samples):
                    yield samples[skip:]
                skip = max(0, skip - len(samples))
        yield from map(_samples, resampler.resample(None))


def _samples(frame: av.AudioFrame) -> Samples:
    return frame.to_ndarray().astype(np.int16, copy=False).reshape(frame.samples, -1)


def peaks(path: Path, seconds: float, bins: int) -> list[float]:
    """The loudest sample, from 0 to 1, in each of `bins` equal stretches."""
    loudest = np.zeros(bins)
    total = max(1, round(seconds * _PEAK_RATE))
    position = 0
    for block in blocks(path, _PEAK_RATE, 2):
        places = np.minimum((position + np.arange(len(block))) * bins // total, bins - 1)
        np.maximum.at(loudest, places, np.abs(block / 32768).max(axis=1))
        position += len(block)
    return [float(value) for value in loudest]


def write_wav(path: Path, samples: Iterable[Samples], rate: int, channels: int) -> None:
    with wave.open(str(path), "wb") as file:
        file.setparams((channels, 2, rate, 0, "NONE", ""))
        for block in samples:
            file.writeframesraw(block.tobytes())


def as_wav(files: MediaFiles, media: Media) -> tuple[Path, list[str]]:
    """A 16-bit WAV of at most two channels, and what had to change to get it."""
    original = files.existing(media.file)
    rate, channels = media.facts.sample_rate, min(2, media.facts.channels)
    changes = ["mixed down to stereo"] if channels < media.facts.channels else []
    if media.format == "wav" and not changes:
        with open_container(original) as container:
            if container.streams.audio[0].codec_context.name == "pcm_s16le":
                return original, []
    path = files.derived(media.file, ".wav", lambda to: write_wav(to, blocks(original, rate, channels), rate, channels))
    return path, [*changes, "saved as 16-bit WAV"]
