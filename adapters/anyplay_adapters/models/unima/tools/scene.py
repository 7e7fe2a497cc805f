"""An editable arrangement of things, which becomes a picture, an animation or a mesh."""

import math
from collections import Counter
from collections.abc import Sequence
from typing import Annotated, Literal

from msgspec import Meta, Struct
from PIL import ImageColor

from anyplay_sessions.wording import listed

NATURAL = "none"
COLOURS = (NATURAL, *ImageColor.colormap)
MOTIONS = ("none", "left", "right", "up", "down", "bounce", "spin", "grow", "shrink", "orbit", "blink")
SOLIDS = ("cube", "sphere", "cylinder", "cone", "pyramid", "torus", "capsule")
MOST_THINGS = 100
_SIZES = {"small": 0.5, "medium": 0.78, "large": 0.96}
_MOVES = {"none": "", "bounce": "bouncing", "spin": "spinning", "grow": "growing", "shrink": "shrinking",
          "orbit": "circling", "blink": "blinking"}  # fmt: skip

Name = Annotated[str, Meta(min_length=1, max_length=60)]
Count = Annotated[int, Meta(ge=1, le=MOST_THINGS)]
Size = Literal["small", "medium", "large"]


class Group(Struct, frozen=True):
    """As the planner writes it. A thing in single quotes is lettering."""

    count: Count
    colour: str
    thing: Name
    size: Size
    place: Literal["any", "left", "right", "top", "bottom", "center"]


class MovingGroup(Struct, frozen=True):
    count: Count
    colour: str
    thing: Name
    motion: str


class SolidGroup(Struct, frozen=True):
    count: Count
    colour: str
    solid: str
    size: Literal["small", "medium", "large", "flat", "tall"]
    place: Literal["any", "bottom", "middle", "top", "stacked"]


class Thing(Struct, frozen=True, omit_defaults=True):
    """In a picture, x and y are shares of its sides from the top left. In a mesh, y points up."""

    name: str
    colour: str
    x: float
    y: float
    size: float
    z: float = 0.0
    height: float = 1.0  # as a multiple of the size
    motion: str = "none"

    @property
    def lettering(self) -> str:
        return self.name[1:-1] if len(self.name) > 2 and self.name[0] == self.name[-1] == "'" else ""


class Scene(Struct, frozen=True, tag=True):
    """Things with their colours and places, which a tool can draw or build."""

    things: tuple[Thing, ...]
    background: str = "white"
    seconds: int = 0  # of an animation
    solid: bool = False

    def description(self) -> str:
        def phrase(name: str, colour: str, motion: str, number: int) -> str:
            noun = f"{'' if colour == NATURAL else f'{colour} '}{name}"
            if name.startswith("'"):
                counted = f"the {noun.replace(name, f'words {name}')}"
            elif number > 1:
                counted = f"{number} {noun}{'es' if noun.endswith(('s', 'x', 'sh', 'ch')) else 's'}"
            else:
                counted = f"{'an' if noun[0] in 'aeiou' else 'a'} {noun}"
            return f"{counted} {_MOVES.get(motion, f'moving {motion}')}".strip()

        kinds = Counter((thing.name, thing.colour, thing.motion) for thing in self.things)
        things = listed(phrase(*kind, number) for kind, number in kinds.items()) or "nothing"
        return things + (f" on a {self.background} background" if self.background != "white" else "")

    def layout(self) -> str:
        """Which thing is where, for questions about it."""
        if self.solid:
            order = "bottom to top", sorted(self.things, key=lambda thing: (thing.y, thing.x))
        elif len({round(thing.y, 1) for thing in self.things}) == 1:
            order = "left to right", sorted(self.things, key=lambda thing: thing.x)
        else:
            by_rows = sorted(self.things, key=lambda thing: (round(thing.y, 1), thing.x))
            order = "the top left to the bottom right", by_rows
        names = [f"{thing.colour} {thing.name}".removeprefix(f"{NATURAL} ") for thing in order[1]]
        return f"From {order[0]}: {', '.join(names)}." if 1 < len(set(names)) <= len(names) <= 12 else ""


def _shares(places: Sequence[int]) -> dict[int, tuple[float, float]]:
    """The start and length of each of the thirds 0, 1 and 2 that is used. Together they fill the side."""
    used = sorted(set(places))
    if len(used) == 1:
        return {0: (0, 0.45), 1: (0, 1), 2: (0.55, 0.45)}
    return {place: (index / len(used), 1 / len(used)) for index, place in enumerate(used)}


def arrange(groups: Sequence[Group]) -> list[Thing]:
    """Gives each thing a cell of its own, so that none hides another."""
    rows, columns = {"top": 0, "bottom": 2}, {"left": 0, "right": 2}
    singly = [group for group in groups for _ in range(group.count)][:MOST_THINGS]
    placed = [(rows.get(group.place, 1), columns.get(group.place, 1), group) for group in singly]
    things = []
    for band, side in dict.fromkeys((band, side) for band, side, _ in placed):
        top, height = _shares([each[0] for each in placed])[band]
        left, width = _shares([each[1] for each in placed if each[0] == band])[side]
        members = [group for *cell, group in placed if cell == [band, side]]
        lettered = any(group.thing.startswith("'") for group in members)
        square = math.ceil(math.sqrt(len(members) * width / height))
        across = 1 if lettered else len(members) if len(members) <= 4 * width else min(len(members), square)
        down = math.ceil(len(members) / across)
        for index, group in enumerate(members):
            row, column = divmod(index, across)
            in_row = min(across, len(members) - row * across)
            x = left + width * (column + 0.5 + (across - in_row) / 2) / across
            size = min(width / across, height / down, 0.7) * _SIZES[group.size]
            things.append(Thing(group.thing.strip() or "?", group.colour, x, top + height * (row + 0.5) / down, size))
    return things


def stack(groups: Sequence[SolidGroup]) -> list[Thing]:
    """Layers from the ground up. Four or more under another layer stand in a ring, as legs do."""
    layers: list[list[SolidGroup]] = []
    for places in (("bottom",), ("any", "middle"), ("stacked",), ("top",)):
        members = [group for group in groups if group.place in places for _ in range(group.count)][:MOST_THINGS]
        if members:
            layers += [[member] for member in members] if places == ("stacked",) else [members]
    forms = {"small": (0.6, 1.0), "medium": (1.0, 1.0), "large": (1.4, 1.0), "flat": (2.0, 0.08), "tall": (0.25, 5.0)}
    things, ground = [], 0.0
    for number, layer in enumerate(layers):
        step = 1.25 * max(forms[group.size][0] for group in layer)
        tallest = 0.0
        for index, group in enumerate(layer):
            size, height = forms[group.size]
            height *= 0.3 if group.solid == "torus" else 1
            x, z = step * (index - (len(layer) - 1) / 2), 0.0
            if len(layer) >= 4 and number < len(layers) - 1:
                angle, radius = 2 * math.pi * (index + 0.5) / len(layer), max(0.9, step * len(layer) / 6)
                x, z = radius * math.cos(angle), radius * math.sin(angle)
            things.append(Thing(group.solid, group.colour, x, ground + size * height / 2, size, z, height))
            tallest = max(tallest, size * height)
        ground += tallest * 0.98
    return things
