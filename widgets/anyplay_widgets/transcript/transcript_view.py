"""The turns of a session."""

from collections.abc import Callable, Iterator

from msgspec.structs import replace
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QApplication, QLayout, QWidget

from anyplay_sessions.dialogue import Reply, Status, Turn
from anyplay_sessions.errors import AnyplayError
from anyplay_sessions.parts import Media, images_in
from anyplay_sessions.store.turns import LazyPath
from anyplay_widgets.common.view_context import ViewContext
from anyplay_widgets.common.virtual_list import COLUMN_WIDTH, VirtualList
from anyplay_widgets.editors.expectation_editor import ExpectationEditor
from anyplay_widgets.transcript.columns import ColumnOrder
from anyplay_widgets.transcript.reply_view import TurnRequests
from anyplay_widgets.transcript.turn_view import TurnView

_MAX_EARLIER_IMAGES = 50
_TURNS_SEARCHED = 200
_WIDTH_OF_EACH = 520


class Transcript(VirtualList):
    """The scrolling view of a session's current path, with one `TurnView` a row."""

    def __init__(self, context: ViewContext) -> None:
        super().__init__()
        self.setAccessibleName("Transcript")
        self.requests = TurnRequests(self)
        self.turns = LazyPath()
        self.order = ColumnOrder()
        self.is_queued: Callable[[str], bool] = lambda prompt_id: False
        self.editor: ExpectationEditor | None = None
        self._edited = ""  # the id of the editor's prompt
        self._context = context
        self._activities: dict[str, tuple[str, float | None]] = {}
        context.images_before = self._images_before

    def show_turns(self, turns: LazyPath, order: ColumnOrder) -> None:
        if self._edited not in turns.places:
            self.close_editor(keep_edits=True)
        self.turns, self.order, self._activities = turns, order, {}
        self._widen()
        self.reset(len(turns))

    def set_order(self, order: ColumnOrder) -> None:
        if order != self.order:
            self.order = order
            self._widen()
            for index in list(self.rows):  # in place, so that what is playing plays on
                if view := self.view(index):
                    view.order = order
                    self.show_turn(self.turns[index])
            self.arrange()

    def has_turn(self, prompt_id: str | None) -> bool:
        return prompt_id in self.turns.places

    def show_turn(self, turn: Turn) -> None:
        """Updates the turn, or adds it at the end."""
        index = self.turns.put(turn)
        if view := self.view(index):
            view.show_turn(turn)
            self._restore_activities(view)
        elif index == self.length:
            self.append()

    def show_progress(self, reply: Reply, activity: str, fraction: float | None) -> None:
        if (index := self.turns.places.get(reply.prompt_id)) is None:
            return
        turn = self.turns[index]
        self.turns.put(replace(turn, replies=tuple(reply if each.id == reply.id else each for each in turn.replies)))
        self._activities[reply.id] = (activity, fraction)
        if view := self.view(index):
            self._show_activity(view, reply)

    def view(self, index: int) -> TurnView | None:
        view = self.rows.get(index)
        return view if isinstance(view, TurnView) else None

    def build(self, index: int) -> QWidget:
        view = TurnView(self._context, self.requests, self.turns[index], self.turns.places, self.order)
        if view.turn.prompt.id == self._edited:
            view.show_editor(self.editor)
        self._restore_activities(view)
        return view

    def focused_place(self) -> int | None:
        """Of the turn that the keyboard is in."""
        focused = QApplication.focusWidget() or self
        return next((index for index, view in self.rows.items() if view.isAncestorOf(focused)), None)

    def go_to(self, index: int) -> None:
        """Brings the turn into sight, and gives it the keyboard."""
        if view := self._in_sight(index):
            view.handle.setFocus()

    def open_editor(self, prompt_id: str, editor: ExpectationEditor, field: str = "") -> None:
        """Puts it under that prompt. It outlasts the turn's row, which goes when it is scrolled away."""
        self.close_editor(keep_edits=True)
        self.editor, self._edited = editor, prompt_id
        editor.finished.connect(self._end_editing)
        if view := self.view(index := self.turns.places[prompt_id]):
            view.show_editor(editor)
            self.arrange()
        self._in_sight(index)
        editor.form.go_to(field)

    def close_editor(self, *, keep_edits: bool) -> None:
        if not (editor := self.editor):
            return
        if view := self.view(self.turns.places.get(self._edited, -1)):
            view.show_editor(None)
        self.editor, self._edited = None, ""
        editor.hide()
        editor.deleteLater()
        try:
            if keep_edits:
                editor.keep_edits()
        except AnyplayError as error:
            self._context.announced.emit(f"The expectation is not saved. {error}")

    def _end_editing(self) -> None:
        self.go_to(self.turns.places[self._edited])
        self.close_editor(keep_edits=False)

    def _in_sight(self, index: int) -> TurnView | None:
        view, window = self.view(index), self.viewport().height()
        if not view or view.y() < 0 or view.y() + min(view.height(), window) > window:
            self.scroll_to(index)
        return self.view(index)

    def _release(self, indices: set[int]) -> None:
        if self.editor and any(self.rows[index].isAncestorOf(self.editor) for index in indices):
            if self.editor.isAncestorOf(QApplication.focusWidget() or self):
                self.setFocus()
            self.editor.setParent(self)  # which hides it
        super()._release(indices)

    def order_tabs(self) -> None:
        """Qt puts new widgets last in the window's Tab order. This moves them to where they are read."""
        previous: QWidget = self
        for index in sorted(self.rows):
            for widget in _in_reading_order(self.rows[index].layout()):
                QWidget.setTabOrder(previous, widget)
                previous = widget

    def _restore_activities(self, view: TurnView) -> None:
        view.show_queued(self.is_queued(view.turn.prompt.id))
        for reply in view.turn.replies:
            if reply.status is Status.RUNNING and reply.id in self._activities:
                self._show_activity(view, reply)

    def _show_activity(self, view: TurnView, reply: Reply) -> None:
        activity, fraction = self._activities[reply.id]
        if self.order.hides(view.turn):  # only some models download, take many steps, or count them
            activity, fraction = activity and "Working", None
        if reply.id in view.replies:
            view.replies[reply.id].show_progress(reply, activity, fraction)

    def _widen(self) -> None:
        columns = max(len(self.order.models), len(self.order.columns(self.turns[-1])) if self.turns else 0)
        self.column_width = max(COLUMN_WIDTH, _WIDTH_OF_EACH * columns)

    def _images_before(self, image: Media) -> list[tuple[str, Media]]:
        """The session's images ahead of this one, nearest first."""
        earlier: list[tuple[str, Media]] = []
        for index in range(max(self.rows, default=len(self.turns) - 1) + 1)[-_TURNS_SEARCHED:]:
            hidden = self.order.hides(turn := self.turns[index])
            replies = [reply for reply in turn.replies if reply.run.id not in self.order.hidden_runs]
            names = [self.order.run_names.get(reply.run.id, reply.run.model) for reply in replies]
            messages = zip(["you", *names], [turn.prompt.parts, *(reply.parts for reply in replies)], strict=True)
            for place, (author, parts) in enumerate(messages):
                for part in images_in(parts):
                    source = "a model" if hidden and place else f"{author}: {part.name}"
                    if not part.missing:
                        earlier.append((f"Turn {index + 1}, {source}", part))
        files = [part.file for _, part in earlier]
        place = next((index for index in reversed(range(len(files))) if files[index] == image.file), len(files))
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
