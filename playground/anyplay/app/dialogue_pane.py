"""The open session: its transcript and composer, joined to the engine."""

from collections.abc import Callable

from msgspec.structs import replace
from PySide6.QtCore import QTimer, Signal
from PySide6.QtWidgets import QStackedWidget, QWidget

from anyplay.app.model_picker import MOST_COMPARED, ModelPicker
from anyplay.app.scores_panel import ScoresPanel
from anyplay.app.turn_actions import TurnActions
from anyplay.app.unima_dialog import UnimaDialog
from anyplay.app.welcome import Starter, welcome_page
from anyplay.engine.delivery import objection
from anyplay.engine.engine import Engine
from anyplay.engine.events import EngineEvent, ReplyProgressed, ScoringProgressed
from anyplay_adapters.models.native.setup import has_setup
from anyplay_adapters.runtime.catalog import Model
from anyplay_sessions.dialogue import AUTO, Draft, Setup
from anyplay_sessions.errors import AnyplayError, BadInput
from anyplay_sessions.parts import Media, Modality, Part
from anyplay_sessions.store import user_marks
from anyplay_sessions.store.turns import LazyPath
from anyplay_sessions.wording import listed
from anyplay_widgets.common.controls import column, frame, row, tool_button
from anyplay_widgets.common.view_context import ViewContext
from anyplay_widgets.common.virtual_list import COLUMN_WIDTH, MARGIN
from anyplay_widgets.editors.composer import Composer
from anyplay_widgets.editors.setup_panel import SetupPanel
from anyplay_widgets.transcript.transcript_view import Transcript
from anyplay_widgets.transcript.turn_view import ColumnOrder

_RECENT_MODELS = 12


