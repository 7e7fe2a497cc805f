"""The sessions of the library, with search."""

from collections.abc import Callable, Collection, Mapping, Sequence
from datetime import datetime
from functools import partial
from typing import Any

from PySide6.QtCore import QAbstractListModel, QModelIndex, QPersistentModelIndex, Qt, Signal
from PySide6.QtWidgets import QFrame, QLineEdit, QListView, QMenu

from anyplay_sessions.dialogue import VERDICTS, Session
from anyplay_sessions.metrics import title
from anyplay_sessions.parts import Modality
from anyplay_sessions.store.search import BIN
from anyplay_widgets.common.controls import Label, column, push_button, row, tip
from anyplay_widgets.common.icons import icon
from anyplay_widgets.common.popups import menu_button
from anyplay_widgets.common.two_lines import SECOND_LINE, TwoLineDelegate

_Index = QModelIndex | QPersistentModelIndex
_ROOT = QModelIndex()


PAGE = 200
_FILTERS = {
    "Status": {verdict.capitalize(): f"status:{verdict}" for verdict in VERDICTS} | {"A Failed Reply": "status:failed"},
    "Modality": {modality.label.title(): f"has:{modality}" for modality in Modality if modality is not Modality.TEXT},
    "Score Below 0.5": {title(name): f"{name}<0.5" for name in ("sts", "mcq", "sc", "gq", "ics", "points")},
    "Flag": {"Duplicate": "is:duplicate", "A Turn That Every Model Passes": "is:easy"},
}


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
            state = "In the bin" if session.deleted_at else "Answering…" if session.id in self.busy else day
            return f"{state} · {', '.join(session.setup.models)}".rstrip(" ·")
        if role == Qt.ItemDataRole.ToolTipRole:
            return tip(session.title)
        return session.title if role == Qt.ItemDataRole.DisplayRole else None


class SessionList(QFrame):
    """The sidebar: a button for a new session, a search field with filters, and the sessions found."""

    chosen = Signal(object)  # a session's id, or None for a new one
    more_wanted = Signal()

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
        self.list.verticalScrollBar().valueChanged.connect(self._scrolled)
        self.known_terms: Callable[[], Mapping[str, Sequence[str]]] = dict  # the library's models and tags
        self._filter = menu_button("filter", "Filter", self._add_filters)
        self.tools = column(spacing=0)
        finding = row(self.search, self._filter, spacing=2)
        self.setLayout(column(new, finding, self._nothing, self.list, self.tools, spacing=8, margins=(10, 10)))

    def show_sessions(self, sessions: Sequence[Session], current: str | None, busy: Collection[str]) -> None:
        self._showing = True
        new, old = ([session.id for session in each] for each in (sessions, self.model.sessions))
        if old and len(new) > len(old) and new[: len(old)] == old:
            self.model.beginInsertRows(_ROOT, len(old), len(new) - 1)
            self.model.sessions = sessions
            self.model.endInsertRows()
        elif new != old:
            self.model.beginResetModel()
            self.model.sessions = sessions
            self.model.endResetModel()
        self.model.sessions, self.model.busy = sessions, busy
        place = next((place for place, session in enumerate(sessions) if session.id == current), -1)
        if place != self.list.currentIndex().row():
            self.list.setCurrentIndex(self.model.index(place))
        self.list.viewport().update()
        self._showing = False
        why_empty = "No session matches." if self.search.text().strip() else "Your sessions will be listed here."
        self._nothing.say("" if sessions else why_empty)

    def _scrolled(self, position: int) -> None:
        if position and position == self.list.verticalScrollBar().maximum() and not len(self.model.sessions) % PAGE:
            self.more_wanted.emit()

    def _add_filters(self, menu: QMenu) -> None:
        def add(term: str) -> None:
            self.search.setText(f"{self.search.text().strip()} {term} ".lstrip())

        known = {
            kind.capitalize(): {name: f'{kind}:"{name}"' if " " in name else f"{kind}:{name}" for name in names}
            for kind, names in self.known_terms().items()
        }
        for heading, terms in (known | _FILTERS).items():
            (inner := menu.addMenu(heading)).setEnabled(bool(terms))
            for text, term in terms.items():
                inner.addAction(text.replace("&", "&&"), partial(add, term))
        menu.addAction("The Bin", partial(add, BIN))

    def _choose(self) -> None:
        if not self._showing and (selected := self.list.selectedIndexes()):
            self.chosen.emit(self.model.sessions[selected[0].row()].id)
