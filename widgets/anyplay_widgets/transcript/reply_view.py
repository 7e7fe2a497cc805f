"""One reply with its scores."""

import time

from msgspec.structs import replace
from PySide6.QtCore import QObject, QTimer, Signal
from PySide6.QtGui import QGuiApplication
from PySide6.QtWidgets import QBoxLayout, QProgressBar, QSizePolicy, QWidget

from anyplay_sessions.blindness import names_itself
from anyplay_sessions.dialogue import AUTO, Reply, Status, Timings, Turn
from anyplay_sessions.parts import Parts, anonymous
from anyplay_widgets.common.controls import STRETCH, ElidedLabel, Label, Problem, column, frame, row, tool_button
from anyplay_widgets.common.part_actions import parts_data
from anyplay_widgets.common.stepper import Stepper
from anyplay_widgets.common.view_context import ViewContext
from anyplay_widgets.scores.score_card import ScoreCard
from anyplay_widgets.transcript.parts_view import PartsView
from anyplay_widgets.transcript.step_clock import StepClock
from anyplay_widgets.transcript.trace_view import TraceView

_SCORES_BESIDE_FROM = 620
_SIDE_WIDTH = 224
_ENDINGS = {
    Status.STOPPED: "Stopped before it finished.",
    Status.INTERRUPTED: "Interrupted: Anyplay ended while this reply was being written.",
}


class TurnRequests(QObject):
    """What the user asks for from within a turn."""

    expectation = Signal(object, str)  # the turn, and the field to start in
    inspect = Signal(object, object)  # the turn and the reply
    retry = Signal(object)  # the reply
    explain = Signal(object)
    reasons = Signal(object, object)
    rescore = Signal(object, object)
    rate = Signal(object, object)  # the reply, and 1.0 to pass it, 0.0 to fail it or None to withdraw that
    promote = Signal(object, object)
    edit = Signal(object)  # the turn
    insert = Signal(object)  # the turn that a new one is to stand before
    move = Signal(object, int)  # the turn, and by how many places
    delete = Signal(object)
    undo = Signal()
    catch_up = Signal(object)
    branch = Signal(str)  # the id of the prompt to go to
    choose = Signal(str)  # the id of the retry to show
    revealed = Signal(object)  # the ids of replies that are shown under their models' names
    vote = Signal(
        object, object, bool
    )  # the replies, the winners' ids or None to withdraw, and whether they were hidden


def copy_parts(context: ViewContext, parts: Parts) -> None:
    QGuiApplication.clipboard().setMimeData(parts_data(parts))
    context.announced.emit("Copied")


def _masked(reply: Reply) -> Reply:
    """Without all that tells who made it."""
    said = (
        ("This reply names its model, so further votes here will not count as blind.",) if names_itself(reply) else ()
    )
    error = reply.error and "This model gave no whole reply. The cause is shown when the blind comparison ends."
    parts = anonymous(reply.parts)
    return replace(reply, parts=parts, error=error, notices=said, trace=(), mode=AUTO, timings=Timings())


