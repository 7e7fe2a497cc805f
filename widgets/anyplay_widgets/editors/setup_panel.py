"""The system prompt, sampling settings and seed of a session."""

from msgspec.structs import replace
from PySide6.QtCore import Signal
from PySide6.QtWidgets import QCheckBox, QComboBox, QDoubleSpinBox, QFrame, QGridLayout, QPlainTextEdit

from anyplay_sessions.dialogue import MAX_SEED, Sampling, Setup
from anyplay_sessions.wording import count, encodable
from anyplay_widgets.common.controls import STRETCH, Label, column

STRATEGIES = {
    "": "None",
    "cot": "Chain of thought",
    **{f"verify:{rounds}": f"Self-verification, up to {count(rounds, 'round')}" for rounds in (1, 2, 3)},
    **{f"best-of:{size}": f"Best of {size}" for size in (2, 3, 4, 5)},
}
_HINT = (
    "Unticked settings are left to the model. Temperature 0 is greedy. Without a seed, each reply draws and records "
    "its own.\n\nChanges apply from the next turn."
)


class OptionalNumber:
    """A number field with a check box that turns it on."""

    def __init__(self, grid: QGridLayout, name: str, span: tuple[float, float], usual: float, step: float) -> None:
        self.check = QCheckBox(name)
        self.box = QDoubleSpinBox(decimals=2 if step < 1 else 0, singleStep=step)
        self.box.setEnabled(False)
        self.box.setRange(*span)
        self.box.setAccessibleName(name)
        self.check.toggled.connect(self.box.setEnabled)
        self._usual = usual
        self._exact: float | None = None
        line = grid.rowCount()
        grid.addWidget(self.check, line, 0)
        grid.addWidget(self.box, line, 1)

    def value(self) -> float | None:
        if not self.check.isChecked():
            return None
        # The command line can set more decimals than the box shows, and rounding them would make another run.
        unchanged = self._exact is not None and abs(self._exact - self.box.value()) < 0.0051
        return self._exact if unchanged else self.box.value()

    def whole(self) -> int | None:
        return None if (value := self.value()) is None else int(value)

    def set_value(self, value: float | None) -> None:
        self._exact = value
        self.check.setChecked(value is not None)
        self.box.setValue(self._usual if value is None else value)


class SetupPanel(QFrame):
    """The side panel that edits a session's `Setup`, apart from its models."""

    changed = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.setObjectName("settings")
        self.setMinimumWidth(250)
        self.system_prompt = QPlainTextEdit(tabChangesFocus=True, placeholderText="None")
        self.system_prompt.setMaximumHeight(220)
        self.system_prompt.setAccessibleName("System prompt")
        self.system_prompt.textChanged.connect(self.changed)
        grid = QGridLayout()
        self.temperature = OptionalNumber(grid, "Temperature", (0, 5), 0.7, 0.1)
        self.top_p = OptionalNumber(grid, "Top-p", (0.01, 1), 0.9, 0.05)
        self.max_tokens = OptionalNumber(grid, "Max tokens", (1, 1_000_000), 512, 64)
        self.seed = OptionalNumber(grid, "Seed", (0, MAX_SEED), 0, 1)
        for number in (self.temperature, self.top_p, self.max_tokens, self.seed):
            number.check.toggled.connect(self.changed)
            number.box.valueChanged.connect(self.changed)
        self.strategy = QComboBox()
        self.strategy.setAccessibleName("Strategy")
        for key, text in STRATEGIES.items():
            self.strategy.addItem(text, key)
        self.strategy.currentIndexChanged.connect(self.changed)
        hint = Label(_HINT, "muted", scale=0.9, wrap=True)
        prompt = (Label("System prompt", bold=True), self.system_prompt)
        settings = (Label("Sampling", bold=True), grid, Label("Strategy", bold=True), self.strategy)
        self.setLayout(column(*prompt, *settings, hint, STRETCH, spacing=8, margins=(14, 14)))

    def applied_to(self, setup: Setup) -> Setup:
        sampling = Sampling(self.temperature.value(), self.top_p.value(), self.max_tokens.whole())
        prompt, strategy = encodable(self.system_prompt.toPlainText()), self.strategy.currentData()
        return replace(setup, system_prompt=prompt, sampling=sampling, seed=self.seed.whole(), strategy=strategy)

    def show_setup(self, setup: Setup) -> None:
        self.blockSignals(True)
        self.system_prompt.setPlainText(setup.system_prompt)
        self.temperature.set_value(setup.sampling.temperature)
        self.top_p.set_value(setup.sampling.top_p)
        self.max_tokens.set_value(setup.sampling.max_tokens)
        self.seed.set_value(setup.seed)
        if self.strategy.findData(setup.strategy) < 0:  # the command line takes other numbers
            self.strategy.addItem(setup.strategy, setup.strategy)
        self.strategy.setCurrentIndex(self.strategy.findData(setup.strategy))
        self.blockSignals(False)
