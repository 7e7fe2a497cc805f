"""Step 3: the list of outputs, the tool for each, and what each will hold."""

import re
from dataclasses import replace
from itertools import zip_longest
from typing import Annotated

from msgspec import Meta, Struct

from anyplay_adapters.models.unima import cues, prompts, scene_planning, wants, writing
from anyplay_adapters.models.unima.context import StepContext
from anyplay_adapters.models.unima.describing import substance
from anyplay_adapters.models.unima.reading import prose
from anyplay_adapters.models.unima.report import (
    EDIT,
    KINDS,
    Commission,
    Content,
    Exhibit,
    Item,
    Paper,
    Provenance,
    Refusal,
    Speech,
    Turntable,
    Wish,
    Wishes,
    Words,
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


class Spoken(Struct):
    say: Annotated[str, Meta(min_length=1, max_length=900)]


class Rows(Struct):
    rows: Annotated[list[Annotated[list[_Cell], Meta(min_length=1, max_length=12)]], Meta(min_length=2, max_length=51)]


async def list_outputs(context: StepContext) -> list[Wish]:
    case, mode = context.case, context.job.mode
    if mode == Modality.TEXT or (not prose(context.job.prompt) and mode == AUTO):
        return [wants.ANSWER]
    kinds = [kind for kind, modality in KINDS.items() if mode in (AUTO, modality)]
    kinds += [EDIT] * any(mode in (AUTO, exhibit.modality) for exhibit in case.exhibits)
    if EDIT in kinds and context.options.reasoning and wants.is_plainly_an_edit(case.request):
        return [Wish(EDIT, shorten(case.request, 160))]
    attached = [exhibit for exhibit in case.exhibits if exhibit.turn == case.turn]
    present = ", ".join(dict.fromkeys(exhibit.modality.value for exhibit in attached or case.exhibits))
    media = f"{'Attached' if attached else 'Earlier'}: {present}\n" if present else ""
    request = case.request if len(case.request) < 900 else f"{case.request[:500]} … {case.request[-400:]}"
    few_shot = prompts.PLAN if context.options.reasoning else prompts.PLAN_AT_ONCE
    wishes = (await context.fill(few_shot, f"{media}Request: {' '.join(request.split())}", Wishes, make=kinds)).outputs
    tidy = wants.tidied(case.request, wishes) if context.options.reasoning else wishes
    return tidy if all(wish.make in kinds for wish in tidy) else wishes


class Drafter:
    """Drafts one output. `before` holds those that come ahead of it in the reply."""

    def __init__(self, context: StepContext, wish: Wish, before: list[Item], *, alone: bool) -> None:
        self._desk, self._wish, self._alone, self._before = context, wish, alone, before
        case = context.case
        # The planner's summary drops details, so it is used only to tell several outputs apart.
        self._brief = shorten(case.request, 1000) if alone else wish.of
        self._task = case.request if alone else f"{case.request}\n\nOf that, write only this {wish.make}: {wish.of}"
        planned = [
            Exhibit(i.modality, case.turn, True, None, i.content, "") for i in before if i.modality is not Modality.TEXT
        ]
        self._exhibits = [
            e for e in (*case.exhibits, *planned) if context.job.mode in (AUTO, e.modality) or wish.make != EDIT
        ]
        self._notices: list[str] = []

    async def draft(self) -> Item:
        wish = self._wish
        if wish.make == EDIT:
            modality, content = await self._edit()
        else:
            modality, content = KINDS[wish.make], await self._new()
        if isinstance(content, Refusal):
            modality = Modality.TEXT
        held = words(substance(content))
        uses = tuple(each.id for each in self._desk.case.known if held & words(each.text))
        return Item(wish, modality, content, uses, tuple(self._notices), wish.make == EDIT)

    async def _new(self) -> Content:
        context, options, kind = self._desk, self._desk.options, self._wish.make
        subject = self._subject()
        match kind:
            case "answer":
                return Words(await self._write(prompts.ANSWER, self._task))
            case "picture":
                if options.image and not scene_planning.names_only_shapes(self._wish.of):
                    return Commission("image", subject if subject != context.case.request else self._wish.of)
                return await scene_planning.picture(context, subject)
            case "chart":
                return await scene_planning.chart(context, self._brief)
            case "speech":
                return await self._speech() if options.speech else _no_tool("speak", "speech")
            case "music" | "sound":
                return Commission(kind, subject) if getattr(options, kind) else _no_tool(f"make {kind}", kind)
            case "video":
                return await self._video(subject)
            case "document":
                return writing.paper_in(await self._write(prompts.PAPER, self._task), self._wish.of)
            case "spreadsheet":
                return await self._sheet(self._facts() + f"Table: {shorten(context.case.request, 2000)}")
            case "code":
                return writing.source_in(await self._write(prompts.CODE, self._task))
            case _:
                if options.mesh and not scene_planning.names_only_shapes(self._wish.of):
                    return Commission("mesh", self._wish.of)
                return await scene_planning.solids(context, subject)

    def _subject(self) -> str:
        case, history = self._desk.case, self._desk.job.history
        subject = case.restated if self._alone and len(case.request) < 300 else self._brief
        said = prose(history[-1][1]) if history and not case.evidence else ""
        # Given only "draw that", a small planner copies one of its examples.
        return said[-400:] if said and cues.refers_back(case.request) and words(subject) <= _NO_SUBJECT else subject

    async def _write(self, instructions: str, task: str) -> str:
        said = await writing.write(self._desk, instructions, task)
        self._notices += said.notices
        return said.text

    async def _rewrite(self, instructions: str, task: str) -> str:
        """The task holds the original, so the evidence would only repeat it."""
        said = await writing.write(replace(self._desk, case=replace(self._desk.case, evidence=[])), instructions, task)
        self._notices += said.notices
        return said.text

    def _facts(self) -> str:
        context = self._desk
        written = " ".join(item.content.text for item in self._before if isinstance(item.content, Words))
        facts = written or writing.known(context.case.known, context.case.request, context.characters // 2)
        return f"Known: {shorten(facts, context.characters // 2)}\n" if facts else ""

    async def _speech(self) -> Speech:
        context = self._desk
        quoted = cues.quotations(context.case.request)
        meant = [text for text in quoted if self._alone or words(text) <= words(self._brief)]
        if len(meant) == 1 and not re.search(
            r"(?i)translat|explain|about|mean|\bin [A-Z]", context.case.request.replace(meant[0], "")
        ):
            return Speech(meant[0])
        earlier = [i.content.text for i in self._before if isinstance(i.content, Words)]
        earlier = earlier or [prose(reply) for _, reply in context.job.history[-1:] if not context.case.evidence]
        repeats = re.search(
            r"(?i)\b(read|say|speak) (it|that|(the|your) (last )?(answer|reply))\b", context.case.request
        )
        if any(earlier) and (repeats or words(self._brief) <= _ONLY_A_REFERENCE):
            return Speech(re.sub(r"[*#`_]", "", earlier[-1]))
        return Speech((await context.fill(prompts.SPEECH, f"{self._facts()}Recording: {self._brief}", Spoken)).say)

    async def _sheet(self, case: str) -> Sheet:
        rows = (await self._desk.fill(prompts.SHEET, case, Rows)).rows
        padded = [list(row) for row in zip(*zip_longest(*rows, fillvalue=""), strict=True)]
        return Sheet(padded[0], padded[1:])

    async def _video(self, subject: str) -> Content:
        context = self._desk
        visible = [each for each in self._exhibits if each.modality in (Modality.IMAGE, Modality.THREE_D)]
        source = cues.referent(self._brief, visible)[0] if cues.refers_back(self._brief) else None
        scene = source.content if source and isinstance(source.content, Scene) else None
        media = source.part if source and isinstance(source.part, Media) else None
        if source and source.modality is Modality.THREE_D and (mesh := media or scene):
            return Turntable(mesh)
        if context.options.video and not scene and not scene_planning.names_only_shapes(self._wish.of):
            return Commission("video", subject, media)
        if media and not scene:
            return _no_tool("animate a picture that I did not draw as a scene", "video")
        return await scene_planning.animation(context, self._brief if scene else subject, scene)

    async def _edit(self) -> tuple[Modality, Content]:
        target, position = cues.referent(self._brief, wants.changeable(self._brief, self._exhibits))
        if target is None:
            return Modality.TEXT, Refusal("I cannot tell which earlier output you mean. Name it, or attach it again.")
        try:
            return target.modality, await self._changed(target, position)
        except editing.Impossible as error:
            return Modality.TEXT, Refusal(f"I cannot make that change. {error}")

    async def _changed(self, target: Exhibit, position: int | None) -> Content:
        context, brief, content = self._desk, self._brief, target.content
        match content:
            case Scene():
                return await scene_planning.changed(context, content, brief, position)
            case Turntable(Scene() as scene):
                return Turntable(await scene_planning.changed(context, scene, brief, position))
            case Chart() if (restyled := scene_planning.restyled(content, brief)) != content:
                return restyled
            case Chart():
                raise editing.Impossible("I can change a chart's kind and colour. For other data, ask for a new chart.")
            case Provenance(code, language):
                task = f"{fenced(Code(code, language))}\n\nRewrite this code: {brief}"
                return writing.source_in(await self._rewrite(prompts.CODE, task))
            case Speech(text):
                return Speech((await context.fill(prompts.SPEECH, f"Known: {text}\nRecording: {brief}", Spoken)).say)
            case Sheet():
                return await self._sheet(f"Known: {content.outline(50)}\nTable: the same, but: {brief}")
            case Paper(markdown):
                return Paper(await self._rewrite(prompts.PAPER, f"{markdown}\n\nRewrite this document: {brief}"))
        if target.modality is Modality.IMAGE and isinstance(target.part, Media):
            if context.options.image_edit:
                return Commission("image_edit", brief, target.part)
            return _no_tool("edit a photo, or any picture that I did not draw as a scene", "image_edit")
        if target.modality is Modality.DOCUMENT:
            return Paper(await self._write(prompts.PAPER, self._task))
        return Refusal(f"I cannot edit this {target.modality.label} file: none of my tools can.")


def _no_tool(action: str, role: str) -> Refusal:
    return Refusal(f"I cannot {action}: no model is set for that. Give the `{role}` role one in UniMA's settings.")
