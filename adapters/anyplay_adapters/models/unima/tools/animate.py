"""A video of shapes and pictograms in simple motion."""

import asyncio
from typing import Annotated, Literal

from msgspec import Meta
from msgspec.structs import replace

from anyplay_adapters.models.unima.context import Context
from anyplay_adapters.models.unima.drawing import painting
from anyplay_adapters.models.unima.drawing.scene import (
    NATURAL,
    Colour,
    Group,
    Scene,
    Things,
    arrange,
    counted,
)
from anyplay_adapters.models.unima.tool import Made, PlanExample, Tool
from anyplay_adapters.models.unima.tools.draw import fault_in_things, shortfall
from anyplay_sessions.media import video
from anyplay_sessions.parts import Modality
from anyplay_sessions.wording import listed

_MOVES = {"none": "", "bounce": "bouncing", "spin": "spinning", "grow": "growing", "shrink": "shrinking",
          "orbit": "circling", "blink": "blinking"}  # fmt: skip


class Moving(Things, frozen=True):
    """Given only "left" and "right", a small planner takes the first of "from left to right"."""

    motion: Literal[
        "to the left", "to the right", "up", "down", "bounce", "spin", "grow", "shrink", "orbit", "blink", "none"
    ]

    @property
    def move(self) -> str:
        return self.motion.rpartition(" ")[2]


class Animate(Tool, frozen=True, tag="animate"):
    things: Annotated[list[Moving], Meta(min_length=1, max_length=8)]
    seconds: Annotated[int, Meta(ge=1, le=30)] = 3
    background: Colour = "white"

    about = "a video or animation of moving shapes and things, new or changed"
    gives = (Modality.VIDEO,)
    is_record = True
    plans = (
        PlanExample("Request: Sketch a fish, then show it swimming.", {"a fish": "draw", "a fish swimming": "animate"}),
    )
    usage = (
        "animates things. Name each in English, in the singular, with the colour none unless one is asked for. "
        "`motion` is where it goes (to the left, to the right, up, down), or bounce, spin, grow, "
        "shrink, orbit, blink or none"
    )
    examples = {
        "Request: A movie of three gray diamonds falling": (
            '{"things":[{"thing":"diamond","colour":"gray","n":3,"motion":"down"}]}'
        ),
        "User: Un bus\nYou: [1 image: a picture of a bus]\nRequest: Fais-le rouler de droite à gauche pendant 6 s.": (
            '{"things":[{"thing":"bus","colour":"none","n":1,"motion":"to the left"}],"seconds":6}'
        ),
    }

    def summary(self) -> str:
        moving = (f"{counted(g.n, g.colour, g.thing)} {_MOVES.get(g.move, f'moving {g.move}')}" for g in self.things)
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
        sideways = any(group.move in ("left", "right") for group in self.things)
        for groups in [[group] for group in self.things] if circling else [self.things]:
            motions = [group.move for group in groups for _ in range(group.n)]
            placed = arrange([Group(group.thing, group.colour, group.n) for group in groups])
            for thing, motion in zip(placed, motions, strict=True):
                x, y = (thing.y, thing.x) if sideways else (thing.x, thing.y)  # each in a lane of its own
                size = min(thing.size, 0.16 if motion == "orbit" else 0.3)
                things.append(replace(thing, x=x, y=y, size=size, motion=motion))
        return Scene(tuple(things), "white" if self.background == NATURAL else self.background, self.seconds)
