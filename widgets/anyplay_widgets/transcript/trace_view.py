"""A reply's steps, as a foldable list that grows while the model works."""

from collections.abc import Sequence

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QWidget

from anyplay_sessions.dialogue import TraceStep
from anyplay_sessions.wording import count
from anyplay_widgets.common.controls import STRETCH, Label, clear, column, frame, row, tool_button
from anyplay_widgets.common.icons import icon
from anyplay_widgets.common.view_context import ViewContext
from anyplay_widgets.transcript.parts_view import PartsView

_DETAIL_CHARACTERS = 700


class TraceView(QWidget):
    """The list of steps. It is open while the reply runs and folded afterwards, unless the user has chosen."""

    def __init__(self, context: ViewContext) -> None:
        super().__init__()
        self._context = context
        self._steps: Sequence[TraceStep] = ()
        self._running = False
        self._chosen: bool | None = None
        self.toggle = tool_button("forward", "Steps", self._flip, labelled=True)
        self._list = column(spacing=5, margins=(10, 8))
        self._card = frame("card", self._list)
        self.setLayout(column(row(self.toggle, STRETCH), self._card, spacing=2))

    def show_steps(self, steps: Sequence[TraceStep], *, running: bool) -> None:
        self._steps, self._running = steps, running
        # A lone step with no parts only says where the model runs, which Inspect tells.
        self.setHidden(len(steps) < 2 and not any(step.parts for step in steps))
        self.toggle.setText(count(len(steps), "step"))
        self.toggle.setIcon(icon("down" if self._is_open() else "forward"))
        self._card.setHidden(not self._is_open())
        if not self._is_open():
            clear(self._list)
            return
        for step in steps[self._list.count() :]:
            self._list.addWidget(_entry(self._context, step))

    def _is_open(self) -> bool:
        return self._running if self._chosen is None else self._chosen

    def _flip(self) -> None:
        self._chosen = not self._is_open()
        self.show_steps(self._steps, running=self._running)


def _entry(context: ViewContext, step: TraceStep) -> QWidget:
    time = Label(f"{step.at:.1f} s", "muted", scale=0.85)
    time.setFixedWidth(time.fontMetrics().horizontalAdvance("000.0 s"))
    time.setAlignment(Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignTop)
    lines: list[QWidget] = [Label(step.title, scale=0.9, wrap=True)]
    if step.detail:
        rest = "… (Inspect has the rest)" if len(step.detail) > _DETAIL_CHARACTERS else ""
        lines.append(detail := Label(step.detail[:_DETAIL_CHARACTERS] + rest, "muted", scale=0.85, wrap=True))
        detail.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
    if step.parts:
        lines.append(PartsView(context, step.parts))
    layout = row(time, spacing=10)
    layout.addLayout(column(*lines, spacing=0), 1)
    return frame("", layout)
