"""The sessions of the library, with search."""

from collections.abc import Collection, Sequence
from datetime import datetime
from typing import Any

from PySide6.QtCore import QAbstractListModel, QModelIndex, QPersistentModelIndex, Qt, Signal
from PySide6.QtWidgets import QFrame, QLineEdit, QListView

from anyplay_sessions.dialogue import Session
from anyplay_widgets.controls import Label, column, push_button, tip
from anyplay_widgets.icons import icon
from anyplay_widgets.two_lines import SECOND_LINE, TwoLineDelegate

_Index = QModelIndex | QPersistentModelIndex
_ROOT = QModelIndex()


class SessionsModel(QAbstractListModel):
    sessions: Sequence[Session] = ()
    busy: Collection[str] = ()

    def rowCount(self, parent: _Index = _ROOT) -> int:
        return 0 if parent.isValid() else len(self.sessions)

    def data(self, index: _Index, role: int = Qt.ItemDataRole.DisplayRole) -> Any:
        session = self.sessions[index.row()]
        if role == SECOND_LINE:
            when = datetime.fromisoformat(session.updated_at).astimezone()
            day = f"{when:%H:%M}" if when.date() == datetime.now().date() else f"{when.day} {when:%b %Y}"
            return f"{'Answering…' if session.id in self.busy else day} · {', '.join(session.setup.models)}"
        if role == Qt.ItemDataRole.ToolTipRole:
            return tip(session.title)
        return session.title if role == Qt.ItemDataRole.DisplayRole else None


class SessionList(QFrame):
    chosen = Signal(object)  # a session's id, or None for a new one

    def __init__(self) -> None:
        super().__init__()
        self.setObjectName("sidebar")
        self.setMinimumWidth(180)
        new = push_button("New session", lambda: self.chosen.emit(None))
        new.setIcon(icon("add"))
        self.search = QLineEdit(placeholderText="Search", clearButtonEnabled=True)
        self.search.setAccessibleName("Search sessions")
        self.search.addAction(icon("search"), QLineEdit.ActionPosition.LeadingPosition)
        self._nothing = Label(tone="muted", scale=0.9, wrap=True)
        self._nothing.setContentsMargins(8, 4, 8, 0)
        self.model = SessionsModel(self)
        self.list = QListView(uniformItemSizes=True)
        self.list.setMouseTracking(True)
        self.list.setObjectName("bare")
        self.list.setAccessibleName("Sessions")
        self.list.setModel(self.model)
        self.list.setItemDelegate(TwoLineDelegate(self.list))
        self.list.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.list.setContextMenuPolicy(Qt.ContextMenuPolicy.ActionsContextMenu)
        self._showing = False
        self.list.selectionModel().selectionChanged.connect(self._choose)
        self.setLayout(column(new, self.search, self._nothing, self.list, spacing=8, margins=(10, 10)))

    def show_sessions(self, sessions: Sequence[Session], current: str | None, busy: Collection[str]) -> None:
        self._showing = True
        if [session.id for session in sessions] != [session.id for session in self.model.sessions]:
            self.model.beginResetModel()
            self.model.sessions = sessions
            self.model.endResetModel()
        self.model.sessions, self.model.busy = sessions, busy
        row = next((row for row, session in enumerate(sessions) if session.id == current), -1)
        self.list.setCurrentIndex(self.model.index(row))
        self.list.viewport().update()
        self._showing = False
        self._nothing.say(
            ""
            if sessions
            else "No session matches."
            if self.search.text().strip()
            else "Your sessions will be listed here."
        )

    def _choose(self) -> None:
        if not self._showing and (selected := self.list.selectedIndexes()):
            self.chosen.emit(self.model.sessions[selected[0].row()].id)
