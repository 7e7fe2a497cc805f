"""Step 3: the list of outputs, the tool for each, and what each will hold."""

import re
from dataclasses import replace
from itertools import zip_longest
from typing import Annotated

from msgspec import Meta, Struct

from anyplay_adapters.models.unima import cues, plan_rules, prompts, scene_planning, writing
from anyplay_adapters.models.unima.context import StepContext
from anyplay_adapters.models.unima.describing import full_text
from anyplay_adapters.models.unima.reading import prose
from anyplay_adapters.models.unima.state import (
    EDIT,
    KINDS,
    Answer,
    Artifact,
    Content,
    Document,
    Draft,
    ModelTask,
    OutputList,
    OutputSpec,
    Refusal,
    SourceCode,
    Speech,
    Turntable,
)
from anyplay_adapters.models.unima.tools import editing
from anyplay_adapters.models.unima.tools.charts import Chart
from anyplay_adapters.models.unima.tools.scene import Scene
from anyplay_adapters.readers.excerpts import words
from anyplay_adapters.readers.tables import Sheet
from anyplay_sessions.dialogue import AUTO
from anyplay_sessions.parts import Code, Media, Modality, fenced
from anyplay_sessions.wording import shorten

_ONLY_A_REFERENCE = words("read say speak aloud out loud now answer reply last again speech turn into then")
_NO_SUBJECT = words(
    "draw paint sketch illustrate animate show make picture image video scene story result description described "
    "final last answer reply now then just said please"
)
_Cell = Annotated[str, Meta(max_length=120)]


class SpeechReply(Struct):
    say: Annotated[str, Meta(min_length=1, max_length=900)]


class Rows(Struct):
    rows: Annotated[list[Annotated[list[_Cell], Meta(min_length=1, max_length=12)]], Meta(min_length=2, max_length=51)]


async def list_outputs(context: StepContext) -> list[OutputSpec]:
    state, mode = context.state, context.job.mode
    if mode == Modality.TEXT or (not prose(context.job.prompt) and mode == AUTO):
        return [plan_rules.ANSWER]
    kinds = [kind for kind, modality in KINDS.items() if mode in (AUTO, modality)]
    if any(mode in (AUTO, artifact.modality) for artifact in state.artifacts):
        kinds.append(EDIT)
    if EDIT in kinds and context.options.reasoning and plan_rules.is_plainly_an_edit(state.request):
        return [OutputSpec(EDIT, shorten(state.request, 160))]
    attached = [artifact for artifact in state.artifacts if artifact.turn == state.turn]
    present = ", ".join(dict.fromkeys(artifact.modality.value for artifact in attached or state.artifacts))
    media = f"{'Attached' if attached else 'Earlier'}: {present}\n" if present else ""
    request = state.request if len(state.request) < 900 else f"{state.request[:500]} … {state.request[-400:]}"
    few_shot = prompts.PLAN if context.options.reasoning else prompts.PLAN_AT_ONCE
    question = f"{media}Request: {' '.join(request.split())}"
    specs = (await context.fill(few_shot, question, OutputList, make=kinds)).outputs
    tidy = plan_rules.tidied(state.request, specs) if context.options.reasoning else specs
    return tidy if all(spec.make in kinds for spec in tidy) else specs


