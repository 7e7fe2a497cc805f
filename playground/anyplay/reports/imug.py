"""IMUG-Bench's summary.json, with each cell's `total` added to show its coverage."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from statistics import fmean
from typing import Any, NamedTuple

from anyplay.reports.entries import Entry
from anyplay_sessions.formats.samples import names_of_runs

_CLASSES = {
    "Static Spatial": "Color_Reasoning Apparel Interior_Design Geometric_Coloring Mechanisms Object_Inference "
    "Counterintuitive_Reasoning",
    "Temporal Causal": "Botany Chemistry Physics Damage_Repair Weather",
    "Hybrid": "Stack_Simulation DIY Cooking Mirror_Reasoning Storage Paper_Crafting Everyday_Tasks",
}
_CLASS_OF = {domain: name for name, domains in _CLASSES.items() for domain in domains.split()}


class _Result(NamedTuple):
    entry: Entry
    kind: str
    value: float | None


def summary(entries: Sequence[Entry], judge: str) -> dict[str, Any]:
    """Of one judge's verdicts, together with the scores that need none."""
    names = names_of_runs(entry.reply.run for entry in entries)
    by_run = defaultdict(list)
    for entry in entries:
        expectation = entry.turn.expectation
        if metric := "grid" if expectation.grid else "points" if expectation.points else expectation.answer and "mcq":
            score = (entry.scores("") | entry.scores(judge)).get(metric)
            result = _Result(entry, "text" if metric == "mcq" else "image", score.value if score else None)
            by_run[names[entry.reply.run.id]].append(result)
    return {"score_unit": "percentage", "judge": judge, "models": {name: _model(own) for name, own in by_run.items()}}


def _model(results: Sequence[_Result]) -> dict[str, Any]:
    def grouped(key: Callable[[Entry], Any]) -> dict[str, Any]:
        groups = sorted({key(result.entry) for result in results})
        return {str(group): _cells([result for result in results if key(result.entry) == group]) for group in groups}

    return {
        "overall": _cells(results),
        "by_domain": grouped(lambda entry: entry.domain),
        "by_class": grouped(lambda entry: _CLASS_OF.get(entry.domain, "Unassigned")),
        "by_turn": grouped(lambda entry: entry.number),
    }


def _cells(results: Sequence[_Result]) -> dict[str, Any]:
    cells = {}
    for kind in ("all", "text", "image"):
        own = [result.value for result in results if kind in ("all", result.kind)]
        values = [100 * value for value in own if value is not None]
        cells[kind] = {"mean": round(fmean(values), 2) if values else None, "count": len(values), "total": len(own)}
    return cells
