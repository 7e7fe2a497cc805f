"""The verdict beside a reply, with its scores folded beneath."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QFrame, QProgressBar, QToolButton, QWidget

from anyplay_sessions.dialogue import IMPORTED, Expectation, Reply, Score, Status, Turn
from anyplay_sessions.metrics import MARKS, USER_VERDICT, Metric, all_metrics, cautions, full_name, shown_value
from anyplay_sessions.parts import images_in
from anyplay_sessions.verdicts import Ruling, Verdict, ruling_on
from anyplay_sessions.wording import listed, shorten
from anyplay_widgets.common.controls import STRETCH, Label, clear, column, frame, link_button, row, scaled, tip
from anyplay_widgets.common.view_context import ViewContext
from anyplay_widgets.scores.facts_view import FactsView

_TONES = {Verdict.PASS: "good", Verdict.FAIL: "bad", Verdict.UNSURE: "warning", Verdict.PENDING: "muted"}
_REASON_CHARACTERS = 140


class ScoreCard(QFrame):
    """A reply's verdict and its reason. The scores get their widgets only when they are unfolded."""

    expectation_wanted = Signal()
    explanation_wanted = Signal()
    reasons_wanted = Signal()
    rescore_wanted = Signal()
    rated = Signal(object)  # 1.0 to pass, 0.0 to fail, or None to withdraw

    def __init__(self, context: ViewContext) -> None:
        super().__init__()
        self.setObjectName("scores")
        self.setAccessibleName("Scores")
        self._remembered = context.remembered
        self._context = context
        self._waiting: Label | None = None  # stands in place of a verdict that is still to come
        context.scoring_moved.connect(self._show_wait)
        self._shown: object = None
        self._unfolded: object = None  # what the unfolded scores were built from
        self._toggle: QToolButton | None = None
        self._details = column(spacing=5)
        self._head = column(spacing=3)
        self.setLayout(column(self._head, self._details, spacing=6, margins=(10, 7)))

    def show_scores(self, turn: Turn, reply: Reply) -> None:
        self._turn, self._reply = turn, reply
        self._scores = scores = turn.scores.get(reply.id, {})
        self.setHidden(reply.status is not Status.COMPLETE)
        if reply.status is not Status.COMPLETE:
            return
        ruling, has_scores = ruling_on(turn, reply), bool(scores.keys() & all_metrics().keys())
        is_expected, is_own, warnings = turn.expectation != Expectation(), USER_VERDICT in scores, _warnings(scores)
        if self._shown != (state := (ruling, has_scores, is_expected, is_own, warnings)):
            self._shown, self._waiting = state, None
            clear(self._head)
            if ruling:
                self._add_ruling(ruling, is_own=is_own)
            elif is_expected:
                self._head.addWidget(_note("No verdict: nothing that is expected here can judge this model."))
            self._add_foot(warnings, has_scores=has_scores, is_expected=is_expected)
        self._show_wait()
        self._show_details()

    def _show_wait(self) -> None:
        if self._waiting:
            ahead = self._context.verdicts_ahead(self._reply.id)
            self._waiting.setText(f"Waiting: {ahead:,} ahead" if ahead else "Scoring…")

    def _add_ruling(self, ruling: Ruling, *, is_own: bool) -> None:
        verdict = ruling.verdict
        heading = Label(f"{verdict.symbol} {verdict.label}", _TONES[verdict], bold=True)
        self._waiting = heading if verdict is Verdict.PENDING else None
        line = row(heading, STRETCH, spacing=8)
        if is_own:
            line.addWidget(self._link("Undo", lambda: self.rated.emit(None), "Withdraw your verdict"))
        else:
            for other, value in ((Verdict.PASS, 1.0), (Verdict.FAIL, 0.0)):
                if other is not verdict:
                    text = other.label if verdict in (Verdict.UNSURE, Verdict.PENDING) else f"{other.label} it"
                    line.addWidget(self._link(text, partial(self.rated.emit, value), f"{other.label} it yourself"))
        self._head.addLayout(line)
        if ruling.reason:
            self._head.addWidget(reason := Label(shorten(ruling.reason, _REASON_CHARACTERS), scale=0.9, wrap=True))
            if reason.text() != ruling.reason:
                reason.setToolTip(tip(shorten(ruling.reason, 1000)))
        if verdict is Verdict.FAIL and self._reply.run.revision != IMPORTED:
            self._head.addWidget(self._link("Why did it fail?", self.explanation_wanted.emit))

    def _add_foot(self, warnings: tuple[str, ...], *, has_scores: bool, is_expected: bool) -> None:
        if warnings:
            self._head.addWidget(label := _note(" · ".join(warnings), "warning"))
            label.setToolTip(tip("\n".join(MARKS[mark] for mark in warnings if mark in MARKS)))
        line = row(STRETCH, spacing=8)
        self._toggle = self._link("Scores ▾", self._fold_or_unfold, "Show or hide the scores") if has_scores else None
        if self._toggle:
            line.insertWidget(0, self._toggle)
        if not is_expected:
            invitation = self._link("Add an expectation", self.expectation_wanted.emit)
            invitation.setToolTip("Say what this prompt should get, and each reply gets a verdict")
            line.insertWidget(line.count() if has_scores else 0, invitation)
        self._head.addLayout(line)

    @property
    def _key(self) -> tuple[str, str]:
        return "scores unfolded", self._reply.id

    def _fold_or_unfold(self) -> None:
        if not self._remembered.pop(self._key, False):
            self._remembered[self._key] = True
        self._show_details()

    def _show_details(self) -> None:
        is_open, scores = self._key in self._remembered, self._scores
        is_awaited = self._reply.id in self._turn.awaiting
        if self._toggle:
            self._toggle.setText("Scores ▾" if is_open else "Scores ▸")
        if self._unfolded == (state := (scores, is_awaited) if is_open and self._toggle else None):
            return
        self._unfolded = state
        clear(self._details)
        if not state:
            return
        for name, metric in all_metrics().items():
            score, official = scores.get(name), scores.get(metric.corrects)
            if score and not (official and official.value == score.value):
                self._details.addWidget(_scored(metric, score))
                self._add_facts([scores[term] for term in metric.terms(scores)] if name == "points" else [score])
        if judges := dict.fromkeys(shorten(score.judge, 60) for score in scores.values() if score.judge):
            self._details.addWidget(_note(f"Judge: {listed(judges)}"))
        if is_awaited:
            self._details.addWidget(_note("More scores are on their way."))
        elif any(score.value is None and score.judge for score in scores.values()):
            self._details.addWidget(self._link("Retry scoring", self.rescore_wanted.emit))
        self._details.addWidget(self._link("Reasons and overrides", self.reasons_wanted.emit))

    def _add_facts(self, scores: Sequence[Score]) -> None:
        for number, image in enumerate(images_in(self._reply.parts), 1):
            if facts := [item for score in scores for item in score.items if item.image == number]:
                self._details.addWidget(FactsView(self._context, image, facts))

    def _link(self, text: str, action: Callable[[], object], name: str = "") -> QToolButton:
        link = link_button(text, action)
        link.setFont(scaled(self.font(), 0.85))
        link.setFixedWidth(link.fontMetrics().horizontalAdvance(text) + 6)
        if name:
            link.setAccessibleName(name)
            link.setToolTip(name)
        return link


