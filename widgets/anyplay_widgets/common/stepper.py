"""Steps between the branches of a dialogue, or the retries of a reply."""

from collections.abc import Sequence

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QWidget

from anyplay_widgets.common.controls import Label, row, tool_button


class Stepper(QWidget):
    """Two arrows around a count such as 2/3. It hides while there is no choice."""

    chosen = Signal(str)

    def __init__(self, noun: str) -> None:
        super().__init__()
        self._keys: Sequence[str] = ()
        self._place = 0
        self._back = tool_button("back", f"Previous {noun}", lambda: self.chosen.emit(self._keys[self._place - 1]))
        self._next = tool_button("forward", f"Next {noun}", lambda: self.chosen.emit(self._keys[self._place + 1]))
        self._label = Label(tone="muted", scale=0.9)
        self.setLayout(row(self._back, self._label, self._next, spacing=0))

    def show_place(self, keys: Sequence[str], current: str) -> None:
        self._keys, self._place = keys, keys.index(current) if keys else 0
        self.setHidden(len(keys) < 2)
        self._label.setText(f"{self._place + 1}/{len(keys)}")
        self._back.setEnabled(self._place > 0)
        self._next.setEnabled(self._place < len(keys) - 1)
