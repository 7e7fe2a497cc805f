"""A reply in words."""

from typing import Literal

from anyplay_adapters.models.unima import choices, figures, transcript, writing
from anyplay_adapters.models.unima.context import Context
from anyplay_adapters.models.unima.tool import PlanExample, Tool
from anyplay_adapters.protocol import ModelError
from anyplay_sessions.parts import Modality

ANSWER = writing.Genre(
    "You are a helpful assistant, who also makes pictures, sound and files with tools. Reply to the last message "
    "in its language. If it asks for a form, give exactly that: to “How many cats? Just the number.” reply “4”, "
    "and not “4 cats.” Otherwise be direct, in one or two plain sentences.",
    200,
    1024,
)


class Answer(Tool, frozen=True, tag="answer"):
    form: Literal["letter", "option", "free"] = "free"

    about = "a reply in words: facts, numbers, recall, descriptions, chat, poems, or changes to your words"
    gives = (Modality.TEXT,)
    plans = (
        PlanExample("Request: Do long videos take much space?", {"the size of videos": "answer"}),
        PlanExample("Request: Vivo en Quito y mi código es 5521.", {"an acknowledgement": "answer"}, "Spanish"),
        PlanExample(
            "User: I fly from gate 31.\nYou: Noted.\nUser: Sketch a kite.\n"
            "You: [1 image by draw: a picture of a kite]\nRequest: Remind me of the gate.",
            {"the gate's number": "answer"},
        ),
        PlanExample(
            "User: A slogan for my bakery?\nYou: Fresh bread every morning.\nRequest: Make it funnier.",
            {"a funnier slogan": "answer"},
        ),
        PlanExample("Request: I am drawing a blank. Give me a snapshot of the tides.", {"the tides": "answer"}),
        PlanExample(
            "User: Two teal ovals\nYou: [1 image by draw: a picture of 2 teal ovals]\nRequest: Quanti sono?",
            {"how many ovals there are": "answer"},
            "Italian",
        ),
        PlanExample("Request: Say what owls eat and illustrate one.", {"what owls eat": "answer", "an owl": "draw"}),
        PlanExample(
            "Request: How many boats are there?\n(A) 2\n(B) 3\nGive the letter. [1 image q.png 500x400]",
            {"the number of boats": "answer"},
            inspect=True,
        ),
    )
    usage = (
        "`form` is letter if the user wants only an option's letter, option for any other multiple-choice question, "
        "and free if the lettered items are not options to choose from"
    )
    examples = {
        "Request: Which is a metal? A. neon B. zinc. Output the letter alone.": '{"form":"letter"}',
        "Request: What is the weather like?\nA) sunny\nB) snowy": '{"form":"option"}',
        "Request: Explain each of these: a) tides b) winds": '{"form":"free"}',
        "User: Give only letters from now on.\nYou: OK.\nRequest: 2+2? (A) 4 (B) 5": '{"form":"letter"}',
        "Request: Who wrote Emma?\nA. Austen\nB. Woolf\nC. Eliot": '{"form":"option"}',
        "Request: Where is Lima?\nA. Chile\nB. Peru\nReply with the letter alone.": '{"form":"letter"}',
        "Request: ¿Es (A) grande o (B) pequeño?": '{"form":"option"}',
    }

    @classmethod
    def has_arguments(cls, context: Context) -> bool:
        return bool(choices.options_of(context))

    def summary(self) -> str:
        return "an answer in words"

    async def run(self, context: Context) -> None:
        note = writing.note_on(context)
        if self.form != "free":
            chosen = await choices.choose(context)
            lines = (f"{letter}. {words}" for letter, words in chosen.items())
            await context.say(", ".join(chosen) if self.form == "letter" else "\n".join(lines))
        elif results := [each.text for each in context.evidence if each.item is None]:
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
