"""Edits what a stored turn should get: in place under its prompt, or in a dialog where the prompt is not in sight."""

from collections.abc import Awaitable, Callable

from PySide6.QtCore import QEvent, Qt, Signal
from PySide6.QtGui import QKeyEvent
from PySide6.QtWidgets import QDialog, QWidget

from anyplay_sessions.dialogue import DYNAMIC, Expectation, Origin
from anyplay_sessions.errors import AnyplayError
from anyplay_sessions.parts import Parts
from anyplay_sessions.store.turns import LazyPath
from anyplay_sessions.wording import listed, shorten
from anyplay_widgets.common.background import spawn
from anyplay_widgets.common.controls import (
    STRETCH,
    ElidedLabel,
    Problem,
    add_key,
    column,
    link_button,
    push_button,
    row,
)
from anyplay_widgets.common.view_context import ViewContext
from anyplay_widgets.editors.expectation_form import ExpectationForm

# Tells of its progress, and gives points with their author.
Drafter = Callable[[Callable[[str], None]], Awaitable[tuple[tuple[str, ...], Origin]]]
_HINT = "An expectation only scores. The model never sees it."


def describe_expectation(expectation: Expectation) -> str:
    wanted = expectation.wanted
    pieces = [
        "" if wanted is None else listed(f"{n} × {modality.label}" for modality, n in wanted.items()) or "text only",
        "a dynamic answer" if DYNAMIC in expectation.answer else expectation.answer and f"answer {expectation.answer}",
        "a reference" if expectation.reference else "",
        "points" if expectation.points else "",
        "a grid" if expectation.grid else "",
    ]
    text = ", ".join(filter(None, pieces))
    return f"Expects {shorten(text, 36)}" if text else "Expectation"


def is_escape(event: QEvent) -> bool:
    """Also when Qt asks whether the key is free for the menu's Stop."""
    kinds = (QEvent.Type.ShortcutOverride, QEvent.Type.KeyPress)
    return event.type() in kinds and isinstance(event, QKeyEvent) and event.key() == Qt.Key.Key_Escape


class ExpectationEditor(QWidget):
    """An expectation's fields with Save and Cancel. `store` may raise, and the editor then stays open."""

    finished = Signal()

    def __init__(
        self,
        context: ViewContext,
        prompt: Parts,
        expectation: Expectation,
        earlier: LazyPath,
        store: Callable[[Expectation], object],
        drafter: Drafter,
    ) -> None:
        super().__init__()
        self._store, self._drafter, self._start = store, drafter, expectation
        self.form, self.problem = ExpectationForm(context), Problem()
        self._hint = ElidedLabel(_HINT, "muted", scale=0.9)
        self._draft_button = link_button("Draft points with a model", lambda: spawn(self, self._draft()))
        cancel, save = push_button("Cancel", self.finished.emit), push_button("Save", self.accept, "primary")
        cancel.setToolTip("Esc")
        save.setToolTip("Ctrl+Enter")
        buttons = row(self.form.proposal, self._draft_button, self._hint, STRETCH, cancel, save, spacing=10)
        self.setLayout(column(self.form, self.problem, buttons, margins=(0, 4)))
        self.form.show_prompt(prompt)
        self.form.show_earlier(earlier)
        self.form.show_expectation(expectation)
        self.form.add_keys(self)
        add_key(self, "Ctrl+Return; Ctrl+Enter", self.accept)
        self.form.submitted.connect(self.accept)
        self.form.refused.connect(self.problem.say)

    def accept(self) -> None:
        try:
            self.form.check()
            self._store(self.form.expectation())
        except AnyplayError as error:
            self.problem.say(str(error))
        else:
            self.finished.emit()

    def keep_edits(self) -> None:
        """Stores what was typed, when the user goes elsewhere without Save or Cancel."""
        if (expectation := self.form.expectation()) != self._start:
            self._store(expectation)

    def open_in_dialog(self, near: QWidget) -> None:
        dialog = QDialog(near.window())
        dialog.setWindowTitle("Expectation")
        dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        dialog.setLayout(column(self, STRETCH, margins=(16, 10)))
        dialog.setMinimumWidth(760)
        self.finished.connect(dialog.accept)
        dialog.open()

    def event(self, event: QEvent) -> bool:
        if not is_escape(event):
            return super().event(event)
        event.accept()
        if event.type() == QEvent.Type.KeyPress:
            self.finished.emit()
        return True

    async def _draft(self) -> None:
        """The points are only shown. Save accepts them."""
        self._draft_button.setEnabled(False)
        try:
            self.form.add_points(*await self._drafter(lambda activity: self._hint.setText(f"{activity}…")))
        except AnyplayError as error:
            self.problem.say(str(error))
        self._hint.setText(_HINT)
        self._draft_button.setEnabled(True)
