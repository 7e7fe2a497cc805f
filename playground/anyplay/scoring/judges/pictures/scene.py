"""Finds the separate things of a picture that has a plain ground, with their places, colours and shapes."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray

from anyplay.scoring.judges.pictures.colours import Shares, shares
from anyplay.scoring.judges.pictures.shapes import outline_of, shape_of, touching_shapes
from anyplay_sessions.dialogue import Box
from anyplay_sessions.media import images

Mask = NDArray[np.bool_]

_SIZE = (512, 512)
_EDGE = 7  # the least step in CIELAB between two neighbouring areas
_FAINT_EDGE = 2.5  # where the picture has no grain
_LEAST_AREA = 0.0004  # of the picture
_MOST_THINGS = 100


@dataclass(frozen=True, eq=False)
class Thing:
    """Something found in a picture. One that a detector found has a `name` and no `colours`."""

    box: Box
    area: float
    colours: Shares | None = None
    shape: str = ""
    name: str = ""
    look: NDArray[np.float32] | None = None  # a thumbnail, by which its copies are known
    tint: NDArray[np.float32] | None = None  # its mean in CIELAB

    @property
    def centre(self) -> tuple[float, float]:
        return (self.box[0] + self.box[2]) / 2, (self.box[1] + self.box[3]) / 2

    @property
    def size(self) -> tuple[float, float]:
        return self.box[2] - self.box[0], self.box[3] - self.box[1]

    def looks_like(self, other: "Thing") -> bool:
        if self.look is None or other.look is None or self.shape != other.shape:
            return False
        return bool(np.linalg.norm(self.look - other.look, axis=2).mean() < 11) and self.has_colour_of(other)

    def has_colour_of(self, other: "Thing") -> bool:
        return self.tint is not None and other.tint is not None and bool(np.linalg.norm(self.tint - other.tint) < 12)


@dataclass(frozen=True, eq=False)
class Scene:
    """A picture, measured. `things` is None unless they stand apart on a plain ground."""

    pixels: NDArray[np.uint8]
    things: tuple[Thing, ...] | None = None
    ground: Thing | None = None


def rounded(left: float, top: float, right: float, bottom: float) -> Box:
    return round(left, 3), round(top, 3), round(right, 3), round(bottom, 3)


def lab(pixels: NDArray[np.uint8]) -> NDArray[np.float32]:
    return np.asarray(cv2.cvtColor(pixels.astype(np.float32) / 255, cv2.COLOR_RGB2Lab), np.float32)


def hot_spots(heat: Sequence[Sequence[float]]) -> list[Thing]:
    """The regions that hold most of a heat map. There are none if it is spread out, as for an unknown word."""
    smooth = np.asarray(cv2.GaussianBlur(np.array(heat, np.float32), (0, 0), 0.8))
    is_hot = smooth > 0.2 * smooth.max()
    _, labels, stats, _ = cv2.connectedComponentsWithStats(is_hot.astype(np.uint8), connectivity=4)
    spots = [
        Thing(rounded(x, y, x + width, y + height), width * height)
        for label, (x, y, width, height, _) in enumerate((stats / len(smooth)).tolist())
        if label and smooth[labels == label].sum() > 0.2 * smooth[is_hot].sum()
    ]
    return spots if sum(spot.area for spot in spots) < 0.3 else []


def read_scene(path: Path) -> Scene:
    picture = images.upright(path, _SIZE)
    pixels = np.asarray(picture.convert("RGB"))
    if min(pixels.shape[:2]) < 24:
        return Scene(pixels)
    tones = lab(np.asarray(cv2.medianBlur(pixels, 3), np.uint8))
    steps = np.linalg.norm(cv2.morphologyEx(tones, cv2.MORPH_GRADIENT, np.ones((3, 3))), axis=2)
    if (ground := _ground(_areas(steps, _FAINT_EDGE if np.median(steps) < 0.01 else _EDGE), tones)) is None:
        return Scene(pixels)
    # The edge between two parts of the ground, such as a horizon, is too thin to survive this.
    thick = np.asarray(cv2.morphologyEx((~ground).astype(np.uint8), cv2.MORPH_OPEN, np.ones((5, 5)))) > 0
    solid = _grown(thick, 7) & ~ground  # gives the corners back
    if (~ground & ~solid).sum() > max(0.03 * ground.size, solid.sum()):  # a sketch, or a page of text
        return Scene(pixels)
    areas = _areas(steps, _EDGE)
    things = [thing for blob in _blobs(solid) for thing in _things_in(blob, areas, pixels, tones, ground)]
    if len(things) > _MOST_THINGS:
        return Scene(pixels)
    return Scene(pixels, tuple(things), _thing(ground, ground, pixels, tones))


def _areas(steps: NDArray[np.float32], edge: float) -> NDArray[np.int32]:
    """Numbers the flat areas from 1."""
    return np.asarray(cv2.connectedComponents((steps < edge).astype(np.uint8), connectivity=4)[1], np.int32)


def _ground(areas: NDArray[np.int32], tones: NDArray[np.float32]) -> Mask | None:
    """The flat areas along the rim, if they make up nearly all of it."""
    rim = np.concatenate([areas[1], areas[-2], areas[:, 1], areas[:, -2]])
    labels, lengths = np.unique(rim[rim > 0], return_counts=True)
    wide = labels[lengths > 0.08 * len(rim)]
    if np.isin(rim, wide).mean() < 0.85:
        return None
    ground = np.isin(areas, wide)
    rows = np.where(ground[..., None], tones, np.nan)
    grain = np.nanmean(np.linalg.norm(rows[:, 4:] - rows[:, :-4], axis=2))
    return ground if grain < 1.5 else None


def _blobs(solid: Mask) -> Iterator[Mask]:
    """A speck within a few pixels of a larger blob is part of it, as steam is of a cup."""
    number, labels, stats, _ = cv2.connectedComponentsWithStats(solid.astype(np.uint8))
    sizes = stats[:, cv2.CC_STAT_AREA]
    large = [label for label in range(1, number) if sizes[label] > _LEAST_AREA * labels.size][: _MOST_THINGS + 1]
    blobs: list[Mask] = []
    for label in sorted(large, key=lambda label: -sizes[label]):
        mask = labels == label
        near = _grown(mask, 15)
        owner = next((blob for blob in blobs if (blob & near).any() and blob.sum() > 3 * sizes[label]), None)
        if owner is None or shape_of(outline_of(mask)):
            blobs.append(mask)
        else:
            owner |= mask
    yield from blobs


def _filled(mask: Mask) -> Mask:
    outlines, _ = cv2.findContours(mask.astype(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)
    large = [each for each in outlines if cv2.contourArea(each) > _LEAST_AREA * mask.size] or [outline_of(mask)]
    return np.asarray(cv2.drawContours(np.zeros(mask.shape, np.uint8), large, -1, [1], cv2.FILLED)) > 0


def _things_in(
    blob: Mask, areas: NDArray[np.int32], pixels: NDArray[np.uint8], tones: NDArray[np.float32], ground: Mask
) -> list[Thing]:
    """A blob that is made of flat shapes is those shapes. Any other is one thing."""
    behind = np.median(tones[ground & (_grown(blob, 9))], axis=0)
    contrast = np.linalg.norm(tones - behind, axis=2) * blob
    painted = contrast > _EDGE
    whole = _thing(blob, painted, pixels, tones)
    if not (strong := contrast > min(3 * _EDGE, contrast.max() / 2)).any():
        return [whole]
    body = _filled(strong)  # without the ringing of a JPEG
    labels, sizes = np.unique(areas[body & (areas > 0)], return_counts=True)
    flat = [body & (areas == label) for label in labels[sizes > max(0.02 * body.sum(), 0.5 * _LEAST_AREA * body.size)]]
    # What no flat area covers may be an outline, but no detail.
    if not flat or body.sum() < 0.9 * strong.sum() or _grown(np.any(flat, axis=0), 21)[body].mean() < 0.95:
        return [whole]
    fills = [each for each in flat if not any(_is_outline(each, other) for other in flat if other is not each)]
    fills = [piece for fill in fills for piece in touching_shapes(fill)]
    if len(fills) > 1:
        shapes = [shape_of(outline_of(each), overlapped=True) for each in fills]
        parts = [_thing(_filled(each), each, pixels, tones, shape) for each, shape in zip(fills, shapes, strict=True)]
        return parts if all(shapes) else [whole]
    # The fill's edge is the cleaner where a shape meets a horizon.
    shape = shape_of(outline_of(body)) or shape_of(outline_of(fills[0]))
    if not shape or fills[0].sum() < 0.9 * _filled(fills[0]).sum():
        return [whole]
    return [_thing(body, fills[0] if painted[fills[0]].mean() > 0.5 else strong, pixels, tones, shape)]


def _grown(mask: Mask, width: int) -> Mask:
    return np.asarray(cv2.dilate(mask.astype(np.uint8), np.ones((width, width)))) > 0


def _is_outline(ring: Mask, fill: Mask) -> bool:
    """A ring around a fill of nearly its size is that shape's outline."""
    within = _filled(ring)
    return bool(within[fill].all() and _filled(fill).sum() > 0.65 * within.sum())


def _thing(mask: Mask, paint: Mask, pixels: NDArray[np.uint8], tones: NDArray[np.float32], shape: str = "") -> Thing:
    (x, y, width, height), (rows, columns) = cv2.boundingRect(mask.astype(np.uint8)), mask.shape
    inner = paint & (cv2.erode(mask.astype(np.uint8), np.ones((5, 5))) > 0)
    paint = inner if inner.any() else paint if paint.any() else mask
    tint = tones[paint].mean(axis=0)
    cut_out = np.where((_filled(mask) if shape else paint)[..., None], tint if shape else tones, np.float32(0))
    look = cv2.resize(cut_out[y : y + height, x : x + width], (10, 10), interpolation=cv2.INTER_AREA)
    box = rounded(x / columns, y / rows, (x + width) / columns, (y + height) / rows)
    return Thing(box, float(mask.mean()), shares(pixels[paint]), shape, "", np.asarray(look, np.float32), tint)
