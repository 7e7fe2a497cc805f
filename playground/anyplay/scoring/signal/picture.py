"""UniM's image quality, and flags."""

from functools import cache
from math import lgamma
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image

_Array = NDArray[np.floating[Any]]
_SHIFTS = ((0, 1), (1, 0), (1, 1), (-1, 1))


@cache
def _shapes() -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    alphas = np.arange(200, 10001) / 1000
    return alphas, np.exp([lgamma(1 / alpha) - lgamma(2 / alpha) for alpha in alphas])


def _fit(values: _Array) -> list[float]:
    if not (values.size and (power := float(values @ values))):
        return [1.0, 0.1]
    alphas, ratios = _shapes()
    alpha = float(alphas[np.abs(ratios - float(np.abs(values).mean()) / (power / values.size) ** 0.5).argmin()])
    return [alpha, float(np.exp((lgamma(1 / alpha) - lgamma(3 / alpha)) / 2))]


def _blurred(grey: _Array, size: int, sigma: float) -> _Array:
    return np.asarray(cv2.GaussianBlur(grey, (size, size), sigma), dtype=grey.dtype)


def quality(picture: Image.Image) -> float:
    """From 0 to 1. It hardly measures quality: pure noise scores above a sharp picture."""
    colour, features = np.asarray(picture), []
    for scale in (colour, cv2.resize(colour, (max(1, picture.width // 2), max(1, picture.height // 2)))):
        # In flat areas the contrast is rounding error, whose sign counts below, so the precision must be UniM's.
        grey = cv2.cvtColor(scale, cv2.COLOR_RGB2GRAY).astype(np.float64)
        mean = _blurred(grey, 7, 1.16)
        contrast = (grey - mean) / np.maximum(1, np.sqrt(np.abs(_blurred(grey * grey, 7, 1.16) - mean * mean)))
        features += _fit(contrast.ravel())
        for shift in _SHIFTS:
            pairs = (contrast * np.roll(contrast, shift, (0, 1))).ravel()
            features += [*_fit(pairs), *_fit(pairs[pairs < 0]), *_fit(pairs[pairs > 0]), float(pairs.mean())]
    return 1 - min(1.0, float(np.abs(np.array(features) - 1).mean()) / 5)


def flags(picture: Image.Image) -> list[str]:
    if min(picture.size) < 8:
        return ["tiny"]
    colour = np.asarray(picture)
    spread = np.ptp(cv2.blur(colour, (3, 3)), axis=(0, 1)).max()
    if spread < 12:
        return ["blank"]
    grey = cv2.cvtColor(colour, cv2.COLOR_RGB2GRAY).astype(np.float32)
    if _noise_level(colour) > 9:
        return ["noise"]
    if (scale := 768 / max(grey.shape)) < 1:  # blur is judged at the size at which a picture is seen
        size = (max(8, round(grey.shape[1] * scale)), max(8, round(grey.shape[0] * scale)))
        grey = np.asarray(cv2.resize(grey, size, interpolation=cv2.INTER_AREA), dtype=np.float32)
    # More blur flattens a sharp edge, and hardly changes one that is already soft.
    return ["blurred"] if _steepest(_blurred(grey, 9, 1.5)) > 0.76 * _steepest(_blurred(grey, 3, 0.5)) else []


def _noise_level(colour: NDArray[np.uint8]) -> float:
    """The standard deviation of what no edge or slope explains, where the picture is calmest."""
    kernel = np.outer([1, -2, 1], [1, -2, 1]).astype(np.float32) / 6
    residue = np.abs(cv2.filter2D(colour, cv2.CV_32F, kernel)).mean(axis=2)
    blocks = cv2.resize(residue, (8, 8), interpolation=cv2.INTER_AREA)
    return 1.25 * float(np.percentile(blocks, 20))


def _steepest(grey: _Array) -> float:
    slopes = np.hypot(np.diff(grey, axis=0)[:, :-1], np.diff(grey, axis=1)[:-1]).ravel()
    count = max(4, slopes.size // 2000)
    return float(np.partition(slopes, -count)[-count:].mean())
