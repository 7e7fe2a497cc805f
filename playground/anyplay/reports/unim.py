"""UniM's tables by run, with coverage and intervals, and how often each judge agreed with the user."""

from array import array
from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import product
from statistics import median

from anyplay.reports.entries import ReportEntry
from anyplay.reports.report import AgreementRow, MetricRow, RunRow, VoteRating
from anyplay.reports.series import Series, by_turn, described, with_zeros
from anyplay_sessions.dialogue import Run, Status
from anyplay_sessions.metrics import POINT, all_metrics

_LOST = (Status.FAILED, Status.UNSUPPORTED)
_SAME_LEVEL = 0.125  # half a step of the five-level scale


class RunTotals:
    """Adds up one run's entries."""

    def __init__(self, run: Run, judges: Sequence[str]) -> None:
        self.run, self._judges = run, ["", *judges]
        self.series: dict[tuple[str, str], Series] = defaultdict(Series)  # by judge and metric
        self._due = Counter[tuple[str, str]]()
        self._lost = Counter[tuple[str, str, Status]]()  # by judge, metric and why there is no reply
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
        if reply.status in _LOST:
            self._lost.update((judge, name, reply.status) for judge in self._judges for name in entry.due(judge))
        if reply.refusal == "input":  # UniM's supporting rate does not count a lacking mode or strategy
            return
        self._supported += 1
        for judge in self._judges:
            self._due.update((judge, name) for name in entry.due(judge))
            for metric, score in entry.scores(judge).items():
                if metric in all_metrics():
                    series = self.series[judge, metric]
                    if score.value is not None:
                        series.add(turn, session, entry.number, score.value)
                        series.marks.update(score.marks)

    def result(self, rating: VoteRating | None) -> RunRow:
        rate, rows = self._supported / self._statuses.total(), []
        for judge, (name, metric) in product(self._judges, all_metrics().items()):
            lost = [self._lost[judge, name, status] for status in _LOST]
            # A judge has no row for a formula or a metric that it gave nowhere.
            is_due = any(lost) and not judge and not metric.terms({})
            if series := self.series.get((judge, name), Series() if is_due else None):
                whole, marks, due = described(series.table), sorted(series.marks), self._due[judge, name]
                relative = round(rate * whole.mean, 4) if whole.mean is not None and metric.relative else None
                figures = (whole.mean, whole.interval, whole.scored, relative, due, by_turn(series.table))
                counting = with_zeros(float(series.table[:, 3].sum()), whole.scored, sum(lost), 4)
                rows.append(MetricRow(name, judge or None, marks, *figures, lost[0], lost[1], counting))
        return RunRow(
            self.run.id,
            self.run.model,
            self.run.label,
            self._statuses.total(),
            dict(self._statuses),
            dict(self._modes),
            round(rate, 4),
            round(median(self._seconds), 2) if self._seconds else None,
            round(median(self._speeds), 1) if self._speeds else None,
            rows,
            rating,
        )


class Agreement:
    """Collects the gaps between judges' scores and the user's overrides."""

    def __init__(self) -> None:
        self._gaps: dict[tuple[str, str], list[float]] = defaultdict(list)

    def add(self, entry: ReportEntry) -> None:
        for judge, scores in entry.computed.items():
            for metric, override in entry.overrides.items():
                if judge and (score := scores.get(metric)) and score.value is not None and override.value is not None:
                    kind = "points" if metric.startswith(POINT) else metric
                    self._gaps[judge, kind].append(abs(score.value - override.value))

    def result(self) -> list[AgreementRow]:
        return [
            AgreementRow(judge, metric, len(own), sum(gap <= _SAME_LEVEL for gap in own))
            for (judge, metric), own in sorted(self._gaps.items())
        ]
