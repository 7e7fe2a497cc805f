"""The dialog that hunts for failures, and shows what has been found while it does."""

from collections.abc import Sequence
from typing import cast

from PySide6.QtCore import QSize, Signal
from PySide6.QtWidgets import QBoxLayout, QSpinBox, QWidget

from anyplay.app.hunt_findings import FindingsView
from anyplay.app.job_dialog import JobDialog, in_library
from anyplay.engine.engine import Engine
from anyplay.hunting.findings import read_findings
from anyplay.hunting.hunt import DEFAULT_BUDGET, MAX_BUDGET, Hunt, HuntPlan
from anyplay.hunting.tasks import all_tasks, tasks_named
from anyplay_sessions.dialogue import MAX_SEED
from anyplay_sessions.errors import BadInput
from anyplay_sessions.wording import count, shorten
from anyplay_widgets.common.background import Refresher
from anyplay_widgets.common.controls import STRETCH, column, form, frame, row
from anyplay_widgets.common.tick_list import TickList


class HuntDialog(JobDialog):
    """A form for models, tasks and a budget, beside the findings of every model so far."""

    kept = Signal()

    def __init__(self, near: QWidget, engine: Engine, models: Sequence[str]) -> None:
        """The first model is ticked."""
        super().__init__(near, "Hunt for Failures", "Hunt")
        self._engine, tasks = engine, all_tasks()
        self.models = TickList({name: name for name in models}, models[:1], 5)
        self.tasks = TickList({name: name for name in tasks}, tasks, 11, {name: t.about for name, t in tasks.items()})
        self.budget = QSpinBox(minimum=1, maximum=MAX_BUDGET, value=DEFAULT_BUDGET, singleStep=50, suffix=" turns")
        self.budget.setToolTip("The most new turns that each model plays")
        self.seed = QSpinBox(maximum=MAX_SEED)
        self.seed.setToolTip("Another seed starts anew, with other dialogues")
        self.findings = FindingsView()
        fields = {"Models": self.models, "Tasks": self.tasks, "Budget": self.budget, "Seed": self.seed}
        settings = frame("", column(form(fields), STRETCH))
        settings.setFixedWidth(260)
        self.lay_out(sides := row(settings, self.findings, spacing=18))
        cast(QBoxLayout, self.layout()).setStretchFactor(sides, 100)
        self.remarks.setFixedHeight(70)
        self.resize(self.screen().availableSize().boundedTo(QSize(1180, 720)))
        self._refresher = Refresher(self, self._read, lambda error: self.problem.say(str(error)))
        self.seed.valueChanged.connect(lambda: self._refresher.request())
        self._refresher.request()

    async def work(self) -> None:
        models, tasks = self.models.ticked(), tasks_named(self.tasks.ticked())
        if not (models and tasks):
            raise BadInput("Tick one or more models, and one or more tasks.")
        hunt = Hunt(self._engine, HuntPlan(models, tasks, self.budget.value(), self.seed.value()))

        def show_turn(progress: str) -> None:
            self.outcome.say(f"{shorten(progress, 200)}…")
            self.bar.setValue(sum(hunt.played.values()))

        def show_activity(activity: str, fraction: float | None) -> None:
            if activity.startswith(("Downloading", "Loading", "Trying again")):
                self.outcome.say(f"{shorten(activity, 200)}…")

        self.bar.setMaximum(self.budget.value() * len(models))
        self.bar.setValue(0)
        hunt.on_turn, hunt.on_activity, hunt.on_trial = show_turn, show_activity, self._refresher.request
        try:
            await hunt.run()
        finally:
            self.kept.emit()
            self._refresher.request()
        ending = "The budget is spent. Hunt again to go on." if hunt.out_of_budget else "Nothing is left to try."
        played = f"Played {count(sum(hunt.played.values()), 'turn')}."
        self.outcome.say(played if hunt.problems else f"{played} {ending}")
        self.show_remarks(hunt.problems)

    async def _read(self) -> None:
        tasks, seed, folder = list(all_tasks().values()), self.seed.value(), self._engine.library.folder
        self.findings.show_findings(await in_library(folder, lambda library, tick: read_findings(library, tasks, seed)))
