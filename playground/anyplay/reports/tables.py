"""A report as rows of text, for the terminal and the window alike."""

from dataclasses import dataclass
from typing import Any

from anyplay_sessions.metrics import in_order, title
from anyplay_sessions.wording import count


@dataclass(frozen=True)
class TextTable:
    title: str
    headings: list[str]
    rows: list[list[str]]
    note: str = ""

    def lines(self) -> list[str]:
        widths = [max(map(len, column)) for column in zip(self.headings, *self.rows, strict=True)]
        rows = ("  ".join(map(str.ljust, row, widths)) for row in (self.headings, *self.rows))
        return ["", self.title, *(f"  {row}".rstrip() for row in rows), *[f"  {self.note}"] * bool(self.note)]


def percent(value: float | None, sign: str = "") -> str:
    return "-" if value is None else f"{100 * value:{sign}.1f}"


def _with_interval(figures: dict[str, Any], sign: str = "") -> str:
    ends = " to ".join(percent(end, sign) for end in figures["interval"] or ())
    return percent(figures["mean"], sign) + f" ({ends})" * bool(ends)


def score_name(row: dict[str, Any]) -> str:
    notes = [*[f"by {row['judge']}"] * bool(row["judge"]), *row["marks"]]
    return title(row["metric"]) + f" ({', '.join(notes)})" * bool(notes)


def labels(report: dict[str, Any]) -> dict[str, str]:
    """By run id. Runs that differ only in revision or options get their ids."""
    names = [run["label"] for run in report["runs"]]
    return {r["run"]: r["label"] + f" [{r['run'][:6]}]" * (names.count(r["label"]) > 1) for r in report["runs"]}


def leaderboard(report: dict[str, Any]) -> TextTable:
    scores = [row for run in report["runs"] for row in run["metrics"]]
    order = in_order({row["metric"] for row in scores})
    keys = sorted({(row["metric"], row["judge"] or "") for row in scores}, key=lambda key: (order.index(key[0]), key))
    rows = []
    for run in report["runs"]:
        rated, own = run["rating"], {(row["metric"], row["judge"] or ""): row for row in run["metrics"]}
        rows.append(
            [
                labels(report)[run["run"]],
                "{} ({} to {})".format(rated["rating"], *rated["interval"]) if rated else "-",
                f"{rated['votes']} ({rated['blind']} blind)" if rated else "0",
                str(run["turns"]),
                percent(run["supporting_rate"]),
                *(f"{run[key]:.1f}" if run[key] is not None else "-" for key in ("seconds", "tokens_a_second")),
                *(_brief(own[key]) if key in own else "-" for key in keys),
            ]
        )
    names = [title(metric) + f" by {judge}" * bool(judge) for metric, judge in keys]
    note = "Each mean is over the run's own turns (scored/due). To rank two runs, see Head to head."
    headings = ["Run", "Rating (95 %)", "Votes", "Turns", "Supports", "Median s", "Tokens/s", *names]
    return TextTable("Leaderboard", headings, rows, note)


def _brief(row: dict[str, Any]) -> str:
    return f"{percent(row['mean'])} ({', '.join(['{scored}/{total}'.format(**row), *row['marks']])})"


def of_run(report: dict[str, Any], run: dict[str, Any]) -> TextTable:
    tallies = "; ".join(", ".join(f"{n} {name}" for name, n in run[key].items()) for key in ("statuses", "modes"))
    rows = [
        [score_name(row), _with_interval(row), percent(row["relative"]), f"{row['scored']}/{row['total']}"]
        for row in run["metrics"]
    ]
    heading = f"{labels(report)[run['run']]}, run {run['run']}: {count(run['turns'], 'turn')}; {tallies}"
    note = f"Supporting rate {percent(run['supporting_rate'])}"
    return TextTable(heading, ["Metric", "Absolute (95 %)", "Relative", "Scored"], rows, note)


def head_to_head(report: dict[str, Any]) -> TextTable:
    names = labels(report)
    rows = [
        [
            *(names[row["a"]], names[row["b"]], score_name(row), str(row["difference"]["scored"])),
            *(percent(row["mean_a"]), percent(row["mean_b"]), _with_interval(row["difference"], "+")),
        ]
        for row in report["pairs"]
    ]
    note = "Only the turns on which both have the score count. An interval needs two sessions."
    return TextTable("Head to head", ["A", "B", "Score", "Turns", "Mean A", "Mean B", "A less B (95 %)"], rows, note)


def exposure(report: dict[str, Any]) -> TextTable:
    rows = []
    for row in report["exposure"]:
        curve = ", ".join(f"{number}: {percent(gap['mean'], '+')}" for number, gap in row["by_turn"]["gap"].items())
        gap = (str(row["gap"]["scored"]), _with_interval(row["gap"], "+"))
        rows.append([labels(report)[row["fixed"]], score_name(row), *gap, curve])
    note = "The score with the history held fixed, less the score with its own, on the same turns from turn 2 on."
    return TextTable("Exposure bias", ["Run", "Score", "Turns", "Gap (95 %)", "By turn"], rows, note)


def imug_tables(report: dict[str, Any]) -> list[TextTable]:
    tables = []
    for name, model in report["imug"]["models"].items():
        turns = {f"Turn {number}": cells for number, cells in model["by_turn"].items()}
        rows = [
            [group, *(f"{'-' if c['mean'] is None else c['mean']} ({c['count']}/{c['total']})" for c in cells.values())]
            for groups in ({"Overall": model["overall"]}, model["by_class"], model["by_domain"], turns)
            for group, cells in groups.items()
        ]
        heading = f"IMUG-Bench, {name}, judge {report['imug']['judge']}"
        tables.append(TextTable(heading, ["Group", "All", "Text", "Image"], rows))
    return tables


def agreement(report: dict[str, Any]) -> TextTable:
    rows = [[r["judge"], f"{title(r['metric'])}: {r['agreed']} of {r['compared']}"] for r in report["agreement"]]
    return TextTable("Agreement with your overrides", ["Judge", "Agreed"], rows)


def all_tables(report: dict[str, Any]) -> list[TextTable]:
    compared = [leaderboard(report), head_to_head(report), exposure(report)] if len(report["runs"]) > 1 else []
    tables = [table for table in (*compared, *imug_tables(report), agreement(report)) if table.rows]
    return [*(of_run(report, run) for run in report["runs"]), *tables]
