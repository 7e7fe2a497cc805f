"""Shows what hunts have found: the levels in words, a curve for each task, and the failures that were kept."""

from itertools import product

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QGridLayout, QListWidget, QListWidgetItem, QTabWidget

from anyplay.app.figure_tables import table_views
from anyplay.app.results.charts import ChartCard
from anyplay.hunting.findings import Findings
from anyplay.hunting.task import LEVELS, Task
from anyplay_widgets.common.controls import STRETCH, Label, column, frame
from anyplay_widgets.common.table_view import scrolling
from anyplay_widgets.scores.chart import Plot, Series

_NOTHING = "Nothing has been tried with this seed. A hunt raises each task's level until the model breaks."
_KEPT = "These are draft candidates, and stay out of every mean. Enter or a double click opens one."
_CHARTS_A_LINE = 3
_GREY = 6  # the look of the last series in a theme


class FindingsView(QTabWidget):
    """Every run side by side."""

    session_wanted = Signal(str)

    def __init__(self) -> None:
        super().__init__(documentMode=True)
        self.setAccessibleName("Findings")
        self._levels, self._curves = scrolling("Levels"), scrolling("Curves")
        self.failures = QListWidget()
        self.failures.setAccessibleName("Kept failures")
        self.failures.itemActivated.connect(lambda item: self.session_wanted.emit(item.data(Qt.ItemDataRole.UserRole)))
        self.addTab(self._levels, "Levels")
        self.addTab(self._curves, "Curves")
        self.addTab(frame("", column(Label(_KEPT, "muted", wrap=True), self.failures, margins=(4, 10))), "Kept")

    def show_findings(self, findings: Findings) -> None:
        sentences = [Label(f"{name}: {findings.sentence(key)}.", wrap=True) for key, name in findings.names.items()]
        tables = table_views([findings.summary_table(), findings.curve_table()] if findings.names else [], _NOTHING)
        grid = QGridLayout()
        grid.setSpacing(16)
        plots = [plot for task in findings.tasks if (plot := _curve(findings, task))]
        for place, plot in enumerate(plots):
            grid.addWidget(card := ChartCard(130), *divmod(place, _CHARTS_A_LINE), Qt.AlignmentFlag.AlignTop)
            card.show_plot(plot)
        for place in range(_CHARTS_A_LINE):
            grid.setColumnStretch(place, 1)
        about = Label("The share of dialogues that passed, at each level's size." if plots else _NOTHING, "muted")
        for area, items in ((self._levels, [*sentences, *tables]), (self._curves, [about, frame("", grid)])):
            scrolled = area.verticalScrollBar().value()
            area.setWidget(frame("", column(*items, STRETCH, spacing=14, margins=(4, 10))))
            area.verticalScrollBar().setValue(scrolled)
        self.failures.clear()
        for (run_id, name), task in product(findings.names.items(), findings.tasks):
            found = findings.found[run_id, task.name]
            for key in found.sessions:
                lack = task.cannot.format(task.amount(found.level)) if found.level else f"fails {task.name}"
                item = QListWidgetItem(f"{name} {lack}", self.failures)
                item.setData(Qt.ItemDataRole.UserRole, key)
        self.setTabText(2, f"Kept ({self.failures.count()})" if self.failures.count() else "Kept")


def _curve(findings: Findings, task: Task) -> Plot | None:
    series = []
    for look, (key, name) in enumerate(findings.names.items()):
        points = [point for point in findings.found[key, task.name].curve if point.passed + point.failed]
        if points:
            series.append(Series(name, {str(p.size): p.passed / (p.passed + p.failed) for p in points}, look))
    sizes = [str(task.size(level)) for level in LEVELS]
    chance = Series("Chance", dict.fromkeys(sizes, task.chance), _GREY)
    title = f"{task.name.capitalize()}, by {task.unit}s" if task.unit else task.name.capitalize()
    return Plot(title, sizes, [chance, *series], lines=True) if series else None
