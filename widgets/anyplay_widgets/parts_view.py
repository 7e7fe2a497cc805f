"""A message: one view for each of its parts, in order."""

from typing import assert_never

from PySide6.QtWidgets import QBoxLayout, QWidget

from anyplay_sessions.parts import Code, Damaged, Media, Modality, Part, Parts, Reasoning, Text
from anyplay_widgets.controls import STRETCH, Problem, clear, column, frame, row, tool_button
from anyplay_widgets.icons import icon
from anyplay_widgets.part_actions import add_part_actions
from anyplay_widgets.stage import Stage
from anyplay_widgets.text.code import CodeCard
from anyplay_widgets.text.view import TextView
from anyplay_widgets.viewers.audio import AudioCard
from anyplay_widgets.viewers.card import PartCard
from anyplay_widgets.viewers.document import DocumentCard, PdfCard
from anyplay_widgets.viewers.image import ImageCard
from anyplay_widgets.viewers.mesh import MeshCard
from anyplay_widgets.viewers.video import VideoCard

_MEDIA_CARDS = {
    Modality.IMAGE: ImageCard,
    Modality.AUDIO: AudioCard,
    Modality.VIDEO: VideoCard,
    Modality.THREE_D: MeshCard,
}


class ProseView(TextView):
    def __init__(self, stage: Stage, part: Text | Reasoning) -> None:
        super().__init__(part.text)
        self.part = part
        self.menu_opening.connect(lambda menu: add_part_actions(menu, stage, Text(self.part.text), self))

    def set_part(self, part: Text | Reasoning) -> None:
        self.part = part
        self.set_text(part.text)


class ReasoningView(QWidget):
    """Folded until asked for, and not even laid out until then."""

    def __init__(self, stage: Stage, part: Reasoning) -> None:
        super().__init__()
        self._stage = stage
        self.prose: ProseView | None = None
        self.toggle = tool_button("forward", "Reasoning", self._fold_or_unfold, labelled=True)
        self._layout = column(row(self.toggle, STRETCH))
        self.setLayout(self._layout)
        self.set_part(part)

    def set_part(self, part: Text | Reasoning) -> None:
        self.part = part
        self.toggle.setText(f"Reasoning ({len(part.text):,} characters)")
        if self.prose:
            self.prose.set_part(part)

    def _fold_or_unfold(self) -> None:
        clear(self._layout, keep=1)
        self.prose = None if self.prose else ProseView(self._stage, self.part)
        self.toggle.setIcon(icon("down" if self.prose else "forward"))
        if self.prose:
            self._layout.addWidget(frame("card", column(self.prose, margins=(10, 8))))


class PartsView(QWidget):
    def __init__(self, stage: Stage, parts: Parts = ()) -> None:
        super().__init__()
        self._stage = stage
        self._parts: Parts = ()
        self.views: list[QWidget] = []
        self._line_of: list[int] = []
        self._layout = column(spacing=8)
        self.setLayout(self._layout)
        self.set_parts(parts)

    def set_parts(self, parts: Parts) -> None:
        """Keeps every view that can show its new part, so that a growing reply costs only its last one."""
        parts = tuple(part for part in parts if not isinstance(part, Text) or part.text.strip())
        kept = 0
        for view, old, new in zip(self.views, self._parts, parts, strict=False):
            if old != new and not _update(view, new):
                break
            kept += 1
        if kept < len(self.views):
            first_line = self._line_of[kept]
            kept = self._line_of.index(first_line)
            clear(self._layout, keep=first_line)
            del self.views[kept:], self._line_of[kept:]
        for part in parts[kept:]:
            self._add(self._view(part))
        self._parts = parts

    def _add(self, view: QWidget) -> None:
        """Each view gets a row, as only a row asks a card's height for the width that it really gets."""
        last = self._layout.count() - 1
        pairs_up = (
            isinstance(view, ImageCard) and self._line_of.count(last) == 1 and isinstance(self.views[-1], ImageCard)
        )
        if not pairs_up:
            self._layout.addLayout(row(spacing=8))
        line = self._layout.children()[-1]
        assert isinstance(line, QBoxLayout)
        line.insertWidget(int(pairs_up), view, 1)
        if not pairs_up:
            line.addStretch(0)
        self.views.append(view)
        self._line_of.append(self._layout.count() - 1)

    def _view(self, part: Part) -> QWidget:
        stage = self._stage
        match part:
            case Text():
                return ProseView(stage, part)
            case Reasoning():
                return ReasoningView(stage, part)
            case Code():
                return CodeCard(stage, part)
            case Media(missing=why) if why:
                return Problem(f"The {part.modality.label} {part.name} is missing. {why}")
            case Media():
                return _MEDIA_CARDS.get(part.modality, PdfCard if part.format == "pdf" else DocumentCard)(stage, part)
            case Damaged():
                card = PartCard(stage, part, f"The model's {part.modality.label} cannot be shown")
                card.problem.say(part.problem)
                return card
            case _:
                assert_never(part)


def _update(view: QWidget, part: Part) -> bool:
    if isinstance(view, ProseView | ReasoningView) and isinstance(part, Text | Reasoning):
        if type(part) is not type(view.part):
            return False
        view.set_part(part)
    elif isinstance(view, CodeCard) and isinstance(part, Code) and part.language == view.code.language:
        view.set_code(part)
    else:
        return False
    return True
