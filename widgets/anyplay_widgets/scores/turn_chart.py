"""One score by turn, with a line for each contestant."""

from collections.abc import Mapping
from itertools import cycle

from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QPaintEvent, QPen
from PySide6.QtWidgets import QWidget

from anyplay_widgets.common import theme
from anyplay_widgets.common.controls import scaled

Series = Mapping[str, Mapping[int, float]]
_PLOT_HEIGHT = 190
_COLOURS = {
    False: ("#4252d6", "#c75b00", "#0b8068", "#b0378f", "#6b6b00", "#0a7bb5"),
    True: ("#93a0ff", "#ffa65c", "#4fd1b0", "#f08bd3", "#d4d45a", "#62c4f5"),
}
_DASHES = (Qt.PenStyle.SolidLine, Qt.PenStyle.DashLine, Qt.PenStyle.DotLine, Qt.PenStyle.DashDotLine)


class TurnChart(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.setAccessibleName("Chart of the score by turn")
        self.setFont(scaled(self.font(), 0.85))
        self.show_series({}, 0)

    def show_series(self, series: Series, last: int, first: int = 1) -> None:
        self.series, self._turns = series, range(first, max(first, last) + 1)
        self.setFixedHeight(_PLOT_HEIGHT + (len(series) + 1) * (self.fontMetrics().height() + 3))
        spoken = (f"{name}: " + ", ".join(f"turn {n} {v:.2f}" for n, v in own.items()) for name, own in series.items())
        self.setAccessibleDescription(". ".join(spoken))
        self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        colours, line = theme.current(), self.fontMetrics().height() + 3
        plot = QRectF(30, 8, self.width() - 34, _PLOT_HEIGHT - 30)
        centre = Qt.AlignmentFlag.AlignCenter

        def place(turn: float, value: float) -> QPointF:
            across = (turn - self._turns[0] + 0.5) / len(self._turns)
            return QPointF(plot.left() + plot.width() * across, plot.bottom() - plot.height() * value)

        with QPainter(self) as painter:
            for value in (0, 0.5, 1):
                painter.setPen(QColor(colours.line))
                painter.drawLine(place(self._turns[0] - 0.5, value), place(self._turns[-1] + 0.5, value))
                painter.setPen(QColor(colours.muted))
                painter.drawText(QRectF(0, place(0, value).y() - 10, 26, 20), centre, f"{value:g}")
            for turn in self._turns[:: 1 + len(self._turns) // (9 if self._turns[-1] < 100 else 5)]:
                painter.drawText(QRectF(place(turn, 0).x() - 20, plot.bottom() + 2, 40, line), centre, str(turn))
            painter.drawText(QRectF(plot.left(), plot.bottom() + line, plot.width(), line), centre, "turn")
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            looks = zip(self.series.items(), cycle(_COLOURS[colours.dark]), cycle(_DASHES))
            for index, ((name, values), colour, dash) in enumerate(looks):
                painter.setPen(QPen(QColor(colour), 2, dash))
                painter.setBrush(QColor(colour))
                top = _PLOT_HEIGHT + (index + 1) * line
                painter.drawLine(QPointF(2, top + line / 2), QPointF(22, top + line / 2))
                for turn, value in values.items():
                    if turn + 1 in values:  # an unscored turn leaves a gap
                        painter.drawLine(place(turn, value), place(turn + 1, values[turn + 1]))
                painter.setPen(Qt.PenStyle.NoPen)
                for turn, value in values.items():
                    painter.drawEllipse(place(turn, value), 3.5, 3.5)
                painter.setPen(QColor(colours.text))
                label = self.fontMetrics().elidedText(name, Qt.TextElideMode.ElideMiddle, self.width() - 30)
                painter.drawText(QRectF(30, top, self.width() - 30, line), Qt.AlignmentFlag.AlignVCenter, label)