def _note(text: str, tone: str = "muted") -> Label:
    return Label(text, tone, scale=0.85, wrap=True)


def _warnings(scores: Mapping[str, Score]) -> tuple[str, ...]:
    """What limits trust in the scores, and the faults found in the outputs."""
    marks = [mark for score in scores.values() for mark in score.marks if mark in MARKS]
    flags = [flag for score in scores.values() for item in score.items for flag in item.flags]
    return tuple(dict.fromkeys(flags + marks))


def _scored(metric: Metric, score: Score) -> QWidget:
    name, lines = full_name(metric.name), list[QWidget]()
    if score.value is None:
        value = Label(shown_value(metric.name, None), "muted", scale=0.85)
    else:
        value = Label(shown_value(metric.name, score.value), scale=0.9, bold=True)
        lines.append(bar := QProgressBar(textVisible=False, value=round(100 * score.value)))
        bar.setFixedHeight(3)
        bar.setAccessibleName(name)
    if notes := cautions(score):
        lines.append(Label(notes, "warning", scale=0.8, wrap=True))
    if score.value is None and not metric.pass_mark:  # a deciding score's reason stands beside the verdict
        lines.append(_note(shorten(score.why_none, 120)))
    heading = row(Label(name, scale=0.9, wrap=True), value)
    heading.setStretch(0, 1)
    widget = frame("", column(heading, *lines, spacing=1))
    widget.setToolTip(tip(f"{metric.about}\n{shorten(score.why_none or score.explanation, 400)}".strip()))
    return widget
