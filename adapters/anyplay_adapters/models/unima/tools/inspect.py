"""The paper's step 1: puts files into words, with a question in view."""

from typing import Annotated

from msgspec import Meta

from anyplay_adapters.models.unima.context import Context, Evidence, Item
from anyplay_adapters.models.unima.tool import PlanExample, Tool
from anyplay_adapters.protocol import ModelError, Unreachable
from anyplay_adapters.readers.reader import Reading
from anyplay_sessions.errors import AnyplayError
from anyplay_sessions.parts import Modality


class Inspect(Tool, frozen=True, tag="inspect"):
    media: Annotated[list[int], Meta(min_length=1, max_length=16)]
    question: str

    about = (
        "true for every question on what a file shows, says or holds, also an earlier file: you know nothing of it "
        "otherwise. False for editing or cutting it"
    )
    takes = tuple(Modality)
    plans = (
        PlanExample(
            "User: Who is this? [1 image IMG_4.jpg 800x600]\nYou: A man on a pier.\nRequest: Describe his hat.",
            {"the hat": "answer"},
            inspect=True,
        ),
        PlanExample(
            "Request: Wie lang ist die Kündigungsfrist? [1 document lease.pdf: Lease, flat 3…]",
            {"the notice period": "answer"},
            "German",
            inspect=True,
        ),
        PlanExample(
            "Request: Sketch the vehicle that is in this. [1 video v.mov 8.0 s]",
            {"the vehicle": "draw"},
            inspect=True,
        ),
        PlanExample(
            "User: Recórtala. [1 image b.png 640x480]\nYou: [2 image 320x480 by edit_photo: the picture after crop]\n"
            "Request: ¿Hay un barco?",
            {"whether there is a boat": "answer"},
            "Spanish",
            inspect=True,
        ),
    )
    usage = "looks at, listens to or reads files, with one `question` in English that can be put to each of them"
    examples = {
        "User: Who is this? [1 image IMG_4.jpg 800x600]\nYou: A man on a pier.\nRequest: Describe his hat.": (
            """{"media":[1],"question":"What does the man's hat look like?"}"""
        ),
        "Request: Welches ist ein Hund? [1 image a.png 90x90] [2 image b.png 90x90]": (
            '{"media":[1,2],"question":"Which animal is this?"}'
        ),
        "User: Listen. [1 audio talk.mp3 95.0 s]\nYou: It is on bees.\n"
        "Request: Sketch the vehicle that is in this. [2 video v.mov 8.0 s]": (
            '{"media":[2],"question":"Which vehicle is it?"}'
        ),
    }

    @classmethod
    def applies(cls, context: Context) -> bool:
        return any(not item.record and item.modality is not Modality.CODE for item in context.media)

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
