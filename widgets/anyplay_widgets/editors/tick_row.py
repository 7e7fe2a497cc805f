"""A row of things to tick, which is one stop for Tab."""

from collections.abc import Collection, Hashable, Mapping

from PySide6.QtCore import QSignalBlocker, QSize, Qt, Signal
from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import QListWidget, QListWidgetItem

_GAP = 2
_LINES_SHOWN = 2


class TickRow(QListWidget):
    """The arrow keys move in it, and Space or a click ticks. It wraps, and scrolls once it has more than two lines."""

    toggled = Signal(object, bool)  # by the user: the key of an entry, and whether it is now ticked

    def __init__(self, name: str, line_height: int = 0) -> None:
        super().__init__()
        self.keys: list[Hashable] = []
        self._ticked: set[Hashable] = set()
        self._line_height = line_height or self.fontMetrics().height() + 10
        self.setObjectName("ticks")
        self.setAccessibleName(name)
        self.setFlow(QListWidget.Flow.LeftToRight)
        self.setWrapping(True)
        self.setSpacing(_GAP)
        self.setResizeMode(QListWidget.ResizeMode.Adjust)
        self.setSelectionMode(QListWidget.SelectionMode.MultiSelection)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setFixedHeight(self._line_height + 2 * _GAP)
        self.itemSelectionChanged.connect(self._tell)

    def show_entries(self, texts: Mapping[Hashable, str], ticked: Collection[Hashable], start: int = 0) -> None:
        """`start` is where the keyboard stands in a new set of entries."""
        with QSignalBlocker(self):
            if list(texts) != self.keys:
                self.keys = list(texts)
                self.clear()
                self.addItems(list(texts.values()))
                self.setCurrentRow(start % len(texts) if texts else -1)
            for key, text in texts.items():
                (item := self.entry(key)).setText(text)
                item.setSelected(key in ticked)
                if self.iconSize().isEmpty():
                    item.setTextAlignment(Qt.AlignmentFlag.AlignCenter)
                words = max(map(self.fontMetrics().horizontalAdvance, text.split("\n")))
                item.setSizeHint(QSize(words + max(0, self.iconSize().width() + 4) + 22, self._line_height))
        self._ticked = set(ticked) & set(texts)
        self._fit()

    def entry(self, key: Hashable) -> QListWidgetItem:
        return self.item(self.keys.index(key))

    def keyboardSearch(self, search: str) -> None:
        """Typing must not tick whatever starts with that letter."""

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        self._fit()

    def _fit(self) -> None:
        self.doItemsLayout()
        lines = len({self.visualItemRect(self.item(place)).top() for place in range(self.count())})
        self.setFixedHeight(max(1, min(lines, _LINES_SHOWN)) * (self._line_height + _GAP) + 2 * _GAP)

    def _tell(self) -> None:
        now = {self.keys[self.row(item)] for item in self.selectedItems()}
        changed, self._ticked = now ^ self._ticked, now
        for key in [key for key in self.keys if key in changed]:
            self.toggled.emit(key, key in now)
