"""UReason's cutting of a refined prompt from a trace, and its accuracies and gains."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from statistics import fmean
from typing import Any, NamedTuple

from anyplay.probes.items import (
    COUNTS_HEADING,
    FAILED,
    SCORED,
    UNPARSED,
    UNSUPPORTED,
    UREASON,
    Cell,
    Findings,
    Panel,
    by_run,
    counted,
    counts_text,
    facts_of,
    figure,
    mishap,
    name_of,
)
from anyplay.reports.tables import TextTable
from anyplay_sessions.dialogue import Reply, Turn
from anyplay_sessions.formats.samples import Sample
from anyplay_sessions.metrics import cautions
from anyplay_sessions.parts import Parts, Reasoning, Text, as_written, images_in
from anyplay_sessions.store.library import Library

DIRECT, GUIDED, REFINED = SETTINGS = ("direct", "guided", "decontextualised")
_PASS = 0.5
_LABEL = re.compile(r"(?i)\bprompt\b(?: is)?:*")


class SettingResult(NamedTuple):
    state: str
    note: str
    right: bool | None = None
    judge: str = ""
    parts: Parts = ()


def trace_of(reply: Reply) -> str:
    return "".join(as_written(p) or (f"{p.text}\n" if isinstance(p, Reasoning) else "") for p in reply.parts)


def refined_prompt(trace: str) -> str:
    """The authors' rule: what follows the last word "prompt", or else the whole trace."""
    rest = _LABEL.split(trace)[-1].strip().lstrip("*") if _LABEL.search(trace) else trace
    return rest.replace("</think>", "").replace("<image_start>", "").strip()


def doubt(trace: str) -> str:
    """Where that rule misleads."""
    if not (labels := list(_LABEL.finditer(trace))):
        return "The trace names no prompt, so by the official rule all of it was passed on."
    if refined_prompt(trace).startswith(":"):
        return "The official rule left a stray colon in the refined prompt."
    return "The official rule cut at a word “prompt” that is no label." * (":" not in labels[-1][0])


def refined_identity(trace: Reply) -> str:
    return f"{UREASON}/{REFINED}/{trace.id}"


def verdict(turn: Turn, reply: Reply) -> SettingResult:
    if mishap(reply):
        return SettingResult(mishap(reply), reply.error or f"The reply is {reply.status}.")
    if not (pictures := tuple(images_in(reply.parts)[:1])):
        return SettingResult(FAILED, "The reply has no image.")
    if not (score := turn.scores[reply.id].get("points")) or score.value is None:
        point = turn.scores[reply.id].get("point_1")
        return SettingResult(
            UNPARSED, f"Not scored. {point.why_none if point else 'It needs a judge.'}", parts=pictures
        )
    note = f"{score.judge} gives {score.value:.2f}" + f" ({cautions(score)})" * bool(cautions(score)) + "."
    return SettingResult(SCORED, note, score.value >= _PASS, score.judge, pictures)


def gains(accuracy: Mapping[str, float | None]) -> dict[str, float | None]:
    """Each over the setting before it."""
    pairs = [
        (later, earlier, accuracy[later], accuracy[earlier]) for earlier, later in ((DIRECT, GUIDED), (GUIDED, REFINED))
    ]
    return {f"{later}_minus_{earlier}": None if a is None or b is None else a - b for later, earlier, a, b in pairs}


def overall(by_task: Mapping[str, Mapping[str, float | None]]) -> dict[str, float | None]:
    """The plain mean of the tasks."""
    known = {s: [value for own in by_task.values() if (value := own[s]) is not None] for s in SETTINGS}
    return {setting: fmean(values) if values else None for setting, values in known.items()}


