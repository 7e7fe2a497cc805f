"""A judge's exam result as tables."""

from anyplay.reports.table_formats import TextTable
from anyplay.scoring.exam.results import LEAST_RIGHT, MOST_WRONG, SECTIONS, Counts, ExamResult

_HEADINGS = ["Cases", "Right", "Wrong", "Cannot tell", "Trust"]


def exam_tables(result: ExamResult) -> list[TextTable]:
    """The sections side by side, then each one by kind of case and sort of picture."""
    rows = [_row(SECTIONS[name].title, section.all) for name, section in result.sections.items()]
    note = f"Weak: under {LEAST_RIGHT} % right, or over {MOST_WRONG} % wrong. The cases are model-labelled."
    tables = [TextTable(f"Exam of {result.judge}", ["Section", *_HEADINGS], rows, note)]
    for name, section in result.sections.items():
        rows = [_row(kind, counts) for kind, counts in section.kinds.items()]
        rows += [_row(f"on {sort}", counts) for sort, counts in section.sorts.items()]
        tables.append(TextTable(f"{SECTIONS[name].title}, {section.taken_at[:10]}", ["Kind", *_HEADINGS], rows))
    return tables


def _row(name: str, counts: Counts) -> list[str]:
    shares = [f"{n} ({100 * n / counts.total:.0f} %)" for n in (counts.right, counts.wrong, counts.cannot_tell)]
    return [name, str(counts.total), *shares, "weak" if counts.is_weak else "good"]
