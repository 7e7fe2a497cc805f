"""Keeps what the user has done in the open session without sending it."""

from collections.abc import Callable, Iterable

from anyplay.app.model_bar import ModelBar
from anyplay_sessions.dialogue import Draft, Setup
from anyplay_sessions.errors import AnyplayError
from anyplay_sessions.store import user_marks
from anyplay_sessions.store.library import Library
from anyplay_widgets.editors.composer import Composer


class Unsent:
    """The draft, the settings, and which replies were seen under their names."""

    def __init__(self, library: Library, composer: Composer, model_bar: ModelBar, setup: Callable[[], Setup]) -> None:
        self._library, self._composer, self._model_bar, self._setup = library, composer, model_bar, setup
        self._session_id: str | None = None
        self._saved: tuple[Draft, Setup] | None = None
        self._revealed: set[str] = set()

    def open_session(self, session_id: str | None) -> None:
        """Puts its draft into the composer."""
        self._session_id = session_id
        self._composer.set_draft(self._library.recall(self._draft_key(), Draft, Draft()))

    def take_as_saved(self) -> None:
        self._saved = self._now()

    def is_being_typed(self) -> bool:
        """A draft that was only restored is not."""
        return bool(self._composer.draft().parts) and self._now() != self._saved

    def reveal(self, reply_ids: Iterable[str]) -> None:
        self._revealed.update(reply_ids)

    def has_revealed(self) -> bool:
        return bool(self._revealed) or user_marks.has_revealed(self._library, self._session_id or "")

    def save(self) -> None:
        """A failure is told above the composer."""
        for step in (self._save_revealed, self._save_draft):
            try:
                step()
            except AnyplayError as error:
                self._composer.problem.say(str(error))

    def _save_revealed(self) -> None:
        revealed, self._revealed = self._revealed, set()
        if revealed:
            user_marks.reveal(self._library, revealed)

    def _save_draft(self) -> None:
        if self._saved is None or (unsent := self._now()) == self._saved:
            return
        draft, setup = unsent
        with self._library.atomic():
            self._library.remember(self._draft_key(), draft)
            if self._session_id:
                self._library.set_setup(self._session_id, setup)
            # A new session starts with the last model, but not with another session's instructions.
            if not self._model_bar.untrusted_reason():
                self._library.remember("setup", Setup(setup.models) if self._session_id else setup)
        self._saved = unsent

    def _now(self) -> tuple[Draft, Setup]:
        return self._composer.draft(), self._setup()

    def _draft_key(self) -> str:
        return f"draft:{self._session_id or ''}"
