"""Writes `scores.csv`: one row for each reply that counts."""

import csv
import io
from collections.abc import Iterable

from anyplay_sessions.formats.samples import ExportJob
from anyplay_sessions.labels import imug_class, is_picked
from anyplay_sessions.metrics import all_metrics, cautions, self_referenced
from anyplay_sessions.parts import answer_of, text_of

_LABELS = ("imug_domain", "imug_subdomain", "unim_field", "unim_domain", "difficulty_level")
_EXCEL_CHARACTERS = 32_767
_TOO_LONG = f"A text of over {_EXCEL_CHARACTERS:,} characters. It is whole in the file, but no cell of Excel holds it."


def write(job: ExportJob) -> None:
    facts = ["session", "title", "imug_class", *_LABELS, "turn", "prompt", "model", "run", "status", "mode", "seconds"]
    remarks = ["judge", "notes", "method", "picked_for_failing"]
    # The mark tells Excel that the file is UTF-8.
    job.target.write("scores.csv", "\ufeff" + _line([*facts, "reply", *all_metrics(), *remarks]), more=True)
    for sample in job.samples():
        labels = [imug_class(sample.labels), *(sample.labels.get(name) for name in _LABELS)]
        for number, turn in enumerate(sample.turns, 1):
            asked = text_of(turn.prompt.parts)
            for reply in turn.counted().values():
                own = self_referenced(turn.expectation, reply.run.model)
                scores = {name: score for name, score in turn.scores[reply.id].items() if name not in own}
                notes = {name: "not scored" if s.value is None else cautions(s) for name, s in scores.items()}
                row = [sample.session_id, sample.name, *labels, number, asked, reply.run.model, reply.run.id]
                row += [reply.status, reply.mode, reply.timings.total, answer_of(reply.parts)]
                row += [scores[name].value if name in scores else None for name in all_metrics()]
                row.append(", ".join(dict.fromkeys(score.judge for score in scores.values() if score.judge)))
                row.append("; ".join(f"{name}: {note}" for name, note in notes.items() if note))
                row.append("; ".join(dict.fromkeys(score.method for score in scores.values() if score.method)))
                row.append(int(is_picked(sample.labels, turn)))
                if any(isinstance(cell, str) and len(cell) > _EXCEL_CHARACTERS for cell in row):
                    job.report.leave_out(sample, number, _TOO_LONG)
                job.target.write("scores.csv", _line(row), more=True)
                job.report.exported += 1


def inert(cell: object) -> object:
    """The cell in a form that no spreadsheet takes for a formula."""
    if not isinstance(cell, str):
        return cell
    text = cell.replace("\0", "")
    return f"'{text}" if text.lstrip().startswith(tuple("=+-@＝＋－＠")) or text[:1] in tuple("\t\r\n") else text


def _line(cells: Iterable[object]) -> str:
    csv.writer(line := io.StringIO(), quoting=csv.QUOTE_NONNUMERIC).writerow(map(inert, cells))
    return line.getvalue()
