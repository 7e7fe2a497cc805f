"""Reads the colours of a ruled grid's cells from a picture of it."""

from itertools import product
from pathlib import Path

import numpy as np
from PIL import Image, ImageColor

from anyplay_adapters.models.unima.drawing.scene import NATURAL

_APART = 48  # in any of red, green and blue; JPEG's ripples are less
_INK = 255 - _APART
_NAMES = "black gray red orange yellow lime green cyan blue navy purple magenta pink brown"


def cell_colours(path: Path, rows: int, columns: int) -> dict[tuple[int, int], str] | None:
    """By row and column from 1, without the empty cells. None unless it is such a grid, with one colour to a cell."""
    picture = Image.open(path).convert("RGB")
    picture.thumbnail((1500, 1500))
    pixels = np.asarray(picture, np.int16)
    is_ink = pixels.min(2) < _INK
    if not is_ink.any():
        return None
    down, across = (np.flatnonzero(is_ink.any(axis)) for axis in (1, 0))
    pixels = pixels[down[0] : down[-1] + 1, across[0] : across[-1] + 1]
    height, width = len(pixels) / rows, pixels.shape[1] / columns
    if min(height, width) < 8 or not (_is_ruled(pixels, rows) and _is_ruled(pixels.swapaxes(0, 1), columns)):
        return None
    colours = {}
    for row, column in product(range(rows), range(columns)):
        middle = pixels[int((row + 0.2) * height) : int((row + 0.8) * height)]
        middle = middle[:, int((column + 0.2) * width) : int((column + 0.8) * width)]
        if np.abs(middle - (usual := np.median(middle, (0, 1)))).max() > _APART:
            return None
        colours[row + 1, column + 1] = _name(usual)
    return {place: colour for place, colour in colours.items() if colour != NATURAL}


def _is_ruled(pixels: np.ndarray, rows: int) -> bool:
    """Whether ink runs along each inner line, and somewhere stands out from what is beside it."""
    reach = max(len(pixels) // rows // 6, 1)
    lines = (len(pixels) * number // rows for number in range(1, rows))
    bands = [pixels[line - reach : line + reach + 1] for line in lines]
    return all((band.min((0, 2)) < _INK).mean() > 0.9 and np.ptp(band, axis=0).max() > _APART for band in bands)


def _name(colour: np.ndarray) -> str:
    """The nearest of a few names, since the planner must read and repeat it."""
    if colour.min() >= _INK:
        return NATURAL
    return min(_NAMES.split(), key=lambda name: float(np.square(colour - ImageColor.getrgb(name)).sum()))
