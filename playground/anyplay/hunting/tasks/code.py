"""What an earlier program prints."""

from random import Random

from anyplay.hunting.studio import Studio
from anyplay.hunting.task import Task, question
from anyplay_sessions.dialogue import Draft
from anyplay_sessions.parts import Code, Modality

_NAMES = ("w", "x", "y", "z")


def _change(rng: Random, name: str, values: dict[str, int]) -> tuple[str, int]:
    """An expression for the variable's next value, and that value. No two variables are ever equal."""
    own, others = values[name], [other for other in values if other != name]
    terms = {str(number): number for number in range(1, 10)} | {other: values[other] for other in others}
    changes = [(f"{name} + {term}", own + value) for term, value in terms.items()]
    changes += [(f"{name} - {term}", own - value) for term, value in terms.items()]
    changes += [(f"{name} * {factor}", own * factor) for factor in (2, 3)]
    return rng.choice([(text, value) for text, value in changes if 0 < value < 100 and value not in values.values()])


def make(rng: Random, rounds: int, studio: Studio) -> list[Draft]:
    starts = dict(zip(_NAMES, rng.sample(range(1, 10), 4), strict=True))
    values, lines = dict(starts), [f"{name} = {value}" for name, value in starts.items()]
    for _ in range(rounds):
        for name in rng.sample(_NAMES, 4):
            expression, values[name] = _change(rng, name, values)
            lines.append(f"{name} = {expression}")
    # The options are the four variables' last values, so each is as likely as the others.
    named, printed = rng.choice(_NAMES), rng.choice(_NAMES)
    program = Code("\n".join([*lines, f"print({printed})\n"]), "python")
    return [
        question(
            rng, f"Which value does this program give {named} first?", list(starts.values()), starts[named], program
        ),
        question(rng, "What does the program that I gave you print?", list(values.values()), values[printed]),
    ]


TASK = Task(
    "code",
    "What an earlier program prints.",
    make,
    sizes=(1, 2, 3, 5, 8, 12),
    unit="change",
    can="traces up to {} of a variable",
    cannot="cannot trace {} of a variable",
    takes=Modality.CODE,
)
