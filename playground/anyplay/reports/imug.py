"""IMUG-Bench's summary.json, with each cell's `total` added to show its coverage."""

from collections import defaultdict
from dataclasses import dataclass
from typing import Any

from anyplay.reports.entries import ReportEntry
from anyplay.reports.report import ImugCell, ImugModel, ImugRow, ImugSummary
from anyplay_sessions.dialogue import Run
from anyplay_sessions.formats.samples import names_of_runs
from anyplay_sessions.labels import imug_class

_KINDS = ("all", "text", "image")
_BREAKDOWNS = ("by_domain", "by_class", "by_turn")


@dataclass
class _Cell:
    sum: float = 0.0
    count: int = 0
    total: int = 0


class ImugTotals:
    """Adds up one judge's verdicts, together with the scores that need none."""

    def __init__(self, judge: str) -> None:
        self._judge = judge
        self._runs: dict[str, Run] = {}
        self._cells: dict[tuple[str, str], dict[Any, dict[str, _Cell]]] = defaultdict(dict)  # by run and table

    def add(self, entry: ReportEntry) -> None:
        expectation, run_id = entry.turn.expectation, entry.reply.run.id
        self._runs[run_id] = entry.reply.run
        if not (
            metric := "grid" if expectation.grid else "points" if expectation.points else expectation.answer and "mcq"
        ):
            return
        score = (entry.scores("") | entry.scores(self._judge)).get(metric)
        groups = {
            "overall": "",
            "by_domain": entry.labels.get("imug_domain", "Unlabelled"),
            "by_class": imug_class(entry.labels),
            "by_turn": entry.number,
        }
        for table, group in groups.items():
            cells = self._cells[run_id, table].setdefault(group, defaultdict(_Cell))
            for cell in (cells["all"], cells["text" if metric == "mcq" else "image"]):
                cell.total += 1
                if score and score.value is not None:
                    cell.sum, cell.count = cell.sum + 100 * score.value, cell.count + 1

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


def _figures(cell: _Cell) -> ImugCell:
    return ImugCell(round(cell.sum / cell.count, 2) if cell.count else None, cell.count, cell.total)
