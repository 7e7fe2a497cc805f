"""A fact from the first turn, after turns that tell of other things in the same places."""

from random import Random

from anyplay.hunting.studio import Studio
from anyplay.hunting.task import Task, question, telling
from anyplay.hunting.wording import HIDING_PLACES, THINGS, whereabouts
from anyplay_sessions.dialogue import Draft

_OTHER_THINGS = ("map", "comb", "cup", "glove", "marble", "ribbon", "leaf", "torch", "sock", "cork", "badge", "bell")


def make(rng: Random, distractions: int, studio: Studio) -> list[Draft]:
    places = dict(zip(rng.sample(THINGS, 4), rng.sample(HIDING_PLACES, 4), strict=True))
    options, asked = list(places.values()), rng.choice(list(places))
    steps = [telling(rng, f"Remember this. {whereabouts(rng, places)}", needed=True)]
    for other in rng.sample(_OTHER_THINGS, distractions):
        steps.append(telling(rng, whereabouts(rng, {other: rng.choice(options)}), needed=False))
    return [*steps, question(rng, f"Where is the {asked}?", options, places[asked])]


TASK = Task(
    "recall",
    "A fact from the first turn, after distracting turns.",
    make,
    sizes=(1, 2, 3, 5, 8, 12),
    unit="turn",
    can="remembers across {}",
    cannot="cannot remember across {}",
    limit="forgets after {}",
)
