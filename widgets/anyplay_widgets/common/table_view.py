"""Tables that copy all that is selected."""

import csv
import io
from collections.abc import Callable, Sequence

from PySide6.QtCore import Qt
from PySide6.QtGui import QGuiApplication, QKeyEvent, QKeySequence, QStandardItem, QStandardItemModel
from PySide6.QtWidgets import QScrollArea, QTableView, QWidget

from anyplay_widgets.common.controls import STRETCH, column, frame, tip

_WIDEST_COLUMN = 340
_ROWS_IN_SIGHT = 14


class CopyingTable(QTableView):
    """A read-only table that copies its selection with tabs between the cells. Qt's own copies one cell."""

    def __init__(self) -> None:
        super().__init__()
        self.whole: Callable[[], str] | None = None  # the text to copy when all is selected
        self.setEditTriggers(QTableView.EditTrigger.NoEditTriggers)
        self.setHorizontalScrollMode(QTableView.ScrollMode.ScrollPerPixel)
        self.setTabKeyNavigation(False)
        self.setWordWrap(False)

    def copy(self) -> None:
        model, selection = self.model(), self.selectionModel().selection()
        spans = [selection.at(at) for at in range(selection.count())]
        if not spans:
            return
        if self.whole and sum(span.width() * span.height() for span in spans) == model.rowCount() * model.columnCount():
            QGuiApplication.clipboard().setText(self.whole())
            return
        cells = {(each.row(), each.column()): each.data(Qt.ItemDataRole.EditRole) for each in selection.indexes()}
        rows, columns = (sorted(set(numbers)) for numbers in zip(*cells, strict=True))
        writer = csv.writer(text := io.StringIO(), "excel-tab", lineterminator="\n")
        writer.writerows([cells.get((row, place), "") for place in columns] for row in rows)
        QGuiApplication.clipboard().setText(text.getvalue().removesuffix("\n"))

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.matches(QKeySequence.StandardKey.Copy):
            self.copy()
        else:
            super().keyPressEvent(event)


def figures_table(name: str, headings: Sequence[str], rows: Sequence[Sequence[str]]) -> CopyingTable:
    """It is as high as its rows, up to a limit."""
    table = CopyingTable()
    table.setObjectName("figures")
    table.setAccessibleName(name)
    model = QStandardItemModel(table)
    model.setHorizontalHeaderLabels(headings)
    for cells in rows:
        model.appendRow([QStandardItem(text) for text in cells])
    table.setModel(model)
    table.verticalHeader().hide()
    across = table.horizontalHeader()
    across.setDefaultAlignment(Qt.AlignmentFlag.AlignLeft | Qt.AlignmentFlag.AlignVCenter)
    across.setMaximumSectionSize(_WIDEST_COLUMN)
    across.setTextElideMode(Qt.TextElideMode.ElideRight)
    table.resizeColumnsToContents()
    for place, heading in enumerate(headings):
        table.setColumnWidth(place, table.columnWidth(place) + 8)
        model.setHeaderData(place, Qt.Orientation.Horizontal, tip(heading), Qt.ItemDataRole.ToolTipRole)
    lines = min(len(rows), _ROWS_IN_SIGHT) * table.verticalHeader().defaultSectionSize()
    table.setFixedHeight(across.sizeHint().height() + lines + 16)
    return table


def scrolling(name: str, *widgets: QWidget) -> QScrollArea:
    area = QScrollArea(widgetResizable=True)
    area.setFrameShape(QScrollArea.Shape.NoFrame)
    area.setAccessibleName(name)
    area.setWidget(frame("", column(*widgets, STRETCH, spacing=16, margins=(4, 10))))
    return area
