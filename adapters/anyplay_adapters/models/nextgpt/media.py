"""Turns a file into ImageBind's input, as NExT-GPT's authors did. For workers only."""

import math
from collections.abc import Callable
from fractions import Fraction
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import torch
from PIL import Image
from transformers import audio_utils

from anyplay_adapters.models.native import audio
from anyplay_sessions.media.containers import open_container, picture_stream

SIDE, RATE = 224, 16000
CLIP_SECONDS, SOUND_CLIPS, VIDEO_CLIPS = 2, 3, 5
_MEAN, _DEVIATION = (0.48145466, 0.4578275, 0.40821073), (0.26862954, 0.26130258, 0.27577711)
_LONGEST = 32  # times the short side; beyond it, enlarging a sliver would take gigabytes
_WINDOW, _MEL_FRAMES = 400, 204


def image(path: Path) -> Any:
    """One view: 1 × 3 × 224 × 224."""
    picture = Image.open(path).convert("RGB")
    picture = _centre(picture, *(min(side, _LONGEST * min(picture.size)) for side in picture.size))
    width, height = (int(SIDE * side / min(picture.size)) for side in picture.size)
    picture = _centre(picture.resize((width, height), Image.Resampling.BICUBIC), SIDE, SIDE)
    return _normalised(_channels_first([np.array(picture)]))


def _centre(picture: Image.Image, width: int, height: int) -> Image.Image:
    left, top = round((picture.width - width) / 2), round((picture.height - height) / 2)
    return picture.crop((left, top, left + width, top + height))


def _channels_first(pictures: list[Any]) -> Any:
    return torch.from_numpy(np.stack(pictures)).permute(0, 3, 1, 2) / 255


def _normalised(pixels: Any) -> Any:
    return (pixels - torch.tensor(_MEAN)[:, None, None]) / torch.tensor(_DEVIATION)[:, None, None]


def _clip_starts(seconds: float, clips: int) -> list[Fraction]:
    """They stop one step short of the end, so the tail is never seen."""
    return [Fraction(max(seconds - CLIP_SECONDS, 0)) * index / clips for index in range(clips)]


def frame_pairs(path: Path) -> list[list[int]]:
    """The first and the last frame of each clip."""
    with open_container(path) as container:
        stream = picture_stream(container)
        assert stream
        rate = float(stream.average_rate or stream.guessed_rate or 25)
        frames = sum(bool(packet.size) for packet in container.demux(stream))
    starts = _clip_starts(frames / rate, VIDEO_CLIPS)
    return [[math.ceil(rate * at), min(math.ceil(rate * (at + CLIP_SECONDS)), frames) - 1] for at in starts]


def video(path: Path, report: Callable[[float], None]) -> Any:
    """Three crops of each clip: 15 × 3 × 2 × 224 × 224."""
    wanted, pictures = [index for pair in frame_pairs(path) for index in pair], {}
    with open_container(path) as container:
        stream = picture_stream(container)
        assert stream
        for index, frame in enumerate(islice(container.decode(stream), max(wanted) + 1)):
            report(index / (max(wanted) + 1))
            if index in wanted:
                pictures[index] = _shrunk(np.rot90(frame.to_ndarray(format="rgb24"), round(frame.rotation / 90)))
    # A file may hold fewer frames than packets.
    pixels = torch.cat([pictures[index if index in pictures else max(pictures)] for index in wanted])
    clips = pixels.unflatten(0, (VIDEO_CLIPS, 2)).transpose(1, 2)
    axis = -2 if clips.shape[-2] > clips.shape[-1] else -1
    spare = clips.shape[axis] - SIDE
    return torch.stack([clip.narrow(axis, start, SIDE) for clip in clips for start in (0, math.ceil(spare / 2), spare)])


def _shrunk(picture: Any) -> Any:
    size = [math.floor(side / min(picture.shape[:2]) * SIDE) for side in picture.shape[:2]]
    return _normalised(torch.nn.functional.interpolate(_channels_first([picture]), size, mode="bilinear"))


def recording(path: Path) -> Any:
    """Channels by samples, at 16 kHz."""
    samples, rate, _ = audio.read(path)
    return audio.resample(samples, rate, RATE)


def sample_ranges(samples: int) -> list[list[int]]:
    return [[int(RATE * at), int(RATE * (at + CLIP_SECONDS))] for at in _clip_starts(samples / RATE, SOUND_CLIPS)]


def mel(samples: Any) -> Any:
    """Kaldi's filter bank of each clip's first channel: 3 × 1 × 128 × 204."""
    samples = torch.nn.functional.pad(samples, (0, max(0, _WINDOW - samples.shape[1]))).clone()
    window = audio_utils.window_function(_WINDOW, "hann", periodic=False)
    filters = audio_utils.mel_filter_bank(257, 128, 20, RATE / 2, RATE, None, "kaldi", triangularize_in_mel_space=True)
    clips = []
    for start, end in sample_ranges(samples.shape[1]):
        clip = samples[:, start:end]
        clip -= clip.mean()  # in place, as the authors' overlapping clips see each other's change
        bank = audio_utils.spectrogram(
            clip[0].numpy(), window, _WINDOW, hop_length=160, fft_length=512, power=2.0, center=False,
            preemphasis=0.97, mel_filters=filters, mel_floor=1.1920929e-7, log_mel="log", remove_dc_offset=True,
        )  # fmt: skip
        clips.append(torch.nn.functional.pad(torch.from_numpy(bank), (0, _MEL_FRAMES - bank.shape[1])))
    return (torch.stack(clips)[:, None] + 4.268) / 9.138
