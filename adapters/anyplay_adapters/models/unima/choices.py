"""The answer to a multiple-choice question. Letter and words are picked as one, so they cannot differ."""

import re
from itertools import pairwise
from typing import Annotated

from msgspec import Meta, Struct

from anyplay_adapters.models.unima import transcript
from anyplay_adapters.models.unima.context import Context
from anyplay_adapters.protocol import ModelError
from anyplay_adapters.runtime.json_replies import parsed, schema_of
from anyplay_sessions.wording import shorten

_LETTER = re.compile(r"(?<![^\s:;,?？：，。])[(（]?([A-Za-z])(?:[)）．、]|[.:](?=\s))\s*")
CHOICE = (
    "Answer the multiple-choice question. Reply in JSON, such as "
    '{"reason":"The only metal here is zinc.","answer":["zinc"]}. '
    "The reason is one short sentence that goes straight to the answer. Give several options only if several are right."
)
_NO_LETTER = "(The letter is added for you. As `answer`, copy the words of the right option.)"


class Choice(Struct):
    reason: str
    answer: Annotated[list[str], Meta(min_length=1)]


async def choose(context: Context) -> dict[str, str]:
    """The words of the options that the planner picks, by their letters."""
    options, schema, planner = options_of(context), schema_of(Choice), context.options.planner
    # By their words, as a small model that has found those may still miscount the letter.
    are_distinct = len(set(options.values())) == len(options)
    offered = {letter: words if are_distinct else f"{words} ({letter})" for letter, words in options.items()}
    most = 1 if context.small_planner else len(options)  # a small one would copy them all
    schema["properties"]["answer"] |= {"items": {"enum": list(offered.values())}, "maxItems": most}
    schema["properties"]["reason"]["maxLength"] = 240 if context.small_planner else 1500
    history = await transcript.for_writing(context, CHOICE, _NO_LETTER)
    choice = parsed((await context.models.say_json(planner, history, schema, 8192)).text, Choice, planner)
    await context.step("Chose an option", f"{choice.reason}\n→ {'; '.join(choice.answer)}")
    # A server may ignore the schema and give a letter. An option's words may be a letter too, and then they count.
    letters = {letter: letter for letter in options} | {words: letter for letter, words in offered.items()}
    chosen = {letter: words for letter, words in options.items() if letter in map(letters.get, choice.answer)}
    if not chosen:
        raise ModelError(f"{planner} chose “{shorten(choice.answer[0], 80)}”, which is none of the options.")
    return chosen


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


def options_of(context: Context) -> dict[str, str]:
    """Those of the request. A file stands for what was read of it."""
    read = {each.item: f": {shorten(each.text, 80)}" for each in context.evidence}
    pieces = (
        each.strip(" ") if isinstance(each, str) else f"[{each.number}{read.get(each.number, '')}]".replace(".", "")
        for each in context.prompt
    )
    return options_in(" ".join(pieces))
