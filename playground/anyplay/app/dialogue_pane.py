"""The middle of the window, which shows the open session."""

from collections.abc import Callable

from msgspec.structs import replace
from PySide6.QtCore import QTimer, Signal
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QStackedWidget, QWidget

from anyplay.app.blind_bar import BlindBar
from anyplay.app.model_bar import ModelBar
from anyplay.app.readying_note import ReadyingNote
from anyplay.app.scores_panel import ScoresPanel
from anyplay.app.session_columns import column_order, names_by_letter
from anyplay.app.turn_actions import TurnActions
from anyplay.app.turn_changes import TurnChanges
from anyplay.app.unsent import Unsent
from anyplay.app.welcome import ExamplePrompt, welcome_page
from anyplay.engine.engine import Engine
from anyplay.engine.events import EngineEvent, ReplyProgressed, ScoringProgressed
from anyplay.scoring.options import options_in
from anyplay_sessions.dialogue import AUTO, Draft, Setup
from anyplay_sessions.errors import AnyplayError
from anyplay_sessions.parts import Part, Text
from anyplay_sessions.store.authoring import add_turn
from anyplay_sessions.store.turns import LazyPath
from anyplay_widgets.common.background import spawn
from anyplay_widgets.common.controls import column, frame, row, tool_button
from anyplay_widgets.common.view_context import ViewContext
from anyplay_widgets.common.virtual_list import COLUMN_WIDTH, MARGIN
from anyplay_widgets.editors.composer import Composer
from anyplay_widgets.editors.setup_panel import SetupPanel
from anyplay_widgets.transcript.columns import ColumnOrder
from anyplay_widgets.transcript.transcript_view import Transcript


