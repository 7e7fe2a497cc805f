"""A report as tables of text, for the terminal, the window and a paper alike."""

from collections import defaultdict
from collections.abc import Callable

from anyplay.reports.cells import failures, interval, noted, percent, score_name, without_empty_columns
from anyplay.reports.paper_tables import imug_tables, unim_table
from anyplay.reports.report import MetricRow, Passes, PassRate, Report
from anyplay.reports.series import MIN_SESSIONS
from anyplay.reports.table_formats import NONE, TextTable
from anyplay_sessions.labels import PICKED_MARK
from anyplay_sessions.metrics import SAMPLE_SIZE, all_metrics, in_order, title

_FEW = f"An interval needs {MIN_SESSIONS} dialogues."
_INTERVAL, _AS_ZERO = "95 % interval", "Failures as 0"
_PASS_NOTE = (
    "The pass rate is over the turns that were decided. Failed and unsupported turns got no reply; "
    f"“{_AS_ZERO}” counts them as not passed. {_FEW}"
)


def named_tables(report: Report) -> dict[str, TextTable]:
    """Every table by its name, the most important first. One with nothing to show has no rows."""
    return {
        "leaderboard": leaderboard(report),
        "pass-rates": pass_rates(report),
        "grid": grid(report),
        "by-turn": _breakdown(report, "turn", lambda passes: passes.by_turn),
        "by-domain": _breakdown(report, "domain", lambda passes: passes.by_domain),
        "by-modality": _breakdown(report, "modality", lambda passes: passes.by_modality),
        "scores": scores(report),
        "head-to-head": head_to_head(report),
        "exposure": exposure(report),
        **imug_tables(report),
        "unim": unim_table(report),
        "corrected": corrected(report),
        "agreement": agreement(report),
        "picked": picked(report),
    }


def _ranked(report: Report) -> list[str]:
    """The leader first. The others go by the pass rate that counts failures, and then by their votes."""
    leader = report.lead.run if report.lead else None
    rates = {run.run: report.passes[run.run].overall.mean_with_failures for run in report.runs}
    return sorted(rates, key=lambda key: (key != leader, rates[key] is None, -(rates[key] or 0)))


def _repeated(report: Report) -> set[str]:
    """The corrected metrics that say just what the official ones do."""
    means = defaultdict[str, list[float | None]](list)
    for row in (row for run in report.runs for row in run.metrics):
        means[row.metric].append(row.mean)
    return {name for name, metric in all_metrics().items() if metric.corrects and means[name] == means[metric.corrects]}


def pass_rates(report: Report) -> TextTable:
    rows = []
    for key in _ranked(report):
        if not (rate := report.passes[key].overall).total:
            rows.append([report.names[key], *[NONE] * 7])
            continue
        figures = [percent(rate.mean), interval(rate.interval), percent(rate.mean_with_failures)]
        counts = [f"{rate.scored}/{rate.total}", *map(str, (rate.unsure, rate.failed, rate.unsupported))]
        rows.append([report.names[key], *figures, *counts])
    headings = ["Run", "Pass rate", _INTERVAL, _AS_ZERO, "Decided", "Cannot tell", "Failed", "Unsupported"]
    return without_empty_columns(TextTable("Pass rates", headings, rows, _PASS_NOTE), among=[_INTERVAL])


def leaderboard(report: Report) -> TextTable:
    """The pass rates, and after them the votes, each score's mean, and the speed."""
    first, runs = pass_rates(report), {run.run: run for run in report.runs}
    found = {(row.metric, row.judge or "") for run in report.runs for row in run.metrics}
    metrics = in_order({metric for metric, _ in found} - _repeated(report))
    keys = [key for metric in metrics for key in sorted(found) if key[0] == metric]
    mended = {row.run: row.mean for row in report.corrections}
    rows = []
    for key, cells in zip(_ranked(report), first.rows, strict=True):
        run = runs[key]
        rated, own = run.rating, {(row.metric, row.judge or ""): row for row in run.metrics}
        ends = [" to ".join(map(str, rated.interval))] if rated and rated.interval else []
        rows.append(
            [
                *cells,
                percent(mended.get(key)),
                noted(str(rated.rating), *ends) if rated else NONE,
                f"{rated.votes} ({rated.blind} blind)" if rated else NONE,
                *(_brief(own[each]) if each in own else NONE for each in keys),
                str(run.turns),
                percent(run.supporting_rate),
                *(NONE if value is None else f"{value:.1f}" for value in (run.seconds, run.tokens_a_second)),
            ]
        )
    names = [f"{title(metric)} by {report.judge_names[judge]}" if judge else title(metric) for metric, judge in keys]
    more = ["Corrected pass rate", "Rating", "Votes", *names, "Turns", "Supports", "Median s", "Tokens/s"]
    note = "Each figure is over the run's own turns; Head to head compares runs on the same ones."
    if any(own.overall.total for own in report.passes.values()):
        note = f"{_PASS_NOTE} {note}"
    headings = [*first.headings, *more]
    return without_empty_columns(TextTable("Leaderboard", headings, rows, note), among=headings[1:] if rows else more)


def _brief(row: MetricRow) -> str:
    coverage = [f"{row.scored}/{row.total}"] if row.scored < row.total else []
    return noted(percent(row.mean), *coverage, *row.marks, *failures(row, percent(row.mean_with_failures)))


