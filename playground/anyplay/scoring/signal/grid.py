"""Reads the cells of a drawn 3 × 3 grid: as IMUG-Bench does, and from any clean drawing."""

from itertools import product

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image

_CELLS = list(product(range(3), repeat=2))
_PURE = 0.85


def official_cells(picture: Image.Image) -> str | None:
    """Nine of 0, 1, r and g, row by row. Thick lines, or fills that touch them, defeat it."""
    colour = np.asarray(picture)
    grey = cv2.cvtColor(colour, cv2.COLOR_RGB2GRAY)
    ink = cv2.adaptiveThreshold(grey, 255, cv2.ADAPTIVE_THRESH_GAUSSIAN_C, cv2.THRESH_BINARY_INV, 15, 10)
    if not (outlines := cv2.findContours(ink, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]):
        return None
    left, top, width, height = cv2.boundingRect(np.concatenate(outlines))
    shapes = cv2.findContours(cv2.erode(ink, np.ones((3, 3), np.uint8)), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
    solid = np.zeros_like(ink)
    cv2.drawContours(solid, [shape for shape in shapes if cv2.contourArea(shape) > 50], -1, (255,), cv2.FILLED)
    solid, colour = (cv2.resize(each[top : top + height, left : left + width], (300, 300)) for each in (solid, colour))
    hue, saturation, value = cv2.split(cv2.cvtColor(colour, cv2.COLOR_RGB2HSV))
    vivid = (saturation >= 70) & (value >= 40)
    masks = {"r": vivid & ((hue <= 10) | (hue >= 160)), "g": vivid & (hue >= 35) & (hue <= 95)}

    def cell(row: int, column: int) -> str:
        def inset(by: int) -> tuple[slice, slice]:
            return slice(100 * row + by, 100 * row + 100 - by), slice(100 * column + by, 100 * column + 100 - by)

        if solid[inset(10)].mean() < 15:
            return "0"
        return next((name for name, mask in masks.items() if 255 * mask[inset(20)].mean() > 30), "1")

    return "".join(cell(*place) for place in _CELLS)


def corrected_cells(picture: Image.Image) -> str | None:
    """The grid is the drawing's own frame if it has lines, and else whichever frame cuts no fill."""
    colour = np.asarray(picture, dtype=int)
    rim = np.concatenate([colour[0], colour[-1], colour[:, 0], colour[:, -1]])
    found = []
    for paper in (np.median(rim, axis=0), np.full(3, 255)):  # a grid may run to the very edge
        ink = np.abs(colour - paper).max(axis=2) > 40
        speckless = cv2.blur(ink.astype(np.float32), (3, 3)) > 0.25
        if not speckless.any():
            continue
        left, top, width, height = cv2.boundingRect((ink & speckless).astype(np.uint8))
        rows, columns = ink.shape
        across, down = min(left, columns - left - width), min(top, rows - top - height)
        margin = min(across, down)
        frames = [
            (left, top, width, height),
            (0, 0, columns, rows),
            (margin, margin, columns - 2 * margin, rows - 2 * margin),
        ]
        for rank, (x, y, wide, high) in enumerate(frames):
            if min(wide, high) < 15 or not 0.6 < wide / high < 1.67:
                continue
            window = (slice(y, y + high), slice(x, x + wide))
            if cells := _read(colour[window], paper):
                lined = _has_lines(colour[window])
                # One fill alone looks like a full grid, if it is taken for the frame.
                full = "0" not in cells and not lined
                found.append(((not lined, full, paper.min() < 200, rank), cells))
    return min(found)[1] if found else None


def _has_lines(colour: NDArray[np.int_]) -> bool:
    """Whether something runs along each of the four inner lines, unlike the cells on both sides of it."""
    for view in (colour, colour.transpose(1, 0, 2)):
        side = view.shape[1]
        for at in (side // 3, 2 * side // 3):
            reach = max(2, side // 20)
            band, before, after = view[:, at - reach : at + reach + 1], view[:, at - 2 * reach], view[:, at + 2 * reach]
            apart = np.minimum(*(np.abs(band - beside[:, None]).max(axis=2) for beside in (before, after)))
            if (apart.max(axis=1) > 30).mean() < 0.5:
                return False
    return True


def _read(colour: NDArray[np.int_], paper: NDArray[np.float64]) -> str | None:
    """None unless the middle of every cell is one colour."""
    height, width = colour.shape[0] / 3, colour.shape[1] / 3
    middles = []
    for row, column in _CELLS:
        middle = colour[
            round((row + 0.27) * height) : round((row + 0.73) * height),
            round((column + 0.27) * width) : round((column + 0.73) * width),
        ]
        middles.append(median := np.median(middle, axis=(0, 1)))
        if (np.abs(middle - median).max(axis=2) < 45).mean() < _PURE:
            return None

    def name(median: NDArray[np.float64]) -> str:
        hue, saturation, value = cv2.cvtColor(median.astype(np.uint8)[None, None], cv2.COLOR_RGB2HSV)[0, 0]
        if np.abs(median - paper).max() < 25 or median.min() > 235:
            return "0"
        vivid = saturation >= 70 and value >= 40
        return "r" if vivid and not 10 < hue < 160 else "g" if vivid and 35 <= hue <= 95 else "1"

    return "".join(map(name, middles))


def points(cells: str | None, truth: str, number: int, *, official: bool) -> list[bool]:
    """Found at all; filled cells right; red cells right; green cells right. Officially a fifth is never met."""

    def same(names: str) -> bool:
        return cells is not None and [cell in names for cell in cells] == [cell in names for cell in truth]

    met = [cells is not None, same("1rg"), same("1rg") and same("r"), same("1rg") and same("g")]
    return (met + [False] * (number - 4) if official else met)[:number]
