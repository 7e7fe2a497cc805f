"""A picture of shapes, lettering and pictograms."""

import asyncio
from collections.abc import Sequence
from operator import attrgetter
from typing import Annotated, Literal

from msgspec import Meta, Struct
from msgspec.structs import astuple, replace

from anyplay_adapters.models.unima import roles
from anyplay_adapters.models.unima.context import Context
from anyplay_adapters.models.unima.drawing import painting
from anyplay_adapters.models.unima.drawing.scene import (
    MOST_THINGS,
    NATURAL,
    Colour,
    Group,
    Placed,
    Scene,
    Things,
    arrange,
    counted,
    referent,
)
from anyplay_adapters.models.unima.tool import Finding, Made, PlanExample, Tool
from anyplay_adapters.models.unima.tools.edit_photo import AnyEdit, edited, named
from anyplay_sessions.parts import Modality
from anyplay_sessions.wording import listed, shorten

_OPPOSITES = {"left of": "right of", "right of": "left of", "above": "below", "below": "above", "on": "below"}

_ARROWS = '{"things":[{"thing":"arrow","colour":"gray","n":4}],"layout":[],"background":"white"}'
_OWL = (
    '{"things":[{"thing":"owl","colour":"none","n":1},{"thing":"ring","colour":"none","n":1}],'
    '"layout":[["owl","above","ring"]],"background":"white"}'
)
_AFTER_ARROWS = f"User: Four gray arrows\nYou: [1 image: {_ARROWS}]\nRequest: "
_AFTER_OWL = f"User: An owl over a ring\nYou: [1 image: {_OWL}]\nRequest: "


class Relation(Struct, frozen=True, array_like=True, omit_defaults=True, forbid_unknown_fields=True):
    """A short sentence, which a small model turns round less often than a field of a thing."""

    thing: str
    lies: Literal["left of", "right of", "above", "below", "on", "inside", "between"]
    other: str
    second: str = ""


