"""Works through the queue of replies to score, and gives way whenever a turn is being played."""

import asyncio
import importlib
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING

from anyplay.config import Config
from anyplay.engine.events import EngineEvent, ScoringProgressed, TurnChanged
from anyplay.engine.services import Services
from anyplay.scoring.exam.results import known_result
from anyplay.scoring.instant import derived_scores
from anyplay.scoring.models import LOCAL, NO_JUDGE
from anyplay_adapters import protocol
from anyplay_adapters.runtime.composite import Resources
from anyplay_adapters.runtime.worker_client import OnEvent, is_lasting
from anyplay_sessions.dialogue import OVERRIDE, Reply, Score, Status, Turn
from anyplay_sessions.errors import AnyplayError, BadInput
from anyplay_sessions.metrics import USER_VERDICT, in_order, title, version_for
from anyplay_sessions.wording import listed

if TYPE_CHECKING:
    from anyplay.scoring.judges.base import Judge


class Scorer:
    """The background task that gives replies their slow scores."""

    def __init__(
        self, services: Services, config: Callable[[], Config], publish: Callable[[EngineEvent], None]
    ) -> None:
        self._services, self._library, self._config, self._publish = services, services.library, config, publish
        self._task: asyncio.Task[None] | None = None
        self._current = ""
        self._paused = False
        self.problem = ""  # why the queue has stopped

    @property
    def is_working(self) -> bool:
        return self._task is not None

    def check(self, judge: str) -> str:
        """The judge's name as it is stored. Raises `BadInput`."""
        if judge in (LOCAL, NO_JUDGE):
            return judge
        model = self._services.catalog.resolve(judge)
        if model.composite or "text" not in model.card.gives:
            raise BadInput(f"{judge} cannot judge. Use {LOCAL}, {NO_JUDGE} or a single chat model.")
        return model.name

    async def equip(self, name: str, on_event: OnEvent) -> tuple[Resources, "Judge | None"]:
        # The scorers take a second to import, which the window must not feel.
        for module in ("pipeline", "signal.grid", "signal.measuring"):
            await asyncio.to_thread(importlib.import_module, f"anyplay.scoring.{module}")
        factory = await asyncio.to_thread(importlib.import_module, "anyplay.scoring.judges.factory")
        config, resources = self._config(), self._services.resources(self._library.scratch, on_event)
        resources.models.patience = config.judge_timeout
        if judge := factory.make_judge(name, resources, self._library.folder, config):
            judge.weak = known_result(self._library, judge).weak_metrics
        return resources, judge

    def queue(self, replies: Iterable[Reply], judge: str) -> None:
        for reply in replies:
            if reply.status is Status.COMPLETE:
                self._library.queue_scoring(reply.id, judge)
                if reply.id == self._current:
                    self._cancel()

    def override(self, reply: Reply, metric: str, value: float | None, note: str = "") -> None:
        """None withdraws the override."""
        self.commit(reply, [self.overriding(self._library.turn(reply.prompt_id), reply, metric, value, note)])

    def overriding(self, turn: Turn, reply: Reply, metric: str, value: float | None, note: str = "") -> Score:
        """The user's score in place of one that the reply has, ready to commit."""
        scored = Score(metric, None, "") if metric == USER_VERDICT else turn.scores[reply.id].get(metric)
        if not scored:
            known = listed(in_order(turn.scores[reply.id])) or "none"
            raise BadInput(f"This reply has no score “{title(metric)}”. It has: {known}.")
        version = version_for(metric, turn)
        return Score(metric, value, OVERRIDE, version, judge=scored.judge, explanation=note, method=scored.method)

    def commit(self, reply: Reply, scores: list[Score]) -> None:
        library = self._library

        def news(candidates: list[Score]) -> list[Score]:
            turn = library.turn(reply.prompt_id)
            known = [*turn.scores[reply.id].values(), *turn.originals[reply.id].values()]
            return [score for score in candidates if score not in known]

        with library.atomic():
            library.add_scores(reply.id, news(scores))
            library.add_scores(reply.id, news(derived_scores(library.turn(reply.prompt_id).scores[reply.id])))
        self._publish(TurnChanged(library.turn(reply.prompt_id)))

    def resume(self) -> None:
        self._paused = False
        if self._task is None and self._library.next_to_score():
            self._task = asyncio.create_task(self._work())
            self._task.add_done_callback(self._ended)

    def pause(self) -> None:
        """What was under way stays queued, and its finished captions and verdicts are remembered."""
        self._paused = True
        self._cancel()

    async def wait(self) -> None:
        while self._task:
            await asyncio.wait([self._task])

    def _cancel(self) -> None:
        if self._task and not self._task.cancelling():
            self._task.cancel()

    def _ended(self, task: asyncio.Task[None]) -> None:
        self._task, self._current = None, ""
        if not task.cancelled() and (error := task.exception()):
            self.problem = str(error) if isinstance(error, AnyplayError) else f"Scoring stopped: {error!r}"
        elif not self._paused:
            self.resume()
        self._publish(ScoringProgressed("", self.problem))

    async def _work(self) -> None:
        self.problem = ""
        while waiting := self._library.next_to_score():
            await asyncio.sleep(0)
            reply, judge = waiting
            self._current = reply.id
            outages = await self._score(reply, judge)
            self._library.finish_scoring(reply.id)
            self._publish(TurnChanged(self._library.turn(reply.prompt_id)))
            if (outage := next(filter(is_lasting, outages), None)) and self._library.waiting_for_scores():
                raise AnyplayError(f"Scoring has stopped, and the rest waits. {outage}")

    async def _score(self, reply: Reply, name: str) -> Iterable[protocol.ModelError]:
        """Returns why any model could not be asked."""

        async def report(event: protocol.Event) -> None:
            if isinstance(event, protocol.Progress):
                self._publish(ScoringProgressed(reply.id, event.label, event.fraction))

        resources, judge = await self.equip(name, report)
        from anyplay.scoring.case import Case
        from anyplay.scoring.pipeline import slow_scores

        path = self._library.lazy_path(reply.session_id, reply.prompt_id)
        case = Case(path, reply, self._library.record(reply.id, with_given=False).saw, resources)
        async for scores in slow_scores(case, judge):
            self.commit(reply, scores)
        return resources.models.outages.values()
