"""What the window can do to the library as a whole. Each dialog is imported on first use, to keep the start short."""

from typing import TYPE_CHECKING

from anyplay.app.job_dialog import Scope, in_library
from anyplay_sessions.parts import images_in
from anyplay_sessions.store import upkeep
from anyplay_sessions.store.search import BIN
from anyplay_sessions.wording import count, encodable
from anyplay_widgets.common.background import spawn

if TYPE_CHECKING:
    from anyplay.app.window import Window

_RECENT_TURNS = 50


class LibraryActions:
    def __init__(self, window: "Window") -> None:
        self._window, self._engine, self._library = window, window.engine, window.engine.library

    def export(self) -> None:
        from anyplay.app.export_dialog import ExportDialog

        ExportDialog(self._window, self._library.folder, self._scope()).open()

    def import_files(self) -> None:
        from anyplay.app.library_dialogs import ImportDialog

        dialog = ImportDialog(self._window, self._library.folder)
        dialog.imported.connect(lambda key: self._window.open_session(key or self._window.pane.session_id))
        dialog.open()

    def check(self) -> None:
        from anyplay.app.library_dialogs import CheckDialog

        self._window.pane.save()
        CheckDialog(self._window, self._engine).open()

    def replay(self) -> None:
        from anyplay.app.replay_dialog import ReplayDialog

        ReplayDialog(self._window, self._engine, self._scope(), self._window.pane.model_names()).show()

    def leaderboard(self) -> None:
        from anyplay.app.leaderboard_dialog import LeaderboardDialog

        LeaderboardDialog(self._window, self._engine, self._scope()).show()

    def probes(self) -> None:
        from anyplay.app.probe_dialog import ProbeDialog

        window, transcript = self._window, self._window.pane.transcript
        turns = (turn for turn in transcript.turns[-_RECENT_TURNS:] if not transcript.order.hides(turn))
        illustrated = [reply for turn in turns for reply in turn.replies if len(images_in(reply.parts)) > 1]
        dialog = ProbeDialog(window, self._engine, window.context, window.pane.model_names(), illustrated)
        dialog.session_wanted.connect(window.open_session)
        dialog.show()

    def bin_or_restore(self) -> None:
        if key := self._window.pane.session_id:
            binning = not self._library.session(key).deleted_at
            self._engine.stop(key)
            self._library.set_binned([key], binning)
            self._window.open_session(None if binning else key)
            self._window.announce("Moved to the bin. Library ▸ Show the Bin lists it." if binning else "Restored.")

    def show_bin(self) -> None:
        self._window.sessions_button.setChecked(True)
        self._window.sessions.search.setText(f"{BIN} ")

    def empty_bin(self) -> None:
        async def empty() -> None:
            if not (keys := self._library.session_ids(query=BIN)):
                window.announce("The bin is empty.")
            elif await window.ask("Empty the Bin", f"Delete {count(len(keys), 'session')} for good?"):
                window.open_session(None if window.pane.session_id in keys else window.pane.session_id)
                removed = await in_library(self._library.folder, lambda library, tick: upkeep.empty_bin(library))
                window.pane.changed.emit()
                window.announce(f"Deleted {count(removed, 'session')}. Library ▸ Check Library frees their media.")

        window = self._window
        spawn(window, empty())

    def _scope(self) -> Scope:
        self._window.pane.save()
        return Scope(self._window.pane.session_id, encodable(self._window.sessions.search.text()))
