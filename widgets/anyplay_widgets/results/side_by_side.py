"""One turn of the grid in full: its prompt, and each run's reply beside it."""

from collections.abc import Callable, Sequence

from PySide6.QtWidgets import QFrame, QScrollArea, QSizePolicy, QWidget

from anyplay_sessions.dialogue import Reply, Turn
from anyplay_sessions.store.outline import Place
from anyplay_widgets.common.controls import STRETCH, ElidedLabel, Label, column, frame, push_button, row, tool_button
from anyplay_widgets.common.view_context import ViewContext
from anyplay_widgets.results.cells import reply_cell
from anyplay_widgets.transcript.expectation_view import ExpectationView
from anyplay_widgets.transcript.parts_view import PartsView

_NARROWEST_COLUMN = 200


class SideBySide(QFrame):
    """The panel under the grid, which leads on to the dialogue."""

    def __init__(self, context: ViewContext, open_dialogue: Callable[[], None], close: Callable[[], None]) -> None:
        super().__init__()
        self._context = context
        self._shown: object = None
        self._replies: list[QWidget] = []
        self._title = ElidedLabel(bold=True)
        self._area = QScrollArea(widgetResizable=True)
        self._area.setFrameShape(QFrame.Shape.NoFrame)
        self._area.setAccessibleName("Replies side by side")
        opening = push_button("Open the dialogue", open_dialogue)
        heading = row(self._title, STRETCH, opening, tool_button("close", "Close the replies", close))
        self.setLayout(column(heading, self._area, margins=(0, 6)))

    def show_turn(self, place: Place, turn: Turn, replies: Sequence[tuple[str, Reply]]) -> None:
        """Each reply comes after its run's name."""
        cells = [reply_cell(turn, reply) for _, reply in replies]
        if self._shown == (shown := (place, turn.expectation, replies, cells)):
            return  # building it anew would stop a player, and lose a selection
        self._shown = shown
        self._title.setText(f"Turn {place.number} of {place.title}")
        self._replies = []
        for (name, reply), cell in zip(replies, cells, strict=True):
            verdict = Label(f"{cell.heading}: {cell.remark}" if cell.remark else cell.heading, cell.tone, wrap=True)
            self._replies.append(_column("", name, verdict, PartsView(self._context, reply.parts)))
        expected = ExpectationView(self._context)
        prompt = _column("prompt", "Prompt", PartsView(self._context, turn.prompt.parts), expected)
        expected.show_expectation(turn.expectation)
        columns = row(spacing=0)
        for widget in (prompt, *self._replies):
            columns.addWidget(widget, 1)  # or one with an empty reply would be given no room
        self._area.setWidget(frame("", columns))


def _column(style: str, name: str, *widgets: QWidget) -> QWidget:
    widget = frame(style, column(ElidedLabel(name, bold=True), *widgets, STRETCH, margins=(9, 8)))
    widget.setMinimumWidth(_NARROWEST_COLUMN)
    widget.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)  # so all are equally wide
    return widget
