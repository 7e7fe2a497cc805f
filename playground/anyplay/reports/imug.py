"""IMUG-Bench's summary.json, with each cell's `total` added to show its coverage."""

from collections import defaultdict
from dataclasses import dataclass
from statistics import fmean
from typing import Any

from anyplay.reports.entries import ReportEntry
from anyplay.reports.report import ImugCell, ImugModel, ImugRow, ImugSummary
from anyplay.reports.series import with_zeros
from anyplay_sessions.dialogue import OVERRIDE, Run, Score, Status
from anyplay_sessions.formats.imug_writer import asks_for_image
from anyplay_sessions.formats.samples import names_of_runs
from anyplay_sessions.labels import imug_class
from anyplay_sessions.metrics import POINT

_KINDS = ("all", "text", "image")
_BREAKDOWNS = ("by_domain", "by_class", "by_turn")


@dataclass
class _Cell:
    sum: float = 0.0
    count: int = 0
    total: int = 0
    failed: int = 0
    unsupported: int = 0


class ImugTotals:
    """Adds up one judge's verdicts, together with the scores that need none."""

    def __init__(self, judge: str) -> None:
        self._judge = judge
        self._runs: dict[str, Run] = {}
        self._cells: dict[tuple[str, str], dict[Any, dict[str, _Cell]]] = defaultdict(dict)  # by run and table

    def add(self, entry: ReportEntry) -> None:
        expectation, run_id = entry.turn.expectation, entry.reply.run.id
        self._runs[run_id] = entry.reply.run
        if (expectation.grid or expectation.points) and (asks_for_image(entry.turn) or not expectation.answer):
            metric = "grid" if expectation.grid else "points"
        elif expectation.answer:
            metric = "mcq"
        else:
            return
        value = _unrounded(entry.scores("") | entry.scores(self._judge), metric, len(expectation.points))
        groups = {
            "overall": "",
            "by_domain": entry.labels["imug_domain"],
            "by_class": imug_class(entry.labels),
            "by_turn": entry.number,
        }
        for table, group in groups.items():
            cells = self._cells[run_id, table].setdefault(group, defaultdict(_Cell))
            for cell in (cells["all"], cells["text" if metric == "mcq" else "image"]):
                cell.total += 1
                if entry.reply.status is Status.FAILED:
                    cell.failed += 1
                elif entry.reply.status is Status.UNSUPPORTED:
                    cell.unsupported += 1
                elif value is not None:
                    cell.sum, cell.count = cell.sum + 100 * value, cell.count + 1

    def result(self) -> ImugSummary:
        def rows(run_id: str, table: str) -> dict[str, ImugRow]:
            groups = self._cells[run_id, table]
            return {str(group): {kind: _figures(groups[group][kind]) for kind in _KINDS} for group in sorted(groups)}

        names = names_of_runs(self._runs.values())
        models = {
            names[key]: ImugModel(rows(key, "overall")[""], *(rows(key, table) for table in _BREAKDOWNS))
            for key in dict.fromkeys(run_id for run_id, _ in self._cells)
        }
        return ImugSummary("percentage", self._judge, models)


def _unrounded(scores: dict[str, Score], metric: str, points: int) -> float | None:
    """IMUG rounds a picture's mean over its points only in the summary, and ours is stored with four places."""
    if not (score := scores.get(metric)) or score.value is None or score.scorer == OVERRIDE:
        return score.value if score else None
    if metric == "points":
        terms = [each.value or 0 for name, each in scores.items() if name.startswith(POINT)]
    else:
        terms = [item.value or 0 for item in score.items]
        terms += [0] * (points - len(terms)) if terms else []  # the detector has only four
    return fmean(terms or [score.value])


def _figures(cell: _Cell) -> ImugCell:
    mean, counting = (with_zeros(cell.sum, cell.count, zeros, 2) for zeros in (0, cell.failed + cell.unsupported))
    return ImugCell(mean, cell.count, cell.total, cell.failed, cell.unsupported, counting)
