"""Edits what a prompt should get."""

from msgspec.structs import replace
from PySide6.QtCore import Signal
from PySide6.QtWidgets import QCheckBox, QGridLayout, QLineEdit, QPlainTextEdit, QSpinBox, QWidget

from anyplay_sessions.dialogue import MAX_WANTED, Expectation, checked_answer
from anyplay_sessions.errors import BadInput
from anyplay_sessions.parts import Modality
from anyplay_sessions.splitting import tidy_prompt
from anyplay_sessions.wording import encodable
from anyplay_widgets.controls import STRETCH, Dialog, Label, Problem, column, frame, row, tool_button
from anyplay_widgets.prompt_edit import PromptEdit
from anyplay_widgets.stage import Stage


def _hint(text: str) -> Label:
    return Label(text, "muted", scale=0.9, wrap=True)


class ExpectationEditor(Dialog):
    saved = Signal(object)

    def __init__(self, near: QWidget, stage: Stage, expectation: Expectation, field: str = "") -> None:
        super().__init__(near, "Expectation", "Save")
        self._original = expectation
        self.counted = QCheckBox("Wanted outputs")
        self.counted.setFont(Label(bold=True).font())
        self.counted.setChecked(expectation.wanted is not None or field == "wanted")
        self.counts = {modality: QSpinBox(maximum=MAX_WANTED) for modality in Modality if modality is not Modality.TEXT}
        grid = QGridLayout()
        grid.setContentsMargins(0, 0, 0, 0)
        for index, (modality, box) in enumerate(self.counts.items()):
            name = modality.label[0].upper() + modality.label[1:]
            box.setValue((expectation.wanted_counts() or {}).get(modality, 0))
            box.setAccessibleName(f"{name} outputs wanted")
            grid.addWidget(Label(name, scale=0.9), 0, index)
            grid.addWidget(box, 1, index)
        counts = frame("", grid)
        counts.setEnabled(self.counted.isChecked())
        self.counted.toggled.connect(counts.setEnabled)
        self.answer = QLineEdit(expectation.answer, placeholderText="B, or A,C for several")
        self.answer.setAccessibleName("Multiple-choice answer")
        self.reference = PromptEdit(stage, enter_submits=False)
        self.reference.setAccessibleName("Reference answer")
        self.reference.set_parts(expectation.reference)
        self.points = QPlainTextEdit(
            "\n".join(expectation.points), tabChangesFocus=True, placeholderText="One on each line"
        )
        self.points.setAccessibleName("Evaluation points")
        self.problem = Problem()
        self.reference.refused.connect(self.problem.say)
        self.reference.attaching_changed.connect(lambda: self.accept_button.setDisabled(self.reference.attaching))
        attach = tool_button("attach", "Attach to the reference", self.reference.choose_files)
        self.fill(
            _hint("An expectation only scores. The model never sees it."),
            column(
                self.counted,
                counts,
                _hint("For StS and LeS. All zeros means text only. Unticked, the reference is counted."),
                spacing=4,
            ),
            column(Label("Multiple-choice answer", bold=True), self.answer, spacing=4),
            column(row(Label("Reference answer", bold=True), STRETCH, attach), self.reference, spacing=2),
            column(Label("Evaluation points", bold=True), self.points, spacing=4),
            self.problem,
        )
        self.resize(560, 540)
        {"answer": self.answer, "wanted": self.counts[Modality.IMAGE]}.get(field, self.counted).setFocus()

    def accept(self) -> None:
        try:
            answer = checked_answer(encodable(self.answer.text()))
        except BadInput as error:
            self.problem.say(str(error))
            self.answer.setFocus()
            return
        wanted = {modality: box.value() for modality, box in self.counts.items() if box.value()}
        points = tuple(line.strip() for line in encodable(self.points.toPlainText()).split("\n") if line.strip())
        self.saved.emit(
            replace(
                self._original,
                wanted=wanted if self.counted.isChecked() else None,
                answer=answer,
                reference=tidy_prompt(self.reference.parts()),
                points=points,
            )
        )
        super().accept()
