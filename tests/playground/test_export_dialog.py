"""The Export dialog's report."""

from PySide6.QtCore import Qt
from PySide6.QtGui import QDesktopServices
from PySide6.QtTest import QTest

from anyplay.app.export_dialog import ExportDialog
from anyplay_sessions.dialogue import Expectation
from support.driving import until
from support.played import played
from support.qt import button, dialog, words


async def test_the_report_names_sessions_leads_to_them_and_opens_the_folder(
    open_window, library, tmp_path, monkeypatch
):
    opened = []
    monkeypatch.setattr(QDesktopServices, "openUrl", opened.append)
    (turn,) = played(library, (Expectation(), {"m": "Hi"}), title="A <b>bold</b> title")
    window = open_window()
    window.library_actions.open_session(None)
    window.library_actions.export()
    export = dialog(ExportDialog)
    export.folder.line.setText(str(tmp_path / "out"))
    export.accept()
    await until(lambda: "Exported 1 sample" in words(export))
    assert "A <b>bold</b> title, turn 1" in export.report.toPlainText()

    export.report.setFocus()
    QTest.keyClick(export.report, Qt.Key.Key_Tab)
    QTest.keyClick(export.report, Qt.Key.Key_Return)
    assert window.pane.session_id == turn.prompt.session_id
    button(export, "Open Folder").click()
    assert [url.toLocalFile() for url in opened] == [str(tmp_path / "out")]
    button(export, "Close").click()
