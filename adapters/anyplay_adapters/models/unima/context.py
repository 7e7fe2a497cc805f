"""What every step of a turn works with."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TypeVar

from anyplay_adapters.models.unima.options import Options
from anyplay_adapters.models.unima.state import TurnState
from anyplay_adapters.protocol import Notice, Progress, Step
from anyplay_adapters.readers.reader import Reader, ReaderSettings
from anyplay_adapters.runtime.calls import GREEDY, Decoding, FewShotPrompt, ModelCaller
from anyplay_adapters.runtime.composite import CompositeRequest, Resources
from anyplay_adapters.runtime.worker_client import OnEvent

_T = TypeVar("_T")
_RETRY_TEMPERATURE = 0.7


def reader_settings(options: Options, characters: int) -> ReaderSettings:
    frames, tokens = (3, 60) if options.profile == "cpu" else (8, 300)
    return ReaderSettings(options.vision, options.hearing, frames, tokens, characters)


@dataclass(frozen=True)
class StepContext:
    """A step's access to the request, the models, the options and the state so far."""

    job: CompositeRequest
    resources: Resources
    options: Options
    emit: OnEvent
    state: TurnState
    decoding: Decoding = GREEDY
    fault: str = ""  # what was wrong with the last attempt

    @property
    def models(self) -> ModelCaller:
        return self.resources.models

    @property
    def characters(self) -> int:
        """How much evidence the planner is given at a time."""
        return 2400 if self.options.small_planner else 24_000

    @property
    def reader(self) -> Reader:
        settings = reader_settings(self.options, self.characters)
        return Reader(self.models, self.resources.files, self.resources.renderer, settings)

    def for_retry(self, attempt: int, fault: str) -> "StepContext":
        """The context of a retry. It samples, as greedy decoding would only repeat the fault."""
        return replace(self, decoding=Decoding(_RETRY_TEMPERATURE, self.job.seed + attempt), fault=fault)

    async def fill(self, few_shot: FewShotPrompt, question: str, kind: type[_T], **choices: Sequence[str]) -> _T:
        question = f"Avoid this fault: {self.fault}\n{question}" if self.fault else question
        return await self.models.fill(self.options.planner, few_shot.about(question), kind, self.decoding, choices)

    async def progress(self, activity: str) -> None:
        await self.emit(Progress(activity))

    async def step(self, title: str, detail: str = "") -> None:
        await self.emit(Step(title, detail))

    async def notice(self, text: str) -> None:
        await self.emit(Notice(text))
