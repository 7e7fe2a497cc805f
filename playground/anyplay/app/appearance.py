"""The window's light or dark theme."""

from PySide6.QtCore import QObject, Qt, Signal
from PySide6.QtWidgets import QApplication

from anyplay_sessions.store.library import Library
from anyplay_widgets.common import theme

THEMES = {"system": "Follow the &System", "light": "&Light", "dark": "&Dark"}


class Appearance(QObject):
    """Applies the theme that the user chose, or else the system's."""

    changed = Signal()

    def __init__(self, library: Library, parent: QObject) -> None:
        super().__init__(parent)
        self._library = library
        self.choice = library.recall("theme", str, "system")
        QApplication.styleHints().colorSchemeChanged.connect(self.follow_system)
        self.follow_system(QApplication.styleHints().colorScheme())

    def choose(self, choice: str) -> None:
        self.choice = choice
        self._apply()
        self._library.remember("theme", choice)

    def follow_system(self, scheme: Qt.ColorScheme) -> None:
        self._system_is_dark = scheme == Qt.ColorScheme.Dark
        self._apply()

    def _apply(self) -> None:
        application = QApplication.instance()
        assert isinstance(application, QApplication)
        dark = self.choice == "dark" or (self.choice == "system" and self._system_is_dark)
        theme.apply(application, theme.DARK if dark else theme.LIGHT)
        self.changed.emit()
