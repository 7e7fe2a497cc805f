"""A hunt's own library, inside the user's. What is tried there reaches no list, replay, report or export."""

import dataclasses
from collections.abc import Callable
from pathlib import Path

from msgspec.structs import replace

from anyplay.engine.events import ReplyProgressed
from anyplay.engine.reply_job import Contestant, ReplyJob, begin_reply
from anyplay.engine.services import Services
from anyplay.hunting.climb import Climb
from anyplay.hunting.task import Task
from anyplay.scoring.instant import instant_scores
from anyplay.scoring.storing import stored
from anyplay_adapters.protocol import Event
from anyplay_sessions.dialogue import Reply, Status, Turn, now
from anyplay_sessions.labels import PICKED, PICKED_MARK
from anyplay_sessions.metrics import Rating, applying
from anyplay_sessions.store import bundles
from anyplay_sessions.store.library import Library


def trials_folder(library: Library) -> Path:
    return library.folder / "hunts"


def read_climb(trials: Library, run_id: str, seed: int, task: Task) -> Climb:
    return trials.recall(f"climb {run_id} {seed} {task.name}", Climb, Climb())


def save_climb(trials: Library, run_id: str, seed: int, task: Task, climb: Climb) -> None:
    trials.remember(f"climb {run_id} {seed} {task.name}", climb)


async def _ignore(event: Event) -> None:
    pass


class Player:
    """Plays turns of the trials on the engine's loaded models, and scores them without a judge."""

    def __init__(self, services: Services, trials: Library, on_progress: Callable[[ReplyProgressed], None]) -> None:
        self._services = dataclasses.replace(services, library=trials)
        self._trials, self._on_progress = trials, on_progress

    async def play(self, turn: Turn, contestant: Contestant) -> Reply:
        """A reply that is stopped, or that fails through no fault of the model, is not stored."""
        job, trials = begin_reply(self._services, turn, contestant), self._trials
        try:
            await job.play(self._on_progress)
            measured = await self._measure(turn, job) if job.reply.status is Status.COMPLETE else {}
        except BaseException:
            trials.remove_unreached(job.reply)
            raise
        if job.reply.unreached:
            trials.remove_unreached(job.reply)
            return job.reply
        with trials.atomic():
            trials.save_reply(job.reply, job.record)
            trials.add_scores(job.reply.id, instant_scores(turn, job.reply))
            trials.add_scores(job.reply.id, [stored(name, each, "signal/1", turn) for name, each in measured.items()])
        return job.reply

    async def aclose(self) -> None:
        await self._services.renderer.close()  # the pool is the engine's

    async def _measure(self, turn: Turn, job: ReplyJob) -> dict[str, Rating]:
        if not turn.expectation.grid:
            return {}
        from anyplay.scoring.case import Case

        path = self._trials.lazy_path(turn.prompt.session_id, turn.prompt.id)
        case = Case(path, job.reply, job.record.saw, self._services.resources(self._trials.scratch, _ignore))
        metrics = [metric for metric in applying(turn.expectation) if metric.needs == "grid"]
        return {metric.name: rating for metric in metrics if (rating := await metric.measure(case))}


def keep(trials: Library, library: Library, session_id: str, run_id: str) -> None:
    """Copies a trial into the user's library with that run's replies, marked as picked for failing."""
    whole = bundles.bundle_of(trials, session_id)
    bundle = bundles.without_runs(whole, {reply.run.id for reply, _ in whole.replies} - {run_id})
    title = bundle.session.title + PICKED_MARK
    bundle = replace(
        bundle,
        session=replace(bundle.session, title=title, updated_at=now()),
        expectations=[replace(each, body=replace(each.body, picked_for_failing=True)) for each in bundle.expectations],
        candidates=[
            replace(each, name=title, labels=each.labels | {"tags": [*each.labels["tags"], PICKED]})
            for each in bundle.candidates
        ],
    )
    for name in bundle.files():
        library.files.add(trials.files.existing(name), name.rpartition(".")[2])
    with library.atomic():
        if not library.find_session(session_id):
            bundles.add(library, bundle)
            return
        # Another model failed the same dialogue, which the user may have edited since.
        known = {each.id for each in bundles.bundle_of(library, session_id).owned()}
        if known >= {prompt.id for prompt in bundle.prompts}:
            bundles.add_rows(library, replace(bundle, candidates=[]), known)
            for row in (row for row in bundle.scores if row.reply_id not in known):
                bundles.add_score(library, row)
