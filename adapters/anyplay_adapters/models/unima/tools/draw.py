"""A picture of shapes, lettering and pictograms."""

import asyncio
from collections.abc import Sequence
from typing import Annotated

from msgspec import Meta

from anyplay_adapters.models.unima import roles
from anyplay_adapters.models.unima.context import Context
from anyplay_adapters.models.unima.drawing import painting
from anyplay_adapters.models.unima.drawing.scene import (
    MOST_THINGS,
    NATURAL,
    Colour,
    Group,
    Scene,
    Things,
    arrange,
    referent,
    require_colour,
)
from anyplay_adapters.models.unima.tool import Example, Finding, Made, Tool
from anyplay_sessions.parts import Modality
from anyplay_sessions.wording import listed, shorten


class Draw(Tool, frozen=True, tag="draw"):
    things: Annotated[list[Group], Meta(min_length=1, max_length=12)]
    background: Colour = "white"
    style: str = ""

    about = (
        "one picture of shapes, icons and 'lettering'. Name each thing in English, in the singular, with the colour "
        "none unless one is asked for. A thing may have a size, `at` (left, top right, center…), or one of left_of, "
        "right_of, above, below, on, inside and between. Give `style` only if one is asked for, such as photo"
    )
    gives = (Modality.IMAGE,)
    is_record = True
    examples = (
        Example(
            "Request: Sketch six brown hexagons and a horse, on navy.",
            '{"tool":"draw","things":[{"n":6,"colour":"brown","thing":"hexagon"},'
            '{"n":1,"colour":"none","thing":"horse"}],"background":"navy"}',
        ),
        Example(
            "Request: Peins une clé à droite d'un losange gris.",
            '{"tool":"draw","things":[{"n":1,"colour":"none","thing":"key","right_of":"diamond"},'
            '{"n":1,"colour":"gray","thing":"diamond"}]}',
            "French",
        ),
        Example(
            "Request: A drawing of a hen, and a second one with the word Open in a big teal oval.",
            '{"tool":"draw","things":[{"n":1,"colour":"none","thing":"hen"}]},{"tool":"draw","things":[{"n":1,'
            '"colour":"none","thing":"\'Open\'","inside":"oval"},'
            '{"n":1,"colour":"teal","thing":"oval","size":"large"}]}',
        ),
        Example(
            'User: Four gray arrows\nYou: [1 image: {"tool":"draw","things":'
            '[{"n":4,"colour":"gray","thing":"arrow"}]}]\n'
            "Request: Paint them gold and add a moon over them.",
            '{"tool":"draw","things":[{"n":4,"colour":"gold","thing":"arrow"},'
            '{"n":1,"colour":"none","thing":"moon","above":"arrow"}]}',
        ),
        Example(
            'User: Eine Eule unter einem Ring\nYou: [1 image: {"tool":"draw","things":[{"n":1,"colour":"none",'
            '"thing":"owl","below":"ring"},{"n":1,"colour":"none","thing":"ring"}]}]\n'
            "Request: Setz die Eule links neben den Ring.",
            '{"tool":"draw","things":[{"n":1,"colour":"none","thing":"owl","left_of":"ring"},'
            '{"n":1,"colour":"none","thing":"ring"}]}',
            "German",
        ),
    )

    def __post_init__(self) -> None:
        require_colour(self.background)

    def summary(self) -> str:
        ground = "" if self.background in ("white", NATURAL) else f" on a {self.background} background"
        return f"a picture of {listed(group.description() for group in self.things)}{ground}"

    async def fault(self, context: Context) -> str:
        for index, group in enumerate(self.things):
            for name in group.relation()[1]:
                if referent(self.things, index, name) is None:
                    return f"The {group.thing} is placed by “{name}”, which is not among the other things."
        if self.style and context.options.image:
            return "It has no styles. Use paint."
        return await fault_in_things(context, self.things)

    async def run(self, context: Context) -> Made:
        scene = Scene(tuple(arrange(self.things)), "white" if self.background == NATURAL else self.background)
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
