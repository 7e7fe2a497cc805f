"""The last version of a fact that is corrected again and again."""

from random import Random

from anyplay.hunting.studio import Studio
from anyplay.hunting.task import Task, question, telling
from anyplay.hunting.wording import HIDING_PLACES, THINGS, whereabouts
from anyplay_sessions.dialogue import Draft


def make(rng: Random, corrections: int, studio: Studio) -> list[Draft]:
    things, places, steps = rng.sample(THINGS, 4), rng.sample(HIDING_PLACES, 4), []
    for version in range(corrections + 1):
        # Every thing moves and every place is named once, so the one named last or most is no better a guess.
        shift = rng.randint(1, 3)
        places = places[shift:] + places[:shift]
        opening = "That was wrong, so let me correct it." if version else "Remember this."
        facts = whereabouts(rng, dict(zip(things, places, strict=True)))
        steps.append(telling(rng, f"{opening} {facts}", needed=version == corrections))
    return [*steps, question(rng, f"Where is the {things[0]}?", places, places[0])]


TASK = Task(
    "correction",
    "The last version of a fact that is later corrected.",
    make,
    sizes=(1, 2, 3, 5, 8, 12),
    unit="correction",
    can="follows up to {}",
    cannot="cannot follow {}",
)
