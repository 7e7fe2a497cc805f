"""Changes a scene, and leaves all that is not named as it was."""

import math
from collections.abc import Sequence
from itertools import product
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from anyplay_adapters.models.unima.tools.scene import COLOURS, MOST_THINGS, MOTIONS, SOLIDS, Name, Scene, Thing
from anyplay_adapters.readers.excerpts import words

_DIRECTIONS = {"left": (-1, 0), "right": (1, 0), "up": (0, -1), "top": (0, -1), "down": (0, 1), "bottom": (0, 1)}
_EVERYTHING = {"all", "both", "everything", "one", "shape", "thing", "object", "picture", "image"}


class Change(Struct, frozen=True):
    do: Literal["colour", "replace", "enlarge", "shrink", "move", "remove", "add"]
    which: Name
    to: Name


class Impossible(Exception):
    """The change names something that the scene or the tools lack."""


def colour_named(text: str) -> str:
    """The longest colour name in the text, or nothing."""
    parts = text.lower().replace("-", " ").split()
    runs = ["".join(parts[start : start + length]) for length in (3, 2, 1) for start in range(len(parts))]
    return next((run for run in runs if run in COLOURS[1:]), "")


def apply(scene: Scene, change: Change, position: int | None) -> Scene:
    """`position` picks one of the things that the change names; -1 is the last."""
    colour = colour_named(change.to)
    if change.do == "colour" and not colour:
        raise Impossible(f"“{change.to}” is not a colour that I know.")
    if "background" in change.which.lower() and colour:
        return replace(scene, background=colour)
    chosen = _chosen(scene, change.which, position)
    changed = (_changed(scene, thing, change) if at in chosen else thing for at, thing in enumerate(scene.things))
    return replace(scene, things=tuple(thing for thing in changed if thing))


def add(scene: Scene, newcomers: Sequence[Thing]) -> Scene:
    """Each goes where there is most room; in a mesh, beside the rest or on top of it."""
    things = list(scene.things)
    for thing in newcomers[: MOST_THINGS - len(things)]:
        if scene.solid:
            things.append(replace(thing, x=max((t.x + t.size / 2 for t in things), default=0) + 0.7 * thing.size, z=0))
            continue

        def room(spot: Sequence[float]) -> float:
            gaps = [math.dist(spot, (other.x, other.y)) - 0.6 * other.size for other in things]
            return min(*gaps, *spot, 1 - spot[0], 1 - spot[1])

        spots = product([step / 20 for step in range(2, 19)], repeat=2)
        x, y = max(spots, key=lambda spot: min(room(spot), 0.14) - 0.01 * math.dist(spot, (thing.x, thing.y)))
        usual = next((other.size for other in things if other.name == thing.name), thing.size)
        things.append(replace(thing, x=x, y=y, size=max(0.06, min(usual, 1.7 * room((x, y))))))
    return replace(scene, things=tuple(things))


def pile_on(scene: Scene, newcomers: Sequence[Thing]) -> Scene:
    highest = max(scene.things, key=lambda thing: thing.y + thing.size * thing.height / 2)
    top = highest.y + highest.size * highest.height / 2
    return replace(scene, things=(*scene.things, *(replace(t, x=t.x + highest.x, y=t.y + top) for t in newcomers)))


def _chosen(scene: Scene, which: str, position: int | None) -> list[int]:
    named = words(which) - _EVERYTHING - {"first", "second", "third", "fourth", "last", "middle", *_DIRECTIONS}
    labels = [words(f"{t.name} {t.colour} {'text word' if t.lettering else ''}") for t in scene.things]
    best = max((len(named & label) for label in labels), default=0)
    if not labels or (named and not best):
        raise Impossible(f"It has no {which}; it shows {scene.description()}.")
    chosen = [index for index, label in enumerate(labels) if len(named & label) == best]
    if side := next((_DIRECTIONS[word] for word in which.lower().split() if word in _DIRECTIONS), None):
        up = -1 if scene.solid else 1
        return [max(chosen, key=lambda at: side[0] * scene.things[at].x + up * side[1] * scene.things[at].y)]
    if "middle" in which.lower():
        return [chosen[len(chosen) // 2]]
    if position is not None and position >= len(chosen):
        raise Impossible(f"It has only {len(chosen)} of those.")
    return chosen if position is None else [chosen[position]]


def _changed(scene: Scene, thing: Thing, change: Change) -> Thing | None:
    colour, to = colour_named(change.to), change.to.lower().split()
    match change.do:
        case "colour":
            return replace(thing, colour=colour)
        case "enlarge" | "shrink":
            return replace(thing, size=thing.size * (1.25 if change.do == "enlarge" else 0.65))
        case "replace":
            if change.to.startswith("'"):
                return replace(thing, name=change.to)
            name = " ".join(word for word in to if word not in ("a", "an", colour)) or thing.name
            if scene.solid and name not in SOLIDS:
                raise Impossible(f"There is no solid “{name}”.")
            return replace(thing, name=name, colour=colour or thing.colour)
        case "move":
            if scene.seconds and (motion := next((word for word in to if word in MOTIONS), "")):
                return replace(thing, motion=motion)
            if not (ways := [_DIRECTIONS[word] for word in to if word in _DIRECTIONS]):
                raise Impossible(f"I can move things left, right, up or down, but not “{change.to}”.")
            across, down = map(sum, zip(*ways, strict=True))
            if scene.solid:
                return replace(thing, x=thing.x + across, y=thing.y - down)
            edge = min(0.5, thing.size / 2 + 0.01)
            x, y = (min(1 - edge, max(edge, at + 0.25 * way)) for at, way in ((thing.x, across), (thing.y, down)))
            return replace(thing, x=x, y=y)
        case _:
            return None if change.do == "remove" else thing
