"""The turns of a session."""

from collections.abc import Iterator, Sequence

from msgspec.structs import replace
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QLayout, QWidget

from anyplay_sessions.dialogue import Reply, Status, Turn
from anyplay_sessions.parts import Media, Modality
from anyplay_widgets.stage import Stage
from anyplay_widgets.turn_view import TurnRequests, TurnView
from anyplay_widgets.virtual_list import VirtualList

_MAX_EARLIER_IMAGES = 50


class Transcript(VirtualList):
    def __init__(self, stage: Stage) -> None:
        super().__init__()
        self.setAccessibleName("Transcript")
        self.requests = TurnRequests(self)
        self.turns: list[Turn] = []
        self._stage = stage
        self._places: dict[str, int] = {}
        self._activities: dict[str, tuple[str, float | None]] = {}
        stage.images_before = self._images_before

    def show_turns(self, turns: Sequence[Turn]) -> None:
        self.turns = list(turns)
        self._places = {turn.prompt.id: index for index, turn in enumerate(turns)}
        self._activities = {}
        self.reset(len(turns))

    def has_turn(self, prompt_id: str | None) -> bool:
        return prompt_id in self._places

    def show_turn(self, turn: Turn) -> None:
        """Updates the turn, or adds it at the end."""
        index = self._places.setdefault(turn.prompt.id, len(self.turns))
        self.turns[index : index + 1] = [turn]
        if view := self.view(index):
            view.show_turn(turn)
            self._restore_activities(view)
        elif index == self.length:
            self.append()

    def show_progress(self, reply: Reply, activity: str, fraction: float | None) -> None:
        if (index := self._places.get(reply.prompt_id)) is None:
            return
        turn = self.turns[index]
        self.turns[index] = replace(
            turn, replies=tuple(reply if each.id == reply.id else each for each in turn.replies)
        )
        self._activities[reply.id] = (activity, fraction)
        if view := self.view(index):
            view.replies[reply.id].show_progress(reply, activity, fraction)

    def view(self, index: int) -> TurnView | None:
        view = self.rows.get(index)
        return view if isinstance(view, TurnView) else None

    def build(self, index: int) -> QWidget:
        view = TurnView(self._stage, self.requests, self.turns[index], index + 1)
        self._restore_activities(view)
        return view

    def order_tabs(self) -> None:
        """Qt puts new widgets last in the window's Tab order. This moves them to where they are read."""
        previous: QWidget = self
        for index in sorted(self.rows):
            for widget in _in_reading_order(self.rows[index].layout()):
                QWidget.setTabOrder(previous, widget)
                previous = widget

    def _restore_activities(self, view: TurnView) -> None:
        for reply in view.turn.replies:
            if reply.status is Status.RUNNING and reply.id in self._activities:
                view.replies[reply.id].show_progress(reply, *self._activities[reply.id])

    def _images_before(self, image: Media) -> list[tuple[str, Media]]:
        """The session's images ahead of this one, nearest first."""
        earlier: list[tuple[str, Media]] = []
        for number, turn in enumerate(self.turns, 1):
            messages = [
                ("you", turn.prompt.parts),
                *((reply.run.model, reply.parts) for reply in turn.replies),
            ]
            for author, parts in messages:
                for part in parts:
                    if isinstance(part, Media) and part.modality is Modality.IMAGE:
                        earlier.append((f"Turn {number}, {author}: {part.name}", part))
        place = next((index for index in reversed(range(len(earlier))) if earlier[index][1] == image), len(earlier))
        return earlier[:place][::-1][:_MAX_EARLIER_IMAGES]


def _in_reading_order(layout: QLayout | None) -> Iterator[QWidget]:
    for index in range(layout.count() if layout else 0):
        item = layout.itemAt(index) if layout else None
        if item and (widget := item.widget()):
            if widget.focusPolicy() & Qt.FocusPolicy.TabFocus:
                yield widget
            else:
                yield from _in_reading_order(widget.layout())
        elif item:
            yield from _in_reading_order(item.layout())
