"""XModBench's reading of a reply, and its accuracies, disparities and imbalances."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from statistics import fmean, stdev
from typing import Any

from anyplay.probes.items import (
    COUNTS_HEADING,
    SCORED,
    UNPARSED,
    XMODBENCH,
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
    said,
)
from anyplay.reports.tables import TextTable
from anyplay_sessions.dialogue import Reply
from anyplay_sessions.formats.samples import Sample
from anyplay_sessions.store.library import Library

CHANCE = 25.0
DIRECTIONS = ("a2t", "a2v", "t2a", "t2v", "v2a", "v2t")
_FAMILIES = {"speech": "linguistic", "exteral": "knowledge", "external": "knowledge"}
_DISPARITIES = {
    "T_vs_V": (("a2v", "a2t"), ("v2a", "t2a")),
    "V_vs_A": (("a2t", "v2t"), ("t2a", "t2v")),
    "T_vs_A": (("a2v", "t2v"), ("v2a", "v2t")),
}
_IMBALANCES = {f"{a}_minus_{b}": ((a, b),) for a, b in (("v2t", "t2v"), ("a2t", "t2a"), ("v2a", "a2v"))}
_SIDES = {"a": "audio", "t": "text", "v": "vision"}
Accuracies = Mapping[str, float | None]


def read_letter(reply: str) -> str | None:
    """The authors' rule."""
    padded = f" {reply.strip()} "
    for form in ("({})", " {} ", "{}."):
        if hits := [letter for letter in "ABCD" if form.format(letter) in padded]:
            return max(hits, key=lambda letter: padded.rfind(f" {letter} "))
    return None


def doubt(reply: str) -> str:
    """Where that rule may mislead."""
    letter = read_letter(reply)
    if letter is None:
        plain = re.fullmatch(r"(?i)\W*(answer\W*)?[a-d]\W*", reply) or re.match(r"\W*[A-D][:)*]", reply)
        return "It names a letter in a form that the official rule does not read." * bool(plain)
    if len(set(re.findall(r"\b[A-D]\b", reply))) > 1:
        return f"It holds several letters, of which the official rule took {letter}."
    if not re.search(rf"\b{letter}\b(?! [a-z])", reply):
        return f"The official rule took {letter} from running text."
    return ""


def _mean(values: Iterable[float | None]) -> float | None:
    known = [value for value in values if value is not None]
    return fmean(known) if known else None


def by_direction(families: Mapping[str, Accuracies]) -> dict[str, float | None]:
    """As the published table has it: the plain mean of the families."""
    return {direction: _mean(own.get(direction) for own in families.values()) for direction in DIRECTIONS}


def contrasts(accuracy: Accuracies) -> dict[str, Any]:
    known = {direction: value for direction, value in accuracy.items() if value is not None}

    def differences(formulas: Mapping[str, Sequence[tuple[str, str]]]) -> dict[str, float | None]:
        return {
            name: sum(known[a] - known[b] for a, b in pairs) if all(known.keys() >= set(p) for p in pairs) else None
            for name, pairs in formulas.items()
        }

    whole = len(known) == len(DIRECTIONS)
    return {
        "mean": fmean(known.values()) if whole else None,
        "sample_std": stdev(known.values()) if whole else None,
        "disparity": differences(_DISPARITIES),
        "imbalance": differences(_IMBALANCES),
    }


def _family(subtask: str) -> str:
    name = subtask.partition("/")[0].lstrip("0123456789_").lower()
    return _FAMILIES.get(name, name)


def summarise(library: Library, samples: Sequence[Sample]) -> Findings:
    findings = Findings()
    for run_id, (run, played) in by_run(samples).items():
        findings.runs.append({"run": run_id, "model": name_of(run), "chance": CHANCE} | _figures(played))
        findings.panels += [_panel(sample, reply) for sample, reply in played]
    findings.tables = [*map(_grid, findings.runs), _competence(findings.runs), _contrasts(findings.runs)]
    return findings


