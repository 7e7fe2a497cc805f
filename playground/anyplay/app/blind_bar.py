"""The strip above the transcript that ends a blind comparison, and then says who was who."""

from collections.abc import Callable, Mapping

from PySide6.QtWidgets import QFrame

from anyplay_sessions.wording import listed
from anyplay_widgets.common.controls import Label, push_button, row


class BlindBar(QFrame):
    """Says whether the votes count as blind, beside the button that reveals the names."""

    def __init__(self, end: Callable[[], None]) -> None:
        super().__init__()
        self.setObjectName("sidebar")
        self._words = Label(wrap=True)
        self._end = push_button("End and reveal names", end)
        layout = row(self._end, spacing=12, margins=(20, 6))
        layout.insertWidget(0, self._words, 1)
        self.setLayout(layout)
        self.hide()

    def show_blind(self, *, models: int, known: bool) -> None:
        if models < 2:
            words = "Blind comparison. Add a second model under Compare."
        elif known:
            words = "Names are hidden, but this session has given them away. For blind votes, start a new session."
        else:
            words = "Blind comparison. Each model keeps its column. Names and scores are hidden until you end it."
        self._say(words, can_end=True)

    def show_names(self, by_letter: Mapping[str, str]) -> None:
        self._say(f"Model {listed(f'{letter} was {name}' for letter, name in by_letter.items())}.", can_end=False)

    def _say(self, words: str, *, can_end: bool) -> None:
        self._words.setText(words)
        self._end.setVisible(can_end)
        self.show()
