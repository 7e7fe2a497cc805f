"""What the steps of one turn work with: the request, the models, the numbered media, and the evidence so far."""

import asyncio
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from msgspec import Struct

from anyplay_adapters import protocol
from anyplay_adapters.models.unima.options import Options
from anyplay_adapters.readers.reader import Reader, ReaderSettings
from anyplay_adapters.runtime.calls import ModelCaller
from anyplay_adapters.runtime.composite import CompositeRequest, Resources
from anyplay_adapters.runtime.worker_client import OnEvent
from anyplay_sessions.media import intake
from anyplay_sessions.parts import Code, Media, Modality, Parts, Text

_SMALL_MODEL_BYTES = 8 * 10**9


@dataclass
class Item:
    """A file or a block of code in the dialogue. The planner names it by its number."""

    number: int
    modality: Modality
    part: Media | Code | None = None  # None for an output of this turn, until a later step needs it
    path: Path | None = None  # of an output of this turn
    summary: str = ""  # of what UniMA made
    tool: str = ""  # that made it
    record: str = ""  # that tool's arguments, if they tell all that is in it
    opening: str = ""  # of a document or a short recording, or the details of a drawing


class Wanted(Struct, frozen=True):
    """One output of a plan."""

    give: str  # a small model picks the tool more surely once it has named the modality
    of: str
    tool: str

    def __str__(self) -> str:
        return f"{self.of} ({self.give})"


class Evidence(NamedTuple):
    label: str
    text: str
    item: int | None = None  # the number of what was read; None for a computed result


Message = list[str | Item]


@dataclass
class Context:
    job: CompositeRequest
    resources: Resources
    options: Options
    emit: OnEvent
    media: list[Item] = field(default_factory=list)
    history: list[tuple[Message, Message]] = field(default_factory=list)
    prompt: Message = field(default_factory=list)
    evidence: list[Evidence] = field(default_factory=list)
    language: str = "English"  # the user's, as the planner names it
    brief: str = ""  # what the output under way is of
    others: list[Wanted] = field(default_factory=list)  # the plan's other outputs
    said: list[str] = field(default_factory=list)  # the passages of this reply so far
    seed: int = 0
    _notices: set[str] = field(default_factory=set)

    @property
    def models(self) -> ModelCaller:
        return self.resources.models

    @property
    def request(self) -> str:
        return words_of(self.job.prompt)

    @property
    def is_english(self) -> bool:
        return self.language.lower() in ("english", "en")

    @property
    def attached(self) -> list[Item]:
        return [each for each in self.prompt if isinstance(each, Item)]

    @property
    def small_planner(self) -> bool:
        chosen = self.options.small_planner
        return self.is_small(self.options.planner) if chosen is None else chosen

    def is_small(self, model: str) -> bool:
        """Whether it is a local model with few weights. A server's model counts as large."""
        card = self.models.card(model)
        return 0 < (card.least_memory or card.memory or card.download or 0) < _SMALL_MODEL_BYTES

    @property
    def characters(self) -> int:
        """How much evidence the planner is given at a time."""
        return 2400 if self.small_planner else 24_000

    @property
    def reader(self) -> Reader:
        frames, tokens = (3, 60) if self.is_small(self.options.vision) else (8, 300)
        settings = ReaderSettings(self.options.vision, self.options.hearing, frames, tokens, self.characters)
        return Reader(self.models, self.resources.files, self.resources.renderer, settings)

    def item(self, number: int) -> Item:
        if not 1 <= number <= len(self.media):
            raise protocol.ModelError(f"There is no file number {number} in this dialogue.")
        return self.media[number - 1]

    def numbers(self, modalities: Sequence[Modality]) -> list[int]:
        return [item.number for item in self.media if item.modality in modalities]

    async def file(self, number: int) -> Media:
        item = self.item(number)
        if not item.part and item.path:
            item.part = await asyncio.to_thread(intake.take_in, self.resources.files, item.path)
        if not isinstance(item.part, Media):
            raise protocol.ModelError(f"Number {number} of this dialogue's files cannot be used for that.")
        return item.part

    async def path(self, number: int) -> Path:
        return self.resources.files.existing((await self.file(number)).file)

    def new_path(self, name: str) -> Path:
        return Path(tempfile.mkdtemp(dir=self.job.folder), name)

    async def say(self, text: str) -> None:
        """Starts a passage of the reply."""
        await self.emit(protocol.Text(f"\n\n{text}" if self.said and self.said[-1] else text))
        self.said.append(text)

    async def say_more(self, text: str) -> None:
        await self.emit(protocol.Text(text))
        self.said[-1] += text

    async def progress(self, activity: str) -> None:
        await self.emit(protocol.Progress(activity))

    async def step(self, title: str, detail: str = "") -> None:
        await self.emit(protocol.Step(title, detail))

    async def notice(self, *texts: str) -> None:
        for text in texts:
            if text and text not in self._notices:
                self._notices.add(text)
                await self.emit(protocol.Notice(text))


def words_of(parts: Parts) -> str:
    return " ".join(part.text.strip() for part in parts if isinstance(part, Text)).strip()
