"""What every step of a turn works with."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TypeVar

from anyplay_adapters.calls import GREEDY, Draw, Lesson, Models
from anyplay_adapters.composite import Job, Workshop
from anyplay_adapters.protocol import Notice, Progress, Step
from anyplay_adapters.readers.reader import Reader, Senses
from anyplay_adapters.remote import OnEvent
from anyplay_adapters.unima.options import Options
from anyplay_adapters.unima.report import Case

_T = TypeVar("_T")
_RETRY_TEMPERATURE = 0.7


def senses_of(options: Options, characters: int) -> Senses:
    frames, tokens = (3, 60) if options.profile == "cpu" else (8, 300)
    return Senses(options.vision, options.hearing, frames, tokens, characters)


@dataclass(frozen=True)
class Desk:
    job: Job
    workshop: Workshop
    options: Options
    emit: OnEvent
    case: Case
    draw: Draw = GREEDY
    fault: str = ""  # what was wrong with the last attempt

    @property
    def models(self) -> Models:
        return self.workshop.models

    @property
    def characters(self) -> int:
        """How much evidence the planner is given at a time."""
        return 2400 if self.options.frugal else 24_000

    @property
    def reader(self) -> Reader:
        senses = senses_of(self.options, self.characters)
        return Reader(self.models, self.workshop.files, self.workshop.renderer, senses)

    def again(self, attempt: int, fault: str) -> "Desk":
        """Greedy decoding would only repeat the fault."""
        return replace(self, draw=Draw(_RETRY_TEMPERATURE, self.job.seed + attempt), fault=fault)

    async def fill(self, lesson: Lesson, case: str, kind: type[_T], **choices: Sequence[str]) -> _T:
        case = f"Avoid this fault: {self.fault}\n{case}" if self.fault else case
        return await self.models.fill(self.options.planner, lesson.about(case), kind, self.draw, choices)

    async def doing(self, activity: str) -> None:
        await self.emit(Progress(activity))

    async def step(self, title: str, detail: str = "") -> None:
        await self.emit(Step(title, detail))

    async def notice(self, text: str) -> None:
        await self.emit(Notice(text))
