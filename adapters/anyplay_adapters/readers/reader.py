"""Turns a part into words. With a question, the reading keeps what the answer needs."""

import asyncio
import re
from dataclasses import dataclass, replace
from functools import partial
from itertools import accumulate, takewhile, tee
from pathlib import Path

from PIL import Image

from anyplay_adapters import protocol
from anyplay_adapters.protocol import ModelError
from anyplay_adapters.readers import facts, tables
from anyplay_adapters.readers.excerpts import excerpt
from anyplay_adapters.runtime.calls import ModelCaller, chat_message
from anyplay_sessions.media import documents, images, pdf, sound, video
from anyplay_sessions.media.renderer import MeshRenderer, View
from anyplay_sessions.parts import Code, Media, Modality, fenced
from anyplay_sessions.store import captions
from anyplay_sessions.store.files import MediaFiles
from anyplay_sessions.wording import clock, count, shorten

_HEARD_SECONDS = 600
_SPEECH_RATE = 16000
_FRAME_SIZE = (768, 768)


@dataclass(frozen=True)
class ReaderSettings:
    vision: str
    hearing: str
    frames: int = 3
    tokens: int = 60  # of a description
    characters: int = 2400  # of a document, a transcript or code


@dataclass(frozen=True)
class Reading:
    text: str
    by: str
    gap: str = ""  # what went unread
    extracted: bool = False  # whether it is a document's own text
    spoken: str = ""  # the words alone, if it is speech