def _figures(played: Sequence[tuple[Sample, Reply]]) -> dict[str, Any]:
    states, marks = defaultdict(list), defaultdict(list)
    for sample, reply in played:
        facts, letter = facts_of(sample, XMODBENCH), read_letter(said(reply))
        states[facts["direction"]].append(mishap(reply) or (SCORED if letter else UNPARSED))
        if not mishap(reply):  # as upstream, an unparsed reply is wrong, and a failed call does not count
            marks[facts["subtask"], facts["direction"]].append(100.0 * (letter == sample.turns[0].expectation.answer))
    families = {
        family: {
            direction: _mean(
                fmean(own) for (task, d), own in marks.items() if (_family(task), d) == (family, direction)
            )
            for direction in DIRECTIONS
        }
        for family in sorted({_family(subtask) for subtask, _ in marks})
    }
    accuracy = by_direction(families)
    return {
        "accuracy": accuracy,
        "accuracy_by_family": families,
        **contrasts(accuracy),
        "counts": counted(state for own in states.values() for state in own),
        "counts_by_direction": {direction: counted(states[direction]) for direction in DIRECTIONS},
        "doubtful": sum(bool(doubt(said(reply))) for _, reply in played if not mishap(reply)),
    }


def _panel(sample: Sample, reply: Reply) -> Panel:
    turn, letter = sample.turns[0], read_letter(said(reply))
    verdict = reply.error or f"Read as {letter or 'no letter'}; the answer is {turn.expectation.answer}."
    right = None if mishap(reply) else letter == turn.expectation.answer
    cells = [Cell("The item", turn.prompt.parts), Cell("The reply", reply.parts, verdict, right)]
    return Panel(f"{name_of(reply.run)} · {sample.name}", sample.session_id, cells, doubt(said(reply)))


def _grid(run: dict[str, Any]) -> TextTable:
    def cell(direction: str) -> str:
        if direction not in DIRECTIONS:
            return ""
        return f"{figure(run['accuracy'][direction])} ({counts_text(run['counts_by_direction'][direction])})"

    rows = [[f"From {name}", *(cell(f"{given}2{offered}") for offered in _SIDES)] for given, name in _SIDES.items()]
    doubtful = f" The official reading is doubtful for {run['doubtful']} of the replies." * bool(run["doubtful"])
    note = f"Chance is {CHANCE:g}. In brackets: {COUNTS_HEADING.lower()}.{doubtful}"
    return TextTable(f"Accuracy of {run['model']}", ["", *(f"To {name}" for name in _SIDES.values())], rows, note)


def _competence(runs: Sequence[dict[str, Any]]) -> TextTable:
    rows = [
        [run["model"], family, *(figure(own[direction]) for direction in DIRECTIONS)]
        for run in runs
        for family, own in run["accuracy_by_family"].items()
    ]
    return TextTable("Competence by family", ["Model", "Family", *DIRECTIONS], rows, f"Chance is {CHANCE:g}.")


def _contrasts(runs: Sequence[dict[str, Any]]) -> TextTable:
    rows = [["Mean of the six", f"{CHANCE:g}", *(figure(run["mean"]) for run in runs)]]
    rows.append(["Their standard deviation", "0", *(figure(run["sample_std"]) for run in runs)])
    for key, formulas in (("disparity", _DISPARITIES), ("imbalance", _IMBALANCES)):
        for name, pairs in formulas.items():
            heading = f"Disparity {name.replace('_', ' ')}" if key == "disparity" else "Imbalance"
            written = " + ".join(f"({a} - {b})" for a, b in pairs)
            rows.append([f"{heading} {written}", "0", *(figure(run[key][name], "+") for run in runs)])
    rows.append([COUNTS_HEADING, "", *(counts_text(run["counts"]) for run in runs)])
    note = "A negative disparity means that the second modality is the weaker."
    return TextTable("Across modalities", ["", "Chance", *(run["model"] for run in runs)], rows, note)
