"""One reply under review, between the dialogue that led to it and what was expected. No model is named."""

from collections.abc import Sequence

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QFrame, QScrollArea, QWidget

from anyplay.engine.review import exchange_seen, markable_points
from anyplay_sessions.dialogue import DYNAMIC, Expectation, Reply, Turn
from anyplay_sessions.metrics import TOP_POINT
from anyplay_sessions.parts import Parts, Text, anonymous, described_outputs
from anyplay_sessions.store.library import Library
from anyplay_widgets.common.controls import STRETCH, Item, Label, column, frame, row
from anyplay_widgets.common.view_context import ViewContext
from anyplay_widgets.common.virtual_list import MARGIN, VirtualList
from anyplay_widgets.transcript.parts_view import PartsView


def _heading(text: str) -> Label:
    return Label(text, "muted", scale=0.9, bold=True)


class _Dialogue(VirtualList):
    """The history that the reply's model was given, and last the prompt."""

    def __init__(self, context: ViewContext, library: Library, reply: Reply) -> None:
        super().__init__()
        self.setAccessibleName("Dialogue")
        self._context, self._reply = context, reply
        self._path = library.lazy_path(reply.session_id, reply.prompt_id)
        self._record = library.record(reply.id, with_given=False)
        self.reset(len(self._path))

    def build(self, index: int) -> QWidget:
        turn, blocks = self._path[index], []
        if index == 0 and self._record.system_prompt:
            blocks.append(self._block("card", "System prompt", (Text(self._record.system_prompt),)))
        if turn.prompt.id == self._reply.prompt_id:
            blocks.append(self._block("prompt", f"The prompt, turn {index + 1}", turn.prompt.parts))
        else:
            exchange = exchange_seen(turn, self._reply, self._record.saw)
            blocks.append(self._block("card", f"Turn {index + 1}", exchange.prompt))
            blocks.append(self._block("", "Its reply" if exchange.reply else "No reply", exchange.reply))
        return frame("", column(*blocks, spacing=2, margins=(0, 3)))

    def _block(self, style: str, title: str, parts: Parts) -> QWidget:
        heading = Label(title, "muted", scale=0.85)
        return frame(style, column(heading, PartsView(self._context, parts), spacing=2, margins=(12, 8)))


class Sheet(QWidget):
    """Three columns: the dialogue, the reply and the expectation."""

    def __init__(self, context: ViewContext, library: Library, turn: Turn, reply: Reply) -> None:
        super().__init__()
        self.reply_id = reply.id
        self._marks = [Label(bold=True) for _ in markable_points(turn)]
        self.parts = PartsView(context, anonymous(reply.parts)) if reply.parts else Label("It is empty.", "muted")
        self._expected = _scrolling("Expected", *self._expectation(context, turn.expectation))
        columns = {
            "Dialogue": (_Dialogue(context, library, reply), 4),
            "Reply": (_scrolling("Reply", frame("card", column(self.parts, margins=(12, 10)))), 5),
            "Expected": (self._expected, 3),
        }
        layout = row(spacing=0)
        for title, (body, share) in columns.items():
            layout.addLayout(column(row(_heading(title), margins=(MARGIN, 0)), body), share)
        self.setLayout(layout)

    def show_marks(self, marks: Sequence[int]) -> None:
        for place, label in enumerate(self._marks):
            label.setText(str(marks[place]) if place < len(marks) else "▸" if place == len(marks) else "·")
        if 0 < len(marks) < len(self._marks):
            self._expected.ensureWidgetVisible(self._marks[len(marks)])

    def _expectation(self, context: ViewContext, expectation: Expectation) -> list[Item]:
        answer = expectation.answer.replace(DYNAMIC, " whichever options are true of what the model drew")
        rows = "\n".join("  ".join(expectation.grid[start : start + 3]) for start in (0, 3, 6)).strip()
        facts = {
            "Outputs": "" if expectation.wanted is None else described_outputs(expectation.wanted_counts() or {}),
            "Answer": answer.replace("+", " and").strip(),
            "Grid: 0 is empty, 1 filled, r red, g green": rows,
        }
        items: list[Item] = [_titled(title, Label(text, wrap=True)) for title, text in facts.items() if text]
        if expectation.reference:
            items.append(_titled("Reference", PartsView(context, anonymous(expectation.reference))))
        if self._marks:
            lines = []
            for mark, point in zip(self._marks, expectation.points, strict=True):
                mark.setFixedWidth(16)
                mark.setAlignment(Qt.AlignmentFlag.AlignTop)
                lines.append(row(mark, Label(point, wrap=True), spacing=2))
            items.append(_titled(f"Points, each from 0 to {TOP_POINT}", column(*lines)))
        return items


def _titled(title: str, body: Item) -> Item:
    return column(Label(title, "muted", scale=0.85, wrap=True), body, spacing=3)


def _scrolling(name: str, *items: Item) -> QScrollArea:
    area = QScrollArea(widgetResizable=True)
    area.setAccessibleName(name)
    area.setFrameShape(QFrame.Shape.NoFrame)
    area.setWidget(frame("", column(*items, STRETCH, spacing=14, margins=(MARGIN, 3))))
    return area