class DialoguePane(QWidget):
    changed = Signal()  # the open session, or the state of any session
    turn_changed = Signal(object)
    scoring = Signal(str)  # what the scorers are waiting for

    def __init__(self, engine: Engine, context: ViewContext) -> None:
        super().__init__()
        self._engine, self._library, self._context = engine, engine.library, context
        self.session_id: str | None = None
        self._setup = Setup()
        self._models: list[Model] = []
        self._model_problem = ""
        self._saved: tuple[Draft, Setup] | None = None
        self._revealed: set[str] = set()
        self.picker = ModelPicker(engine.catalog)
        self.settings = SetupPanel()
        self.scores = ScoresPanel(engine)
        self.transcript = Transcript(context)
        self._pages = QStackedWidget()
        self._pages.addWidget(welcome_page(self._start))
        self._pages.addWidget(self.transcript)
        self.composer = Composer(context)
        self.composer.setMaximumWidth(COLUMN_WIDTH)
        self._roles = tool_button("roles", "Roles", self.edit_roles, labelled=True)
        self._roles.setToolTip("UniMA's models, tools and switches")
        self._set_up = tool_button("import", "Set up", self.set_up_model, labelled=True)
        self._set_up.setToolTip("The model's parts: download them, point at your copies, or check them")
        self.candidate_button = tool_button("candidate", "Candidate", self.edit_candidate, labelled=True)
        self.candidate_button.setToolTip("Label this dialogue as a benchmark sample")
        self.header = row(self.picker, self._roles, self._set_up, self.candidate_button, margins=(10, 7))
        foot = row(spacing=0)
        foot.setContentsMargins(MARGIN, 6, MARGIN + 12, 12)  # the transcript has a scroll bar on its right
        foot.addStretch(0)
        foot.addWidget(self.composer, 1)
        foot.addStretch(0)
        layout = column(frame("header", self.header), self._pages, foot, spacing=0)
        layout.setStretch(1, 1)
        self.setLayout(layout)
        self._autosave = QTimer(self, singleShot=True, interval=700)
        self._connect()

    def _connect(self) -> None:
        self._autosave.timeout.connect(self.save)
        self._engine.subscribe(self._follow)
        self._context.reuse_requested.connect(self._reuse)
        self.picker.chosen.connect(self.choose_model)
        self.settings.changed.connect(self._note_edit)
        self.composer.changed.connect(self._note_edit)
        self.composer.send_requested.connect(self._send)
        self.composer.stop_requested.connect(self.stop)
        self.transcript.requests.revealed.connect(self._note_revealed)
        self.picker.compared.connect(self.compare)
        self.picker.blinded.connect(self.set_blind)
        self.turn_actions = TurnActions(self, self._engine, self._context)

    def setup(self) -> Setup:
        return self.settings.applied_to(self._setup)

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
        self._setup = library.session(session_id).setup if session_id else library.recall("setup", Setup, Setup())
        self.session_id = session_id
        self.settings.show_setup(self._setup)
        self._show_models()
        self.composer.set_draft(library.recall(self._draft_key(), Draft, Draft()))
        self.show_path()
        self._saved = self._unsent()
        self._remember("session", session_id or "")
        self.changed.emit()

    def refresh(self) -> None:
        """Shows what another process has done to the open session."""
        if self.session_id and not self._engine.is_busy(self.session_id):
            self._library.recover()
            turns, in_sight = self.transcript.turns, sorted(self.transcript.rows)
            if self._library.path_ids(self.session_id) != turns.ids:
                self.show_path()
                return
            turns.forget()
            for index in in_sight:
                self.transcript.show_turn(turns[index])

    def save(self) -> None:
        """Stores the unsent draft, the settings, and which replies were seen under their names."""
        if self._revealed:
            self.attempt(user_marks.reveal, self._library, self._revealed)
            self._revealed = set()
        if self._saved is None or (unsent := self._unsent()) == self._saved:
            return
        draft, setup = unsent
        try:
            with self._library.atomic():
                self._library.remember(self._draft_key(), draft)
                if self.session_id:
                    self._library.set_setup(self.session_id, setup)
                # A new session starts with the last model, but not with another session's instructions.
                if not self._objection():
                    self._library.remember("setup", Setup(setup.models) if self.session_id else setup)
            self._saved = unsent
        except AnyplayError as error:
            self.composer.problem.say(str(error))

    def stop(self) -> None:
        """Stops this session's replies, or if it has none, those of all others."""
        self._engine.stop(self.session_id if self._engine.is_busy(self.session_id) else None)

    def choose_model(self, name: str) -> None:
        self.attempt(self._engine.choose, [name])
        self._use((name,))
        if any(has_setup(model) and model.card.needs for model in self._models):
            self.set_up_model()

    def compare(self, name: str) -> None:
        """Adds the model to the session's, which has it catch up, or takes it out."""
        names = self._names()
        if name in names:
            self._use(tuple(other for other in names if other != name) or names)
        elif len(names) >= MOST_COMPARED:
            self.composer.problem.say(f"At most {MOST_COMPARED} models fit side by side. Take one out, or use Replay.")
        else:
            self.attempt(self._engine.choose, [name])
            self._use((*names, name))
            if self.session_id and not self._engine.is_busy(self.session_id):
                self.attempt(self.catch_up, None, (name,))

    def set_blind(self, blind: bool) -> None:
        self._setup = replace(self._setup, blind=blind)
        self._show_models()
        self._show_state()

    def catch_up(self, head_id: str | None, models: tuple[str, ...] = ()) -> None:
        assert self.session_id
        self._engine.catch_up(self.session_id, replace(self.setup(), models=models or self._setup.models), head_id)
        self._show_state()

    def model_names(self) -> list[str]:
        """All that can be picked, the session's first."""
        own = () if self._objection() else self._names()
        return list(dict.fromkeys([*own, *self._engine.catalog.names(), *self._recent_models()]))

    def edit_candidate(self) -> None:
        from anyplay.app.candidate_dialog import CandidateDialog  # brings in the image decoders

        if not self.session_id:
            self._context.announced.emit("A session can become a candidate once it has a turn.")
            return
        self.save()
        dialog = CandidateDialog(
            self, self._library, self.session_id, lambda turn, near: self.turn_actions.edit_expectation(turn, "", near)
        )
        self.turn_changed.connect(dialog.show_turns)
        dialog.accepted.connect(self.changed)
        dialog.open()

    def _use(self, names: tuple[str, ...]) -> None:
        self._setup = replace(self._setup, models=names)
        recent = dict.fromkeys([*names, *self._recent_models()])
        self._remember("models", list(recent)[:_RECENT_MODELS])
        self._show_models()
        self.composer.setFocus()

    def _names(self) -> tuple[str, ...]:
        return self._setup.models or (self._engine.config.default_model,)

    def _objection(self) -> str:
        """To the models that an imported session came with."""
        return self._engine.objection_to(self._setup.models) if self.session_id else ""

    def _order(self) -> ColumnOrder:
        return ColumnOrder(self._names(), self._setup.blind)

    def set_up_model(self) -> None:
        from anyplay.app.setup_dialog import SetupDialog

        name = next(model.name for model in sorted(self._models, key=lambda m: not m.card.needs) if has_setup(model))
        dialog = SetupDialog(self, self._engine, name)
        dialog.finished.connect(self._show_models)
        dialog.open()

    def edit_roles(self) -> None:
        name = next((model.name for model in self._models if model.composite), "unima")
        dialog = UnimaDialog(self, self._engine, name)
        dialog.accepted.connect(self._show_models)
        dialog.open()

    def _remember(self, key: str, value: object) -> None:
        self.attempt(self._library.remember, key, value)

    def _recent_models(self) -> list[str]:
        return self._library.recall("models", list[str], [])

    def _draft_key(self) -> str:
        return f"draft:{self.session_id or ''}"

    def _unsent(self) -> tuple[Draft, Setup]:
        return self.composer.draft(), self.setup()

    def show_path(self, at: int | None = None) -> None:
        turns = self._library.lazy_path(self.session_id) if self.session_id else LazyPath()
        self.transcript.show_turns(turns, self._order())
        if at is not None:
            self.transcript.scroll_to(at)
        for event in self._engine.running():
            self._follow(event)
        self._show_state()

    def _show_state(self) -> None:
        self.composer.earlier = self.transcript.turns.ids
        self.scores.show_turns(self.transcript.turns, self._order())
        self._pages.setCurrentIndex(int(bool(self.transcript.turns)))
        self.composer.set_busy(bool(self.session_id) and self._engine.is_busy(self.session_id))

    def _show_models(self) -> None:
        names = self._names()
        self.picker.show_models([*self._engine.catalog.names(), *self._recent_models()], names, self._setup.blind)
        self.transcript.set_order(self._order())
        try:
            self._models, self._model_problem = [self._engine.catalog.resolve(name) for name in names], ""
        except BadInput as error:
            self._models, self._model_problem = [], str(error)
        self._roles.setHidden(not any(model.composite for model in self._models))
        self._set_up.setHidden(not any(map(has_setup, self._models)))
        self.composer.set_modes(
            list(dict.fromkeys(mode for model in self._models for mode in model.card.modes)) or [AUTO]
        )
        self._note_edit()

    def _note_edit(self) -> None:
        draft = self.composer.draft()
        warnings = [self._model_problem or self._objection()]
        documents = [
            part.name for part in draft.parts if isinstance(part, Media) and part.modality is Modality.DOCUMENT
        ]
        for model in self._models:
            warnings.append(objection(model.name, model.card, draft.parts, draft.mode))
            if documents and Modality.DOCUMENT not in model.card.takes:
                warnings.append(f"{model.name} will get only the text of {listed(documents)}.")
        self.composer.warning.say("\n".join(filter(None, warnings)))
        if not self._autosave.isActive():
            self._autosave.start()

    def _note_revealed(self, reply_ids: list[str]) -> None:
        self._revealed.update(reply_ids)
        if not self._autosave.isActive():
            self._autosave.start()

    def _send(self) -> None:
        draft, setup = self._unsent()
        try:
            turn = self._engine.send(self.session_id, draft, setup)
        except AnyplayError as error:
            self.composer.problem.say(str(error))
            return
        self.composer.set_draft(Draft(mode=draft.mode))
        self.save()
        if not self.session_id:
            self._remember("setup", Setup(setup.models))
            self.open_session(turn.prompt.session_id)

    def _follow(self, event: EngineEvent) -> None:
        if isinstance(event, ReplyProgressed):
            self.transcript.show_progress(event.reply, event.activity, event.fraction)
            return
        if isinstance(event, ScoringProgressed):
            self.scoring.emit(event.activity and f"Scoring: {event.activity}")
            return
        self.turn_changed.emit(event.turn)
        prompt = event.turn.prompt
        if prompt.session_id == self.session_id:
            shown = self.transcript.turns.ids
            if self.transcript.has_turn(prompt.id) or [prompt.parent_id] == shown[-1:]:
                self.transcript.show_turn(event.turn)
            elif self._library.session(prompt.session_id).head_id not in shown[-1:]:  # another process has added turns
                self.show_path()
            self._show_state()
            if any(model.card.needs for model in self._models) and not self._engine.is_busy(self.session_id):
                self._show_models()
        self.changed.emit()

    def _start(self, starter: Starter) -> None:
        self.composer.edit.insert_parts(starter.draft.parts)
        self.composer.set_expectation(starter.draft.expectation)
        self.composer.setFocus()
        if starter.needs_file:
            self.composer.edit.choose_files()

    def _reuse(self, part: Part) -> None:
        self.composer.edit.insert_parts([part])
        self.composer.setFocus()
