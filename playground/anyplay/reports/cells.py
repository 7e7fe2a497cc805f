"""How figures are written in a table's cells."""

from collections.abc import Collection, Sequence
from dataclasses import replace

from anyplay.reports.report import ImugCell, MetricRow, PassRate, Report, ScoreName
from anyplay.reports.table_formats import NONE, TextTable
from anyplay_sessions.metrics import title


def percent(value: float | None, sign: str = "") -> str:
    return NONE if value is None else f"{100 * value:{sign}.1f}"


def interval(ends: Sequence[float] | None, sign: str = "") -> str:
    return " to ".join(percent(end, sign) for end in ends) if ends else NONE


def noted(text: str, *notes: str) -> str:
    return f"{text} ({', '.join(notes)})" if notes else text


def failures(row: MetricRow | ImugCell | PassRate, mean: str) -> list[str]:
    """A note on the turns that got no reply, if any. `mean` is the one that counts them as 0."""
    lost = {"failed": row.failed, "unsupported": row.unsupported}
    counts = [f"{number} {name}" for name, number in lost.items() if number]
    return [f"{mean} with {' and '.join(counts)} as 0"] if counts else []


def score_name(report: Report, row: ScoreName) -> str:
    return noted(title(row.metric), *([f"by {report.judge_names[row.judge]}"] if row.judge else []), *row.marks)


def without_empty_columns(table: TextTable, among: Collection[str]) -> TextTable:
    """`among` holds the headings of the columns that may go."""
    kept = [
        at
        for at, heading in enumerate(table.headings)
        if heading not in among or any(row[at] != NONE for row in table.rows)
    ]
    headings, *rows = ([row[at] for at in kept] for row in (table.headings, *table.rows))
    return replace(table, headings=headings, rows=rows)
