"""A stretch of a sound or a video."""

import asyncio

from anyplay_adapters.models.unima import splicing
from anyplay_adapters.models.unima.context import Context
from anyplay_adapters.models.unima.tool import Made, PlanExample, Tool
from anyplay_adapters.protocol import ModelError
from anyplay_sessions.parts import Modality


class Cut(Tool, frozen=True, tag="cut"):
    media: int
    start: float
    end: float | None

    about = "a part of an existing audio or video file"
    gives = takes = (Modality.AUDIO, Modality.VIDEO)
    plans = (PlanExample("Request: Drop its end. [1 audio song.mp3 42.0 s]", {"the song, cut": "cut"}, inspect=False),)
    usage = "keeps the part from `start` to `end`, in seconds. null is the end, and a negative time counts back"
    examples = {
        "Request: Drop the last 5 seconds. [1 audio song.mp3 42.0 s]": '{"media":1,"start":0,"end":-5}',
        "Request: I want just its final 8 seconds. [1 audio a.wav 20.0 s]": '{"media":1,"start":-8,"end":null}',
        "Request: Remove the opening 4 seconds. [1 video b.mov 9.0 s]": '{"media":1,"start":4,"end":null}',
        "Request: The first 7 seconds are enough. [1 video c.mp4 30.0 s]": '{"media":1,"start":0,"end":7}',
        "Request: From 0:10 to 1:05, please. [1 audio d.ogg 90.0 s]": '{"media":1,"start":10,"end":65}',
    }

    def summary(self) -> str:
        def moment(seconds: float) -> str:
            return f"{-seconds:g} s before the end" if seconds < 0 else f"{seconds:g} s"

        return f"the part from {moment(self.start)} to {'the end' if self.end is None else moment(self.end)}"

    def _times(self, length: float) -> tuple[float, float]:
        start, end = (max(0, length + at) if at < 0 else at for at in (self.start, self.end or length))
        return start, end

    async def fault(self, context: Context) -> str:
        length = (await context.file(self.media)).facts.seconds
        start, end = self._times(length)
        return "" if start < min(end, length) else f"That leaves nothing of file {self.media}, of {length:.1f} s."

    async def run(self, context: Context) -> Made:
        part = await context.file(self.media)
        if fault := await self.fault(context):
            raise ModelError(fault)
        start, end = self._times(length := part.facts.seconds)
        if end > length + 0.1:
            await context.notice(f"The {part.modality.label} ends at {length:.1f} s, and so does the cut.")
        stretch = splicing.Stretch(await context.path(self.media), part.facts, start, min(end, length))
        path = await asyncio.to_thread(splicing.write, [stretch], part.modality, context.new_path("cut"))
        return Made(path, part.modality, "cutter", part.kind)
