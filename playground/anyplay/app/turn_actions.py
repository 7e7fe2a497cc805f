"""The actions behind the buttons of a turn, and the dialog that edits a prompt."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass

from PySide6.QtCore import SignalInstance
from PySide6.QtWidgets import QWidget

from anyplay.engine.curating import draft_points, promoted
from anyplay.engine.engine import Engine
from anyplay_adapters.protocol import Event, Progress
from anyplay_sessions.blindness import votes_on
from anyplay_sessions.dialogue import Draft, Expectation, Origin, Reply, Setup, Turn
from anyplay_sessions.errors import AnyplayError
from anyplay_sessions.metrics import USER_VERDICT
from anyplay_sessions.store import user_marks
from anyplay_widgets.common.controls import Dialog, Label, Problem, row, tool_button
from anyplay_widgets.common.view_context import ViewContext
from anyplay_widgets.editors.expectation_editor import ExpectationEditor
from anyplay_widgets.editors.prompt_edit import PromptEdit
from anyplay_widgets.scores.score_dialog import ScoreDialog
from anyplay_widgets.transcript.inspector import Inspector
from anyplay_widgets.transcript.transcript_view import Transcript


class EditDialog(Dialog):
    """Edits an earlier prompt, and sends it as a new branch."""

    def __init__(self, near: QWidget, context: ViewContext, turn: Turn, send: Callable[[Draft], object]) -> None:
        super().__init__(near, "Edit Prompt", "Send as a Branch")
        self._turn, self._send = turn, send
        self.edit, self.problem = PromptEdit(context, enter_submits=True), Problem()
        self.edit.setAccessibleName("Prompt")
        self.edit.set_parts(turn.prompt.parts)
        self.edit.submitted.connect(self.accept)
        self.edit.refused.connect(self.problem.say)
        hint = Label("The original stays. Later prompts are copied to the branch, unanswered.", "muted", wrap=True)
        heading = row(tool_button("attach", "Attach files", self.edit.choose_files))
        heading.insertWidget(0, hint, 1)
        self.fill(heading, self.edit, self.problem)
        self.resize(620, 300)
        self.edit.setFocus()

    def accept(self) -> None:
        if self.edit.attaching:
            return
        try:
            self._send(Draft(self.edit.parts(), self._turn.expectation, self._turn.prompt.mode))
        except AnyplayError as error:
            self.problem.say(str(error))
        else:
            super().accept()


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
            (requests.edit, self._edit_prompt),
            (requests.branch, self._go_to_branch),
            (requests.choose, self._choose_reply),
            (requests.vote, self._vote),
        ]

    def edit_expectation(
        self, turn: Turn, near: QWidget | None = None, field: str = "", start: Expectation | None = None
    ) -> None:
        def store(expectation: Expectation) -> None:
            if expectation != turn.expectation:
                self.engine.set_expectation(turn.prompt.id, expectation)

        async def drafter(on_progress: Callable[[str], None]) -> tuple[tuple[str, ...], Origin]:
            async def on_event(event: Event) -> None:
                if isinstance(event, Progress):
                    on_progress(event.label)

            on_progress("Drafting")
            return await draft_points(self.engine, turn, on_event)

        earlier = self.engine.library.path_ids(turn.prompt.session_id, turn.prompt.id)[:-1]
        shown = start or turn.expectation
        editor = ExpectationEditor(near or self.transcript, self.context, shown, earlier, field, drafter)
        editor.saved.connect(store)
        editor.open()

    def _use_as_reference(self, turn: Turn, reply: Reply) -> None:
        self.edit_expectation(turn, field="reference", start=promoted(turn.expectation, reply))

    def _edit_prompt(self, turn: Turn) -> None:
        def send(draft: Draft) -> None:
            self.engine.send(turn.prompt.session_id, draft, self.setup(), instead_of=turn.prompt.id)
            self.show_path(place)

        place = self.transcript.turns.places[turn.prompt.id]
        EditDialog(self.transcript, self.context, turn, send).open()

    def _go_to_branch(self, prompt_id: str) -> None:
        self.engine.library.go_to(prompt_id)
        self.show_path(len(self.engine.library.path_ids("", prompt_id)) - 1)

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
