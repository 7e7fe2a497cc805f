"""The facts that a judge checked in a picture, each with its answer, and the picture with what was found marked."""

from collections.abc import Sequence

from PySide6.QtCore import QRectF, QSize, Qt
from PySide6.QtGui import QColor, QPainter, QPen
from PySide6.QtWidgets import QWidget

from anyplay_sessions.dialogue import ScoreItem
from anyplay_sessions.parts import Media
from anyplay_widgets.common import theme
from anyplay_widgets.common.background import Refresher
from anyplay_widgets.common.controls import Label, column
from anyplay_widgets.common.view_context import ViewContext
from anyplay_widgets.viewers.card import Picture, fitted

_BOX = QSize(220, 180)
_MOST_FACTS = 30


def _look(fact: ScoreItem) -> tuple[str, str]:
    """Its symbol and its tone."""
    return ("?", "warning") if fact.value is None else ("✓", "good") if fact.value >= 0.5 else ("✗", "bad")


class FactsView(QWidget):
    """The facts about one picture."""

    def __init__(self, context: ViewContext, image: Media, facts: Sequence[ScoreItem]) -> None:
        super().__init__()
        self._context, self._image, self._facts = context, image, facts[:_MOST_FACTS]
        self.setLayout(lines := column(spacing=1))
        for fact in self._facts:
            symbol, tone = _look(fact)
            lines.addWidget(Label(f"{symbol} {fact.label}", tone, scale=0.85, wrap=True))
            lines.addWidget(Label(fact.reason, "muted", scale=0.8, wrap=True))
        if any(fact.boxes for fact in self._facts):
            self.picture = Picture(fitted(image.facts.width, image.facts.height, _BOX), "What the judge found")
            lines.addSpacing(4)
            lines.addWidget(self.picture)
            Refresher(self, self._load, lambda error: self.picture.hide()).request()

    async def _load(self) -> None:
        marked = (await self._context.image(self._image.file, self.picture.pixels())).copy()
        with QPainter(marked) as painter:
            # What failed is drawn last, so that it shows where a thing is in several facts.
            for fact in sorted(self._facts, key=lambda fact: -0.5 if fact.value is None else -fact.value):
                colour = QColor(getattr(theme.current(), _look(fact)[1]))
                for left, top, right, bottom in fact.boxes:
                    width, height = marked.width(), marked.height()
                    box = QRectF(left * width, top * height, (right - left) * width, (bottom - top) * height)
                    for pen in (QPen(Qt.GlobalColor.white, 4), QPen(colour, 2)):
                        painter.setPen(pen)
                        painter.drawRect(box)
        self.picture.show_image(marked)
