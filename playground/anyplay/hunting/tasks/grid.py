"""Colouring a grid of 3 × 3 cells, one cell a turn, as a drawing."""

from random import Random

from PIL import Image, ImageDraw

from anyplay.hunting.studio import Studio
from anyplay.hunting.task import Task
from anyplay.hunting.wording import CELLS
from anyplay_sessions.dialogue import Draft, Expectation
from anyplay_sessions.parts import Modality, Parts, Text

_MARKS = {"red": "r", "green": "g"}
_MARGIN, _CELL = 31, 150


def empty_grid() -> Image.Image:
    start, end = _MARGIN, _MARGIN + 3 * _CELL
    picture = Image.new("RGB", (start + end, start + end), "white")
    pen = ImageDraw.Draw(picture)
    for at in range(start, end + 1, _CELL):
        pen.line((at, start, at, end), "black", 2)
        pen.line((start, at, end, at), "black", 2)
    return picture


def make(rng: Random, turns: int, studio: Studio) -> list[Draft]:
    cells, steps = ["0"] * len(CELLS), list[Draft]()
    for place in rng.sample(range(len(CELLS)), turns):
        colour = rng.choice(list(_MARKS))
        cells[place] = _MARKS[colour]
        order = (
            f"fill the {CELLS[place]} cell with {colour}. Leave the other cells as they are, and draw the whole grid."
        )
        parts: Parts = (Text(f"Now also {order}"),)
        if not steps:
            parts = (Text(f"In this grid of 3 × 3 white cells, {order}"), studio.picture(empty_grid()))
        steps.append(Draft(parts, Expectation(wanted={Modality.IMAGE: 1}, grid="".join(cells), needed=True)))
    return steps


TASK = Task(
    "grid",
    "Colouring a grid step by step, as a drawing.",
    make,
    sizes=(2, 3, 4, 5, 7, 9),
    unit="step",
    can="colours a grid for up to {}",
    cannot="cannot colour a grid for {}",
    takes=Modality.IMAGE,
    gives=Modality.IMAGE,
    chance=0.0,
)
