"""Speech of the words that UniMA wrote last, which the planner need not write again."""

import re

from anyplay_adapters.models.unima.context import Context
from anyplay_adapters.models.unima.tool import Example, Finding, Made, Tool
from anyplay_adapters.models.unima.tools.speak import Speak
from anyplay_adapters.protocol import ModelError
from anyplay_sessions.parts import Modality


class ReadAloud(Tool, frozen=True, tag="read_aloud"):
    about = "a voice recording of your latest answer, word for word"
    gives = (Modality.AUDIO,)
    holds_content = False
    examples = (
        Example(
            "Request: Make up a limerick and narrate it.", '{"tool":"answer","on":"a limerick"},{"tool":"read_aloud"}'
        ),
    )

    def summary(self) -> str:
        return "a recording of those words"

    async def fault(self, context: Context) -> str:
        return "" if context.said or _latest(context) else "You have written no answer to read. Use speak."

    async def run(self, context: Context) -> Made | None:
        if not (text := _latest(context)):
            raise ModelError("There are no earlier words to read.")
        return await Speak(text).run(context)

    async def check(self, context: Context, made: Made) -> Finding:
        return await Speak(_latest(context)).check(context, made)


def _latest(context: Context) -> str:
    """Without Markdown's marks."""
    earlier = [" ".join(each for each in reply if isinstance(each, str)) for _, reply in context.history]
    return re.sub(r"[*#`_]", "", next(filter(None, reversed([*earlier, *context.said])), ""))
