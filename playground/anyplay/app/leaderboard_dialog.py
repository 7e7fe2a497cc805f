"""The report over the library: the leaderboard, runs head to head, and exposure bias."""

from collections.abc import Callable, Sequence

from PySide6.QtWidgets import QTabWidget, QWidget

from anyplay.app.job_dialog import Scope, in_library
from anyplay.engine.engine import Engine
from anyplay.reports import tables
from anyplay.reports.cells import score_name
from anyplay.reports.leaderboard import build_report
from anyplay.reports.paper_tables import imug_tables
from anyplay.reports.report import Exposure, Report
from anyplay.reports.table_formats import TextTable
from anyplay_sessions.store.library import Library
from anyplay_widgets.common.background import Refresher
from anyplay_widgets.common.controls import STRETCH, Dialog, Label, Problem, column, frame, row
from anyplay_widgets.common.table_view import scrolling, table_view
from anyplay_widgets.scores.turn_chart import TurnChart

_CHARTS_SHOWN = 12


def table_views(shown: Sequence[TextTable], when_empty: str = "") -> list[QWidget]:
    views = [table_view(table.title, table.headings, table.rows, table.note) for table in shown if table.rows]
    return views or [Label(when_empty, "muted", wrap=True)]


class LeaderboardDialog(Dialog):
    def __init__(self, near: QWidget, engine: Engine, scope: Scope) -> None:
        super().__init__(near, "Leaderboard")
        self._engine, self._scope = engine, scope
        self.scope = scope.box(all_first=True)
        self.scope.setAccessibleName("Sessions")
        self.scope.setMinimumWidth(260)
        self._state, self.problem = Label(tone="muted"), Problem()
        self.tabs = QTabWidget(documentMode=True)
        self.tabs.setAccessibleName("Tables")
        self.fill(row(Label("Sessions"), self.scope, self._state, STRETCH), self.problem, self.tabs)
        self.resize(near.window().size() * 0.9)
        self._loader = Refresher(self, self._load, self._fail)
        self.scope.activated.connect(lambda: self._loader.request())
        self._loader.request()

    async def _load(self) -> None:
        choice, judge = self.scope.currentData(), self._engine.config.judge

        def build(library: Library, tick: Callable[[], None]) -> Report:
            return build_report(library, self._scope.ids(library, choice), judge, tick)

        self._state.say("Adding up…")
        report = await in_library(self._engine.library.folder, build)
        self._state.say("")
        self.problem.say("")
        nothing = "There are no replies yet."
        no_bias = "Replay sessions on a model twice: with its own history, and with the history held fixed."
        pages = {
            "Leaderboard": table_views([tables.leaderboard(report), tables.agreement(report)], nothing),
            "Head to head": table_views([tables.head_to_head(report)], "No two runs have a score on the same turn."),
            "Exposure bias": table_views([tables.exposure(report)], no_bias),
            "By run": table_views([tables.scores(report)], nothing),
            "IMUG-Bench": table_views([*imug_tables(report).values()], "No turn has an answer or evaluation points."),
        }
        pages["Exposure bias"] += [_chart(report, each) for each in report.exposure[:_CHARTS_SHOWN]]
        current = self.tabs.currentIndex()
        while page := self.tabs.widget(0):
            self.tabs.removeTab(0)
            page.deleteLater()
        for name, widgets in pages.items():
            self.tabs.addTab(scrolling(name, *widgets), name)
        self.tabs.setCurrentIndex(current)

    def _fail(self, error: Exception) -> None:
        self._state.say("")
        self.problem.say(str(error))


def _chart(report: Report, exposure: Exposure) -> QWidget:
    curves = {
        name: {int(number): figures.mean or 0.0 for number, figures in curve.items()}
        for name, curve in (("History held fixed", exposure.by_turn.fixed), ("Its own history", exposure.by_turn.own))
    }
    chart = TurnChart()
    chart.show_series(curves, max(curves["Its own history"]))
    chart.setMaximumWidth(560)
    heading = f"{score_name(report, exposure)} of {report.names[exposure.fixed]}"
    return frame("", column(Label(heading, bold=True, wrap=True), chart))