class Drafter:
    """Drafts one output. `before` holds those that come ahead of it in the reply."""

    def __init__(self, context: StepContext, spec: OutputSpec, before: list[Draft], *, alone: bool) -> None:
        self._context, self._wish, self._alone, self._before = context, spec, alone, before
        state = context.state
        # The planner's summary drops details, so it is used only to tell several outputs apart.
        self._brief = shorten(state.request, 1000) if alone else spec.of
        self._task = state.request if alone else f"{state.request}\n\nOf that, write only this {spec.make}: {spec.of}"
        if spec.make == "answer" and not alone:
            self._task = (
                f"{state.request}\n\nThe files are made separately. Give only your reply in words to: {spec.of}"
            )
        media = [each for each in before if each.modality is not Modality.TEXT]
        planned = [Artifact(each.modality, state.turn, True, None, each.content, "") for each in media]
        self._artifacts = [
            e for e in (*state.artifacts, *planned) if context.job.mode in (AUTO, e.modality) or spec.make != EDIT
        ]
        self._notices: list[str] = []

    async def draft(self) -> Draft:
        spec = self._wish
        if spec.make == EDIT:
            modality, content = await self._edit()
        else:
            modality, content = KINDS[spec.make], await self._new()
        if isinstance(content, Refusal):
            modality = Modality.TEXT
        held = words(full_text(content))
        uses = tuple(each.id for each in self._context.state.known if held & words(each.text))
        return Draft(spec, modality, content, uses, tuple(self._notices), spec.make == EDIT)

    async def _new(self) -> Content:
        context, options, kind = self._context, self._context.options, self._wish.make
        subject = self._subject()
        match kind:
            case "answer":
                return Answer(await self._write(writing.ANSWER, self._task))
            case "picture":
                if options.image and not scene_planning.names_only_shapes(self._wish.of):
                    return ModelTask("image", subject if subject != context.state.request else self._wish.of)
                return await scene_planning.picture(context, subject)
            case "chart":
                return await scene_planning.chart(context, self._brief)
            case "speech":
                return await self._speech() if options.speech else _no_tool("speak", "speech")
            case "music" | "sound":
                return ModelTask(kind, subject) if getattr(options, kind) else _no_tool(f"make {kind}", kind)
            case "video":
                return await self._video(subject)
            case "document":
                return writing.document_in(await self._write(writing.DOCUMENT, self._task), self._wish.of)
            case "spreadsheet":
                return await self._sheet(self._facts() + f"Table: {shorten(context.state.request, 2000)}")
            case "code":
                return writing.source_in(await self._write(writing.CODE, self._task))
            case _:
                if options.mesh and not scene_planning.names_only_shapes(self._wish.of):
                    return ModelTask("mesh", self._wish.of)
                return await scene_planning.solids(context, subject)

    def _subject(self) -> str:
        state, history = self._context.state, self._context.job.history
        subject = state.restated if self._alone and len(state.request) < 300 else self._brief
        said = prose(history[-1][1]) if history and not state.evidence else ""
        # ChartReply only "draw that", a small planner copies one of its examples.
        return said[-400:] if said and cues.refers_back(state.request) and words(subject) <= _NO_SUBJECT else subject

    async def _write(self, genre: writing.Genre, task: str, *, rewrite: bool = False) -> str:
        """To rewrite, the task holds the original, so the evidence would only repeat it."""
        context = replace(self._context, state=replace(self._context.state, evidence=[])) if rewrite else self._context
        said = await writing.write(context, genre, task)
        self._notices += said.notices
        return said.text

    def _facts(self) -> str:
        context = self._context
        written = " ".join(draft.content.text for draft in self._before if isinstance(draft.content, Answer))
        facts = written or writing.evidence_text(context.state.known, context.state.request, context.characters // 2)
        return f"Known: {shorten(facts, context.characters // 2)}\n" if facts else ""

    async def _speech(self) -> Speech:
        context, request = self._context, self._context.state.request
        quoted = cues.quotations(request)
        meant = [text for text in quoted if self._alone or words(text) <= words(self._brief)]
        if len(meant) == 1 and not re.search(
            r"(?i)translat|explain|about|mean|\bin [A-Z]", request.replace(meant[0], "")
        ):
            return Speech(meant[0])
        earlier = [i.content.text for i in self._before if isinstance(i.content, Answer)]
        earlier = earlier or [prose(reply) for _, reply in context.job.history[-1:] if not context.state.evidence]
        repeats = re.search(r"(?i)\b(read|say|speak) (it|that|(the|your) (last )?(answer|reply))\b", request)
        if any(earlier) and (repeats or words(self._brief) <= _ONLY_A_REFERENCE):
            return Speech(re.sub(r"[*#`_]", "", earlier[-1]))
        return await self._spoken(f"{self._facts()}Recording: {self._brief}")

    async def _spoken(self, question: str) -> Speech:
        return Speech((await self._context.fill(prompts.SPEECH, question, SpeechReply)).say)

    async def _sheet(self, question: str) -> Sheet:
        rows = (await self._context.fill(prompts.SHEET, question, Rows)).rows
        padded = [list(row) for row in zip(*zip_longest(*rows, fillvalue=""), strict=True)]
        return Sheet(padded[0], padded[1:])

    async def _video(self, subject: str) -> Content:
        context = self._context
        visible = [each for each in self._artifacts if each.modality in (Modality.IMAGE, Modality.THREE_D)]
        source = cues.referent(self._brief, visible)[0] if cues.refers_back(self._brief) else None
        scene = source.content if source and isinstance(source.content, Scene) else None
        media = source.part if source and isinstance(source.part, Media) else None
        if source and source.modality is Modality.THREE_D and (mesh := media or scene):
            return Turntable(mesh)
        if context.options.video and not scene and not scene_planning.names_only_shapes(self._wish.of):
            return ModelTask("video", subject, media)
        if media and not scene:
            return _no_tool("animate a picture that I did not draw as a scene", "video")
        return await scene_planning.animation(context, self._brief if scene else subject, scene)

    async def _edit(self) -> tuple[Modality, Content]:
        target, position = cues.referent(self._brief, plan_rules.changeable(self._brief, self._artifacts))
        if target is None:
            return Modality.TEXT, Refusal("I cannot tell which earlier output you mean. Name it, or attach it again.")
        try:
            return target.modality, await self._changed(target, position)
        except editing.Impossible as error:
            return Modality.TEXT, Refusal(f"I cannot make that change. {error}")

    async def _changed(self, target: Artifact, position: int | None) -> Content:
        context, brief, content = self._context, self._brief, target.content
        match content:
            case Scene():
                return await scene_planning.changed(context, content, brief, position)
            case Turntable(Scene() as scene):
                return Turntable(await scene_planning.changed(context, scene, brief, position))
            case Chart() if (restyled := scene_planning.restyled(content, brief)) != content:
                return restyled
            case Chart():
                raise editing.Impossible("I can change a chart's kind and colour. For other data, ask for a new chart.")
            case SourceCode(code, language):
                task = f"{fenced(Code(code, language))}\n\nRewrite this code: {brief}"
                return writing.source_in(await self._write(writing.CODE, task, rewrite=True))
            case Speech(text):
                return await self._spoken(f"Known: {text}\nRecording: {brief}")
            case Sheet():
                return await self._sheet(f"Known: {content.outline(50)}\nTable: the same, but: {brief}")
            case Document(markdown):
                task = f"{markdown}\n\nRewrite this document: {brief}"
                return Document(await self._write(writing.DOCUMENT, task, rewrite=True))
        if target.modality is Modality.IMAGE and isinstance(target.part, Media):
            if context.options.image_edit:
                return ModelTask("image_edit", brief, target.part)
            return _no_tool("edit a photo, or any picture that I did not draw as a scene", "image_edit")
        if target.modality is Modality.DOCUMENT:
            return Document(await self._write(writing.DOCUMENT, self._task))
        return Refusal(f"I cannot edit this {target.modality.label} file: none of my tools can.")


def _no_tool(action: str, role: str) -> Refusal:
    return Refusal(f"I cannot {action}: no model is set for that. Give the `{role}` role one in UniMA's settings.")
