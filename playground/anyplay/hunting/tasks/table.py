"""One value of an earlier table."""

from random import Random

from anyplay.hunting.studio import Studio
from anyplay.hunting.task import Task, question
from anyplay_sessions.dialogue import Draft
from anyplay_sessions.parts import Modality, Part

_COLUMNS = ("weight", "height", "price")


def make(rng: Random, rows: int, studio: Studio) -> list[Draft]:
    crates = rng.sample(range(1000, 10_000), rows)
    numbers = iter(rng.sample(range(100, 1000), rows * len(_COLUMNS)))
    values = {crate: {column: next(numbers) for column in _COLUMNS} for crate in crates}
    lines = [("crate", *_COLUMNS), *((crate, *values[crate].values()) for crate in crates)]
    text = "".join(",".join(map(str, line)) + "\n" for line in lines)
    table = studio.file("table.csv", lambda path: path.write_bytes(text.encode()))

    def look_up(column: str, where: str, shown: Part | None = None) -> Draft:
        rivals = rng.sample(crates, 4)
        options = [values[crate][column] for crate in rivals]
        return question(rng, f"What is the {column} of crate {rivals[0]} in {where}?", options, options[0], shown)

    first, second = rng.sample(_COLUMNS, 2)
    return [look_up(first, "this table", table), look_up(second, "the table that I gave you")]


TASK = Task(
    "table",
    "One value of an earlier table.",
    make,
    sizes=(4, 8, 16, 32, 64, 128),
    unit="row",
    can="reads tables of up to {}",
    cannot="cannot read a table of {}",
    takes=Modality.DOCUMENT,
)