class DialoguePane(QWidget):
    """The open session's transcript and composer. It sends prompts, follows the engine, and saves the draft."""

    changed = Signal()  # the open session, or the state of any session
    turn_changed = Signal(object)
    scoring = Signal(str)  # what the scorers are waiting for

    def __init__(self, engine: Engine, context: ViewContext) -> None:
        super().__init__()
        self.engine, self._library, self.context = engine, engine.library, context
        self.session_id: str | None = None
        self.model_bar = ModelBar(engine, self.attempt)
        self.blind_bar = BlindBar(lambda: self.model_bar.set_blind(False))
        self.settings = SetupPanel()
        self.scores = ScoresPanel(engine)
        self.transcript = Transcript(context)
        self._pages = QStackedWidget()
        self._pages.addWidget(welcome_page(self._insert_example))
        self._pages.addWidget(self.transcript)
        self.composer = Composer(context)
        self._unsent = Unsent(self._library, self.composer, self.model_bar, self.setup)
        self.readying = ReadyingNote(engine, self.model_bar, self.composer)
        self.changes = TurnChanges(engine, context, self.transcript, self.composer, self.setup)
        self.candidate_button = tool_button("candidate", "Candidate", self.edit_candidate, labelled=True)
        self.candidate_button.setToolTip("Label this dialogue as a benchmark sample")
        self.header = row(self.model_bar, self.candidate_button, margins=(10, 7))
        foot = row(spacing=0)
        foot.setContentsMargins(MARGIN, 6, MARGIN + 12, 12)  # the transcript has a scroll bar on its right
        foot.addStretch(0)
        writing = frame("", column(self.changes, self.readying, self.composer))
        writing.setMaximumWidth(COLUMN_WIDTH)
        foot.addWidget(writing, 1)
        foot.addStretch(0)
        layout = column(frame("header", self.header), self.blind_bar, self._pages, foot, spacing=0)
        layout.setStretch(2, 1)
        self.setLayout(layout)
        self._autosave = QTimer(self, singleShot=True, interval=700)
        self._connect()

    def _connect(self) -> None:
        self._autosave.timeout.connect(self._after_edits)
        self.readying.loaded.connect(self.changed)
        self.engine.subscribe(self._on_engine_event)
        self.context.reuse_requested.connect(self._insert_part)
        self.context.verdicts_ahead = self.engine.scorer.ahead_of
        self.model_bar.changed.connect(self._show_models)
        self.model_bar.picked.connect(self.composer.setFocus)
        self.model_bar.picked.connect(self._note_new_columns)
        self.model_bar.added.connect(self._catch_up_added)
        self.model_bar.refused.connect(self.composer.problem.say)
        self.settings.changed.connect(self._on_edit)
        self.composer.changed.connect(self._on_edit)
        self.composer.send_requested.connect(lambda: self.attempt(self._send, True))
        self.composer.add_requested.connect(lambda: self.attempt(self._send, False))
        self.changes.path_changed.connect(self._show_changed_path)
        self.context.options_in = options_in
        self.transcript.is_queued = lambda prompt_id: prompt_id in self.engine.queue.of(self.session_id)
        self.composer.stop_requested.connect(self.stop)
        self.transcript.requests.revealed.connect(self._on_revealed)
        self._turn_actions = TurnActions(
            self.engine,
            self.context,
            self.transcript,
            self.setup,
            self.save,
            self.show_path,
            self.turn_changed,
            self.changes,
        )
        for request, action in self._turn_actions.by_request():
            request.connect(lambda *arguments, action=action: self.attempt(action, *arguments))
        self.transcript.requests.catch_up.connect(lambda turn: self.attempt(self._catch_up, turn.prompt.id))

    def setup(self) -> Setup:
        return self.settings.applied_to(Setup(self.model_bar.chosen, blind=self.model_bar.blind))

    def attempt(self, action: Callable[..., object], *arguments: object) -> None:
        try:
            action(*arguments)
        except AnyplayError as error:
            self.composer.problem.say(str(error))

    def open_session(self, session_id: str | None) -> None:
        self.save()
        library = self._library
        session_id = session_id if session_id and library.find_session(session_id) else None
        self.transcript.show_turns(LazyPath(), ColumnOrder())  # so that the old turns are not laid out once more
        setup = library.session(session_id).setup if session_id else library.recall("setup", Setup, Setup())
        self.session_id = session_id
        self.blind_bar.hide()
        self.settings.show_setup(setup)
        self.model_bar.show_setup(setup, is_stored=bool(session_id))
        self._unsent.open_session(session_id)
        self.show_path()
        self.changes.reset()
        self._unsent.take_as_saved()
        self.attempt(self._library.remember, "session", session_id or "")
        self.changed.emit()

    def refresh(self) -> None:
        """Shows what another process has done to the open session."""
        if self.session_id and not self.engine.is_busy(self.session_id):
            self._library.recover()
            self._show_columns()
            turns, in_sight = self.transcript.turns, sorted(self.transcript.rows)
            if self._library.path_ids(self.session_id) != turns.ids:
                self.show_path()
                return
            turns.forget()
            for index in in_sight:
                self.transcript.show_turn(turns[index])

    def showEvent(self, event: QShowEvent) -> None:
        self._show_columns()  # runs may have been named or hidden meanwhile

    def save(self) -> None:
        self._unsent.save()

    def stop(self) -> None:
        """Stops this session's replies, or if it has none, those of all others."""
        self.engine.stop(self.session_id if self.engine.is_busy(self.session_id) else None)

    def unload_models(self) -> None:
        async def unload() -> None:
            self.engine.preloader.cancel()
            await self.engine.pool.unload_idle()
            self.changed.emit()

        spawn(self, unload())

    def _catch_up_added(self, name: str) -> None:
        if self.session_id and not self.engine.is_busy(self.session_id):
            self.attempt(self._catch_up, None, (name,))

    def _catch_up(self, head_id: str | None, models: tuple[str, ...] = ()) -> None:
        assert self.session_id
        self.engine.catch_up(self.session_id, replace(self.setup(), models=models or self.model_bar.chosen), head_id)
        self._show_state()

    def play_unplayed(self) -> None:
        def play(session_id: str) -> None:
            if not self.engine.catch_up(session_id, self.setup(), own=False):
                self.context.announced.emit("Every turn is played.")
            self._show_state()

        if self.session_id:
            self.attempt(play, self.session_id)

    def edit_expectation(self) -> None:
        """Of the turn that the keyboard is in, or else of the next prompt."""
        if (place := self.transcript.focused_place()) is None:
            self.composer.edit_expectation()
        else:
            self.transcript.requests.expectation.emit(self.transcript.turns[place], "")

    def step(self, by: int) -> None:
        """Moves the keyboard from turn to turn. The composer comes after the last."""
        place, end = self.transcript.focused_place(), len(self.transcript.turns)
        if (place := max(0, (end if place is None else place) + by)) < end:
            self.transcript.go_to(place)
        else:
            self.composer.setFocus()

    def _show_changed_path(self, place: int) -> None:
        self.show_path(place := min(place, len(self._library.path_ids(self.session_id or "")) - 1))
        self.transcript.go_to(place)
        self.changed.emit()

    def edit_candidate(self) -> None:
        from anyplay.app.candidate_dialog import CandidateDialog  # brings in the image decoders

        if not self.session_id:
            self.context.announced.emit("A session can become a candidate once it has a turn.")
            return
        self.save()
        dialog = CandidateDialog(self, self._library, self.session_id, self._turn_actions.edit_expectation)
        self.turn_changed.connect(dialog.show_turns)
        dialog.accepted.connect(self.changed)
        dialog.open()

    def _show_columns(self) -> None:
        before, turns = self.transcript.order, self.transcript.turns
        order = column_order(self._library, self.session_id, self.model_bar)
        if before.blind and not order.blind:
            if self.session_id and turns and before.hides(turns[-1]):
                self.blind_bar.show_names(names_by_letter(self._library, self.session_id, before, order))
            else:
                self.blind_bar.hide()
        self.transcript.set_order(order)
        self._show_state()

    def _note_new_columns(self) -> None:
        """The column that comes or goes in a blind session is that of the model which was just picked."""
        if self.transcript.turns:
            self._on_revealed([reply.id for reply in self.transcript.turns[0].replies])
            self._show_state()

    def show_path(self, at: int | None = None) -> None:
        turns = self._library.lazy_path(self.session_id) if self.session_id else LazyPath()
        self.transcript.show_turns(turns, column_order(self._library, self.session_id, self.model_bar))
        if at is not None:
            self.transcript.scroll_to(at)
        for event in self.engine.running():
            self._on_engine_event(event)
        self._show_state()

    def _show_state(self) -> None:
        self.composer.form.show_earlier(self.transcript.turns)
        self.scores.show_turns(self.transcript.turns, order := self.transcript.order)
        if order.blind:
            self.blind_bar.show_blind(models=len({*order.models, *order.played}), known=self._unsent.has_revealed())
        self._pages.setCurrentIndex(int(bool(self.transcript.turns)))
        self.composer.set_busy(bool(self.session_id) and self.engine.is_busy(self.session_id))

    def _show_models(self) -> None:
        self._show_columns()
        modes = dict.fromkeys(mode for model in self.model_bar.models for mode in model.card.modes)
        self.composer.set_modes(list(modes) or [AUTO])
        self._on_edit()

    def _on_edit(self) -> None:
        self.composer.warning.say(self.model_bar.warnings(self.composer.draft()))
        if not self._autosave.isActive():
            self._autosave.start()

    def _after_edits(self) -> None:
        if self._unsent.is_being_typed():
            self.readying.preload()
        self.readying.refresh()
        self.save()

    def _on_revealed(self, reply_ids: list[str]) -> None:
        self._unsent.reveal(reply_ids)
        if not self._autosave.isActive():
            self._autosave.start()

    def _send(self, playing: bool) -> None:
        draft, setup = self.composer.draft(), self.setup()
        if playing:
            prompt = self.engine.send(self.session_id, draft, setup).prompt
        else:
            self.engine.announce((prompt := add_turn(self._library, self.session_id, draft, setup)).id)
        self.changes.reset()
        self.composer.set_draft(Draft(mode=draft.mode))
        self.save()
        if not self.session_id:
            self.attempt(self._library.remember, "setup", Setup(setup.models))
            self.open_session(prompt.session_id)

    def _on_engine_event(self, event: EngineEvent) -> None:
        if isinstance(event, ReplyProgressed):
            self.transcript.show_progress(event.reply, event.activity, event.fraction)
            return
        if isinstance(event, ScoringProgressed):
            self.context.scoring_moved.emit()
            self.scoring.emit(event.activity and f"Scoring: {event.activity}")
            if not event.reply_id:
                self.readying.refresh()
            return
        self.turn_changed.emit(event.turn)
        prompt = event.turn.prompt
        if prompt.session_id == self.session_id:
            shown, order = self.transcript.turns.ids, self.transcript.order
            runs = [reply.run for reply in event.turn.replies if reply.run.id not in order.hidden_runs]
            if any(run.id not in order.run_names or run.model not in order.played for run in runs):
                self._show_columns()
            if self.transcript.has_turn(prompt.id) or [prompt.parent_id] == shown[-1:]:
                self.transcript.show_turn(event.turn)
            elif self._library.session(prompt.session_id).head_id not in shown[-1:]:  # another process has added turns
                self.show_path()
            self._show_state()
            if any(model.card.needs for model in self.model_bar.models) and not self.engine.is_busy(self.session_id):
                self.model_bar.refresh()
        self.changed.emit()

    def _insert_example(self, example: ExamplePrompt) -> None:
        self.composer.edit.insert_parts([Text(example.text)])
        self.composer.set_expectation(example.expectation)
        self.composer.setFocus()
        if example.needs_file:
            self.composer.edit.choose_files()

    def _insert_part(self, part: Part) -> None:
        self.composer.edit.insert_parts([part])
        self.composer.setFocus()
