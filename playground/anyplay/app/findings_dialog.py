"""A probe's figures, and each of its items as it was played."""

from collections.abc import Sequence
from pathlib import Path

from PySide6.QtCore import QSize, Signal
from PySide6.QtWidgets import QGridLayout, QListWidget, QSplitter, QTabWidget, QWidget

from anyplay.app.export_dialog import ExportDialog
from anyplay.app.leaderboard_dialog import table_views
from anyplay.probes.items import Cell, Findings, Panel
from anyplay.probes.registry import PROBES
from anyplay_widgets.common.controls import STRETCH, Dialog, Label, column, frame, link_button, push_button, row
from anyplay_widgets.common.table_view import scrolling
from anyplay_widgets.common.view_context import ViewContext
from anyplay_widgets.transcript.parts_view import PartsView

_CELLS_A_LINE = 3
_MARKS = {True: ("right", "good"), False: ("wrong", "bad"), None: ("", "")}


class FindingsDialog(Dialog):
    session_wanted = Signal(str)

    def __init__(
        self,
        near: QWidget,
        context: ViewContext,
        library_folder: Path,
        name: str,
        findings: Findings,
        session_ids: Sequence[str],
    ) -> None:
        super().__init__(near, f"{PROBES[name].title}: {PROBES[name].question}")
        self._context, self._panels = context, findings.panels
        self.items = QListWidget()
        self.items.setUniformItemSizes(True)
        self.items.setAccessibleName("Items")
        self.items.addItems([f"{_signs(panel)}  {panel.title}" for panel in findings.panels])
        self.detail = scrolling("The item")
        self.items.currentRowChanged.connect(lambda place: self.detail.setWidget(self._view(self._panels[place])))
        self.items.setCurrentRow(0)
        splitter = QSplitter(childrenCollapsible=False, handleWidth=0)
        for widget in (self.items, self.detail):
            splitter.addWidget(widget)
        splitter.setSizes([300, 850])
        self.tabs = QTabWidget(documentMode=True)
        self.tabs.setAccessibleName("Findings")
        self.tabs.addTab(scrolling("Figures", *table_views(findings.tables, "No model has played these.")), "Figures")
        self.tabs.addTab(splitter, "Items")
        export = push_button("Export…", lambda: ExportDialog(self, library_folder, session_ids, name).open())
        self.buttons.addButton(export, self.buttons.ButtonRole.ActionRole)
        self.fill(self.tabs)
        self.resize(self.screen().availableSize().boundedTo(QSize(1180, 720)))

    def _view(self, panel: Panel) -> QWidget:
        grid = QGridLayout()
        for place, cell in enumerate(panel.cells):
            grid.addWidget(self._cell(cell), *divmod(place, _CELLS_A_LINE))
            grid.setColumnStretch(place % _CELLS_A_LINE, 1)
        opening = link_button("Open its session", lambda: self.session_wanted.emit(panel.session_id))
        notes = [Label(panel.note, "warning", wrap=True)] if panel.note else []
        return frame(
            "", column(row(Label(panel.title, bold=True), STRETCH, opening), *notes, grid, STRETCH, margins=(12, 8))
        )

    def _cell(self, cell: Cell) -> QWidget:
        heading = row(Label(cell.heading, bold=True), Label(*_MARKS[cell.right], bold=True), STRETCH)
        notes = [Label(cell.note, "muted", scale=0.9, wrap=True)] if cell.note else []
        return frame("", column(heading, *notes, PartsView(self._context, cell.parts), STRETCH, margins=(0, 6)))


def _signs(panel: Panel) -> str:
    return "".join("✓" if cell.right else "✗" for cell in panel.cells if cell.right is not None) or "–"
