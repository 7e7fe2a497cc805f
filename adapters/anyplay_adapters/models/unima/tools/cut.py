"""A stretch of a sound or a video."""

import asyncio
from collections.abc import Sequence
from typing import Annotated

from msgspec import Meta

from anyplay_adapters.models.unima import splicing
from anyplay_adapters.models.unima.context import Context
from anyplay_adapters.models.unima.tool import Example, Made, Tool
from anyplay_adapters.protocol import ModelError
from anyplay_sessions.parts import Media, Modality

_Seconds = Annotated[float, Meta(ge=0)]


class Cut(Tool, frozen=True, tag="cut"):
    media: int
    start: _Seconds
    end: _Seconds

    about = "keeps the part of an audio or video file between two times in seconds"
    gives = takes = (Modality.AUDIO, Modality.VIDEO)
    examples = (
        Example(
            "Request: Drop the last 5 seconds. [1 audio song.mp3 42.0 s]", '{"tool":"cut","media":1,"start":0,"end":37}'
        ),
    )

    def sources(self, context: Context) -> Sequence[int]:
        return [self.media]

    def summary(self) -> str:
        return f"the part from {self.start:g} s to {self.end:g} s"

    async def fault(self, context: Context) -> str:
        part = context.item(self.media).part
        if isinstance(part, Media) and self.start >= part.facts.seconds:
            return f"File {self.media} is only {part.facts.seconds:.1f} s long."
        return "" if self.start < self.end else "`end` must come after `start`."

    async def run(self, context: Context) -> Made:
        part = await context.file(self.media)
        if fault := await self.fault(context):
            raise ModelError(fault)
        if self.end > part.facts.seconds + 0.1:
            await context.notice(f"The {part.modality.label} ends at {part.facts.seconds:.1f} s, and so does the cut.")
        end = min(self.end, part.facts.seconds)
        stretch = splicing.Stretch(await context.path(self.media), part.facts, self.start, end)
        path = await asyncio.to_thread(splicing.write, [stretch], part.modality, context.new_path("cut"))
        return Made(path, part.modality, "cutter", part.kind)
