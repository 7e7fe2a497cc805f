"""Draws flat shapes in plain colours, which never touch."""

import math
from collections.abc import Iterable
from itertools import product
from random import Random
from typing import NamedTuple

from PIL import Image, ImageDraw

SIDE = 512
COLOURS = {
    "red": "#e01b1b",
    "blue": "#1749e0",
    "green": "#149c34",
    "yellow": "#f7dc00",
    "purple": "#8322b8",
    "orange": "#ff8400",
    "pink": "#ff94c9",
    "brown": "#7a4a1e",
    "black": "#111111",
}
_FINE = 2  # a picture is drawn this much larger, and scaled down to smooth its edges
_Outline = list[tuple[float, float]]


def _around(corners: int, inner: float = 1.0) -> _Outline:
    """Every second corner lies at the `inner` radius."""
    polar = [(inner if step % 2 else 1.0, math.tau * step / corners) for step in range(corners)]
    return [(radius * math.sin(angle), -radius * math.cos(angle)) for radius, angle in polar]


def _heart() -> _Outline:
    def point(t: float) -> tuple[float, float]:
        height = 13 * math.cos(t) - 5 * math.cos(2 * t) - 2 * math.cos(3 * t) - math.cos(4 * t)
        return 16 * math.sin(t) ** 3 / 17, -(height + 2) / 17

    return [point(math.tau * step / 90) for step in range(90)]


def _crescent() -> _Outline:
    half = [math.pi * step / 40 for step in range(41)]
    outer, inner = ([(0.45 - width * math.sin(t), 0.9 * math.cos(t)) for t in half] for width in (1.15, 0.55))
    return outer + inner[::-1]


def _cross() -> _Outline:
    quarter = [(-0.28, -0.92), (0.28, -0.92), (0.28, -0.28)]
    turned = [complex(*corner) * 1j**turns for turns in range(4) for corner in quarter]
    return [(corner.real, corner.imag) for corner in turned]


SHAPES: dict[str, _Outline] = {
    "circle": _around(90),
    "square": [(-0.75, -0.75), (0.75, -0.75), (0.75, 0.75), (-0.75, 0.75)],
    "triangle": [(0, -0.85), (0.95, 0.8), (-0.95, 0.8)],
    "star": _around(10, 0.4),
    "heart": _heart(),
    "cross": _cross(),
    "arrow": [(-0.95, -0.25), (0.15, -0.25), (0.15, -0.7), (1, 0), (0.15, 0.7), (0.15, 0.25), (-0.95, 0.25)],
    "crescent": _crescent(),
    "hexagon": _around(6),
}


class Spot(NamedTuple):
    """A centre and a radius, as shares of the picture's side."""

    x: float
    y: float
    radius: float


def scattered(rng: Random, number: int, across: int) -> list[Spot]:
    """Each lies somewhere in a cell of its own, in a grid with that many cells `across`."""
    spots = []
    for column, row in rng.sample(list(product(range(across), repeat=2)), number):
        radius = rng.uniform(0.28, 0.38)
        x, y = (cell + 0.5 + rng.uniform(-1, 1) * (0.45 - radius) for cell in (column, row))
        spots.append(Spot(x / across, y / across, radius / across))
    return spots


def draw(things: Iterable[tuple[str, str, Spot]], *, lines: bool = False) -> Image.Image:
    """Each thing is a colour, a shape and its spot. `lines` divide the picture into three rows and three columns."""
    side = SIDE * _FINE
    picture = Image.new("RGB", (side, side), "white")
    pen = ImageDraw.Draw(picture)
    for at in (side / 3, 2 * side / 3) if lines else ():
        pen.line((at, 0, at, side), "lightgrey", 2 * _FINE)
        pen.line((0, at, side, at), "lightgrey", 2 * _FINE)
    for colour, shape, spot in things:
        corners = [((spot.x + spot.radius * x) * side, (spot.y + spot.radius * y) * side) for x, y in SHAPES[shape]]
        pen.polygon(corners, COLOURS[colour])
    return picture.reduce(_FINE)
