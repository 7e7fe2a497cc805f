"""UReason's scoring: cuts the refined prompt from a reasoning trace, and computes accuracies and gains."""

import re
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from statistics import fmean
from typing import NamedTuple

from anyplay.probes import states
from anyplay.probes.findings import Cell, Findings, PlayedItem, RunFigures, figure_text
from anyplay.probes.items import UREASON, model_label, played_replies, probe_labels, replies_by_run
from anyplay.probes.states import FAILED, SCORED, UNPARSED, UNSUPPORTED, count_states, counts_text, failure_of
from anyplay.reports.table_formats import TextTable
from anyplay_sessions.dialogue import Reply, Run, Turn
from anyplay_sessions.formats.samples import Sample
from anyplay_sessions.metrics import cautions
from anyplay_sessions.parts import Parts, Reasoning, Text, as_written, images_in
from anyplay_sessions.store.library import Library

DIRECT, GUIDED, REFINED = SETTINGS = ("direct", "guided", "decontextualised")
_PASS_MARK = 0.5
_NO_CONTEXT = "cannot keep its reasoning in context while it draws, so its guided setting is not the published one."
_PROMPT_LABEL = re.compile(r"(?i)\bprompt\b(?: is)?:*")


class SettingResult(NamedTuple):
    state: str
    note: str
    right: bool | None = None
    judge: str = ""
    parts: Parts = ()


_Results = dict[str, SettingResult]  # of one item, by setting


@dataclass
class TaskFigures:
    accuracy: dict[str, float | None]  # by setting, like the counts
    gains: dict[str, float | None]
    counts: dict[str, dict[str, int]]


@dataclass
class UReasonFigures(TaskFigures, RunFigures):
    by_task: dict[str, TaskFigures]
    judges: list[str]
    reasoning_in_context: bool | None


def trace_of(reply: Reply) -> str:
    return "".join(as_written(p) or (f"{p.text}\n" if isinstance(p, Reasoning) else "") for p in reply.parts)


def refined_prompt(trace: str) -> str:
    """The prompt in a trace, by the authors' rule: what follows the last word "prompt", or else the whole trace."""
    rest = _PROMPT_LABEL.split(trace)[-1].strip().lstrip("*") if _PROMPT_LABEL.search(trace) else trace
    return rest.replace("</think>", "").replace("<image_start>", "").strip()


def cut_warning(trace: str) -> str:
    """Says why `refined_prompt` may have cut the trace wrongly, or is empty."""
    if not (labels := list(_PROMPT_LABEL.finditer(trace))):
        return "The trace names no prompt, so by the official rule all of it was passed on."
    if refined_prompt(trace).startswith(":"):
        return "The official rule left a stray colon in the refined prompt."
    return "" if ":" in labels[-1][0] else "The official rule cut at a word “prompt” that is no label."


def refined_identity(trace: Reply) -> str:
    return f"{UREASON}/{REFINED}/{trace.id}"


def setting_result(turn: Turn, reply: Reply) -> SettingResult:
    if failure_of(reply):
        return SettingResult(failure_of(reply), reply.error or f"The reply is {reply.status}.")
    if not (pictures := tuple(images_in(reply.parts)[:1])):
        return SettingResult(FAILED, "The reply has no image.")
    if not (score := turn.scores[reply.id].get("points")) or score.value is None:
        point = turn.scores[reply.id].get("point_1")
        why = point.why_none if point else "It needs a judge."
        return SettingResult(UNPARSED, f"Not scored. {why}", parts=pictures)
    note = f"{score.judge} gives {score.value:.2f}" + (f" ({cautions(score)})." if cautions(score) else ".")
    return SettingResult(SCORED, note, score.value >= _PASS_MARK, score.judge, pictures)


def gains(accuracy: Mapping[str, float | None]) -> dict[str, float | None]:
    """Each setting's accuracy minus that of the setting before it."""
    pairs = {f"{later}_minus_{earlier}": (accuracy[later], accuracy[earlier]) for earlier, later in pairwise(SETTINGS)}
    return {name: None if a is None or b is None else a - b for name, (a, b) in pairs.items()}


def mean_of_tasks(by_task: Mapping[str, Mapping[str, float | None]]) -> dict[str, float | None]:
    known = {s: [value for own in by_task.values() if (value := own[s]) is not None] for s in SETTINGS}
    return {setting: fmean(values) if values else None for setting, values in known.items()}


