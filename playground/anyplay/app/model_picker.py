"""The drop-down list of models, and the dialog for one that is not in it."""

from collections.abc import Mapping, Sequence
from functools import partial

from PySide6.QtCore import Qt, Signal, SignalInstance
from PySide6.QtWidgets import QComboBox, QLineEdit, QWidget

from anyplay.engine.engine import Engine
from anyplay_adapters.protocol import Card
from anyplay_adapters.runtime.catalog import Catalog
from anyplay_adapters.runtime.readiness import Readiness, State, readiness
from anyplay_sessions.errors import BadInput
from anyplay_sessions.parts import Modality
from anyplay_sessions.wording import encodable, listed
from anyplay_widgets.common import controls
from anyplay_widgets.common.controls import STRETCH, Dialog, ElidedLabel, Label, Problem, row, tip, tool_button
from anyplay_widgets.common.two_lines import SECOND_LINE, TwoLineDelegate

MOST_COMPARED = 4
_REMARKS = {State.READY: "", State.TO_DOWNLOAD: "\tto download", State.CANNOT_RUN: "\tcannot run here"}
_SCHEMES = {
    "hf": ("A transformers model on this machine", "HuggingFaceTB/SmolLM2-135M-Instruct, or a folder"),
    "openai": ("A vLLM, llama.cpp, Ollama or other OpenAI-style server", "http://127.0.0.1:11434/v1#MODEL"),
    "diffusers": ("A diffusers pipeline for images, video, sound or 3D", "stabilityai/sd-turbo, or a folder"),
    "piper": ("A Piper voice", "en_US-ljspeech-medium, or an .onnx file"),
    "whisper": ("A Whisper model, which writes down speech", "openai/whisper-base, or a folder"),
    "imug": ("An IMUG-Bench server, such as BAGEL or BLIP3-o", "http://127.0.0.1:8000/infer"),
}


def abilities(card: Card) -> str:
    """What the model is known to take and give."""
    if set(card.takes) == set(card.gives) == set(Modality):
        return "Takes and gives all seven modalities."
    sides = {"takes": card.takes, "gives": card.gives}
    clauses = [f"{verb} {listed(kinds)}" for verb, kinds in sides.items() if verb not in card.unknown]
    if card.unknown:
        clauses.append(f"what it {listed(card.unknown)} is not known")
    return "; ".join(clauses).capitalize().replace("3d", "3D") + "."


class _ModelBox(QComboBox):
    opening = Signal()

    def showPopup(self) -> None:
        self.opening.emit()
        super().showPopup()


