"""Edits, inserts, moves and deletes the open session's turns, and takes that back."""

from collections.abc import Callable, Mapping, Sequence

from msgspec.structs import replace
from PySide6.QtCore import Signal
from PySide6.QtWidgets import QWidget

from anyplay.app.prompt_dialog import PromptDialog
from anyplay.app.questions import ask
from anyplay.engine import editing
from anyplay.engine.engine import Engine
from anyplay_sessions.dialogue import Candidate, Draft, Setup, Turn, digest
from anyplay_sessions.errors import AnyplayError, BadInput
from anyplay_sessions.links import followed
from anyplay_sessions.store.authoring import BrokenLinks, PathEditor, number_of, what_stayed
from anyplay_sessions.store.branching import (
    Rewritten,
    candidates_left,
    draft_of,
    ending_early,
    move_candidates,
    steps_of,
    stranded,
)
from anyplay_sessions.store.turns import LazyPath
from anyplay_widgets.common.background import spawn
from anyplay_widgets.common.controls import STRETCH, ElidedLabel, link_button, row
from anyplay_widgets.common.view_context import ViewContext
from anyplay_widgets.editors.composer import Composer
from anyplay_widgets.transcript.transcript_view import Transcript

_CHANGES_KEPT = 50


class TurnChanges(QWidget):
    """The line above the composer that tells of the last change to the turns and offers Undo, with those changes."""

    path_changed = Signal(int)  # the place of the turn to show

    def __init__(
        self,
        engine: Engine,
        context: ViewContext,
        transcript: Transcript,
        composer: Composer,
        setup: Callable[[], Setup],
    ) -> None:
        super().__init__()
        self._engine, self._library, self._context = engine, engine.library, context
        self._transcript, self._composer, self._setup = transcript, composer, setup
        self._done: list[tuple[Rewritten, str, int]] = []  # each with the state that it left, and its turn's place
        self._note = ElidedLabel(tone="muted", scale=0.9)
        self._undo = link_button("Undo", transcript.requests.undo.emit)
        self._undo.setToolTip("Ctrl+Z, while the keyboard is on a turn")
        self._carry = link_button("Move the candidate here", self._move_candidates)
        self._go_on = link_button("Go to that branch", self._go_to_the_rest)
        self.setLayout(row(self._note, self._undo, self._carry, self._go_on, STRETCH, spacing=12, margins=(12, 0)))
        self.hide()

    def reset(self) -> None:
        """For another session or branch, or after a new turn."""
        self._done.clear()
        self._say("")

    def edit(self, turn: Turn) -> None:
        async def save(near: QWidget, draft: Draft) -> bool:
            return await self._change(near, turn, "Turn {} is saved.", lambda editor, n: editor.edit(n, draft))

        async def play(near: QWidget, draft: Draft) -> bool:
            def edit(editor: PathEditor, number: int) -> Rewritten:
                return editor.edit(number, draft, fork=True)

            self._engine.require_idle(key)
            if not await self._change(near, turn, "Turn {} is saved.", edit):
                return False
            try:
                self._engine.catch_up(key, self._setup(), self._done[-1][0].ids[turn.prompt.id], own=False)
            except AnyplayError as error:  # the edit is saved, so its dialog must close
                self._composer.problem.say(str(error))
            return True

        self._transcript.close_editor(keep_edits=True)
        turn = self._library.turn(turn.prompt.id)
        key, earlier = turn.prompt.session_id, self._ahead_of(turn)
        title, draft = f"Edit Turn {len(earlier) + 1}", draft_of(turn)
        PromptDialog(self, self._context, title, draft, earlier, save, play if turn.replies else None).open()

    def insert(self, before: Turn) -> None:
        async def save(near: QWidget, draft: Draft) -> bool:
            return await self._change(near, before, "Turn {} is inserted.", lambda editor, n: editor.insert(n, draft))

        earlier = self._ahead_of(before)
        PromptDialog(self, self._context, f"Insert Turn {len(earlier) + 1}", Draft(), earlier, save).open()

    def move_by(self, turn: Turn, by: int) -> None:
        if 1 <= (to := number_of(self._library, turn.prompt.id) + by) <= len(self._transcript.turns):
            self._start(turn, f"Turn {{}} is now turn {to}.", lambda editor, number: editor.move(number, to), by)

    def delete(self, turn: Turn) -> None:
        self._start(turn, "Turn {} is deleted.", PathEditor.delete)

    def undo(self) -> None:
        if not self._done:
            return
        self._transcript.close_editor(keep_edits=True)
        change, state, place = self._done.pop()
        if self._state(before := self._library.path(change.session_id)) != state:
            self.reset()
            raise BadInput("The dialogue has been edited since, so that change can no longer be undone.")
        editing.undo(self._engine, change)
        self._follow(before, {change.ids.get(turn.prompt.id, turn.prompt.id): turn.prompt.id for turn in change.before})
        self._show(place)
        self._say("Undone.")

    def _start(self, turn: Turn, told: str, edit: Callable[[PathEditor, int], Rewritten], by: int = 0) -> None:
        async def change() -> None:
            try:
                await self._change(self, turn, told, edit, by)
            except AnyplayError as error:
                self._composer.problem.say(str(error))

        spawn(self, change())

    async def _change(
        self, near: QWidget, turn: Turn, told: str, edit: Callable[[PathEditor, int], Rewritten], by: int = 0
    ) -> bool:
        """`told` has a place for the turn's number, and `by` is how far the turn moves."""

        def change(unlink: bool) -> None:
            key, number = turn.prompt.session_id, number_of(self._library, turn.prompt.id)
            done = editing.change_turns(self._engine, key, lambda editor: edit(editor, number), unlink=unlink)
            self._done = [*self._done, (done, self._state(self._library.path(key)), number - 1)][-_CHANGES_KEPT:]
            self._follow(done.before, done.ids)
            self._show(number - 1 + by)
            self._say(f"{told.format(number)} {what_stayed(self._library, done)}")

        self._transcript.close_editor(keep_edits=True)
        return await self._asking(near, change)

    async def _asking(self, near: QWidget, change: Callable[[bool], None]) -> bool:
        """Makes the change, after a question if a later turn would lose a link by it."""
        try:
            change(False)
        except BrokenLinks as error:
            if not await ask(near, "Links Would Be Lost", f"{error.losses}\n\nMake the change all the same?"):
                return False
            change(True)
        return True

    def _follow(self, before: Sequence[Turn], new_ids: Mapping[str, str]) -> None:
        """The links of the prompt that is still being written follow too."""
        old, expectation = {turn.prompt.id: turn.prompt for turn in before}, self._composer.draft().expectation
        moved = {key: new for key, new in new_ids.items() if key in old and key != new}
        new = (turn.prompt for turn in self._library.turns(list(moved.values())))
        if (
            now := followed(expectation, {key: (old[key], each) for key, each in zip(moved, new, strict=True)})
        ) != expectation:
            self._composer.set_expectation(now)

    def _show(self, place: int) -> None:
        self._composer.problem.say("")
        self.path_changed.emit(place)

    def _say(self, text: str) -> None:
        left = self._left_behind()
        if left and not self._done:
            if (place := self._transcript.turns.places.get(left[0].head_id)) is None:
                text += " The candidate holds another version of this dialogue."
            else:
                text += f" The candidate ends at turn {place + 1}."
        has_rest = not self._done and bool(self._rest())
        self._note.setText(f"{text} A branch goes on after the last turn.".strip() if has_rest else text.strip())
        self._undo.setVisible(bool(self._done))
        self._carry.setVisible(bool(left))
        self._go_on.setVisible(has_rest)
        self.setVisible(bool(self._note.text()))

    def _left_behind(self) -> list[Candidate]:
        """The candidates whose exports would not hold the dialogue in sight."""
        if self._done:
            return candidates_left(self._library, self._done[-1][0])
        if not (turns := self._transcript.turns):
            return []
        key = turns[-1].prompt.session_id
        return stranded(self._library, key, turns.places) or ending_early(self._library, key, turns.ids)

    def _move_candidates(self) -> None:
        try:
            if self._done:
                move_candidates(self._library, self._done[-1][0], self._left_behind())
            else:
                for candidate in self._left_behind():
                    self._library.save_candidate(replace(candidate, head_id=self._transcript.turns.ids[-1]))
        except AnyplayError as error:
            self._composer.problem.say(str(error))
        else:
            self._say("The candidate now holds this version.")

    def _rest(self) -> str:
        """A deleted last turn that has replies, to which no turn's arrows lead."""
        return next((self._library.newest_after(key) for key in self._transcript.turns.ids[-1:]), "")

    def _go_to_the_rest(self) -> None:
        if rest := self._rest():
            self._transcript.requests.branch.emit(rest)

    def _ahead_of(self, turn: Turn) -> LazyPath:
        return LazyPath(self._library.path_ids(turn.prompt.session_id, turn.prompt.id)[:-1], self._library.turns)

    @staticmethod
    def _state(path: Sequence[Turn]) -> str:
        return digest(steps_of(path))
