"""Checks one fact against one picture."""

import operator
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import permutations, product

from anyplay.scoring.judges.pictures.colours import has_colour, main_colour
from anyplay.scoring.judges.pictures.eyes import is_there
from anyplay.scoring.judges.pictures.facts import BACKGROUND, OTHERS, PICTURE, Fact, number_in
from anyplay.scoring.judges.pictures.finding import Phrase, Picture, decided
from anyplay.scoring.judges.pictures.places import (
    LINES,
    agreed,
    all_of,
    any_of,
    is_at,
    is_between,
    is_in_line,
    is_place,
    place_of,
    relates,
)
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
        case "ask" if picture.is_geometric and not picture.eyes.large:
            return Finding(None, "This cannot be measured, and a small vision model only guesses about shapes.")
        case "ask":
            return await _asked(picture, first)
        case "at" if not is_place(fact.names[1]):
            return await check(picture, Fact("ask", (f"Is the {first} on or at the {fact.names[1]}?",)))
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
    return await _place(picture, fact)


async def _asked(picture: Picture, question: str) -> Finding:
    chance = await picture.eyes.chance(question)
    return Finding(decided(chance), f"Asked “{question}”, the chance of Yes is {chance:.2f}.")


async def presence(picture: Picture, words: str) -> Finding:
    phrase = Phrase.of(words)
    question = is_there(words)
    if not picture.is_plain:
        return await _asked(picture, question)
    if (found := await picture.find(words)).sure:
        return Finding(True, f"Found {len(found.sure)}.", found.sure)
    is_measured = phrase.is_any or (picture.is_geometric and phrase.noun in SHAPES)
    if not found.unsure and (is_measured or (phrase.colour and (await picture.find(phrase.noun)).sure)):
        return Finding(False, "Found none.")
    # It may be a part of a thing, or of the ground, or be built from several shapes.
    asked = await picture.eyes.chance(question)
    if found.unsure:
        return Finding(decided(asked), f"Something may be one; the chance of Yes is {asked:.2f}.", found.unsure)
    if asked < 0.5:
        return Finding(False, "Found none.")
    return Finding(None, f"Found none standing apart, but the chance of Yes to “{question}” is {asked:.2f}.")


async def number_of(picture: Picture, words: str) -> tuple[range, Sequence[Thing]]:
    """The numbers that there may be."""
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
        return Finding(False if picture.is_geometric else None, f"Found no {words}.")
    said = await picture.eyes.answer(f"What color is the {noun}?")
    return Finding(await picture.has_colour(None, colour, noun), f"Asked its colour, the answer is “{said}”.")


async def _one_colour(picture: Picture, words: str) -> Finding:
    things = (await picture.find(words)).sure
    if not (things and picture.is_plain):
        return Finding(None, "Their colours could not be measured.")
    return Finding(all(thing.has_colour_of(things[0]) for thing in things), f"Measured {colours_of(things)}.", things)


async def _place(picture: Picture, fact: Fact) -> Finding:
    groups: list[Sequence[Thing]] = []
    for words in fact.names[:1] if fact.kind == "at" else fact.names:
        if words.startswith(OTHERS[:-1]) and groups and picture.is_plain:
            groups.append([thing for thing in picture.scene.things or () if thing not in groups[0]])
        elif things := (await picture.find(words)).sure:
            groups.append(things)
        elif (await presence(picture, words)).holds is False:
            # Shapes may be meant as anything, so only a missing shape is surely missing.
            is_sure = not picture.is_geometric or Phrase.of(words).noun in SHAPES or Phrase.of(words).is_any
            return Finding(False if is_sure else None, f"Found no {words}.")
        elif fact.kind in ("on", "inside") and not picture.is_geometric:  # what holds a thing is seldom a thing
            word = "on" if fact.kind == "on" else "in"
            return await _asked(picture, f"Is the {fact.names[0]} {word} the {fact.names[1]}?")
        else:
            return Finding(None, f"The {words} could not be located.")
    subjects, *others = groups
    if fact.kind == "at" and fact.names[1] in LINES:
        holds = is_in_line(subjects, fact.names[1])
    elif fact.kind == "at":
        holds = agreed(is_at(thing, fact.names[1]) for thing in subjects)
    elif fact.kind == "between":
        ends = list(product(*others) if others[0] != others[1] else permutations(others[0], 2))
        holds = any(is_between(thing, *pair) for thing in subjects for pair in ends)
    else:
        combine = all_of if fact.names[1].startswith(OTHERS[:-1]) else agreed if fact.kind != "beside" else any_of
        pairs = [(one, other) for one, other in product(subjects, others[0]) if one.box != other.box]
        holds = combine(relates(fact.kind, *pair) for pair in pairs) if pairs else None
    places = [
        f"{words}: {listed(list(dict.fromkeys(map(place_of, group))))}"
        for words, group in zip(fact.names, groups, strict=False)
        if group
    ]
    return Finding(holds, f"Found {'; '.join(places)}.", [thing for group in groups for thing in group])
