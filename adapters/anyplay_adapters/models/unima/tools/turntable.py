"""A video of a mesh that turns once."""

import asyncio
from dataclasses import replace

from anyplay_adapters.models.unima.context import Context
from anyplay_adapters.models.unima.drawing.painting import FRAME_RATE
from anyplay_adapters.models.unima.tool import Made, Tool
from anyplay_sessions.media import video
from anyplay_sessions.media.renderer import View
from anyplay_sessions.parts import Modality

_FRAMES = 72


class Turntable(Tool, frozen=True, tag="turntable"):
    media: int

    about = "a video of a 3D model turning"
    gives = (Modality.VIDEO,)
    takes = (Modality.THREE_D,)

    @classmethod
    def applies(cls, context: Context) -> bool:
        return True  # the model is often built in the same reply

    def summary(self) -> str:
        return "a video of the 3D model turning"

    async def run(self, context: Context) -> Made:
        mesh, frames = await context.file(self.media), []
        for index in range(_FRAMES):
            view = replace(View(), azimuth=35 + 360 * index / _FRAMES)
            frames.append(await context.resources.renderer.draw(mesh, view, (512, 512), "#e8eaef"))
        await asyncio.to_thread(video.write, frames, path := context.new_path("turntable.mp4"), FRAME_RATE)
        return Made(path, Modality.VIDEO, "mesh turntable")
