"""What a judge is asked."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass

from anyplay_adapters.readers.reader import Reader
from anyplay_adapters.runtime.calls import ModelCaller
from anyplay_sessions.dialogue import ScoreItem
from anyplay_sessions.parts import Code, Damaged, Media, Parts, Text, modality_of


@dataclass(frozen=True)
class Rating:
    value: float
    reason: str
    items: tuple[ScoreItem, ...] = ()


@dataclass(frozen=True)
class Shown:
    """An earlier image that the judge is shown."""

    legend: str
    image: Media


class Judge(ABC):
    """Every method raises `ModelError` or `AnyplayError` where it has no verdict."""

    def __init__(self, name: str, method: str, models: ModelCaller, reader: Reader) -> None:
        """`method` names all else that shapes its scores."""
        self.name, self.method, self._models, self._reader = name, method, models, reader

    def members(self, metric: str) -> Sequence[str]:
        """The models whose opinion that score is."""
        return [self.name]

    def marks(self, metric: str) -> tuple[str, ...]:
        return ()

    @abstractmethod
    async def correctness(self, question: str, reference: Parts, response: Parts) -> Rating: ...

    @abstractmethod
    async def quality(self, kind: str, text: str) -> Rating:
        """`kind` is text, code or document."""

    @abstractmethod
    async def coherence(self, question: str, response: Parts) -> Rating: ...

    @abstractmethod
    async def harmony(self, response: Parts) -> Rating: ...

    @abstractmethod
    async def points(
        self, instruction: str, image: Media, linked: Sequence[Shown], points: Sequence[str]
    ) -> list[Rating]: ...

    @abstractmethod
    async def answer(self, question: str, drawn: Sequence[Shown]) -> tuple[str, str]:
        """The letters that are true of what the model drew, and why."""

    async def _captioned(self, parts: Parts) -> str:
        """The text, with each output's caption at its place. The readers are not told the task."""
        pieces = []
        for part in parts:
            if isinstance(part, Media | Code):
                reading = await self._reader.read(part)
                pieces.append(f"\n<{modality_of(part)}: {reading.text}{f' ({reading.gap})' * bool(reading.gap)}>\n")
            elif isinstance(part, Text | Damaged):
                pieces.append(part.text if isinstance(part, Text) else f"\n<{part.modality}: a damaged file>\n")
        return "".join(pieces).strip()
