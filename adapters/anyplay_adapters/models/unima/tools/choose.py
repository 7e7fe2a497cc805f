"""The answer to a multiple-choice question. Letter and words are picked as one, so they cannot differ."""

import re
from itertools import pairwise
from typing import Annotated

from msgspec import Meta, Struct

from anyplay_adapters.models.unima import transcript, writing
from anyplay_adapters.models.unima.context import Context, Message
from anyplay_adapters.models.unima.tool import Example, Tool
from anyplay_adapters.protocol import ModelError
from anyplay_adapters.runtime.json_replies import parsed, schema_of
from anyplay_sessions.parts import Modality
from anyplay_sessions.wording import shorten

_LETTER = re.compile(r"(?<![^\s:;,?？：，。])[(（]?([A-Za-z])(?:[)）．、]|[.:](?=\s))\s*")
CHOICE = (
    "Answer the multiple-choice question. Reply in JSON: "
    '{"reason":"one short sentence that works out the answer","answer":["the right letter. Its words"]}. '
    "Give several options only if several are right."
)


class Choice(Struct):
    reason: str
    answer: Annotated[list[str], Meta(min_length=1)]


class Choose(Tool, frozen=True, tag="choose"):
    letter_only: bool

    about = "answers a question that has options lettered A, B, C"
    gives = (Modality.TEXT,)
    holds_content = False
    examples = (
        Example(
            "Request: Which is a metal? A. neon B. zinc C. argon. Output the letter alone.",
            '{"tool":"choose","letter_only":true}',
        ),
        Example(
            "Request: [1 image q.png 500x400] What is the weather like?\nA) sunny\nB) snowy",
            '{"tool":"inspect","media":[1],"question":"What is the weather like?"},'
            '{"tool":"choose","letter_only":false}',
        ),
    )

    @classmethod
    def applies(cls, context: Context) -> bool:
        return bool(_options(context))

    def summary(self) -> str:
        return "the choice of an option"

    async def fault(self, context: Context) -> str:
        return "" if _options(context) else "The request has no lettered options. Use answer."

    async def run(self, context: Context) -> None:
        if not (options := _options(context)):
            raise ModelError("The request has no lettered options.")
        history = await transcript.for_writing(context, f"{CHOICE} {writing.MATERIAL}", "")
        lines = {letter: f"{letter}. {words}" for letter, words in options.items()}
        schema, planner = schema_of(Choice), context.options.planner
        schema["properties"]["answer"] |= {
            "items": {"enum": list(lines.values())},
            "maxItems": 1 if context.small_planner else len(options),  # a small one would copy them all
        }
        schema["properties"]["reason"]["maxLength"] = 240 if context.small_planner else 1500
        choice = parsed((await context.models.say_json(planner, history, schema, 1024)).text, Choice, planner)
        await context.step("Chose an option", f"{choice.reason}\n→ {'; '.join(choice.answer)}")
        chosen = [letter for letter in options if {lines[letter], options[letter], letter} & set(choice.answer)]
        if not chosen:
            raise ModelError(f"{planner} chose “{shorten(choice.answer[0], 80)}”, which is none of the options.")
        if self.letter_only:
            await context.say(", ".join(chosen))
        else:
            await context.say("\n".join(lines[letter] for letter in chosen))


def options_in(text: str) -> dict[str, str]:
    """The words of each option of the last run that is lettered from A on. An option ends with its line."""
    runs: list[list[re.Match[str]]] = []
    for mark in _LETTER.finditer(text):
        if mark[1] in "Aa":
            runs.append([mark])
        elif run := next((run for run in reversed(runs) if ord(mark[1]) == ord(run[-1][1]) + 1), None):
            run.append(mark)
    marks = max(reversed(runs), key=len, default=[])
    if len(marks) < 2:
        return {}
    options = {mark[1]: text[mark.end() : following.start()] for mark, following in pairwise(marks)}
    last = text[marks[-1].end() :]
    # On one line, the last option runs into whatever is said after the question.
    options[marks[-1][1]] = last if "\n" in options[marks[-2][1]] else re.split(r"(?<=[.?!])\s", last)[0]
    return {
        letter: shorten(words.strip().partition("\n")[0], 200).rstrip(".,;?") or letter
        for letter, words in options.items()
    }


def _options(context: Context) -> dict[str, str]:
    """Of the request, or of the one before it, as in "Are you sure?". A file stands for what was read of it."""

    def text(message: Message) -> str:
        read = {each.item: f": {shorten(each.text, 80)}" for each in context.evidence}
        return " ".join(
            each.strip(" ") if isinstance(each, str) else f"[{each.number}{read.get(each.number, '')}]".replace(".", "")
            for each in message
        )

    return options_in(text(context.prompt)) or (options_in(text(context.history[-1][0])) if context.history else {})
