"""Plays stored sessions on a model, in place, and goes on from where an earlier replay ended."""

import asyncio
import contextlib
import dataclasses
from collections import Counter, deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from msgspec.structs import asdict, replace

from anyplay.engine.engine import Engine
from anyplay.engine.history import History, NoHistory, read_history
from anyplay.engine.reply_job import Contestant
from anyplay.engine.scorer import import_scorers
from anyplay_adapters.runtime.catalog import Model
from anyplay_adapters.runtime.worker_client import is_lasting
from anyplay_adapters.servers.addresses import Address
from anyplay_sessions.dialogue import MAX_SEED, OWN, REFERENCES, Reply, Run, Sampling, Status, Turn, checked_strategy
from anyplay_sessions.errors import BadInput, StorageError
from anyplay_sessions.formats.samples import paths_of
from anyplay_sessions.store.run_marks import run_names
from anyplay_sessions.wording import listed

MAX_REPEATS = 20
SKIPPED, UNAVAILABLE = "skipped", "unavailable"
_OUTCOMES = {
    Status.COMPLETE: "complete",
    Status.FAILED: "failed",
    Status.UNSUPPORTED: "unsupported",
    UNAVAILABLE: "without the history asked for",
    SKIPPED: "already played",
}


@dataclass(frozen=True)
class ReplayPlan:
    """What to replay with. Settings that are None are each session's own."""

    model: str
    urls: Sequence[str] = ()  # more servers of the same model
    history: str = OWN
    strategy: str | None = None
    sampling: Sampling = field(default_factory=Sampling)
    seed: int | None = None
    repeats: int = 1
    retry_failed: bool = False
    judge: str = ""


@dataclass
class Tally:
    """How many turns a replay has, and how each has ended so far."""

    total: int = 0
    counts: Counter[str] = field(default_factory=Counter)
    earlier_failures: int = 0  # among the skipped
    problems: list[str] = field(default_factory=list)

    @property
    def went_well(self) -> bool:
        return self.counts[Status.COMPLETE] + self.counts[SKIPPED] == self.total and not self.earlier_failures

    @property
    def unplayed(self) -> int:
        return self.total - self.counts.total()

    def __str__(self) -> str:
        kinds = ", ".join(f"{self.counts[key]:,} {name}" for key, name in _OUTCOMES.items() if self.counts[key])
        failures = f" ({self.earlier_failures:,} of those without success)" if self.earlier_failures else ""
        return f"{self.counts.total():,} of {self.total:,} turns{': ' if kinds else ''}{kinds}{failures}"


class _Unplayed(Exception):
    """A turn could not be played, through no fault of the model. The rest of its session waits."""

    def __init__(self, message: str, *, lasting: bool) -> None:
        super().__init__(message)
        self.lasting = lasting


class _Task(NamedTuple):
    """One repeat of one session. Its turns build on each other, and on no other task's."""

    session_id: str
    repeat: int


@dataclass
class _Lane:
    """A place where the model plays."""

    other_server: Model | None = None
    played: int = 0  # turns
    has_failed: bool = False