class Reader:
    """Describes any attachment or output in words, with a vision model, a speech model and measurements."""

    def __init__(
        self, models: ModelCaller, files: MediaFiles, renderer: MeshRenderer, settings: ReaderSettings
    ) -> None:
        self._models, self._files, self._renderer, self._settings = models, files, renderer, settings

    async def read(self, part: Media | Code, question: str = "") -> Reading:
        if isinstance(part, Code):
            return self._within_budget(fenced(part), question, "as written")
        reading = await self._read_media(part, shorten(question, 300))
        if not question:  # an export gives it to UniM's judge
            captions.keep(self._files, part.file, reading.text)
        return reading

    async def _read_media(self, part: Media, question: str) -> Reading:
        match part.modality:
            case Modality.IMAGE:
                return Reading(await self._describe(await self.picture(part), question), self._settings.vision)
            case Modality.AUDIO:
                return await self._listen(part, question)
            case Modality.VIDEO:
                return await self._watch(part, question)
            case Modality.THREE_D:
                return await self._read_mesh(part, question)
            case _:
                return await self._read_document(part, question)

    async def picture(self, part: Media) -> Path:
        """An image itself, a video's middle frame, or a view of a mesh."""
        if part.modality is Modality.IMAGE:
            return (await asyncio.to_thread(images.portable, self._files, part)).path
        if part.modality is Modality.THREE_D:
            return self._save_picture(part, "view", await self._renderer.draw(part, View(), (512, 512), "white"))
        return self._save_picture(part, "middle", (await self._frames(part, 1))[0].picture)

    async def stills(self, part: Media) -> list[Path]:
        """The frames by which a video is judged."""
        return [self._save_frame(part, frame) for frame in await self._frames(part, self._settings.frames)]

    async def transcript(self, wav: Path) -> str:
        recording = protocol.Part("audio", path=str(wav))
        ask = chat_message("user", "Write down the words spoken, and nothing else.", recording)
        return await self._models.read(self._settings.hearing, [ask], None)

    async def _describe(self, picture: Path, question: str, *, briefly: bool = False) -> str:
        instruction = "Describe this image in one sentence." if briefly else "Describe this image."
        description = await self._ask(picture, instruction)
        if not description:
            raise ModelError(f"{self._settings.vision} gave no description.")
        if not question:
            return description
        return f"{description} Asked “{question}”, it shows: {await self._ask(picture, question)}"

    async def _ask(self, picture: Path, question: str) -> str:
        ask = chat_message("user", question, protocol.Part("image", path=str(picture)))
        answer = " ".join((await self._models.read(self._settings.vision, [ask], self._settings.tokens)).split())
        whole = re.match(r".*[.!?](?=\s|$)", answer)  # the token limit may have cut the last sentence
        return whole[0] if whole else answer

    async def _listen(self, part: Media, question: str) -> Reading:
        measured, may_be_speech = await asyncio.to_thread(facts.of_sound, self._files.existing(part.file))
        length = f"{part.facts.seconds:.1f} s"
        if part.kind != "music" and (may_be_speech or part.kind == "speech"):
            write = partial(self._write_speech, part)
            wav = await asyncio.to_thread(self._files.derived, part.file, ".speech.wav", write)
            if spoken := await self.transcript(wav):
                reading = self._within_budget(spoken, question, self._settings.hearing)
                too_long = part.facts.seconds > _HEARD_SECONDS
                late = f"Only the first {clock(_HEARD_SECONDS)} were heard." if too_long else ""
                gap = f"{late} {reading.gap}".strip()
                return Reading(f"Speech, {length}: “{reading.text}”", reading.by, gap, spoken=reading.text)
        kind = "Music" if part.kind == "music" else "A sound without words"
        return Reading(f"{kind}, {length}. {measured}", "measurement")

    def _write_speech(self, part: Media, target: Path) -> None:
        blocks, again = tee(sound.blocks(self._files.existing(part.file), _SPEECH_RATE, 1))
        totals = takewhile(lambda total: total <= _HEARD_SECONDS * _SPEECH_RATE, accumulate(map(len, again)))
        sound.write_wav(target, (block for block, _ in zip(blocks, totals, strict=False)), _SPEECH_RATE, 1)

    async def _frames(self, part: Media, number: int) -> list[video.Frame]:
        path = self._files.existing(part.file)
        return await asyncio.to_thread(video.sample, path, part.facts.seconds, number, _FRAME_SIZE)

    async def _watch(self, part: Media, question: str) -> Reading:
        frames = await self._frames(part, self._settings.frames)
        lines = [f"A video of {part.facts.seconds:.1f} s. {facts.of_motion([frame.picture for frame in frames])}"]
        for index, frame in enumerate(frames):
            picture = self._save_frame(part, frame)
            seen = await self._describe(picture, question if index == len(frames) // 2 else "", briefly=True)
            lines.append(f"At {frame.time:.1f} s: {seen}")
        by = f"{self._settings.vision} on {count(len(frames), 'frame')}"
        if not part.facts.channels:
            return Reading("\n".join([*lines, "It has no sound."]), by)
        heard = await self._listen(part, question)
        return Reading("\n".join([*lines, f"Its sound: {heard.text}"]), f"{by}, {heard.by}", heard.gap)

    async def _read_mesh(self, part: Media, question: str) -> Reading:
        companions = {name: self._files.path(file) for name, file in part.companions}
        measured = await asyncio.to_thread(facts.of_mesh, self._files.existing(part.file), companions)
        size = count(part.facts.triangles, "triangle") if part.facts.triangles else count(part.facts.points, "point")
        front = await self.picture(part)
        back = self._save_picture(part, "back", await self._renderer.draw(part, View(azimuth=215), (512, 512), "white"))
        seen = f"From the front: {await self._describe(front, question, briefly=True)}"
        seen += f" From behind: {await self._describe(back, '', briefly=True)}"
        return Reading(f"A 3D model of {size}. {measured} {seen}", f"measurement, {self._settings.vision} on 2 views")

    async def _read_document(self, part: Media, question: str) -> Reading:
        path = self._files.existing(part.file)
        document = await asyncio.to_thread(documents.load, path)
        text = (await asyncio.to_thread(documents.text_of, document)).strip()
        by = f"text extraction from {document.encoding}" if document.encoding else "text extraction"
        if not text and part.format == "pdf":
            picture = await asyncio.to_thread(pdf.page_picture, path, 0, (1024, 1024))
            gap = "It has no text layer, so only its first page was looked at, as a picture."
            seen = await self._describe(self._save_picture(part, "page", picture), question)
            return Reading(seen, self._settings.vision, gap)
        if len(text) > self._settings.characters and part.format in ("csv", "tsv", "xlsx"):
            outlines = "\n".join(sheet.outline(8) for sheet in await asyncio.to_thread(tables.sheets, path))
            gap = "Only its first rows were read as text; code and charts use all of them."
            reading = Reading(outlines[: self._settings.characters], by, gap)
        else:
            reading = await asyncio.to_thread(self._within_budget, text, question, by)
        return replace(reading, extracted=True, gap=" ".join([*document.notes, reading.gap]).strip())

    def _within_budget(self, text: str, question: str, by: str) -> Reading:
        kept = excerpt(text, question, self._settings.characters)
        gap = f"Only about {len(kept):,} of its {len(text):,} characters were read." if kept != text else ""
        return Reading(kept, by, gap)

    def _save_frame(self, part: Media, frame: video.Frame) -> Path:
        return self._save_picture(part, f"{frame.time:.3f}", frame.picture)

    def _save_picture(self, part: Media, name: str, picture: Image.Image) -> Path:
        return self._files.derived(part.file, f".{name}.png", picture.save)
