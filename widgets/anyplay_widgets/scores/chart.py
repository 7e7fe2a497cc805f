"""Values from 0 to 1, shown from 0 to 100: a line or a bar for each contestant."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import pairwise

from PySide6.QtCore import QEvent, QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QFont, QFontMetricsF, QHelpEvent, QPainter, QPaintEvent, QPen
from PySide6.QtWidgets import QToolTip, QWidget

from anyplay_widgets.common import theme
from anyplay_widgets.common.controls import scaled, tip

_DASHES = (Qt.PenStyle.SolidLine, Qt.PenStyle.DashLine, Qt.PenStyle.DotLine, Qt.PenStyle.DashDotLine)
_ALIGN = Qt.AlignmentFlag
_WIDEST_BAR = 22
_SLANT = 35  # degrees
_SLANTED_DROP = 0.6  # of a label's length


@dataclass(frozen=True)
class Series:
    """One contestant's values, by group. `look` picks its colour and dashes."""

    name: str
    values: Mapping[str, float]
    look: int


@dataclass(frozen=True)
class Plot:
    """What a chart shows. Groups in a sequence, such as turns, get lines, and all others bars."""

    title: str = ""
    groups: Sequence[str] = ()
    series: Sequence[Series] = field(default_factory=list)
    lines: bool = False

    def figures(self, group: str) -> list[str]:
        return [f"{each.name}: {100 * each.values[group]:.1f}" for each in self.series if group in each.values]


