"""What hunts have found: each run's level on each task, in words and as curves."""

from collections.abc import Sequence
from contextlib import closing

from msgspec import Struct

from anyplay.hunting.climb import Climb, Result, State
from anyplay.hunting.task import LEVELS, Task
from anyplay.hunting.trials import read_climb, trials_folder
from anyplay.reports.table_formats import NONE, TextTable
from anyplay_sessions.dialogue import Run
from anyplay_sessions.naming import default_names
from anyplay_sessions.store.library import Library
from anyplay_sessions.wording import shorten


class Point(Struct):
    """The trials of one level."""

    level: int
    size: int
    passed: int
    failed: int
    undecided: int  # with no verdict, or no reply


class Finding(Struct):
    """One run on one task. The fields are the keys of its JSON."""

    task: str
    model: str
    run: str  # its id
    state: State
    level: int | None  # the lowest that has broken
    holds: int | None  # the highest that has been passed
    summary: str
    chance: float
    curve: list[Point]
    sessions: list[str]  # the failures that were kept


class Findings(Struct):
    """Some runs side by side."""

    tasks: Sequence[Task]
    names: dict[str, str]  # by run id
    found: dict[tuple[str, str], Finding]  # by run id and task

    @property
    def sessions(self) -> list[str]:
        return list(dict.fromkeys(key for each in self.found.values() for key in each.sessions))

    def sentence(self, run_id: str) -> str:
        """Such as "counts up to 4; forgets after 3 turns"."""
        own = (self.found[run_id, task.name] for task in self.tasks)
        told = [each.summary for each in own if each.holds or each.level]
        return "; ".join(told) or "no level is settled"

    def summary_table(self) -> TextTable:
        rows = [[task.name, *(self.found[key, task.name].summary for key in self.names)] for task in self.tasks]
        return TextTable("Where each model breaks", ["Task", *self.names.values()], rows)

    def curve_table(self) -> TextTable:
        def cell(point: Point) -> str:
            undecided = f" +{point.undecided}?" if point.undecided else ""
            return f"{point.passed}/{point.passed + point.failed}{undecided}"

        rows = []
        for task in self.tasks:
            for key, name in self.names.items():
                if cells := {point.level: cell(point) for point in self.found[key, task.name].curve}:
                    rows.append([task.name, name, f"{100 * task.chance:.0f} %", *(cells.get(n, NONE) for n in LEVELS)])
        note = "The dialogues whose last turn passed, of those with a verdict; +1? is one more that got none."
        return TextTable("Passes by level", ["Task", "Model", "Chance", *map(str, LEVELS)], rows, note)


def read_findings(library: Library, tasks: Sequence[Task], seed: int, runs: Sequence[Run] = ()) -> Findings:
    """With no `runs`, of all that have tried one of the tasks with that seed."""
    if not trials_folder(library).exists():
        return Findings(tasks, {}, {})
    with closing(Library(trials_folder(library))) as trials:
        shown = runs or trials.runs()
        climbs = {run.id: [read_climb(trials, run.id, seed, task) for task in tasks] for run in shown}
    shown = runs or [run for run in shown if any(climb.results for climb in climbs[run.id])]
    found = {
        (run.id, task.name): _finding(library, run, task, climb)
        for run in shown
        for task, climb in zip(tasks, climbs[run.id], strict=True)
    }
    names = default_names(shown, {})
    return Findings(tasks, {run.id: names[run.id] for run in shown}, found)


def _finding(library: Library, run: Run, task: Task, climb: Climb) -> Finding:
    curve = []
    for level in LEVELS:
        if counts := climb.counts(level):
            passed, failed = counts[Result.PASS], counts[Result.FAIL]
            curve.append(Point(level, task.size(level), passed, failed, counts.total() - passed - failed))
    kept = [key for key in climb.kept if (session := library.find_session(key)) and not session.deleted_at]
    levels = (climb.breaks_at, climb.holds_at)
    return Finding(task.name, run.model, run.id, climb.state, *levels, _summary(task, climb), task.chance, curve, kept)


def _summary(task: Task, climb: Climb) -> str:
    held, broken, state = climb.holds_at, climb.breaks_at, climb.state
    if state is State.UNSUPPORTED:
        return climb.unsupported
    if state is State.BREAKS and held:
        return (task.limit or task.can).format(task.amount(held))
    if broken:
        cannot = task.cannot.format(task.amount(broken))
        return cannot if state is State.BREAKS else f"{cannot} (easier levels unconfirmed)"
    can = task.can.format(task.amount(held)) if held else ""
    if state is State.HOLDS:
        return f"{can} (the hardest level)"
    if state is State.UNFINISHED:
        return f"{can} (so far)" if can else "not settled yet" if climb.results else "not tried yet"
    counts = climb.counts(climb.ceiling or 0)
    errs = counts[Result.NO_REPLY] > counts[Result.UNSURE]
    why = f"it gave no reply: {shorten(climb.error, 80)}" if errs else "its replies name no option"
    return f"{can} (beyond that, {why})" if can else f"cannot tell, as {why}"
