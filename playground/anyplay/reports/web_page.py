"""The `html` export, which opens with the report's summary and grid."""

from collections.abc import Sequence
from html import escape

from anyplay.reports import tables
from anyplay.reports.leaderboard import build_report
from anyplay.reports.report import Report
from anyplay.reports.summary import lead_sentence, methods_paragraph
from anyplay.reports.table_formats import TextTable
from anyplay.scoring.models import NO_JUDGE
from anyplay_sessions.formats import html_writer
from anyplay_sessions.formats.samples import ExportJob


def write(job: ExportJob) -> None:
    report = build_report(job.library, job.session_ids, NO_JUDGE, run_ids=job.named_runs)
    html_writer.write(job, _opening(report) if report.grid_names else "")


def _opening(report: Report) -> str:
    has_verdicts = any(own.overall.total for own in report.passes.values())
    figures = [tables.pass_rates(report) if has_verdicts else tables.leaderboard(report), tables.corrected(report)]
    figures.append(tables.picked(report))
    methods = methods_paragraph(report)
    return "".join(
        [
            f"<h1>Results</h1><p class=lead>{escape(lead_sentence(report))}</p>",
            *(_table(table, [list(map(escape, row)) for row in table.rows]) for table in figures if table.rows),
            f"<details><summary>Methods</summary><p>{escape(methods)}</p></details>" if methods else "",
            _grid(report),
        ]
    )


def _grid(report: Report) -> str:
    table, rows = tables.grid(report), []
    for row, label, (title, number, *words) in zip(report.grid, report.grid_labels, table.rows, strict=True):
        link = f'<a href="#{html_writer.anchor(label.prompt)}">{escape(title)}</a>'
        verdicts = zip(map(row.verdicts.get, report.grid_names), words, strict=True)
        rows.append([link, number, *(html_writer.badge(own) if own else escape(word) for own, word in verdicts)])
    return _table(table, rows)


def _table(table: TextTable, rows: Sequence[Sequence[str]]) -> str:
    """`rows` holds its cells as HTML."""
    sides = [" class=figure" if is_numeric else "" for is_numeric in table.numeric_columns()]

    def line(tag: str, cells: Sequence[str]) -> str:
        return f"<tr>{''.join(f'<{tag}{side}>{cell}' for side, cell in zip(sides, cells, strict=True))}\n"

    head, body = line("th", list(map(escape, table.headings))), "".join(line("td", row) for row in rows)
    return (
        f"<h3>{escape(table.title)}</h3><div class=results><table><thead>{head}<tbody>{body}</table></div>"
        f"<small>{escape(table.note)}</small>\n"
    )
