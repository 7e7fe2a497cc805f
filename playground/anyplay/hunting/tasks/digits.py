"""The digits that an earlier recording spoke."""

from random import Random

from anyplay.hunting.studio import Studio
from anyplay.hunting.task import Task, question
from anyplay_sessions.dialogue import Draft
from anyplay_sessions.parts import Modality

_WORDS = ("zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine")


def make(rng: Random, length: int, studio: Studio) -> list[Draft]:
    firsts = rng.sample(range(10), 4)
    digits = [rng.choice(firsts), *rng.choices(range(10), k=length - 1)]
    # The options differ in one place only, so none is closer to the others than the rest are.
    place = rng.randrange(1, length)
    versions = [[*digits[:place], digit, *digits[place + 1 :]] for digit in rng.sample(range(10), 4)]
    options, spoken = [" ".join(map(str, version)) for version in versions], rng.randrange(4)
    recording = studio.recording([_WORDS[digit] for digit in versions[spoken]])
    return [
        question(rng, "Which digit is spoken first in this recording?", firsts, digits[0], recording),
        question(rng, "Which digits were spoken in the recording, from first to last?", options, options[spoken]),
    ]


TASK = Task(
    "digits",
    "The digits that an earlier recording spoke.",
    make,
    sizes=(2, 3, 4, 6, 9, 14),
    unit="digit",
    can="hears up to {}",
    cannot="cannot hear {}",
    takes=Modality.AUDIO,
    spoken=_WORDS,
)
