"""The grid on the screen: each cell a verdict with a thumbnail or the reply's first words."""

import asyncio
import time
from functools import lru_cache

from PySide6.QtCore import QItemSelectionModel, QRect, QSize, Qt, Signal
from PySide6.QtGui import (
    QColor,
    QFontMetrics,
    QImage,
    QKeyEvent,
    QPainter,
    QPaintEvent,
    QPixmap,
    QPixmapCache,
    QResizeEvent,
)
from PySide6.QtWidgets import QHeaderView, QStyle, QStyledItemDelegate, QStyleOptionViewItem, QTableView

from anyplay_sessions.parts import Media, Modality, summary
from anyplay_sessions.store.outline import Place
from anyplay_widgets.common import theme
from anyplay_widgets.common.background import Refresher
from anyplay_widgets.common.controls import scaled
from anyplay_widgets.common.icons import icon
from anyplay_widgets.common.table_view import CopyingTable
from anyplay_widgets.common.view_context import ViewContext, to_qimage
from anyplay_widgets.results.cells import Cell
from anyplay_widgets.results.grid_model import Column, GridModel, Index

_NARROWEST_COLUMN = 170
_THUMBNAIL = 128  # pixels, enough for a dense screen
_PADDING = 6
_ONE_LINE = Qt.TextFlag.TextSingleLine


