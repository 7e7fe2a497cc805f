"""Makes each drafted output with its tool, and checks what came out."""

import asyncio
import tempfile
from dataclasses import dataclass, replace
from difflib import SequenceMatcher
from pathlib import Path

import msgspec

from anyplay_adapters import protocol
from anyplay_adapters.models.unima import cues
from anyplay_adapters.models.unima.context import StepContext
from anyplay_adapters.models.unima.describing import full_text, phrase
from anyplay_adapters.models.unima.state import (
    Answer,
    Document,
    Draft,
    ModelTask,
    Refusal,
    SourceCode,
    Speech,
    Turntable,
)
from anyplay_adapters.models.unima.tools import charts, document_files, painting, solids
from anyplay_adapters.models.unima.tools.charts import Chart
from anyplay_adapters.models.unima.tools.scene import Scene
from anyplay_adapters.protocol import ModelError, Output, Text
from anyplay_adapters.readers.excerpts import words
from anyplay_adapters.readers.tables import Sheet
from anyplay_adapters.runtime.calls import chat_message
from anyplay_sessions.errors import BadInput
from anyplay_sessions.media import images, intake, video
from anyplay_sessions.media.renderer import View
from anyplay_sessions.media.saving import source_suffix
from anyplay_sessions.parts import Modality
from anyplay_sessions.wording import listed

_TURNTABLE_FRAMES = 72


@dataclass(frozen=True)
class MadeFile:
    path: Path
    tool: str


async def deliver(context: StepContext, draft: Draft) -> None:
    """Makes the output, and adds it to the reply."""
    content = draft.content
    for notice in draft.notices:
        await context.notice(notice)
    if isinstance(content, Answer | Refusal):
        await context.emit(Text(f"{content.text}\n\n" if draft is not context.state.drafts[-1] else content.text))
        return
    if not full_text(content).strip():
        raise ModelError("The planner wrote nothing for it. Try again in other words.")
    await context.progress(f"Making {phrase(content)}")
    made = await _make(context, draft, context.job.seed)
    await context.step(f"Made {phrase(content)}", f"Tool: {made.tool}")
    if context.options.verification:
        made = await _checked(context, draft, made)
    await context.emit(Text(f"{'With that change, here' if draft.edited else 'Here'} is {phrase(content)}:\n\n"))
    kind = "speech" if isinstance(content, Speech) else "music" if draft.spec.make == "music" else ""
    record = msgspec.json.encode(content).decode()
    await context.emit(Output(draft.modality.value, str(made.path), kind, record, made.tool))


async def _checked(context: StepContext, draft: Draft, made: MadeFile) -> MadeFile:
    await context.progress("Checking what was made")
    passes, finding = await _inspect(context, draft, made.path)
    if not passes and isinstance(draft.content, ModelTask):  # the other tools would make the same again
        await context.step("Checked what was made: failed, so trying another seed", finding)
        made = await _make(context, draft, context.job.seed + 1)
        passes, finding = await _inspect(context, draft, made.path)
    await context.step(f"Checked what was made: {'passed' if passes else 'failed'}", finding)
    if not passes:
        await context.notice(f"The {draft.modality.label} failed its check. {finding}")
    return made


async def _inspect(context: StepContext, draft: Draft, path: Path) -> tuple[bool, str]:
    try:
        checked = await asyncio.to_thread(intake.check, path, from_user=False)
    except BadInput as error:
        return False, str(error)
    if isinstance(draft.content, Speech):
        heard = await context.reader.transcript(path)
        meant, got = (sorted(words(cues.in_digits(text))) for text in (draft.content.text, heard))
        return SequenceMatcher(None, meant, got).ratio() >= 0.6, f"{context.options.hearing} hears: “{heard}”"
    if draft.modality is Modality.IMAGE:
        picture = await asyncio.to_thread(images.upright, path, (512, 512))
        if picture.getcolors(1):
            return False, "It is blank."
        if isinstance(draft.content, ModelTask) and draft.content.role == "image":
            question = f"Does this image show {draft.spec.of}? Answer yes or no."
            ask = chat_message("user", question, protocol.Part("image", path=str(path)))
            answer = await context.models.read(context.options.vision, [ask], 8)
            passes = bool(answer) and not answer.lower().startswith("no")
            return passes, f"{question} {context.options.vision}: {answer}"
    return True, f"It opens as {checked.language or checked.format.upper()}."


async def _make(context: StepContext, draft: Draft, seed: int) -> MadeFile:
    content, folder = draft.content, Path(tempfile.mkdtemp(dir=context.job.folder))
    match content:
        case Scene(solid=True):
            await asyncio.to_thread(solids.build, content, path := folder / "model.glb")
            return MadeFile(path, "solid builder")
        case Scene():
            if unknown := painting.undrawable(content):
                names = listed(unknown, "or")
                await context.notice(f"There is no shape or pictogram of {names}, so a label stands in.")
            if content.seconds:
                path = folder / "animation.mp4"
                await asyncio.to_thread(video.write, painting.animate(content), path, painting.FRAME_RATE)
                return MadeFile(path, "scene animator")
            (await asyncio.to_thread(painting.paint, content)).save(path := folder / "scene.png")
            return MadeFile(path, "scene painter")
        case Chart():
            await asyncio.to_thread(charts.draw, content, path := folder / "chart.png")
            return MadeFile(path, "chart plotter")
        case Document(markdown):
            if await asyncio.to_thread(document_files.missing_letters, markdown):
                await context.notice("The PDF's font lacks some of these letters, which show as boxes.")
            await asyncio.to_thread(document_files.write_pdf, markdown, path := folder / "document.pdf")
            return MadeFile(path, f"{context.options.planner} and the PDF writer")
        case Sheet():
            document_files.write_csv(content, path := folder / "table.csv")
            return MadeFile(path, f"{context.options.planner} and the CSV writer")
        case SourceCode(code, language):
            (path := folder / f"code{source_suffix(language)}").write_text(code + "\n", encoding="utf-8")
            return MadeFile(path, context.options.planner)
        case Turntable():
            return MadeFile(await _turntable(context, content, folder), "mesh turntable")
        case Speech(text):
            return await _run_task(context, ModelTask("speech", text), draft.modality, seed)
        case _:
            assert isinstance(content, ModelTask)
            return await _run_task(context, content, draft.modality, seed)


async def _run_task(context: StepContext, task: ModelTask, modality: Modality, seed: int) -> MadeFile:
    name = getattr(context.options, task.role)
    pictures = [protocol.Part("image", path=str(await context.reader.picture(task.picture)))] if task.picture else []
    result = await context.models.make(name, chat_message("user", task.prompt, *pictures), modality.value, seed)
    for notice in result.notices:
        await context.notice(notice)
    return MadeFile(Path(result.outputs[0].path), name)


async def _turntable(context: StepContext, content: Turntable, folder: Path) -> Path:
    renderer, mesh, frames = context.resources.renderer, content.mesh, []
    if isinstance(mesh, Scene):
        await asyncio.to_thread(solids.build, mesh, folder / "model.glb")
    for index in range(_TURNTABLE_FRAMES):
        view = (replace(View(), azimuth=35 + 360 * index / _TURNTABLE_FRAMES), (512, 512), "#e8eaef")
        if isinstance(mesh, Scene):
            frames.append(await renderer.draw_file(folder / "model.glb", {}, *view))
        else:
            frames.append(await renderer.draw(mesh, *view))
    await asyncio.to_thread(video.write, frames, path := folder / "turntable.mp4", painting.FRAME_RATE)
    return path
