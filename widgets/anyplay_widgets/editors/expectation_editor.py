"""Edits what a prompt should get."""

from collections.abc import Awaitable, Callable, Sequence

from msgspec.structs import replace
from PySide6.QtCore import Signal
from PySide6.QtWidgets import QCheckBox, QGridLayout, QLineEdit, QPlainTextEdit, QSpinBox, QWidget

from anyplay_sessions.dialogue import (
    MAX_WANTED,
    Expectation,
    Origin,
    checked_answer,
    checked_grid,
    checked_links,
    written_links,
)
from anyplay_sessions.errors import AnyplayError, BadInput
from anyplay_sessions.parts import Modality
from anyplay_sessions.splitting import tidy_prompt
from anyplay_sessions.wording import encodable
from anyplay_widgets.common.background import spawn
from anyplay_widgets.common.controls import (
    STRETCH,
    Dialog,
    ElidedLabel,
    Label,
    Problem,
    column,
    frame,
    link_button,
    row,
    tool_button,
)
from anyplay_widgets.common.view_context import ViewContext
from anyplay_widgets.editors.prompt_edit import PromptEdit

# Tells of its progress, and gives points with their author.
Drafter = Callable[[Callable[[str], None]], Awaitable[tuple[tuple[str, ...], Origin]]]


def _hint(text: str) -> Label:
    return Label(text, "muted", scale=0.9, wrap=True)


def _origin(origin: Origin | None) -> str:
    edited = ", and edited" if origin and origin.edited else ""
    return f"written by {origin.model}{edited}" if origin else ""


class ExpectationEditor(Dialog):
    """The dialog for a prompt's wanted outputs, answer, reference and evaluation points."""

    saved = Signal(object)

    def __init__(
        self,
        near: QWidget,
        context: ViewContext,
        expectation: Expectation,
        earlier: Sequence[str],
        field: str = "",
        drafter: Drafter | None = None,
    ) -> None:
        """`earlier` holds the ids of the prompts ahead of this one."""
        super().__init__(near, "Expectation", "Save")
        self._earlier, self._old, self._drafter = earlier, expectation, drafter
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
        self.answer = QLineEdit(expectation.answer, placeholderText="B, or A,C for several, or <DYNAMIC>")
        self.answer.setAccessibleName("Multiple-choice answer")
        self.reference = PromptEdit(context, enter_submits=False)
        self.reference.setAccessibleName("Reference answer")
        self.reference.set_parts(expectation.reference)
        self._reference_as_shown = self.reference.parts()
        self._points_origin = ElidedLabel(_origin(expectation.points_from), "muted", scale=0.9)
        self._draft_button = link_button("Draft with a model", lambda: spawn(self, self._draft()))
        self.points = QPlainTextEdit(tabChangesFocus=True, placeholderText="One on each line")
        self.points.setPlainText("\n".join(expectation.points))
        self.points.setAccessibleName("Evaluation points")
        deciding = (str(earlier.index(key) + 1) for key in expectation.dynamic_from if key in earlier)
        self.deciding = QLineEdit(", ".join(deciding), placeholderText="The last that drew")
        self.links = QLineEdit(written_links(expectation.links, earlier), placeholderText="1:input, 2:output")
        self.grid = QLineEdit(expectation.grid, placeholderText="gr0/000/100")
        extras = []
        lines = {"Linked images": self.links, "Turns that decide <DYNAMIC>": self.deciding, "3 × 3 grid": self.grid}
        for name, line in lines.items():
            line.setAccessibleName(name)
            extras.append(column(Label(name, scale=0.9), line, spacing=2))
        self.problem = Problem()
        self.reference.refused.connect(self.problem.say)
        self.reference.attaching_changed.connect(lambda: self.accept_button.setDisabled(self.reference.attaching))
        attach = tool_button("attach", "Attach to the reference", self.reference.choose_files)
        source = ElidedLabel(_origin(expectation.reference_from), "muted", scale=0.9)
        counting = _hint("For StS and LeS. All zeros means text only. Unticked, the reference is counted.")
        points_header = row(Label("Evaluation points", bold=True), self._points_origin, STRETCH, self._draft_button)
        self.fill(
            _hint("An expectation only scores. The model never sees it."),
            column(self.counted, counts, counting, spacing=4),
            column(Label("Multiple-choice answer", bold=True), self.answer, spacing=4),
            column(row(Label("Reference answer", bold=True), source, STRETCH, attach), self.reference, spacing=2),
            column(points_header, self.points, spacing=4),
            row(*extras, spacing=10),
            self.problem,
        )
        self._draft_button.setHidden(drafter is None)
        self.resize(620, 600)
        fields = {"answer": self.answer, "wanted": self.counts[Modality.IMAGE], "reference": self.reference}
        fields.get(field, self.counted).setFocus()

    async def _draft(self) -> None:
        """The points are only shown. Save accepts them."""
        assert self._drafter
        self._draft_button.setEnabled(False)
        try:
            points, origin = await self._drafter(lambda activity: self._points_origin.setText(f"{activity}…"))
        except AnyplayError as error:
            self.problem.say(str(error))
        else:
            self._old = replace(self._old, points=points, points_from=origin)
            self.points.appendPlainText("\n".join(points))
        self._points_origin.setText(_origin(self._old.points_from))
        self._draft_button.setEnabled(True)

    def accept(self) -> None:
        try:
            answer = checked_answer(encodable(self.answer.text()))
            links = checked_links(encodable(self.links.text()), self._earlier)
            grid = checked_grid(encodable(self.grid.text()))
            turns = encodable(self.deciding.text()).replace(",", " ").split()
            deciding = checked_links(" ".join(f"{turn}:output" for turn in turns), self._earlier)
        except BadInput as error:
            self.problem.say(str(error))
            return
        wanted: dict[Modality, int] = {modality: box.value() for modality, box in self.counts.items() if box.value()}
        points = tuple(line.strip() for line in encodable(self.points.toPlainText()).split("\n") if line.strip())
        shown = self.reference.parts()
        edited = Expectation(
            wanted=wanted if self.counted.isChecked() else None,
            answer=answer,
            reference=self._old.reference if shown == self._reference_as_shown else tidy_prompt(shown),
            points=points,
            dynamic_from=tuple(link.prompt_id for link in deciding),
            links=links,
            grid=grid,
        )
        self.saved.emit(edited.succeeding(self._old))
        super().accept()
