"""Sounds or videos, one after another."""

import asyncio
from collections.abc import Sequence
from typing import Annotated

from msgspec import Meta

from anyplay_adapters.models.unima import splicing
from anyplay_adapters.models.unima.context import Context
from anyplay_adapters.models.unima.tool import Example, Made, Tool
from anyplay_adapters.protocol import ModelError
from anyplay_sessions.parts import Modality


class Join(Tool, frozen=True, tag="join"):
    media: Annotated[list[int], Meta(min_length=2, max_length=16)]

    about = "puts audio files, or video files, one after another"
    gives = takes = (Modality.AUDIO, Modality.VIDEO)
    holds_content = False
    examples = (
        Example(
            "User: My intro. [1 video a.mp4 9.0 s]\nYou: Thanks.\nRequest: Follow it with this. [2 video b.mp4 3.0 s]",
            '{"tool":"join","media":[1,2]}',
        ),
    )

    def sources(self, context: Context) -> Sequence[int]:
        return self.media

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
