"""Where the next prompt is written."""

from collections.abc import Sequence

from PySide6.QtCore import QEvent, QObject, Signal, SignalInstance
from PySide6.QtWidgets import QApplication, QComboBox, QWidget

from anyplay_sessions.dialogue import AUTO, Draft, Expectation
from anyplay_sessions.errors import BadInput
from anyplay_sessions.parts import Media, Modality, Text
from anyplay_widgets.common.controls import (
    STRETCH,
    Label,
    Problem,
    add_key,
    column,
    frame,
    push_button,
    row,
    tool_button,
)
from anyplay_widgets.common.popups import menu_button
from anyplay_widgets.common.view_context import ViewContext
from anyplay_widgets.editors.expectation_editor import describe_expectation, is_escape
from anyplay_widgets.editors.expectation_form import ExpectationForm
from anyplay_widgets.editors.prompt_edit import PromptEdit
from anyplay_widgets.editors.recorder import RecorderDialog

_SHORTEST, _TALLEST = 44, 200


class Composer(QWidget):
    """The box under the transcript: the prompt, its attachments, expectation and mode, and Add, Send and Stop."""

    changed = Signal()
    send_requested = Signal()
    add_requested = Signal()  # the turn is to be stored, and not played
    stop_requested = Signal()

    def __init__(self, context: ViewContext) -> None:
        super().__init__()
        self._context = context
        self.edit = PromptEdit(context, enter_submits=True)
        self.edit.setObjectName("bare")
        self.edit.setAccessibleName("Prompt")
        self.edit.setPlaceholderText("Write a prompt. Drop or paste files between the words.")
        self.edit.setFixedHeight(_SHORTEST)
        self.form = ExpectationForm(context, folded=True)
        self.problem = Problem()
        self.warning = Label(tone="warning", scale=0.9, wrap=True)
        self.warning.hide()
        attach = tool_button("attach", "Attach files", self.edit.choose_files)
        record = tool_button("microphone", "Record", self.record)
        self._marker = menu_button("audio", "Mark as speech or music", self.edit.add_marking_actions)
        self._expectation_button = tool_button("expect", "Edit the expectation", self._fold_or_unfold, labelled=True)
        self._expectation_button.setCheckable(True)
        self._expectation_button.setToolTip("What the reply is scored against. The model never sees it. Ctrl+T")
        self._attaching = Label("Checking files…", "muted", scale=0.9)
        self.mode = QComboBox(sizeAdjustPolicy=QComboBox.SizeAdjustPolicy.AdjustToContents)
        self.mode.setAccessibleName("Mode")
        self.mode.setToolTip("What the model is told to make")
        self.send_button = push_button("Send", lambda: self._hand_over(self.send_requested), "primary")
        self.add_button = push_button("Add", self.add)
        self.add_button.setToolTip("Ctrl+Enter adds the turn without playing it.")
        self.stop_button = push_button("Stop", self.stop_requested.emit)
        editing = (attach, record, self._marker, self._expectation_button, self.form.proposal, self._attaching)
        tools = row(*editing, STRETCH, self.mode, self.stop_button, self.add_button, self.send_button)
        self._box = frame("composer", column(self.edit, self.form, tools, spacing=4, margins=(10, 8)))
        self.setLayout(column(self.problem, self.warning, self._box))
        self.setFocusProxy(self.edit)
        self.edit.installEventFilter(self)
        self.form.add_keys(self)
        add_key(self, "Ctrl+Return; Ctrl+Enter", self.add)
        self.edit.submitted.connect(self.send_button.click)
        self.edit.textChanged.connect(lambda: self.form.show_prompt(self.edit.parts()))
        self.form.submitted.connect(self.edit.setFocus)
        self.form.unfolded.connect(lambda: self._expectation_button.setChecked(True))
        self.form.refused.connect(self.problem.say)
        self.edit.refused.connect(self.problem.say)
        for signal in (
            self.edit.textChanged,
            self.edit.attaching_changed,
            self.form.changed,
            self.mode.currentIndexChanged,
        ):
            signal.connect(self._note_change)
        self.edit.document().documentLayout().documentSizeChanged.connect(self._grow)
        self.set_modes([AUTO])
        self.set_busy(False)
        self.form.show_prompt(())

    def draft(self) -> Draft:
        return Draft(self.edit.parts(), self.form.expectation(), self.mode.currentData() or AUTO)

    def set_draft(self, draft: Draft) -> None:
        self.problem.say("")
        self.edit.set_parts(draft.parts)
        self.mode.setCurrentIndex(max(0, self.mode.findData(draft.mode)))
        self.set_expectation(draft.expectation)

    def set_expectation(self, expectation: Expectation) -> None:
        self.form.show_expectation(expectation)

    def set_modes(self, modes: Sequence[str]) -> None:
        chosen = self.mode.currentData()
        self.mode.clear()
        self.mode.addItem("Auto" if AUTO in modes else "As expected", AUTO)
        for mode in modes:
            if mode != AUTO:
                self.mode.addItem(f"Force {mode}", mode)
        self.mode.setCurrentIndex(max(0, self.mode.findData(chosen)))

    def set_busy(self, busy: bool) -> None:
        if self.stop_button.hasFocus() and not busy:
            self.edit.setFocus()
        self.stop_button.setVisible(busy)
        self.send_button.setText("Queue" if busy else "Send")
        does = "queues the turn, to be played after this reply" if busy else "sends"
        self.send_button.setToolTip(f"Enter {does}. Shift+Enter starts a new line.")

    def add(self) -> None:
        self._hand_over(self.add_requested)

    def edit_expectation(self) -> None:
        """Goes to the expectation's fields, or folds them if the keyboard is there."""
        if self._is_in_form() and not self.form.folded:
            self._fold_or_unfold()
        else:
            self.form.go_to()

    def record(self) -> None:
        recorder = RecorderDialog(self, self._context.scratch)
        recorder.recorded.connect(lambda path, kind: self.edit.attach([path], kind))
        recorder.open()

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() in (QEvent.Type.FocusIn, QEvent.Type.FocusOut):
            self._box.setProperty("focused", event.type() == QEvent.Type.FocusIn)
            self._box.style().polish(self._box)
            self._box.update()
        return False

    def event(self, event: QEvent) -> bool:
        """In the expectation, Esc goes back to the prompt and stops no reply."""
        if not (is_escape(event) and self._is_in_form()):
            return super().event(event)
        event.accept()
        if event.type() == QEvent.Type.KeyPress:
            self.edit.setFocus()
        return True

    def _is_in_form(self) -> bool:
        return self.form.isAncestorOf(QApplication.focusWidget() or self)

    def _fold_or_unfold(self) -> None:
        if self.form.folded:
            self.form.go_to()
            return
        self.edit.setFocus()
        self.form.set_folded(True)
        self._expectation_button.setChecked(False)

    def _hand_over(self, request: SignalInstance) -> None:
        if not self.send_button.isEnabled():
            return
        try:
            self.form.check()
        except BadInput as error:
            self.problem.say(str(error))
        else:
            self.edit.setFocus()
            request.emit()

    def _note_change(self) -> None:
        parts = self.edit.parts()
        has_content = any(not isinstance(part, Text) or part.text.strip() for part in parts)
        self.send_button.setEnabled(has_content and not self.edit.attaching)
        self.add_button.setEnabled(self.send_button.isEnabled())
        self._attaching.setVisible(self.edit.attaching)
        self._marker.setVisible(any(isinstance(part, Media) and part.modality is Modality.AUDIO for part in parts))
        self._expectation_button.setText(describe_expectation(self.form.expectation()))
        self.changed.emit()

    def _grow(self) -> None:
        self.edit.setFixedHeight(max(_SHORTEST, min(_TALLEST, round(self.edit.document().size().height()) + 2)))
