"""A line for a path, with buttons that browse."""

from pathlib import Path

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QFileDialog, QLineEdit, QWidget

from anyplay_widgets.common.controls import push_button, row
from anyplay_widgets.common.popups import file_dialog


class PathField(QWidget):
    """A field for the path of a file or a folder."""

    browsed = Signal(object)

    def __init__(self, name: str, *, files: bool = True, folders: bool = False, placeholder: str = "") -> None:
        super().__init__()
        self.line = QLineEdit(placeholderText=placeholder)
        self.line.setAccessibleName(name)
        modes = QFileDialog.FileMode
        buttons = [push_button("File…", lambda: self._browse(modes.ExistingFile))] if files else []
        buttons += [push_button("Folder…", lambda: self._browse(modes.Directory))] if folders else []
        self.setLayout(row(self.line, *buttons))
        self.setFocusProxy(self.line)

    def path(self) -> Path | None:
        return Path(text).expanduser() if (text := self.line.text().strip()) else None

    def _browse(self, mode: QFileDialog.FileMode) -> None:
        def take(name: str) -> None:
            self.line.setText(name)
            self.browsed.emit(Path(name))

        dialog = file_dialog(self, self.line.accessibleName(), str((self.path() or Path.home() / "x").parent))
        dialog.setFileMode(mode)
        dialog.fileSelected.connect(take)
        dialog.open()
