"""The one engine behind the window and the command line."""

import asyncio
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial

from msgspec.structs import replace

from anyplay.config import Config, library_folder
from anyplay.engine.events import EngineEvent, ReplyProgressed, ScoringProgressed, TurnChanged
from anyplay.engine.lineup import Lineup
from anyplay.engine.preloading import Preloader
from anyplay.engine.reply_job import Contestant, ReplyJob, begin_reply
from anyplay.engine.scorer import Scorer
from anyplay.engine.services import Services
from anyplay.engine.turn_queue import Queued, TurnQueue
from anyplay.scoring.instant import instant_scores
from anyplay.scoring.models import HELPERS
from anyplay_adapters.runtime.catalog import Catalog
from anyplay_adapters.runtime.pool import Confirm, Pool
from anyplay_sessions.dialogue import Draft, Expectation, Reply, Setup, Status, Turn
from anyplay_sessions.errors import AnyplayError, BadInput, StorageError
from anyplay_sessions.store import user_marks
from anyplay_sessions.store.authoring import PathEditor, add_turn, checked_draft, number_of
from anyplay_sessions.store.library import Library

_Behind = Sequence[tuple[Contestant, list[str]]]  # models with the turns that they have yet to play


async def _decline(question: str) -> bool:
    return False


class Engine:
    """Plays turns on models, stores the replies, has them scored, and tells its listeners."""

    def __init__(self, library: Library, config: Config, confirm: Confirm, may_run: Confirm = _decline) -> None:
        """`confirm` is asked about downloads, and `may_run` about code that cannot be sandboxed."""
        self.library = library
        self.config = config
        self.catalog = Catalog(config.models, HELPERS, library_folder())
        self.pool = Pool(confirm)
        self.pool.jobs = config.jobs
        self.services = Services(library, self.catalog, self.pool, may_run)
        self.scorer = Scorer(self.services, lambda: self.config, self._publish)
        self.lineup = Lineup(library, self.catalog, lambda: self.config)
        self.preloader = Preloader(self.services)
        self.queue = TurnQueue()
        self._closed = False
        self._listeners: list[Callable[[EngineEvent], None]] = []
        self._replays = 0
        self._catch_ups: dict[asyncio.Task[None], str] = {}  # models that are catching up, with their sessions
        self._jobs: dict[asyncio.Task[None], ReplyJob] = {}

    def configure(self, config: Config) -> None:
        """Takes changed settings, from the next turn on."""
        self.config, self.catalog.named, self.pool.jobs = config, config.models, config.jobs

    def subscribe(self, listener: Callable[[EngineEvent], None]) -> None:
        self._listeners.append(listener)

    def choose(self, names: Sequence[str]) -> None:
        """Notes that the user has picked these models, so that sessions which name them may use them."""
        user_marks.choose_models(self.library, names)

    def preload(self, name: str) -> bool:
        """Starts to load a model that the next turn will need, if it is on this machine. False if none starts."""
        if self.is_busy() or self._replays or self._closed or self.lineup.objection_to([name]):
            return False
        return self.preloader.start(name)

    def send(
        self, session_id: str | None, draft: Draft, setup: Setup, *, instead_of: str = "", unlink: bool = False
    ) -> Turn:
        """Commits the prompt and starts each model, or queues it while the session is being answered.

        With no id it starts a session. `instead_of` a prompt it starts a branch, as `PathEditor.edit` does.
        """
        draft, library = checked_draft(draft), self.library
        contestants = self.lineup.contestants(setup, session_id)
        names = [each.run.model for each in contestants]
        setup = replace(setup, models=tuple(sorted(names) if setup.blind else names))
        is_waiting = bool(session_id) and self.is_busy(session_id)
        with library.atomic():
            self.choose(names)
            if session_id and instead_of:
                self.require_idle(session_id)
                library.save_session(replace(library.session(session_id), setup=setup, deleted_at=None))
                change = PathEditor(library, session_id, unlink).edit(number_of(library, instead_of), draft, fork=True)
                turn = library.turn(change.ids[instead_of])
            else:
                turn = library.turn(add_turn(library, session_id, draft, setup).id)
            jobs, behind = ([], []) if is_waiting else self._prepare_all(turn, contestants)
        if is_waiting:
            self.queue.add(turn.prompt.id, Queued(turn.prompt.session_id, contestants))
        return self._start(turn, jobs, behind)

    def catch_up(self, session_id: str, setup: Setup, head_id: str | None = None, *, own: bool = True) -> int:
        """Has each model play the turns that it has no reply to, up to that prompt or the end, and counts them.

        Unless it is to have a history of its `own`, a single model leaves out the turns that another has played.
        """
        self.require_idle(session_id)
        contestants = self.lineup.contestants(setup, session_id)
        self.choose([each.run.model for each in contestants])
        turns, borrowing = set(), not own and len(contestants) == 1
        for each in contestants:
            if missed := self.lineup.missed(session_id, head_id, each, borrowing=borrowing, resuming=True):
                self._start_catching_up(session_id, missed, each)
                turns.update(missed)
        return len(turns)

    def retry(self, reply: Reply, setup: Setup) -> Turn:
        """Adds another reply beside that one."""
        turn = self.library.turn(reply.prompt_id)
        return self._start(turn, [begin_reply(self.services, turn, self.lineup.for_retry(reply, setup))])

    async def play(self, prompt_id: str, contestant: Contestant) -> ReplyJob:
        """Returns once the reply is committed."""
        turn = self.library.turn(prompt_id)
        self._start(turn, [job := begin_reply(self.services, turn, contestant)])
        task = next(task for task, each in self._jobs.items() if each is job)
        try:
            await asyncio.wait([task])
        finally:
            _cancel(task)
        return job

    @contextmanager
    def replaying(self) -> Iterator[None]:
        """Scoring waits until the end, so that models and judges do not swap places at every turn."""
        self._replays += 1
        try:
            yield
        finally:
            self._replays -= 1
            self._score_when_idle()

    def announce(self, prompt_id: str) -> None:
        """Tells the fronts of a change that was made in the library."""
        self._publish(TurnChanged(self.library.turn(prompt_id)))

    def set_expectation(self, prompt_id: str, expectation: Expectation) -> None:
        """Stores a new version and scores the prompt's replies against it."""
        with self.library.atomic():
            self.library.set_expectation(prompt_id, expectation)
            self.rescore([self.library.turn(prompt_id)])

    def rescore(self, turns: Sequence[Turn], reply_id: str = "") -> None:
        """Scores every reply of the turns again, or just the one named."""
        with self.library.atomic():
            for turn in turns:
                replies = [reply for reply in turn.replies if reply_id in ("", reply.id)]
                for reply in replies:
                    self.library.add_scores(reply.id, instant_scores(turn, reply))
                self.scorer.queue(replies, self.config.judge)
        for turn in turns:
            self.announce(turn.prompt.id)
        self._score_when_idle()

    def adopt_scoring(self) -> None:
        """Goes on with the scoring that an earlier process left unfinished."""
        self.library.adopt_scoring()
        self._score_when_idle()

    def running(self, session_id: str | None = None) -> list[ReplyProgressed]:
        return [job.progress() for job in self._tasks(session_id).values()]

    def is_busy(self, session_id: str | None = None) -> bool:
        return bool(self._tasks(session_id) or self._catch_ups_in(session_id))

    def require_idle(self, session_id: str | None) -> None:
        if session_id and self.is_busy(session_id):
            raise BadInput("This session is still being answered. Wait for the reply, or stop it.")

    def plans_ahead(self, session_id: str) -> bool:
        """Whether a model that catches up or replays may hold the ids of turns that it has yet to play."""
        return bool(self._catch_ups_in(session_id) or (self._replays and self.is_busy(session_id)))

    def stop(self, session_id: str | None = None) -> None:
        self.preloader.cancel()
        self._empty_queue(session_id)
        for task in (*self._catch_ups_in(session_id), *self._tasks(session_id)):
            _cancel(task)

    async def wait(self) -> None:
        while self._jobs or self._catch_ups:
            await asyncio.wait([*self._jobs, *self._catch_ups])

    async def close(self) -> None:
        self._closed = True
        self.stop()
        self.scorer.close()
        await self.wait()
        await self.scorer.wait()
        await self.preloader.wait()
        await self.services.close()

    def _empty_queue(self, session_id: str | None) -> None:
        for prompt_id in self.queue.of(session_id):
            self.queue.take(prompt_id)
            self._announce_unless_gone(prompt_id)

    def _announce_unless_gone(self, prompt_id: str) -> None:
        if self.library.has_prompt(prompt_id):
            self.announce(prompt_id)

    def _play_queued(self, session_id: str) -> None:
        """Starts the session's next queued turn, if it is idle."""
        while not self.is_busy(session_id) and (waiting := self.queue.of(session_id)):
            contestants = self.queue.take(waiting[0]).contestants
            try:
                with self.library.atomic():
                    jobs, behind = self._prepare_all(turn := self.library.turn(waiting[0]), contestants)
                self._start(turn, jobs, behind)
            except AnyplayError as error:
                self._empty_queue(session_id)
                self._publish(ScoringProgressed("", f"The queued turns stay unplayed. {error}"))

    def _score_when_idle(self) -> None:
        if not (self._jobs or self._catch_ups or self._replays or self._closed):
            self.scorer.resume()

    def _tasks(self, session_id: str | None) -> dict[asyncio.Task[None], ReplyJob]:
        return {task: each for task, each in self._jobs.items() if session_id in (None, each.reply.session_id)}

    def _catch_ups_in(self, session_id: str | None) -> list[asyncio.Task[None]]:
        return [task for task, own in self._catch_ups.items() if session_id in (None, own)]

    def _start_catching_up(self, session_id: str, prompt_ids: Sequence[str], contestant: Contestant) -> None:
        async def play_missed() -> None:
            for prompt_id in prompt_ids:
                if (await self.play(prompt_id, contestant)).reply.unreached:
                    return

        def ended(task: asyncio.Task[None]) -> None:
            del self._catch_ups[task]
            if not task.cancelled() and (error := task.exception()):
                self._publish(ScoringProgressed("", f"{contestant.run.model} could not go on. {error}"))
            if self.library.find_session(session_id):
                self._play_queued(session_id)
                self._announce_unless_gone(prompt_ids[-1])
            self._score_when_idle()

        self._catch_ups[task := asyncio.create_task(play_missed())] = session_id
        task.add_done_callback(ended)

    def _prepare_all(self, turn: Turn, contestants: Sequence[Contestant]) -> tuple[list[ReplyJob], _Behind]:
        """The jobs of the models that can answer at once, and the turns that the others must play up to this one."""
        jobs, behind = [], []
        for each in contestants:
            # One model takes over from another. Several are compared, so each needs a history of its own.
            missed = self.lineup.missed(turn.prompt.session_id, turn.prompt.id, each, borrowing=len(contestants) == 1)
            if missed == [turn.prompt.id]:
                jobs.append(begin_reply(self.services, turn, each))
            elif missed:
                behind.append((each, missed))
        return jobs, behind

    def _start(self, turn: Turn, jobs: Sequence[ReplyJob], behind: _Behind = ()) -> Turn:
        prompt = turn.prompt
        for contestant, missed in behind:
            self._start_catching_up(prompt.session_id, missed, contestant)
        self.scorer.pause()
        self.preloader.give_way_to(job.model for job in (*jobs, *self._jobs.values()))
        self.library.recover()
        for job in jobs:
            task = asyncio.create_task(job.play(self._publish))
            self._jobs[task] = job
            # A callback, as a task that is cancelled before its first step runs none of its own code.
            task.add_done_callback(partial(self._commit, job))
        turn = self.library.turn(prompt.id)
        self._publish(TurnChanged(turn))
        return turn

    def _commit(self, job: ReplyJob, task: asyncio.Task[None]) -> None:
        del self._jobs[task]
        if job.reply.status is Status.RUNNING:
            job.finish(Status.STOPPED)
        reply = job.reply
        try:
            with self.library.atomic():
                self.library.save_reply(reply, job.record)
                self.library.add_scores(reply.id, instant_scores(self.library.turn(reply.prompt_id), reply))
                self.scorer.queue([reply], job.judge or self.config.judge)
            turn = self.library.turn(reply.prompt_id)
        except StorageError as error:
            # Still shown, so that the user can copy what the disk would not take.
            unsaved = replace(reply, status=Status.FAILED, error=f"This reply is not saved. {error}", unreached=True)
            job.reply, job.error = unsaved, error
            turn = self.library.turn(reply.prompt_id)
            turn = replace(turn, replies=tuple(unsaved if each.id == reply.id else each for each in turn.replies))
        if job.reply.unreached:  # the next turns would fare no better, and lack this reply
            self._empty_queue(reply.session_id)
        self._publish(TurnChanged(turn))
        self._play_queued(reply.session_id)
        self._score_when_idle()

    def _publish(self, event: EngineEvent) -> None:
        for listener in self._listeners:
            listener(event)


def _cancel(task: asyncio.Task[None]) -> None:
    if not task.cancelling():  # a second Stop would cut short the worker's chance to stay loaded
        task.cancel()
