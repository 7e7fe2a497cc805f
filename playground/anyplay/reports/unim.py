"""UniM's tables by run, with coverage and intervals, and how often each judge agreed with the user."""

from array import array
from collections import Counter, defaultdict
from collections.abc import Sequence
from statistics import median
from typing import Any

from anyplay.reports.entries import ReportEntry
from anyplay.reports.series import Series, by_turn, described
from anyplay_sessions.dialogue import Run, Status
from anyplay_sessions.metrics import METRICS, POINT

_RELATIVE = ("sts", "les", "sqcs", "ics")
_SAME_LEVEL = 0.125  # half a step of the five-level scale


class RunTable:
    def __init__(self, run: Run, judges: Sequence[str]) -> None:
        self.run, self._judges = run, ["", *judges]
        self.series: dict[tuple[str, str], Series] = defaultdict(Series)  # by judge and metric
        self._due = Counter[tuple[str, str]]()
        self._statuses, self._modes, self._supported = Counter[str](), Counter[str](), 0
        self._seconds, self._speeds = array("d"), array("d")

    def add(self, entry: ReportEntry, turn: int, session: int) -> None:
        reply, timings = entry.reply, entry.reply.timings
        self._statuses[reply.status.value] += 1
        self._modes[reply.mode] += 1
        if reply.status is Status.COMPLETE and timings.total:
            self._seconds.append(timings.total)
            if (
                timings.new_tokens
                and not self.run.strategy
                and (writing := timings.total - (timings.first_output or 0))
            ):
                self._speeds.append((timings.new_tokens - 1) / writing)
        if reply.refusal == "input":  # UniM's supporting rate does not count a lacking mode or strategy
            return
        self._supported += 1
        for judge in self._judges:
            self._due.update((judge, metric) for metric in METRICS if entry.calls_for(metric, judge))
            for metric, score in entry.scores(judge).items():
                if metric in METRICS:
                    series = self.series[judge, metric]
                    if score.value is not None:
                        series.add(turn, session, entry.number, score.value)
                        series.marks.update(score.marks)

    def result(self) -> dict[str, Any]:
        rate, rows = self._supported / self._statuses.total(), []
        for key in ((judge, metric) for judge in self._judges for metric in METRICS if (judge, metric) in self.series):
            figures = described(table := self.series[key].table)
            relative = round(rate * figures["mean"], 4) if len(table) and key[1] in _RELATIVE else None
            rows.append(
                {"metric": key[1], "judge": key[0] or None, **figures, "relative": relative, "total": self._due[key]}
                | {"marks": sorted(self.series[key].marks), "by_turn": by_turn(table)}
            )
        return {
            "run": self.run.id,
            "model": self.run.model,
            "label": self.run.label,
            "turns": self._statuses.total(),
            "statuses": dict(self._statuses),
            "modes": dict(self._modes),
            "supporting_rate": round(rate, 4),
            "seconds": round(median(self._seconds), 2) if self._seconds else None,
            "tokens_a_second": round(median(self._speeds), 1) if self._speeds else None,
            "metrics": rows,
        }


class Agreement:
    def __init__(self) -> None:
        self._gaps: dict[tuple[str, str], list[float]] = defaultdict(list)

    def add(self, entry: ReportEntry) -> None:
        for judge, scores in entry.computed.items():
            for metric, override in entry.overrides.items():
                if judge and (score := scores.get(metric)) and score.value is not None and override.value is not None:
                    kind = "points" if metric.startswith(POINT) else metric
                    self._gaps[judge, kind].append(abs(score.value - override.value))

    def result(self) -> list[dict[str, Any]]:
        return [
            {"judge": judge, "metric": metric, "compared": len(own), "agreed": sum(gap <= _SAME_LEVEL for gap in own)}
            for (judge, metric), own in sorted(self._gaps.items())
        ]