class ReplyView(QWidget):
    """One column of a turn: a reply's buttons, trace, parts and score card. `hidden` masks its model."""

    def __init__(self, context: ViewContext, requests: TurnRequests, turn: Turn, reply: Reply, *, hidden: bool) -> None:
        super().__init__()
        self.turn, self.reply, self._hidden = turn, reply, hidden
        self._remembered, self._doing = context.remembered, ""
        self._ticker = QTimer(self, interval=1000)
        self._ticker.timeout.connect(self._show_activity)
        self.name = ElidedLabel(bold=True)
        self._facts = Label(tone="muted", scale=0.85, wrap=True)
        self._retries = Stepper("retry")
        self._retries.chosen.connect(requests.choose)
        self._retry = tool_button("retry", "Retry", lambda: requests.retry.emit(self.reply))
        self._promote = tool_button(
            "star", "Use as the reference", lambda: requests.promote.emit(self.turn, self.reply)
        )
        inspect = tool_button("inspect", "Inspect", lambda: requests.inspect.emit(self.turn, self.reply))
        copy = tool_button("copy", "Copy the reply", lambda: copy_parts(context, self._shown().parts))
        header = row(self.name, STRETCH, self._retries, copy, self._promote, self._retry, inspect, spacing=0)
        self.trace = TraceView(context)
        self.parts = PartsView(context)
        self.activity = Label(tone="muted", wrap=True)
        self._bar = QProgressBar(textVisible=False)
        self._bar.setMaximumSize(320, 4)
        self._bar.setAccessibleName("Progress")
        self.problem = Problem()
        self.notices = Label(tone="warning", scale=0.9, wrap=True)
        self.scores = ScoreCard(context)
        self.scores.setMaximumWidth(2 * _SIDE_WIDTH + 20)
        self.scores.expectation_wanted.connect(lambda: requests.expectation.emit(self.turn, ""))
        self.scores.rated.connect(lambda value: requests.rate.emit(self.reply, value))
        self.scores.explanation_wanted.connect(lambda: requests.explain.emit(self.reply))
        self.scores.reasons_wanted.connect(lambda: requests.reasons.emit(self.turn, self.reply))
        self.scores.rescore_wanted.connect(lambda: requests.rescore.emit(self.turn, self.reply))
        self._layout = row(spacing=10, margins=(12, 0))
        body = (self.trace, self.parts, self.activity, self._bar, self.problem, self.notices)
        self._layout.addLayout(column(column(header, self._facts, spacing=0), *body, STRETCH), 1)
        # Straight in a column, the card would get the height that its text needs at the column's greater width.
        line = row(spacing=0)
        line.addWidget(self.scores, 1)
        line.addStretch()
        self.side = frame("", column(line, STRETCH, spacing=0))
        self.side.setParent(self)
        self.side.setHidden(hidden)
        self.setLayout(self._layout)
        inspect.setHidden(hidden)
        self.show_turn(turn, reply)

    def show_turn(self, turn: Turn, reply: Reply) -> None:
        self.turn = turn
        if not self._hidden:
            self.scores.show_scores(turn, reply)
        self._retries.show_place([each.id for each in turn.replies if each.run == reply.run], reply.id)
        self._show_reply(reply, "", None)

    def show_progress(self, reply: Reply, activity: str, fraction: float | None) -> None:
        # The clock is kept apart from the view, which is built anew after it has scrolled out of sight.
        clock = self._remembered.setdefault(("clock", reply.id), StepClock())
        clock.follow(activity, fraction, time.monotonic())
        self._show_reply(reply, activity, fraction)

    def _show_reply(self, reply: Reply, activity: str, fraction: float | None) -> None:
        self.reply = reply
        reply, activity = self._shown(), "Working" if activity and self._hidden else activity
        self.trace.show_steps(reply.trace, running=reply.status is Status.RUNNING)
        self.parts.set_parts(reply.parts)
        self.parts.setHidden(not reply.parts)
        self._doing = activity
        self._show_activity()
        if reply.status is not Status.RUNNING:
            self._remembered.pop(("clock", reply.id), None)
        self._bar.setHidden(not activity)
        self._bar.setMaximum(0 if fraction is None else 1000)
        self._bar.setValue(round(1000 * (fraction or 0)))
        self.problem.say(reply.error or "")
        self.notices.say("\n".join(filter(None, [_ENDINGS.get(reply.status), *reply.notices])))
        self._retry.setHidden(reply.status is Status.RUNNING)
        self._promote.setHidden(reply.status is not Status.COMPLETE or self._hidden)
        facts = [
            *(() if self._hidden else reply.run.traits),
            "" if reply.status in (Status.COMPLETE, Status.RUNNING) else reply.status.value,
            "" if reply.mode == AUTO else f"forced to {reply.mode}",
            "" if reply.timings.total is None else f"{reply.timings.total:.1f} s",
        ]
        self._facts.say(" · ".join(filter(None, facts)))

    def _show_activity(self) -> None:
        clock = self._remembered.get(("clock", self.reply.id))
        reading = clock.reading(time.monotonic()) if clock else ""
        self.activity.say(self._doing and f"{self._doing}… {reading}".strip())
        if not self._doing:
            self._ticker.stop()
        elif not self._ticker.isActive():
            self._ticker.start()

    def arrange_for(self, width: int, *, alone: bool) -> None:
        """In a column, the turn places `side`, so that all score cards start level."""
        beside, directions = alone and width >= _SCORES_BESIDE_FROM, QBoxLayout.Direction
        self._layout.setDirection(directions.LeftToRight if beside else directions.TopToBottom)
        self.side.setMinimumWidth(_SIDE_WIDTH if beside else 0)
        self.side.setMaximumWidth(_SIDE_WIDTH if beside else self.maximumWidth())
        self.side.setContentsMargins(*(0, 0, 0, 0) if alone else (12, 0, 12, 0))
        policies = QSizePolicy.Policy
        for widget in (self, self.side):  # whatever they hold, columns are equally wide
            widget.setSizePolicy(policies.Preferred if alone else policies.Ignored, policies.Preferred)
        if alone and self._layout.indexOf(self.side) < 0:
            self._layout.addWidget(self.side)

    def _shown(self) -> Reply:
        return _masked(self.reply) if self._hidden else self.reply
