"""Sounds or videos, one after another."""

import asyncio
from typing import Annotated

from msgspec import Meta

from anyplay_adapters.models.unima import splicing
from anyplay_adapters.models.unima.context import Context
from anyplay_adapters.models.unima.tool import Made, Tool
from anyplay_adapters.protocol import ModelError
from anyplay_sessions.parts import Modality


class Join(Tool, frozen=True, tag="join"):
    media: Annotated[list[int], Meta(min_length=2, max_length=16)]

    about = "existing audio files, or video files, one after another"
    gives = takes = (Modality.AUDIO, Modality.VIDEO)
    usage = "joins files. `media` lists them in the order in which they are to play"
    examples = {
        "User: My intro. [1 video a.mp4 9.0 s]\nYou: Thanks.\nRequest: Put this before it. [2 video b.mp4 3.0 s]": (
            '{"media":[2,1]}'
        ),
        "Request: Play it twice over. [1 audio a.wav 2.0 s]": '{"media":[1,1]}',
        "Request: Merge these. [1 audio x.mp3 4.0 s] [2 audio y.mp3 6.0 s]": '{"media":[1,2]}',
    }

    def summary(self) -> str:
        return f"the {len(self.media)} recordings, joined"

    async def fault(self, context: Context) -> str:
        is_mixed = len({context.item(number).modality for number in self.media}) > 1
        return "Sound can be joined only to sound, and video to video." if is_mixed else ""

    async def run(self, context: Context) -> Made:
        if fault := await self.fault(context):
            raise ModelError(fault)
        stretches = []
        for number in self.media:
            part = await context.file(number)
            stretches.append(splicing.Stretch(await context.path(number), part.facts, 0, part.facts.seconds))
        path = await asyncio.to_thread(splicing.write, stretches, part.modality, context.new_path("joined"))
        return Made(path, part.modality, "joiner")
