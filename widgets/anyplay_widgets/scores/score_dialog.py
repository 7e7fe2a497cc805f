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

from anyplay_sessions.dialogue import OVERRIDE, Score, ScoreItem, Turn
from anyplay_sessions.metrics import (
    MARKS,
    TOP_POINT,
    USER_VERDICT,
    about,
    full_name,
    in_order,
    shown_scale,
    shown_value,
)
from anyplay_sessions.wording import encodable
from anyplay_widgets.common.controls import Dialog, Label, column, push_button, row


def _item(item: ScoreItem) -> str:
    flags = "".join(f" [{flag}]" for flag in item.flags)
    return f"{shown_value('', item.value)}  {item.label}{flags}\n{item.reason}".strip()


def _account(score: Score) -> list[str]:
    return [
        f"Score: {shown_value(score.metric, score.value)}." + (f" Judge: {score.judge}." if score.judge else ""),
        score.method and f"Method: {score.method}.",
        score.why_none or score.explanation,
        *map(_item, score.items),
        *(MARKS.get(mark, mark) for mark in score.marks),
        score.raw and f"The judge's reply:\n{score.raw}",
    ]


class ScoreDialog(Dialog):
    overridden = Signal(str, object, str)  # the metric, the value from 0 to 1 or None to withdraw, and the note
    rescore_wanted = Signal()

    def __init__(self, near: QWidget, turn: Turn, reply_id: str) -> None:
        super().__init__(near, "Scores")
        self._turn, self._reply_id = turn, reply_id
        self.metrics = QListWidget()
        self.metrics.setFixedWidth(290)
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
        self.resize(880, 460)
        self.metrics.currentRowChanged.connect(self._select)
        self.show_turn(turn)

    def show_turn(self, turn: Turn) -> None:
        """Follows the scores as they arrive, and leaves alone what the user is typing."""
        if self._reply_id not in turn.scores:
            return
        self._turn, scores, chosen = turn, turn.scores[self._reply_id], self._metric()
        self.metrics.blockSignals(bool(chosen))
        self.metrics.clear()
        names = in_order(scores.keys() - {USER_VERDICT})
        for metric in names:
            item = QListWidgetItem(f"{full_name(metric)}: {shown_value(metric, scores[metric].value)}", self.metrics)
            item.setData(Qt.ItemDataRole.UserRole, metric)
        self.metrics.setCurrentRow(names.index(chosen) if chosen in names else 0)
        self.metrics.blockSignals(False)
        self._again.setEnabled(self._reply_id not in turn.awaiting)
        self._explain()

    def _metric(self) -> str:
        item = self.metrics.currentItem()
        return str(item.data(Qt.ItemDataRole.UserRole)) if item else ""

    def _select(self) -> None:
        if score := self._turn.scores[self._reply_id].get(self._metric()):
            top = shown_scale(score.metric)
            self.value.setRange(0, top)
            self.value.setSingleStep(1 if top == TOP_POINT else 25)
            self.value.setDecimals(1 if top == TOP_POINT else 0)
            self.value.setSuffix(f" of {top}")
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
            lines.append(f"Your override: {shown_value(metric, score.value)}. {score.explanation}")
        self.account.setPlainText("\n\n".join(filter(None, lines + _account(original or score))))
        self._withdraw.setEnabled(overridden)

    def _override(self) -> None:
        if metric := self._metric():
            self.overridden.emit(metric, self.value.value() / shown_scale(metric), encodable(self.note.text().strip()))
