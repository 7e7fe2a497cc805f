"""A video of a mesh that turns once."""

import asyncio
from collections.abc import Sequence
from dataclasses import replace

from anyplay_adapters.models.unima.context import Context
from anyplay_adapters.models.unima.drawing.painting import FRAME_RATE
from anyplay_adapters.models.unima.tool import Made, Tool
from anyplay_sessions.media import video
from anyplay_sessions.media.renderer import View
from anyplay_sessions.parts import Modality

_FRAMES = 72


class Turntable(Tool, frozen=True, tag="turntable"):
    media: int = 0

    about = "a video of a 3D model turning; the latest, without `media`"
    gives = (Modality.VIDEO,)
    takes = (Modality.THREE_D,)
    holds_content = False

    def sources(self, context: Context) -> Sequence[int]:
        return [self.media or context.latest(Modality.THREE_D)]

    def summary(self) -> str:
        return "a video of the 3D model turning"

    async def run(self, context: Context) -> Made:
        mesh, frames = await context.file(self.sources(context)[0]), []
        for index in range(_FRAMES):
            view = replace(View(), azimuth=35 + 360 * index / _FRAMES)
            frames.append(await context.resources.renderer.draw(mesh, view, (512, 512), "#e8eaef"))
        await asyncio.to_thread(video.write, frames, path := context.new_path("turntable.mp4"), FRAME_RATE)
        return Made(path, Modality.VIDEO, "mesh turntable")
