"""The dialog that finds out why a reply failed."""

from collections.abc import Sequence

from PySide6.QtWidgets import QPushButton, QWidget

from anyplay.app.figure_tables import table_view
from anyplay.app.job_dialog import JobDialog
from anyplay.engine.engine import Engine
from anyplay.engine.explaining.experiments import Experiment, Explanation, explain, named
from anyplay.engine.explaining.keeping import FAILING, PASSING, keep, shorter_dialogues
from anyplay.reports.experiment_table import experiment_table
from anyplay_sessions.dialogue import Reply
from anyplay_sessions.errors import AnyplayError
from anyplay_widgets.common.controls import Label, clear, column, push_button, row

_ABOUT = (
    "The turn is played again: with other seeds, with references in place of the model's own replies, and with earlier "
    "turns left out. These replies are not stored, and enter no report."
)
_OFFERS = {FAILING: "It still fails without {}.", PASSING: "It passes without {}."}


class ExplainDialog(JobDialog):
    """Runs the experiments as soon as it opens, shows their evidence, and offers the shorter dialogues."""

    def __init__(self, near: QWidget, engine: Engine, reply: Reply) -> None:
        super().__init__(near, "Why Did It Fail?", "Run Again")
        self._engine, self._reply, self._trying = engine, reply, ""
        self.summary = Label(bold=True, scale=1.1, wrap=True)
        self._evidence, self._offers = column(), column()
        self.lay_out(Label(_ABOUT, "muted", wrap=True), self.summary, self._evidence, self._offers)
        self.resize(820, 640)
        self.accept()

    async def work(self) -> None:
        self.summary.say("")
        clear(self._offers)
        self._show_trial("Judging the failed reply", [])
        found = await explain(self._engine, self._reply.id, self._show_trial, self._show_activity)
        self._show_trial("", found.experiments)
        self.summary.say(found.summary)
        self.outcome.say(" ".join(found.remarks))
        for which, turns in shorter_dialogues(found).items():
            self._offer(found, which, _OFFERS[which].format(named(turns)))

    def reject(self) -> None:
        was_running = not self.accept_button.isEnabled()
        super().reject()
        if was_running:
            self.outcome.say("Stopped, with no finding.")

    def _offer(self, found: Explanation, which: str, words: str) -> None:
        label = Label(words, wrap=True)
        button = push_button("Keep as a Candidate", lambda: self._keep(found, which, label, button))
        button.setAccessibleName(f"Keep the {which} dialogue as a candidate")
        line = row(label, button)
        line.setStretch(0, 1)
        self._offers.addLayout(line)

    def _keep(self, found: Explanation, which: str, label: Label, button: QPushButton) -> None:
        try:
            candidate, remarks = keep(self._engine.library, found, which)
        except AnyplayError as error:
            self.problem.say(str(error))
            return
        button.setEnabled(False)
        label.say(" ".join([f"Kept as the session “{candidate.name}”.", *remarks]))
        self._engine.announce(candidate.head_id)

    def _show_trial(self, title: str, experiments: Sequence[Experiment]) -> None:
        self._trying = title
        self._show_activity("")
        clear(self._evidence)
        if (table := experiment_table(experiments)).rows:
            self._evidence.addWidget(table_view(table))

    def _show_activity(self, activity: str) -> None:
        self.outcome.say(f"{self._trying}: {activity}…" if activity else f"{self._trying}…")
