"""Naming, hiding, choosing and removing runs."""

from collections.abc import Callable, Collection
from functools import partial

from PySide6.QtWidgets import QLineEdit, QMenu, QWidget

from anyplay.app.job_dialog import in_library
from anyplay.app.questions import ask
from anyplay.app.results.survey import Survey
from anyplay_sessions.errors import AnyplayError
from anyplay_sessions.store import run_marks
from anyplay_sessions.store.library import Library
from anyplay_widgets.common.background import spawn
from anyplay_widgets.common.controls import Dialog, Label, Problem, message_box


class RunMenus:
    """Fills the menu of a run's column, and the menu that lists all runs."""

    def __init__(
        self, near: QWidget, library: Library, survey: Callable[[], Survey], changed: Callable[[], None]
    ) -> None:
        self._near, self._library, self._survey, self._changed = near, library, survey, changed

    def fill_for_run(self, menu: QMenu, run_id: str) -> None:
        others = set(self._survey().run_ids) - {run_id}
        menu.addAction("Rename…", lambda: self._rename(run_id))
        menu.addAction("Hide", lambda: self._set_hidden([run_id], True))
        menu.addAction("Hide the Others", lambda: self._set_hidden(others, True)).setEnabled(bool(others))
        menu.addSeparator()
        menu.addAction("Remove…", lambda: spawn(self._near, self._remove(run_id)))
        menu.setDisabled(self._library.read_only)

    def fill_for_all(self, menu: QMenu) -> None:
        survey = self._survey()
        hidden = survey.hidden & survey.names.keys()
        for run_id, name in survey.names.items():
            entry = menu.addAction(name.replace("&", "&&"), partial(self._set_hidden, [run_id], run_id not in hidden))
            entry.setCheckable(True)
            entry.setChecked(run_id not in hidden)
        menu.addSeparator()
        menu.addAction("Show All", lambda: self._set_hidden(hidden, False)).setEnabled(bool(hidden))
        menu.setDisabled(self._library.read_only)

    def _set_hidden(self, run_ids: Collection[str], hidden: bool) -> None:
        with self._library.atomic():
            for run_id in run_ids:
                run_marks.set_hidden(self._library, run_id, hidden)
        self._changed()

    def _rename(self, run_id: str) -> None:
        def store() -> None:
            try:
                run_marks.rename_run(self._library, run_id, field.text())
            except AnyplayError as error:
                problem.say(str(error))
            else:
                dialog.accept()
                self._changed()

        dialog, problem = Dialog(self._near, "Rename Run", "Rename"), Problem()
        field = QLineEdit(self._survey().names[run_id])
        field.setMinimumWidth(380)
        field.setAccessibleName("Name of the run")
        dialog.fill(field, Label("An empty name brings back the default.", "muted", scale=0.9), problem)
        dialog.buttons.accepted.disconnect()
        dialog.buttons.accepted.connect(store)
        field.setFocus()
        field.selectAll()
        dialog.open()

    async def _remove(self, run_id: str) -> None:
        question = (
            f"Delete the replies of “{self._survey().names[run_id]}” in every session for good, with their scores "
            "and votes? Hiding the run would keep them."
        )
        if await ask(self._near, "Remove Run", question):
            try:
                await in_library(self._library.folder, lambda library, tick: run_marks.remove_run(library, run_id))
            except AnyplayError as error:
                message_box(self._near, "Not removed", str(error)).open()
            self._changed()
