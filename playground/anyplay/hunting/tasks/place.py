"""Where one shape among several stood in an earlier picture."""

from random import Random

from anyplay.hunting.drawing import COLOURS, SHAPES, Spot, draw
from anyplay.hunting.studio import Studio
from anyplay.hunting.task import Task, options_from, question
from anyplay.hunting.wording import CELLS
from anyplay_sessions.dialogue import Draft
from anyplay_sessions.parts import Modality


def make(rng: Random, number: int, studio: Studio) -> list[Draft]:
    colours, shapes, cells = (rng.sample(list(pool), number) for pool in (COLOURS, SHAPES, CELLS))
    places = [divmod(CELLS.index(cell), 3) for cell in cells]
    spots = [Spot((column + 0.5) / 3, (row + 0.5) / 3, rng.uniform(0.1, 0.13)) for row, column in places]
    picture = studio.picture(draw(zip(colours, shapes, spots, strict=True), lines=True))
    hues, options = options_from(rng, colours[0], colours, list(COLOURS)), options_from(rng, cells[0], cells, CELLS)
    return [
        question(rng, f"What colour is the {shapes[0]} in this picture?", hues, colours[0], picture),
        question(rng, f"Where was the {shapes[0]} in the picture that I showed you?", options, cells[0]),
    ]


TASK = Task(
    "place",
    "Where one shape among several stood in an earlier picture.",
    make,
    sizes=(1, 2, 3, 5, 7, 9),
    unit="shape",
    can="tells places with up to {}",
    cannot="cannot tell the place of {}",
    takes=Modality.IMAGE,
)
