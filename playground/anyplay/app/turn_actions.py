"""The actions behind the buttons of a turn."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass

from PySide6.QtCore import SignalInstance
from PySide6.QtWidgets import QWidget

from anyplay.app.turn_changes import TurnChanges
from anyplay.engine.curating import draft_points, promoted
from anyplay.engine.engine import Engine
from anyplay_adapters.protocol import Event, Progress
from anyplay_sessions.blindness import votes_on
from anyplay_sessions.dialogue import Expectation, Origin, Reply, Setup, Turn
from anyplay_sessions.metrics import USER_VERDICT
from anyplay_sessions.store import user_marks
from anyplay_sessions.store.turns import LazyPath
from anyplay_widgets.common.view_context import ViewContext
from anyplay_widgets.editors.expectation_editor import ExpectationEditor
from anyplay_widgets.scores.score_dialog import ScoreDialog
from anyplay_widgets.transcript.inspector import Inspector
from anyplay_widgets.transcript.transcript_view import Transcript


@dataclass(eq=False)
class TurnActions:
    """Carries out what the buttons of a turn ask for, such as retry, edit, vote and inspect."""

    engine: Engine
    context: ViewContext
    transcript: Transcript
    setup: Callable[[], Setup]
    save: Callable[[], None]
    show_path: Callable[[int], None]  # shows the current branch, scrolled to that turn
    turn_changed: SignalInstance
    changes: TurnChanges

    def by_request(self) -> list[tuple[SignalInstance, Callable[..., object]]]:
        requests, library = self.transcript.requests, self.engine.library
        return [
            (requests.expectation, lambda turn, field: self.edit_expectation(turn, field=field)),
            (requests.inspect, lambda turn, reply: Inspector(self.transcript, reply, library.record(reply.id)).open()),
            (requests.retry, lambda reply: self.engine.retry(reply, self.setup())),
            (requests.explain, self._explain),
            (requests.reasons, self._show_reasons),
            (requests.rescore, self._rescore),
            (requests.rate, lambda reply, value: self.engine.scorer.override(reply, USER_VERDICT, value)),
            (requests.promote, self._use_as_reference),
            (requests.edit, self.changes.edit),
            (requests.insert, self.changes.insert),
            (requests.move, self.changes.move_by),
            (requests.delete, self.changes.delete),
            (requests.undo, self.changes.undo),
            (requests.branch, self._go_to_branch),
            (requests.choose, self._choose_reply),
            (requests.vote, self._vote),
        ]

    def edit_expectation(
        self, turn: Turn, near: QWidget | None = None, field: str = "", reference: Reply | None = None
    ) -> None:
        """In place under its prompt, or in a dialog over `near`."""
        library = self.engine.library

        def store(expectation: Expectation) -> None:
            if expectation != library.turn(turn.prompt.id).expectation:
                self.engine.set_expectation(turn.prompt.id, expectation)

        async def drafter(on_progress: Callable[[str], None]) -> tuple[tuple[str, ...], Origin]:
            async def on_event(event: Event) -> None:
                if isinstance(event, Progress):
                    on_progress(event.label)

            on_progress("Drafting")
            return await draft_points(self.engine, turn, on_event)

        self.transcript.close_editor(keep_edits=True)
        turn = library.turn(turn.prompt.id)
        earlier = LazyPath(library.path_ids(turn.prompt.session_id, turn.prompt.id)[:-1], library.turns)
        shown = promoted(turn.expectation, reference) if reference else turn.expectation
        editor = ExpectationEditor(self.context, turn.prompt.parts, shown, earlier, store, drafter)
        if near or not self.transcript.has_turn(turn.prompt.id):
            editor.open_in_dialog(near or self.transcript)
            editor.form.go_to(field)
        else:
            self.transcript.open_editor(turn.prompt.id, editor, field)

    def _use_as_reference(self, turn: Turn, reply: Reply) -> None:
        self.edit_expectation(turn, field="reference", reference=reply)

    def _go_to_branch(self, prompt_id: str) -> None:
        self.engine.library.go_to(prompt_id)
        self.show_path(len(self.engine.library.path_ids("", prompt_id)) - 1)
        self.changes.reset()

    def _choose_reply(self, reply_id: str) -> None:
        self.engine.library.choose_reply(reply_id)
        self.engine.announce(self.engine.library.reply(reply_id).prompt_id)

    def _vote(self, replies: Sequence[Reply], winners: Collection[str] | None, hidden: bool) -> None:
        """None takes the vote back."""
        library = self.engine.library
        self.save()
        with library.atomic():
            library.withdraw_votes([reply.id for reply in replies])
            if winners is not None:
                blind = hidden and user_marks.can_vote_blind(library, replies[0].session_id)
                for vote in votes_on(replies, winners, blind=blind):
                    library.save_vote(vote)
        self.engine.announce(replies[0].prompt_id)

    def _explain(self, reply: Reply) -> None:
        from anyplay.app.explain_dialog import ExplainDialog  # brings in the scorers

        ExplainDialog(self.transcript, self.engine, reply).show()

    def _show_reasons(self, turn: Turn, reply: Reply) -> None:
        dialog = ScoreDialog(self.transcript, turn, reply.id)
        dialog.overridden.connect(lambda *override: self.engine.scorer.override(reply, *override))
        dialog.rescore_wanted.connect(lambda: self._rescore(turn, reply))
        self.turn_changed.connect(dialog.show_turn)
        dialog.open()

    def _rescore(self, turn: Turn, reply: Reply) -> None:
        self.engine.rescore([self.engine.library.turn(turn.prompt.id)], reply.id)
