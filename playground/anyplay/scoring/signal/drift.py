"""The distance between two pictures, in colour and structure."""

from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image

from anyplay_sessions.media import images

_SIZE, _SIZE_READ = (256, 256), (1024, 1024)
_WHOLLY_OTHER = 50  # a distance in CIELAB


def drift_between(before: Path, after: Path) -> float:
    return drift(images.upright(before, _SIZE_READ), images.upright(after, _SIZE_READ))


def drift(before: Image.Image, after: Image.Image) -> float:
    """0 if the same, 1 if no spot is alike: the mean over spots of the larger change, in colour or structure."""
    old, new = (
        cv2.cvtColor(np.asarray(picture.resize(_SIZE, Image.Resampling.BOX), dtype=np.float32) / 255, cv2.COLOR_RGB2Lab)
        for picture in (before, after)
    )
    old, new = (cv2.GaussianBlur(each, (7, 7), 1.2) for each in (old, new))  # rescaling alone is no edit
    colour = np.linalg.norm(old - new, axis=2) / _WHOLLY_OTHER

    def local(values: NDArray[np.generic]) -> NDArray[np.float64]:
        return np.asarray(cv2.GaussianBlur(np.asarray(values, dtype=float), (11, 11), 1.5), dtype=float)

    a, b = old[..., 0].astype(float), new[..., 0].astype(float)
    shared = local(a * b) - local(a) * local(b)
    spread = local(a * a) - local(a) ** 2 + local(b * b) - local(b) ** 2
    structure = 1 - (2 * shared + 9) / (spread + 9)  # SSIM's contrast and structure term, on lightness
    return round(float(np.clip(np.maximum(colour, structure), 0, 1).mean()), 4)
