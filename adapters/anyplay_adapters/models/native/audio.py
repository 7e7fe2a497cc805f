"""Reads, resamples and writes sound as the models' authors did. For workers only."""

import math
from pathlib import Path
from typing import Any

import numpy as np
import torch

from anyplay_adapters.protocol import ModelError
from anyplay_sessions.media import sound
from anyplay_sessions.media.containers import open_container

_ZERO_CROSSINGS = 6
_ROLL_OFF = 0.99
_BLOCK = 32768  # output samples at a time, which bounds the memory


def read(path: Path, seconds: float = math.inf) -> tuple[Any, int, bool]:
    """At most the first `seconds` as floats, channels by samples; their rate; and whether there was more."""
    try:
        with open_container(path) as container:
            rate, channels = container.streams.audio[0].rate, min(2, container.streams.audio[0].channels)
        blocks, length = [], 0
        for block in sound.blocks(path, rate, channels):
            blocks.append(block)
            if (length := length + len(block)) > seconds * rate:
                break
        samples = np.concatenate(blocks)[: int(min(length, seconds * rate))]
    except Exception as error:  # decoders answer a broken file with every kind of exception
        raise ModelError(f"{path} holds no sound that can be read. Use a WAV, FLAC or MP3 file.") from error
    return torch.from_numpy(samples.T / 32768).float(), rate, length > len(samples)


def resample(samples: Any, rate: int, new_rate: int) -> Any:
    """Along the last axis, with the Hann-windowed sinc that is torchaudio's default."""
    if rate == new_rate:
        return samples
    cut_off = _ROLL_OFF * min(rate, new_rate)
    reach = math.ceil(_ZERO_CROSSINGS * rate / cut_off)
    taps = torch.arange(-reach, reach + 1)
    padded = torch.nn.functional.pad(samples, (reach, reach))
    blocks = []
    for outputs in torch.arange(-(-samples.shape[-1] * new_rate // rate)).split(_BLOCK):
        inputs = (outputs * rate // new_rate)[:, None] + taps
        phase = (inputs * new_rate - outputs[:, None] * rate).double() * cut_off / (rate * new_rate)
        window = torch.cos(phase.clamp(-_ZERO_CROSSINGS, _ZERO_CROSSINGS) * math.pi / (2 * _ZERO_CROSSINGS)) ** 2
        blocks.append((padded[..., inputs + reach] * (phase.sinc() * window * cut_off / rate)).sum(-1))
    return torch.cat(blocks, -1).to(samples.dtype)


def write(path: Path, samples: Any, rate: int) -> None:
    """Mono floats as a 16-bit WAV."""
    whole = (torch.as_tensor(samples).flatten().float().nan_to_num().clamp(-1, 1) * 32767).round().short()
    sound.write_wav(path, [whole.cpu().numpy()], rate, 1)
