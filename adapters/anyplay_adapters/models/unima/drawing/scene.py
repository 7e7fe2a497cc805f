"""Things with colours and relations as the planner lists them, and the places in a picture that follow from that."""

import math
from collections import defaultdict
from collections.abc import Sequence
from typing import Annotated, Literal, NamedTuple

from msgspec import Meta, Struct
from msgspec.structs import replace
from PIL import ImageColor

from anyplay_adapters.readers.excerpts import words
from anyplay_sessions.wording import listed

NATURAL = "none"
MOST_THINGS = 100
_SIZES = {"small": 0.5, "medium": 0.78, "large": 0.96}
_SIDEWAYS = {"left of": (-1, 0), "right of": (1, 0), "above": (0, -1), "on": (0, -0.001), "below": (0, 1)}
_EDGE = 1000  # further out than any chain of relations leads
_COLOURS = [NATURAL, *ImageColor.colormap]

Colour = Annotated[str, Meta(pattern=rf"\A({'|'.join(_COLOURS)})\Z", extra_json_schema={"enum": _COLOURS})]
Name = Annotated[str, Meta(pattern=r"\S")]
Count = Annotated[int, Meta(ge=1, le=MOST_THINGS)]
Size = Literal["small", "medium", "large"]
Place = Literal[
    "any", "left", "right", "top", "bottom", "center", "top left", "top right", "bottom left", "bottom right"
]


def direction(place: str) -> tuple[int, int]:
    """Across and down, each -1, 0 or 1."""
    return ("right" in place) - ("left" in place), ("bottom" in place) - ("top" in place)


def counted(number: int, colour: str, name: str) -> str:
    noun = name if colour == NATURAL else f"{colour} {name}"
    if name.startswith("'"):
        return f"the {noun.replace(name, f'words {name}')}"
    if number == 1:
        return f"{'an' if noun[0] in 'aeiou' else 'a'} {noun}"
    return f"{number} {noun}{'es' if noun.endswith(('ss', 'us', 'x', 'sh', 'ch')) else '' if noun[-1] == 's' else 's'}"


