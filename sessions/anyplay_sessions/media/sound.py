"""Decodes the sound of audio and video files, a block at a time, for playback, models and meters alike."""

import math
import wave
from collections.abc import Iterable, Iterator
from contextlib import closing, suppress
from dataclasses import dataclass
from itertools import chain, groupby, islice
from pathlib import Path

import av
import numpy as np
from numpy.typing import NDArray

from anyplay_sessions.media import containers, metadata
from anyplay_sessions.parts import Media
from anyplay_sessions.store.files import MediaFiles

Samples = NDArray[np.int16]  # frames by channels
_PEAK_RATE = 16000
_PRE_ROLL = 0.2  # compressed sound is wrong for a moment after a seek
_SURROUND_CHANNELS = 8
_WAV_BYTES = 2**32 - 64
_LONG_WAV_RATE = 48000  # at which the longest sound that is taken still fits
# These demuxers pass over damage without a word, so it shows only as a jump in time of more than so many samples.
_JITTER = {"flac": 16, "ogg": 4096}


@dataclass
class _Loss:
    """What decoding had to skip."""

    happened: bool = False


def _decoded(path: Path, start: float, loss: _Loss) -> Iterator[tuple[av.AudioFrame, float]]:
    """Each frame that can be decoded and its time, from a little before `start`."""
    with closing(containers.opened_from(path, start)) as recordings:
        for container, begins in recordings:
            if container is None:
                loss.happened = True
            if container is None or (stream := containers.sound_stream(container)) is None:
                continue
            origin = containers.start_of(container) - begins
            if start - begins > _PRE_ROLL:
                with suppress(av.FFmpegError):  # a file without an index is read from its start
                    container.seek(int((origin + start - _PRE_ROLL) * av.time_base))
            jitter, due = _JITTER.get(container.format.name, math.inf), math.inf
            for packet in containers.packets(container, stream):
                frames = containers.decode(packet)
                loss.happened |= frames is None
                for frame in frames or ():
                    if isinstance(frame, av.AudioFrame):
                        time = begins if frame.time is None else frame.time - origin
                        loss.happened |= (time - due) * frame.sample_rate > jitter
                        due = time + frame.samples / frame.sample_rate
                        yield _mixable(frame), time


def _mixable(frame: av.AudioFrame) -> av.AudioFrame:
    """FFmpeg cannot mix down the many tracks of a field recorder, so they are averaged."""
    if frame.layout.nb_channels <= _SURROUND_CHANNELS:
        return frame
    (packed,) = av.AudioResampler("flt").resample(frame)
    mean = packed.to_ndarray().reshape(frame.samples, -1).mean(axis=1, dtype=np.float32)
    mono = av.AudioFrame.from_ndarray(mean[None], "flt", "mono")
    mono.sample_rate = frame.sample_rate
    return mono


def _converted(frames: Iterable[av.AudioFrame], form: str, layout: str, rate: int) -> Iterator[av.AudioFrame]:
    """A resampler takes one form of input, and a joined file may change its form midway."""
    for _, alike in groupby(frames, lambda frame: (frame.format.name, frame.layout.name, frame.sample_rate)):
        resampler = av.AudioResampler(form, layout, rate)
        for frame in alike:
            frame.pts = None
            yield from resampler.resample(frame)
        yield from resampler.resample(None)


def blocks(path: Path, rate: int, channels: int, start: float = 0.0) -> Iterator[Samples]:
    """Mono or stereo from `start` on. What cannot be decoded is skipped, and `loss_notice` tells of it."""
    decoded = _decoded(path, start, _Loss())
    for first, time in islice(decoded, 1):
        skip = max(0, round((start - time) * rate))
        frames = chain([first], (frame for frame, _ in decoded))
        for frame in _converted(frames, "s16", "mono" if channels == 1 else "stereo", rate):
            if skip < frame.samples:
                yield frame.to_ndarray().astype(np.int16, copy=False).reshape(frame.samples, -1)[skip:]
            skip = max(0, skip - frame.samples)


def floats(path: Path, seconds: float) -> tuple[NDArray[np.float32], int]:
    """About the first `seconds` as channels by samples, unclipped, in the file's richest form; and their rate."""
    frames, length = [], 0.0
    for frame, _ in _decoded(path, 0.0, _Loss()):
        frames.append(frame)
        if (length := length + frame.samples / frame.sample_rate) > seconds:
            break
    rate = max(frame.sample_rate for frame in frames)
    layout = max(frames, key=lambda frame: frame.layout.nb_channels).layout
    converted = [frame.to_ndarray() for frame in _converted(frames, "fltp", layout.name, rate)]
    return np.nan_to_num(np.concatenate(converted, axis=1, dtype=np.float32)), rate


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
    """A 16-bit WAV of at most two channels, with a true header and nothing private; and what had to change."""
    original = files.existing(media.file)
    rate, channels = media.facts.sample_rate, min(2, media.facts.channels)
    changes = [metadata.REMOVED] if metadata.holds_private_metadata(files, media.file) else []
    if _is_plain_wav(original, media):
        with suppress(metadata.CannotClean):  # decoding it leaves the metadata behind too
            return metadata.without_private_metadata(files, media.file), changes
    if channels < media.facts.channels:
        changes.append("mixed down to stereo")
    if (media.facts.seconds + 1) * rate * channels * 2 > _WAV_BYTES:
        rate = _LONG_WAV_RATE
        changes.append(f"resampled to {rate // 1000} kHz")
    samples = blocks(original, rate, channels)  # decoded only if the copy is not there yet
    path = files.derived(media.file, ".16bit.wav", lambda to: write_wav(to, samples, rate, channels))
    return path, [*changes, "saved as 16-bit WAV"]


def _is_plain_wav(path: Path, media: Media) -> bool:
    """Whether a reader that believes the header gets all the sound, and no more."""
    if media.format != "wav" or len(containers.recordings(path, "wav")) > 1:
        return False
    try:
        with wave.open(str(path), "rb") as file:
            length, rate = file.getnframes(), file.getframerate()
            plain = file.getsampwidth() == 2 and file.getnchannels() <= 2
    except (wave.Error, EOFError, RuntimeError):
        return False
    return plain and abs(length - media.facts.seconds * rate) < 1


def loss_notice(files: MediaFiles, media: Media) -> str:
    """A sentence for the turn if some of a file's sound cannot be decoded, or else nothing. The answer is cached."""
    if not media.facts.channels:
        return ""

    def check(target: Path) -> None:
        loss = _Loss()
        seconds = sum(frame.samples / frame.sample_rate for frame, _ in _decoded(files.existing(media.file), 0.0, loss))
        target.write_text(f"{seconds:.1f}" if loss.happened else "")

    left = files.derived(media.file, ".sound-left", check).read_text()
    return f"Some of the sound of {media.name} is damaged and was left out; {left} s remain." if left else ""
