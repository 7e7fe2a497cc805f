"""The pages of Results that hold a report's tables."""

from collections.abc import Mapping

from PySide6.QtWidgets import QWidget

from anyplay.app.figure_tables import table_views
from anyplay.app.results.charts import ChartCard, exposure_plot
from anyplay.reports.report import Report
from anyplay.reports.table_formats import TextTable
from anyplay_widgets.common.controls import clear, column
from anyplay_widgets.common.table_view import scrolling

_CHARTS_SHOWN = 12
_EXPOSURE = "Exposure bias"
# How the names of each page's tables start, and what the page says while they are empty.
PAGES = {
    "Leaderboard": (("pass-rates", "leaderboard", "corrected", "agreement", "picked"), "There are no replies yet."),
    "Breakdowns": (("by-",), "No turn has an expectation."),
    "Scores": (("scores",), "No reply has a score."),
    "Head to head": (("head-to-head",), "No two runs have a score on the same turn."),
    _EXPOSURE: (("exposure",), "Replay sessions on a model twice: with its own history, and with it held fixed."),
    "Benchmarks": (("imug", "unim"), "No turn has an answer, evaluation points or a reference."),
}


class TablesPage(QWidget):
    """It is built when it is in sight, and anew only if its figures have changed."""

    def __init__(self, name: str) -> None:
        super().__init__()
        self._name = name
        self._shown: list[TextTable] | None = None
        self._layout = column()
        self.setLayout(self._layout)

    def show_report(self, report: Report, tables: Mapping[str, TextTable]) -> None:
        starts, when_empty = PAGES[self._name]
        own = [table for start in starts for name, table in tables.items() if name.startswith(start)]
        if self._shown == own:
            return
        widgets = table_views(own, when_empty)
        for exposure in report.exposure[:_CHARTS_SHOWN] if self._name == _EXPOSURE else ():
            widgets.append(card := ChartCard(190))
            card.show_plot(exposure_plot(report, exposure))
            card.setMaximumWidth(560)
        self.empty()
        self._shown = own
        self._layout.addWidget(scrolling(self._name, *widgets))

    def empty(self) -> None:
        self._shown = None
        clear(self._layout)
