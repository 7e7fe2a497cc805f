"""Works through the queue of replies to score, and gives way whenever a turn is being played."""

import asyncio
import importlib
from collections import deque
from collections.abc import Callable, Iterable, Sequence
from contextlib import nullcontext
from typing import TYPE_CHECKING

from msgspec.structs import replace

from anyplay.config import Config
from anyplay.engine.events import EngineEvent, ScoringProgressed, TurnChanged
from anyplay.engine.services import Services
from anyplay.scoring.exam.results import known_result
from anyplay.scoring.instant import derived_scores
from anyplay.scoring.models import LOCAL, NO_JUDGE
from anyplay_adapters import protocol
from anyplay_adapters.runtime.composite import Resources
from anyplay_adapters.runtime.worker_client import OnEvent, giving_way, is_lasting
from anyplay_sessions.dialogue import OVERRIDE, READ_IN_PART, Reply, Score, Status, Turn
from anyplay_sessions.errors import AnyplayError, BadInput
from anyplay_sessions.metrics import USER_VERDICT, Metric, applying, in_order, title, version_for
from anyplay_sessions.verdicts import deciding
from anyplay_sessions.wording import listed

if TYPE_CHECKING:
    from anyplay.scoring.judges.base import Judge

_MEASURES, _JUDGES = ("pipeline", "signal.grid", "signal.measuring"), ("judges.factory",)


async def import_scorers(judge: str) -> None:
    """They take a second to import, which the window must not feel."""
    names = _MEASURES if judge == NO_JUDGE else _MEASURES + _JUDGES
    await asyncio.to_thread(lambda: [importlib.import_module(f"anyplay.scoring.{name}") for name in names])