class Draw(Tool, frozen=True, tag="draw"):
    things: Annotated[list[Placed], Meta(min_length=1, max_length=12)]
    layout: Annotated[list[Relation], Meta(max_length=12)]
    background: Colour
    style: str = ""
    edits: Annotated[list[AnyEdit], Meta(max_length=8)] = []

    about = "one new picture of shapes, things, animals or lettering"
    gives = (Modality.IMAGE,)
    is_record = True
    plans = (
        PlanExample(
            "Request: Peins un losange gris avec une clé à sa gauche.",
            {"a gray diamond and a key": "draw"},
            "French",
        ),
        PlanExample("Request: I want two images, a hen and a bus.", {"a hen": "draw", "a bus": "draw"}),
        PlanExample(
            "User: A key\nYou: [1 image by draw: a picture of a key]\nRequest: Next, a moon beside a star.",
            {"a moon beside a star": "draw"},
        ),
    )
    usage = (
        "draws one picture. Name each thing in English, in the singular, with its colour (none unless one is asked "
        "for) and how many there are. Words to write are the `text` of the thing lettering. A thing may have a `size` "
        "(small, large) and a place `at` (left, top right, center…). `layout` says which thing is left of, right of, "
        "above, below, on, inside or between which. The background is not a thing, and is white unless asked for. "
        "Give `style` only if one is asked for, such as photo. To change your picture, give all its arguments again, "
        "with that change alone. For a new picture, start afresh"
    )
    examples = {
        "Request: Sketch six brown hexagons and a horse.": (
            '{"things":[{"thing":"hexagon","colour":"brown","n":6},{"thing":"horse","colour":"none","n":1}],'
            '"layout":[],"background":"white"}'
        ),
        "Request: Peins un losange gris avec une clé à sa gauche, sur fond rose.": (
            '{"things":[{"thing":"diamond","colour":"gray","n":1},{"thing":"key","colour":"none","n":1}],'
            '"layout":[["key","left of","diamond"]],"background":"pink"}'
        ),
        f"{_AFTER_ARROWS}Paint them gold, and lose one.": _ARROWS.replace("gray", "gold").replace("4", "3"),
        f"{_AFTER_OWL}Tausche sie.": _OWL.replace("above", "below"),
        f"{_AFTER_OWL}Put a teal heart between them.": (
            '{"things":[{"thing":"owl","colour":"none","n":1},{"thing":"ring","colour":"none","n":1},'
            '{"thing":"heart","colour":"teal","n":1}],'
            '"layout":[["owl","above","ring"],["heart","between","owl","ring"]],"background":"white"}'
        ),
        f"{_AFTER_ARROWS}Turn the picture upside down.": _ARROWS[:-1] + ',"edits":[{"do":"rotate","clockwise":180}]}',
        f"{_AFTER_ARROWS}Now draw the word Open, with two small bees in the top right corner.": (
            '{"things":[{"thing":"lettering","colour":"none","n":1,"text":"Open"},{"thing":"bee","colour":"none",'
            '"n":2,"size":"small","at":"top right"}],"layout":[],"background":"white"}'
        ),
        "Request: I want a navy oval that has five white crosses in it, and a hen on the oval.": (
            '{"things":[{"thing":"oval","colour":"navy","n":1},{"thing":"cross","colour":"white","n":5},'
            '{"thing":"hen","colour":"none","n":1}],"layout":[["cross","inside","oval"],["hen","on","oval"]],'
            '"background":"white"}'
        ),
        f"{_AFTER_OWL}two keys": '{"things":[{"thing":"key","colour":"none","n":2}],"layout":[],"background":"white"}',
    }

    def summary(self) -> str:
        ground = "" if self.background in ("white", NATURAL) else f" on a {self.background} background"
        after = f", after {named(self.edits)}" if self.edits else ""
        groups = self.groups()
        return f"a picture of {listed(group.description(groups) for group in groups)}{ground}{after}"

    def details(self) -> str:
        """A small planner cannot work the order out from the relations."""
        things, lines = arrange(self.groups()), []
        for way, place in (("left to right", attrgetter("x")), ("top to bottom", attrgetter("y"))):
            if 1 < len(things) == len({round(place(each), 2) for each in things}) <= 6 and not self.edits:
                order = (counted(1, each.colour, each.name) for each in sorted(things, key=place))
                lines.append(f"From {way}: {', '.join(order)}.")
        return " ".join(lines) if self.things[1:] else ""

    def _referents(self, relation: Relation) -> list[int]:
        """The index of a different one of the things for each of its names."""
        names = [relation.thing, relation.other]
        if relation.lies == "between":
            names.append(relation.second or relation.other)
        found: list[int | None] = []
        for name in names:
            found.append(referent(self.things, name, found))
        return [at for at in found if at is not None]

    def groups(self) -> list[Group]:
        """A thing is placed by one relation, so its second is turned round to place the other thing."""
        groups = [Group(*astuple(each)) for each in self.things]
        for relation in self.layout:
            if len(named := self._referents(relation)) < 2:
                continue
            lies: str = relation.lies
            if groups[named[0]].lies and not groups[named[1]].lies and lies in _OPPOSITES:
                named, lies = named[::-1], _OPPOSITES[lies]
            if not groups[named[0]].lies or lies == "between":
                groups[named[0]] = replace(groups[named[0]], lies=lies, others=tuple(named[1:]))
        for at, group in enumerate(groups.copy()):
            if group.text and painting.undrawable([group.thing]):
                groups[at] = replace(group, thing=f"'{group.text}'")
            elif group.text:
                groups.append(Group(f"'{group.text}'", NATURAL, group.n, lies="inside", others=(at,)))
        return groups

    async def fault(self, context: Context) -> str:
        for name in (name for relation in self.layout for name in (relation.thing, relation.other)):
            if referent(self.things, name, ()) is None:
                return f"The layout names “{name}”, which is not among the things."
        if self.background not in ("white", NATURAL) and any(each.colour == self.background for each in self.things):
            return f"What is {self.background} would not show on that background. Unless asked for, it is white."
        kinds = [replace(each, n=1) for each in self.things]
        if not self.layout and (twice := [kind.thing for kind in kinds if kinds.count(kind) > 1]):
            return f"“{twice[0]}” is listed twice. List it once, with its number as `n`."
        return await fault_in_things(context, self.groups())

    async def run(self, context: Context) -> Made:
        scene = Scene(tuple(arrange(self.groups())), "white" if self.background == NATURAL else self.background)
        path = context.new_path("scene.png")
        await asyncio.to_thread(lambda: edited(painting.paint(scene), self.edits).save(path))
        return Made(
            path,
            Modality.IMAGE,
            "scene painter",
            shortfall=await shortfall(context, self.groups(), "image", self.style),
        )

    async def check(self, context: Context, made: Made) -> Finding | None:
        return await roles.check_picture(context, made.path)


async def fault_in_things(context: Context, groups: Sequence[Things]) -> str:
    if sum(group.n for group in groups) > MOST_THINGS:
        return f"It can show {MOST_THINGS} things at most."
    unknown = await asyncio.to_thread(painting.undrawable, [group.thing for group in groups])
    return f"There is no icon named “{unknown[0]}”. Name it in English." if unknown and not context.is_english else ""


async def shortfall(context: Context, groups: Sequence[Things], role: str, style: str = "") -> str:
    """What only a model in that role could have shown."""
    names = [group.thing for group in groups]
    lacks = [f"I cannot draw in the style “{shorten(style, 40)}”."] if style else []
    if unknown := await asyncio.to_thread(painting.undrawable, names):
        lacks.append(f"I have no shape or pictogram of “{listed(unknown, 'or')}”, so a label stands in.")
    if getattr(context.options, role):
        return " ".join(lacks)
    if not lacks and painting.pictured(names):
        await context.notice(f"Pictograms stand in, as the `{role}` role has no model.")
    return " ".join([*lacks, roles.remedy(role)]) if lacks else ""