def summarise(library: Library, samples: Sequence[Sample], draws_in_context: Callable[[str], bool | None]) -> Findings:
    scenarios: dict[tuple[str, str], dict[str, Sample]] = defaultdict(dict)
    for sample in samples:
        if (labels := probe_labels(sample, UREASON))["setting"] != REFINED:
            scenarios[labels["task"], labels["id"]][labels["setting"]] = sample
    runs, items = [], []
    for run, _ in replies_by_run(sample for own in scenarios.values() for sample in own.values()):
        tasks = defaultdict(list)
        for (task, number), settings in scenarios.items():
            results, trace = _item_results(library, settings, run.id)
            if results:
                tasks[task].append(results)
                items.append(_played_item(f"{model_label(run)} · {task} · {number}", settings, results, trace))
        runs.append(_run_figures(run, tasks, draws_in_context(run.model)))
    return Findings(runs, [_table(runs)], items)


def _item_results(library: Library, settings: Mapping[str, Sample], run_id: str) -> tuple[_Results, str]:
    """One run's result in each setting of an item that it played, and its reasoning trace."""
    replies = {name: played_replies(sample.turns[-1]).get(run_id) for name, sample in settings.items()}
    results = {name: setting_result(settings[name].turns[-1], reply) for name, reply in replies.items() if reply}
    if GUIDED not in settings:
        return results, ""
    if not (reasoned := played_replies(settings[GUIDED].turns[0]).get(run_id)):
        if run_id in settings[GUIDED].turns[0].counted():  # its server failed, so no later picture is guided
            results.pop(GUIDED, None)
        cannot_draw = DIRECT in results and results[DIRECT].state == UNSUPPORTED
        return dict.fromkeys(SETTINGS, results[DIRECT]) if cannot_draw else results, ""
    if failure_of(reasoned):  # what is drawn after a failure is not guided by anything
        return results | dict.fromkeys((GUIDED, REFINED), setting_result(settings[GUIDED].turns[0], reasoned)), ""
    if not refined_prompt(trace := trace_of(reasoned)):
        results[REFINED] = SettingResult(UNPARSED, "The refined prompt is empty, so nothing was drawn.")
    for candidate in library.candidates_known_as(refined_identity(reasoned)):
        turn = library.turn(candidate.head_id)
        if drawn := played_replies(turn).get(run_id):
            results[REFINED] = setting_result(turn, drawn)
    return results, trace


def _task_figures(items: Sequence[_Results]) -> TaskFigures:
    results = {setting: [item[setting] for item in items if setting in item] for setting in SETTINGS}
    marks = {s: [100 if each.right else 0 for each in own if each.right is not None] for s, own in results.items()}
    accuracy = {setting: fmean(own) if own else None for setting, own in marks.items()}
    counts = {setting: count_states(each.state for each in own) for setting, own in results.items()}
    return TaskFigures(accuracy, gains(accuracy), counts)


def _run_figures(run: Run, tasks: Mapping[str, Sequence[_Results]], in_context: bool | None) -> UReasonFigures:
    by_task = {task: _task_figures(items) for task, items in tasks.items()}
    accuracy = mean_of_tasks({task: own.accuracy for task, own in by_task.items()})
    items = [item for own in tasks.values() for item in own]
    counts, judges = _task_figures(items).counts, sorted({r.judge for item in items for r in item.values()} - {""})
    return UReasonFigures(run.id, model_label(run), accuracy, gains(accuracy), counts, by_task, judges, in_context)


def _table(runs: Sequence[UReasonFigures]) -> TextTable:
    rows = []
    for run in runs:
        for task, own in {"all": run, **run.by_task}.items():
            cells = (f"{figure_text(own.accuracy[s])} ({counts_text(own.counts[s])})" for s in SETTINGS)
            rows.append([run.model, task, *cells, *(figure_text(gain, "+") for gain in own.gains.values())])
    judges = ", ".join(sorted({judge for run in runs for judge in run.judges})) or "none"
    note = f"Chance is near 0, as nothing is picked from a list. In brackets: {states.COUNTS_HEADING.lower()}."
    marks = [f"{run.model} {_NO_CONTEXT}" for run in runs if run.reasoning_in_context is False]
    headings = ["Model", "Task", "Direct", "Guided", "De-contextualised", "Guided less direct", "De-c. less guided"]
    return TextTable("Pictures that show what they must", headings, rows, " ".join([note, f"Judge: {judges}.", *marks]))


def _played_item(title: str, settings: Mapping[str, Sample], results: _Results, trace: str) -> PlayedItem:
    sample = settings.get(GUIDED) or settings[DIRECT]
    words = {DIRECT: f"Must show: {probe_labels(sample, UREASON)['shows']}"}
    if trace:
        words |= {GUIDED: f"Trace: {trace}", REFINED: f"Refined prompt: {refined_prompt(trace)}"}
    cells = [
        Cell(setting.capitalize(), (*each.parts, Text(words.get(setting, ""))), each.note, each.right)
        for setting in SETTINGS
        if (each := results.get(setting))
    ]
    return PlayedItem(title, sample.session_id, cells, cut_warning(trace) if trace else "")
