"""The Export dialog."""

from collections.abc import Callable, Sequence
from itertools import count as counting
from pathlib import Path

from PySide6.QtWidgets import QWidget

from anyplay.app.job_dialog import JobDialog, Scope
from anyplay.exchange import FORMATS
from anyplay_sessions.errors import BadInput
from anyplay_sessions.formats.export import export
from anyplay_sessions.formats.samples import Report
from anyplay_sessions.store.library import Library
from anyplay_sessions.wording import count
from anyplay_widgets.common.controls import choice_box, form
from anyplay_widgets.common.path_field import PathField


class ExportDialog(JobDialog):
    """Writes sessions into a new folder, in a chosen format."""

    def __init__(self, near: QWidget, library_folder: Path, scope: Scope | Sequence[str], kind: str = "") -> None:
        """`scope` is a choice of sessions, or their ids."""
        super().__init__(near, "Export", "Export")
        self._library_folder, self._scope = library_folder, scope
        self.scope = scope.box() if isinstance(scope, Scope) else choice_box({count(len(scope), "session"): ""})
        self.format = choice_box({f"{each.title}: {each.about}": key for key, each in FORMATS.items()}, kind)
        self.folder = PathField("New folder", files=False, folders=True)
        self.folder.line.setText(str(_new_folder_in(Path.home())))
        self.folder.browsed.connect(
            lambda path: self.folder.line.setText(str(_new_folder_in(path) if any(path.iterdir()) else path))
        )
        self.lay_out(form({"Sessions": self.scope, "Format": self.format, "New folder": self.folder}))

    async def work(self) -> None:
        scope, choice, kind = self._scope, self.scope.currentData(), FORMATS[self.format.currentData()]
        if not (folder := self.folder.path()):
            raise BadInput("Name a new or empty folder to export to.")

        def run(library: Library, tick: Callable[[], None]) -> tuple[Report, list[str]]:
            ids = scope.ids(library, choice) if isinstance(scope, Scope) else scope
            report = export(library, ids, kind, folder, tick)
            return report, report.lines()

        report, lines = await self.run_counting("Exporting sessions", self._library_folder, run)
        self.outcome.say(f"Exported {count(report.exported, kind.unit)} to {folder}")
        self.show_remarks(lines)
        self.folder.line.setText(str(_new_folder_in(folder.absolute().parent)))


def _new_folder_in(parent: Path) -> Path:
    names = ("anyplay-export" + (f"-{number}" if number > 1 else "") for number in counting(1))
    return next(parent / name for name in names if not (parent / name).exists())
