"""A report's charts, which enlarge and save."""

from collections.abc import Mapping, Sequence
from functools import partial

from PySide6.QtWidgets import QFrame, QMenu, QWidget

from anyplay.reports.cells import score_name
from anyplay.reports.report import Exposure, PassRate, Report
from anyplay_widgets.common.controls import STRETCH, Dialog, ElidedLabel, column, row
from anyplay_widgets.common.popups import menu_button
from anyplay_widgets.common.save_as import add_save_entries
from anyplay_widgets.results.chart_files import KINDS, chart_file
from anyplay_widgets.scores.chart import Chart, Plot, Series

_SMALL, _LARGE = 118, 420


def pass_plots(report: Report, run_order: Sequence[str]) -> list[Plot]:
    """By turn, domain and modality. An error or an unsupported turn is no pass. A run's place picks its colour."""

    def plot(name: str, rates: Mapping[str, Mapping[str, PassRate]]) -> Plot:
        series = []
        for key, own in rates.items():
            values = {
                group: rate.mean_with_failures for group, rate in own.items() if rate.mean_with_failures is not None
            }
            series.append(Series(report.names[key], values, run_order.index(key)))
        groups = sorted({group for each in series for group in each.values}, key=int if name == "turn" else str)
        return Plot(f"Pass rate by {name}", groups, series, lines=name == "turn")

    return [
        plot("turn", {key: own.by_turn for key, own in report.passes.items()}),
        plot("domain", {key: own.by_domain for key, own in report.passes.items()}),
        plot("modality", {key: own.by_modality for key, own in report.passes.items()}),
    ]


def exposure_plot(report: Report, exposure: Exposure) -> Plot:
    curves = {"History held fixed": exposure.by_turn.fixed, "Its own history": exposure.by_turn.own}
    series = [
        Series(name, {turn: each.mean for turn, each in curve.items() if each.mean is not None}, look)
        for look, (name, curve) in enumerate(curves.items())
    ]
    title = f"{score_name(report, exposure)} of {report.names[exposure.fixed]}, by turn"
    return Plot(title, list(exposure.by_turn.own), series, lines=True)


class ChartCard(QFrame):
    """A chart under its title, with its menu."""

    def __init__(self, height: int, *, legend: bool = True) -> None:
        super().__init__()
        self.chart = Chart(height, legend=legend)
        self._title = ElidedLabel(bold=True, scale=0.9)
        heading = row(self._title, menu_button("import", "Enlarge or save the chart", self._fill_menu), STRETCH)
        self.setLayout(column(heading, self.chart, spacing=0))

    def show_plot(self, plot: Plot) -> None:
        self._title.setText(plot.title)
        self.chart.show_plot(plot)

    def _fill_menu(self, menu: QMenu) -> None:
        plot = self.chart.plot
        add_save_entries(menu, self, plot.title, KINDS, partial(chart_file, plot))
        menu.addSeparator()
        menu.addAction("Enlarge", self._enlarge)

    def _enlarge(self) -> None:
        dialog, chart = Dialog(self, self.chart.plot.title), Chart(_LARGE)
        chart.show_plot(self.chart.plot)
        chart.setMinimumWidth(int(0.7 * self.window().width()))
        dialog.fill(chart)
        dialog.open()


class ChartStrip(QWidget):
    """Small charts side by side. The grid's headings are their legend."""

    def __init__(self) -> None:
        super().__init__()
        self.cards = [ChartCard(_SMALL, legend=False) for _ in range(3)]
        self._row = row(*self.cards, spacing=18)
        self.setLayout(self._row)
        self.clear()

    def clear(self) -> None:
        self.show_plots([Plot(f"Pass rate by {name}") for name in ("turn", "domain", "modality")])

    def show_plots(self, plots: Sequence[Plot]) -> None:
        for place, (card, plot) in enumerate(zip(self.cards, plots, strict=True)):
            card.show_plot(plot)
            self._row.setStretch(place, 6 if plot.lines else min(max(5, len(plot.groups)), 12))
