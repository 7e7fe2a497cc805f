"""UniM's audio quality, and flags. For workers only."""

from itertools import groupby
from pathlib import Path
from typing import Any

import librosa
import numpy as np
import pyloudnorm
import soxr
from scipy import ndimage, signal, special

from anyplay_sessions.media import sound

RATE = 48000
LONGEST_SECONDS = 300
_FRAME, _HOP = 960, 480
_WEIGHTS = {"snr": 3.5, "structure": 2.5, "contrast": 2.4, "chroma": 1.2, "dynamics": 1.0, "loudness": 1.0,
            "level": 1.0, "transient": 1.0, "crest": 0.8, "bandwidth": 0.3}  # fmt: skip


def read(path: Path) -> tuple[Any, int]:
    """The first minutes as channels by samples, at the file's own rate."""
    return sound.floats(path, LONGEST_SECONDS)


def _unit(value: float, low: float = 0.0, high: float = 1.0) -> float:
    return float(np.clip(value, low, high))


def _band(value: float, low: float, high: float, softness: float) -> float:
    return float(np.exp(-max(low - value, value - high, 0) / softness))


def _frames(samples: Any, size: int = _FRAME, hop: int = _HOP) -> Any:
    if len(samples) <= size:
        return np.zeros((0, size))
    return np.lib.stride_tricks.sliding_window_view(samples, size)[: len(samples) - size : hop]


def _levels(frames: Any) -> Any:
    return np.sqrt((frames**2).mean(axis=1)) + 1e-12


def _decibels(levels: Any) -> Any:
    return 20 * np.log10(levels)


def _longest_run(marks: Any) -> int:
    return max((len(list(run)) for mark, run in groupby(marks) if mark), default=0)


