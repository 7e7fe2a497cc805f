"""The grid's item model. It reads a turn only when one of its cells is looked at."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from PySide6.QtCore import QAbstractTableModel, QModelIndex, QObject, QPersistentModelIndex, Qt
from PySide6.QtGui import QColor, QPixmap

from anyplay_sessions.dialogue import Turn
from anyplay_sessions.store.outline import Place
from anyplay_widgets.common import theme
from anyplay_widgets.common.controls import tip
from anyplay_widgets.results.cells import Cell, prompt_cell, reply_cell

Index = QModelIndex | QPersistentModelIndex
_ROOT = QModelIndex()
_ROLE = Qt.ItemDataRole
_TEXT_ROLES = frozenset({_ROLE.DisplayRole, _ROLE.EditRole, _ROLE.AccessibleTextRole})
_ROWS_KEPT = 256


@dataclass(frozen=True)
class Column:
    """A run. `look` picks its colour, which is that of the charts."""

    run_id: str
    name: str
    look: int
    tally: str = ""


class GridModel(QAbstractTableModel):
    """A row for each turn: its prompt, then a column for each run."""

    def __init__(self, read_turn: Callable[[str], Turn | None], parent: QObject) -> None:
        super().__init__(parent)
        self.places: Sequence[Place] = ()
        self.columns: Sequence[Column] = ()
        self._read_turn = read_turn
        self._cells = lru_cache(_ROWS_KEPT)(self._read_cells)

    def show_grid(self, places: Sequence[Place], columns: Sequence[Column]) -> None:
        is_same = places == self.places and len(columns) == len(self.columns)
        if not is_same:
            self.beginResetModel()
        self.places, self.columns = places, columns
        self.forget()
        if is_same:
            self.headerDataChanged.emit(Qt.Orientation.Horizontal, 0, len(columns))
        else:
            self.endResetModel()

    def forget(self) -> None:
        """The cells are read anew when they are next looked at."""
        self._cells.cache_clear()

    def cell(self, index: Index) -> Cell | None:
        """None where the run has not played the turn."""
        return self._cells(index.row())[index.column()]

    def rowCount(self, parent: Index = _ROOT) -> int:
        return 0 if parent.isValid() else len(self.places)

    def columnCount(self, parent: Index = _ROOT) -> int:
        return 0 if parent.isValid() else 1 + len(self.columns)

    def data(self, index: Index, role: int = _ROLE.DisplayRole) -> Any:
        if role in _TEXT_ROLES:
            return str(self.cell(index) or "")
        return tip(str(self.cell(index) or "Not played")) if role == _ROLE.ToolTipRole else None

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = _ROLE.DisplayRole) -> Any:
        if orientation != Qt.Orientation.Horizontal or not 0 < section <= len(self.columns):
            return "Prompt" if role == _ROLE.DisplayRole and orientation == Qt.Orientation.Horizontal else None
        column = self.columns[section - 1]
        if role == _ROLE.DisplayRole:
            return f"{column.name}\n{column.tally}"
        if role == _ROLE.DecorationRole:
            swatch = QPixmap(10, 10)
            swatch.fill(QColor(theme.current().of_series(column.look)))
            return swatch
        return tip(f"{column.name}\nClick to name, hide or remove this run.") if role == _ROLE.ToolTipRole else None

    def _read_cells(self, row: int) -> list[Cell | None]:
        place = self.places[row]
        if not (turn := self._read_turn(place.prompt_id)):
            return [None] * self.columnCount()
        replies = [turn.counted().get(column.run_id) for column in self.columns]
        cells = [reply_cell(turn, reply) if reply and not reply.unreached else None for reply in replies]
        return [prompt_cell(turn, place.number, place.title), *cells]
