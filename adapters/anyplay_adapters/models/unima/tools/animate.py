"""A video of shapes and pictograms in simple motion."""

import asyncio
from typing import Annotated

from msgspec import Meta
from msgspec.structs import replace

from anyplay_adapters.models.unima.context import Context
from anyplay_adapters.models.unima.drawing import painting
from anyplay_adapters.models.unima.drawing.scene import (
    NATURAL,
    Colour,
    Group,
    Motion,
    Scene,
    Things,
    arrange,
    counted,
    require_colour,
)
from anyplay_adapters.models.unima.tool import Example, Made, Tool
from anyplay_adapters.models.unima.tools.draw import fault_in_things, shortfall
from anyplay_sessions.media import video
from anyplay_sessions.parts import Modality
from anyplay_sessions.wording import listed

_MOVES = {"none": "", "bounce": "bouncing", "spin": "spinning", "grow": "growing", "shrink": "shrinking",
          "orbit": "circling", "blink": "blinking"}  # fmt: skip


class Moving(Things, frozen=True):
    motion: Motion


class Animate(Tool, frozen=True, tag="animate"):
    things: Annotated[list[Moving], Meta(min_length=1, max_length=8)]
    seconds: Annotated[int, Meta(ge=1, le=30)] = 3
    background: Colour = "white"

    about = (
        "a video of shapes and icons. Motions: none, left, right, up, down, bounce, spin, grow, shrink, orbit, blink"
    )
    gives = (Modality.VIDEO,)
    is_record = True
    examples = (
        Example(
            "Request: A 5 s movie of three gray diamonds falling",
            '{"tool":"animate","things":[{"n":3,"colour":"gray","thing":"diamond","motion":"down"}],"seconds":5}',
        ),
    )

    def __post_init__(self) -> None:
        require_colour(self.background)

    def summary(self) -> str:
        moving = (
            f"{counted(g.n, g.colour, g.thing)} {_MOVES.get(g.motion, f'moving {g.motion}')}" for g in self.things
        )
        return f"a {self.seconds} s animation of {listed(each.strip() for each in moving)}"

    async def fault(self, context: Context) -> str:
        if all(group.motion == "none" for group in self.things):
            return "Nothing in the video moves."
        return await fault_in_things(context, self.things)

    async def run(self, context: Context) -> Made:
        path = context.new_path("animation.mp4")
        await asyncio.to_thread(video.write, painting.animate(self._scene()), path, painting.FRAME_RATE)
        return Made(path, Modality.VIDEO, "scene animator", shortfall=await shortfall(context, self.things, "video"))

    def _scene(self) -> Scene:
        things = []
        circling = any(group.motion == "orbit" for group in self.things)
        sideways = any(group.motion in ("left", "right") for group in self.things)
        for groups in [[group] for group in self.things] if circling else [self.things]:
            motions = [group.motion for group in groups for _ in range(group.n)]
            placed = arrange([Group(group.n, group.colour, group.thing) for group in groups])
            for thing, motion in zip(placed, motions, strict=True):
                x, y = (thing.y, thing.x) if sideways else (thing.x, thing.y)  # each in a lane of its own
                size = min(thing.size, 0.16 if motion == "orbit" else 0.3)
                things.append(replace(thing, x=x, y=y, size=size, motion=motion))
        return Scene(tuple(things), "white" if self.background == NATURAL else self.background, self.seconds)