def quality(channels: Any, rate: int) -> float | None:
    """From 0 to 1, or None under 0.4 s, where loudness cannot be measured."""
    x = channels.mean(axis=0)
    x = (x if rate == RATE else soxr.resample(x, rate, RATE, "HQ")).astype(np.float64)
    x -= x.mean()
    if len(sounding := np.flatnonzero(np.abs(x) > 1e-4)):
        x = x[max(0, sounding[0] - RATE // 5) : sounding[-1] + RATE // 5]
    if len(x) < 0.4 * RATE:
        return None
    if not len(sounding):
        return 0.0
    hertz, _, spectrum = signal.stft(x, RATE, nperseg=2048, noverlap=1536)
    magnitudes = np.abs(spectrum)
    power = (magnitudes**2).mean(axis=1)
    flatness = np.exp(np.log(magnitudes + 1e-12).mean(axis=0)) / (magnitudes + 1e-12).mean(axis=0)
    levels = _levels(_frames(x))
    clipping = 4 * sum(len(list(run)) // 4 for high, run in groupby(np.abs(x) >= 0.995) if high) / len(x)
    contrast = _unit((np.median(np.median(librosa.feature.spectral_contrast(S=magnitudes, sr=RATE), axis=1)) - 15) / 25)
    chroma = _unit((np.median(librosa.feature.chroma_cqt(y=x, sr=RATE).var(axis=1)) - 0.005) / 0.045)
    music = contrast >= 0.22 or chroma >= 0.6
    snr, noisy = _noise(levels, flatness)
    snr = 50.0 if music else snr  # the official harmonic split leaves no residue
    steps = np.abs(np.diff(ndimage.uniform_filter1d(np.abs(x), _HOP, mode="constant")))
    quietest, loudest = np.percentile(_decibels(_levels(_frames(x, 2400, 1200))), [5, 95])
    silence = (_decibels(levels) < -60).mean()
    parts = {
        "snr": special.expit(0.33 * (snr - (22 if music else 28))),
        "structure": _unit(1 - np.median(flatness)),
        "contrast": max(0.01, contrast),
        "chroma": max(0.01, chroma),
        "dynamics": special.expit((loudest - quietest - 8) / 2),
        "loudness": _band(pyloudnorm.Meter(RATE).integrated_loudness(x), -22, -14, 2),
        "level": np.mean([_unit(1 - clipping / 0.02), _unit(1 - abs(x.mean()) / 0.001), _unit(1 - silence / 0.4)]),
        "transient": _unit(1 - (steps > np.percentile(steps, 95)).mean() / 0.2),
        "crest": _band(_decibels(np.abs(x).max() / np.sqrt((x**2).mean())), 10, 18, 1),
        "bandwidth": 0.8 + 0.2 * _unit(hertz[np.searchsorted(power.cumsum(), 0.95 * power.sum())] / 21600),
    }
    logs = np.log([max(1e-9, parts[name]) for name in _WEIGHTS])
    score = np.exp(np.average(logs, weights=list(_WEIGHTS.values()))) / (1 + 400 * clipping) / (1 + 10 * noisy)
    high = (hertz >= 4000) & (hertz <= 12000)
    slope = np.polyfit(np.log10(hertz[high]), np.log10(power[high] + 1e-12), 1)[0]
    score *= 1 if slope <= -0.5 else max(0.25, 1 / (1 + 6 * (slope + 0.5) / 0.65))
    if parts["structure"] < 0.4:
        score /= 1 + 8 * max(0, power[(hertz >= 7000) & (hertz <= 16000)].sum() / power.sum() - 0.22)
    if snr < 18:
        score /= 1 + 3.2 * max(0, 0.12 - contrast)
    return float(_unit(score * _gap_factor(x)) ** 0.7)


def _noise(levels: Any, flatness: Any) -> tuple[float, float]:
    """The signal-to-noise ratio, and the share of sounding frames that are noise."""
    length = min(len(levels), len(flatness))
    levels, flatness = levels[:length], flatness[:length]
    floor = levels[(_decibels(levels) < -45) & (flatness > 0.6)]
    estimates = [levels.mean() / (np.percentile(floor, 20) if len(floor) >= 10 else np.percentile(levels, 10))]
    active, noisy = _decibels(levels) > -50, 0.0
    if active.sum() >= 20:
        tonal, flat = levels[active & (flatness < 0.45)], levels[active & (flatness > 0.65)]
        if min(len(tonal), len(flat)) >= max(10, int(0.05 * active.sum())):
            estimates.append(np.median(tonal) / np.median(flat))
        noisy = float((flatness[active] > 0.55).mean())
    return _unit(_decibels(max(estimates)), -10, 50), noisy


def _gap_factor(x: Any) -> float:
    middle = x[RATE // 5 : -RATE // 5]
    if not len(frames := _frames(middle)):
        return 1.0
    decibels = _decibels(_levels(frames))
    usual = np.median(decibels[decibels >= np.percentile(decibels, 70)])
    quiet = (decibels < _unit(usual - 20, -55, -30)) | ((np.abs(frames) < 1e-4).mean(axis=1) > 0.97)
    gap, share = _longest_run(quiet) / 100, float(quiet.mean())
    longest = 1 - _unit((gap - 0.1) / (0.8 * len(middle) / RATE), 0, 0.98)
    return longest * _unit(1 - 2 * (share - 0.15), 0.1) / (1 + 4 * max(0, share - 0.35))


def flags(channels: Any, rate: int) -> list[str]:
    peak, x = float(np.abs(channels).max()), channels[np.abs(channels).sum(axis=1).argmax()]
    if peak < 2e-3 or np.ptp(x) < 2e-3:
        return ["silent"]
    # A sine's crest spends a few samples near the peak too, but never rests on one value.
    flat_top = (np.abs(x[2:]) > 0.98 * peak) & (np.abs(x[2:] - x[1:-1]) + np.abs(x[1:-1] - x[:-2]) < 1e-5 * peak)
    found = ["clipped"] if flat_top.mean() > 0.002 or (np.abs(x) >= 0.999).mean() > 0.03 else []
    if len(frames := _frames(x, rate // 25, rate // 50)) < 10:
        return found
    levels = _levels(frames)
    calmest = frames[levels <= np.percentile(levels, 10)]
    spectrum = (np.abs(np.fft.rfft(calmest * np.hanning(calmest.shape[1]))) ** 2).mean(axis=0)[4:160] + 1e-20
    hisses = np.exp(np.log(spectrum).mean()) / spectrum.mean() > 0.2
    if hisses and np.percentile(levels, 10) > 0.1 * np.percentile(levels, 90):
        found.append("noise")
    inner = np.trim_zeros((levels > 0.01 * levels.max()).astype(int))
    return [*found, "gap"] if _longest_run(inner == 0) > 50 else found
