"""Step 1: reads the inputs that bear on the request, and restates it."""

from typing import Annotated

import msgspec
from msgspec import Meta, Struct

from anyplay_adapters.models.unima import cues, prompts
from anyplay_adapters.models.unima.context import StepContext
from anyplay_adapters.models.unima.describing import substance
from anyplay_adapters.models.unima.report import Case, Commission, Content, Evidence, Exhibit, Provenance, Turntable
from anyplay_adapters.protocol import ModelError
from anyplay_adapters.readers.excerpts import excerpt, words
from anyplay_adapters.runtime.composite import CompositeRequest
from anyplay_sessions.errors import AnyplayError
from anyplay_sessions.parts import Code, Media, Parts, Text, modality_of
from anyplay_sessions.wording import shorten

_RECALLED = 3


class Restated(Struct):
    request: Annotated[str, Meta(min_length=1, max_length=300)]


def prose(parts: Parts) -> str:
    return " ".join(part.text.strip() for part in parts if isinstance(part, Text)).strip()


def open_case(job: CompositeRequest) -> Case:
    exhibits = []
    for turn, messages in enumerate([*job.history, (job.prompt, ())], 1):
        for own, parts in enumerate(messages):
            for part in parts:
                if isinstance(part, Media | Code):
                    kind = modality_of(part)
                    label = (
                        f"The {kind.label} that you made in turn {turn}"
                        if own
                        else f"The user's {kind.label} {part.name}"
                    )
                    exhibits.append(Exhibit(kind, turn, bool(own), part, _content_of(part), label.strip()))
    return Case(prose(job.prompt) or "Describe what is attached.", len(job.history) + 1, exhibits)


def _content_of(part: Media | Code) -> Content | None:
    if isinstance(part, Code):
        return Provenance(part.text, part.language)
    try:
        content: Content = msgspec.json.decode(part.state, type=Content)
    except msgspec.DecodeError:
        return None
    return content


async def receive(context: StepContext) -> None:
    case = context.case
    case.evidence = []
    exhibits = _bearing_on(case)
    about = set(cues.modalities_named(cues.questions_in(case.request))) & {exhibit.modality for exhibit in exhibits}
    for exhibit in exhibits:
        await context.doing(f"Reading {exhibit.part.name if exhibit.part else ''}".strip())
        asked = not about or exhibit.modality in about
        text, by = await _read(context, exhibit, asked=asked)
        case.evidence.append(evidence := Evidence(f"E{len(case.evidence) + 1}", exhibit.label, text, by, asked))
        await context.step(f"1. {evidence.id}: {evidence.label}", f"{text}\n(read by {by})")
    case.restated = case.request
    last_reply = prose(context.job.history[-1][1]) if context.job.history else ""
    known = " ".join(evidence.text for evidence in case.evidence) or last_reply
    if context.options.reasoning and known and cues.refers_back(case.request) and len(case.request) < 300:
        await context.doing("Restating the request")
        question = f"Known: {shorten(known, context.characters // 8)}\nRequest: {case.request}"
        restated = (await context.fill(prompts.RESTATE, question, Restated)).request
        if (words(restated) - words(case.request)) & words(known):  # else it has only lost details
            case.restated = restated
    await context.step("1. The request" + ", restated" * (case.restated != case.request), shorten(case.restated, 2000))


def _bearing_on(case: Case) -> list[Exhibit]:
    """All that is attached now, and the few earlier exhibits that the request may mean."""
    attached = [each for each in case.exhibits if each.turn == case.turn]
    earlier = [each for each in case.exhibits if each.turn < case.turn]
    named = cues.modalities_named(case.request)
    if attached:
        earlier = [
            each for each in earlier if each.modality in named and each.modality not in {a.modality for a in attached}
        ]
    meant, _ = cues.referent(case.request, earlier)
    if not meant or not (
        cues.refers_back(case.request) or "?" in case.request or cues.ordinal(case.request) is not None
    ):
        return attached
    fellows = [each for each in earlier if each.turn == meant.turn and (not named or each.modality in named)]
    one_of_each = [
        next((each for each in reversed(earlier) if each.modality is kind), meant)
        for kind in named
        if kind is not meant.modality
    ]
    recalled = [meant] if cues.ordinal(case.request) is not None else [meant, *one_of_each, *fellows]
    chosen = list({id(each): each for each in recalled}.values())[:_RECALLED]
    return sorted(chosen, key=lambda each: each.turn) + attached


async def _read(context: StepContext, exhibit: Exhibit, *, asked: bool) -> tuple[str, str]:
    assert exhibit.part
    # A model's picture may differ from its prompt, so it is looked at. The rest was made exactly from its record.
    if exhibit.content and isinstance(exhibit.part, Media) and not isinstance(exhibit.content, Commission | Turntable):
        return excerpt(
            substance(exhibit.content), context.case.request, context.characters
        ), "the record that it was made from"
    asked = asked and context.options.dense_captions and bool(prose(context.job.prompt))
    question = f"{cues.questions_in(context.case.request)} {context.fault}".strip() if asked else ""
    try:
        reading = await context.reader.read(exhibit.part, question)
    except (AnyplayError, ModelError) as error:
        await context.notice(f"{exhibit.part.name} could not be read. {error}")
        return "It could not be read.", "nothing"
    if reading.gap:
        await context.notice(f"{exhibit.part.name or 'The code'}: {reading.gap}")
    return reading.text, reading.by
