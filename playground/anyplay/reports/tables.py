"""A report as rows of text, for the terminal and the window alike."""

from collections import Counter
from dataclasses import dataclass

from anyplay.reports.report import Figures, ImugCell, MetricRow, Report, RunRow, ScoreName
from anyplay_sessions.metrics import in_order, title
from anyplay_sessions.wording import count


@dataclass(frozen=True)
class TextTable:
    """A titled table whose cells are already text."""

    title: str
    headings: list[str]
    rows: list[list[str]]
    note: str = ""

    def lines(self) -> list[str]:
        widths = [max(map(len, column)) for column in zip(self.headings, *self.rows, strict=True)]
        rows = ("  ".join(map(str.ljust, row, widths)) for row in (self.headings, *self.rows))
        return ["", self.title, *(f"  {row}".rstrip() for row in rows), *([f"  {self.note}"] if self.note else [])]


def percent(value: float | None, sign: str = "") -> str:
    return "-" if value is None else f"{100 * value:{sign}.1f}"


def _noted(text: str, *notes: str) -> str:
    return f"{text} ({', '.join(notes)})" if notes else text


def _with_interval(figures: Figures | MetricRow, sign: str = "") -> str:
    ends = [" to ".join(percent(end, sign) for end in figures.interval)] if figures.interval else []
    return _noted(percent(figures.mean, sign), *ends)


def score_name(row: ScoreName) -> str:
    return _noted(title(row.metric), *([f"by {row.judge}"] if row.judge else []), *row.marks)


def labels(report: Report) -> dict[str, str]:
    """By run id. Runs that differ only in revision or options get their ids."""
    uses = Counter(run.label for run in report.runs)
    return {run.run: f"{run.label} [{run.run[:6]}]" if uses[run.label] > 1 else run.label for run in report.runs}


def leaderboard(report: Report) -> TextTable:
    scores = [row for run in report.runs for row in run.metrics]
    order = in_order({row.metric for row in scores})
    keys = sorted({(row.metric, row.judge or "") for row in scores}, key=lambda key: (order.index(key[0]), key))
    rows = []
    for run in report.runs:
        rated, own = run.rating, {(row.metric, row.judge or ""): row for row in run.metrics}
        rows.append(
            [
                labels(report)[run.run],
                "{} ({} to {})".format(rated.rating, *rated.interval) if rated else "-",
                f"{rated.votes} ({rated.blind} blind)" if rated else "0",
                str(run.turns),
                percent(run.supporting_rate),
                *("-" if value is None else f"{value:.1f}" for value in (run.seconds, run.tokens_a_second)),
                *(_brief(own[key]) if key in own else "-" for key in keys),
            ]
        )
    names = [f"{title(metric)} by {judge}" if judge else title(metric) for metric, judge in keys]
    note = "Each mean is over the run's own turns (scored/due). To rank two runs, see Head to head."
    headings = ["Run", "Rating (95 %)", "Votes", "Turns", "Supports", "Median s", "Tokens/s", *names]
    return TextTable("Leaderboard", headings, rows, note)


def _brief(row: MetricRow) -> str:
    return _noted(
        percent(row.mean), f"{row.scored}/{row.total}", *row.marks, *_failures(row, percent(row.mean_with_failures))
    )


def _failures(row: MetricRow | ImugCell, mean: str) -> list[str]:
    counts = [
        f"{number} {name}" for name, number in (("failed", row.failed), ("unsupported", row.unsupported)) if number
    ]
    return [f"{mean} with {' and '.join(counts)} as 0"] if counts else []


def _imug_cell(cell: ImugCell) -> str:
    failures = _failures(cell, str(cell.mean_with_failures))
    return _noted("-" if cell.mean is None else str(cell.mean), f"{cell.count}/{cell.total}", *failures)


def of_run(report: Report, run: RunRow) -> TextTable:
    tallies = "; ".join(", ".join(f"{n} {name}" for name, n in tally.items()) for tally in (run.statuses, run.modes))
    rows = [
        [
            score_name(row),
            _with_interval(row),
            percent(row.relative),
            _noted(f"{row.scored}/{row.total}", *_failures(row, percent(row.mean_with_failures))),
        ]
        for row in run.metrics
    ]
    heading = f"{labels(report)[run.run]}, run {run.run}: {count(run.turns, 'turn')}; {tallies}"
    note = f"Supporting rate {percent(run.supporting_rate)}"
    return TextTable(heading, ["Metric", "Absolute (95 %)", "Relative", "Scored"], rows, note)


def head_to_head(report: Report) -> TextTable:
    names = labels(report)
    rows = [
        [
            *(names[row.a], names[row.b], score_name(row), str(row.difference.scored)),
            *(percent(row.mean_a), percent(row.mean_b), _with_interval(row.difference, "+")),
        ]
        for row in report.pairs
    ]
    note = "Only the turns on which both have the score count. An interval needs two sessions."
    return TextTable("Head to head", ["A", "B", "Score", "Turns", "Mean A", "Mean B", "A less B (95 %)"], rows, note)


def exposure(report: Report) -> TextTable:
    rows = []
    for row in report.exposure:
        curve = ", ".join(f"{number}: {percent(gap.mean, '+')}" for number, gap in row.by_turn.gap.items())
        rows.append(
            [labels(report)[row.fixed], score_name(row), str(row.gap.scored), _with_interval(row.gap, "+"), curve]
        )
    note = "The score with the history held fixed, less the score with its own, on the same turns from turn 2 on."
    return TextTable("Exposure bias", ["Run", "Score", "Turns", "Gap (95 %)", "By turn"], rows, note)


def imug_tables(report: Report) -> list[TextTable]:
    tables = []
    for name, model in report.imug.models.items():
        turns = {f"Turn {number}": cells for number, cells in model.by_turn.items()}
        rows = [
            [group, *map(_imug_cell, cells.values())]
            for groups in ({"Overall": model.overall}, model.by_class, model.by_domain, turns)
            for group, cells in groups.items()
        ]
        tables.append(
            TextTable(f"IMUG-Bench, {name}, judge {report.imug.judge}", ["Group", "All", "Text", "Image"], rows)
        )
    return tables


def agreement(report: Report) -> TextTable:
    rows = [[row.judge, f"{title(row.metric)}: {row.agreed} of {row.compared}"] for row in report.agreement]
    return TextTable("Agreement with your overrides", ["Judge", "Agreed"], rows)


def all_tables(report: Report) -> list[TextTable]:
    compared = [leaderboard(report), head_to_head(report), exposure(report)] if len(report.runs) > 1 else []
    tables = [table for table in (*compared, *imug_tables(report), agreement(report)) if table.rows]
    return [*(of_run(report, run) for run in report.runs), *tables]
