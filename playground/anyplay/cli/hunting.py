"""`anyplay generate` and `anyplay hunt`."""

from typing import Any

import click
from msgspec import to_builtins

from anyplay.cli.output import json_option, say, say_json
from anyplay.cli.replay import ReplayProgress
from anyplay.cli.running import Ticker, open_engine, run, sampling_options, yes_option
from anyplay.hunting.climb import FAILS_TO_BREAK
from anyplay.hunting.findings import Findings, read_findings
from anyplay.hunting.generating import DEFAULT_COUNT, DEFAULT_LEVEL, MAX_COUNT, Generator, outcome_sentence
from anyplay.hunting.hunt import DEFAULT_BUDGET, MAX_BUDGET, Hunt, HuntPlan
from anyplay.hunting.task import LEVELS
from anyplay.hunting.tasks import ALL, all_tasks, tasks_named
from anyplay.reports.table_formats import TextTable
from anyplay.scoring.models import NO_JUDGE
from anyplay_sessions.dialogue import MAX_SEED, Sampling
from anyplay_sessions.errors import BadInput
from anyplay_sessions.labels import PICKED
from anyplay_sessions.wording import count, encodable

_BUDGET_HELP = f"The most new turns that each model plays. Default: {DEFAULT_BUDGET}."


@click.command()
@click.argument("names", metavar="[TASK]...", nargs=-1)
@click.option("--list", "listing", is_flag=True, help="List the tasks.")
@click.option("--count", "number", type=click.IntRange(1, MAX_COUNT), default=DEFAULT_COUNT, show_default=True)
@click.option("--seed", type=click.IntRange(0, MAX_SEED), default=0, show_default=True)
@click.option("--level", type=click.IntRange(LEVELS[0], LEVELS[-1]), default=DEFAULT_LEVEL, show_default=True)
@yes_option
@json_option
def generate(
    names: tuple[str, ...], listing: bool, number: int, seed: int, level: int, yes: bool, as_json: bool
) -> int:
    """Add unplayed dialogues whose answers are certain, --count of each TASK. `all` names every task."""
    if listing:
        _list_tasks(as_json)
        return 0
    if not names:
        raise BadInput(f"Name a task, or `{ALL}`. `anyplay generate --list` lists them.")
    tasks, sessions = tasks_named(names), list[str]()

    def note(session_id: str) -> None:
        sessions.append(session_id)
        progress.show(f"Generating: {len(sessions):,} of {number * len(tasks):,}")

    with open_engine(NO_JUDGE, yes=yes, quiet=True) as engine:
        library, progress = engine.library, ReplayProgress(engine)
        known = set(library.session_ids())
        generator = Generator(library, engine.services.resources(library.scratch, Ticker(quiet=True).hear).models)
        problems = run(engine, lambda: generator.add_many(tasks, level, seed, number, note))
    problems = ["Stopped. The same command goes on from here."] if problems is None else problems
    for problem in problems:
        say(problem, err=True)
    added = len(set(sessions) - known)
    if as_json:
        say_json({"sessions": sessions, "added": added, "problems": problems})
    else:
        say(outcome_sentence(added, len(sessions)))
    return int(bool(problems))


def _list_tasks(as_json: bool) -> None:
    tasks = all_tasks().values()
    if as_json:
        fields = ("name", "about", "takes", "gives", "chance", "sizes", "unit")
        say_json([{name: getattr(task, name) for name in fields} for task in tasks])
        return
    rows = [[task.name, task.about, f"{task.size(LEVELS[0])} to {task.amount(LEVELS[-1])}"] for task in tasks]
    say("\n".join(TextTable("Tasks", ["Task", "Tests", f"Levels 1 to {LEVELS[-1]}"], rows).lines()[1:]))


@click.command()
@click.option("--model", "models", multiple=True, help="Repeat it to compare several. With none, only sum up.")
@click.option("--task", "names", multiple=True, metavar="TASK", help="Only this task; repeat it. Default: all.")
@click.option(
    "--budget", type=click.IntRange(1, MAX_BUDGET), default=DEFAULT_BUDGET, metavar="TURNS", help=_BUDGET_HELP
)
@click.option("--keep", type=click.IntRange(0, FAILS_TO_BREAK), default=1, help="Failures to keep of each task.")
@click.option("--retry-failed", is_flag=True, help="Play the dialogues that got no reply again.")
@sampling_options
@yes_option
@json_option
def hunt(models: tuple[str, ...], names: tuple[str, ...], yes: bool, as_json: bool, **options: Any) -> int:
    """Raise each task's level until the model breaks, and keep the simplest failures as draft candidates.

    It goes on from where an earlier hunt with the same --seed ended. That seed decides the dialogues.
    """
    sampling = Sampling(*(options.pop(name) for name in Sampling.__struct_fields__))
    options |= {"seed": options["seed"] or 0, "strategy": options["strategy"] or ""}
    plan = HuntPlan(list(map(encodable, models)), tasks_named(names or [ALL]), sampling=sampling, **options)

    async def work() -> bool:
        if models:
            await job.run()
        return True

    with open_engine(NO_JUDGE, yes=yes, quiet=True) as engine:
        job, ticker = Hunt(engine, plan), Ticker(quiet=True)
        job.on_turn = ReplayProgress(engine).show
        job.on_activity = lambda activity, fraction: ticker.tick("", activity, fraction)
        if not run(engine, work):
            job.problems.append("Stopped. The same command goes on from here.")
        findings = read_findings(engine.library, plan.tasks, plan.seed, job.runs)
    if not (models or findings.names):
        raise BadInput(f"No model has been hunted with these tasks and seed {plan.seed}. Name one with --model.")
    for problem in job.problems:
        say(problem, err=True)
    if job.out_of_budget:
        say("The budget has no room for another dialogue. The same command, or a larger --budget, goes on.", err=True)
    if as_json:
        runs = [{"run": key, "name": name, "summary": findings.sentence(key)} for key, name in findings.names.items()]
        found = {"tasks": to_builtins(list(findings.found.values())), "sessions": findings.sessions, "runs": runs}
        say_json(found | {"turns": sum(job.played.values()), "problems": job.problems})
    else:
        _print(findings)
    return int(bool(job.problems))


def _print(findings: Findings) -> None:
    say("\n".join(f"{name}: {findings.sentence(key)}." for key, name in findings.names.items()))
    tables = (findings.summary_table(), findings.curve_table())
    say("\n".join(line for table in tables if table.rows for line in table.lines()))
    if kept := findings.sessions:
        say(f"\nKept {count(len(kept), 'failure')}. `anyplay sessions tag:{PICKED}` lists them.")
