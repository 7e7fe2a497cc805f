"""The Import and Check Library dialogs."""

from pathlib import Path

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QCheckBox, QLineEdit, QWidget

from anyplay import exchange
from anyplay.app.job_dialog import JobDialog, in_library
from anyplay.engine.engine import Engine
from anyplay_sessions.errors import BadInput
from anyplay_sessions.formats.importer import ImportRefused
from anyplay_sessions.store import upkeep
from anyplay_sessions.wording import encodable, file_size
from anyplay_widgets.common.controls import Label, form
from anyplay_widgets.common.path_field import PathField


class ImportDialog(JobDialog):
    """Imports a benchmark, its results, chat logs or an export, and lists what was left out."""

    imported = Signal(str)  # the last session's id

    def __init__(self, near: QWidget, library_folder: Path) -> None:
        super().__init__(near, "Import", "Import")
        self._library_folder = library_folder
        self.source = PathField("File or folder", folders=True)
        self.model = QLineEdit(placeholderText="Only if the files are a model's results, and do not name it")
        self.references = QCheckBox("In chat logs, take the assistant's turns as references instead of a run")
        about = (
            "Dialogue files in YAML, IMUG-Bench, UniM, the probes' files, their results, chat logs, or an Anyplay "
            "export. The format is told from the records, and what the library has already is not added again."
        )
        fields = form({"File or folder": self.source, "Results of": self.model})
        self.lay_out(Label(about, "muted", wrap=True), fields, self.references)
        self.source.setFocus()

    async def work(self) -> None:
        if not (path := self.source.path()):
            raise BadInput("Name the file or the folder to import.")
        model, folder = encodable(self.model.text().strip()), self._library_folder
        references = self.references.isChecked()
        try:
            outcome = await self.run_counting(
                "Reading records",
                folder,
                lambda library, tick: exchange.import_path(library, path, model, tick, references=references),
            )
        except ImportRefused as error:
            self.show_remarks(list(map(str, error.problems)))
            raise BadInput("Nothing was imported. Mend what is listed below, and import again.") from error
        self.outcome.say(exchange.account(outcome))
        skipped = [f"Passed over: {name}" for name in outcome.skipped]
        self.show_remarks([*map(str, outcome.problems), *outcome.notices, *skipped])
        self.imported.emit(next(reversed(outcome.sessions), ""))


class CheckDialog(JobDialog):
    """Verifies every session and media file, and can delete unused media."""

    def __init__(self, near: QWidget, engine: Engine) -> None:
        super().__init__(near, "Check Library", "Check")
        self._engine = engine
        self.reclaiming = QCheckBox("Also delete the media of sessions that were emptied from the bin")
        about = f"Reads every session in {engine.library.folder}, and holds every media file against its checksum."
        self.lay_out(Label(about, "muted", wrap=True), self.reclaiming)

    async def work(self) -> None:
        folder, freed = self._engine.library.folder, ""
        self.outcome.say("Checking…")
        health = await in_library(folder, lambda library, tick: upkeep.verify(library))
        if self.reclaiming.isChecked() and health.unused_bytes:
            if self._engine.is_busy():
                raise BadInput("A reply is being written, and may be about to use a file. Let it end first.")
            freed = f" Freed {file_size(await in_library(folder, lambda library, tick: upkeep.reclaim(library, 2)))}."
        self.outcome.say(f"{health}{freed}")
        self.show_remarks([*health.problems, *(f"Kept: {name}" for name in health.unknown_files)])
