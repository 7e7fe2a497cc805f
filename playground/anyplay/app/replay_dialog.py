"""The Replay dialog."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from msgspec.structs import replace
from PySide6.QtCore import Signal
from PySide6.QtWidgets import QCheckBox, QLineEdit, QSpinBox, QStatusBar, QWidget

from anyplay.app.job_dialog import JobDialog, Scope
from anyplay.config import MAX_JOBS, change_config
from anyplay.engine.engine import Engine
from anyplay.engine.replay import MAX_REPEATS, UNAVAILABLE, Replay, ReplayPlan, Tally
from anyplay_sessions.dialogue import OWN, REFERENCES
from anyplay_sessions.store import run_marks
from anyplay_sessions.wording import count, encodable, shorten
from anyplay_widgets.common.controls import Label, choice_box, form, frame, link_button, row
from anyplay_widgets.common.job_clock import JobClock
from anyplay_widgets.editors.setup_panel import STRATEGIES


class ReplayDialog(JobDialog):
    """Has a model answer the prompts of stored sessions. While it plays, a line in the status bar takes its place."""

    started_on_many = Signal()

    def __init__(self, near: QWidget, engine: Engine, scope: Scope, models: Sequence[str], *, all_first: bool) -> None:
        super().__init__(near, "Replay", "Replay")
        self._engine, self._scope = engine, scope
        self._status_bar = near.window().findChildren(QStatusBar)[0]
        self.scope = scope.box(all_first=all_first)
        self.model = choice_box({name: name for name in models})
        self.model.setEditable(True)
        own_runs = {run.id for run in engine.library.runs() if run.history == OWN}
        names = run_marks.chosen_runs(engine.library)
        runs = {f"Held fixed to the replies of {name}": key for key, name in names.items() if key in own_runs}
        self.history = choice_box({"The model's own replies": OWN, "Held fixed to the references": REFERENCES} | runs)
        self.strategy = choice_box({"As each session has it": None} | {text: key for key, text in STRATEGIES.items()})
        self.repeats = QSpinBox(minimum=1, maximum=MAX_REPEATS)
        self.repeats.setToolTip("Each repeat is a run with another seed.")
        self.jobs = QSpinBox(minimum=1, maximum=MAX_JOBS, value=engine.config.jobs)
        self.jobs.setToolTip("Requests in flight on each server, the judge's too. A local model takes one at a time.")
        self.urls = QLineEdit(placeholderText="Other servers of the same model, to share the load")
        self.retry_failed = QCheckBox("Play failed turns again")
        fields = {"Sessions": self.scope, "Model": self.model, "History": self.history, "Strategy": self.strategy}
        about = (
            "The replies are added in place, under each session's own sampling settings. Finished turns are skipped, "
            "so a stopped replay goes on where it was. Judging starts when the replay ends."
        )
        more: dict[str, QWidget] = {"Repeats": self.repeats, "Requests at once": self.jobs, "More URLs": self.urls}
        self.lay_out(Label(about, "muted", wrap=True), form({**fields, **more}), self.retry_failed)

    async def work(self) -> None:
        plan = ReplayPlan(
            encodable(self.model.currentText()),
            encodable(self.urls.text()).replace(",", " ").split(),
            self.history.currentData(),
            self.strategy.currentData(),
            repeats=self.repeats.value(),
            retry_failed=self.retry_failed.isChecked(),
        )
        replay = Replay(self._engine, self._scope.ids(self._engine.library, self.scope.currentData()), plan)
        if (jobs := self.jobs.value()) != self._engine.config.jobs:
            change_config(self._engine.library.folder, (), {"jobs": jobs})
            self._engine.configure(replace(self._engine.config, jobs=jobs))
        replay.on_progress = lambda: self._show_progress(replay.tally)
        self.bar.setMaximum(0)
        self.outcome.say("Playing the first turn…")
        if self.scope.currentData() != "open":
            self.started_on_many.emit()
        with self._in_status_bar(plan.model):
            self._show_progress(tally := await replay.run())
        gap = "A fixed history ends at the first turn with no reference or reply. Nothing is put in its place."
        remarks = list(tally.problems)
        if tally.unplayed:
            remarks.append(f"Left unplayed: {count(tally.unplayed, 'turn')}. Replay again to go on from here.")
        if tally.counts[UNAVAILABLE]:
            remarks.append(gap)
        self.show_remarks(remarks)
        if remarks:
            self.show()
        else:
            self._status_bar.showMessage(f"Replayed {tally}.", 10_000)
            self.deleteLater()

    @contextmanager
    def _in_status_bar(self, model: str) -> Iterator[None]:
        def stop() -> None:
            self.reject()
            self.close()

        name = Label(f"Replaying on {shorten(model, 30)}:", "muted", scale=0.9)
        self._count = Label(self.outcome.text(), scale=0.9)
        clock = JobClock(self.bar)
        links = (link_button("Details", self.show), link_button("Stop", stop))
        self._status_bar.addPermanentWidget(
            line := frame("replay", row(name, self._count, clock, *links, margins=(8, 0)))
        )
        clock.start()
        self.hide()
        try:
            yield
        except Exception:
            self.show()
            raise
        finally:
            line.deleteLater()

    def _show_progress(self, tally: Tally) -> None:
        self.bar.setMaximum(tally.total)
        self.bar.setValue(tally.counts.total())
        self.outcome.say(f"{tally}.")
        self._count.setText(f"{tally.counts.total():,} of {tally.total:,} turns")
