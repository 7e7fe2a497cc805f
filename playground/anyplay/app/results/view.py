"""The Results view: who leads, how each run did on each turn, and the report's tables."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import replace

from PySide6.QtCore import QPoint, Qt, Signal
from PySide6.QtGui import QGuiApplication, QHideEvent, QShowEvent
from PySide6.QtWidgets import QComboBox, QMenu, QTabWidget, QWidget

from anyplay.app.dialogue_pane import DialoguePane
from anyplay.app.job_dialog import Scope, in_library
from anyplay.app.results.charts import pass_plots
from anyplay.app.results.run_menu import RunMenus
from anyplay.app.results.survey import Choice, Summary, Survey, add_up, read_outcomes, read_survey
from anyplay.app.results.tables_page import PAGES, TablesPage
from anyplay.app.results.turns_page import TurnsPage
from anyplay_sessions.errors import AnyplayError
from anyplay_sessions.store.outline import outside_changes, still_blind
from anyplay_sessions.wording import count
from anyplay_widgets.common.background import spawn
from anyplay_widgets.common.controls import (
    STRETCH,
    Label,
    Problem,
    choice_box,
    column,
    frame,
    passing_menu,
    row,
    tool_button,
)
from anyplay_widgets.common.popups import menu_button

_LOOK_EVERY = 0.05  # seconds
_LEAST_REST = 0.3
_GIVE_WAY = 0.12
_REST = 4  # times as long as a reading took, so that a replay keeps most of the processor


class ResultsView(QWidget):
    """While it is in sight it follows the library, whichever process writes to it. All reading is done in threads."""

    closed = Signal()
    review_wanted = Signal(str)  # the queue

    def __init__(self, pane: DialoguePane, scope: Callable[[], Scope]) -> None:
        super().__init__()
        self._pane, self._library, self._scope = pane, pane.engine.library, scope
        self.survey = Survey()
        self._summary: Summary | None = None
        self._changes = 0
        self._surveyed: tuple[int, int] | None = None  # the library's version when `survey` was read
        self._tasks: list[asyncio.Task[None]] = []
        self._runs = RunMenus(self, self._library, lambda: self.survey, self._on_runs_changed)
        self.scope, self.tag, self.domain = (choice_box({}) for _ in range(3))
        self.sentence = Label(scale=1.1, wrap=True)
        self.sentence.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self._left_out, self.problem = Label(tone="muted", scale=0.9, wrap=True), Problem()
        self.turns = TurnsPage(self._library, pane.context)
        self.tabs = QTabWidget(documentMode=True)
        self.tabs.setAccessibleName("Pages of the results")
        self.tabs.addTab(self.turns, "Turns")
        for name in PAGES:
            self.tabs.addTab(TablesPage(name), name)
        self._lay_out()
        self.tabs.currentChanged.connect(self._show_tables)
        self.turns.run_clicked.connect(self._show_run_menu)
        pane.turn_changed.connect(self.turns.show_turn)
        pane.changed.connect(self._note_change)

    def _lay_out(self) -> None:
        for box, name in ((self.scope, "Sessions"), (self.tag, "Tag"), (self.domain, "Domain")):
            box.setAccessibleName(name)
            box.activated.connect(self.choose_anew)
        self.tag.addItem("Any tag", "")
        self.domain.addItem("Any domain", "")
        self._methods = tool_button("copy", "Copy methods", self._copy_methods, labelled=True)
        self._methods.setToolTip("A paragraph for a paper: the models, revisions, seeds, judge and counts")
        self._runs_button = menu_button("columns", "Runs", self._runs.fill_for_all, labelled=True)
        header = row(
            tool_button("back", "Back to the dialogue", self.closed.emit),
            *(Label("Results", bold=True), self.scope, self.tag, self.domain, STRETCH, self._runs_button),
            *(menu_button("review", "Review", self._fill_review_menu, labelled=True), self._methods),
            margins=(10, 7),
        )
        body = column(self.problem, self.sentence, self._left_out, spacing=4)
        body.setContentsMargins(14, 10, 14, 0)
        body.addWidget(self.tabs, 1)
        body.addStretch(0)
        self.setLayout(column(frame("header", header), body, spacing=0))
        self._show_survey(self.survey)

    def choice(self) -> Choice:
        scope, kind = self._scope(), self.scope.currentData()
        narrowed = Choice(tag=self.tag.currentData(), domain=self.domain.currentData())
        if kind == "open":
            return replace(narrowed, session_id=scope.session_id)
        return replace(narrowed, query=scope.query) if kind == "listed" else narrowed

    def follow_search(self) -> None:
        """The choices of sessions name the open one and the search."""
        if self.isVisible():
            was, offered = self.scope.currentData(), self._scope().box(all_first=True)
            self.scope.clear()
            for at in range(offered.count()):
                self.scope.addItem(offered.itemText(at), offered.itemData(at))
            self.scope.setCurrentIndex(found if (found := self.scope.findData(was)) >= 0 else offered.currentIndex())
            if was not in (None, "all"):
                self.choose_anew()

    def choose_anew(self) -> None:
        self._forget_summary()
        self._start()

    def showEvent(self, event: QShowEvent) -> None:
        if still_blind(self._library, self.survey.session_ids):  # one has become blind since it was last shown
            self._summary = None
            self._show_survey(Survey())
        self.turns.model.forget()
        self.follow_search()
        self._start()

    def hideEvent(self, event: QHideEvent) -> None:
        self._stop()

    def _start(self) -> None:
        self._stop()
        self.problem.say("")
        self._surveyed = None
        if self.isVisible():
            loops = (self._follow(self._version, self._read_survey), self._follow(lambda: self._surveyed, self._add_up))
            self._tasks = [spawn(self, loop) for loop in loops]

    def _stop(self) -> None:
        while self._tasks:
            self._tasks.pop().cancel()

    def _version(self) -> tuple[int, int]:
        return self._changes, outside_changes(self._library)

    def _note_change(self) -> None:
        self._changes += 1

    async def _follow(self, version: Callable[[], object], read: Callable[[], Awaitable[None]]) -> None:
        """Reads whenever there is a new version."""
        seen = None
        while True:
            while seen == version():
                await asyncio.sleep(_LOOK_EVERY)
            started, seen = time.monotonic(), version()
            try:
                await read()
            except Exception as error:
                self.problem.say(str(error) if isinstance(error, AnyplayError) else f"Unexpected {error!r}")
            await asyncio.sleep(max(_LEAST_REST, _REST * (time.monotonic() - started)))

    async def _read_survey(self) -> None:
        choice, version = self.choice(), self._version()
        self._show_survey(await in_library(self._library.folder, lambda library, tick: read_survey(library, choice)))
        self._surveyed = version

    async def _add_up(self) -> None:
        folder, survey, judge = self._library.folder, self.survey, self._pane.engine.config.judge
        self.turns.expect_outcomes()
        outcomes = await in_library(
            folder, lambda library, tick: read_outcomes(library, survey, self._giving_way(tick))
        )
        self.turns.show_outcomes(outcomes)
        self._summary = await in_library(
            folder, lambda library, tick: add_up(library, survey, judge, self._giving_way(tick))
        )
        report = self._summary.report
        self.problem.say("")
        self.sentence.setText(self._summary.sentence if report.grid_names else self._why_empty(survey))
        self._methods.setEnabled(bool(report.runs))
        self.turns.charts.show_plots(pass_plots(report, list(survey.names | report.names)))
        self._show_tables()

    def _giving_way(self, tick: Callable[[], None]) -> Callable[[], None]:
        """A thread's tick that waits while the grid is scrolled, as Python runs one thread at a time."""
        grid = self.turns.grid

        def wait() -> None:
            while (left := grid.painted_at + _GIVE_WAY - time.monotonic()) > 0:
                time.sleep(left)
            tick()

        return wait

    def _why_empty(self, survey: Survey) -> str:
        if survey.names or survey.blind:
            return "There are no replies to show."
        return "There are no replies yet. Chat with a model, or import sessions and replay them."

    def _forget_summary(self) -> None:
        self._summary = None
        self.sentence.setText("Adding up…")
        self._methods.setEnabled(False)
        self.turns.charts.clear()
        for page in self.findChildren(TablesPage):
            page.empty()

    def _show_survey(self, survey: Survey) -> None:
        before, self.survey = self.survey, survey
        if not self._summary or survey.blind != before.blind:
            self._forget_summary()
        _offer(self.tag, survey.tags)
        _offer(self.domain, survey.domains)
        hidden = len(survey.hidden & survey.names.keys())
        self._runs_button.setText(f"Runs ({hidden} hidden)" if hidden else "Runs")
        self._runs_button.setEnabled(bool(survey.names))
        blind = f"Left out until the blind comparison is ended: {count(survey.blind, 'session')}."
        self._left_out.say(blind if survey.blind else "")
        self.tabs.setVisible(bool(survey.places))
        self.turns.show_survey(survey)

    def _show_tables(self) -> None:
        if self._summary and isinstance(page := self.tabs.currentWidget(), TablesPage):
            page.show_report(self._summary.report, self._summary.tables)

    def _on_runs_changed(self) -> None:
        self._pane.show_path()
        self.choose_anew()

    def _show_run_menu(self, run_id: str, where: QPoint) -> None:
        self._runs.fill_for_run(menu := passing_menu(self), run_id)
        menu.popup(where)

    def _fill_review_menu(self, menu: QMenu) -> None:
        menu.addAction("What the Judge Cannot Tell…", lambda: self.review_wanted.emit("unsure"))
        menu.addAction("A Random Sample, to Check the Judge…", lambda: self.review_wanted.emit("random"))

    def _copy_methods(self) -> None:
        if self._summary:
            QGuiApplication.clipboard().setText(self._summary.methods)
            self._pane.context.announced.emit("Copied the methods paragraph.")


def _offer(box: QComboBox, values: Sequence[str]) -> None:
    """After the box's first entry, which stands for any. What is chosen stays."""
    chosen = box.currentData()
    wanted = sorted({*values, chosen} - {""})
    if wanted != [box.itemData(at) for at in range(1, box.count())]:
        while box.count() > 1:
            box.removeItem(1)
        for value in wanted:
            box.addItem(value, value)
        box.setCurrentIndex(box.findData(chosen))
    box.setVisible(bool(wanted))