def grid(report: Report) -> TextTable:
    rows = []
    for row, label in zip(report.grid, report.grid_labels, strict=True):
        words = {key: verdict.label for key, verdict in row.verdicts.items() if verdict}
        words |= {key: f"No reply ({status})" for key, status in label.incomplete.items()}
        name = label.title.replace(PICKED_MARK, "") + PICKED_MARK if label.picked else label.title
        rows.append([name, str(row.turn), *(words.get(key, NONE) for key in report.grid_names)])
    return TextTable("Verdicts", ["Dialogue", "Turn", *report.grid_names.values()], rows)


def picked(report: Report) -> TextTable:
    rows = [
        [report.grid_names[key], *map(str, (own.turns, own.passed, own.failed))] for key, own in report.picked.items()
    ]
    note = "A search chose these dialogues because a model failed them, so they enter no other figure."
    return TextTable("Picked for failing", ["Run", "Turns", "Pass", "Fail"], rows, note)


def _breakdown(report: Report, name: str, pick: Callable[[Passes], dict[str, PassRate]]) -> TextTable:
    def cell(rate: PassRate | None) -> str:
        if not rate:
            return NONE
        lost = failures(rate, percent(rate.mean_with_failures))
        return noted(percent(rate.mean), f"{rate.scored}/{rate.total}", *lost)

    columns = [pick(report.passes[key]) for key in report.names]
    groups = sorted(
        {group for own in columns for group in own}, key=lambda group: group.zfill(9 if name == "turn" else 0)
    )
    rows = [[group, *(cell(own.get(group)) for own in columns)] for group in groups]
    note = "In brackets: the turns that were decided, of those that call for a verdict."
    return TextTable(f"Pass rate by {name}", [name.capitalize(), *report.names.values()], rows, note)


def scores(report: Report) -> TextTable:
    runs, repeated = {run.run: run for run in report.runs}, _repeated(report)
    rows = [
        [
            *(name, score_name(report, row), percent(row.mean), interval(row.interval)),
            *(percent(row.mean_with_failures), percent(row.relative), f"{row.scored}/{row.total}"),
            *(str(row.failed), str(row.unsupported)),
        ]
        for key, name in report.names.items()
        for row in runs[key].metrics
        if row.metric not in repeated
    ]
    headings = ["Run", "Score", "Mean", _INTERVAL, _AS_ZERO, "Relative", "Scored", "Failed", "Unsupported"]
    note = f"The relative score is the mean times the share of turns whose input the model takes. {_FEW}"
    return without_empty_columns(TextTable("Scores", headings, rows, note), among=[_INTERVAL])


def head_to_head(report: Report) -> TextTable:
    named = [(row, "Pass rate, failures as 0") for row in report.pass_pairs]
    repeated = _repeated(report)
    named += [(row, score_name(report, row)) for row in report.pairs if row.metric not in repeated]
    rows = [
        [
            *(report.names[row.a], report.names[row.b], name, percent(row.difference.mean, "+")),
            *(interval(row.difference.interval, "+"), percent(row.mean_a), percent(row.mean_b)),
            str(row.difference.scored),
        ]
        for row, name in named
    ]
    headings = ["A", "B", "Score", "A less B", _INTERVAL, "Mean A", "Mean B", "Turns"]
    note = f"Only the turns on which both have the score count. {_FEW}"
    return without_empty_columns(TextTable("Head to head", headings, rows, note), among=[_INTERVAL])


def exposure(report: Report) -> TextTable:
    rows = [
        [
            *(report.names[row.fixed], score_name(report, row), percent(row.gap.mean, "+")),
            *(interval(row.gap.interval, "+"), str(row.gap.scored)),
            ", ".join(f"{number}: {percent(gap.mean, '+')}" for number, gap in row.by_turn.gap.items()),
        ]
        for row in report.exposure
    ]
    note = "The score with the history held fixed, less the score with its own, on the same turns from turn 2 on."
    table = TextTable("Exposure bias", ["Run", "Score", "Gap", _INTERVAL, "Turns", "By turn"], rows, f"{note} {_FEW}")
    return without_empty_columns(table, among=[_INTERVAL])


def corrected(report: Report) -> TextTable:
    rows = [
        [
            report.names[row.run] if row.run else "All rated runs",
            *(percent(row.mean), interval(row.interval), percent(row.judge_mean), percent(row.agreement)),
            *(str(row.ratings), str(row.ratings - row.compared)),
        ]
        for row in report.corrections
    ]
    headings = ["Run", "Corrected", _INTERVAL, "Judge alone", "Agreement", "Your ratings", "Judge could not tell"]
    note = (
        f"From your ratings of randomly drawn replies, by PPI++. A row needs {SAMPLE_SIZE} ratings, "
        f"and its corrected rate needs them from {MIN_SESSIONS} dialogues."
    )
    return TextTable("Pass rate corrected by your ratings", headings, rows, note)


def agreement(report: Report) -> TextTable:
    rows = [
        [report.judge_names[row.judge], f"{title(row.metric)}: {row.agreed} of {row.compared}"]
        for row in report.agreement
    ]
    note = "You chose which scores to override, so this is no sample of how often the judge is right."
    return TextTable("Agreement with your overrides", ["Judge", "Agreed"], rows, note)
