"""How many shapes an earlier picture had."""

from random import Random

from anyplay.hunting.drawing import COLOURS, draw, scattered
from anyplay.hunting.studio import Studio
from anyplay.hunting.task import Task, question
from anyplay_sessions.dialogue import Draft
from anyplay_sessions.parts import Modality


def make(rng: Random, most: int, studio: Studio) -> list[Draft]:
    numbers, colours = range(most - 3, most + 1), rng.sample(list(COLOURS), 4)
    number, colour = rng.choice(numbers), rng.choice(colours)
    shape = rng.choice(["circle", "square", "triangle", "star", "heart"])
    picture = draw((colour, shape, spot) for spot in scattered(rng, number, 3 if most < 7 else 5))
    return [
        question(rng, f"What colour is every {shape} in this picture?", colours, colour, studio.picture(picture)),
        question(rng, f"How many {shape}s were in the picture that I showed you?", numbers, number),
    ]


TASK = Task(
    "count",
    "How many shapes an earlier picture had.",
    make,
    sizes=(4, 6, 8, 10, 13, 16),
    unit="",
    can="counts up to {}",
    cannot="cannot count up to {}",
    takes=Modality.IMAGE,
)
