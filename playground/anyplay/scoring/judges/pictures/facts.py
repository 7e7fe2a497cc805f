"""The short facts that a statement about a picture is broken into, and their written form."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from anyplay.scoring.judges.pictures.places import DIRECTIONS, LINES, directions_in, is_place
from anyplay.scoring.options import spelled_numbers

PICTURE, BACKGROUND, ANYTHING, OTHERS = "picture", "background", "thing", "others"
RELATIONS: tuple[str, ...] = (
    "left",
    "right",
    "above",
    "below",
    "inside",
    "on",
    "beside",
    "touches",
    "bigger",
    "smaller",
)
RELATIONS += ("level", "stacked", "front", "nearest", "farthest")
CHANGES = ("same", "same_colour", "same_place", "same_count", "added", "removed", "grew", "shrank")
LONGEST = 300  # characters of a statement
_MOST_FACTS = 6
SIDES = {"left": "left", "right": "right", "above": "top", "below": "bottom"}
_WHOLE = ("image", "photo", "scene", "drawing")


_NAME = r"[a-z][a-z -]{0,40}"
_FORMS = (
    rf"(has|one_colour|empty|{'|'.join(CHANGES)})\({_NAME}\)",
    rf"count\({_NAME}\)(=|>|<|>=|<=)([0-9]{{1,3}}|count\({_NAME}\))",
    rf"(colour|at|moved|swapped|{'|'.join(RELATIONS)})\({_NAME}, {_NAME}\)",
    rf"nth\({_NAME}, [1-9], (left|right|top|bottom)\)",
    rf"order\((left|right|top|bottom)(, {_NAME}){{2,{_MOST_FACTS}}}\)",
    rf"between\({_NAME}, {_NAME}, {_NAME}\)",
    r"ask\((Is|Are|Does|Do|Has|Have|Can) [A-Za-z0-9 ,'-]{1,120}\?\)",
)
_FACT = rf"(not )?({'|'.join(_FORMS)})"
GRAMMAR = rf"^(none|{_FACT}(; {_FACT}){{0,{_MOST_FACTS - 1}}})$"
_PARTS = re.compile(r"(not )?(\w+)\((.*?)\)(?:([<>=]+)(?:(\d+)|count\((.*)\)))?")

_BOUNDS = {"=": "", ">": "more than ", "<": "fewer than ", ">=": "at least ", "<=": "at most "}
_WORDINGS = {
    "ask": "{}",
    "has": "{} present",
    "count": "number of {}: {bound}",
    "colour": "{} is {}",
    "one_colour": "every {} has one colour",
    "at": "{} at the {}",
    "between": "{} between {} and {}",
    "nth": "{} in place {} from the {}",
    "order": "from the {}: {rest}",
    "empty": "nothing at the {}",
    "level": "{} level with {}",
    "stacked": "{} in one column with {}",
    "front": "{} in front of {}",
    "nearest": "{} nearest to {}",
    "farthest": "{} farthest from {}",
    "same": "{} unchanged",
    "same_colour": "{} keeps its colour",
    "same_place": "{} keeps its place",
    "same_count": "number of {} unchanged",
    "swapped": "{} and {} swapped",
    **dict.fromkeys(("left", "right"), "{} {kind} of {}"),
    **dict.fromkeys(("bigger", "smaller"), "{} {kind} than {}"),
    **dict.fromkeys(("added", "removed", "grew", "shrank"), "{} {kind}"),
}


@dataclass(frozen=True)
class Fact:
    """One thing that a statement says, such as `not left(cup, plate)`."""

    kind: str
    names: tuple[str, ...]  # the things that it is about, then any colour, place or direction
    denied: bool = False
    comparison: str = ""  # of a count, with `number` or with the count of a second thing
    number: int | None = None

    @property
    def is_about_change(self) -> bool:
        return self.kind in (*CHANGES, "moved", "swapped")

    @property
    def is_about_layout(self) -> bool:
        return self.kind in (*RELATIONS, "at", "empty", "between", "nth", "order")

    def in_words(self) -> str:
        against = self.names[-1] if self.number is None else self.number
        bound, rest = f"{_BOUNDS.get(self.comparison)}{against}", ", ".join(self.names[1:])
        words = _WORDINGS.get(self.kind, "{} {kind} {}").format(*self.names, kind=self.kind, bound=bound, rest=rest)
        words = f"not so: {words}" if self.denied else words
        return (words[0].upper() + words[1:]).rstrip("?")


def parse(text: str) -> list[Fact]:
    facts = []
    for found in filter(None, map(_PARTS.fullmatch, text.split("; "))):
        denied, kind, inner, comparison, number, other = found.groups()
        names = [inner] if kind == "ask" else [name.strip() for name in [*inner.split(","), other] if name]
        names = [PICTURE if name in _WHOLE else name for name in names]
        if kind in RELATIONS and (place := _place_meant(kind, names[1])):
            kind, names = "at", [names[0], place]
        facts.append(Fact(kind, tuple(names), bool(denied), comparison or "", int(number) if number else None))
    return list(dict.fromkeys(facts))


def _place_meant(relation: str, landmark: str) -> str:
    """The part of the picture that a relation names, where its landmark is no thing. Otherwise empty."""
    if not is_place(landmark):
        return ""
    if relation in ("level", "stacked"):
        return landmark if landmark in LINES else ""
    ways = directions_in(landmark)
    if relation not in SIDES:
        return landmark if ways and relation in ("beside", "on", "inside") else ""
    if LINES.keys() & set(landmark.split()):  # above the bottom row is not in it
        return ""
    side = SIDES[relation]
    # "Right of the top right" means the top right, and "left of the middle" the left.
    if any(sign and axis == DIRECTIONS[side][0] for axis, sign in ways.values()):
        return landmark
    return " ".join([*(word for word in ways if word in DIRECTIONS), side])


def with_option(facts: Sequence[Fact], old: str, new: str) -> list[Fact]:
    """The facts of one option, as another option would have them. Empty if `old` is not found in them."""
    numbers = [number_in(option) for option in (old, new)]
    if None not in numbers:
        changed = [replace(fact, number=numbers[1]) if fact.number == numbers[0] else fact for fact in facts]
    else:
        words = re.compile(rf"\b{re.escape(old)}\b")
        changed = [replace(fact, names=tuple(words.sub(lambda _: new, name) for name in fact.names)) for fact in facts]
    is_alike = None not in numbers or (numbers == [None, None] and max(len(old.split()), len(new.split())) <= 2)
    return changed if is_alike and changed != list(facts) else []


def number_in(option: str) -> int | None:
    return int(option) if option.isdecimal() and len(option) < 4 else spelled_numbers().get(option)
