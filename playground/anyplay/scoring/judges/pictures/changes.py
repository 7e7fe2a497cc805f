"""Checks a fact about what has changed between two pictures."""

import math
from collections.abc import Sequence
from functools import cached_property
from itertools import product

import cv2
import numpy as np

from anyplay.scoring.judges.pictures.checks import Finding, colours_of, counted, number_of, presence
from anyplay.scoring.judges.pictures.colours import colours_in
from anyplay.scoring.judges.pictures.facts import BACKGROUND, PICTURE, Fact
from anyplay.scoring.judges.pictures.finding import Phrase, Picture
from anyplay.scoring.judges.pictures.places import DIRECTIONS, agreed, all_of, beyond, middle_of, place_of
from anyplay.scoring.judges.pictures.scene import Mask, Thing, lab, rounded
from anyplay_sessions.dialogue import Box

_SIDE = 128
_VISIBLE = 12  # a distance in CIELAB
_STILL = 0.04  # of a side


class Change:
    """Two pictures, compared spot by spot and thing by thing."""

    def __init__(self, before: Picture, after: Picture) -> None:
        self._before, self._after = before, after
        small = (
            cv2.resize(each.scene.pixels, (_SIDE, _SIDE), interpolation=cv2.INTER_AREA) for each in (before, after)
        )
        self._old, self._new = (cv2.GaussianBlur(lab(np.asarray(each, np.uint8)), (3, 3), 0) for each in small)

    @cached_property
    def _changed(self) -> Mask:
        differs = (np.linalg.norm(self._old - self._new, axis=2) > _VISIBLE).astype(np.uint8)
        return np.asarray(cv2.morphologyEx(differs, cv2.MORPH_OPEN, np.ones((2, 2)))) > 0

    @cached_property
    def _likeness(self) -> float:
        """How well the edges of the two pictures lie on each other, whatever their colours."""
        edges = [cv2.morphologyEx(each[..., 0], cv2.MORPH_GRADIENT, np.ones((3, 3))) for each in (self._old, self._new)]
        return float(cv2.matchTemplate(edges[0], edges[1], cv2.TM_CCOEFF_NORMED)[0, 0])

    def _share_in(self, box: Box) -> float:
        left, top, right, bottom = (round(side * _SIDE) for side in box)
        return float(self._changed[min(top, _SIDE - 1) : bottom + 1, min(left, _SIDE - 1) : right + 1].mean())

    def _regions(self) -> list[Thing]:
        _, _, stats, _ = cv2.connectedComponentsWithStats(cv2.dilate(self._changed.astype(np.uint8), np.ones((5, 5))))
        largest = sorted((stats[1:] / _SIDE).tolist(), key=lambda row: -row[4])[:8]
        return [Thing(rounded(x, y, x + width, y + height), width * height) for x, y, width, height, _ in largest]

    async def check(self, fact: Fact) -> Finding:
        """Leaves aside whether the fact is denied."""
        words, keeps = fact.names[0], fact.kind.startswith("same")
        if not self._changed.any():
            is_a_thing = words not in (PICTURE, BACKGROUND) and not Phrase.of(words).is_any
            if keeps and is_a_thing and (await presence(self._after, words)).holds is False:
                return Finding(None, f"Nothing has changed, but no {words} was found.")
            return Finding(keeps, "Nothing has changed.")
        if words in (PICTURE, BACKGROUND):
            return self._whole(fact)
        if fact.kind in ("added", "removed", "same_count"):
            return await self._number(fact)
        old, new = [(await picture.find(words)).sure for picture in (self._before, self._after)]
        if old and new and self._before.is_plain and self._after.is_plain:
            return await self._measured(fact, old, new)
        if (await presence(self._after, words)).holds is False:
            was_there = (await presence(self._before, words)).holds
            return Finding(False if was_there else None, f"Found no {words} now.")
        if keeps:
            return await self._kept(fact, old, new)
        return await self._measured(fact, old, new) if old and new else self._by_edges(fact)

    def _by_edges(self, fact: Fact) -> Finding:
        """Where the edges have stayed, nothing has moved or changed its size."""
        holds = fact.kind == "same_place" if self._likeness > 0.75 else None
        return Finding(holds, f"The two pictures' edges agree by {self._likeness:.2f}.", self._regions())

    def _whole(self, fact: Fact) -> Finding:
        grounds = self._before.scene.ground, self._after.scene.ground
        if fact.names[0] == BACKGROUND and grounds[0] and grounds[1]:
            seen = f"The ground was {colours_of([grounds[0]])} and is {colours_of([grounds[1]])}."
            return Finding(grounds[0].has_colour_of(grounds[1]) if fact.kind.startswith("same") else None, seen)
        if fact.kind not in ("same", "same_colour"):
            return self._by_edges(fact)
        share = float(self._changed.mean())
        if fact.names[0] == PICTURE and fact.kind == "same":
            holds = beyond(-share, -0.004, -0.001)
        else:
            rim = np.ones_like(self._changed)
            rim[12:-12, 12:-12] = False
            holds = beyond(-float(self._changed[rim].mean()), -0.4, -0.15)
        return Finding(holds, f"{share:.0%} of the picture has changed.", self._regions())

    async def _number(self, fact: Fact) -> Finding:
        words = fact.names[0]
        if fact.kind != "same_count" and not (self._before.is_plain and self._after.is_plain):
            was, now = [(await presence(picture, words)).holds for picture in (self._before, self._after)]
            needed = (now, _not(was)) if fact.kind == "added" else (was, _not(now))
            if not (was and now):
                return Finding(all_of(needed), f"Before: {_THERE[was]}. Now: {_THERE[now]}.", self._regions())
        (old, _), (new, things) = [await number_of(picture, words) for picture in (self._before, self._after)]
        sign = {"added": 1, "removed": -1, "same_count": 0}[fact.kind]
        holds = agreed(np.sign(after - before) == sign for before, after in product(old, new))
        return Finding(
            None if holds is None else bool(holds), f"Counted {counted(old)} before and {counted(new)} now.", things
        )

    async def _measured(self, fact: Fact, old: Sequence[Thing], new: Sequence[Thing]) -> Finding:
        pairs = [(min(old, key=lambda each: _distance(each, thing)), thing) for thing in new]
        shift = [after - before for before, after in zip(middle_of(old), middle_of(new), strict=True)]
        growth = max(thing.area for thing in new) / max(thing.area for thing in old)
        seen = f"Before: {_described(old)}. Now: {_described(new)}."
        holds: bool | None
        match fact.kind:
            case "same":
                holds = all(any(_is_copy(thing, other) for other in new) for thing in old)
                if not holds and all(before.has_colour_of(after) for before, after in pairs) and len(old) <= len(new):
                    holds = False if abs(math.log(growth)) > 0.5 else None  # perhaps only drawn anew
            case "same_colour":
                holds = all(before.has_colour_of(after) for before, after in pairs)
            case "same_place":
                holds = all(min(_distance(thing, other) for other in new) < _STILL for thing in old)
            case "grew" | "shrank":
                holds = beyond(growth if fact.kind == "grew" else 1 / growth, 1.08, 1.2)
            case "moved":
                ways = [DIRECTIONS[word] for word in fact.names[1].split() if word in DIRECTIONS]
                holds = all(sign * shift[axis] > _STILL for axis, sign in ways) and math.hypot(*shift) > _STILL
            case _:
                holds = await self._swapped(fact, old, new)
        return Finding(holds, seen, new)

    async def _swapped(self, fact: Fact, old: Sequence[Thing], new: Sequence[Thing]) -> bool | None:
        if max(min(_distance(thing, other) for other in new) for thing in old) < _STILL and len(old) == 1:
            return False
        if fact.names[0] == fact.names[1] and len(old) == len(new) == 2:
            return not min(new, key=lambda thing: _distance(thing, old[0])).has_colour_of(old[0])
        others = [(await picture.find(fact.names[1])).sure for picture in (self._before, self._after)]
        if not all(len(group) == 1 for group in (old, new, *others)):
            return None
        apart = _distance(old[0], others[0][0])
        return _distance(new[0], others[0][0]) < apart / 2 and _distance(others[1][0], old[0]) < apart / 2

    async def _kept(self, fact: Fact, old: Sequence[Thing], new: Sequence[Thing]) -> Finding:
        """For a thing that does not stand apart, and so cannot be measured."""
        noun = Phrase.of(fact.names[0]).noun
        if fact.kind == "same_place":
            return (
                await self._measured(fact, old, new) if old and new and self._likeness < 0.75 else self._by_edges(fact)
            )
        share = max(map(self._share_in, (thing.box for thing in old))) if old else float(self._changed.mean())
        if share < 0.06 and (old or self._likeness > 0.75):
            return Finding(True, f"Only {share:.0%} of {'its place' if old else 'the picture'} has changed.", new)
        was, now = [await picture.eyes.answer(f"What color is the {noun}?") for picture in (self._before, self._after)]
        seen = f"Its colour was “{was}” and is “{now}”."
        if not colours_in(was) & colours_in(now):
            return Finding(False, seen, new)
        if self._after.is_plain and self._whole(Fact("same", (BACKGROUND,))).holds is False:
            return Finding(None, f"{seen} But the ground has changed its shade.")
        return Finding(
            True if was == now and (fact.kind == "same_colour" or self._likeness > 0.85) else None, seen, new
        )


_THERE = {True: "there", False: "not there", None: "unclear"}


def _not(verdict: bool | None) -> bool | None:
    return None if verdict is None else not verdict


def _distance(one: Thing, other: Thing) -> float:
    return math.dist(one.centre, other.centre)


def _is_copy(one: Thing, other: Thing) -> bool:
    return one.looks_like(other) and 0.8 < one.area / other.area < 1.25


def _described(things: Sequence[Thing]) -> str:
    size = max(thing.area for thing in things)
    return ", ".join(filter(None, [colours_of(things), place_of(things[0]), f"{size:.1%} of the picture"]))