class Scorer:
    """The background task that gives replies their slow scores: first all that decide a verdict, then the rest."""

    def __init__(
        self, services: Services, config: Callable[[], Config], publish: Callable[[EngineEvent], None]
    ) -> None:
        self._services, self._library, self._config, self._publish = services, services.library, config, publish
        self._task: asyncio.Task[None] | None = None
        self._awaits_verdict: dict[str, bool] = {}  # of each queued reply that has been looked at
        self._places: dict[str, int] = {}  # in the line for a verdict
        self._verdicts_given = 0
        self._paused = self._closed = False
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
        await import_scorers(name)
        config, resources = self._config(), self._services.resources(self._library.scratch, on_event)
        resources.models.patience = config.judge_timeout
        if name == NO_JUDGE:
            return resources, None
        from anyplay.scoring.judges.factory import make_judge

        if judge := make_judge(name, resources, self._library.folder, config):
            judge.weak = known_result(self._library, judge).weak_metrics
        return resources, judge

    def queue(self, replies: Iterable[Reply], judge: str) -> None:
        for reply in replies:
            if reply.status is Status.COMPLETE:
                self._library.queue_scoring(reply.id, judge)
                self._awaits_verdict.pop(reply.id, None)
                self._cancel()  # it starts again, in the new order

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

    def ahead_of(self, reply_id: str) -> int:
        """How many replies will get their verdict before that one."""
        return max(0, self._places.get(reply_id, 0) - self._verdicts_given)

    def resume(self) -> None:
        self._paused = False
        if self._task is None and self._library.waiting_for_scores():
            self._task, self.problem = asyncio.create_task(self._work()), ""
            self._task.add_done_callback(self._ended)

    def pause(self) -> None:
        """What was under way stays queued, its captions and verdicts are remembered, and its models stay loaded."""
        self._paused = True
        self._cancel()

    def close(self) -> None:
        self._closed = True
        self.pause()

    async def wait(self) -> None:
        while self._task:
            await asyncio.wait([self._task])

    @property
    def _is_interrupted(self) -> bool:
        return bool(self._task and self._task.cancelling())

    def _cancel(self) -> None:
        if self._task and not self._task.cancelling():
            self._task.cancel()

    def _ended(self, task: asyncio.Task[None]) -> None:
        self._task, self._places = None, {}
        if not task.cancelled() and (error := task.exception()):
            cause = error.exceptions[0] if isinstance(error, ExceptionGroup) else error
            self.problem = str(cause) if isinstance(cause, AnyplayError) else f"Scoring stopped: {cause!r}"
        elif not self._paused and (task.cancelled() or not self.problem):
            self.resume()
        self._publish(ScoringProgressed("", self.problem))

    async def _work(self) -> None:
        giving_way.set(lambda: self._is_interrupted and not self._closed)
        queue = self._library.score_queue()
        for reply_id in queue:
            if reply_id not in self._awaits_verdict and (reply := self._find(reply_id)):
                self._awaits_verdict[reply_id] = _has_slow_verdict(self._library.turn(reply.prompt_id), reply)
                await asyncio.sleep(0)
        undecided = {key: judge for key, judge in queue.items() if self._awaits_verdict.get(key)}
        self._places, self._verdicts_given = {key: place for place, key in enumerate(undecided)}, 0
        await self._score_all(undecided, for_verdict=True)
        await self._score_all({key: judge for key, judge in queue.items() if key in self._awaits_verdict})

    async def _score_all(self, queue: dict[str, str], *, for_verdict: bool = False) -> None:
        """A server's judge gets several replies at once. A local one would only swap its models between them."""
        waiting, local_judge = deque(queue.items()), asyncio.Lock()
        served = {judge for judge in set(queue.values()) if self._is_served(judge)}

        async def work() -> None:
            while waiting and not self.problem:
                reply_id, judge = waiting.popleft()
                async with nullcontext() if judge in served else local_judge:
                    await asyncio.sleep(0)
                    if not self.problem and (reply := self._find(reply_id)):
                        await self._score(reply, judge, for_verdict=for_verdict)
                if for_verdict:
                    self._verdicts_given += 1

        async with asyncio.TaskGroup() as group:
            for _ in range(self._config().jobs):
                group.create_task(work())

    async def _score(self, reply: Reply, name: str, *, for_verdict: bool) -> None:
        """Gives the scores that decide the reply's verdict, or else the others."""
        losses: list[str] = []  # of the metric at work

        async def report(event: protocol.Event) -> None:
            if isinstance(event, protocol.Progress):
                self._publish(ScoringProgressed(reply.id, event.label, event.fraction))
            elif isinstance(event, protocol.Notice) and event.unseen:
                losses.append(event.text)

        async def give(metrics: Sequence[Metric]) -> None:
            async for scores in slow_scores(case, judge, metrics):
                self.commit(reply, [_with_losses(score, losses) for score in scores])
                losses.clear()

        if for_verdict:
            self._places.pop(reply.id, None)
            self._publish(ScoringProgressed(reply.id, ""))
        resources, judge = await self.equip(name, report)
        from anyplay.scoring.case import Case
        from anyplay.scoring.pipeline import slow_scores

        path = self._library.lazy_path(reply.session_id, reply.prompt_id)
        case = Case(path, reply, self._library.record(reply.id, with_given=False).saw, resources)
        first, outages = deciding(case.turn, reply), resources.models.outages.values()
        if for_verdict:
            await give(first)
        is_whole = not for_verdict or bool(outages)  # a model that is out is not waited for a second time
        if is_whole:
            await give([metric for metric in applying(case.turn.expectation) if metric not in first])
        if self._is_interrupted or (outages and self.problem):
            return  # it stays queued
        if is_whole:
            self._finish(reply, next(filter(is_lasting, outages), None))
        else:
            self._awaits_verdict[reply.id] = False

    def _finish(self, reply: Reply, outage: protocol.ModelError | None) -> None:
        self._library.finish_scoring(reply.id)
        self._awaits_verdict.pop(reply.id, None)
        self._publish(TurnChanged(self._library.turn(reply.prompt_id)))
        if outage and self._library.waiting_for_scores():
            self.problem = f"Scoring has stopped, and the rest waits. {outage}"

    def _find(self, reply_id: str) -> Reply | None:
        """None if it has been deleted since the queue was read."""
        try:
            return self._library.reply(reply_id)
        except BadInput:
            return None

    def _is_served(self, judge: str) -> bool:
        try:
            return judge not in (LOCAL, NO_JUDGE) and self._services.catalog.resolve(judge).is_server
        except BadInput:
            return False  # its scores will say what is wrong


def _with_losses(score: Score, losses: Sequence[str]) -> Score:
    """Marked, if a model that was asked for it did not see all that it was sent."""
    if not losses:
        return score
    told = " ".join(dict.fromkeys(losses))
    if score.value is None:
        return replace(score, why_none=f"{score.why_none} {told}")
    return replace(score, explanation=f"{score.explanation} {told}".strip(), marks=(*score.marks, READ_IN_PART))


def _has_slow_verdict(turn: Turn, reply: Reply) -> bool:
    return any(
        metric.needs_judge(turn.expectation)
        or metric.leaves_to_judge(turn, reply)
        or type(metric).measure is not Metric.measure
        for metric in deciding(turn, reply)
    )
