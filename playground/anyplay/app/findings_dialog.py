"""The dialog that shows a probe's findings."""

from PySide6.QtCore import QSize, Signal
from PySide6.QtWidgets import QGridLayout, QListWidget, QSplitter, QTabWidget, QWidget

from anyplay.app.export_dialog import ExportDialog
from anyplay.app.figure_tables import table_views
from anyplay.probes.base import Probe
from anyplay.probes.findings import Cell, Findings, PlayedItem
from anyplay_sessions.store.library import Library
from anyplay_widgets.common.controls import STRETCH, Dialog, Label, column, frame, link_button, push_button, row
from anyplay_widgets.common.table_view import scrolling
from anyplay_widgets.common.view_context import ViewContext
from anyplay_widgets.transcript.parts_view import PartsView

_CELLS_A_LINE = 3
_MARKS = {True: ("right", "good"), False: ("wrong", "bad"), None: ("", "")}


class FindingsDialog(Dialog):
    """A probe's results in two tabs: the figures, and each item as it was played."""

    session_wanted = Signal(str)

    def __init__(self, near: QWidget, context: ViewContext, library: Library, probe: Probe, findings: Findings) -> None:
        super().__init__(near, f"{probe.title}: {probe.question}")
        self._context = context
        self.items = QListWidget()
        self.items.setUniformItemSizes(True)
        self.items.setAccessibleName("Items")
        self.items.addItems([f"{_tick_marks(item)}  {item.title}" for item in findings.items])
        self.detail = scrolling("The item")
        self.items.currentRowChanged.connect(lambda at: self.detail.setWidget(self._item_view(findings.items[at])))
        self.items.setCurrentRow(0)
        splitter = QSplitter(childrenCollapsible=False, handleWidth=0)
        for widget in (self.items, self.detail):
            splitter.addWidget(widget)
        splitter.setSizes([300, 850])
        self.tabs = QTabWidget(documentMode=True)
        self.tabs.setAccessibleName("Findings")
        self.tabs.addTab(scrolling("Figures", *table_views(findings.tables, "No model has played these.")), "Figures")
        self.tabs.addTab(splitter, "Items")
        export = push_button("Export…", lambda: ExportDialog(self, library, probe.session_ids, probe.name).open())
        self.buttons.addButton(export, self.buttons.ButtonRole.ActionRole)
        self.fill(self.tabs)
        self.resize(self.screen().availableSize().boundedTo(QSize(1180, 720)))

    def _item_view(self, item: PlayedItem) -> QWidget:
        grid = QGridLayout()
        for place, cell in enumerate(item.cells):
            grid.addWidget(self._cell_view(cell), *divmod(place, _CELLS_A_LINE))
            grid.setColumnStretch(place % _CELLS_A_LINE, 1)
        opening = link_button("Open its session", lambda: self.session_wanted.emit(item.session_id))
        notes = [Label(item.note, "warning", wrap=True)] if item.note else []
        heading = row(Label(item.title, bold=True), STRETCH, opening)
        return frame("", column(heading, *notes, grid, STRETCH, margins=(12, 8)))

    def _cell_view(self, cell: Cell) -> QWidget:
        heading = row(Label(cell.heading, bold=True), Label(*_MARKS[cell.right], bold=True), STRETCH)
        notes = [Label(cell.note, "muted", scale=0.9, wrap=True)] if cell.note else []
        return frame("", column(heading, *notes, PartsView(self._context, cell.parts), STRETCH, margins=(0, 6)))


def _tick_marks(item: PlayedItem) -> str:
    return "".join("✓" if cell.right else "✗" for cell in item.cells if cell.right is not None) or "–"
