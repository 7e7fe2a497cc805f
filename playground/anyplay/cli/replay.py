"""`anyplay replay`: has a model answer the prompts of stored sessions."""

import time
from typing import Any

import click

from anyplay.cli.output import json_option, say, say_json
from anyplay.cli.running import (
    jobs_option,
    judge_option,
    open_engine,
    report_unscored,
    run,
    sampling_options,
    yes_option,
)
from anyplay.engine.engine import Engine
from anyplay.engine.events import EngineEvent, TurnChanged
from anyplay.engine.replay import MAX_REPEATS, SKIPPED, UNAVAILABLE, Replay, ReplayPlan
from anyplay_sessions.dialogue import OWN, Sampling, Status
from anyplay_sessions.wording import count, encodable

_PROGRESS_SECONDS = 2
_FAILURES_SHOWN = 20


class ReplayProgress:
    """Prints the progress of a replay and of its scoring, and the first few failures."""

    def __init__(self, engine: Engine) -> None:
        self._engine, self._shown_at = engine, time.monotonic()
        self._played: dict[str, None] = {}
        self._running: set[str] = set()
        self._failures: set[str] = set()
        engine.subscribe(self._follow)

    def show(self, progress: object) -> None:
        if time.monotonic() - self._shown_at > _PROGRESS_SECONDS:
            self._shown_at = time.monotonic()
            say(f"{progress}…", err=True)

    def report_unscored(self) -> int:
        return report_unscored(self._engine, map(self._engine.library.turn, self._played))

    def _follow(self, event: EngineEvent) -> None:
        if not isinstance(event, TurnChanged):
            return
        self._played[event.turn.prompt.id] = None
        for reply in event.turn.replies:
            if reply.status is Status.RUNNING:
                self._running.add(reply.id)
            elif reply.id in self._running:
                self._running.remove(reply.id)
                is_new = reply.error not in self._failures and len(self._failures) < _FAILURES_SHOWN
                if reply.error and is_new and not reply.unreached:
                    self._failures.add(reply.error)
                    say(f"Session {reply.session_id}: {reply.status}. {reply.error}", err=True)
        if self._engine.scorer.is_working:
            self.show(f"Scoring: {self._engine.library.waiting_for_scores():,} to go")


@click.command()
@click.argument("session_ids", metavar="[ID]...", nargs=-1)
@click.option("--model", required=True)
@click.option("--url", "urls", multiple=True, help="Another server of the same model, to share the load.")
@click.option("--history", default=OWN, metavar="own|references|MODEL", help="Whose replies the model builds on.")
@click.option("--repeats", type=click.IntRange(1, MAX_REPEATS), default=1, help="Play it that often, with other seeds.")
@click.option("--retry-failed", is_flag=True, help="Play failed turns again, and the turns after them.")
@sampling_options
@jobs_option
@judge_option
@yes_option
@json_option
def replay(
    session_ids: tuple[str, ...], jobs: int | None, judge: str | None, yes: bool, as_json: bool, **options: Any
) -> int:
    """Add a model's replies to sessions, skipping those that it has finished. Default: all sessions.

    Sampling, seed and strategy are each session's own unless given.
    """
    sampling = Sampling(*(options.pop(name) for name in Sampling.__struct_fields__))
    plan = ReplayPlan(encodable(options.pop("model")), sampling=sampling, **options)

    async def work() -> bool:
        await job.run()
        await engine.scorer.wait()
        return True

    with open_engine(judge, yes=yes, quiet=True, jobs=jobs) as engine:
        job, progress = Replay(engine, session_ids, plan), ReplayProgress(engine)
        job.on_progress = lambda: progress.show(job.tally)
        if not run(engine, work):
            job.tally.problems.append("Stopped.")
        unscored = progress.report_unscored()
    tally = job.tally
    for problem in tally.problems:
        say(problem, err=True)
    if tally.unplayed:
        say(f"Left unplayed: {count(tally.unplayed, 'turn')}. The same command goes on from here.", err=True)
    if as_json:
        outcomes = (Status.COMPLETE, Status.FAILED, Status.UNSUPPORTED, UNAVAILABLE, SKIPPED)
        counts = {str(key): tally.counts[key] for key in outcomes}
        unfinished = {"unplayed": tally.unplayed, "not_scored": unscored, "problems": tally.problems}
        say_json({"turns": tally.total, **counts, **unfinished})
    else:
        say(f"{tally}.")
    return int(bool(unscored or not tally.went_well))