class ModelPicker(QWidget):
    """Lists the models with what each takes and gives, those that can run here first, beside the Compare button."""

    chosen = Signal(str)
    compared = Signal(str)  # a model to add or to take out
    blinded = Signal(bool)

    def __init__(self, engine: Engine) -> None:
        super().__init__()
        self._engine, self._catalog = engine, engine.catalog
        self._current = 0
        self.box = _ModelBox(
            minimumContentsLength=18,
            sizeAdjustPolicy=QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon,
        )
        self.box.setAccessibleName("Model")
        self.box.setItemDelegate(TwoLineDelegate(self.box))
        self.box.view().setMinimumWidth(640)
        self.box.setMaxVisibleItems(12)
        self.box.activated.connect(self._activate)
        self.box.opening.connect(self._describe_all)
        self.abilities = ElidedLabel(tone="muted", scale=0.9)
        self._compare = tool_button("columns", "Compare", self.show_compare_menu, labelled=True)
        self._compare.setToolTip("Send each prompt to several models, and vote blind")
        self._names: list[str] = []
        self._compared: Sequence[str] = ()
        self._blind = False
        self.setLayout(row(self.box, self._compare, self.abilities, STRETCH, spacing=6))

    def show_compare_menu(self) -> None:
        menu = controls.passing_menu(self)
        for name, (found, _) in self._ranked().items():
            entry = menu.addAction(name.replace("&", "&&") + _REMARKS[found.state], partial(self.compared.emit, name))
            entry.setCheckable(True)
            entry.setChecked(name in self._compared)
        menu.addAction("Add a Model…", lambda: self._ask_to_add(self.compared))
        menu.addAction("Another Model…", lambda: self._ask_for_another(self.compared))
        menu.addSeparator()
        blind = menu.addAction("&Blind: Hide Names and Scores")
        blind.triggered.connect(lambda: self.blinded.emit(not self._blind))
        blind.setCheckable(True)
        blind.setChecked(self._blind)
        menu.popup(self._compare.mapToGlobal(self._compare.rect().bottomLeft()))

    def show_models(self, names: Sequence[str], current: Sequence[str], blind: bool) -> None:
        self._names, self._compared, self._blind = list(dict.fromkeys([*names, *current])), current, blind
        self._compare.setText("Compare, blind" if blind else "Compare")
        self._fill({name: self._described(name)[1] if name in current else "" for name in self._names})

    def _fill(self, second_lines: Mapping[str, str]) -> None:
        current = self._compared
        self.box.clear()
        for name, second_line in second_lines.items():
            self._add(name, second_line, name)
        if len(current) > 1:
            self._add(f"{len(current)} models", listed(current), "")
        self._current = self.box.count() - 1 if len(current) > 1 else self.box.findData(current[0])
        self._add("Add a model…", "From a server: list its models, try one, and give it a short name", None)
        self._add("Another model…", "From Hugging Face, a folder or a server", None)
        self.box.setCurrentIndex(self._current)
        self.box.setToolTip(tip(self.box.currentText()))
        self.abilities.setText(self.box.currentData(SECOND_LINE))

    def _add(self, label: str, second_line: str, name: str | None) -> None:
        self.box.addItem(label, name)
        index = self.box.count() - 1
        self.box.setItemData(index, second_line, SECOND_LINE)
        self.box.setItemData(index, tip(f"{label}\n{second_line}"), Qt.ItemDataRole.ToolTipRole)

    def _describe_all(self) -> None:
        """Sorts and describes the models. That reads their files, so it waits until the list opens."""
        self._fill({name: second_line for name, (_, second_line) in self._ranked().items()})

    def _ranked(self) -> dict[str, tuple[Readiness, str]]:
        described = {name: self._described(name) for name in self._names}
        return dict(sorted(described.items(), key=lambda item: item[1][0]))

    def _described(self, name: str) -> tuple[Readiness, str]:
        try:
            model = self._catalog.resolve(name)
        except BadInput as error:
            return Readiness(State.CANNOT_RUN), str(error)
        found = readiness(self._catalog, model)
        if found.state is State.CANNOT_RUN:
            return found, f"Cannot run here. {found.reason} {abilities(model.card)}"
        return found, f"{abilities(model.card)} {found.reason}".strip()

    def _activate(self, index: int) -> None:
        if name := self.box.itemData(index):
            self.chosen.emit(name)
        elif name is None:
            self.box.setCurrentIndex(self._current)
            is_last = index == self.box.count() - 1
            (self._ask_for_another if is_last else self._ask_to_add)(self.chosen)

    def _ask_to_add(self, then: SignalInstance) -> None:
        from anyplay.app.add_model_dialog import AddModelDialog

        dialog = AddModelDialog(self, self._engine)
        dialog.named.connect(then)
        dialog.open()

    def _ask_for_another(self, then: SignalInstance) -> None:
        dialog = AnotherModelDialog(self, self._catalog)
        dialog.named.connect(then)
        dialog.open()


class AnotherModelDialog(Dialog):
    """Asks for a model by its kind, and its id, folder or address."""

    named = Signal(str)

    def __init__(self, near: QWidget, catalog: Catalog) -> None:
        super().__init__(near, "Another Model", "Use")
        self._catalog = catalog
        self.kind = QComboBox()
        self.kind.setAccessibleName("Kind of model")
        self.target = QLineEdit()
        self.target.setAccessibleName("Id, folder or address")
        self._prefix = Label()
        self.problem = Problem()
        self.kind.currentIndexChanged.connect(self._show_kind)
        for scheme in sorted(catalog.schemes(), key=lambda name: name not in ("hf", "imug", "openai")):
            self.kind.addItem(_SCHEMES.get(scheme, (scheme,))[0], scheme)
        hint = "OpenAI's own key is read from OPENAI_API_KEY. For another key or a short name, use Add a model."
        target = row(self._prefix, self.target)
        self.fill(self.kind, target, Label(hint, "muted", scale=0.9, wrap=True), self.problem, STRETCH)
        self.setMinimumWidth(520)
        self.target.setFocus()

    def accept(self) -> None:
        target = encodable(self.target.text().strip())
        has_scheme = target.partition(":")[0] in self._catalog.schemes()
        try:
            model = self._catalog.resolve(target if has_scheme else f"{self.kind.currentData()}:{target}")
        except BadInput as error:
            self.problem.say(str(error))
            return
        self.named.emit(model.name)
        super().accept()

    def _show_kind(self) -> None:
        scheme = self.kind.currentData()
        self._prefix.setText(f"{scheme}:")
        self.target.setPlaceholderText(_SCHEMES[scheme][1] if scheme in _SCHEMES else self._catalog.schemes()[scheme])
