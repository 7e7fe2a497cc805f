"""Where the next prompt is written."""

from collections.abc import Sequence

from PySide6.QtCore import QEvent, QObject, Signal
from PySide6.QtWidgets import QComboBox, QWidget

from anyplay_sessions.dialogue import AUTO, Draft, Expectation
from anyplay_sessions.parts import Media, Modality, Text
from anyplay_widgets.common.controls import STRETCH, Label, Problem, column, frame, push_button, row, tool_button
from anyplay_widgets.common.popups import menu_button
from anyplay_widgets.common.view_context import ViewContext
from anyplay_widgets.editors.expectation_editor import ExpectationEditor
from anyplay_widgets.editors.prompt_edit import PromptEdit
from anyplay_widgets.editors.recorder import RecorderDialog
from anyplay_widgets.transcript.turn_view import describe_expectation

_SHORTEST, _TALLEST = 44, 200


class Composer(QWidget):
    """The box under the transcript: the prompt, its attachments, expectation and mode, and Send or Stop."""

    changed = Signal()
    send_requested = Signal()
    stop_requested = Signal()

    def __init__(self, context: ViewContext) -> None:
        super().__init__()
        self._context = context
        self._expectation = Expectation()
        self._busy = False
        self.earlier: Sequence[str] = ()  # the ids of the session's prompts
        self.edit = PromptEdit(context, enter_submits=True)
        self.edit.setObjectName("bare")
        self.edit.setAccessibleName("Prompt")
        self.edit.setPlaceholderText("Write a prompt. Drop or paste files between the words.")
        self.edit.setFixedHeight(_SHORTEST)
        self.problem = Problem()
        self.warning = Label(tone="warning", scale=0.9, wrap=True)
        self.warning.hide()
        attach = tool_button("attach", "Attach files", self.edit.choose_files)
        record = tool_button("microphone", "Record", self.record)
        self._marker = menu_button("audio", "Mark as speech or music", self.edit.add_marking_actions)
        self._expectation_button = tool_button("expect", "Edit the expectation", self.edit_expectation, labelled=True)
        self._attaching = Label("Checking files…", "muted", scale=0.9)
        self.mode = QComboBox(sizeAdjustPolicy=QComboBox.SizeAdjustPolicy.AdjustToContents)
        self.mode.setAccessibleName("Mode")
        self.mode.setToolTip("What the model is told to make")
        self.send_button = push_button("Send", self._send, "primary")
        self.send_button.setToolTip("Enter sends. Shift+Enter starts a new line.")
        self.stop_button = push_button("Stop", self.stop_requested.emit)
        editing = (attach, record, self._marker, self._expectation_button, self._attaching)
        tools = row(*editing, STRETCH, self.mode, self.stop_button, self.send_button)
        self._box = frame("composer", column(self.edit, tools, spacing=4, margins=(10, 8)))
        self.setLayout(column(self.problem, self.warning, self._box))
        self.setFocusProxy(self.edit)
        self.edit.installEventFilter(self)
        self.edit.submitted.connect(self._send)
        self.edit.refused.connect(self.problem.say)
        for signal in (self.edit.textChanged, self.edit.attaching_changed, self.mode.currentIndexChanged):
            signal.connect(self._note_change)
        self.edit.document().documentLayout().documentSizeChanged.connect(self._grow)
        self.set_modes([AUTO])
        self.set_busy(False)

    def draft(self) -> Draft:
        return Draft(self.edit.parts(), self._expectation, self.mode.currentData() or AUTO)

    def set_draft(self, draft: Draft) -> None:
        self.problem.say("")
        self.edit.set_parts(draft.parts)
        self.mode.setCurrentIndex(max(0, self.mode.findData(draft.mode)))
        self.set_expectation(draft.expectation)

    def set_expectation(self, expectation: Expectation) -> None:
        self._expectation = expectation
        self._note_change()

    def set_modes(self, modes: Sequence[str]) -> None:
        chosen = self.mode.currentData()
        self.mode.clear()
        self.mode.addItem("Auto" if AUTO in modes else "As expected", AUTO)
        for mode in modes:
            if mode != AUTO:
                self.mode.addItem(f"Force {mode}", mode)
        self.mode.setCurrentIndex(max(0, self.mode.findData(chosen)))

    def set_busy(self, busy: bool) -> None:
        self._busy = busy
        if self.send_button.hasFocus() or self.stop_button.hasFocus():
            self.edit.setFocus()
        self.stop_button.setVisible(busy)
        self.send_button.setHidden(busy)

    def edit_expectation(self) -> None:
        editor = ExpectationEditor(self, self._context, self._expectation, self.earlier)
        editor.saved.connect(self.set_expectation)
        editor.open()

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

    def _send(self) -> None:
        if self.send_button.isEnabled() and not self._busy:
            self.send_requested.emit()

    def _note_change(self) -> None:
        parts = self.edit.parts()
        has_content = any(not isinstance(part, Text) or part.text.strip() for part in parts)
        self.send_button.setEnabled(has_content and not self.edit.attaching)
        self._attaching.setVisible(self.edit.attaching)
        self._marker.setVisible(any(isinstance(part, Media) and part.modality is Modality.AUDIO for part in parts))
        self._expectation_button.setText(describe_expectation(self._expectation))
        self.changed.emit()

    def _grow(self) -> None:
        self.edit.setFixedHeight(max(_SHORTEST, min(_TALLEST, round(self.edit.document().size().height()) + 2)))
