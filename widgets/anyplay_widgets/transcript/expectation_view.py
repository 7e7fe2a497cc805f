"""What a prompt expects, in a few lines beneath its text."""

from collections.abc import Mapping

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QGridLayout, QWidget

from anyplay_sessions.dialogue import DYNAMIC, Expectation
from anyplay_sessions.parts import Code, Media, Part, Text
from anyplay_sessions.wording import listed, numbered, shorten
from anyplay_widgets.common.controls import Label, clear, column, link_button
from anyplay_widgets.common.view_context import ViewContext
from anyplay_widgets.transcript.parts_view import PartsView

_LONGEST_LINE = 160
_POINTS_SHOWN = 3


class ExpectationView(QWidget):
    """The answer, reference, grid and evaluation points. What is long or is no text opens on request."""

    def __init__(self, context: ViewContext) -> None:
        super().__init__()
        self._context = context
        self._expectation = Expectation()
        self._places: Mapping[str, int] = {}
        self._whole = False
        self._grid = QGridLayout()
        self._grid.setHorizontalSpacing(10)
        self._grid.setVerticalSpacing(2)
        self._grid.setColumnStretch(1, 1)
        self._more = link_button("Show all", self._fold_or_unfold)
        layout = column(self._grid, self._more, spacing=2)
        layout.setContentsMargins(0, 6, 0, 0)
        self.setLayout(layout)
        self.hide()

    def show_expectation(self, expectation: Expectation, places: Mapping[str, int] | None = None) -> None:
        """`places` says where the dialogue's prompts stand. With them, links are shown too."""
        self._places = places or {}
        if expectation != self._expectation:
            self._expectation = expectation
            self._draw()

    def _fold_or_unfold(self) -> None:
        self._whole = not self._whole
        self._draw()

    def _draw(self) -> None:
        expectation = self._expectation
        lines = {
            "Answer": _answer(expectation, self._places),
            "Reference": " ".join(map(_in_words, expectation.reference)),
            "Grid": " / ".join(filter(None, (expectation.grid[start : start + 3] for start in (0, 3, 6)))),
            "Picked": "For failing, so it enters no mean." if expectation.picked_for_failing else "",
        }
        points = {f"Point {number}": point for number, point in enumerate(expectation.points, 1)}
        lines = {
            name: text
            for name, text in (lines | points | {"Images": _links(expectation, self._places)}).items()
            if text
        }
        left_out = list(points)[_POINTS_SHOWN:] if len(points) > _POINTS_SHOWN + 1 else []  # the link takes a line
        has_cards = any(not isinstance(part, Text) for part in expectation.reference)
        clear(self._grid)
        for place, (name, text) in enumerate(lines.items()):
            if self._whole or name not in left_out:
                self._grid.addWidget(Label(name, "muted", scale=0.9), place, 0, Qt.AlignmentFlag.AlignTop)
                self._grid.addWidget(self._value(name, text), place, 1)
        more = f"Show all {len(points)} points" if left_out else "Show all"
        self._more.setText("Show less" if self._whole else more)
        self._more.setAccessibleName(self._more.text())
        self._more.setVisible(bool(left_out) or has_cards or any(len(text) > _LONGEST_LINE for text in lines.values()))
        self.setVisible(bool(lines))

    def _value(self, name: str, text: str) -> QWidget:
        if self._whole and name == "Reference":
            return PartsView(self._context, self._expectation.reference)
        return Label(text if self._whole else shorten(text, _LONGEST_LINE), scale=0.9, wrap=True)


def _answer(expectation: Expectation, places: Mapping[str, int]) -> str:
    if DYNAMIC not in (answer := expectation.answer):
        return answer
    fixed = answer.removesuffix(DYNAMIC).removesuffix("+")
    turns = numbered("turn", sorted(places[key] + 1 for key in expectation.dynamic_from if key in places))
    source = f"the model's drawing in {turns}" if turns else "the model's last drawing"
    return f"{fixed}, and whatever is true of {source}" if fixed else f"Whatever is true of {source}"


def _links(expectation: Expectation, places: Mapping[str, int]) -> str:
    named = []
    for link in (each for each in expectation.links if places and (not each.prompt_id or each.prompt_id in places)):
        whose = "your" if link.side == "input" else "the model's"
        where = f"turn {places[link.prompt_id] + 1}" if link.prompt_id else "this turn"
        named.append(f"{whose} image{f' {link.position + 1}' if link.position else ''} in {where}")
    text = listed(named)
    return text[:1].upper() + text[1:]


def _in_words(part: Part) -> str:
    if isinstance(part, Media):
        return f"[{part.modality.label}: {part.name}]"
    return part.text.strip() if isinstance(part, Text | Code) else ""
