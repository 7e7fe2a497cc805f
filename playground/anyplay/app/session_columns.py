"""Which runs have a column in the open session, and under which names."""

from anyplay.app.model_bar import ModelBar
from anyplay_sessions.store import run_marks, user_marks
from anyplay_sessions.store.library import Library
from anyplay_widgets.transcript.columns import ColumnOrder


def column_order(library: Library, session_id: str | None, model_bar: ModelBar) -> ColumnOrder:
    runs, hidden = user_marks.runs_in(library, session_id or ""), run_marks.hidden_runs(library)
    played = tuple(sorted({model for run_id, model in runs.items() if run_id not in hidden}))
    return ColumnOrder(model_bar.names(), model_bar.blind, played, run_marks.run_names(library), hidden)


def names_by_letter(library: Library, session_id: str, blind: ColumnOrder, named: ColumnOrder) -> dict[str, str]:
    """Who stood behind each letter of a blind comparison that has ended."""
    runs = user_marks.runs_in(library, session_id)
    names = {runs[run_id]: name for run_id, name in named.run_names.items() if run_id in runs}
    return {letter: names.get(model, model) for model, letter in blind.letters(session_id).items()}
