"""A picture of shapes, lettering and pictograms."""

import asyncio
from collections.abc import Sequence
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
    referent,
    require_colour,
)
from anyplay_adapters.models.unima.tool import Example, Finding, Made, Tool
from anyplay_sessions.parts import Modality
from anyplay_sessions.wording import listed, shorten

_OPPOSITES = {"left of": "right of", "right of": "left of", "above": "below", "below": "above", "on": "below"}


class Relation(Struct, frozen=True, array_like=True, omit_defaults=True, forbid_unknown_fields=True):
    """A short sentence, which a small model turns round less often than a field of a thing."""

    thing: str
    lies: Literal["left of", "right of", "above", "below", "on", "inside", "between"]
    other: str
    second: str = ""


class Draw(Tool, frozen=True, tag="draw"):
    things: Annotated[list[Placed], Meta(min_length=1, max_length=12)]
    layout: Annotated[list[Relation], Meta(max_length=12)]
    background: Colour = "white"
    style: str = ""

    about = (
        "one picture of shapes, icons and 'lettering', new or changed. Name each thing in English, in the singular, "
        "with the colour none unless one is asked for. A thing may have a size and `at` (left, top right, center…). "
        "`layout` says which thing is left of, right of, above, below, on, inside or between which. "
        "Give `style` only if one is asked for, such as photo"
    )
    gives = (Modality.IMAGE,)
    is_record = True
    examples = (
        Example(
            "Request: Sketch six brown hexagons and a horse.",
            '{"tool":"draw","things":[{"n":6,"colour":"brown","thing":"hexagon"},'
            '{"n":1,"colour":"none","thing":"horse"}],"layout":[]}',
        ),
        Example(
            "Request: Peins un losange gris avec une clé à sa gauche.",
            '{"tool":"draw","things":[{"n":1,"colour":"gray","thing":"diamond"},{"n":1,"colour":"none","thing":"key"}],'
            '"layout":[["key","left of","diamond"]]}',
            "French",
        ),
        Example(
            "Request: A drawing of a hen on a bus, and a second one of the word Open.",
            '{"tool":"draw","things":[{"n":1,"colour":"none","thing":"hen"},{"n":1,"colour":"none","thing":"bus"}],'
            '"layout":[["hen","on","bus"]]},'
            '{"tool":"draw","things":[{"n":1,"colour":"none","thing":"\'Open\'"}],"layout":[]}',
        ),
        Example(
            'User: Four gray arrows\nYou: [1 image: {"tool":"draw","things":[{"n":4,"colour":"gray","thing":"arrow"}],'
            '"layout":[]}]\nRequest: Paint them gold, lose one, and use a navy backdrop.',
            '{"tool":"draw","things":[{"n":3,"colour":"gold","thing":"arrow"}],"layout":[],"background":"navy"}',
        ),
        Example(
            'User: Eine Eule über einem Ring\nYou: [1 image: {"tool":"draw","things":[{"n":1,"colour":"none",'
            '"thing":"owl"},{"n":1,"colour":"none","thing":"ring"}],"layout":[["owl","above","ring"]]}]\n'
            "Request: Andersherum, und mit einem Mond in der Mitte.",
            '{"tool":"draw","things":[{"n":1,"colour":"none","thing":"owl"},{"n":1,"colour":"none","thing":"ring"},'
            '{"n":1,"colour":"none","thing":"moon"}],'
            '"layout":[["owl","below","ring"],["moon","between","owl","ring"]]}',
            "German",
        ),
        Example(
            "Request: I want a teal heart inside a ring, and a bee above the ring.",
            '{"tool":"draw","things":[{"n":1,"colour":"teal","thing":"heart"},{"n":1,"colour":"none","thing":"ring"},'
            '{"n":1,"colour":"none","thing":"bee"}],"layout":[["heart","inside","ring"],["bee","above","ring"]]}',
            last=True,
        ),
    )

    def __post_init__(self) -> None:
        require_colour(self.background)

    def summary(self) -> str:
        ground = "" if self.background in ("white", NATURAL) else f" on a {self.background} background"
        return f"a picture of {listed(group.description(self.things) for group in self.groups())}{ground}"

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
        return groups

    async def fault(self, context: Context) -> str:
        for name in (name for relation in self.layout for name in (relation.thing, relation.other)):
            if referent(self.things, name, ()) is None:
                return f"The layout names “{name}”, which is not among the things."
        if self.style and context.options.image:
            return "It has no styles. Use paint."
        return await fault_in_things(context, self.things)

    async def run(self, context: Context) -> Made:
        scene = Scene(tuple(arrange(self.groups())), "white" if self.background == NATURAL else self.background)
        path = context.new_path("scene.png")
        await asyncio.to_thread(lambda: painting.paint(scene).save(path))
        return Made(
            path, Modality.IMAGE, "scene painter", shortfall=await shortfall(context, self.things, "image", self.style)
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
