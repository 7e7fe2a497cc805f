"""Documents in the transcript: pages of a PDF, or prose and tables."""

import asyncio
from typing import TYPE_CHECKING, Any

from PySide6.QtCore import QAbstractTableModel, QModelIndex, QPersistentModelIndex, QSize, Qt
from PySide6.QtGui import QImage
from PySide6.QtWidgets import QTableView, QWidget

from anyplay_sessions.media import documents
from anyplay_sessions.media.blocks import Block, Table
from anyplay_sessions.parts import Media
from anyplay_sessions.wording import count, shorten
from anyplay_widgets.common.background import Refresher
from anyplay_widgets.common.controls import STRETCH, Label, clear, link_button, row, tip, tool_button
from anyplay_widgets.common.table_view import CopyingTable
from anyplay_widgets.common.view_context import ViewContext
from anyplay_widgets.text.view import TextView
from anyplay_widgets.viewers.card import INNER_WIDTH, MediaCard, Picture
from anyplay_widgets.viewers.zoom import ZoomDialog

if TYPE_CHECKING:
    from PIL import Image

_Index = QModelIndex | QPersistentModelIndex
_ROOT = QModelIndex()
_VISIBLE_ROWS = 8
_SHEET_ROWS = 20_000
_FIRST_BLOCKS = 4
_MORE_BLOCKS = 30
_FIRST_CHARACTERS = 900


class PdfCard(MediaCard):
    """Shows a PDF one page at a time."""

    def __init__(self, context: ViewContext, media: Media) -> None:
        super().__init__(context, media)
        self.page: int = context.remembered.get(("page", media.file), 0)
        self.picture = Picture(QSize(INNER_WIDTH, 360), f"Page of {media.name}")
        self._previous = tool_button("back", "Previous page", lambda: self.turn_to(self.page - 1))
        self._next = tool_button("forward", "Next page", lambda: self.turn_to(self.page + 1))
        self._number = Label(tone="muted")
        self.add_tool(tool_button("enlarge", "Zoom", self.activate))
        self.body.addWidget(self.picture)
        self.body.addLayout(row(STRETCH, self._previous, self._number, self._next, STRETCH))
        self._loader = Refresher(self, self._load, self.fail)
        self.turn_to(self.page)

    def turn_to(self, page: int) -> None:
        pages = self.media.facts.pages
        self.page = self.context.remembered["page", self.media.file] = page
        self._number.setText(f"Page {page + 1} of {pages}")
        self._previous.setEnabled(page > 0)
        self._next.setEnabled(page < pages - 1)
        self._loader.request()

    def activate(self) -> None:
        title = f"{self.media.name}, page {self.page + 1}"
        ZoomDialog(self, self.context, title, lambda: self._render((2600, 2600))).open()

    async def _load(self) -> None:
        self.picture.show_image(await self._render(self.picture.pixels()))

    async def _render(self, within: tuple[int, int]) -> QImage:
        file, page = self.media.file, self.page

        def render() -> "Image.Image":
            from anyplay_sessions.media import pdf

            return pdf.page_picture(self.context.files.existing(file), page, within)

        return await self.context.cached((file, page, within), lambda: asyncio.to_thread(render))


class TableModel(QAbstractTableModel):
    """The cells of a table. Every row is data: whether the first one is a heading is not ours to guess."""

    def __init__(self, rows: list[list[str]], parent: QWidget) -> None:
        super().__init__(parent)
        self._rows = rows

    def rowCount(self, parent: _Index = _ROOT) -> int:
        return 0 if parent.isValid() else len(self._rows)

    def columnCount(self, parent: _Index = _ROOT) -> int:
        return 0 if parent.isValid() or not self._rows else len(self._rows[0])

    def data(self, index: _Index, role: int = Qt.ItemDataRole.DisplayRole) -> Any:
        if role == Qt.ItemDataRole.DisplayRole:
            return shorten(self._rows[index.row()][index.column()], 200)
        if role == Qt.ItemDataRole.EditRole:
            return self._rows[index.row()][index.column()]
        return tip(self._rows[index.row()][index.column()][:2000]) if role == Qt.ItemDataRole.ToolTipRole else None


def _table_view(table: Table, name: str) -> QTableView:
    view = CopyingTable()
    view.setModel(TableModel(table.rows, view))
    view.setAccessibleName(f"Table in {name}")
    across, down = view.horizontalHeader(), view.verticalHeader()
    across.hide()
    across.setMaximumSectionSize(260)
    across.setResizeContentsPrecision(30)
    view.resizeColumnsToContents()
    down.setDefaultSectionSize(view.fontMetrics().height() + 9)
    across.setStretchLastSection(True)
    scroll_bar = 12 if across.length() > INNER_WIDTH else 0
    view.setFixedHeight(min(_VISIBLE_ROWS, len(table.rows)) * down.defaultSectionSize() + 2 + scroll_bar)
    return view


class DocumentCard(MediaCard):
    """Shows the prose and tables of any other document, a few blocks at a time."""

    def __init__(self, context: ViewContext, media: Media) -> None:
        super().__init__(context, media, 600)
        self._blocks: list[Block] = []
        self._shown = 0
        self.body.addWidget(Label("Reading…", "muted"))
        Refresher(self, self._load, self.fail).request()

    def fail(self, error: Exception) -> None:
        clear(self.body)
        super().fail(error)

    async def _load(self) -> None:
        path = self.context.files.existing(self.media.file)
        self._blocks = (await asyncio.to_thread(documents.load, path, _SHEET_ROWS)).blocks
        self._show_more(_FIRST_BLOCKS)

    def _show_more(self, number: int) -> None:
        clear(self.body, keep=self.body.count() - 1)
        for block in self._blocks[self._shown : self._shown + number]:
            for widget in self._widgets(block):
                self.body.addWidget(widget)
        self._shown += number
        if self._shown < len(self._blocks):
            self.body.addWidget(link_button("Show more", lambda: self._show_more(_MORE_BLOCKS)))
        elif not self._blocks:
            self.body.addWidget(Label("This document has no text.", "muted"))

    def _widgets(self, block: Block) -> list[QWidget]:
        if isinstance(block, Table):
            first = "first " if self.media.format == "xlsx" and len(block.rows) >= _SHEET_ROWS else ""
            caption = " · ".join(filter(None, [block.title, first + count(len(block.rows), "row")]))
            return [Label(caption, "muted", scale=0.85), _table_view(block, self.media.name)]
        if block.heading:
            return [Label(block.text, scale=1.1, bold=True, wrap=True)]
        return [TextView(block.text, markdown=block.markdown, fold_at=_FIRST_CHARACTERS)]
