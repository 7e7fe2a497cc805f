"""The choice of models above the transcript."""

from collections.abc import Callable

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QWidget

from anyplay.app.model_picker import MOST_COMPARED, ModelPicker
from anyplay.app.unima_dialog import UnimaDialog
from anyplay.engine.delivery import objection
from anyplay.engine.engine import Engine
from anyplay_adapters.models.native.setup import has_setup
from anyplay_adapters.runtime.catalog import Model
from anyplay_sessions.dialogue import Draft, Setup
from anyplay_sessions.errors import BadInput
from anyplay_sessions.parts import Media, Modality
from anyplay_sessions.wording import listed
from anyplay_widgets.common.controls import row, tool_button

_RECENT_MODELS = 12


class ModelBar(QWidget):
    """Holds the open session's models: picks them, compares them, and opens their set-up dialogs."""

    changed = Signal()
    picked = Signal()  # the user has changed the models
    added = Signal(str)  # a model that now stands beside the others
    refused = Signal(str)

    def __init__(self, engine: Engine, attempt: Callable[..., None]) -> None:
        """`attempt` calls a function, and shows the user its error."""
        super().__init__()
        self._engine, self._attempt = engine, attempt
        self.chosen: tuple[str, ...] = ()  # empty for the default model
        self.models: list[Model] = []
        self.blind, self._is_stored, self._problem = False, False, ""
        self.picker = ModelPicker(engine)
        self._roles = tool_button("roles", "Roles", self.edit_roles, labelled=True)
        self._roles.setToolTip("UniMA's models, tools and switches")
        self._set_up = tool_button("import", "Set up", self._set_up_model, labelled=True)
        self._set_up.setToolTip("The model's parts: download them, point at your copies, or check them")
        self.setLayout(row(self.picker, self._roles, self._set_up))
        self.picker.chosen.connect(self.choose)
        self.picker.compared.connect(self.compare)
        self.picker.blinded.connect(self.set_blind)

    def show_setup(self, setup: Setup, *, is_stored: bool) -> None:
        self.chosen, self.blind, self._is_stored = setup.models, setup.blind, is_stored
        self.refresh()

    def refresh(self) -> None:
        self.picker.show_models([*self._engine.catalog.names(), *self._recent()], self.names(), self.blind)
        try:
            self.models, self._problem = [self._engine.catalog.resolve(name) for name in self.names()], ""
        except BadInput as error:
            self.models, self._problem = [], str(error)
        self._roles.setHidden(not any(model.composite for model in self.models))
        self._set_up.setHidden(not any(map(has_setup, self.models)))
        self.changed.emit()

    def names(self) -> tuple[str, ...]:
        return self.chosen or (self._engine.config.default_model,)

    def all_names(self) -> list[str]:
        """All models that can be picked, the session's first."""
        own = () if self.untrusted_reason() else self.names()
        return list(dict.fromkeys([*own, *self._engine.catalog.names(), *self._recent()]))

    def untrusted_reason(self) -> str:
        """Why the models that an imported session came with may not be run, or empty."""
        return self._engine.lineup.objection_to(self.chosen) if self._is_stored else ""

    def warnings(self, draft: Draft) -> str:
        warnings = [self._problem or self.untrusted_reason()]
        documents = [p.name for p in draft.parts if isinstance(p, Media) and p.modality is Modality.DOCUMENT]
        for model in self.models:
            name = "One of the models" if self.blind and len(self.models) > 1 else model.name
            warnings.append(objection(name, model.card, draft.parts, draft.mode))
            if documents and Modality.DOCUMENT not in model.card.takes:
                warnings.append(f"{name} will get only the text of {listed(documents)}.")
        return "\n".join(filter(None, dict.fromkeys(warnings)))

    def choose(self, name: str) -> None:
        self._attempt(self._engine.choose, [name])
        self._use((name,))
        if any(has_setup(model) and model.card.needs for model in self.models):
            self._set_up_model()

    def compare(self, name: str) -> None:
        """Adds the model to the session's, or takes it out if it is among them."""
        if name in (names := self.names()):
            self._use(tuple(other for other in names if other != name) or names)
        elif len(names) >= MOST_COMPARED:
            self.refused.emit(f"At most {MOST_COMPARED} models fit side by side. Take one out, or use Replay.")
        else:
            self._attempt(self._engine.choose, [name])
            self._use((*names, name))
            self.added.emit(name)

    def set_blind(self, blind: bool) -> None:
        self.blind = blind
        self.refresh()

    def edit_roles(self) -> None:
        name = next((model.name for model in self.models if model.composite), "unima")
        dialog = UnimaDialog(self, self._engine, name)
        dialog.accepted.connect(self.refresh)
        dialog.open()

    def _set_up_model(self) -> None:
        from anyplay.app.setup_dialog import SetupDialog

        name = next(model.name for model in sorted(self.models, key=lambda m: not m.card.needs) if has_setup(model))
        dialog = SetupDialog(self, self._engine, name)
        dialog.finished.connect(self.refresh)
        dialog.open()

    def _use(self, names: tuple[str, ...]) -> None:
        self.chosen, recent = names, list(dict.fromkeys([*names, *self._recent()]))
        self._attempt(self._engine.library.remember, "models", recent[:_RECENT_MODELS])
        self.refresh()
        self.picked.emit()

    def _recent(self) -> list[str]:
        return self._engine.library.recall("models", list[str], [])
