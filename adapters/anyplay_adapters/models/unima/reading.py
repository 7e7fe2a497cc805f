"""Step 1: reads the inputs that bear on the request, and restates it."""

from typing import Annotated

import msgspec
from msgspec import Meta, Struct

from anyplay_adapters.models.unima import cues, prompts
from anyplay_adapters.models.unima.context import StepContext
from anyplay_adapters.models.unima.describing import full_text
from anyplay_adapters.models.unima.state import Artifact, Content, Evidence, ModelTask, SourceCode, TurnState, Turntable
from anyplay_adapters.protocol import ModelError, Unreachable
from anyplay_adapters.readers.excerpts import excerpt, words
from anyplay_adapters.readers.reader import Reading
from anyplay_adapters.runtime.composite import CompositeRequest
from anyplay_sessions.errors import AnyplayError
from anyplay_sessions.parts import Code, Media, Parts, Text, modality_of
from anyplay_sessions.wording import shorten

_RECALLED = 3


class Restated(Struct):
    request: Annotated[str, Meta(min_length=1, max_length=300)]


def prose(parts: Parts) -> str:
    return " ".join(part.text.strip() for part in parts if isinstance(part, Text)).strip()


def initial_state(job: CompositeRequest) -> TurnState:
    artifacts = []
    for turn, messages in enumerate([*job.history, (job.prompt, ())], 1):
        for own, parts in enumerate(messages):
            for part in parts:
                if isinstance(part, Media | Code):
                    kind = modality_of(part)
                    label = f"The user's {kind.label} {part.name}"
                    if own:
                        label = f"The {kind.label} that you made in turn {turn}"
                    artifacts.append(Artifact(kind, turn, bool(own), part, _content_of(part), label.strip()))
    return TurnState(prose(job.prompt) or "Describe what is attached.", len(job.history) + 1, artifacts)


def _content_of(part: Media | Code) -> Content | None:
    if isinstance(part, Code):
        return SourceCode(part.text, part.language)
    try:
        content: Content = msgspec.json.decode(part.state, type=Content)
    except msgspec.DecodeError:
        return None
    return content


async def read_inputs(context: StepContext) -> None:
    state = context.state
    state.evidence = []
    artifacts = _relevant_to(state)
    about = set(cues.modalities_named(cues.questions_in(state.request))) & {artifact.modality for artifact in artifacts}
    for artifact in artifacts:
        await context.progress(f"Reading {artifact.part.name if artifact.part else ''}".strip())
        asked = not about or artifact.modality in about
        reading = await _read(context, artifact, asked=asked)
        id = f"E{len(state.evidence) + 1}"
        state.evidence.append(Evidence(id, artifact.label, reading.text, reading.by, asked, reading.extracted))
        await context.step(f"1. {id}: {artifact.label}", f"{reading.text}\n(read by {reading.by})")
    state.restated = state.request
    last_reply = prose(context.job.history[-1][1]) if context.job.history else ""
    known = " ".join(evidence.text for evidence in state.evidence) or last_reply
    if context.options.reasoning and known and cues.refers_back(state.request) and len(state.request) < 300:
        await context.progress("Restating the request")
        question = f"Known: {shorten(known, context.characters // 8)}\nRequest: {state.request}"
        restated = (await context.fill(prompts.RESTATE, question, Restated)).request
        if (words(restated) - words(state.request)) & words(known):  # else it has only lost details
            state.restated = restated
    title = "1. The request" if state.restated == state.request else "1. The request, restated"
    await context.step(title, shorten(state.restated, 2000))


def _relevant_to(state: TurnState) -> list[Artifact]:
    """All that is attached now, and the few earlier artifacts that the request may mean."""
    attached = [each for each in state.artifacts if each.turn == state.turn]
    earlier = [each for each in state.artifacts if each.turn < state.turn]
    named = cues.modalities_named(state.request)
    if attached:
        others = set(named) - {each.modality for each in attached}
        earlier = [each for each in earlier if each.modality in others]
    meant, _ = cues.referent(state.request, earlier)
    if not meant or not (
        cues.refers_back(state.request) or "?" in state.request or cues.ordinal(state.request) is not None
    ):
        return attached
    same_turn = [each for each in earlier if each.turn == meant.turn and (not named or each.modality in named)]
    latest = {each.modality: each for each in earlier}
    one_of_each = [latest.get(kind, meant) for kind in named if kind is not meant.modality]
    recalled = [meant] if cues.ordinal(state.request) is not None else [meant, *one_of_each, *same_turn]
    chosen = list({id(each): each for each in recalled}.values())[:_RECALLED]
    return sorted(chosen, key=lambda each: each.turn) + attached


async def _read(context: StepContext, artifact: Artifact, *, asked: bool) -> Reading:
    assert artifact.part
    # A model's picture may differ from its prompt, so it is looked at. The rest was made exactly from its record.
    if (
        artifact.content
        and isinstance(artifact.part, Media)
        and not isinstance(artifact.content, ModelTask | Turntable)
    ):
        text = excerpt(full_text(artifact.content), context.state.request, context.characters)
        return Reading(text, "the record that it was made from")
    asked = asked and context.options.dense_captions and bool(prose(context.job.prompt))
    question = f"{cues.questions_in(context.state.request)} {context.fault}".strip() if asked else ""
    try:
        reading = await context.reader.read(artifact.part, question)
    except Unreachable:
        raise
    except (AnyplayError, ModelError) as error:
        await context.notice(f"{artifact.part.name} could not be read. {error}")
        return Reading("It could not be read.", "nothing")
    if reading.gap:
        await context.notice(f"{artifact.part.name or 'The code'}: {reading.gap}")
    return reading