class Things(Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    """So many of one kind. A thing in single quotes is lettering."""

    thing: Name
    colour: Colour
    n: Count


class Placed(Things, frozen=True):
    text: str = ""  # that is written in it, or alone if the thing is "lettering"
    size: Size = "medium"
    at: Place = "any"


class Group(Placed, frozen=True):
    """Things with their relation to other groups, such as "left of", which are given by their indices."""

    lies: str = ""
    others: tuple[int, ...] = ()

    def description(self, among: Sequence[Things]) -> str:
        place = "" if self.at == "any" else f" at the {self.at}"
        where = f" {self.lies} {listed(f'the {among[at].thing}' for at in self.others)}" if self.lies else place
        return counted(self.n, self.colour, self.thing) + where


class Thing(Struct, frozen=True):
    """x and y are shares of the picture's sides from the top left."""

    name: str
    colour: str
    x: float
    y: float
    size: float
    motion: str = "none"

    @property
    def lettering(self) -> str:
        return self.name[1:-1] if len(self.name) > 2 and self.name[0] == self.name[-1] == "'" else ""


class Scene(Struct, frozen=True):
    """Things at their places, in the order of painting."""

    things: tuple[Thing, ...]
    background: str = "white"
    seconds: int = 0  # of an animation


class _Box(NamedTuple):
    left: float
    top: float
    width: float
    height: float


def referent(groups: Sequence[Placed], name: str, taken: Sequence[int | None]) -> int | None:
    """The index of the first group that fits `name` best, and is not taken."""
    shared = {
        at: len(words(name) & words(f"{group.colour} {group.thing} {group.text}")) + (name in (group.thing, group.text))
        for at, group in enumerate(groups)
        if at not in taken
    }
    return max((at for at in shared if shared[at]), key=shared.__getitem__, default=None)


def arrange(groups: Sequence[Group]) -> list[Thing]:
    """Gives each thing a cell of its own, so that none hides another unless it is inside it."""
    if all(group.at == "any" and not group.lies for group in groups):
        return _flow(groups, _Box(0, 0, 1, 1))
    spots, anchors = _spots(groups)
    inner = {at for at in anchors if groups[at].lies == "inside"}
    outer = [at for at in spots if at not in inner]
    columns, rows = (_shares([(spots[at][axis], groups[at].n) for at in outer]) for axis in (0, 1))
    placed: dict[int, list[Thing]] = {}
    for at, (column, row) in spots.items():
        name = groups[at].lies
        siblings = [other for other in spots if (spots[other], groups[other].lies) == (spots[at], name)]
        if at in inner:
            siblings = [other for other in siblings if anchors.get(other) == anchors[at]]
            placed[at] = _within(groups[at], placed[anchors[at]], siblings.index(at), len(siblings))
            continue
        (left, width), (top, height) = columns[column], rows[row]
        width /= len(siblings)
        placed[at] = _flow([groups[at]], _Box(left + siblings.index(at) * width, top, width, height))
        if at in anchors and name == "on":
            ground = min(thing.y - 0.43 * thing.size for thing in placed[anchors[at]])
            drop = ground - max(thing.y + 0.43 * thing.size for thing in placed[at])
            placed[at] = [replace(thing, y=thing.y + drop) for thing in placed[at]]
    return [thing for things in placed.values() for thing in things]


def _spots(groups: Sequence[Group]) -> tuple[dict[int, tuple[float, float]], dict[int, int]]:
    """Each group's column and row, of which only the order counts; and the group that it was placed by."""
    needs = {at: group.others for at, group in enumerate(groups)}
    spots: dict[int, tuple[float, float]] = {}
    anchors = {}
    while waiting := [at for at in needs if at not in spots]:
        # Where two groups refer to each other, the first is placed freely.
        at = next((at for at in waiting if set(needs[at]) <= spots.keys()), waiting[0])
        if not needs[at] or not set(needs[at]) <= spots.keys():
            across, down = direction(groups[at].at)
            is_free = groups[at].at == "any" or (_EDGE * across, _EDGE * down) in spots.values()
            spots[at] = (_EDGE * across + (8 * (at + 1) if is_free else 0), _EDGE * down)
            continue
        name, anchors[at] = groups[at].lies, needs[at][0]
        (x, y), (far_x, far_y) = spots[needs[at][0]], spots[needs[at][-1]]
        step: tuple[float, float] = _SIDEWAYS.get(name, ((far_x - x) / 2, (far_y - y) / 2))
        step = (1, 0) if step == (0, 0) and name != "inside" else step
        while name not in ("inside", "on") and (x + step[0], y + step[1]) in spots.values():
            step = (step[0] / 2, step[1] / 2)
        spots[at] = (x + step[0], y + step[1])
    return spots, anchors


def _shares(members: Sequence[tuple[float, int]]) -> dict[float, tuple[float, float]]:
    """The start and length of each column or row. An edge that is used has room kept opposite it."""
    weights: dict[float, float] = defaultdict(float)
    for place, number in members:
        weights[place] = max(weights[place], math.sqrt(number))
    for side in (-1, 1):
        if any(side * place > _EDGE / 2 for place in weights) and all(side * place > -_EDGE / 2 for place in weights):
            weights[-side * _EDGE] = 1
    total, start, shares = sum(weights.values()), 0.0, {}
    for place in sorted(weights):
        shares[place] = (start, weights[place] / total)
        start += weights[place] / total
    return shares


def _within(group: Group, containers: Sequence[Thing], position: int, siblings: int) -> list[Thing]:
    """The group, shared out among its containers."""
    things = []
    for index, container in enumerate(containers):
        if number := len(range(index, group.n, len(containers))):
            is_pointed = container.name.endswith("triangle")
            side, y = container.size * (0.4 if is_pointed else 0.56), container.y + 0.2 * container.size * is_pointed
            left = container.x - side / 2 + position * side / siblings
            things += _flow([replace(group, n=number)], _Box(left, y - side / 2, side / siblings, side))
    return things


def _flow(groups: Sequence[Group], box: _Box) -> list[Thing]:
    """In rows. A few stand in one row, so that "the second" and "the left one" mean something."""
    members = [group for group in groups for _ in range(group.n)]
    square = math.ceil(math.sqrt(len(members) * box.width / box.height))
    across = len(members) if len(members) <= 4 * box.width else min(len(members), square)
    across = 1 if any(group.thing.startswith("'") for group in members) else across
    down, things = math.ceil(len(members) / across), []
    for index, group in enumerate(members):
        row, column = divmod(index, across)
        in_row = min(across, len(members) - row * across)
        x = box.left + box.width * (column + 0.5 + (across - in_row) / 2) / across
        size = min(box.width / across, box.height / down, 0.7) * _SIZES[group.size]
        things.append(Thing(group.thing.strip(), group.colour, x, box.top + box.height * (row + 0.5) / down, size))
    return things
