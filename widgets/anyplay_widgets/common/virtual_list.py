"""A scrolling column that has widgets only for the rows in sight."""

from bisect import bisect_right
from itertools import accumulate

from PySide6.QtCore import QEvent, QPoint, Qt
from PySide6.QtGui import QKeyEvent, QResizeEvent
from PySide6.QtWidgets import QAbstractScrollArea, QApplication, QFrame, QWidget

from anyplay_widgets.common.long_column import discard

COLUMN_WIDTH = 940
MARGIN = 20
_GUESSED_HEIGHT = 240


class VirtualList(QAbstractScrollArea):
    """A list that builds its rows on demand. It is anchored to a row, so nothing jumps when a height is corrected."""

    def __init__(self) -> None:
        super().__init__()
        self.rows: dict[int, QWidget] = {}
        self._heights: list[int] = []
        self._anchor, self._offset = 0, 0
        self._following = True  # the end stays in sight as it grows
        self._arranging = False
        self._position = 0
        self.column_width = COLUMN_WIDTH
        self.setFrameShape(QFrame.Shape.NoFrame)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOn)
        self.verticalScrollBar().setSingleStep(28)
        self.verticalScrollBar().valueChanged.connect(self._scrolled)
        application = QApplication.instance()
        assert isinstance(application, QApplication)
        application.focusChanged.connect(self._reveal_focus)

    @property
    def length(self) -> int:
        return len(self._heights)

    def build(self, index: int) -> QWidget:
        raise NotImplementedError

    def reset(self, length: int) -> None:
        self._heights = [_GUESSED_HEIGHT] * length
        self._following = True
        self.rebuild()

    def rebuild(self) -> None:
        self._release(set(self.rows))
        self.arrange()

    def append(self) -> None:
        self._heights.append(_GUESSED_HEIGHT)
        self._following = True
        self.arrange()

    def scroll_to(self, index: int) -> None:
        self._anchor, self._offset, self._following = index, 0, False
        self.arrange()

    def arrange(self) -> None:
        if self._arranging or not self.isVisible():
            return
        self._arranging = True
        try:
            self._place(self._rows_in_sight() if self._heights else {})
        finally:
            self._arranging = False

    def viewportEvent(self, event: QEvent) -> bool:
        if event.type() == QEvent.Type.LayoutRequest:
            self.arrange()
        return super().viewportEvent(event)

    def resizeEvent(self, event: QResizeEvent) -> None:
        self.arrange()

    def showEvent(self, event: QEvent) -> None:
        self.arrange()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        bar = self.verticalScrollBar()
        if event.key() in (Qt.Key.Key_Home, Qt.Key.Key_End):
            bar.setValue(0 if event.key() == Qt.Key.Key_Home else bar.maximum())
        else:
            super().keyPressEvent(event)

    def _rows_in_sight(self) -> dict[int, int]:
        """The top of each row to show."""
        window, last = self.viewport().height(), len(self._heights) - 1
        if self._following:
            self._anchor, self._offset = last, self._measure(last) - window
        while self._offset < 0 and self._anchor > 0:
            self._anchor -= 1
            self._offset += self._measure(self._anchor)
        while self._anchor < last and self._offset >= self._measure(self._anchor):
            self._offset -= self._heights[self._anchor]
            self._anchor += 1
        self._offset = max(0, self._offset)
        tops, top, index = {}, -self._offset, self._anchor
        while index <= last and top < window:
            tops[index] = top
            top, index = top + self._measure(index), index + 1
        if index > last and top <= window and not self._following:
            self._following = True
            return self._rows_in_sight()
        # One more row at each end gives Tab somewhere to go.
        if index <= last:
            tops[index] = top
            self._measure(index)
        if self._anchor > 0:
            tops[self._anchor - 1] = -self._offset - self._measure(self._anchor - 1)
        return tops

    def _width(self) -> int:
        return min(self.column_width, self.viewport().width() - 2 * MARGIN)

    def _measure(self, index: int) -> int:
        if index not in self.rows:
            self.rows[index] = built = self.build(index)
            built.setParent(self.viewport())
            built.setGeometry(0, self.viewport().height(), self._width(), self._heights[index])
            built.show()
        widget = self.rows[index]
        widget.resize(self._width(), widget.height())
        height = widget.heightForWidth(self._width()) if widget.hasHeightForWidth() else widget.sizeHint().height()
        self._heights[index] = height
        return self._heights[index]

    def _place(self, tops: dict[int, int]) -> None:
        self._release(self.rows.keys() - tops.keys())
        left = (self.viewport().width() - self._width()) // 2
        for index, top in tops.items():
            self.rows[index].setGeometry(left, top, self._width(), self._heights[index])
        bar = self.verticalScrollBar()
        bar.setRange(0, max(0, sum(self._heights) - self.viewport().height()))
        bar.setPageStep(self.viewport().height())
        bar.setValue(sum(self._heights[: self._anchor]) + self._offset)
        self._position = bar.value()

    def _release(self, indices: set[int]) -> None:
        for index in indices:
            widget = self.rows.pop(index)
            if widget.isAncestorOf(QApplication.focusWidget() or self):
                self.setFocus()
            discard(widget)

    def _scrolled(self, position: int) -> None:
        if self._arranging:
            return
        self._following = position >= self.verticalScrollBar().maximum()
        if position and abs(position - self._position) <= 2 * self.viewport().height():
            self._offset += position - self._position
        else:
            starts = [0, *accumulate(self._heights[:-1])]
            self._anchor = bisect_right(starts, position) - 1
            self._offset = position - starts[self._anchor]
        self.arrange()

    def _reveal_focus(self, old: QWidget | None, new: QWidget | None) -> None:
        if new is None or not self.viewport().isAncestorOf(new) or QApplication.mouseButtons():
            return
        top, window = new.mapTo(self.viewport(), QPoint()).y(), self.viewport().height()
        if top < 0 or top + min(new.height(), window // 2) > window:
            self.verticalScrollBar().setValue(self._position + top - window // 3)
