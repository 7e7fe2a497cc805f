"""Draws a chart of labelled values."""

import math
from pathlib import Path
from typing import Literal

from msgspec import Struct

from anyplay_sessions.wording import shorten

ChartKind = Literal["bar", "line", "pie", "scatter"]
PLAIN = "steelblue"
_MOST_LABELS = 40


class Chart(Struct, frozen=True):
    kind: ChartKind
    title: str
    labels: list[str | float]
    values: list[float]
    axes: tuple[str, str] = ("", "")


def draw(chart: Chart, colour: str, path: Path) -> None:
    from matplotlib.figure import Figure

    def plain(text: object) -> str:
        return shorten(str(text), 60).replace("$", r"\$")

    colour = PLAIN if colour == "none" else colour
    figure = Figure((7.68, 5.12), dpi=125, layout="constrained")
    axes, names = figure.subplots(), [plain(label) for label in chart.labels]
    numeric = not isinstance(chart.labels[0], str)
    places = chart.labels if numeric else range(len(names))
    if chart.kind == "pie" and min(chart.values) >= 0 < sum(chart.values):
        axes.pie(chart.values, labels=names, autopct="%.0f%%", startangle=90, counterclock=False)
    else:
        if chart.kind in ("line", "scatter"):
            marker = "o" if len(names) <= _MOST_LABELS or chart.kind == "scatter" else ""
            axes.plot(places, chart.values, f"{marker}-" if chart.kind == "line" else marker, color=colour)
        else:
            bars = axes.bar(places, chart.values, color=colour)
            axes.bar_label(bars, fmt="%g" if len(names) <= 16 else lambda value: "")
        if not numeric:
            step, crowded = math.ceil(len(names) / _MOST_LABELS), sum(map(len, names)) > 60
            rotation, align = (45, "right") if crowded else (0, "center")
            axes.set_xticks(places[::step], names[::step], rotation=rotation, ha=align)
        axes.set(xlabel=plain(chart.axes[0]), ylabel=plain(chart.axes[1]))
        axes.spines[["top", "right"]].set_visible(False)
    axes.set_title(plain(chart.title))
    figure.savefig(path)
