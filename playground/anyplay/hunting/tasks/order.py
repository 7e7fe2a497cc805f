"""The order in which shapes appeared in an earlier video."""

from random import Random

from anyplay.hunting.drawing import COLOURS, SHAPES, Spot, draw
from anyplay.hunting.studio import Studio
from anyplay.hunting.task import Task, options_from, question
from anyplay_sessions.dialogue import Draft
from anyplay_sessions.parts import Modality

_ORDINALS = ("first", "second", "third", "fourth", "fifth", "sixth", "seventh", "eighth")
_RATE = 4  # frames a second; each shape stays for a second


def make(rng: Random, events: int, studio: Studio) -> list[Draft]:
    from anyplay_sessions.media import video

    colours, shapes = rng.sample(list(COLOURS), 4), rng.sample(list(SHAPES), events)
    colour, asked = rng.choice(colours), rng.randrange(events)
    pictures = [draw([(colour, shape, Spot(0.5, 0.5, 0.3))]) for shape in shapes]
    frames = [picture for picture in pictures for _ in range(_RATE)]
    film = studio.file("video.mp4", lambda path: video.write(frames, path, _RATE))
    options = options_from(rng, shapes[asked], shapes, list(SHAPES))
    return [
        question(rng, "This video shows one shape after another. What colour are they?", colours, colour, film),
        question(rng, f"Which shape came {_ORDINALS[asked]} in the video that I showed you?", options, shapes[asked]),
    ]


TASK = Task(
    "order",
    "The order of events in an earlier video.",
    make,
    sizes=(2, 3, 4, 5, 6, 8),
    unit="event",
    can="orders up to {} of a video",
    cannot="cannot order {} of a video",
    takes=Modality.VIDEO,
)
