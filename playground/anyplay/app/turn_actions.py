"""What the buttons inside a turn do."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

from PySide6.QtWidgets import QWidget

from anyplay.engine.curating import draft_points, promoted
from anyplay.engine.engine import Engine
from anyplay_adapters.protocol import Event, Progress
from anyplay_sessions.blindness import votes_on
from anyplay_sessions.dialogue import Draft, Expectation, Origin, Outcome, Reply, Turn
from anyplay_sessions.errors import AnyplayError
from anyplay_sessions.store import user_marks
from anyplay_widgets.common.controls import Dialog, Label, Problem, row, tool_button
from anyplay_widgets.common.view_context import ViewContext
from anyplay_widgets.editors.expectation_editor import ExpectationEditor
from anyplay_widgets.editors.prompt_edit import PromptEdit
from anyplay_widgets.scores.score_dialog import ScoreDialog
from anyplay_widgets.transcript.inspector import Inspector

if TYPE_CHECKING:
    from anyplay.app.dialogue_pane import DialoguePane


class EditDialog(Dialog):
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


class TurnActions:
    def __init__(self, pane: "DialoguePane", engine: Engine, context: ViewContext) -> None:
        self._pane, self._engine, self._library, self._context = pane, engine, engine.library, context
        requests = pane.transcript.requests
        actions: dict[str, Callable[..., object]] = {
            "expectation": self.edit_expectation,
            "inspect": lambda turn, reply: Inspector(pane, reply, self._library.record(reply.id)).open(),
            "retry": lambda reply: engine.retry(reply, pane.setup()),
            "reasons": self._show_reasons,
            "rescore": self._rescore,
            "promote": self._promote,
            "edit": self._edit,
            "catch_up": lambda turn: pane.catch_up(turn.prompt.id),
            "branch": self._go_to,
            "choose": self._choose,
            "vote": self._vote,
        }
        for name, action in actions.items():
            getattr(requests, name).connect(lambda *arguments, action=action: pane.attempt(action, *arguments))

    def edit_expectation(
        self, turn: Turn, field: str, near: QWidget | None = None, start: Expectation | None = None
    ) -> None:
        def store(expectation: Expectation) -> None:
            if expectation != turn.expectation:
                self._engine.set_expectation(turn.prompt.id, expectation)

        async def drafter(tell: Callable[[str], None]) -> tuple[tuple[str, ...], Origin]:
            async def hear(event: Event) -> None:
                if isinstance(event, Progress):
                    tell(event.label)

            tell("Drafting")
            return await draft_points(self._engine, turn, hear)

        earlier = self._library.path_ids(turn.prompt.session_id, turn.prompt.id)[:-1]
        editor = ExpectationEditor(
            near or self._pane, self._context, start or turn.expectation, earlier, field, drafter
        )
        editor.saved.connect(store)
        editor.open()

    def _promote(self, turn: Turn, reply: Reply) -> None:
        self.edit_expectation(turn, "reference", start=promoted(turn.expectation, reply))

    def _edit(self, turn: Turn) -> None:
        def send(draft: Draft) -> None:
            self._engine.send(turn.prompt.session_id, draft, self._pane.setup(), instead_of=turn.prompt.id)
            self._pane.show_path(at=place)

        place = self._pane.transcript.turns.places[turn.prompt.id]
        EditDialog(self._pane, self._context, turn, send).open()

    def _go_to(self, prompt_id: str) -> None:
        self._library.go_to(prompt_id)
        self._pane.show_path(at=len(self._library.path_ids("", prompt_id)) - 1)

    def _choose(self, reply_id: str) -> None:
        self._library.choose_reply(reply_id)
        self._engine.announce(self._library.reply(reply_id).prompt_id)

    def _vote(self, replies: Sequence[Reply], verdict: Reply | Outcome, hidden: bool) -> None:
        ids = [reply.id for reply in replies]
        self._pane.save()
        with self._library.atomic():
            self._library.withdraw_votes(ids)
            for vote in votes_on(replies, verdict, blind=hidden and not user_marks.revealed(self._library, ids)):
                self._library.save_vote(vote)
        self._engine.announce(replies[0].prompt_id)

    def _show_reasons(self, turn: Turn, reply: Reply) -> None:
        dialog = ScoreDialog(self._pane, turn, reply.id)
        dialog.overridden.connect(lambda *override: self._engine.scorer.override(reply, *override))
        dialog.rescore_wanted.connect(lambda: self._rescore(turn, reply))
        self._pane.turn_changed.connect(dialog.show_turn)
        dialog.open()

    def _rescore(self, turn: Turn, reply: Reply) -> None:
        self._engine.rescore([self._library.turn(turn.prompt.id)], reply.id)