class GridView(CopyingTable):
    """The table of a `GridModel`. It decodes only the pictures in sight, off the window's thread."""

    seen = Signal(str)  # the id of a reply that is shown under its run's name
    entered_by_key = Signal()

    def __init__(self, context: ViewContext, grid: GridModel) -> None:
        super().__init__()
        self.grid, self._context = grid, context
        self.painted_at = 0.0  # by `time.monotonic`
        self._wanted: dict[str, list[QRect]] = {}  # the files to decode, and where they go
        self._unreadable: set[str] = set()
        self._decoder = Refresher(self, self._decode, lambda error: None)
        self.setAccessibleName("Verdicts by turn and run")
        self.setModel(grid)
        self.setItemDelegate(_CellDelegate(self))
        self.setVerticalScrollMode(QTableView.ScrollMode.ScrollPerPixel)
        down, across = self.verticalHeader(), self.horizontalHeader()
        down.hide()
        down.setSectionResizeMode(QHeaderView.ResizeMode.Fixed)
        down.setDefaultSectionSize(3 * self.fontMetrics().height() + 2 * _PADDING)
        across.setDefaultAlignment(Qt.AlignmentFlag.AlignLeft | Qt.AlignmentFlag.AlignVCenter)
        across.setTextElideMode(Qt.TextElideMode.ElideMiddle)
        across.setHighlightSections(False)
        across.setCursor(Qt.CursorShape.PointingHandCursor)
        across.sectionPressed.disconnect()  # a click opens the run's menu, and selects nothing

    def show_grid(self, places: list[Place], columns: list[Column]) -> None:
        """The turn at the top and the current cell stay, if they are still there."""
        old, current, top = self.grid.places, self.currentIndex(), self.rowAt(0)
        runs, shift = [column.run_id for column in self.grid.columns], self.rowViewportPosition(top)
        at_start, row, place = self.verticalScrollBar().value() == 0, current.row(), current.column()
        self.grid.show_grid(places, columns)
        if places != old or len(runs) != len(columns):
            self._share_width()
            self.updateGeometries()
            rows = {each.prompt_id: at for at, each in enumerate(places)}
            if row >= 0 and old[row].prompt_id in rows:
                index = self.grid.index(rows[old[row].prompt_id], min(place, len(columns)))
                self.selectionModel().setCurrentIndex(index, QItemSelectionModel.SelectionFlag.ClearAndSelect)
            top = rows.get(old[top].prompt_id, -1) if top >= 0 and not at_start else -1
            self.verticalScrollBar().setValue(top * self.rowHeight(0) - shift if top >= 0 else 0)
        self.viewport().update()

    def thumbnail(self, media: Media, box: QRect) -> QPixmap | None:
        """None if the file is no picture, or until it is decoded. Then `box` is painted again."""
        if media.modality is not Modality.IMAGE or media.missing or media.file in self._unreadable:
            return None
        if QPixmapCache.find(media.file, found := QPixmap()):
            return found
        self._wanted.setdefault(media.file, []).append(box)
        self._decoder.request()
        return None

    def scrollContentsBy(self, dx: int, dy: int) -> None:
        """A picture that has left the view is not decoded."""
        self.painted_at, sight = time.monotonic(), self.viewport().rect()
        moved = {file: [box.translated(dx, dy) for box in boxes] for file, boxes in self._wanted.items()}
        self._wanted = {file: boxes for file, boxes in moved.items() if any(map(sight.intersects, boxes))}
        super().scrollContentsBy(dx, dy)

    def paintEvent(self, event: QPaintEvent) -> None:
        self.painted_at = time.monotonic()
        super().paintEvent(event)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter):
            self.entered_by_key.emit()
        else:
            super().keyPressEvent(event)

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        if event.size().width() != event.oldSize().width():
            self._share_width()

    def _share_width(self) -> None:
        number = self.grid.columnCount()
        for place in range(number):
            self.setColumnWidth(place, max(_NARROWEST_COLUMN, self.viewport().width() // number))

    async def _decode(self) -> None:
        while self._wanted:
            file = next(iter(self._wanted))
            try:
                QPixmapCache.insert(file, QPixmap.fromImage(await asyncio.to_thread(self._picture, file)))
            except Exception:  # a stored file can fail in any decoder's own way; its card tells how
                self._unreadable.add(file)
            for box in self._wanted.pop(file, ()):
                self.viewport().update(box)

    def _picture(self, file: str) -> QImage:
        from anyplay_sessions.media import images

        return to_qimage(images.upright(self._context.files.existing(file), (_THUMBNAIL, _THUMBNAIL)))


class _CellDelegate(QStyledItemDelegate):
    def __init__(self, view: GridView) -> None:
        super().__init__(view)
        self._view = view
        self._bold, self._small = scaled(view.font(), bold=True), scaled(view.font(), 0.92)
        self._elided = lru_cache(1024)(QFontMetrics(self._small).elidedText)

    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: Index) -> None:
        colours, cell, box = theme.current(), self._view.grid.cell(index), option.rect
        painter.save()
        ground = colours.page if index.column() else colours.panel
        painter.fillRect(box, QColor(colours.bad_tint if cell and cell.tone == "bad" else ground))
        if option.state & QStyle.StateFlag.State_Selected:
            painter.setPen(QColor(colours.accent))
            painter.drawRects([box.adjusted(0, 0, -1, -1), box.adjusted(1, 1, -2, -2)])
        if cell:
            self._paint_cell(painter, cell, box.adjusted(_PADDING + 2, _PADDING, -_PADDING, -_PADDING), colours)
            if cell.reply_id:
                self._view.seen.emit(cell.reply_id)
        painter.restore()

    def _paint_cell(self, painter: QPainter, cell: Cell, box: QRect, colours: theme.Theme) -> None:
        if cell.media:
            self._paint_media(
                painter, cell.media, QRect(box.right() - box.height(), box.top(), box.height(), box.height())
            )
            box = box.adjusted(0, 0, -box.height() - _PADDING, 0)
        painter.setFont(self._bold)
        painter.setPen(QColor(getattr(colours, cell.tone)))
        painter.drawText(box, _ONE_LINE, cell.heading)
        painter.setFont(self._small)
        line = box.height() // 3
        words = cell.words or (summary(cell.media) if cell.media else "")
        lines = [(text, colour) for text, colour in ((words, colours.text), (cell.remark, colours.muted)) if text]
        for number, (text, colour) in enumerate(lines, 1):
            painter.setPen(QColor(colour))
            shown = self._elided(text, Qt.TextElideMode.ElideRight, box.width())
            painter.drawText(box.adjusted(0, number * line + 1, 0, 2), _ONE_LINE, shown)

    def _paint_media(self, painter: QPainter, media: Media, square: QRect) -> None:
        picture = self._view.thumbnail(media, square)
        size = picture.size().scaled(square.size(), Qt.AspectRatioMode.KeepAspectRatio) if picture else QSize(24, 24)
        target = QRect(square.topLeft(), size)
        target.moveCenter(square.center())
        painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform)
        painter.drawPixmap(target, picture or icon(media.modality).pixmap(size, self._view.devicePixelRatio()))
