"""The planner's free writing: answers, documents and code."""

import re
from collections.abc import Sequence

from anyplay_adapters.models.unima import prompts
from anyplay_adapters.models.unima.context import StepContext
from anyplay_adapters.models.unima.report import Evidence, Paper, Provenance
from anyplay_adapters.protocol import Message
from anyplay_adapters.readers.excerpts import excerpt
from anyplay_adapters.runtime.calls import Completion, Decoding, chat_message
from anyplay_sessions.parts import Code, Media, Text, answer_of, as_written, modality_of
from anyplay_sessions.splitting import split_code
from anyplay_sessions.wording import count

_TOKENS = {prompts.ANSWER: (200, 1024), prompts.PAPER: (260, 2048), prompts.CODE: (400, 2048)}  # frugal, and not


def known(evidence: Sequence[Evidence], request: str, budget: int) -> str:
    """Short pieces of evidence stay whole, and the long ones share what is left."""
    shares, left = {}, budget
    for index, each in enumerate(sorted(evidence, key=lambda each: len(each.text))):
        shares[each.id] = min(len(each.text), max(200, left // (len(evidence) - index)))
        left -= shares[each.id]
    return "\n".join(f"{each.label}: {excerpt(each.text, request, shares[each.id])}" for each in evidence)


async def write(context: StepContext, instructions: str, task: str) -> Completion:
    job, case = context.job, context.case
    # Given the table beside the result, a small planner does the sum again, and wrongly.
    computed = context.options.frugal and case.data_report and instructions is prompts.ANSWER
    evidence = [each for each in case.known if not (computed and each.by == "text extraction")]
    if context.options.frugal and instructions is prompts.ANSWER:  # it also mixes up its inputs
        evidence = [each for each in evidence if each.asked]
    if instructions is prompts.ANSWER and not computed and case.request in task and (placed := _in_place(context)):
        task, evidence = task.replace(case.request, placed[0]), placed[1]
    facts = known(evidence, case.request, context.characters)
    avoid = f"\n\nAvoid this fault: {context.fault}" if context.fault else ""
    exchanges, notices = _recent(context, with_media=instructions is prompts.ANSWER)
    history = [
        chat_message("system", f"{instructions}\n\n{job.system_prompt}".strip()),
        *exchanges,
        chat_message("user", (f"Known:\n{facts}\n\n" if facts else "") + task + avoid),
    ]

    async def enough(text: str) -> bool:
        await context.doing(f"Writing: …{' '.join(text[-70:].split())}")
        return instructions is prompts.CODE and text.count("```") >= 2

    sampling = job.sampling
    draw = context.draw if context.fault else Decoding(sampling.temperature or 0.0, job.seed, sampling.top_p)
    limit = sampling.max_tokens or _TOKENS[instructions][not context.options.frugal]
    result = await context.models.say(context.options.planner, history, limit, draw, enough)
    result.notices += notices + ["The evidence was shortened to fit the planner."] * ("[…]" in facts + task)
    return result


def _in_place(context: StepContext) -> tuple[str, list[Evidence]] | None:
    """Where words stand between attachments, as in "A. <image> B. <image>", each reading must stand at its place.

    Returns the request written so, and the rest of the evidence.
    """
    prompt, case = context.job.prompt, context.case
    places = [place for place, part in enumerate(prompt) if isinstance(part, Media | Code)]
    if len(places) < 2 or not any(isinstance(p, Text) and p.text.strip() for p in prompt[places[0] : places[-1]]):
        return None
    readings, share = dict(zip(places, case.evidence[-len(places) :], strict=True)), context.characters // len(places)
    pieces = (
        f"[{modality_of(part).label}: {excerpt(readings[place].text, case.request, max(200, share))}]"
        if place in readings
        else as_written(part)
        for place, part in enumerate(prompt)
    )
    return "".join(pieces), [each for each in case.known if each not in readings.values()]


def _recent(context: StepContext, *, with_media: bool) -> tuple[list[Message], list[str]]:
    """Shown a reply that only announces a file, a small model writes the announcement and no more."""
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


def paper_in(text: str, subject: str) -> Paper:
    """Without the chat around it, and with a title."""
    text = re.sub(r"(?i)\A(here|sure|certainly)\b.*:\s*\n+", "", text)
    text = re.sub(r"(?s)\A```(?:markdown|md)?\n(.*?)(?:```.*)?\Z", r"\1", text).strip()
    if not text or text.startswith("#"):
        return Paper(text)
    first, _, rest = text.partition("\n")
    if rest and len(first) < 70 and not first.endswith((".", ",")):
        return Paper(f"# {first.strip('*: ').removeprefix('Title: ')}\n{rest}")
    return Paper(f"# {subject[:1].upper()}{subject[1:]}\n\n{text}")


def source_in(text: str) -> Provenance:
    block = next((part for part in split_code(text) if isinstance(part, Code)), None)
    block = block or Code("" if text.endswith(":") else text)
    return Provenance(block.text.strip("\n"), block.language.lower())
