"""Speech by the `speech` model, of words that the planner gives."""

import re
from difflib import SequenceMatcher

from anyplay_adapters.models.unima import roles
from anyplay_adapters.models.unima.context import Context
from anyplay_adapters.models.unima.options import ENGLISH_VOICE
from anyplay_adapters.models.unima.tool import Finding, Made, PlanExample, Tool
from anyplay_sessions.parts import Modality
from anyplay_sessions.wording import shorten


class Speak(Tool, frozen=True, tag="speak"):
    text: str

    about = "a recording of a voice, when the user wants to hear words: aloud, spoken, a voice message"
    gives = (Modality.AUDIO,)
    is_record = True
    plans = (
        PlanExample("Request: Record an apology to Sam.", {"an apology to Sam": "speak"}),
        PlanExample("User: What is 12 squared?\nYou: 144.\nRequest: Dímelo en voz alta.", {"144": "speak"}, "Spanish"),
        PlanExample("Request: Make up a limerick and narrate it.", {"a limerick": "answer", "the limerick": "speak"}),
    )
    usage = "records a voice. `text` is all that the voice says: the whole message, short, and with no blanks to fill"
    examples = {
        "Request: Leave a voice note telling 'Sam' that I am sorry about the vase.": (
            '{"text":"Sam, I am sorry about the vase."}'
        ),
        "Request: Let me hear the four seasons.": '{"text":"Spring, summer, autumn, winter."}',
        "User: A motto?\nYou: Slow hands, quick mind. Rest, then climb.\nRequest: Read it to me.": (
            '{"text":"Slow hands, quick mind. Rest, then climb."}'
        ),
        "Request: Say 'mind the gap' aloud.": '{"text":"Mind the gap."}',
        "Request: Tell me by voice which river is longest.": '{"text":"The Nile is the longest river."}',
    }

    def summary(self) -> str:
        return f"a recording that says “{shorten(self.text, 300)}”"

    async def fault(self, context: Context) -> str:
        return "" if self.text.strip() else "It has no words."

    async def run(self, context: Context) -> Made | None:
        if context.options.speech == ENGLISH_VOICE and not context.is_english:
            await context.notice("The voice is an English one. For another, set the `speech` role to piper:VOICE.")
        return await roles.make(context, "speech", Modality.AUDIO, re.sub("[*#`]", "", self.text), "speak")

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
