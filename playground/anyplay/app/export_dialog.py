"""Exports from the window."""

import asyncio
from contextlib import closing
from itertools import count as counting
from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QComboBox, QFileDialog, QFormLayout, QLineEdit, QPlainTextEdit, QWidget

from anyplay_sessions.formats.export import FORMATS, export
from anyplay_sessions.formats.samples import Report
from anyplay_sessions.store.library import Library
from anyplay_sessions.wording import count
from anyplay_widgets.background import Refresher
from anyplay_widgets.controls import STRETCH, Dialog, Label, Problem, push_button, row


class ExportDialog(Dialog):
    def __init__(self, near: QWidget, library_folder: Path, session_id: str | None) -> None:
        super().__init__(near, "Export", "Export")
        self._library_folder = library_folder
        self.scope = QComboBox()
        if session_id:
            self.scope.addItem("This session", session_id)
        self.scope.addItem("All sessions", None)
        self.format = QComboBox()
        for key, kind in FORMATS.items():
            self.format.addItem(f"{kind.title}: {kind.about}", key)
        self.folder = QLineEdit(str(_unused(Path.home())))
        form = QFormLayout()
        form.addRow("Sessions", self.scope)
        form.addRow("Format", self.format)
        form.addRow("New folder", row(self.folder, push_button("Browse…", self._browse)))
        for widget, name in ((self.scope, "Sessions"), (self.format, "Format"), (self.folder, "New folder")):
            widget.setAccessibleName(name)
        self.problem = Problem()
        self.outcome = Label(bold=True, wrap=True)
        self.remarks = QPlainTextEdit(readOnly=True, tabChangesFocus=True)
        self.remarks.setMinimumHeight(200)
        self.remarks.setAccessibleName("What did not fit")
        self.fill(form, self.problem, self.outcome, self.remarks, STRETCH)
        self.outcome.hide()
        self.remarks.hide()
        self.setMinimumWidth(640)
        self._exporter = Refresher(self, self._export, self._fail)

    def accept(self) -> None:
        if not self.folder.text().strip():
            self.problem.say("Name a new or empty folder to export to.")
            return
        self.accept_button.setEnabled(False)
        self.problem.say("")
        self.outcome.say("Exporting…")
        self._exporter.request()

    async def _export(self) -> None:
        session_id, kind, folder = (
            self.scope.currentData(),
            self.format.currentData(),
            Path(self.folder.text().strip()),
        )

        def run() -> Report:
            with closing(Library(self._library_folder)) as library:  # a connection belongs to one thread
                return export(library, [session_id] if session_id else [], kind, folder)

        report = await asyncio.to_thread(run)
        self.outcome.say(f"Exported {count(report.exported, FORMATS[kind].unit)} to {folder}")
        self.remarks.setPlainText("\n".join(report.lines()) or "Everything fitted the format.")
        self.remarks.show()
        self.buttons.buttons()[-1].setText("Close")
        self.folder.setText(str(_unused(folder.expanduser().absolute().parent)))
        self.accept_button.setEnabled(True)

    def _fail(self, error: Exception) -> None:
        self.outcome.say("")
        self.problem.say(str(error))
        self.accept_button.setEnabled(True)

    def _browse(self) -> None:
        dialog = QFileDialog(self, "Export Into", str(Path(self.folder.text()).parent))
        dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        dialog.setFileMode(QFileDialog.FileMode.Directory)
        dialog.fileSelected.connect(
            lambda name: self.folder.setText(str(_unused(Path(name)) if any(Path(name).iterdir()) else name))
        )
        dialog.open()


def _unused(parent: Path) -> Path:
    names = ("anyplay-export" + (f"-{number}" if number > 1 else "") for number in counting(1))
    return next(parent / name for name in names if not (parent / name).exists())
