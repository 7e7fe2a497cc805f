"""The scores beside a reply."""

from collections.abc import Mapping

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QFrame, QProgressBar, QWidget

from anyplay_sessions.dialogue import Expectation, Score, Status
from anyplay_widgets.controls import STRETCH, Label, clear, column, frame, link_button, row, tip

WIDTH = 204
METRIC_NAMES = {"sts": "StS", "les": "LeS", "mcq": "Multiple choice", "mcq_corrected": "Corrected"}
_ABOUT = {
    "sts": "UniM's strict structure score: the right number of each kind of output.",
    "les": "UniM's lenient structure score: each wanted kind appears at least once.",
    "mcq": "IMUG-Bench's official rule.",
    "mcq_corrected": "The official rule, but reading joined letters such as AC.",
}


class ScoreCard(QFrame):
    expectation_wanted = Signal(str)  # the field to fill in

    def __init__(self) -> None:
        super().__init__()
        self.setObjectName("scores")
        self.setAccessibleName("Scores")
        self.setFixedWidth(WIDTH)
        self._layout = column(spacing=7, margins=(10, 9))
        self.setLayout(self._layout)

    def show_scores(self, status: Status, scores: Mapping[str, Score], expectation: Expectation) -> None:
        clear(self._layout)
        if status is not Status.COMPLETE:
            text = (
                "Scored when the reply ends." if status is Status.RUNNING else "Not scored: there is no complete reply."
            )
            self._layout.addWidget(Label(text, "muted", scale=0.9, wrap=True))
            return
        for metric in METRIC_NAMES:
            score = scores.get(metric)
            if score and not (metric == "mcq_corrected" and score.value == scores["mcq"].value):
                self._layout.addWidget(_scored(score))
        if "sts" not in scores:
            self._add_need("StS and LeS need", "the wanted outputs", "wanted")
        if "mcq" not in scores:
            self._add_need("Multiple choice needs", "the right answer", "answer")
        if expectation.points or expectation.reference:
            self._layout.addWidget(
                Label(
                    "Content is not scored: there is no judge in this version.",
                    "muted",
                    scale=0.85,
                    wrap=True,
                )
            )

    def _add_need(self, words: str, need: str, field: str) -> None:
        label, link = (
            Label(words, "muted", scale=0.9),
            link_button(need, lambda: self.expectation_wanted.emit(field)),
        )
        link.setFont(label.font())
        link.setAccessibleName(f"{words} {need}")
        link.setFixedWidth(link.fontMetrics().horizontalAdvance(need) + 6)
        self._layout.addLayout(column(label, link, spacing=0))


def _scored(score: Score) -> QWidget:
    name = Label(METRIC_NAMES[score.metric], scale=0.9)
    below: QWidget
    if score.value is None:
        value, below = (
            Label("not scored", "muted", scale=0.9),
            Label(score.why_none, "muted", scale=0.85, wrap=True),
        )
    else:
        tone = "good" if score.value >= 0.995 else "bad" if score.value < 0.005 else ""
        value = Label(f"{score.value:.2f}", tone, bold=True)
        below = QProgressBar(textVisible=False, value=round(100 * score.value))
        below.setFixedHeight(4)
        below.setAccessibleName(name.text())
    widget = frame("", column(row(name, STRETCH, value), below, spacing=2))
    widget.setToolTip(tip(f"{_ABOUT[score.metric]}\n{score.explanation}".strip()))
    return widget
