"""A message: one view for each of its parts, in order."""

from typing import assert_never

from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QBoxLayout, QWidget

from anyplay_sessions.markdown.fences import caption, out_of_list
from anyplay_sessions.parts import Code, Damaged, Media, Modality, Part, Parts, Reasoning, Text
from anyplay_widgets.common.controls import STRETCH, Problem, clear, column, frame, row, tool_button
from anyplay_widgets.common.icons import icon
from anyplay_widgets.common.long_column import Bulky, Stack
from anyplay_widgets.common.part_actions import add_part_actions
from anyplay_widgets.common.view_context import ViewContext
from anyplay_widgets.text.view import TextView
from anyplay_widgets.viewers.audio import AudioCard
from anyplay_widgets.viewers.card import PartCard
from anyplay_widgets.viewers.code import CodeCard
from anyplay_widgets.viewers.document import DocumentCard, PdfCard
from anyplay_widgets.viewers.image import ImageCard
from anyplay_widgets.viewers.mesh import MeshCard
from anyplay_widgets.viewers.video import VideoCard

_LINES_A_PAGE = 16
BUILT_AT_ONCE = 8
_MEDIA_CARDS = {
    Modality.IMAGE: ImageCard,
    Modality.AUDIO: AudioCard,
    Modality.VIDEO: VideoCard,
    Modality.THREE_D: MeshCard,
}


class ProseView(TextView):
    def __init__(self, context: ViewContext, part: Text | Reasoning, after: Part | None = None) -> None:
        super().__init__("")
        self._after = after
        self.set_part(part)
        self.menu_opening.connect(lambda menu: add_part_actions(menu, context, Text(self.part.text), self))

    def set_part(self, part: Text | Reasoning) -> None:
        self.part = part
        self.set_text(out_of_list(part.text, self._after) if isinstance(self._after, Code) else part.text)


class ReasoningView(QWidget):
    """A model's reasoning, which is folded and not even laid out until it is asked for."""

    def __init__(self, context: ViewContext, part: Reasoning) -> None:
        super().__init__()
        self._context = context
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
        self.prose = None if self.prose else ProseView(self._context, self.part)
        self.toggle.setIcon(icon("down" if self.prose else "forward"))
        if self.prose:
            self._layout.addWidget(frame("card", column(self.prose, margins=(10, 8))))


class PartsView(Bulky):
    """Shows the parts of a prompt or reply, also while they stream in."""

    def __init__(self, context: ViewContext, parts: Parts = ()) -> None:
        super().__init__()
        self._context = context
        self._parts: Parts = ()
        self.views: list[QWidget] = []  # of the first parts; the rest follow shortly
        self._line_of: list[int] = []
        self._pages: list[QBoxLayout] = []  # Qt lays out all siblings of a new widget again, so they are kept few
        self._layout = Stack(8)
        self.setLayout(self._layout)
        self._later = QTimer(self, singleShot=True, interval=10)
        self._later.timeout.connect(lambda: self._add_next(1))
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
            self._remove_from(self._line_of[kept])
        self._parts = parts
        if not self._later.isActive():
            self._add_next(1 if self.isVisible() else BUILT_AT_ONCE)

    def give_up(self) -> list[QWidget]:
        self._later.stop()
        return [page for layout in self._pages[1:] if (page := layout.parentWidget())]

    def _remove_from(self, line: int) -> None:
        page, place = divmod(line, _LINES_A_PAGE)
        clear(self._pages[page], keep=place)
        pages, views = page + bool(place), self._line_of.index(line)
        clear(self._layout, keep=pages)
        del self._pages[pages:], self.views[views:], self._line_of[views:]

    def _add_next(self, count: int) -> None:
        """A message of hundreds of parts must not hold up the window."""
        for part in self._parts[len(self.views) :][:count]:
            self._add(self._view(part))
        if len(self.views) < len(self._parts):
            self._later.start()

    def _add(self, view: QWidget) -> None:
        """Each view gets a row, as only a row asks a card's height for the width that it really gets."""
        last = self._line_of[-1] if self.views else -1
        follows_lone_image = self._line_of.count(last) == 1 and isinstance(self.views[-1], ImageCard)
        pairs_up = isinstance(view, ImageCard) and follows_lone_image
        if not pairs_up:
            last += 1
            if last % _LINES_A_PAGE == 0:
                self._pages.append(Stack(8))
                self._layout.addWidget(frame("", self._pages[-1]))
            self._pages[-1].addLayout(row(spacing=8))
        line = self._pages[-1].children()[-1]
        assert isinstance(line, QBoxLayout)
        line.insertWidget(int(pairs_up), view, 1)
        if not pairs_up:
            line.addStretch(0)
        self.views.append(view)
        self._line_of.append(last)

    def _view(self, part: Part) -> QWidget:
        context = self._context
        match part:
            case Text():
                return ProseView(context, part, after=self._parts[len(self.views) - 1] if self.views else None)
            case Reasoning():
                return ReasoningView(context, part)
            case Code():
                return CodeCard(context, part)
            case Media(missing=why) if why:
                return Problem(f"The {part.modality.label} {part.name} is missing. {why}")
            case Media():
                return _MEDIA_CARDS.get(part.modality, PdfCard if part.format == "pdf" else DocumentCard)(context, part)
            case Damaged():
                card = PartCard(context, part, f"The model's {part.modality.label} cannot be shown")
                card.problem.say(part.problem)
                return card
            case _:
                assert_never(part)


def _update(view: QWidget, part: Part) -> bool:
    if isinstance(view, ProseView | ReasoningView) and isinstance(part, Text | Reasoning):
        if type(part) is not type(view.part):
            return False
        view.set_part(part)
    elif isinstance(view, CodeCard) and isinstance(part, Code) and caption(part) == caption(view.code):
        view.set_code(part)
    else:
        return False
    return True
