"""The colour of one shape among several in an earlier picture."""

from random import Random

from anyplay.hunting.drawing import COLOURS, SHAPES, draw, scattered
from anyplay.hunting.studio import Studio
from anyplay.hunting.task import Task, options_from, question
from anyplay_sessions.dialogue import Draft
from anyplay_sessions.parts import Modality


def make(rng: Random, number: int, studio: Studio) -> list[Draft]:
    colours, shapes = rng.sample(list(COLOURS), number), rng.sample(list(SHAPES), number)
    picture = studio.picture(draw(zip(colours, shapes, scattered(rng, number, 3), strict=True)))
    absent = [shape for shape in SHAPES if shape not in shapes]
    seen, options = shapes[-1], options_from(rng, colours[0], colours, list(COLOURS))
    return [
        question(rng, "Which of these shapes is in this picture?", [seen, *rng.sample(absent, 3)], seen, picture),
        question(rng, f"What colour was the {shapes[0]} in the picture that I showed you?", options, colours[0]),
    ]


TASK = Task(
    "colour",
    "The colour of one shape among several in an earlier picture.",
    make,
    sizes=(1, 2, 3, 4, 5, 6),
    unit="shape",
    can="tells colours with up to {}",
    cannot="cannot tell the colour of {}",
    takes=Modality.IMAGE,
)
