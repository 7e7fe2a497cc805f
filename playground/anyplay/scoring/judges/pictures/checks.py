"""Checks a fact about what is in a picture, how many, and in what colour."""

import operator
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product

from anyplay.scoring.judges.pictures.colours import has_colour, main_colour
from anyplay.scoring.judges.pictures.eyes import is_there
from anyplay.scoring.judges.pictures.facts import BACKGROUND, PICTURE, Fact, number_in
from anyplay.scoring.judges.pictures.finding import Phrase, Picture, decided
from anyplay.scoring.judges.pictures.places import LINES, agreed, all_of, lines_of
from anyplay.scoring.judges.pictures.scene import Thing
from anyplay.scoring.judges.pictures.shapes import SHAPES
from anyplay_sessions.wording import listed

_COMPARISONS = {"=": operator.eq, ">": operator.gt, "<": operator.lt, ">=": operator.ge, "<=": operator.le}
_MANY = 99
_COUNTED_BY_EYE = 2  # a small vision model miscounts more


@dataclass(frozen=True)
class Finding:
    """Whether a fact holds, or None if that cannot be told, with what was seen."""

    holds: bool | None
    seen: str
    things: Sequence[Thing] = ()


async def check(picture: Picture, fact: Fact) -> Finding:
    """Leaves aside whether the fact is denied."""
    first = fact.names[0]
    match fact.kind:
        case "has" if first == PICTURE:
            return Finding(None, "That is true of any picture.")
        case "has":
            return await presence(picture, first)
        case "count":
            return await _count(picture, fact)
        case "colour":
            return await _colour(picture, first, fact.names[1])
        case "one_colour":
            return await _one_colour(picture, first)
    return await asked(picture, first)


async def asked(picture: Picture, question: str) -> Finding:
    if picture.is_geometric and not picture.eyes.large:
        return Finding(None, "This cannot be measured, and a small vision model only guesses about shapes.")
    chance = await picture.eyes.chance(question)
    return Finding(decided(chance), f"Asked “{question}”, the chance of Yes is {chance:.2f}.")


async def presence(picture: Picture, words: str) -> Finding:
    phrase = Phrase.of(words)
    question = is_there(words)
    if not picture.is_plain:
        return await asked(picture, question)
    if (found := await picture.find(words)).sure:
        return Finding(True, f"Found {len(found.sure)}.", found.sure)
    is_measured = phrase.is_any or (picture.is_geometric and phrase.noun in SHAPES)
    if not found.unsure and (is_measured or (phrase.colour and (await picture.find(phrase.noun)).sure)):
        return Finding(False, "Found none.")
    # It may be a part of a thing, or of the ground, or be built from several shapes.
    chance = await picture.eyes.chance(question)
    if found.unsure:
        return Finding(decided(chance), f"Something may be one; the chance of Yes is {chance:.2f}.", found.unsure)
    if chance < 0.5:
        return Finding(False, "Found none.")
    return Finding(None, f"Found none standing apart, but the chance of Yes to “{question}” is {chance:.2f}.")


def missing(picture: Picture, words: str) -> Finding:
    """For a fact about something that is not there. Shapes may be meant as anything but another shape."""
    phrase = Phrase.of(words)
    is_sure = not picture.is_geometric or phrase.noun in SHAPES or phrase.is_any
    return Finding(False if is_sure else None, f"Found no {words}.")


async def number_of(picture: Picture, words: str) -> tuple[range, Sequence[Thing]]:
    """The numbers that there may be."""
    things = picture.scene.things
    if words in LINES and things and (picture.is_geometric or not (await picture.find(words)).sure):
        lines = len(lines_of(things, words))
        return range(lines, lines + 1), things
    found = await picture.find(words)
    least, most = len(found.sure), len(found.sure) + len(found.unsure)
    if not least and (is_seen := (await presence(picture, words)).holds) is False:
        return range(1), ()
    if picture.is_plain and least:
        return range(least, most + 1), found.sure
    said = await picture.eyes.answer(f"How many {words}s are there?")
    guess = number_in(said.strip(". "))
    if least and guess is not None:
        return (
            range(guess, guess + 1) if least <= guess <= most else range(min(least, guess), max(most, guess) + 1)
        ), found.sure
    if not least and is_seen and guess and (guess <= _COUNTED_BY_EYE or picture.eyes.large):
        return range(guess, guess + 1), ()
    return range(least or int(bool(is_seen)), _MANY), found.sure


def counted(numbers: range) -> str:
    if len(numbers) == 1:
        return str(numbers[0])
    return f"{numbers[0]} or more" if numbers.stop == _MANY else f"{numbers[0]} to {numbers[-1]}"


async def _count(picture: Picture, fact: Fact) -> Finding:
    numbers, things = await number_of(picture, fact.names[0])
    seen = f"Counted {counted(numbers)}"
    if fact.number is None:
        others, more = await number_of(picture, fact.names[1])
        seen, things = f"{seen} and {counted(others)}", [*things, *more]
    else:
        others = range(fact.number, fact.number + 1)
    return Finding(
        agreed(_COMPARISONS[fact.comparison](*pair) for pair in product(numbers, others)), f"{seen}.", things
    )


def colours_of(things: Sequence[Thing]) -> str:
    return listed(list(dict.fromkeys(main_colour(thing.colours) for thing in things if thing.colours)))


async def _colour(picture: Picture, words: str, colour: str) -> Finding:
    noun, ground = Phrase.of(words).noun, picture.scene.ground
    if noun == BACKGROUND and ground and ground.colours and (is_so := has_colour(ground.colours, colour)) is not None:
        return Finding(is_so, f"It is mostly {colours_of([ground])}.")
    if picture.is_plain and noun not in (BACKGROUND, PICTURE) and (things := (await picture.find(words)).sure):
        verdicts = [await picture.has_colour(thing, colour, noun) for thing in things]
        return Finding(all_of(verdicts), f"Measured {colours_of(things)}.", things)
    if noun not in (BACKGROUND, PICTURE) and (await presence(picture, words)).holds is False:
        return missing(picture, words) if picture.is_geometric else Finding(None, f"Found no {words}.")
    said = await picture.eyes.answer(f"What color is the {noun}?")
    return Finding(await picture.has_colour(None, colour, noun), f"Asked its colour, the answer is “{said}”.")


async def _one_colour(picture: Picture, words: str) -> Finding:
    things = (await picture.find(words)).sure
    if not (things and picture.is_plain):
        return Finding(None, "Their colours could not be measured.")
    return Finding(all(thing.has_colour_of(things[0]) for thing in things), f"Measured {colours_of(things)}.", things)
