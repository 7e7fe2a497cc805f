"""A titled table of figures."""

from collections.abc import Sequence

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QAbstractItemView, QScrollArea, QTableWidget, QTableWidgetItem, QWidget

from anyplay_widgets.common.controls import STRETCH, Label, column, frame

_WIDEST_COLUMN = 340
_ROWS_IN_SIGHT = 14


def table_view(title: str, headings: Sequence[str], rows: Sequence[Sequence[str]], note: str) -> QWidget:
    table = QTableWidget(len(rows), len(headings))
    table.setAccessibleName(title)
    table.setHorizontalHeaderLabels(headings)
    table.horizontalHeader().setDefaultAlignment(Qt.AlignmentFlag.AlignLeft | Qt.AlignmentFlag.AlignVCenter)
    table.horizontalHeader().setMaximumSectionSize(_WIDEST_COLUMN)
    table.verticalHeader().hide()
    table.setEditTriggers(QAbstractItemView.EditTrigger.NoEditTriggers)
    table.setHorizontalScrollMode(QAbstractItemView.ScrollMode.ScrollPerPixel)
    table.setTabKeyNavigation(False)
    table.setWordWrap(False)
    table.setObjectName("figures")
    for line, cells in enumerate(rows):
        for place, text in enumerate(cells):
            table.setItem(line, place, QTableWidgetItem(text))
    table.resizeColumnsToContents()
    for place in range(len(headings)):
        table.setColumnWidth(place, table.columnWidth(place) + 14)
    lines = min(len(rows), _ROWS_IN_SIGHT) * table.verticalHeader().defaultSectionSize()
    table.setFixedHeight(table.horizontalHeader().sizeHint().height() + lines + 16)
    notes = [Label(note, "muted", scale=0.9, wrap=True)] if note else []
    return frame("", column(Label(title, bold=True, wrap=True), table, *notes, spacing=4))


def scrolling(name: str, *widgets: QWidget) -> QScrollArea:
    area = QScrollArea(widgetResizable=True)
    area.setFrameShape(QScrollArea.Shape.NoFrame)
    area.setAccessibleName(name)
    area.setWidget(frame("", column(*widgets, STRETCH, spacing=16, margins=(4, 10))))
    return area