class Drawing:
    """A plot laid out in a box, to be painted on the screen or into a file."""

    def __init__(self, plot: Plot, box: QRectF, font: QFont, *, legend: bool) -> None:
        self._plot, self._box, self._font, self._metrics = plot, box, font, QFontMetricsF(font)
        self._line = self._metrics.height() + 3
        self._legend = plot.series if legend else ()
        left = self._metrics.horizontalAdvance("100") + 8
        widest = max(map(self._metrics.horizontalAdvance, plot.groups), default=0)
        level, slanted = (box.width() - left) / max(1, len(plot.groups)) - 4, 0.45 * box.height()  # room for a label
        self._slanted = not plot.lines and level < min(widest, slanted)
        self._label_width = widest + 8 if plot.lines else min(widest + 1, slanted if self._slanted else level)
        below = self._line + (_SLANTED_DROP * self._label_width if self._slanted else 2)
        self._area = box.adjusted(left, self._line / 2, -4, -below - len(self._legend) * self._line)
        if self._slanted:  # the first label reaches out to the left
            self._area.setLeft(max(self._area.left(), box.left() + 0.75 * self._label_width))
        self._step = self._area.width() / max(1, len(plot.groups))

    def group_at(self, x: float) -> str | None:
        place = int((x - self._area.left()) // self._step)
        return self._plot.groups[place] if 0 <= place < len(self._plot.groups) else None

    def paint(self, painter: QPainter, colours: theme.Theme) -> None:
        painter.setFont(self._font)
        self._paint_axes(painter, colours)
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        for place, series in enumerate(self._plot.series):
            colour = QColor(colours.of_series(series.look))
            points = {
                at: self._point(at, series.values[g]) for at, g in enumerate(self._plot.groups) if g in series.values
            }
            pen = QPen(colour, 2, _DASHES[series.look % len(_DASHES)] if self._plot.lines else _DASHES[0])
            if self._plot.lines:
                self._paint_line(painter, pen, points)
            else:
                self._paint_bars(painter, colour, points, place)
            if self._legend:
                top = self._box.bottom() - (len(self._legend) - place) * self._line
                self._paint_key(painter, pen, series.name, top, colours)

    def _point(self, place: float, value: float) -> QPointF:
        area = self._area
        return QPointF(area.left() + self._step * (place + 0.5), area.bottom() - area.height() * value)

    def _paint_axes(self, painter: QPainter, colours: theme.Theme) -> None:
        area, line = self._area, self._line
        for value in (0, 0.5, 1):
            y = self._point(0, value).y()
            painter.setPen(QColor(colours.line))
            painter.drawLine(QPointF(area.left(), y), QPointF(area.right(), y))
            painter.setPen(QColor(colours.muted))
            box = QRectF(area.left() - 65, y - line / 2, 60, line)
            painter.drawText(box, _ALIGN.AlignRight | _ALIGN.AlignVCenter, f"{100 * value:.0f}")
        width = self._label_width
        room = 1.2 * line if self._slanted else width if self._plot.lines else 0
        for place in range(0, len(self._plot.groups), 1 + int(room / self._step)):
            label = self._metrics.elidedText(self._plot.groups[place], Qt.TextElideMode.ElideRight, width)
            painter.save()
            painter.translate(self._point(place, 0) + QPointF(0, 2))
            if self._slanted:
                painter.rotate(-_SLANT)
                painter.drawText(QRectF(-width, -2, width, line), _ALIGN.AlignRight, label)
            else:
                painter.drawText(QRectF(-width / 2, 0, width, line), _ALIGN.AlignCenter, label)
            painter.restore()

    def _paint_line(self, painter: QPainter, pen: QPen, points: Mapping[int, QPointF]) -> None:
        painter.setPen(pen)
        for before, after in pairwise(points):
            if after == before + 1:  # a group without a value leaves a gap
                painter.drawLine(points[before], points[after])
        painter.setPen(Qt.PenStyle.NoPen)
        painter.setBrush(pen.color())
        for point in points.values():
            painter.drawEllipse(point, 3, 3)

    def _paint_bars(self, painter: QPainter, colour: QColor, points: Mapping[int, QPointF], place: int) -> None:
        number = len(self._plot.series)
        width = min(_WIDEST_BAR, 0.8 * self._step / number)
        for point in points.values():
            top = min(point.y(), self._area.bottom() - 1.5)  # a zero must look different from no value
            left = point.x() + width * (place - number / 2)
            painter.fillRect(QRectF(left, top, 0.9 * width, self._area.bottom() - top), colour)

    def _paint_key(self, painter: QPainter, pen: QPen, name: str, top: float, colours: theme.Theme) -> None:
        left, width, middle = self._box.left(), self._box.width() - 30, top + self._line / 2
        painter.setPen(pen if self._plot.lines else QPen(pen.color(), 8, c=Qt.PenCapStyle.FlatCap))
        painter.drawLine(QPointF(left + 2, middle), QPointF(left + 22, middle))
        painter.setPen(QColor(colours.text))
        label = self._metrics.elidedText(name, Qt.TextElideMode.ElideMiddle, width)
        painter.drawText(QRectF(left + 30, top, width, self._line), _ALIGN.AlignVCenter, label)


class Chart(QWidget):
    """A plot on the screen. Pointing at a group tells its figures."""

    def __init__(self, height: int, *, legend: bool = True) -> None:
        """A legend adds to `height`."""
        super().__init__()
        self._height, self._legend = height, legend
        self.setFont(scaled(self.font(), 0.85))
        self.show_plot(Plot())

    def show_plot(self, plot: Plot) -> None:
        self.plot = plot
        keys = len(plot.series) if self._legend else 0
        self.setFixedHeight(self._height + keys * (self.fontMetrics().height() + 3))
        self.setAccessibleName(plot.title)
        self.setAccessibleDescription(". ".join(f"{group}: {', '.join(plot.figures(group))}" for group in plot.groups))
        self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            self._drawing().paint(painter, theme.current())

    def event(self, event: QEvent) -> bool:
        if isinstance(event, QHelpEvent) and (group := self._drawing().group_at(event.x())):
            QToolTip.showText(event.globalPos(), tip("\n".join([group, *self.plot.figures(group)])), self)
            return True
        return super().event(event)

    def _drawing(self) -> Drawing:
        return Drawing(self.plot, QRectF(self.rect()), self.font(), legend=self._legend)
