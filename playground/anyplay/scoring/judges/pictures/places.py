"""Where things are, in a picture and beside each other."""

import math
import re
from collections.abc import Iterable, Sequence
from statistics import fmean

from anyplay.scoring.judges.pictures.scene import Thing

# The axis along which each word points, and its sign.
DIRECTIONS = dict.fromkeys(("left", "leftward"), (0, -1)) | dict.fromkeys(("right", "rightward"), (0, 1))
DIRECTIONS |= dict.fromkeys(("top", "up", "upper", "above"), (1, -1))
DIRECTIONS |= dict.fromkeys(("bottom", "down", "lower", "below"), (1, 1))
_SIDES = ("left", "right")
_MIDDLE = ("centre", "center", "middle")
LINES = {"row": 1, "line": 1, "column": 0}  # the axis on which things in it agree
_PARTS = """area border canvas corner edge end far frame half image of part photo picture portion quadrant quarter
region scene side the third very"""
_NEAR = 0.05


def agreed(verdicts: Iterable[bool | None]) -> bool | None:
    """The verdict on which all agree."""
    return distinct.pop() if len(distinct := set(verdicts)) == 1 else None


def all_of(verdicts: Iterable[bool | None]) -> bool | None:
    distinct = set(verdicts)
    return False if False in distinct else None if None in distinct else True


def any_of(verdicts: Iterable[bool | None]) -> bool | None:
    distinct = set(verdicts)
    return True if True in distinct else None if None in distinct else False


def beyond(value: float, false_below: float, true_above: float) -> bool | None:
    return True if value > true_above else False if value < false_below else None


def place_of(thing: Thing) -> str:
    across, down = (min(int(3 * share), 2) for share in thing.centre)
    return f"{('top', '', 'bottom')[down]} {('left', '', 'right')[across]}".strip() or "centre"


def is_place(words: str) -> bool:
    """Whether they name a part of the picture, and not a thing in it."""
    named = re.sub(r"hand (?=side|edge|corner)", "", words)
    return {*DIRECTIONS, *_MIDDLE, *LINES, *_PARTS.split()}.issuperset(re.findall(r"[a-z]+", named))


def directions_in(text: str) -> dict[str, tuple[int, int]]:
    """By word. The middle points nowhere."""
    ways = DIRECTIONS | dict.fromkeys(_MIDDLE, (0, 0))
    return {word: ways[word] for word in re.findall(r"[a-z]+", text.lower()) if word in ways}


def is_at(thing: Thing, place: str) -> bool | None:
    words = re.findall(r"[a-z]+", place)
    ways = [DIRECTIONS[word] for word in words if word in DIRECTIONS]
    verdicts = [beyond(sign * (thing.centre[axis] - 0.5), 0.02, 0.06) for axis, sign in ways]
    if "edge" in words or "corner" in words:
        verdicts += [beyond(sign * (thing.box[axis + 1 + sign] - 0.5), 0.15, 0.25) for axis, sign in ways]
    if "corner" in words and not ways:
        return any_of(is_at(thing, f"{down} {across} corner") for down in ("top", "bottom") for across in _SIDES)
    if any(word in _MIDDLE for word in words):
        free = {0, 1} - {axis for axis, _ in ways} - {1 - LINES[word] for word in words if word in LINES}
        verdicts += [beyond(-abs(thing.centre[axis] - 0.5), -0.22, -0.15) for axis in free]
    return all_of(verdicts) if verdicts else None


def is_in_line(things: Sequence[Thing], line: str) -> bool | None:
    axis = LINES[line]
    places = [thing.centre[axis] for thing in things]
    return beyond((min(places) - max(places)) / max(thing.size[axis] for thing in things), -1, -0.5)


def lines_of(things: Sequence[Thing], line: str) -> list[list[Thing]]:
    """The rows from the top, or the columns from the left."""
    lines: list[list[Thing]] = []
    for thing in sorted(things, key=lambda thing: thing.centre[LINES[line]]):
        if lines and is_in_line([lines[-1][0], thing], line):
            lines[-1].append(thing)
        else:
            lines.append([thing])
    return lines


def gap_between(one: Thing, other: Thing) -> float:
    return math.dist(one.centre, other.centre) - (fmean(one.size) + fmean(other.size)) / 2


def relates(kind: str, one: Thing, other: Thing) -> bool | None:
    gaps = [abs(one.centre[axis] - other.centre[axis]) - (one.size[axis] + other.size[axis]) / 2 for axis in (0, 1)]
    is_inside = all(other.box[axis] <= one.box[axis] and one.box[axis + 2] <= other.box[axis + 2] for axis in (0, 1))
    match kind:
        case "bigger" | "smaller":
            return beyond((one.area / other.area) ** (1 if kind == "bigger" else -1), 1.04, 1.15)
        case "inside":
            return is_inside or (False if max(gaps) > 0 or one.area > other.area else None)
        case "level" | "stacked":
            return is_in_line([one, other], "row" if kind == "level" else "column")
        case "touches":
            return beyond(-max(gaps), -0.01, 0.04)
        case "beside":
            return False if is_inside or gaps[1] > _NEAR else True if gaps[0] < 0.25 and gaps[1] < 0 else None
        case "on":
            if max(gaps) > _NEAR or (one.centre[1] > other.centre[1] and not is_inside):
                return False
            return True if is_inside or gaps[0] < 0 else None
    axis, sign = DIRECTIONS[kind]
    lead = sign * (one.centre[axis] - other.centre[axis])
    return beyond(lead / max(min(one.size[axis], other.size[axis]), 0.01), 0.15, 0.45)


def is_between(thing: Thing, one: Thing, other: Thing) -> bool:
    path, reach = (complex(*each.centre) - complex(*one.centre) for each in (other, thing))
    return bool(path) and 0.1 < (reach / path).real < 0.9 and abs((reach / path).imag) < 0.35


def middle_of(things: Sequence[Thing]) -> tuple[float, float]:
    return fmean(thing.centre[0] for thing in things), fmean(thing.centre[1] for thing in things)
