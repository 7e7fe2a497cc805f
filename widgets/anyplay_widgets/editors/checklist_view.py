"""Shows a candidate's checklist."""

from collections.abc import Mapping, Sequence

from PySide6.QtCore import QModelIndex, QPersistentModelIndex, QSize, Qt, Signal
from PySide6.QtGui import QColor, QKeyEvent
from PySide6.QtWidgets import QListWidget, QListWidgetItem, QStyledItemDelegate, QStyleOptionViewItem

from anyplay_sessions.checklist import Line
from anyplay_widgets.common import theme
from anyplay_widgets.common.controls import scaled
from anyplay_widgets.common.icons import icon

_LINE = Qt.ItemDataRole.UserRole
_BESIDE_TEXT = 64  # pixels
_LINES_SHOWN = 200  # under each heading


class _Wrapping(QStyledItemDelegate):
    """Gives a line the height that it needs. Qt's own estimate forgets the padding and the scroll bar."""

    def __init__(self, view: QListWidget) -> None:
        super().__init__(view)
        self._view = view

    def sizeHint(self, option: QStyleOptionViewItem, index: QModelIndex | QPersistentModelIndex) -> QSize:
        width = max(60, self._view.width() - _BESIDE_TEXT)
        text = self._view.fontMetrics().boundingRect(0, 0, width, 0, Qt.TextFlag.TextWordWrap, index.data())
        return QSize(width, text.height() + 8)


class ChecklistView(QListWidget):
    """The lines of a checklist under their headings. Enter or a double click follows a line."""

    followed = Signal(object)  # the `Line`

    def __init__(self) -> None:
        super().__init__()
        self.setAccessibleName("Checklist")
        self.setWordWrap(True)
        self.setIconSize(QSize(15, 15))
        self.setItemDelegate(_Wrapping(self))
        self.setTextElideMode(Qt.TextElideMode.ElideNone)
        self.setResizeMode(QListWidget.ResizeMode.Adjust)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setVerticalScrollMode(QListWidget.ScrollMode.ScrollPerPixel)
        self.itemActivated.connect(self._follow)

    def show_lines(self, lists: Mapping[str, Sequence[Line]]) -> None:
        colours, current, scrolled = theme.current(), self.currentRow(), self.verticalScrollBar().value()
        self.clear()
        for heading, lines in lists.items():
            self._add_note(heading, colours.text).setFont(scaled(self.font(), bold=True))
            for line in lines[:_LINES_SHOWN]:
                item = QListWidgetItem(icon("warning", "warning") if line.needed else icon("forward"), str(line), self)
                item.setData(_LINE, line)
            if len(lines) > _LINES_SHOWN:
                self._add_note(f"… and {len(lines) - _LINES_SHOWN:,} more.", colours.muted)
            if not lines:
                self._add_note("Ready.", colours.good)
        self.setCurrentRow(min(current, self.count() - 1))
        self.verticalScrollBar().setValue(scrolled)

    def say(self, text: str) -> None:
        self.clear()
        self._add_note(text, theme.current().muted)

    def text(self) -> str:
        return "\n".join(self.item(row).text() for row in range(self.count()))

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter):  # Qt would also press the dialog's default button
            self._follow(self.currentItem())
        else:
            super().keyPressEvent(event)

    def _add_note(self, text: str, colour: str) -> QListWidgetItem:
        item = QListWidgetItem(text, self)
        item.setFlags(Qt.ItemFlag.NoItemFlags)
        item.setForeground(QColor(colour))
        return item

    def _follow(self, item: QListWidgetItem | None) -> None:
        if item and (line := item.data(_LINE)):
            self.followed.emit(line)
