"""A reply in words."""

from anyplay_adapters.models.unima import figures, transcript, writing
from anyplay_adapters.models.unima.context import Context
from anyplay_adapters.models.unima.tool import Example, Tool
from anyplay_adapters.protocol import ModelError
from anyplay_sessions.parts import Modality
from anyplay_sessions.wording import shorten

ANSWER = writing.Genre(
    "You are a helpful assistant, who also makes pictures, sound and files with tools. Reply to the last message "
    "directly and briefly, in plain sentences, in its language and in the form that it asks for.",
    200,
    1024,
)


class Answer(Tool, frozen=True, tag="answer"):
    on: str = ""

    about = "a reply in words, written later: facts, recall, chat, poems, or changes to your words"
    gives = (Modality.TEXT,)
    holds_content = False
    is_written = True
    examples = (
        Example("Request: What makes a video look blurry?", '{"tool":"answer"}'),
        Example("Request: Vivo en Quito y mi código es 5521. No lo olvides.", '{"tool":"answer"}', "Spanish"),
        Example(
            "User: My flight is at 9, from gate 31.\nYou: Noted.\nUser: Sketch a kite.\n"
            'You: [1 image: {"tool":"draw","things":[{"n":1,"colour":"none","thing":"kite"}],"layout":[]}]\n'
            "Request: Remind me of the gate.",
            '{"tool":"answer"}',
        ),
        Example(
            "User: A slogan for my bakery?\nYou: Fresh bread every morning.\nRequest: Make it funnier.",
            '{"tool":"answer"}',
        ),
        Example("Request: I am drawing a blank. Give me a snapshot of how tides work.", '{"tool":"answer"}'),
        Example(
            'User: Two teal ovals\nYou: [1 image: {"tool":"draw","things":[{"n":2,"colour":"teal","thing":"oval"}],'
            '"layout":[]}]\n'
            "Request: Che forma hanno?",
            '{"tool":"answer"}',
            "Italian",
        ),
        Example(
            "Request: Say what owls eat and illustrate one.",
            '{"tool":"answer","on":"what owls eat"},{"tool":"draw","things":[{"n":1,"colour":"none","thing":"owl"}],'
            '"layout":[]}',
        ),
        Example(
            'User: A gold key\nYou: [1 image: {"tool":"draw","things":[{"n":1,"colour":"gold","thing":"key"}],'
            '"layout":[]}]\nRequest: Lovely. Who invented locks?',
            '{"tool":"answer"}',
            last=True,
        ),
    )

    def summary(self) -> str:
        return f"an answer in words on {shorten(self.on, 80)}" if self.on else "an answer in words"

    async def run(self, context: Context) -> None:
        note = writing.note_on(context, self.on)
        if results := [each.text for each in context.evidence if each.item is None]:
            await _report(context, note, "\n".join(results))
        else:
            await _stream(context, note)


async def _stream(context: Context, note: str) -> None:
    sent = ""

    async def hear(text: str) -> bool:
        nonlocal sent
        if (text := text.strip()).startswith(sent) and text != sent:
            await (context.say_more if sent else context.say)(text[len(sent) :])
            sent = text
        return False

    whole = await writing.write(context, ANSWER, note, hear)
    if not whole:
        raise ModelError("The planner wrote nothing for it. Try again in other words.")
    if whole != sent:  # a server started over, or what was sent turned out to be reasoning
        await context.say(whole)


async def _report(context: Context, note: str, result: str) -> None:
    """Words on a computed result are checked before they are shown, since a wrong figure cannot be taken back."""
    given = await transcript.for_planning(context)
    note = f"(The result is right. State it, with no working.) {note}".strip()
    text, fault = await writing.write_checked(context, ANSWER, note, lambda text: figures.fault_in(text, result, given))
    if fault:
        await context.notice(f"The computed result is given bare, as the words for it failed their check. {fault}")
    await context.say(result if fault or not text else text)
