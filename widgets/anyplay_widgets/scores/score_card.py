"""The scores beside a reply."""

from collections.abc import Callable, Mapping

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QFrame, QProgressBar, QWidget

from anyplay_sessions.dialogue import OWN_JUDGE, Expectation, Reply, Score, Status, Turn
from anyplay_sessions.metrics import Metric, all_metrics, applying, cautions, title
from anyplay_sessions.wording import listed, shorten
from anyplay_widgets.common.controls import STRETCH, Label, clear, column, frame, link_button, row, tip

WIDTH = 204
_NEEDS = {"wanted": "the wanted outputs", "reference": "a reference", "answer": "the right answer"}


class ScoreCard(QFrame):
    """A reply's scores, and what the others still need."""

    expectation_wanted = Signal(str)  # the field to fill in
    reasons_wanted = Signal()
    rescore_wanted = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.setObjectName("scores")
        self.setAccessibleName("Scores")
        self.setFixedWidth(WIDTH)
        self._shown: object = None
        self._layout = column(spacing=5, margins=(10, 9))
        self.setLayout(self._layout)

    def set_beside(self, beside: bool) -> None:
        """Beside its reply it is narrow, and below it as wide as the reply."""
        self.setMinimumWidth(WIDTH if beside else 0)
        self.setMaximumWidth(WIDTH if beside else 2 * WIDTH + 60)

    def show_scores(self, turn: Turn, reply: Reply) -> None:
        scores, awaiting = turn.scores.get(reply.id, {}), reply.id in turn.awaiting
        if self._shown == (state := (reply.status, scores, awaiting, turn.expectation)):
            return
        self._shown = state
        clear(self._layout)
        if reply.status is not Status.COMPLETE:
            running = reply.status is Status.RUNNING
            self._note("Scored when the reply ends." if running else "Not scored: there is no complete reply.")
            return
        for name, metric in all_metrics().items():
            score, official = scores.get(name), scores.get(metric.corrects)
            if score and not (official and official.value == score.value):
                self._layout.addWidget(_scored(metric, score))
        self._add_judges(scores, turn.expectation, awaiting=awaiting)
        if scores:
            self._layout.addWidget(self._link("Reasons and overrides", self.reasons_wanted.emit))
        unused = [each for each in all_metrics().values() if not each.corrects and not each.applies(turn.expectation)]
        for field, need in _NEEDS.items():
            if titles := [title(metric.name) for metric in unused if metric.needs == field]:
                self._add_need(f"{listed(titles)} {'needs' if len(titles) == 1 else 'need'}", need, field)

    def _add_judges(self, scores: Mapping[str, Score], expectation: Expectation, *, awaiting: bool) -> None:
        judges = [shorten(judge, 60) for judge in dict.fromkeys(score.judge for score in scores.values()) if judge]
        own = any(OWN_JUDGE in score.marks for score in scores.values())
        if judges:
            self._note(f"Judge: {listed(judges)}")
        if own:
            self._note("A model is judging its own work.", "warning")
        if awaiting:
            self._note("Scoring…")
        elif any(score.value is None and score.judge for score in scores.values()):
            self._layout.addWidget(self._link("Retry scoring", self.rescore_wanted.emit))
        elif not judges and any(metric.needs and metric.needs_judge(expectation) for metric in applying(expectation)):
            self._note("Its content needs a judge. Choose one under Scores.")

    def _note(self, text: str, tone: str = "muted") -> None:
        self._layout.addWidget(Label(text, tone, scale=0.85, wrap=True))

    def _link(self, text: str, action: Callable[[], object]) -> QWidget:
        link = link_button(text, action)
        link.setFont(Label(scale=0.85).font())
        link.setFixedWidth(link.fontMetrics().horizontalAdvance(text) + 4)
        return link

    def _add_need(self, words: str, need: str, field: str) -> None:
        link = self._link(need, lambda: self.expectation_wanted.emit(field))
        link.setAccessibleName(f"{words} {need}")
        self._layout.addLayout(column(Label(words, "muted", scale=0.85), link, spacing=0))


def _scored(metric: Metric, score: Score) -> QWidget:
    notes = cautions(score)
    lines: list[QWidget] = []
    if score.value is None:
        value = Label("not scored", "muted", scale=0.9)
    else:
        tone = "good" if score.value >= 0.995 else "bad" if score.value < 0.005 else ""
        value = Label(f"{score.value:.2f}", tone if metric.ranks else "", scale=0.95, bold=True)
        lines.append(bar := QProgressBar(textVisible=False, value=round(100 * score.value)))
        bar.setFixedHeight(3)
        bar.setAccessibleName(title(metric.name))
    if notes:
        lines.append(Label(notes, "warning", scale=0.8, wrap=True))
    widget = frame("", column(row(Label(title(metric.name), scale=0.9), STRETCH, value), *lines, spacing=1))
    widget.setToolTip(tip(f"{metric.about}\n{shorten(score.why_none or score.explanation, 400)}".strip()))
    return widget
