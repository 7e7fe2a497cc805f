"""Speech by the `speech` model, of words that the planner gives."""

import re
from difflib import SequenceMatcher

from anyplay_adapters.models.unima import roles
from anyplay_adapters.models.unima.context import Context
from anyplay_adapters.models.unima.options import ENGLISH_VOICE
from anyplay_adapters.models.unima.tool import Example, Finding, Made, Tool
from anyplay_sessions.parts import Modality
from anyplay_sessions.wording import shorten


class Speak(Tool, frozen=True, tag="speak"):
    text: str

    about = "a voice recording, when the user asks to hear something. `text` is all that the voice says"
    gives = (Modality.AUDIO,)
    is_record = True
    examples = (
        Example(
            "Request: Leave a voice note telling 'Sam' that I am sorry about the vase.",
            '{"tool":"speak","text":"Sam, I am sorry about the vase."}',
        ),
        Example(
            "User: What is the longest river?\nYou: The Nile.\nRequest: Let me hear its name, and then 'mind the gap' "
            "in another clip.",
            '{"tool":"speak","text":"The Nile."},{"tool":"speak","text":"Mind the gap."}',
        ),
    )

    def summary(self) -> str:
        return f"a recording that says “{shorten(self.text, 300)}”"

    async def fault(self, context: Context) -> str:
        return "" if self.text.strip() else "It has no words."

    async def run(self, context: Context) -> Made | None:
        if context.options.speech == ENGLISH_VOICE and not context.is_english:
            await context.notice("The voice is an English one. For another, set the `speech` role to piper:VOICE.")
        return await roles.make(context, "speech", Modality.AUDIO, self.text, unable="speak")

    async def check(self, context: Context, made: Made) -> Finding:
        heard = await context.reader.transcript(made.path)
        return Finding(sounds_like(self.text, heard), f"{context.options.hearing} hears: “{heard}”")


def sounds_like(meant: str, heard: str) -> bool:
    """Numbers may be in digits on one side and in words on the other, so then the shorter text is the measure."""
    letters = [re.sub(r"[\W\d_]", "", text.lower()) for text in (meant, heard)]
    shared = sum(
        block.size for block in SequenceMatcher(None, letters[0], letters[1], autojunk=False).get_matching_blocks()
    )
    measure = min if re.search(r"\d", meant + heard) else max
    return bool(heard) and shared >= 0.6 * measure(map(len, letters))
