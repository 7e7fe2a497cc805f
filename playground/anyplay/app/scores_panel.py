"""The session's scores by turn and model, and the choice of judge."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from statistics import fmean

from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QComboBox, QFrame

from anyplay.config import change_config, read_config
from anyplay.engine.engine import Engine
from anyplay.scoring.models import LOCAL, NO_JUDGE
from anyplay_sessions.dialogue import Turn
from anyplay_sessions.errors import AnyplayError
from anyplay_sessions.metrics import about, all_metrics, in_order, title
from anyplay_sessions.store import run_marks
from anyplay_sessions.wording import encodable
from anyplay_widgets.common.controls import STRETCH, Label, Problem, column, push_button
from anyplay_widgets.scores.chart import Chart, Plot, Series
from anyplay_widgets.transcript.columns import ColumnOrder

_CHARTED_TURNS = 100


class ScoresPanel(QFrame):
    """The side panel with the chart and the judge."""

    def __init__(self, engine: Engine) -> None:
        super().__init__()
        self._engine = engine
        self._turns: Sequence[Turn] = ()
        self._order = ColumnOrder()
        self._chosen = ""  # until the user picks a score, one that decides the verdicts is charted
        self.setObjectName("settings")
        self.setMinimumWidth(250)
        self.choice = QComboBox(placeholderText="Nothing is scored yet")
        self.choice.setAccessibleName("Score to chart")
        self.choice.activated.connect(self._choose_score)
        self._about = Label(tone="muted", scale=0.9, wrap=True)
        self.chart = Chart(190)
        self.judge = QComboBox(editable=True, minimumContentsLength=12, insertPolicy=QComboBox.InsertPolicy.NoInsert)
        self.judge.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        self.judge.setAccessibleName("Judge")
        self.judge.addItems([LOCAL, NO_JUDGE, *(name for name in engine.catalog.names() if self._can_judge(name))])
        self.judge.setCurrentText(engine.config.judge)
        self.judge.activated.connect(self._choose_judge)
        if field := self.judge.lineEdit():
            field.editingFinished.connect(self._choose_judge)
        self.problem = Problem()
        hint = Label("local, none, or any chat model, such as openai:URL#MODEL.", "muted", scale=0.9, wrap=True)
        again = push_button("Score this session again", self._rescore)
        exam = push_button("Examine this judge…", self._examine)
        top = (Label("Scores by turn", bold=True), self.choice, self._about, self.chart)
        bottom = (Label("Judge", bold=True), self.judge, hint, self.problem, again, exam)
        self.setLayout(column(*top, *bottom, STRETCH, spacing=8, margins=(14, 14)))

    def show_turns(self, turns: Sequence[Turn], order: ColumnOrder) -> None:
        self._turns, self._order = turns, order
        if self.isVisible():
            present = {
                metric for turn in self._charted().values() for scores in turn.scores.values() for metric in scores
            }
            names = in_order(present & all_metrics().keys())
            if names != [self.choice.itemData(index) for index in range(self.choice.count())]:
                deciding = [name for name in names if all_metrics()[name].pass_mark]
                chosen = self._chosen if self._chosen in names else next(reversed(deciding), None)
                self.choice.clear()
                for name in names:
                    self.choice.addItem(title(name), name)
                self.choice.setCurrentIndex(max(0, self.choice.findData(chosen)))
            self._draw()

    def showEvent(self, event: QShowEvent) -> None:
        self.show_turns(self._turns, self._order)

    def _charted(self) -> dict[int, Turn]:
        """By number. A line would give away who is who in a turn that is still blind."""
        turns = {index + 1: self._turns[index] for index in range(len(self._turns))[-_CHARTED_TURNS:]}
        return {number: turn for number, turn in turns.items() if not self._order.hides(turn)}

    def _choose_score(self) -> None:
        self._chosen = self.choice.currentData()
        self._draw()

    def _draw(self) -> None:
        metric, marks, names = self.choice.currentData(), set[str](), run_marks.run_names(self._engine.library)
        hidden, looks = run_marks.hidden_runs(self._engine.library), {key: at for at, key in enumerate(names)}
        lines: dict[tuple[str, str, str], dict[str, float]] = defaultdict(dict)
        for number, turn in self._charted().items():
            for run_id, reply in turn.counted().items():
                score = turn.scores[reply.id].get(metric)
                if score and score.value is not None and run_id in names and run_id not in hidden:
                    lines[run_id, score.judge, score.method][str(number)] = score.value
                    marks.update(score.marks)
        numbers = [str(index + 1) for index in range(len(self._turns))[-_CHARTED_TURNS:]]
        series, uses = [], Counter[str]()
        for (run_id, judge, _), values in sorted(lines.items(), key=lambda line: looks[line[0][0]]):
            name = f"{names[run_id]}, by {judge}" if judge else names[run_id]
            mean = f"{100 * fmean(values.values()):.0f} ({len(values)}/{len(numbers)})"
            series.append(Series(f"{name}: {mean}", values, looks[run_id] + uses[run_id] * len(looks)))
            uses[run_id] += 1
        self.chart.show_plot(Plot("Chart of the score by turn", numbers, series, lines=True))
        self._about.say(f"{about(metric)} Marked: {', '.join(sorted(marks))}." if marks else about(metric))

    def _can_judge(self, name: str) -> bool:
        try:
            return bool(self._engine.scorer.check(name))
        except AnyplayError:
            return False

    def _choose_judge(self) -> bool:
        engine = self._engine
        try:
            judge = engine.scorer.check(encodable(self.judge.currentText().strip()))
            if judge != engine.config.judge:
                change_config(engine.library.folder, (), {"judge": judge})
                engine.configure(read_config(engine.library.folder))
        except AnyplayError as error:
            self.problem.say(str(error))
            return False
        self.problem.say("")
        return True

    def _rescore(self) -> None:
        if self._choose_judge():
            self._engine.rescore(self._turns)

    def _examine(self) -> None:
        from anyplay.app.exam_dialog import ExamDialog  # brings in the judges and the image decoders

        if not self._choose_judge():
            return
        if self._engine.config.judge == NO_JUDGE:
            self.problem.say("Choose a judge to examine.")
        else:
            ExamDialog(self, self._engine).show()
