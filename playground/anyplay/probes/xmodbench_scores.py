"""XModBench's scoring: reads the letter of a reply, and computes accuracies, disparities and imbalances."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean, stdev
from typing import NamedTuple

from anyplay.probes.findings import Cell, Findings, PlayedItem, RunFigures, figure_text
from anyplay.probes.items import XMODBENCH, model_label, probe_labels, replies_by_run
from anyplay.probes.states import COUNTS_HEADING, SCORED, UNPARSED, count_states, counts_text, failure_of
from anyplay.reports.table_formats import TextTable
from anyplay_sessions.dialogue import Reply, Run
from anyplay_sessions.formats.samples import Sample
from anyplay_sessions.parts import answer_of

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


class Contrasts(NamedTuple):
    mean: float | None
    sample_std: float | None
    disparity: Accuracies
    imbalance: Accuracies


@dataclass
class XModBenchFigures(RunFigures):
    chance: float
    accuracy: Accuracies
    accuracy_by_family: Mapping[str, Accuracies]
    mean: float | None
    sample_std: float | None
    disparity: Accuracies
    imbalance: Accuracies
    counts: dict[str, int]
    counts_by_direction: dict[str, dict[str, int]]
    doubtful: int


def read_letter(reply: str) -> str | None:
    """The option that the reply names, by the authors' rule."""
    padded = f" {reply.strip()} "
    for form in ("({})", " {} ", "{}."):
        if hits := [letter for letter in "ABCD" if form.format(letter) in padded]:
            return max(hits, key=lambda letter: padded.rfind(f" {letter} "))
    return None


def reading_warning(reply: str) -> str:
    """Says why `read_letter` may have misread the reply, or is empty."""
    letter = read_letter(reply)
    if letter is None:
        plain = re.fullmatch(r"(?i)\W*(answer\W*)?[a-d]\W*", reply) or re.match(r"\W*[A-D][:)*]", reply)
        return "It names a letter in a form that the official rule does not read." if plain else ""
    if len(set(re.findall(r"\b[A-D]\b", reply))) > 1:
        return f"It holds several letters, of which the official rule took {letter}."
    if not re.search(rf"\b{letter}\b(?! [a-z])", reply):
        return f"The official rule took {letter} from running text."
    return ""


def _mean(values: Iterable[float | None]) -> float | None:
    known = [value for value in values if value is not None]
    return fmean(known) if known else None


def by_direction(families: Mapping[str, Accuracies]) -> dict[str, float | None]:
    """Each direction's accuracy: the plain mean of the task families, as in the published table."""
    return {direction: _mean(own.get(direction) for own in families.values()) for direction in DIRECTIONS}


def contrasts(accuracy: Accuracies) -> Contrasts:
    known = {direction: value for direction, value in accuracy.items() if value is not None}

    def differences(formulas: Mapping[str, Sequence[tuple[str, str]]]) -> dict[str, float | None]:
        return {
            name: sum(known[a] - known[b] for a, b in pairs) if all(known.keys() >= set(p) for p in pairs) else None
            for name, pairs in formulas.items()
        }

    mean, spread = (fmean(known.values()), stdev(known.values())) if len(known) == len(DIRECTIONS) else (None, None)
    return Contrasts(mean, spread, differences(_DISPARITIES), differences(_IMBALANCES))


def _family(subtask: str) -> str:
    name = subtask.partition("/")[0].lstrip("0123456789_").lower()
    return _FAMILIES.get(name, name)


def summarise(samples: Sequence[Sample]) -> Findings:
    by_run = replies_by_run(samples)
    runs = [_figures(run, played) for run, played in by_run]
    items = [_played_item(sample, reply) for _, played in by_run for sample, reply in played]
    return Findings(runs, [*map(_accuracy_table, runs), _family_table(runs), _contrast_table(runs)], items)


def _figures(run: Run, played: Sequence[tuple[Sample, Reply]]) -> XModBenchFigures:
    states, doubtful = defaultdict(list), 0
    marks: dict[tuple[str, str], dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    for sample, reply in played:
        labels, letter = probe_labels(sample, XMODBENCH), read_letter(answer_of(reply.parts))
        subtask, direction = labels["subtask"], labels["direction"]
        states[direction].append(failure_of(reply) or (SCORED if letter else UNPARSED))
        if not failure_of(reply):  # as upstream, an unparsed reply is wrong, and a failed call does not count
            right = letter == sample.turns[0].expectation.answer
            marks[_family(subtask), direction][subtask].append(100 if right else 0)
            doubtful += bool(reading_warning(answer_of(reply.parts)))
    families = {
        family: {direction: _mean(map(fmean, marks[family, direction].values())) for direction in DIRECTIONS}
        for family in sorted({family for family, _ in marks})
    }
    accuracy, counts = by_direction(families), count_states(state for own in states.values() for state in own)
    direction_counts = {direction: count_states(states[direction]) for direction in DIRECTIONS}
    return XModBenchFigures(
        run.id, model_label(run), CHANCE, accuracy, families, *contrasts(accuracy), counts, direction_counts, doubtful
    )


def _played_item(sample: Sample, reply: Reply) -> PlayedItem:
    turn, letter = sample.turns[0], read_letter(answer := answer_of(reply.parts))
    note = reply.error or f"Read as {letter or 'no letter'}; the answer is {turn.expectation.answer}."
    right = None if failure_of(reply) else letter == turn.expectation.answer
    cells = [Cell("The item", turn.prompt.parts), Cell("The reply", reply.parts, note, right)]
    return PlayedItem(f"{model_label(reply.run)} · {sample.name}", sample.session_id, cells, reading_warning(answer))


def _accuracy_table(run: XModBenchFigures) -> TextTable:
    cells = {d: f"{figure_text(run.accuracy[d])} ({counts_text(run.counts_by_direction[d])})" for d in DIRECTIONS}
    rows = [[f"From {name}", *(cells.get(f"{given}2{to}", "") for to in _SIDES)] for given, name in _SIDES.items()]
    note = f"Chance is {CHANCE:g}. In brackets: {COUNTS_HEADING.lower()}."
    if run.doubtful:
        note += f" The official reading is doubtful for {run.doubtful} of the replies."
    return TextTable(f"Accuracy of {run.model}", ["", *(f"To {name}" for name in _SIDES.values())], rows, note)


def _family_table(runs: Sequence[XModBenchFigures]) -> TextTable:
    rows = [
        [run.model, family, *(figure_text(own[direction]) for direction in DIRECTIONS)]
        for run in runs
        for family, own in run.accuracy_by_family.items()
    ]
    return TextTable("Competence by family", ["Model", "Family", *DIRECTIONS], rows, f"Chance is {CHANCE:g}.")


def _contrast_table(runs: Sequence[XModBenchFigures]) -> TextTable:
    rows = [["Mean of the six", f"{CHANCE:g}", *(figure_text(run.mean) for run in runs)]]
    rows.append(["Their standard deviation", "0", *(figure_text(run.sample_std) for run in runs)])
    for name, pairs in {**_DISPARITIES, **_IMBALANCES}.items():
        heading = f"Disparity {name.replace('_', ' ')}" if name in _DISPARITIES else "Imbalance"
        values = (figure_text({**run.disparity, **run.imbalance}[name], "+") for run in runs)
        rows.append([f"{heading} {' + '.join(f'({a} - {b})' for a, b in pairs)}", "0", *values])
    rows.append([COUNTS_HEADING, "", *(counts_text(run.counts) for run in runs)])
    note = "A negative disparity means that the second modality is the weaker."
    return TextTable("Across modalities", ["", "Chance", *(run.model for run in runs)], rows, note)
