"""What a task is: a program that writes a dialogue of a given size, whose every turn has a certain answer."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from random import Random

from msgspec.structs import replace

from anyplay.hunting.studio import Studio
from anyplay_sessions.dialogue import Draft, Expectation
from anyplay_sessions.parts import Modality, Part, Text
from anyplay_sessions.wording import count

LEVELS = range(1, 7)
LETTERS = "ABCD"


@dataclass(frozen=True)
class Task:
    """A kind of dialogue. Its last turn is the one that tests the ability."""

    name: str
    about: str
    make: Callable[[Random, int, Studio], list[Draft]]  # takes a level's size
    sizes: tuple[int, int, int, int, int, int]  # one for each level
    unit: str  # what a size counts; empty if the phrases say it
    can: str  # these three are phrases with a gap for a size
    cannot: str
    limit: str = ""  # in place of `can`, where the next level is known to break
    takes: Modality = Modality.TEXT
    gives: Modality = Modality.TEXT
    chance: float = 1 / len(LETTERS)
    spoken: tuple[str, ...] = ()  # the words that the studio must be able to say

    def size(self, level: int) -> int:
        return self.sizes[level - 1]

    def amount(self, level: int) -> str:
        return count(self.size(level), self.unit) if self.unit else str(self.size(level))


def question(rng: Random, stem: str, options: Sequence[object], answer: object, shown: Part | None = None) -> Draft:
    """A turn with shuffled options. What it has `shown`, such as a picture, is what the last turn asks about.

    No option gives itself away if the options are drawn first, and the answer is then drawn from them.
    """
    if len(set(options)) != len(LETTERS) or answer not in options:
        raise ValueError(f"A question needs {len(LETTERS)} different options, of which one is the answer.")
    shuffled = rng.sample(list(options), len(LETTERS))
    lines = [stem, *(f"{letter}. {option}" for letter, option in zip(LETTERS, shuffled, strict=True))]
    text = Text("\n".join([*lines, "Answer with the letter alone."]))
    expectation = Expectation(answer=LETTERS[shuffled.index(answer)], needed=bool(shown))
    return Draft((text, shown) if shown else (text,), expectation)


def options_from(rng: Random, answer: str, present: Sequence[str], pool: Sequence[str]) -> list[str]:
    """The answer and its rivals. Those that are present too come first, so that spotting one is not enough."""
    rivals = [each for each in present if each != answer]
    absent = [each for each in pool if each != answer and each not in present]
    return [answer, *rng.sample(rivals, len(rivals)), *rng.sample(absent, len(absent))][: len(LETTERS)]


def telling(rng: Random, words: str, shown: Part | None = None, *, needed: bool) -> Draft:
    """A turn that tells something. It ends in an easy sum, which gives it a short and certain reply.

    It is `needed` if the last turn cannot be answered without it.
    """
    lowest = rng.randint(4, 14)
    options = range(lowest, lowest + len(LETTERS))
    total, term = rng.choice(options), rng.randint(1, 3)
    stem = f"{words}\nMeanwhile, what is {total - term} + {term}?"
    turn = question(rng, stem, options, total, shown)
    return replace(turn, expectation=replace(turn.expectation, needed=needed))
