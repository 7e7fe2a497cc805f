"""One turn: the prompt, and each reply with its scores."""

from PySide6.QtCore import QObject, Qt, Signal
from PySide6.QtGui import QGuiApplication, QResizeEvent
from PySide6.QtWidgets import QBoxLayout, QProgressBar, QWidget

from anyplay_sessions.dialogue import AUTO, Expectation, Reply, Status, Turn
from anyplay_sessions.parts import Parts
from anyplay_sessions.wording import listed, shorten
from anyplay_widgets.controls import STRETCH, ElidedLabel, Label, Problem, column, frame, row, tool_button
from anyplay_widgets.part_actions import parts_data
from anyplay_widgets.parts_view import PartsView
from anyplay_widgets.score_card import ScoreCard
from anyplay_widgets.stage import Stage
from anyplay_widgets.trace_view import TraceView

_SCORES_BESIDE_FROM = 620
_ENDINGS = {
    Status.STOPPED: "Stopped before it finished.",
    Status.INTERRUPTED: "Interrupted: Anyplay ended while this reply was being written.",
}


class TurnRequests(QObject):
    """What the user asks for from within a turn."""

    expectation = Signal(object, str)  # the turn, and the field to start in
    inspect = Signal(object, object)  # the turn and the reply
    retry = Signal(object)  # the reply
    reasons = Signal(object, object)
    rescore = Signal(object, object)


def describe_expectation(expectation: Expectation) -> str:
    wanted = expectation.wanted
    pieces = [
        "" if wanted is None else listed(f"{n} × {modality.label}" for modality, n in wanted.items()) or "text only",
        f"answer {expectation.answer}" if expectation.answer else "",
        "a reference" if expectation.reference else "",
        "points" if expectation.points else "",
        "a grid" if expectation.grid else "",
    ]
    text = ", ".join(filter(None, pieces))
    return f"Expects {shorten(text, 36)}" if text else "Expectation"


def _copy(stage: Stage, parts: Parts) -> None:
    QGuiApplication.clipboard().setMimeData(parts_data(parts))
    stage.announced.emit("Copied")


class ReplyView(QWidget):
    def __init__(self, stage: Stage, requests: TurnRequests, turn: Turn, reply: Reply) -> None:
        super().__init__()
        self.turn, self.reply = turn, reply
        self._facts = ElidedLabel(tone="muted", scale=0.9)
        self._retry = tool_button("retry", "Retry", lambda: requests.retry.emit(self.reply))
        header = row(
            ElidedLabel(reply.run.model, bold=True),
            self._facts,
            STRETCH,
            tool_button("copy", "Copy the reply", lambda: _copy(stage, self.reply.parts)),
            self._retry,
            tool_button("inspect", "Inspect", lambda: requests.inspect.emit(self.turn, self.reply)),
            spacing=2,
        )
        header.insertSpacing(1, 6)
        self.trace = TraceView()
        self.parts = PartsView(stage)
        self.activity = Label(tone="muted", wrap=True)
        self._bar = QProgressBar(textVisible=False)
        self._bar.setMaximumSize(320, 4)
        self._bar.setAccessibleName("Progress")
        self.problem = Problem()
        self.notices = Label(tone="warning", scale=0.9, wrap=True)
        self.scores = ScoreCard()
        self.scores.expectation_wanted.connect(lambda field: requests.expectation.emit(self.turn, field))
        self.scores.reasons_wanted.connect(lambda: requests.reasons.emit(self.turn, self.reply))
        self.scores.rescore_wanted.connect(lambda: requests.rescore.emit(self.turn, self.reply))
        self._layout = row(spacing=14, margins=(12, 0))
        self._layout.addLayout(
            column(header, self.trace, self.parts, self.activity, self._bar, self.problem, self.notices, STRETCH), 1
        )
        self._layout.addLayout(column(self.scores, STRETCH, spacing=0))
        self.setLayout(self._layout)
        self.show_turn(turn, reply)

    def show_turn(self, turn: Turn, reply: Reply) -> None:
        self.turn = turn
        self.scores.show_scores(turn, reply)
        self.show_progress(reply, "", None)

    def show_progress(self, reply: Reply, activity: str, fraction: float | None) -> None:
        self.reply = reply
        self.trace.show_steps(reply.trace, running=reply.status is Status.RUNNING)
        self.parts.set_parts(reply.parts)
        self.parts.setHidden(not reply.parts)
        self.activity.say(activity and f"{activity}…")
        self._bar.setHidden(not activity)
        self._bar.setMaximum(0 if fraction is None else 1000)
        self._bar.setValue(round(1000 * (fraction or 0)))
        self.problem.say(reply.error or "")
        self.notices.say("\n".join(filter(None, [_ENDINGS.get(reply.status), *reply.notices])))
        self._retry.setHidden(reply.status is Status.RUNNING)
        facts = [
            "" if reply.status in (Status.COMPLETE, Status.RUNNING) else reply.status.value,
            "" if reply.mode == AUTO else f"forced to {reply.mode}",
            "" if reply.timings.total is None else f"{reply.timings.total:.1f} s",
        ]
        self._facts.setText(" · ".join(filter(None, facts)))

    def arrange_for(self, width: int) -> None:
        directions = QBoxLayout.Direction
        self._layout.setDirection(directions.LeftToRight if width >= _SCORES_BESIDE_FROM else directions.TopToBottom)


class TurnView(QWidget):
    def __init__(self, stage: Stage, requests: TurnRequests, turn: Turn, number: int) -> None:
        super().__init__()
        self._stage, self._requests, self.turn = stage, requests, turn
        self.replies: dict[str, ReplyView] = {}
        self.setAccessibleName(f"Turn {number}")
        self._expectation = tool_button(
            "expect", "Edit the expectation", lambda: requests.expectation.emit(self.turn, ""), labelled=True
        )
        copy = tool_button("copy", "Copy the prompt", lambda: _copy(stage, self.turn.prompt.parts))
        header = row(
            Label("You", bold=True),
            Label(f"turn {number}", "muted", scale=0.9),
            STRETCH,
            self._expectation,
            copy,
        )
        header.setAlignment(Qt.AlignmentFlag.AlignTop)
        self.prompt = PartsView(stage, turn.prompt.parts)
        inside = column(header, self.prompt, spacing=2)
        inside.setContentsMargins(12, 6, 8, 11)
        self._layout = column(frame("prompt", inside), spacing=10, margins=(0, 10))
        self.setLayout(self._layout)
        self.show_turn(turn)

    def show_turn(self, turn: Turn) -> None:
        self.turn = turn
        self._expectation.setText(describe_expectation(turn.expectation))
        for reply in turn.replies:
            if reply.id in self.replies:
                self.replies[reply.id].show_turn(turn, reply)
            else:
                self.replies[reply.id] = view = ReplyView(self._stage, self._requests, turn, reply)
                view.arrange_for(self.width())
                self._layout.addWidget(view)

    def resizeEvent(self, event: QResizeEvent) -> None:
        for view in self.replies.values():
            view.arrange_for(self.width())
