"""The dialog that adds a server's model under a short name."""

import asyncio
from collections.abc import Awaitable, Callable

from msgspec.structs import replace
from PySide6.QtCore import Signal
from PySide6.QtWidgets import QComboBox, QLineEdit, QWidget

from anyplay.config import read_config
from anyplay.engine.adding_models import ServerAddress, check_new, free_name, save_model, try_model
from anyplay.engine.engine import Engine
from anyplay_sessions.errors import AnyplayError
from anyplay_sessions.wording import count, encodable
from anyplay_widgets.common.background import spawn
from anyplay_widgets.common.controls import STRETCH, Dialog, Label, Problem, choice_box, form, frame, push_button, row

_TRIALS = {"A short answer": "", "A picture": "image", "Speech": "audio", "A video": "video"}


class AddModelDialog(Dialog):
    """Takes an address, lists what is served there, tries a model, and saves it in config.toml."""

    named = Signal(str)

    def __init__(self, near: QWidget, engine: Engine) -> None:
        super().__init__(near, "Add a Model", "Add")
        self._engine, self._folder = engine, engine.library.folder
        self._task: asyncio.Task[None] | None = None
        self._tried: dict[str, str] = {}  # the table of the last trial that came to an end
        self.address = QLineEdit(placeholderText="localhost:8000, or https://openrouter.ai/api/v1")
        self.address.setAccessibleName("Address")
        self.key_variable = QLineEdit(placeholderText="The environment variable with its key, if it needs one")
        self.model = QComboBox(editable=True, insertPolicy=QComboBox.InsertPolicy.NoInsert, minimumContentsLength=20)
        self.model.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        self.name = QLineEdit()
        self.trial = choice_box(_TRIALS)
        self.trial.setAccessibleName("Trial")
        self.outcome, self.problem = Label(wrap=True), Problem()
        listing = push_button("List models", lambda: self._start(self._list))
        trying = push_button("Try it", lambda: self._start(self._try))
        fields = {
            "Address": frame("", row(self.address, listing)),
            "Key variable": self.key_variable,
            "Model": self.model,
            "Trial": frame("", trial_row := row(self.trial, trying)),
            "Short name": self.name,
        }
        trial_row.setStretch(0, 1)
        for each in (listing, trying):
            each.setMinimumWidth(listing.sizeHint().width())
        about = "For vLLM, llama.cpp, Ollama, any other OpenAI-style server, or IMUG-Bench's."
        self.fill(Label(about, "muted", wrap=True), form(fields), self.outcome, self.problem, STRETCH)
        self.address.textEdited.connect(self._forget_models)
        self.key_variable.textEdited.connect(self._forget_trial)
        self.model.currentTextChanged.connect(self._forget_trial)
        self.setMinimumSize(600, 340)
        self.address.setFocus()

    def accept(self) -> None:
        self._start(self._add)

    def _start(self, step: Callable[[], Awaitable[None]]) -> None:
        async def run() -> None:
            try:
                await step()
            except AnyplayError as error:
                self.outcome.say("")
                self.problem.say(str(error))

        self._interrupt()
        self._task = spawn(self, run())

    def _interrupt(self) -> None:
        if self._task and self._task is not asyncio.current_task():
            self._task.cancel()
            self._task = None
        self.outcome.say("")
        self.problem.say("")

    def _forget_models(self) -> None:
        self.model.clear()
        self._forget_trial()

    def _forget_trial(self) -> None:
        self._interrupt()
        self._tried = {}
        self.accept_button.setText("Add")
        try:
            self.name.setPlaceholderText(free_name(self._folder, self.model.currentText()))
        except AnyplayError as error:
            self.problem.say(str(error))

    def _server(self) -> ServerAddress:
        return ServerAddress.read(self.address.text(), self.key_variable.text())

    async def _list(self) -> None:
        server = self._server()
        self.outcome.say("Asking the server…")
        names = await server.models()
        self.model.clear()
        self.model.addItems(names)
        if server.model:
            self.model.setCurrentText(server.model)
        self.outcome.say(f"It serves {count(len(names) or 1, 'model')}.")

    async def _chosen(self) -> dict[str, str] | None:
        """The model's table, or None if the user has yet to pick among several."""
        server = self._server()
        if not (model := self.model.currentText().strip() or server.model) and not server.is_imug:
            await self._list()
            if self.model.count() > 1:
                return None
            model = self.model.currentText()
        self.model.setCurrentText(model)
        return server.table(model)

    async def _try(self) -> None:
        if not (table := await self._chosen()):
            return
        self.outcome.say("Trying it…")
        try:
            self.outcome.say(await try_model(table, self.trial.currentData()))
        except AnyplayError:
            self._tried = table
            self.accept_button.setText("Add Anyway")
            raise
        self._tried = table
        self.accept_button.setText("Add")

    async def _add(self) -> None:
        if not (table := await self._chosen()):
            return
        name = encodable(self.name.text().strip()) or free_name(self._folder, self.model.currentText())
        check_new(self._folder, name, table)
        if table != self._tried:
            await self._try()
        save_model(self._folder, name, table)
        self._engine.configure(replace(self._engine.config, models=read_config(self._folder).models))
        self.named.emit(name)
        super().accept()