def summarise(library: Library, samples: Sequence[Sample]) -> Findings:
    items: dict[tuple[str, str], dict[str, Sample]] = defaultdict(dict)
    for sample in samples:
        if (facts := facts_of(sample, UREASON))["setting"] != REFINED:
            items[facts["task"], facts["id"]][facts["setting"]] = sample
    findings, rows = Findings(), []
    for run_id, (run, _) in by_run(sample for own in items.values() for sample in own.values()).items():
        tasks: dict[str, list[dict[str, SettingResult]]] = defaultdict(list)
        for (task, number), settings in items.items():
            verdicts, trace = _verdicts(library, settings, run_id)
            if verdicts:
                tasks[task].append(verdicts)
                findings.panels.append(_panel(f"{name_of(run)} · {task} · {number}", settings, verdicts, trace))
        figures = _figures(tasks)
        findings.runs.append({"run": run_id, "model": name_of(run)} | figures)
        for task, own in {"all": figures, **figures["by_task"]}.items():
            cells = (f"{figure(own['accuracy'][s])} ({counts_text(own['counts'][s])})" for s in SETTINGS)
            rows.append([name_of(run), task, *cells, *(figure(gain, "+") for gain in own["gains"].values())])
    judges = ", ".join(sorted({judge for run in findings.runs for judge in run["judges"]})) or "none"
    note = (
        f"Chance is near 0, as nothing is picked from a list. In brackets: {COUNTS_HEADING.lower()}. Judge: {judges}."
    )
    headings = ["Model", "Task", "Direct", "Guided", "De-contextualised", "Guided less direct", "De-c. less guided"]
    findings.tables = [TextTable("Pictures that show what they must", headings, rows, note)]
    return findings


def _verdicts(library: Library, settings: Mapping[str, Sample], run_id: str) -> tuple[dict[str, SettingResult], str]:
    replies = {name: sample.turns[-1].counted().get(run_id) for name, sample in settings.items()}
    verdicts = {name: verdict(settings[name].turns[-1], reply) for name, reply in replies.items() if reply}
    if GUIDED not in settings:
        return verdicts, ""
    if not (reasoned := settings[GUIDED].turns[0].counted().get(run_id)):
        cannot_draw = DIRECT in verdicts and verdicts[DIRECT].state == UNSUPPORTED
        return dict.fromkeys(SETTINGS, verdicts[DIRECT]) if cannot_draw else verdicts, ""
    if mishap(reasoned):  # what is drawn after a failure is not guided by anything
        return verdicts | dict.fromkeys((GUIDED, REFINED), verdict(settings[GUIDED].turns[0], reasoned)), ""
    if not refined_prompt(trace := trace_of(reasoned)):
        verdicts[REFINED] = SettingResult(UNPARSED, "The refined prompt is empty, so nothing was drawn.")
    for candidate in library.candidates_known_as(refined_identity(reasoned)):
        turn = library.turn(candidate.head_id)
        if drawn := turn.counted().get(run_id):
            verdicts[REFINED] = verdict(turn, drawn)
    return verdicts, trace


def _figures(tasks: Mapping[str, Sequence[Mapping[str, SettingResult]]]) -> dict[str, Any]:
    def accuracy(items: Sequence[Mapping[str, SettingResult]], setting: str) -> float | None:
        marks = [100.0 * right for item in items if setting in item and (right := item[setting].right) is not None]
        return fmean(marks) if marks else None

    def with_counts(items: Sequence[Mapping[str, SettingResult]], own: Mapping[str, float | None]) -> dict[str, Any]:
        counts = {setting: counted(item[setting].state for item in items if setting in item) for setting in SETTINGS}
        return {"accuracy": own, "gains": gains(own), "counts": counts}

    by_task = {task: {setting: accuracy(items, setting) for setting in SETTINGS} for task, items in tasks.items()}
    everything = [item for items in tasks.values() for item in items]
    return with_counts(everything, overall(by_task)) | {
        "by_task": {task: with_counts(items, by_task[task]) for task, items in tasks.items()},
        "judges": sorted({each.judge for item in everything for each in item.values()} - {""}),
    }


def _panel(title: str, settings: Mapping[str, Sample], verdicts: Mapping[str, SettingResult], trace: str) -> Panel:
    sample = settings.get(GUIDED) or settings[DIRECT]
    words = {
        DIRECT: f"Must show: {facts_of(sample, UREASON)['shows']}",
        GUIDED: f"Trace: {trace}" * bool(trace),
        REFINED: f"Refined prompt: {refined_prompt(trace)}" * bool(trace),
    }
    cells = [
        Cell(setting.capitalize(), (*each.parts, Text(words[setting])), each.note, each.right)
        for setting in SETTINGS
        if (each := verdicts.get(setting))
    ]
    return Panel(title, sample.session_id, cells, doubt(trace) if trace else "")