class Replay:
    """One model playing many sessions. Each of its servers is a lane, which takes `jobs` sessions at a time."""

    def __init__(self, engine: Engine, session_ids: Sequence[str], plan: ReplayPlan) -> None:
        """Raises `BadInput` before anything is played."""
        self._engine, self._library, self._plan = engine, engine.library, plan
        self.session_ids = self._library.session_ids(session_ids)
        if not self.session_ids:
            raise BadInput("The library has no sessions to replay. Play or import some first.")
        self._strategy = None if plan.strategy is None else checked_strategy(plan.strategy)
        self._model = engine.catalog.resolve(plan.model)
        self._others = [self._served_at(url) for url in dict.fromkeys(plan.urls)]
        self._history = self._history_named(plan.history)
        self._counted: set[tuple[str, int]] = set()
        self.tally = Tally()
        self.on_progress: Callable[[], None] = lambda: None

    async def run(self) -> Tally:
        for key in self.session_ids:
            heads = (path.head_id for path in paths_of(self._library, key))
            self.tally.total += self._plan.repeats * len(
                {i for head in heads for i in self._library.path_ids(key, head)}
            )
            await asyncio.sleep(0)
        waiting = deque(_Task(key, repeat) for key in self.session_ids for repeat in range(self._plan.repeats))
        lanes = [_Lane(), *map(_Lane, self._others)]
        self._engine.choose([self._model.name])
        self._engine.adopt_scoring()
        with self._engine.replaying():
            while waiting and lanes:  # what one lane could not play goes to the others in the next round
                postponed: list[_Task] = []
                async with asyncio.TaskGroup() as group:
                    group.create_task(import_scorers(self._plan.judge or self._engine.config.judge))  # as it loads
                    for lane in lanes:
                        group.create_task(self._work(lane, waiting, postponed))
                waiting += postponed
                lanes = [lane for lane in lanes if not lane.has_failed]
        return self.tally

    def _served_at(self, url: str) -> Model:
        model = self._model
        if not model.is_server:
            raise BadInput(f"{model.name} is no server, so it takes no further URL. Use an imug: or openai: model.")
        scheme = "openai" if "#" in model.target else "imug"
        target = url.partition("#")[0]
        if scheme == "openai":
            own, other = Address.of(model.target), Address.of(url)
            target = f"{other.base}/{other.route or own.route}".rstrip("/") + f"#{own.model}"
        self._engine.catalog.resolve(f"{scheme}:{target}")
        return dataclasses.replace(model, name=f"{model.name} at {url}", target=target, launch=None)

    def _history_named(self, name: str) -> str:
        if name in (OWN, REFERENCES):
            return name
        runs, names = self._library.runs_in(self.session_ids), run_names(self._library)
        found = [run for run in runs if run.id == name or (run.model == name and run.history == OWN)]
        found = found or [run for run in runs if names.get(run.id) == name]
        if len(found) != 1:
            choices = listed([OWN, REFERENCES, *(f"{run.id} for {run.label}" for run in found or runs)], "or")
            problem = "names several runs" if found else "has not played these sessions"
            raise BadInput(f"The history “{name}” {problem}. Use {choices}.")
        return found[0].id

    async def _work(self, lane: _Lane, waiting: deque[_Task], postponed: list[_Task]) -> None:
        """One round of a lane. It plays until no task waits, and fails if it is not worth another round."""
        played_before, troubles = lane.played, list[str]()

        async def take_tasks() -> None:
            while waiting and not lane.has_failed:
                task = waiting.popleft()
                try:
                    for path in paths_of(self._library, task.session_id):
                        await self._play_path(lane, task, path.head_id, path.system_prompt)
                except _Unplayed as trouble:
                    if trouble.lasting:
                        self._fail(lane, [str(trouble)])
                    else:
                        troubles.append(str(trouble))
                        postponed.append(task)
                        continue
                if lane.has_failed:
                    waiting.appendleft(task)

        async with asyncio.TaskGroup() as group:
            for _ in range(self._engine.config.jobs if self._model.is_server else 1):
                group.create_task(take_tasks())
        if troubles and lane.played == played_before:
            self._fail(lane, troubles)

    def _fail(self, lane: _Lane, problems: list[str]) -> None:
        if not lane.has_failed:
            lane.has_failed = True
            self.tally.problems += dict.fromkeys(problems)

    def _contestant(self, lane: _Lane, task: _Task, system_prompt: str) -> Contestant:
        plan, setup, repeat = self._plan, self._library.session(task.session_id).setup, task.repeat
        if self._model.card.needs:  # its revision is known once it has been downloaded
            self._model = self._engine.catalog.resolve(plan.model)
        model, seed = self._model, setup.seed if plan.seed is None else plan.seed
        run = Run(
            model.name,
            model.card.revision,
            model.run_options,
            replace(
                setup.sampling, **{name: value for name, value in asdict(plan.sampling).items() if value is not None}
            ),
            ((seed or 0) + repeat) % MAX_SEED if repeat else seed,
            setup.strategy if self._strategy is None else self._strategy,
            self._history,
        )
        return Contestant(lane.other_server or model, run, system_prompt, replaying=True, judge=plan.judge)

    async def _play_path(self, lane: _Lane, task: _Task, head_id: str, system_prompt: str) -> None:
        for prompt_id in self._library.path_ids(task.session_id, head_id):
            await asyncio.sleep(0)
            if lane.has_failed:
                return
            if (prompt_id, task.repeat) in self._counted:
                continue
            if not self._library.has_prompt(prompt_id):
                self.tally.problems.append(f"Session {task.session_id} was edited meanwhile. Replay it again.")
                return
            turn, contestant = self._library.turn(prompt_id), self._contestant(lane, task, system_prompt)
            try:
                outcome = await self._play_unless_current(turn, contestant)
            except NoHistory:
                outcome = UNAVAILABLE
            lane.played += outcome not in (SKIPPED, UNAVAILABLE)
            self._counted.add((prompt_id, task.repeat))
            self.tally.counts[outcome] += 1
            self.on_progress()

    async def _play_unless_current(self, turn: Turn, contestant: Contestant) -> str:
        run = contestant.run
        if any(reply.status is Status.RUNNING and reply.run.id == run.id for reply in turn.replies):
            busy = f"{run.model} is already playing session {turn.prompt.session_id}. Let that end first."
            raise _Unplayed(busy, lasting=True)
        known = turn.counted().get(run.id)
        if known or run.history != OWN:
            history = await read_history(self._library, turn.prompt, run, replaying=True)
            if known and self._is_current(known, history, contestant.system_prompt):
                self.tally.earlier_failures += known.status is not Status.COMPLETE
                return SKIPPED
        playing = await self._engine.play(turn.prompt.id, contestant)
        reply = playing.reply
        if reply.status is Status.STOPPED:
            raise _Unplayed("A reply was stopped.", lasting=True)
        if reply.unreached:
            with contextlib.suppress(StorageError):
                self._library.remove_unreached(reply)
                self._engine.announce(turn.prompt.id)
            lasting = is_lasting(playing.error) or isinstance(playing.error, StorageError)
            where = "" if lasting else f"Session {reply.session_id}: "
            raise _Unplayed(f"{where}{reply.error}", lasting=lasting)
        return reply.status

    def _is_current(self, reply: Reply, history: History, system_prompt: str) -> bool:
        """Whether the reply is the model's own outcome for the turn as it now stands."""
        if reply.status is Status.UNSUPPORTED:
            return True
        failed_for_good = reply.status is Status.FAILED and not reply.unreached and not self._plan.retry_failed
        if reply.status is not Status.COMPLETE and not failed_for_good:
            return False
        record = self._library.record(reply.id, with_given=False)
        return record.saw == history.sources and record.system_prompt == system_prompt
