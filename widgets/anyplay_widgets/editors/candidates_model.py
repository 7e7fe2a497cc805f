"""The item model of the table of candidates."""

from collections.abc import Mapping, Sequence
from typing import Any

from PySide6.QtCore import QAbstractTableModel, QModelIndex, QObject, QPersistentModelIndex, Qt
from PySide6.QtGui import QColor

from anyplay_sessions.candidates import Standing, places_of, status_of
from anyplay_sessions.dialogue import Candidate
from anyplay_sessions.verdicts import Verdict
from anyplay_sessions.wording import shorten
from anyplay_widgets.common import theme
from anyplay_widgets.common.controls import tip

Index = QModelIndex | QPersistentModelIndex
COLUMNS = ("Name", "Status", "Tags", "IMUG domain", "UniM domain", "Turns", "Verdicts", "IMUG needs", "UniM needs")
STATUS, TURNS, VERDICTS = map(COLUMNS.index, ("Status", "Turns", "Verdicts"))  # from TURNS on, they show a standing
_ROOT = QModelIndex()
_ROLE = Qt.ItemDataRole
_READY = "✓ Ready"


def cell_text(candidate: Candidate, standing: Standing | None, column: int) -> str:
    if column <= STATUS:
        return status_of(candidate).capitalize() if column else shorten(candidate.name, 200)
    if column < TURNS:
        return (", ".join(candidate.labels.get("tags", ())), *places_of(candidate))[column - STATUS - 1]
    if not standing:
        return "…"
    needs = ("; ".join(lacks) or _READY for lacks in standing.lacks.values())
    return (f"{standing.turns:,}", standing.tally, *needs)[column - TURNS]


def sort_key(candidate: Candidate, standing: Standing | None, column: int) -> tuple[float, str]:
    """Verdicts go by the share that failed, and needs by their number."""
    if column < TURNS or not standing:
        return 0, cell_text(candidate, standing, column).casefold()
    played = sum(standing.verdicts.values()) + standing.errors
    failed = (standing.verdicts[Verdict.FAIL] + standing.errors) / played if played else -1
    return (standing.turns, failed, *map(len, standing.lacks.values()))[column - TURNS], ""


class CandidatesModel(QAbstractTableModel):
    """A row for each candidate. Its owner fills in `standings`, by candidate id, as they are worked out."""

    def __init__(self, standings: Mapping[str, Standing], parent: QObject) -> None:
        super().__init__(parent)
        self.candidates: Sequence[Candidate] = ()
        self._standings = standings

    def show_candidates(self, candidates: Sequence[Candidate]) -> bool:
        """Returns whether the rows are others than before."""
        if [each.id for each in candidates] == [each.id for each in self.candidates]:
            self.candidates = candidates
            return False
        self.beginResetModel()
        self.candidates = candidates
        self.endResetModel()
        return True

    def rowCount(self, parent: Index = _ROOT) -> int:
        return 0 if parent.isValid() else len(self.candidates)

    def columnCount(self, parent: Index = _ROOT) -> int:
        return 0 if parent.isValid() else len(COLUMNS)

    def data(self, index: Index, role: int = _ROLE.DisplayRole) -> Any:
        if role not in (_ROLE.DisplayRole, _ROLE.EditRole, _ROLE.ToolTipRole, _ROLE.ForegroundRole):
            return None
        candidate, column = self.candidates[index.row()], index.column()
        text = cell_text(candidate, standing := self._standings.get(candidate.id), column)
        if role == _ROLE.ForegroundRole:
            colours = theme.current()
            if column == STATUS:
                return QColor({"accepted": colours.good, "rejected": colours.bad}.get(text.lower(), colours.muted))
            return QColor(colours.good) if column > VERDICTS and text == _READY else None
        if role != _ROLE.ToolTipRole:
            return text
        if column == VERDICTS and standing:
            counts = {verdict.label: number for verdict, number in standing.verdicts.items()} | {
                "Error": standing.errors
            }
            text = "; ".join(f"{word}: {number:,}" for word, number in counts.items() if number)
        return tip(text.replace("; ", "\n"))

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = _ROLE.DisplayRole) -> Any:
        return COLUMNS[section] if (orientation, role) == (Qt.Orientation.Horizontal, _ROLE.DisplayRole) else None
