"""Why a reply has its scores, and where the user overrides one."""

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import (
    QDialogButtonBox,
    QDoubleSpinBox,
    QLineEdit,
    QListWidget,
    QListWidgetItem,
    QPlainTextEdit,
    QWidget,
)

from anyplay_sessions.dialogue import OVERRIDE, OWN_JUDGE, STAND_IN, WEAK, Score, Turn
from anyplay_sessions.metrics import about, in_order, scale, title
from anyplay_sessions.wording import encodable
from anyplay_widgets.common.controls import Dialog, Label, column, push_button, row

_MARKS = {
    STAND_IN: "A stand-in: part of this is not the official measure.",
    WEAK: "Weak: this judge ranked under 75 % of good and spoiled pairs rightly.",
    OWN_JUDGE: "The judge is a model that helped to make this reply.",
}


def _value(metric: str, value: float | None) -> str:
    top = scale(metric)
    return "not scored" if value is None else f"{top * value:.1f} of {top}" if top > 1 else f"{value:.2f}"


def _account(score: Score) -> list[str]:
    items = [
        f"{_value('', item.value)}  {item.label}{''.join(f' [{flag}]' for flag in item.flags)}\n{item.reason}".strip()
        for item in score.items
    ]
    return [
        f"{_value(score.metric, score.value)}, from {f'the judge {score.judge}' if score.judge else 'no judge'}.",
        score.method and f"Method: {score.method}.",
        score.why_none or score.explanation,
        *items,
        *(_MARKS.get(mark, mark) for mark in score.marks),
        score.raw and f"The judge's reply:\n{score.raw}",
    ]


class ScoreDialog(Dialog):
    overridden = Signal(str, object, str)  # the metric, the value from 0 to 1 or None to withdraw, and the note
    rescore_wanted = Signal()

    def __init__(self, near: QWidget, turn: Turn, reply_id: str) -> None:
        super().__init__(near, "Scores")
        self._turn, self._reply_id = turn, reply_id
        self.metrics = QListWidget()
        self.metrics.setFixedWidth(220)
        self.account = QPlainTextEdit(readOnly=True, tabChangesFocus=True)
        self.value = QDoubleSpinBox()
        self.note = QLineEdit(placeholderText="Note")
        names = {self.metrics: "Scores", self.account: "Reasons", self.value: "Your score", self.note: "Note"}
        for widget, name in names.items():
            widget.setAccessibleName(name)
        self._withdraw = push_button("Withdraw", lambda: self.overridden.emit(self._metric(), None, ""))
        self._again = push_button("Score again", self.rescore_wanted.emit)
        own = row(Label("Your score"), self.value, self.note, push_button("Override", self._override), self._withdraw)
        self.fill(row(self.metrics, column(self.account, own), spacing=10))
        self.buttons.addButton(self._again, QDialogButtonBox.ButtonRole.ResetRole)
        self.resize(800, 460)
        self.metrics.currentRowChanged.connect(self._select)
        self.show_turn(turn)

    def show_turn(self, turn: Turn) -> None:
        """Follows the scores as they arrive, and leaves alone what the user is typing."""
        if self._reply_id not in turn.scores:
            return
        self._turn, scores, chosen = turn, turn.scores[self._reply_id], self._metric()
        self.metrics.blockSignals(bool(chosen))
        self.metrics.clear()
        for metric in in_order(scores):
            item = QListWidgetItem(f"{title(metric)}: {_value(metric, scores[metric].value)}", self.metrics)
            item.setData(Qt.ItemDataRole.UserRole, metric)
        self.metrics.setCurrentRow(in_order(scores).index(chosen) if chosen in scores else 0)
        self.metrics.blockSignals(False)
        self._again.setEnabled(self._reply_id not in turn.awaiting)
        self._explain()

    def _metric(self) -> str:
        item = self.metrics.currentItem()
        return str(item.data(Qt.ItemDataRole.UserRole)) if item else ""

    def _select(self) -> None:
        if score := self._turn.scores[self._reply_id].get(self._metric()):
            top = scale(score.metric)
            self.value.setRange(0, top)
            self.value.setSingleStep(1 if top > 1 else 0.25)
            self.value.setValue(top * (score.value or 0))
            self.note.setText(score.explanation if score.scorer == OVERRIDE else "")
        self._explain()

    def _explain(self) -> None:
        metric = self._metric()
        if not (score := self._turn.scores[self._reply_id].get(metric)):
            return
        original, overridden = self._turn.originals[self._reply_id].get(metric), score.scorer == OVERRIDE
        lines = [about(metric)]
        if overridden:
            lines.append(f"Your override: {_value(metric, score.value)}. {score.explanation}")
        self.account.setPlainText("\n\n".join(filter(None, lines + _account(original or score))))
        self._withdraw.setEnabled(overridden)

    def _override(self) -> None:
        if metric := self._metric():
            self.overridden.emit(metric, self.value.value() / scale(metric), encodable(self.note.text().strip()))
