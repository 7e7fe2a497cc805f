"""The Export dialog."""

from collections.abc import Callable, Sequence
from html import escape
from itertools import count as counting
from itertools import islice
from pathlib import Path
from urllib.parse import quote, unquote

from PySide6.QtCore import Qt, QUrl
from PySide6.QtGui import QDesktopServices
from PySide6.QtWidgets import QListWidget, QListWidgetItem, QTextBrowser, QWidget

from anyplay.app.job_dialog import JobDialog, Scope
from anyplay.exchange import FORMATS
from anyplay_sessions.errors import BadInput
from anyplay_sessions.formats.export import export
from anyplay_sessions.formats.samples import Report
from anyplay_sessions.store import run_marks
from anyplay_sessions.store.library import Library
from anyplay_sessions.wording import count, shorten
from anyplay_widgets.common.controls import choice_box, form, push_button
from anyplay_widgets.common.path_field import PathField

_SESSIONS_SHOWN = 200  # for each remark
_RUNS_IN_SIGHT = 6
_RUN_ID = Qt.ItemDataRole.UserRole


class ExportDialog(JobDialog):
    """Writes sessions into a new folder, in a chosen format."""

    def __init__(
        self,
        near: QWidget,
        library: Library,
        scope: Scope | Sequence[str],
        kind: str = "",
        open_session: Callable[[str], None] | None = None,
    ) -> None:
        """`scope` is a choice of sessions, or their ids. With `open_session`, the report's titles are links."""
        super().__init__(near, "Export", "Export")
        self._library_folder, self._scope = library.folder, scope
        self.scope = scope.box() if isinstance(scope, Scope) else choice_box({count(len(scope), "session"): ""})
        self.format = choice_box({f"{each.title}: {each.about}": key for key, each in FORMATS.items()}, kind)
        self.folder = PathField("New folder", files=False, folders=True)
        self.folder.line.setText(str(_new_folder_in(Path.home())))
        self.folder.browsed.connect(
            lambda path: self.folder.line.setText(str(_new_folder_in(path) if any(path.iterdir()) else path))
        )
        self.remarks = self.report = QTextBrowser(openLinks=False)  # type: ignore[assignment]
        self.report.setMinimumHeight(240)
        self.report.setAccessibleName("Report")
        self._has_links, self._written = bool(open_session), Path()
        if open_session:
            self.report.anchorClicked.connect(lambda link: open_session(unquote(link.toString())))
        opener = push_button("Open Folder", lambda: QDesktopServices.openUrl(QUrl.fromLocalFile(self._written)))
        self.buttons.addButton(opener, self.buttons.ButtonRole.ActionRole)
        self.runs = _run_list(library)
        runs = {"Runs": self.runs} if self.runs.count() else {}
        self.lay_out(form({"Sessions": self.scope, **runs, "Format": self.format, "New folder": self.folder}))
        self._opener = opener
        opener.hide()

    async def work(self) -> None:
        scope, choice, kind = self._scope, self.scope.currentData(), FORMATS[self.format.currentData()]
        if not (folder := self.folder.path()):
            raise BadInput("Name a new or empty folder to export to.")
        entries = [self.runs.item(at) for at in range(self.runs.count())]
        run_ids = [each.data(_RUN_ID) for each in entries if each.checkState() == Qt.CheckState.Checked]
        if entries and not run_ids:
            raise BadInput("No run is ticked. Tick those to export.")

        def run(library: Library, tick: Callable[[], None]) -> tuple[Report, str]:
            ids = scope.ids(library, choice) if isinstance(scope, Scope) else scope
            report = export(library, ids, kind, folder, tick, run_ids)
            return report, _as_html(library, report, links=self._has_links)

        report, html = await self.run_counting("Exporting sessions", self._library_folder, run)
        self.outcome.say(f"Exported {count(report.exported, kind.unit)} to {folder}")
        self.report.setHtml(html)
        self.report.setVisible(bool(html))
        self._written = folder.expanduser().absolute()
        self._opener.show()
        self.folder.line.setText(str(_new_folder_in(folder.absolute().parent)))


def _run_list(library: Library) -> QListWidget:
    """Every run, ticked unless it is hidden."""
    runs, hidden = QListWidget(), run_marks.hidden_runs(library)
    for run_id, name in run_marks.run_names(library).items():
        entry = QListWidgetItem(name, runs)
        entry.setData(_RUN_ID, run_id)
        entry.setCheckState(Qt.CheckState.Unchecked if run_id in hidden else Qt.CheckState.Checked)
    runs.setFixedHeight(min(runs.count(), _RUNS_IN_SIGHT) * (runs.fontMetrics().height() + 9) + 8)
    return runs


def _as_html(library: Library, report: Report, *, links: bool) -> str:
    html = [f"<p>{escape(note)}</p>" for note in report.notes]
    for heading, reasons in report.grouped():
        html.append(f"<p><b>{heading}</b></p>")
        for reason, turns in reasons.items():
            items = []
            for key, where in islice(turns.items(), _SESSIONS_SHOWN):
                title = escape(shorten(library.session(key).title, 70) or "Untitled")
                name = f'<a href="{quote(key, safe="")}">{title}</a>' if links else title
                items.append(f"{name}, {where}" if where else name)
            if len(turns) > _SESSIONS_SHOWN:
                items.append(f"and {count(len(turns) - _SESSIONS_SHOWN, 'other')}")
            html.append(f"<p style='margin-bottom: 0'>{escape(reason)}</p>")
            html.append(f"<p style='margin: 0 0 0 20px'>{'<br>'.join(items)}</p>")
    return "".join(html)


def _new_folder_in(parent: Path) -> Path:
    names = ("anyplay-export" + (f"-{number}" if number > 1 else "") for number in counting(1))
    return next(parent / name for name in names if not (parent / name).exists())
