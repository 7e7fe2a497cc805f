"""The Candidate dialog."""

from collections.abc import Callable

from msgspec.structs import replace
from PySide6.QtWidgets import QComboBox, QLineEdit, QListWidget, QPlainTextEdit, QSpinBox, QWidget

from anyplay.app.job_dialog import in_library
from anyplay_sessions.checklist import Line, checklist
from anyplay_sessions.dialogue import Candidate, Turn, new_id
from anyplay_sessions.formats.samples import current_path
from anyplay_sessions.labels import read_labels, with_labels
from anyplay_sessions.parts import text_of
from anyplay_sessions.store.library import Library
from anyplay_sessions.wording import encodable, shorten
from anyplay_widgets.common.background import Refresher
from anyplay_widgets.common.controls import STRETCH, Dialog, Label, column, push_button, row
from anyplay_widgets.editors.checklist_view import ChecklistView
from anyplay_widgets.editors.expectation_editor import describe_expectation
from anyplay_widgets.editors.labels_form import LabelsForm

_TURNS_LISTED = 200


class CandidateDialog(Dialog):
    """Labels a session as a benchmark sample, beside a list of what each export format still lacks."""

    def __init__(
        self, near: QWidget, library: Library, session_id: str, edit_turn: Callable[[Turn, QWidget], None]
    ) -> None:
        super().__init__(near, "Candidate", "Save")
        self._library, self._edit_turn = library, edit_turn
        self._new_candidate = replace(current_path(library, session_id), id=new_id())
        self._stored = library.candidates(session_id)
        self._edited = {each.id: each for each in (*self._stored, self._new_candidate)}
        self._shown = self._new_candidate
        self._turn_ids: list[str] = []
        self.choice = QComboBox()
        for candidate in self._stored:
            self.choice.addItem(shorten(candidate.name, 40), candidate.id)
        self.choice.addItem("A new one, of the current path", self._new_candidate.id)
        self.name, self.last_turn = QLineEdit(), QSpinBox(minimum=1)
        self.system_prompt = QPlainTextEdit(tabChangesFocus=True, placeholderText="None")
        self.system_prompt.setMaximumHeight(60)
        self.form = LabelsForm()
        fields = {"Candidate": self.choice, "Name": self.name, "Last turn": self.last_turn}
        for place, (name, field) in enumerate((fields | {"System prompt": self.system_prompt}).items()):
            field.setAccessibleName(name)
            self.form.rows.insertRow(place, Label(name), field)
        self.turns = QListWidget()
        self.turns.setAccessibleName("Turns")
        self.turns.itemActivated.connect(self._edit_selected)
        self.checklist = ChecklistView()
        self.checklist.followed.connect(self._follow)
        heading = row(Label("Turns", bold=True), STRETCH, push_button("Edit Expectation…", self._edit_selected))
        right = column(heading, self.turns, Label("Checklist", bold=True), self.checklist)
        right.setStretch(1, 2)
        right.setStretch(3, 3)
        self._remove = push_button("Remove Candidate", self._remove_shown)
        self.buttons.addButton(self._remove, self.buttons.ButtonRole.ResetRole)
        sides = row(self.form, spacing=18)
        sides.addLayout(right, 1)
        self.fill(sides)
        self.resize(1040, 640)
        self._refresher = Refresher(self, self._show_checklist, lambda error: self.checklist.say(str(error)))
        self._show(self._edited[self.choice.currentData()])
        self.choice.activated.connect(self._switch)
        for signal in (self.form.changed, self.last_turn.valueChanged, self.system_prompt.textChanged):
            signal.connect(lambda: self._refresher.request())

    def candidate(self) -> Candidate:
        return replace(
            self._shown,
            name=encodable(self.name.text().strip()) or self._new_candidate.name,
            head_id=self._turn_ids[self.last_turn.value() - 1],
            system_prompt=encodable(self.system_prompt.toPlainText()),
            labels=with_labels(self._shown.labels, self.form.labels()),
        )

    def show_turns(self) -> None:
        selected = self.turns.currentRow()
        self.turns.clear()
        for number, turn in enumerate(self._library.turns(self._turn_ids[:_TURNS_LISTED]), 1):
            expects = describe_expectation(turn.expectation).replace("Expectation", "No expectation")
            self.turns.addItem(f"{number}. {shorten(text_of(turn.prompt.parts), 60)}\n     {expects}")
        self.turns.setCurrentRow(max(0, min(selected, self.turns.count() - 1)))
        self._refresher.request()

    def accept(self) -> None:
        shown = self.candidate()
        with self._library.atomic():
            for candidate in (self._edited | {shown.id: shown}).values():
                if candidate is shown or candidate not in (*self._stored, self._new_candidate):
                    self._library.save_candidate(candidate)
        super().accept()

    def _show(self, candidate: Candidate) -> None:
        self._shown, own = candidate, self._library.path_ids(candidate.session_id, candidate.head_id)
        current = self._library.path_ids(candidate.session_id)
        self._turn_ids = current if candidate.head_id in current else own
        self.name.setText(candidate.name)
        self.name.setCursorPosition(0)
        self.last_turn.setMaximum(len(self._turn_ids))
        self.last_turn.setValue(len(own))
        self.system_prompt.setPlainText(candidate.system_prompt)
        self.form.show_labels(read_labels(candidate.labels))
        self._remove.setEnabled(candidate.id != self._new_candidate.id)
        self.show_turns()

    def _switch(self) -> None:
        self._edited[self._shown.id] = self.candidate()
        self._show(self._edited[self.choice.currentData()])

    def _remove_shown(self) -> None:
        self._library.remove_candidate(self._shown.id)
        del self._edited[self._shown.id]
        self.choice.removeItem(self.choice.currentIndex())
        self._show(self._edited[self.choice.currentData()])

    def _edit_selected(self) -> None:
        self._edit_turn(self._library.turn(self._turn_ids[self.turns.currentRow()]), self)

    def _follow(self, line: Line) -> None:
        if line.turn:
            self.turns.setCurrentRow(line.turn - 1)
            self._edit_turn(self._library.turn(line.turn_id), self)
        else:
            self.form.focus_first_gap()

    async def _show_checklist(self) -> None:
        candidate = self.candidate()
        lists = await in_library(self._library.folder, lambda library, tick: checklist(library, candidate))
        self.checklist.show_lines(lists)
