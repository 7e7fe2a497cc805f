"""Finds the things that words such as "small red circle" name in a picture."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from anyplay.scoring.judges.pictures.colours import colours_in, has_colour, is_colour_word, names_for
from anyplay.scoring.judges.pictures.eyes import Eyes, indefinite, is_there
from anyplay.scoring.judges.pictures.facts import ANYTHING
from anyplay.scoring.judges.pictures.scene import Scene, Thing
from anyplay.scoring.judges.pictures.shapes import SHAPES

_FIRST: dict[str, Callable[[Thing], float]] = {  # what each of these words picks is least by its measure
    "left": lambda thing: thing.centre[0],
    "right": lambda thing: -thing.centre[0],
    "top": lambda thing: thing.centre[1],
    "bottom": lambda thing: -thing.centre[1],
    "middle": lambda thing: abs(thing.centre[0] - 0.5) + abs(thing.centre[1] - 0.5),
    "small": lambda thing: thing.area**0.5,
    "big": lambda thing: -(thing.area**0.5),
    "large": lambda thing: -(thing.area**0.5),
}
_ANY = (ANYTHING, "shape", "object", "item", "figure")
_ALSO = {"square": ("rectangle",), "diamond": ("rhombus",), "oval": ("ellipse",)}
_MOST_LOOKS = 10  # unlike things that are named one by one; each takes a second
_UNRELATED = -10.5  # log-odds
SURE = 0.8


@dataclass(frozen=True)
class Phrase:
    """A noun, with the words before it that can be measured."""

    noun: str
    colour: str = ""
    pick: str = ""

    @classmethod
    def of(cls, words: str) -> "Phrase":
        rest, colour, pick = words.split(), "", ""
        while len(rest) > 1:
            if (word := rest[0].removesuffix("most")) in _FIRST:
                pick = word
            elif is_colour_word(word):
                colour = word
            else:
                break
            del rest[0]
        return cls(" ".join(rest), colour, pick)

    @property
    def is_any(self) -> bool:
        return self.noun.removesuffix("s") in _ANY


@dataclass(frozen=True)
class Found:
    """The things that are what was sought, and those that may be."""

    sure: Sequence[Thing] = ()
    unsure: Sequence[Thing] = ()


def decided(chance: float) -> bool | None:
    return True if chance >= SURE else False if chance <= 1 - SURE else None


class Picture:
    """A picture with the means to search it."""

    def __init__(self, scene: Scene, eyes: Eyes) -> None:
        self.scene, self.eyes = scene, eyes

    @property
    def is_plain(self) -> bool:
        return self.scene.things is not None

    @property
    def is_geometric(self) -> bool:
        return self.scene.things is not None and all(thing.shape for thing in self.scene.things)

    async def find(self, words: str) -> Found:
        phrase = Phrase.of(words)
        verdicts = await (self._on_ground(phrase) if self.is_plain else self._in_photo(phrase))
        for thing, verdict in verdicts.items() if phrase.colour else ():
            if verdict is not False and (is_so := await self.has_colour(thing, phrase.colour, phrase.noun)) is not True:
                verdicts[thing] = is_so
        sure, unsure = ([thing for thing in verdicts if verdicts[thing] is each] for each in (True, None))
        if phrase.pick and sure:
            measure = _FIRST[phrase.pick]
            sure = [thing for thing in sure if measure(thing) < min(map(measure, sure)) + 0.03]
        return Found(sure, unsure)

    async def has_colour(self, thing: Thing | None, colour: str, noun: str) -> bool | None:
        """Measured where the thing stands alone. Without a `thing`, the whole picture is asked about the noun."""
        if thing and thing.colours and (is_so := has_colour(thing.colours, colour)) is not None:
            return is_so
        box, noun = thing.box if thing else None, "object" if noun == ANYTHING else noun
        said = await self.eyes.answer(f"What color is the {noun}?", box)
        if names_for(colour) & colours_in(said):
            return True
        chance = await self.eyes.chance(f"Is the {noun} {colour}?", box)
        return False if chance < 0.5 else None

    async def _on_ground(self, phrase: Phrase) -> dict[Thing, bool | None]:
        things = self.scene.things or ()
        if phrase.is_any:
            return dict.fromkeys(things, True)
        verdicts: dict[Thing, bool | None] = {}
        named: list[Thing] = []
        for thing in things:
            if twin := next((other for other in named if other.looks_like(thing)), None):
                verdicts[thing] = verdicts[twin]
            elif thing.shape and (phrase.noun.removesuffix("s") in SHAPES or phrase.noun in _ALSO.get(thing.shape, ())):
                verdicts[thing] = phrase.noun.removesuffix("s") in (thing.shape, *_ALSO.get(thing.shape, ()))
            elif len(named) < _MOST_LOOKS:
                verdicts[thing] = await self._is(thing, phrase.noun)
                named.append(thing)
            else:
                verdicts[thing] = None
        if len(named) < _MOST_LOOKS and any(verdicts.values()):  # beside a clear one, a doubtful one is something else
            return {thing: bool(verdict) for thing, verdict in verdicts.items()}
        return verdicts

    async def _is(self, thing: Thing, noun: str) -> bool | None:
        """The noun must fit the thing about as well as the name that it is given unprompted."""
        name = thing.shape or await self.eyes.answer("What is this?", thing.box)
        if noun == name or (thing.shape and await self.eyes.is_kind_of(name, noun)):
            return True
        if (fit := await self.eyes.match(f"This is {indefinite(noun)}.", thing.box)) < _UNRELATED:
            return False
        own = await self.eyes.match(f"This is {indefinite(name)}.", thing.box)
        if own > fit - 3 and await self.eyes.is_kind_of(name, noun):  # unless the name itself fits badly
            return True
        if fit > max(own - 1.5, -7):
            return None if thing.shape else True
        return False if fit < max(own - 3, -8) else None

    async def _in_photo(self, phrase: Phrase) -> dict[Thing, bool | None]:
        verdicts: dict[Thing, bool | None] = {}
        for thing, chance in await self.eyes.detected():
            if phrase.is_any or await self.eyes.is_kind_of(thing.name, phrase.noun):
                verdicts[thing] = True if chance > 0.9 else None
            elif await self.eyes.is_kind_of(phrase.noun, thing.name):  # a person may be the woman that is sought
                is_it = decided(await self.eyes.chance(f"Is this {indefinite(phrase.noun)}?", thing.box))
                verdicts[thing] = is_it if chance > 0.9 else is_it and None
        # The detector calls what it does not know by the nearest name that it has.
        if verdicts and not phrase.is_any and await self.eyes.chance(is_there(phrase.noun)) < 0.5:
            return {}
        return verdicts
