"""The generating module: runs each item's tool, and checks what came out."""

import asyncio
import tempfile
from dataclasses import dataclass, replace
from difflib import SequenceMatcher
from pathlib import Path

import msgspec

from anyplay_adapters import protocol
from anyplay_adapters.models.unima import cues
from anyplay_adapters.models.unima.context import StepContext
from anyplay_adapters.models.unima.describing import phrase, substance
from anyplay_adapters.models.unima.report import Commission, Item, Paper, Provenance, Refusal, Speech, Turntable, Words
from anyplay_adapters.models.unima.tools import charts, painting, papers, solids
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
class Made:
    path: Path
    tool: str


async def deliver(context: StepContext, item: Item) -> None:
    """Puts the item at its place in the reply."""
    content = item.content
    for notice in item.notices:
        await context.notice(notice)
    if isinstance(content, Words | Refusal):
        await context.emit(Text(f"{content.text}\n\n" if item is not context.case.items[-1] else content.text))
        return
    if not substance(content).strip():
        raise ModelError("The planner wrote nothing for it. Try again in other words.")
    await context.doing(f"Making {phrase(content)}")
    made = await _make(context, item, context.job.seed)
    await context.step(f"Made {phrase(content)}", f"Tool: {made.tool}")
    if context.options.verification:
        made = await _checked(context, item, made)
    await context.emit(Text(f"{'With that change, here' if item.edited else 'Here'} is {phrase(content)}:\n\n"))
    kind = "speech" if isinstance(content, Speech) else "music" if item.wish.make == "music" else ""
    await context.emit(
        Output(item.modality.value, str(made.path), kind, msgspec.json.encode(content).decode(), made.tool)
    )


async def _checked(context: StepContext, item: Item, made: Made) -> Made:
    await context.doing("Checking what was made")
    passes, finding = await _inspect(context, item, made.path)
    if not passes and isinstance(item.content, Commission):  # the other tools would make the same again
        await context.step("Checked what was made: failed, so trying another seed", finding)
        made = await _make(context, item, context.job.seed + 1)
        passes, finding = await _inspect(context, item, made.path)
    await context.step(f"Checked what was made: {'passed' if passes else 'failed'}", finding)
    if not passes:
        await context.notice(f"The {item.modality.label} failed its check. {finding}")
    return made


async def _inspect(context: StepContext, item: Item, path: Path) -> tuple[bool, str]:
    try:
        checked = await asyncio.to_thread(intake.check, path, from_user=False)
    except BadInput as error:
        return False, str(error)
    if isinstance(item.content, Speech):
        heard = await context.reader.transcript(path)
        meant, got = (sorted(words(cues.in_digits(text))) for text in (item.content.text, heard))
        return SequenceMatcher(None, meant, got).ratio() >= 0.6, f"{context.options.hearing} hears: “{heard}”"
    if item.modality is Modality.IMAGE:
        picture = await asyncio.to_thread(images.upright, path, (512, 512))
        if picture.getcolors(1):
            return False, "It is blank."
        if isinstance(item.content, Commission) and item.content.role == "image":
            question = f"Does this image show {item.wish.of}? Answer yes or no."
            ask = chat_message("user", question, protocol.Part("image", path=str(path)))
            answer = await context.models.read(context.options.vision, [ask], 8)
            return not answer.lower().startswith("no"), f"{question} {context.options.vision}: {answer}"
    return True, f"It opens as {checked.language or checked.format.upper()}."


async def _make(context: StepContext, item: Item, seed: int) -> Made:
    content, folder = item.content, Path(tempfile.mkdtemp(dir=context.job.folder))
    match content:
        case Scene(solid=True):
            await asyncio.to_thread(solids.build, content, path := folder / "model.glb")
            return Made(path, "solid builder")
        case Scene():
            if unknown := painting.undrawable(content):
                await context.notice(
                    f"There is no shape or pictogram of {listed(unknown, 'or')}, so a label stands in."
                )
            if content.seconds:
                path = folder / "animation.mp4"
                await asyncio.to_thread(video.write, painting.animate(content), path, painting.FRAME_RATE)
                return Made(path, "scene animator")
            (await asyncio.to_thread(painting.paint, content)).save(path := folder / "scene.png")
            return Made(path, "scene painter")
        case Chart():
            await asyncio.to_thread(charts.draw, content, path := folder / "chart.png")
            return Made(path, "chart plotter")
        case Paper(markdown):
            if await asyncio.to_thread(papers.missing_letters, markdown):
                await context.notice("The PDF's font lacks some of these letters, which show as boxes.")
            await asyncio.to_thread(papers.write_pdf, markdown, path := folder / "document.pdf")
            return Made(path, f"{context.options.planner} and the PDF writer")
        case Sheet():
            papers.write_csv(content, path := folder / "table.csv")
            return Made(path, f"{context.options.planner} and the CSV writer")
        case Provenance(code, language):
            (path := folder / f"code{source_suffix(language)}").write_text(code + "\n", encoding="utf-8")
            return Made(path, context.options.planner)
        case Turntable():
            return Made(await _turntable(context, content, folder), "mesh turntable")
        case Speech(text):
            return await _commission(context, Commission("speech", text), item.modality, seed)
        case _:
            assert isinstance(content, Commission)
            return await _commission(context, content, item.modality, seed)


async def _commission(context: StepContext, order: Commission, modality: Modality, seed: int) -> Made:
    name = getattr(context.options, order.role)
    pictures = [protocol.Part("image", path=str(await context.reader.picture(order.picture)))] if order.picture else []
    result = await context.models.make(name, chat_message("user", order.prompt, *pictures), modality.value, seed)
    for notice in result.notices:
        await context.notice(notice)
    return Made(Path(result.outputs[0].path), name)


async def _turntable(context: StepContext, content: Turntable, folder: Path) -> Path:
    renderer, mesh, frames = context.resources.renderer, content.mesh, []
    if isinstance(mesh, Scene):
        await asyncio.to_thread(solids.build, mesh, folder / "model.glb")
    for index in range(_TURNTABLE_FRAMES):
        look = (replace(View(), azimuth=35 + 360 * index / _TURNTABLE_FRAMES), (512, 512), "#e8eaef")
        drawing = (
            renderer.draw_file(folder / "model.glb", {}, *look)
            if isinstance(mesh, Scene)
            else renderer.draw(mesh, *look)
        )
        frames.append(await drawing)
    await asyncio.to_thread(video.write, frames, path := folder / "turntable.mp4", painting.FRAME_RATE)
    return path
