"""IMUG-Bench's and UniM's tables, with one row a model."""

from collections.abc import Mapping

from anyplay.reports.cells import failures, noted, percent
from anyplay.reports.report import ImugCell, ImugModel, ImugRow, MetricRow, Report, RunRow
from anyplay.reports.table_formats import NONE, TextTable
from anyplay_sessions.metrics import all_metrics, title

_UNIM = ("sc", "gq", "sqcs", "hc", "sh", "ics", "sts", "les")


def _judged_by(report: Report) -> str:
    name = report.judge_names.get(report.imug.judge)
    return f"Judge: {name}." if name else "No judge."


def imug_tables(report: Report) -> dict[str, TextTable]:
    """By name: overall with the classes, by domain, and by turn."""
    summary = report.imug.models
    models = {name: summary[file] for key, name in report.names.items() if (file := report.files[key]) in summary}
    note = f"Means over turns. {_judged_by(report)}"

    def breakdown(what: str, groups: Mapping[str, Mapping[str, ImugRow]], prefix: str = "") -> TextTable:
        found = {group for own in groups.values() for group in own}
        order = sorted(found, key=lambda group: group.zfill(9 if prefix else 0))
        rows = [
            [name, *(_with_coverage(own[group]["all"]) if group in own else NONE for group in order)]
            for name, own in groups.items()
        ]
        headings = ["Model", *(prefix + group.replace("_", " ") for group in order)]
        return TextTable(f"IMUG-Bench by {what}", headings, rows, note)

    return {
        "imug": _imug_overall(models, note),
        "imug-domains": breakdown("domain", {name: model.by_domain for name, model in models.items()}),
        "imug-turns": breakdown("turn", {name: model.by_turn for name, model in models.items()}, "Turn "),
    }


def _imug_overall(models: Mapping[str, ImugModel], note: str) -> TextTable:
    classes, rows = sorted({group for model in models.values() for group in model.by_class}), []
    for name, model in models.items():
        whole = model.overall["all"]
        means = [model.overall[kind].mean for kind in ("all", "text", "image")]
        means += [model.by_class[group]["all"].mean if group in model.by_class else None for group in classes]
        counts = [f"{whole.count}/{whole.total}", str(whole.failed), str(whole.unsupported)]
        rows.append([name, *map(_figure, (*means, whole.mean_with_failures)), *counts])
    headings = ["Model", "All", "Text", "Image", *classes, "All, failures as 0", "Scored", "Failed", "Unsupported"]
    return TextTable("IMUG-Bench", headings, rows, note)


def _figure(mean: float | None) -> str:
    return NONE if mean is None else f"{mean:.1f}"


def _with_coverage(cell: ImugCell) -> str:
    coverage = [f"{cell.count}/{cell.total}"] if cell.count < cell.total else []
    return noted(_figure(cell.mean), *coverage, *failures(cell, _figure(cell.mean_with_failures)))


def unim_table(report: Report) -> TextTable:
    runs = {run.run: run for run in report.runs}
    headings = ["Model", "τ"]
    for metric in _UNIM:
        name = title(metric)
        headings += [f"{name} abs", f"{name} rel"] if all_metrics()[metric].relative else [name]
    rows, cautions = [], []
    for key, name in report.names.items():
        run, own = runs[key], _unim_rows(runs[key], report.imug.judge)
        if not own:
            continue
        cells = [name, percent(run.supporting_rate)]
        for metric in _UNIM:
            mean, relative = (own[metric].mean, own[metric].relative) if metric in own else (None, None)
            cells += [percent(mean), percent(relative)] if all_metrics()[metric].relative else [percent(mean)]
        counts = [run.turns, run.statuses.get("failed", 0), run.statuses.get("unsupported", 0)]
        rows.append([*cells, *map(str, counts)])
        if notes := [f"{title(metric)} {', '.join(said)}" for metric, row in own.items() if (said := _cautions(row))]:
            cautions.append(f"{name}: {'; '.join(notes)}.")
    note = " ".join([f"τ is the supporting rate, and rel is τ × abs. {_judged_by(report)}", *cautions])
    return TextTable("UniM", [*headings, "Turns", "Failed", "Unsupported"], rows, note)


def _unim_rows(run: RunRow, judge: str) -> dict[str, MetricRow]:
    """By metric: that judge's row, else the one that needs no judge."""
    return {
        row.metric: row
        for wanted in (None, judge)
        for row in run.metrics
        if row.judge == wanted and row.metric in _UNIM
    }


def _cautions(row: MetricRow) -> list[str]:
    coverage = [f"scored on {row.scored}/{row.total}"] if row.scored < row.total else []
    return [*coverage, *row.marks, *failures(row, percent(row.mean_with_failures))]
