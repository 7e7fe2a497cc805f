"""What a judge is asked."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass

from anyplay_adapters.readers.reader import Reader
from anyplay_adapters.runtime.calls import ModelCaller
from anyplay_sessions.dialogue import WEAK
from anyplay_sessions.metrics import Rating
from anyplay_sessions.parts import Code, Damaged, Media, Parts, Text, modality_of


@dataclass(frozen=True)
class Shown:
    """An earlier image that the judge is shown."""

    legend: str
    image: Media
    turn: int = 0  # its number in the dialogue


class Judge(ABC):
    """Rates a reply's content for the metrics. Where it fails, a method raises `ModelError` or `AnyplayError`."""

    weak: frozenset[str] = frozenset()  # the metrics on which it did badly in the exam

    def __init__(self, name: str, method: str, models: ModelCaller, reader: Reader) -> None:
        """`method` names all else that shapes its scores."""
        self.name, self.method, self._models, self.reader = name, method, models, reader

    def members(self, metric: str) -> Sequence[str]:
        """The models whose opinion that score is."""
        return [self.name]

    def marks(self, metric: str) -> tuple[str, ...]:
        return (WEAK,) if metric in self.weak else ()

    async def rate(self, rubric: str, material: dict[str, object]) -> Rating:
        """Rates the material from 1 to 5 by a metric's rubric of that name."""
        return Rating(None, "This metric needs a chat model as judge.")

    @abstractmethod
    async def correctness(self, question: str, reference: Parts, response: Parts) -> Rating: ...

    @abstractmethod
    async def quality(self, kind: str, text: str) -> Rating | None:
        """`kind` is text, code or document. Here and below, None says that this judge has nothing to measure."""

    @abstractmethod
    async def coherence(self, question: str, response: Parts) -> Rating | None: ...

    @abstractmethod
    async def harmony(self, response: Parts) -> Rating | None: ...

    @abstractmethod
    async def points(
        self, instruction: str, image: Media, linked: Sequence[Shown], points: Sequence[str]
    ) -> list[Rating]: ...

    @abstractmethod
    async def answer(self, question: str, drawn: Sequence[Shown]) -> tuple[str, str]:
        """The letters that are true of what the model drew, or none if that cannot be told, and why."""

    @abstractmethod
    async def choice(self, question: str, response: str) -> set[str] | None:
        """The letters of the options that the response commits to, or None if that cannot be told."""

    async def captioned(self, parts: Parts) -> str:
        """The text, with each output's caption at its place. The readers are not told the task."""
        pieces = []
        for part in parts:
            if isinstance(part, Media | Code):
                reading = await self.reader.read(part)
                pieces.append(f"\n<{modality_of(part)}: {reading.text}{f' ({reading.gap})' if reading.gap else ''}>\n")
            elif isinstance(part, Text | Damaged):
                pieces.append(part.text if isinstance(part, Text) else f"\n<{part.modality}: a damaged file>\n")
        return "".join(pieces).strip()
