"""Checks a fact about where things are in a picture."""

import math
import re
from collections.abc import Sequence
from itertools import permutations, product

from anyplay.scoring.judges.pictures import places
from anyplay.scoring.judges.pictures.checks import Finding, asked, missing, presence
from anyplay.scoring.judges.pictures.facts import BACKGROUND, OTHERS, Fact
from anyplay.scoring.judges.pictures.finding import Picture
from anyplay.scoring.judges.pictures.places import DIRECTIONS, LINES, agreed, all_of, any_of, beyond
from anyplay.scoring.judges.pictures.scene import Thing
from anyplay_sessions.wording import listed

_NEED_ALL = ("empty", "nth", "nearest", "farthest")
_NOT_ALL_FOUND = "That takes every thing of the picture, and in a photo only some can be found."
_BY_CENTRES = ("at", "between", "order", "left", "right", "above", "below")  # a rough box will do
_OTHER = OTHERS[:-1]
_APART = 0.02  # of a side, for one thing to come after another
_DEPTH = re.compile(r"\b(front|back|behind|foreground|background)\b")

Group = Sequence[Thing]


async def check(picture: Picture, fact: Fact) -> Finding:
    """Leaves aside whether the fact is denied."""
    everything, last = picture.scene.things or (), fact.names[-1]
    if fact.kind == "front" or (fact.kind == "at" and _DEPTH.search(last)):
        return Finding(None, "Depth cannot be measured.")
    if fact.kind in _NEED_ALL and not picture.is_plain:
        return Finding(None, _NOT_ALL_FOUND)
    if fact.kind in ("at", "empty") and not places.is_place(last):
        if fact.kind == "empty" or places.directions_in(last):  # a small vision model guesses about sides
            return Finding(None, f"The {last} could not be located.")
        return await asked(picture, f"Is the {fact.names[0]} on or at the {last}?")
    if fact.kind == "empty":
        there = [thing for thing in everything if places.is_at(thing, last) is not False]
        is_taken = any_of(places.is_at(thing, last) for thing in there)
        return Finding(None if is_taken is None else not is_taken, f"Found {len(there) or 'nothing'} there.", there)
    groups: list[Group] = []
    names = fact.names[:1] if fact.kind in ("at", "nth") else fact.names[1:] if fact.kind == "order" else fact.names
    for words in names:
        if isinstance(found := await _located(picture, fact, words, groups), Finding):
            return found
        groups.append(found)
    seen = [
        f"{words}: {listed(list(dict.fromkeys(map(places.place_of, group))))}"
        for words, group in zip(names, groups, strict=True)
        if group
    ]
    things = [thing for group in groups for thing in group]
    return Finding(_holds(fact, groups, everything), f"Found {'; '.join(seen)}.", things)


async def _located(picture: Picture, fact: Fact, words: str, earlier: Sequence[Group]) -> Group | Finding:
    """The things that the words name, or else all that can be said of the fact without them."""
    if words.startswith(_OTHER) and earlier:
        if not picture.is_plain:
            return Finding(None, _NOT_ALL_FOUND)
        noun = words.partition(" ")[2]
        kin = (await picture.find(noun)).sure if noun else picture.scene.things or ()
        return [thing for thing in kin if thing not in earlier[0]]
    if places.is_place(words):
        return Finding(None, f"The {words} is a part of the picture, and no thing in it.")
    if things := (await picture.find(words)).sure:
        return things
    if (is_there := (await presence(picture, words)).holds) is False:
        return missing(picture, words)
    if fact.kind in ("on", "inside"):  # what holds a thing is seldom a thing
        thing, holder = fact.names
        return await asked(picture, f"Is the {thing} {'on' if fact.kind == 'on' else 'in'} the {holder}?")
    can_spot = is_there and fact.kind in _BY_CENTRES and not picture.is_plain and words != BACKGROUND
    spots = await picture.eyes.spotted(words) if can_spot else []
    return spots or Finding(None, f"The {words} could not be located.")


def _holds(fact: Fact, groups: Sequence[Group], everything: Group) -> bool | None:
    subjects, *others = groups
    match fact.kind:
        case "at" if fact.names[1] in LINES:
            return places.is_in_line(subjects, fact.names[1]) if len(subjects) > 1 else None
        case "at":
            return agreed(places.is_at(thing, fact.names[1]) for thing in subjects)
        case "nth":
            return _is_nth(subjects, int(fact.names[1]), fact.names[2], everything)
        case "order":
            return _is_in_order(groups, fact.names[0])
        case "between":
            ends = list(product(*others) if fact.names[1] != fact.names[2] else permutations(others[0], 2))
            return any(places.is_between(thing, *pair) for thing in subjects for pair in ends) if ends else None
    if not (pairs := [(one, other) for one, other in product(subjects, others[0]) if one.box != other.box]):
        return None
    match fact.kind:
        case "nearest" | "farthest":
            return any_of(_is_extreme(fact.kind, one, other, everything) for one, other in pairs)
        case "beside":
            return any_of(_is_beside(one, other, everything) for one, other in pairs)
    combine = all_of if fact.names[1].startswith(_OTHER) else agreed
    return combine(places.relates(fact.kind, *pair) for pair in pairs)


def _is_in_order(groups: Sequence[Group], side: str) -> bool | None:
    """A name that comes twice may be any of its things."""
    axis, sign = DIRECTIONS[side]
    last = -math.inf
    for group in groups:
        ahead = [place for thing in group if (place := -sign * thing.centre[axis]) > last + _APART]
        if not ahead:
            return False if group else None
        last = min(ahead)
    return True


def _is_nth(subjects: Group, number: int, side: str, everything: Group) -> bool | None:
    """Counted over the whole picture and within the thing's own row or column, which must agree."""
    axis, sign = DIRECTIONS[side]
    line = "column" if axis else "row"

    def is_in_place(thing: Thing, among: Group) -> bool:
        return 1 + sum(sign * (other.centre[axis] - thing.centre[axis]) > _APART for other in among) == number

    verdicts = []
    for thing in subjects:
        own = [other for other in everything if places.is_in_line([thing, other], line)]
        verdicts.append(agreed(is_in_place(thing, among) for among in (everything, own) if len(among) > 1))
    return any_of(verdicts)


def _is_extreme(kind: str, thing: Thing, landmark: Thing, everything: Group) -> bool | None:
    sign, own = 1 if kind == "nearest" else -1, places.gap_between(thing, landmark)
    rivals = [other for other in everything if other not in (thing, landmark)]
    return all_of(beyond(sign * (places.gap_between(other, landmark) - own), -0.03, 0.03) for other in rivals)


def _is_beside(one: Thing, other: Thing, everything: Group) -> bool | None:
    if any(places.is_between(thing, one, other) for thing in everything if thing not in (one, other)):
        return None if places.gap_between(one, other) < 0.1 else False
    return places.relates("beside", one, other)
