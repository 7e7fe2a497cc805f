"""The generating module: runs each item's tool, and checks what came out."""

import asyncio
import tempfile
from dataclasses import dataclass, replace
from difflib import SequenceMatcher
from pathlib import Path

import msgspec

from anyplay_adapters import protocol
from anyplay_adapters.calls import said
from anyplay_adapters.protocol import ModelError, Output, Text
from anyplay_adapters.readers.excerpts import words
from anyplay_adapters.readers.tables import Sheet
from anyplay_adapters.unima import cues
from anyplay_adapters.unima.describing import phrase, substance
from anyplay_adapters.unima.desk import Desk
from anyplay_adapters.unima.report import Commission, Item, Paper, Refusal, Source, Speech, Turntable, Words
from anyplay_adapters.unima.tools import charts, painting, papers, solids
from anyplay_adapters.unima.tools.charts import Chart
from anyplay_adapters.unima.tools.scene import Scene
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


async def deliver(desk: Desk, item: Item) -> None:
    """Puts the item at its place in the reply."""
    content = item.content
    for notice in item.notices:
        await desk.notice(notice)
    if isinstance(content, Words | Refusal):
        await desk.emit(Text(f"{content.text}\n\n" if item is not desk.case.items[-1] else content.text))
        return
    if not substance(content).strip():
        raise ModelError("The planner wrote nothing for it. Try again in other words.")
    await desk.doing(f"Making {phrase(content)}")
    made = await _make(desk, item, desk.job.seed)
    await desk.step(f"Made {phrase(content)}", f"Tool: {made.tool}")
    if desk.options.verification:
        made = await _checked(desk, item, made)
    await desk.emit(Text(f"{'With that change, here' if item.edited else 'Here'} is {phrase(content)}:\n\n"))
    kind = "speech" if isinstance(content, Speech) else "music" if item.wish.make == "music" else ""
    await desk.emit(Output(item.modality.value, str(made.path), kind, msgspec.json.encode(content).decode(), made.tool))


async def _checked(desk: Desk, item: Item, made: Made) -> Made:
    await desk.doing("Checking what was made")
    passes, finding = await _inspect(desk, item, made.path)
    if not passes and isinstance(item.content, Commission):  # the other tools would make the same again
        await desk.step("Checked what was made: failed, so trying another seed", finding)
        made = await _make(desk, item, desk.job.seed + 1)
        passes, finding = await _inspect(desk, item, made.path)
    await desk.step(f"Checked what was made: {'passed' if passes else 'failed'}", finding)
    if not passes:
        await desk.notice(f"The {item.modality.label} failed its check. {finding}")
    return made


async def _inspect(desk: Desk, item: Item, path: Path) -> tuple[bool, str]:
    try:
        checked = await asyncio.to_thread(intake.check, path, from_user=False)
    except BadInput as error:
        return False, str(error)
    if isinstance(item.content, Speech):
        heard = await desk.reader.transcript(path)
        meant, got = (sorted(words(cues.in_digits(text))) for text in (item.content.text, heard))
        return SequenceMatcher(None, meant, got).ratio() >= 0.6, f"{desk.options.hearing} hears: “{heard}”"
    if item.modality is Modality.IMAGE:
        picture = await asyncio.to_thread(images.upright, path, (512, 512))
        if picture.getcolors(1):
            return False, "It is blank."
        if isinstance(item.content, Commission) and item.content.role == "image":
            question = f"Does this image show {item.wish.of}? Answer yes or no."
            ask = said("user", question, protocol.Part("image", path=str(path)))
            answer = await desk.models.read(desk.options.vision, [ask], 8)
            return not answer.lower().startswith("no"), f"{question} {desk.options.vision}: {answer}"
    return True, f"It opens as {checked.language or checked.format.upper()}."


async def _make(desk: Desk, item: Item, seed: int) -> Made:
    content, folder = item.content, Path(tempfile.mkdtemp(dir=desk.job.folder))
    match content:
        case Scene(solid=True):
            await asyncio.to_thread(solids.build, content, path := folder / "model.glb")
            return Made(path, "solid builder")
        case Scene():
            if unknown := painting.undrawable(content):
                await desk.notice(f"There is no shape or pictogram of {listed(unknown, 'or')}, so a label stands in.")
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
                await desk.notice("The PDF's font lacks some of these letters, which show as boxes.")
            await asyncio.to_thread(papers.write_pdf, markdown, path := folder / "document.pdf")
            return Made(path, f"{desk.options.planner} and the PDF writer")
        case Sheet():
            papers.write_csv(content, path := folder / "table.csv")
            return Made(path, f"{desk.options.planner} and the CSV writer")
        case Source(code, language):
            (path := folder / f"code{source_suffix(language)}").write_text(code + "\n", encoding="utf-8")
            return Made(path, desk.options.planner)
        case Turntable():
            return Made(await _turntable(desk, content, folder), "mesh turntable")
        case Speech(text):
            return await _commission(desk, Commission("speech", text), item.modality, seed)
        case _:
            assert isinstance(content, Commission)
            return await _commission(desk, content, item.modality, seed)


async def _commission(desk: Desk, order: Commission, modality: Modality, seed: int) -> Made:
    name = getattr(desk.options, order.role)
    pictures = [protocol.Part("image", path=str(await desk.reader.picture(order.picture)))] if order.picture else []
    result = await desk.models.make(name, said("user", order.prompt, *pictures), modality.value, seed)
    for notice in result.notices:
        await desk.notice(notice)
    return Made(Path(result.outputs[0].path), name)


async def _turntable(desk: Desk, content: Turntable, folder: Path) -> Path:
    renderer, mesh, frames = desk.workshop.renderer, content.mesh, []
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
