"""Draws a list item as a title over a quieter line."""

from PySide6.QtCore import QModelIndex, QPersistentModelIndex, QSize, Qt
from PySide6.QtGui import QColor, QFontMetrics, QPainter
from PySide6.QtWidgets import QStyle, QStyledItemDelegate, QStyleOptionViewItem

from anyplay_widgets.common import theme
from anyplay_widgets.common.controls import scaled

SECOND_LINE = Qt.ItemDataRole.UserRole + 1


class TwoLineDelegate(QStyledItemDelegate):
    """An item delegate that takes its second line from the role `SECOND_LINE`."""

    def sizeHint(self, option: QStyleOptionViewItem, index: QModelIndex | QPersistentModelIndex) -> QSize:
        return QSize(120, 2 * option.fontMetrics.height() + 16)

    def paint(
        self, painter: QPainter, option: QStyleOptionViewItem, index: QModelIndex | QPersistentModelIndex
    ) -> None:
        colours, states = theme.current(), QStyle.StateFlag
        painter.save()
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        if option.state & (states.State_Selected | states.State_MouseOver):
            painter.setPen(QColor(colours.accent if option.state & states.State_HasFocus else colours.raised))
            painter.setBrush(QColor(colours.raised))
            painter.drawRoundedRect(option.rect.adjusted(1, 1, -1, -1), 6, 6)
        box = option.rect.adjusted(9, 7, -9, -7)
        lines = (
            (index.data(), option.font, colours.text, Qt.AlignmentFlag.AlignTop),
            (index.data(SECOND_LINE), scaled(option.font, 0.85), colours.muted, Qt.AlignmentFlag.AlignBottom),
        )
        for text, font, colour, alignment in lines:
            painter.setFont(font)
            painter.setPen(QColor(colour))
            shown = QFontMetrics(font).elidedText(text or "", Qt.TextElideMode.ElideRight, box.width())
            painter.drawText(box, alignment, shown)
        painter.restore()
