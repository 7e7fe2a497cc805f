"""The dialog that examines a judge."""

from PySide6.QtWidgets import QBoxLayout, QCheckBox, QWidget

from anyplay.app.figure_tables import table_view
from anyplay.app.job_dialog import JobDialog
from anyplay.engine.engine import Engine
from anyplay.engine.examining import Exam
from anyplay.reports.exam_tables import exam_tables
from anyplay.scoring.exam.results import SECTIONS, known_result
from anyplay_adapters.protocol import Event, Progress
from anyplay_sessions.errors import BadInput
from anyplay_sessions.wording import shorten
from anyplay_widgets.common.background import spawn
from anyplay_widgets.common.controls import STRETCH, Label, clear, column, row
from anyplay_widgets.common.table_view import scrolling

_ABOUT = (
    "The judge rates cases whose right answers are known. Where it does badly, the scores that it gives from then on "
    "are marked as weak. On a CPU this takes a while; a stopped exam soon gets back to where it was."
)


class ExamDialog(JobDialog):
    """Shows where the chosen judge can be trusted, and runs the exam that finds out."""

    def __init__(self, near: QWidget, engine: Engine) -> None:
        super().__init__(near, "Examine the Judge", "Examine")
        self._engine, self._judge = engine, engine.config.judge
        self.sections = {name: QCheckBox(section.title) for name, section in SECTIONS.items()}
        for box in self.sections.values():
            box.setChecked(True)
        self._tables = column()
        self.lay_out(Label(_ABOUT, "muted", wrap=True), row(*self.sections.values(), STRETCH, spacing=12), self._tables)
        if isinstance(layout := self.layout(), QBoxLayout):
            layout.setStretchFactor(self._tables, 1000)
        self.remarks.setFixedHeight(80)
        self.resize(680, 640)
        spawn(self, self._show_known())

    async def work(self) -> None:
        if not (chosen := [name for name, box in self.sections.items() if box.isChecked()]):
            raise BadInput("Tick one or more sections.")
        exam = Exam(self._engine, self._judge, chosen, self._show_progress)
        try:
            await exam.run(self._hear)
        finally:
            spawn(self, self._show_known())  # also the sections that ended before a Stop or an outage
        self.outcome.say("Done. Score a session again to bring its marks up to date.")
        self.show_remarks(exam.remarks)

    async def _show_known(self) -> None:
        _, judge = await self._engine.scorer.equip(self._judge, self._hear)
        clear(self._tables)
        if judge and (result := known_result(self._engine.library, judge)).sections:
            shown = [table_view(table) for table in exam_tables(result)]
        else:
            shown = [Label(f"{shorten(self._judge, 80)} has not been examined.", bold=True, wrap=True)]
        self._tables.addWidget(scrolling("Results of the exam", *shown))

    def _show_progress(self, title: str, done: int, total: int) -> None:
        self.bar.setMaximum(total)
        self.bar.setValue(done)
        self.outcome.say(f"{title}… {done} of {total} cases in all.")

    async def _hear(self, event: Event) -> None:
        if isinstance(event, Progress) and event.label:
            self.outcome.say(f"{event.label}…")
