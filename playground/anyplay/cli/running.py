"""What the commands that use models share: an engine, progress on standard error, and Ctrl+C."""

import asyncio
import atexit
import contextlib
import functools
import gc
import math
import signal
import sys
import time
from collections.abc import Awaitable, Callable, Iterable, Iterator
from typing import TypeVar

import click
from msgspec.structs import replace

from anyplay.cli.output import say
from anyplay.config import MAX_JOBS, library_folder, read_config
from anyplay.engine.engine import Engine
from anyplay.engine.events import EngineEvent, ReplyProgressed, ScoringProgressed
from anyplay_adapters.protocol import Event, Progress
from anyplay_sessions.dialogue import CANNOT_TELL, MAX_SEED, Turn
from anyplay_sessions.errors import BadInput
from anyplay_sessions.metrics import title
from anyplay_sessions.store.library import Library
from anyplay_sessions.wording import encodable

_T = TypeVar("_T")
_PROGRESS_SECONDS = 2

judge_option = click.option("--judge", help="local, none or a model. Default: `judge` in config.toml, else local.")
jobs_option = click.option(
    "--jobs",
    type=click.IntRange(1, MAX_JOBS),
    metavar="N",
    help="Requests in flight on each server, the judge's too. Default: `jobs` in config.toml, else 1.",
)
yes_option = click.option("--yes", is_flag=True, help="Agree to a large or restrictively licensed download.")


def sampling_options(command: _T) -> _T:
    options = (
        click.option("--seed", type=click.IntRange(0, MAX_SEED)),
        click.option("--temperature", type=click.FloatRange(0, 5), callback=_refuse_nan, help="0 is greedy."),
        click.option("--top-p", type=click.FloatRange(0, 1, min_open=True), callback=_refuse_nan),
        click.option("--max-tokens", type=click.IntRange(1, 1_000_000)),
        click.option("--strategy", metavar="none|cot|verify:K|best-of:N", help="Spend more time on each turn."),
    )
    return functools.reduce(lambda inner, option: option(inner), reversed(options), command)  # type: ignore[type-var]


def _refuse_nan(context: click.Context, option: click.Parameter, value: float | None) -> float | None:
    if value is not None and math.isnan(value):
        raise BadInput("--temperature and --top-p take a number, such as 0.7.")
    return value


class Ticker:
    """Prints progress on standard error: each new stage, and a download every few seconds."""

    def __init__(self, *, quiet: bool = False) -> None:
        """With `quiet`, it prints only downloads, loading and retries."""
        self._quiet = quiet
        self._shown: dict[str, tuple[str, float]] = {}

    def tick(self, source: str, activity: str, fraction: float | None) -> None:
        stage, at = activity.partition(":")[0], time.monotonic()
        if self._quiet and not stage.startswith(("Downloading", "Loading", "Trying again")):
            return
        last_stage, last_at = self._shown.get(source, ("", 0.0))
        if activity and (stage != last_stage or (fraction is not None and at - last_at > _PROGRESS_SECONDS)):
            self._shown[source] = (stage, at)
            say(f"{stage if fraction is None else activity}…", err=True)

    def follow(self, event: EngineEvent) -> None:
        if isinstance(event, ReplyProgressed):
            self.tick(event.reply.id, event.activity, event.fraction)
        elif isinstance(event, ScoringProgressed) and event.reply_id:
            self.tick("scoring", event.activity, event.fraction)

    async def hear(self, event: Event) -> None:
        if isinstance(event, Progress):
            self.tick("", event.label, event.fraction)


def agrees(question: str, *, yes: bool) -> bool:
    return yes or (sys.stdin.isatty() and click.confirm(f"{question} Download it?", err=True))


async def confirm_download(question: str, *, yes: bool) -> bool:
    return agrees(question, yes=yes)


@contextlib.contextmanager
def open_engine(judge: str | None, *, yes: bool, quiet: bool = False, jobs: int | None = None) -> Iterator[Engine]:
    folder = library_folder()
    config = read_config(folder)
    with contextlib.closing(Library(folder)) as library:
        engine = Engine(library, config, functools.partial(confirm_download, yes=yes))
        judge = engine.scorer.check(encodable(judge or config.judge))
        engine.configure(replace(config, judge=judge, jobs=jobs or config.jobs))
        engine.subscribe(Ticker(quiet=quiet).follow)
        yield engine


def run(engine: Engine, work: Callable[[], Awaitable[_T]]) -> _T | None:
    """Runs `work` and closes the engine. Returns None after Ctrl+C; unscored replies then stay queued."""

    async def main() -> _T | None:
        task = asyncio.ensure_future(work())
        with contextlib.suppress(NotImplementedError):
            for number in (signal.SIGINT, signal.SIGTERM):
                asyncio.get_running_loop().add_signal_handler(number, task.cancel)
        try:
            await asyncio.wait([task])
        finally:
            await engine.close()
        return None if task.cancelled() else task.result()

    atexit.register(gc.freeze)  # or Python would look through all that was imported for garbage as it ends
    return asyncio.run(main())


def report_unscored(engine: Engine, turns: Iterable[Turn]) -> int:
    """Prints the scores that failed or still wait, and returns their number."""
    problems = [engine.scorer.problem] if engine.scorer.problem else []
    waiting = 0
    for turn in turns:
        waiting += len(turn.awaiting)
        for reply_id, scores in turn.scores.items():
            empty = [score for score in scores.values() if score.value is None and CANNOT_TELL not in score.marks]
            failed = [score for score in empty if score.judge in ("", engine.config.judge)]
            problems += [f"Reply {reply_id}: {title(score.metric)} is not scored. {score.why_none}" for score in failed]
    for problem in problems:
        say(problem, err=True)
    if waiting:
        say(f"Scoring was stopped with {waiting:,} to go. `anyplay score` finishes it.", err=True)
    return len(problems) + waiting
