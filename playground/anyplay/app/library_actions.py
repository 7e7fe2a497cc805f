"""The window's commands on sessions and on the library. Dialogs are imported on first use, to keep the start short."""

from PySide6.QtWidgets import QAbstractButton, QLineEdit

from anyplay.app.dialogue_pane import DialoguePane
from anyplay.app.job_dialog import Scope, in_library
from anyplay.app.questions import ask
from anyplay_sessions.parts import images_in
from anyplay_sessions.store import authoring, upkeep
from anyplay_sessions.store.outline import Place
from anyplay_sessions.store.search import BIN
from anyplay_sessions.wording import count, encodable
from anyplay_widgets.common.background import spawn
from anyplay_widgets.common.controls import Dialog
from anyplay_widgets.transcript.session_list import SessionList

_RECENT_TURNS = 50


class LibraryActions:
    """What the menus and the buttons under the session list do, such as import, export, replay and bin."""

    def __init__(
        self,
        pane: DialoguePane,
        sessions: SessionList,
        sessions_button: QAbstractButton,
        results_button: QAbstractButton,
    ) -> None:
        self.results_button = results_button
        self._pane, self.sessions, self._sessions_button = pane, sessions, sessions_button
        self._engine, self._library, self._announce = pane.engine, pane.engine.library, pane.context.announced.emit

    def open_session(self, session_id: str | None) -> None:
        from_list = self.sessions.list.hasFocus() and session_id is not None
        self._pane.open_session(session_id)
        self.show_dialogue()
        (self.sessions.list if from_list else self._pane.composer).setFocus()

    def show_dialogue(self) -> None:
        self.results_button.setChecked(False)

    def open_turn(self, place: Place) -> None:
        """A turn of another branch makes that branch the current one."""
        if place.prompt_id not in self._library.path_ids(place.session_id) and not self._library.read_only:
            self._library.go_to(place.head_id)
        self.open_session(place.session_id)
        if self._pane.transcript.has_turn(place.prompt_id):
            self._pane.transcript.scroll_to(place.number - 1)

    def export(self) -> None:
        from anyplay.app.export_dialog import ExportDialog

        ExportDialog(self._pane, self._library, self.scope(), open_session=self.open_session).show()

    def import_files(self) -> None:
        from anyplay.app.library_dialogs import ImportDialog

        dialog = ImportDialog(self._pane, self._library.folder)
        dialog.imported.connect(lambda key: self.open_session(key or self._pane.session_id))
        dialog.open()

    def candidates(self) -> None:
        from anyplay.app.candidates_table import CandidatesTable

        query = self.scope().query
        if not (table := self._pane.window().findChild(CandidatesTable)):
            table = CandidatesTable(self._pane, self._library, query)
            table.turn_wanted.connect(table.hide)  # it would cover the turn, and comes back as it was left
            table.turn_wanted.connect(self.open_turn)
            table.labelled.connect(self._pane.changed)
        table.show()
        table.activateWindow()

    def check(self) -> None:
        from anyplay.app.library_dialogs import CheckDialog

        self._pane.save()
        CheckDialog(self._pane, self._engine).open()

    def replay(self) -> None:
        from anyplay.app.replay_dialog import ReplayDialog

        models, in_results = self._pane.model_bar.all_names(), self.results_button.isChecked()
        dialog = ReplayDialog(self._pane, self._engine, self.scope(), models, all_first=in_results)
        dialog.started_on_many.connect(lambda: self.results_button.setChecked(True))
        dialog.show()

    def probes(self) -> None:
        from anyplay.app.probe_dialog import ProbeDialog

        pane, transcript = self._pane, self._pane.transcript
        turns = (turn for turn in transcript.turns[-_RECENT_TURNS:] if not transcript.order.hides(turn))
        illustrated = [reply for turn in turns for reply in turn.replies if len(images_in(reply.parts)) > 1]
        dialog = ProbeDialog(pane, self._engine, pane.context, pane.model_bar.all_names(), illustrated)
        dialog.session_wanted.connect(self.open_session)
        dialog.show()

    def generate(self) -> None:
        from anyplay.app.generate_dialog import GenerateDialog

        dialog = GenerateDialog(self._pane, self._engine)
        dialog.generated.connect(self.open_session)
        dialog.added.connect(self._pane.changed)
        dialog.show()

    def hunt(self) -> None:
        from anyplay.app.hunt_dialog import HuntDialog

        dialog = HuntDialog(self._pane, self._engine, self._pane.model_bar.all_names())
        dialog.findings.session_wanted.connect(self.open_session)
        dialog.kept.connect(self._pane.changed)
        dialog.show()

    def rename(self) -> None:
        if (session_id := self._pane.session_id) is None:
            self._announce("A session gets its name with its first turn.")
            return

        def store() -> None:
            if title := encodable(field.text().strip()):
                self._library.rename(session_id, title)
                self._pane.changed.emit()

        dialog = Dialog(self._pane, "Rename Session", "Rename")
        field = QLineEdit(self._library.session(session_id).title)
        field.setMinimumWidth(380)
        field.setAccessibleName("Name of the session")
        dialog.fill(field)
        field.setFocus()
        field.selectAll()
        dialog.accepted.connect(store)
        dialog.open()

    def duplicate(self) -> None:
        def copy(session_id: str) -> None:
            self._pane.transcript.close_editor(keep_edits=True)
            self._pane.save()
            self.open_session(authoring.duplicate(self._library, session_id).id)
            self._announce("This is the copy. It has no replies.")

        if self._pane.session_id:
            self._pane.attempt(copy, self._pane.session_id)

    def find_session(self) -> None:
        self._sessions_button.setChecked(True)
        self.sessions.search.setFocus()
        self.sessions.search.selectAll()

    def bin_or_restore(self) -> None:
        if key := self._pane.session_id:
            binning = not self._library.session(key).deleted_at
            self._engine.stop(key)
            self._library.set_binned([key], binning)
            self.open_session(None if binning else key)
            self._announce("Moved to the bin. Library ▸ Show the Bin lists it." if binning else "Restored.")

    def show_bin(self) -> None:
        self._sessions_button.setChecked(True)
        self.sessions.search.setText(f"{BIN} ")

    def empty_bin(self) -> None:
        async def empty() -> None:
            if not (keys := self._library.session_ids(query=BIN)):
                self._announce("The bin is empty.")
            elif await ask(self._pane, "Empty the Bin", f"Delete {count(len(keys), 'session')} for good?"):
                self.open_session(None if self._pane.session_id in keys else self._pane.session_id)
                removed = await in_library(self._library.folder, lambda library, tick: upkeep.empty_bin(library))
                self._pane.changed.emit()
                self._announce(f"Deleted {count(removed, 'session')}. Library ▸ Check Library frees their media.")

        spawn(self._pane, empty())

    def scope(self) -> Scope:
        self._pane.save()
        return Scope(self._pane.session_id, encodable(self.sessions.search.text()))
