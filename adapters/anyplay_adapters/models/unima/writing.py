"""The planner's free writing: answers, documents and code."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from anyplay_adapters.models.unima import prompts
from anyplay_adapters.models.unima.context import StepContext
from anyplay_adapters.models.unima.state import Document, Evidence, SourceCode
from anyplay_adapters.protocol import Message
from anyplay_adapters.readers.excerpts import OMISSION, excerpt
from anyplay_adapters.runtime.calls import Completion, Decoding, chat_message
from anyplay_sessions.parts import Code, Media, Text, answer_of, as_written, modality_of
from anyplay_sessions.splitting import split_code
from anyplay_sessions.wording import count


class Genre(NamedTuple):
    instructions: str
    small_tokens: int  # the most that a small planner may write
    tokens: int


ANSWER = Genre(prompts.ANSWER, 200, 1024)
DOCUMENT = Genre(prompts.PAPER, 260, 2048)
CODE = Genre(prompts.CODE, 400, 2048)


def evidence_text(evidence: Sequence[Evidence], request: str, budget: int) -> str:
    """The evidence in `budget` characters. Short pieces stay whole, and the long ones share what is left."""
    shares, left = {}, budget
    for index, each in enumerate(sorted(evidence, key=lambda each: len(each.text))):
        shares[each.id] = min(len(each.text), max(200, left // (len(evidence) - index)))
        left -= shares[each.id]
    return "\n".join(f"{each.label}: {excerpt(each.text, request, shares[each.id])}" for each in evidence)


async def write(context: StepContext, genre: Genre, task: str) -> Completion:
    job, state, small = context.job, context.state, context.options.small_planner
    # ChartReply the table beside the result, a small planner does the sum again, and wrongly.
    computed = small and state.data_report and genre is ANSWER
    evidence = [each for each in state.known if not (computed and each.extracted)]
    if small and genre is ANSWER:  # it also mixes up its inputs
        evidence = [each for each in evidence if each.asked]
    if genre is ANSWER and not computed and state.request in task and (placed := _in_place(context)):
        task, evidence = task.replace(state.request, placed[0]), placed[1]
    facts = evidence_text(evidence, state.request, context.characters)
    avoid = f"\n\nAvoid this fault: {context.fault}" if context.fault else ""
    exchanges, notices = _recent(context, with_media=genre is ANSWER)
    history = [
        chat_message("system", f"{genre.instructions}\n\n{job.system_prompt}".strip()),
        *exchanges,
        chat_message("user", (f"Known:\n{facts}\n\n" if facts else "") + task + avoid),
    ]

    async def enough(text: str) -> bool:
        await context.progress(f"Writing: …{' '.join(text[-70:].split())}")
        return genre is CODE and text.count("```") >= 2

    sampling = job.sampling
    decoding = context.decoding if context.fault else Decoding(sampling.temperature or 0.0, job.seed, sampling.top_p)
    limit = sampling.max_tokens or (genre.small_tokens if small else genre.tokens)
    result = await context.models.say(context.options.planner, history, limit, decoding, enough)
    result.notices += notices
    if OMISSION in facts + task:
        result.notices.append("The evidence was shortened to fit the planner.")
    return result


def _in_place(context: StepContext) -> tuple[str, list[Evidence]] | None:
    """Where words stand between attachments, as in "A. <image> B. <image>", each reading must stand at its place.

    Returns the request written so, and the rest of the evidence.
    """
    prompt, state = context.job.prompt, context.state
    places = [place for place, part in enumerate(prompt) if isinstance(part, Media | Code)]
    if len(places) < 2 or not any(isinstance(p, Text) and p.text.strip() for p in prompt[places[0] : places[-1]]):
        return None
    readings, share = dict(zip(places, state.evidence[-len(places) :], strict=True)), context.characters // len(places)
    pieces = (
        f"[{modality_of(part).label}: {excerpt(readings[place].text, state.request, max(200, share))}]"
        if place in readings
        else as_written(part)
        for place, part in enumerate(prompt)
    )
    return "".join(pieces), [each for each in state.known if each not in readings.values()]


def _recent(context: StepContext, *, with_media: bool) -> tuple[list[Message], list[str]]:
    """The latest exchanges that fit. Those with media can be left out, as a small model copies their announcements."""
    messages: list[Message] = []
    left = context.characters
    history = [pair for pair in context.job.history if with_media or not any(isinstance(p, Media) for p in pair[1])]
    for exchange in reversed(history):
        pair = [excerpt(answer_of(parts).strip(), "", context.characters // 3) or "(no words)" for parts in exchange]
        if (left := left - sum(map(len, pair))) < 0:
            unseen = count(len(history) - len(messages) // 2, "exchange")
            return messages, [f"The words of the oldest {unseen} did not fit the planner and went unseen."]
        messages[:0] = [chat_message("user", pair[0]), chat_message("assistant", pair[1])]
    return messages, []


def document_in(text: str, subject: str) -> Document:
    """The document in a reply, without the chat around it and with a title."""
    text = re.sub(r"(?i)\A(here|sure|certainly)\b.*:\s*\n+", "", text)
    text = re.sub(r"(?s)\A```(?:markdown|md)?\n(.*?)(?:```.*)?\Z", r"\1", text).strip()
    if not text or text.startswith("#"):
        return Document(text)
    first, _, rest = text.partition("\n")
    if rest and len(first) < 70 and not first.endswith((".", ",")):
        return Document(f"# {first.strip('*: ').removeprefix('Title: ')}\n{rest}")
    return Document(f"# {subject[:1].upper()}{subject[1:]}\n\n{text}")


def source_in(text: str) -> SourceCode:
    block = next((part for part in split_code(text) if isinstance(part, Code)), None)
    block = block or Code("" if text.endswith(":") else text)
    return SourceCode(block.text.strip("\n"), block.language.lower())
