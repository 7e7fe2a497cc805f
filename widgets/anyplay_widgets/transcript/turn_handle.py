"""The button by which a turn is edited, moved and deleted."""

from collections.abc import Callable

from PySide6.QtCore import QSize, Qt, Signal
from PySide6.QtGui import QAction, QFocusEvent, QKeySequence
from PySide6.QtWidgets import QToolButton

from anyplay_sessions.dialogue import Turn
from anyplay_widgets.common.controls import passing_menu
from anyplay_widgets.common.icons import icon
from anyplay_widgets.transcript.reply_view import TurnRequests


class TurnHandle(QToolButton):
    """A click opens the turn's menu. While the keyboard is on it, the menu's keys work on that turn."""

    focus_changed = Signal(bool)

    def __init__(self, requests: TurnRequests, turn: Callable[[], Turn]) -> None:
        super().__init__()
        self._requests = requests
        self.setObjectName("handle")
        self.setIcon(icon("more"))
        self.setIconSize(QSize(17, 17))
        self.setAccessibleName("Change this turn")
        self.setToolTip("Insert, move or delete. Ctrl+Up and Ctrl+Down go from turn to turn.")
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        entries: list[tuple[str, str, Callable[[], object]]] = [
            ("Edit the &Prompt…", "E", lambda: requests.edit.emit(turn())),
            ("Edit the E&xpectation", "Return; Enter", lambda: requests.expectation.emit(turn(), "")),
            ("&Insert a Turn Before…", "I; Insert", lambda: requests.insert.emit(turn())),
            ("Move &Up", "Alt+Up", lambda: requests.move.emit(turn(), -1)),
            ("Move Dow&n", "Alt+Down", lambda: requests.move.emit(turn(), 1)),
            ("&Delete", "Delete; Backspace", lambda: requests.delete.emit(turn())),
        ]
        for text, keys, ask in entries:
            action = QAction(text, self)
            action.setShortcuts(QKeySequence.listFromString(keys))
            action.setShortcutContext(Qt.ShortcutContext.WidgetShortcut)
            action.triggered.connect(lambda _=False, ask=ask: ask())
            self.addAction(action)
        self.clicked.connect(self._show_menu)

    def undo(self) -> None:
        """The Edit menu calls this on whatever has the keyboard."""
        self._requests.undo.emit()

    def focusInEvent(self, event: QFocusEvent) -> None:
        super().focusInEvent(event)
        self.focus_changed.emit(True)

    def focusOutEvent(self, event: QFocusEvent) -> None:
        super().focusOutEvent(event)
        self.focus_changed.emit(False)

    def _show_menu(self) -> None:
        (menu := passing_menu(self.window())).addActions(self.actions())
        menu.popup(self.mapToGlobal(self.rect().bottomLeft()))
