"""The Roles dialog of UniMA."""

from typing import Any

import msgspec
from PySide6.QtWidgets import QCheckBox, QComboBox, QFormLayout, QLineEdit, QSpinBox, QWidget

from anyplay.config import change_config, read_config
from anyplay.engine.engine import Engine
from anyplay_adapters.models.unima.options import NONE, ROLES, SWITCHES, Options
from anyplay_adapters.runtime.catalog import Catalog
from anyplay_sessions.errors import AnyplayError
from anyplay_sessions.wording import encodable
from anyplay_widgets.common.controls import STRETCH, Dialog, Label, Problem, column

_HINT = f"A role takes any model name, such as hf:ID, diffusers:ID or openai:URL#MODEL. “{NONE}” turns a tool off."


class UnimaDialog(Dialog):
    """Edits UniMA's profile, roles and switches, and saves them in config.toml."""

    def __init__(self, near: QWidget, engine: Engine, name: str) -> None:
        """`name` is `unima`, or the user's own name for it."""
        super().__init__(near, f"Roles of {name}", "Save")
        self._engine, self._name = engine, name
        try:
            options = msgspec.convert(engine.config.models.get(name, {}), Options)
        except msgspec.ValidationError:
            options = Options()
        self.profile = QComboBox()
        self.profile.addItem(f"By the hardware ({Options().filled().profile.upper()} here)", "auto")
        self.profile.addItem("CPU, about 12 GB", "cpu")
        self.profile.addItem("GPU, 24 GB", "gpu")
        self.profile.setCurrentIndex(self.profile.findData(options.profile))
        self.profile.currentIndexChanged.connect(self._show_defaults)
        self.roles = {role: QLineEdit(getattr(options, role)) for role in ROLES}
        for role, about in ROLES.items():
            self.roles[role].setToolTip(about)
        self.retries = QSpinBox(maximum=10, value=options.retries)
        form = QFormLayout(verticalSpacing=4)
        for label, field in {"profile": self.profile, **self.roles, "retries": self.retries}.items():
            field.setAccessibleName(title := label.replace("_", " ").capitalize())
            form.addRow(title, field)
        self.switches = {switch: QCheckBox(about) for switch, about in SWITCHES.items()}
        for switch, box in self.switches.items():
            box.setChecked(getattr(options, switch))
        self.problem = Problem()
        switches = column(*self.switches.values(), spacing=2)
        self.fill(Label(_HINT, "muted", scale=0.9, wrap=True), form, switches, self.problem, STRETCH)
        self.setMinimumWidth(600)
        self._show_defaults()

    def accept(self) -> None:
        values: dict[str, Any] = {"profile": self.profile.currentData(), "retries": self.retries.value()}
        values |= {role: encodable(field.text().strip()) for role, field in self.roles.items()}
        values |= {switch: box.isChecked() for switch, box in self.switches.items()}
        folder, named = self._engine.library.folder, self._engine.config.models
        try:
            Catalog(named | {self._name: values | {"model": "unima"}}).resolve(self._name)
            changed = {key: None if value == getattr(Options(), key) else value for key, value in values.items()}
            change_config(folder, ("models", self._name), changed)
            self._engine.configure(read_config(folder))
        except AnyplayError as error:
            self.problem.say(str(error))
            return
        super().accept()

    def _show_defaults(self) -> None:
        defaults = Options(self.profile.currentData()).filled()
        for role, field in self.roles.items():
            field.setPlaceholderText(getattr(defaults, role) or NONE)
