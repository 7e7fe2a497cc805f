"""One turn: the prompt, and a column for each run that played it."""

from collections.abc import Mapping

from PySide6.QtCore import Qt
from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import QWidget

from anyplay_sessions.dialogue import Turn
from anyplay_sessions.wording import count, listed
from anyplay_widgets.common.controls import STRETCH, ElidedLabel, Label, column, frame, link_button, row, tool_button
from anyplay_widgets.common.stepper import Stepper
from anyplay_widgets.common.view_context import ViewContext
from anyplay_widgets.editors.expectation_editor import describe_expectation
from anyplay_widgets.transcript.columns import Column, ColumnOrder
from anyplay_widgets.transcript.expectation_view import ExpectationView
from anyplay_widgets.transcript.parts_view import PartsView
from anyplay_widgets.transcript.reply_view import ReplyView, TurnRequests, copy_parts
from anyplay_widgets.transcript.turn_handle import TurnHandle
from anyplay_widgets.transcript.vote_bar import VoteBar

_NARROWEST_COLUMN = 230


class TurnView(QWidget):
    """A prompt with its replies side by side, and the vote on them."""

    def __init__(
        self, context: ViewContext, requests: TurnRequests, turn: Turn, places: Mapping[str, int], order: ColumnOrder
    ) -> None:
        """`places` says where each prompt of the dialogue stands."""
        super().__init__()
        self._places, number = places, places[turn.prompt.id] + 1
        self._context, self._requests, self.turn, self.order = context, requests, turn, order
        self.replies: dict[str, ReplyView] = {}  # those in sight
        self._columns: list[Column] = []
        self._arrangement: object = None
        self._hidden = False
        self.setAccessibleName(f"Turn {number}")
        self._branches = Stepper("branch")
        self._branches.chosen.connect(requests.branch)
        self._expectation = tool_button(
            "expect", "Edit the expectation", lambda: requests.expectation.emit(self.turn, ""), labelled=True
        )
        copy = tool_button("copy", "Copy the prompt", lambda: copy_parts(context, self.turn.prompt.parts))
        self.handle = TurnHandle(requests, lambda: self.turn)
        self.handle.focus_changed.connect(self._mark)
        header = row(
            Label("You", bold=True),
            Label(f"turn {number}", "muted", scale=0.9),
            self._branches,
            STRETCH,
            self._expectation,
            tool_button("edit", "Edit the prompt", lambda: requests.edit.emit(self.turn)),
            copy,
            self.handle,
        )
        header.setAlignment(Qt.AlignmentFlag.AlignTop)
        self.prompt = PartsView(context, turn.prompt.parts)
        self.expected = ExpectationView(context)
        self._expected_frame, self._editing = frame("", column(self.expected)), column()
        inside = column(header, self.prompt, self._expected_frame, self._editing, spacing=2)
        inside.setContentsMargins(12, 6, 8, 11)
        self._lines = column(spacing=10)
        self._absent = ElidedLabel(tone="muted", scale=0.9)
        self._play = link_button("Play up to here", lambda: requests.catch_up.emit(self.turn))
        self._unplayed = frame("", row(self._absent, self._play, STRETCH, margins=(12, 0)))
        self._votes = VoteBar(requests)
        self._left_out = ElidedLabel(tone="muted", scale=0.9)
        self._left_out.setContentsMargins(12, 0, 12, 0)
        self._card = frame("prompt", inside)
        items = (self._card, self._lines, self._unplayed, self._left_out, self._votes)
        self.setLayout(column(*items, spacing=10, margins=(0, 10)))
        self.show_turn(turn)

    def show_turn(self, turn: Turn) -> None:
        self.turn, hidden, self._columns = turn, self.order.hides(turn), self.order.columns(turn)
        shown = {name: reply for name, reply in self._columns if reply}
        self.expected.show_expectation(turn.expectation, self._places)
        self._expectation.setText(describe_expectation(turn.expectation))
        self._branches.show_place(turn.siblings, turn.prompt.id)
        old, self.replies = self.replies, {}
        for name, reply in shown.items():
            if reply.id in old and hidden == self._hidden:
                (view := old.pop(reply.id)).show_turn(turn, reply)
            else:
                view = ReplyView(self._context, self._requests, turn, reply, hidden=hidden)
            self.replies[reply.id] = view
            view.name.setText(f"Model {name}" if hidden else name)
        for widget in (each for view in old.values() for each in (view.side, view)):
            widget.hide()
            widget.deleteLater()
        self._hidden = hidden
        if not hidden:
            self._requests.revealed.emit(list(self.replies))
        self._arrange()
        self._votes.show_turn(turn, shown, hidden=hidden)
        self._note_missing(hidden)

    def show_queued(self, queued: bool) -> None:
        self._note_missing(self._hidden)
        self._play.setHidden(queued)
        if queued:
            self._absent.setText("Queued. It is played after the turns above.")

    def show_editor(self, editor: QWidget | None) -> None:
        """It stands in place of the expectation's lines."""
        self._expected_frame.setHidden(bool(editor))
        if editor:
            self._editing.addWidget(editor)
            editor.show()

    def _mark(self, focused: bool) -> None:
        self._card.setProperty("focused", focused)
        self._card.style().polish(self._card)
        self._card.update()

    def _note_missing(self, hidden: bool) -> None:
        replies, models = self.turn.replies, self.order.models
        absent = [model for model in models if all(reply.run.model != model for reply in replies)]
        whose = count(len(absent), "model") if hidden else listed(absent)
        self._absent.setText(f"No reply yet from {whose}." if replies else "No reply yet.")
        self._unplayed.setHidden(bool(replies) and (not absent or len(models) < 2))
        left_out = {reply.run.id for reply in replies if reply.run.id in self.order.hidden_runs}
        self._left_out.say(f"{count(len(left_out), 'hidden run')} not shown." if left_out else "")

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._arrange()

    def _arrange(self) -> None:
        """Columns that do not fit side by side go on in further lines."""
        views = [self.replies[reply.id] if reply else None for _, reply in self._columns]
        lines = -(-len(views) // max(1, self.width() // _NARROWEST_COLUMN))
        per_line = -(-len(views) // lines) if views else 1
        if self._arrangement != (views, per_line):
            self._arrangement = (views, per_line)
            self._lay_out(views, per_line)
        for view in self.replies.values():
            view.arrange_for(self.width(), alone=per_line == 1)

    def _lay_out(self, views: list[ReplyView | None], per_line: int) -> None:
        while (item := self._lines.takeAt(0)) and (old := item.layout()):
            # `takeAt` would leave a widget's item alive, and its next item would then never hear of a new height.
            for place in reversed(range(old.count())):
                if (inner := old.itemAt(place)) and (placed := inner.widget()):
                    old.removeWidget(placed)
            old.deleteLater()
        for start in range(0, len(views), per_line):
            group: list[QWidget | None] = [*views[start : start + per_line]]
            sides: list[QWidget | None] = [view.side if view else None for view in views[start : start + per_line]]
            for widgets in (group, sides) if per_line > 1 and not self._hidden else (group,):
                self._lines.addLayout(line := row(spacing=0))
                for widget in widgets:
                    if widget:
                        line.addWidget(widget, 1)
                    else:
                        line.addStretch(1)
                if spare := per_line - len(widgets):
                    line.addStretch(spare)
