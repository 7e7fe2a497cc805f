"""The paper's step 1: puts files into words, with a question in view."""

from collections.abc import Sequence
from typing import Annotated

from msgspec import Meta

from anyplay_adapters.models.unima.context import Context, Evidence, Item
from anyplay_adapters.models.unima.tool import Example, Stage, Tool
from anyplay_adapters.protocol import ModelError, Unreachable
from anyplay_adapters.readers.reader import Reading
from anyplay_sessions.errors import AnyplayError
from anyplay_sessions.parts import Modality


class Inspect(Tool, frozen=True, tag="inspect"):
    media: Annotated[list[int], Meta(min_length=1, max_length=16)]
    question: str

    about = (
        "looks at, listens to or reads the user's files, with a question in English. "
        "You know nothing of what a file holds until you do, so do it for every question on one, also an earlier one"
    )
    stage = Stage.READING
    takes = tuple(Modality)
    holds_content = False
    examples = (
        Example(
            "User: Who is this? [1 image IMG_4.jpg 800x600]\nYou: A man on a pier.\nRequest: Describe his hat.",
            '{"tool":"inspect","media":[1],"question":"What does the man\'s hat look like?"},{"tool":"answer"}',
        ),
        Example(
            "User: Worum geht es? [1 audio talk.mp3 95.0 s]\nYou: Um Bienen.\nRequest: Welches Jahr wird genannt?",
            '{"tool":"inspect","media":[1],"question":"Which year is named?"},{"tool":"answer"}',
            "German",
        ),
        Example(
            "User: Hello\nYou: Hello!\nRequest: [1 document lease.pdf: Lease, flat 3…] How long is the notice period?",
            '{"tool":"inspect","media":[1],"question":"How long is the notice period?"},{"tool":"answer"}',
        ),
        Example(
            "Request: Sketch the vehicle that is in this. [1 video v.mov 8.0 s]",
            '{"tool":"inspect","media":[1],"question":"Which vehicle is it?"}',
        ),
    )

    @classmethod
    def applies(cls, context: Context) -> bool:
        return bool(context.media)

    def sources(self, context: Context) -> Sequence[int]:
        return self.media

    async def fault(self, context: Context) -> str:
        unmade = [number for number in self.media if not context.item(number).part]
        return f"File {unmade[0]} does not exist yet." if unmade else ""

    async def run(self, context: Context) -> None:
        for item in map(context.item, dict.fromkeys(self.media)):
            name = item.part.name if item.part and not item.summary else ""
            label = f"[{item.number} {item.modality.value} {name}".strip() + "]"
            await context.progress(f"Reading {name}".strip())
            reading = await self._read(context, item)
            context.evidence.append(Evidence(label, reading.text, item.number))
            await context.step(f"1. Read {label}", f"{reading.text}\n(read by {reading.by})")

    async def _read(self, context: Context, item: Item) -> Reading:
        assert item.part
        if item.record:
            return Reading(f"It is {item.summary}.", "the step that made it")
        try:
            reading = await context.reader.read(item.part, self.question if context.options.dense_captions else "")
        except Unreachable:
            raise
        except (AnyplayError, ModelError) as error:
            await context.notice(f"{item.part.name} could not be read. {error}")
            return Reading("It could not be read.", "nothing")
        if reading.gap:
            await context.notice(f"{item.part.name or 'The code'}: {reading.gap}")
        return reading
