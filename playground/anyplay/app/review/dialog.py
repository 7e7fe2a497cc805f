"""The dialog in which replies are rated with one key each."""

import asyncio
from collections.abc import Callable, Sequence
from functools import partial

from PySide6.QtCore import QSize, Qt
from PySide6.QtGui import QKeySequence, QShortcut
from PySide6.QtWidgets import QProgressBar, QPushButton, QWidget

from anyplay.app.review.sheet import Sheet
from anyplay.engine.engine import Engine
from anyplay.engine.review import QueueKind, ReviewQueue, markable_points
from anyplay_sessions.errors import AnyplayError
from anyplay_sessions.metrics import TOP_POINT
from anyplay_sessions.verdicts import Verdict, ruling_on
from anyplay_sessions.wording import shorten
from anyplay_widgets.common.background import spawn
from anyplay_widgets.common.controls import STRETCH, Dialog, Label, Problem, choice_box, clear, column, push_button, row
from anyplay_widgets.common.view_context import ViewContext

_QUEUES = {"What the judge could not tell": "unsure", "A random sample, scores hidden": "random"}
_NOTHING_LEFT = {
    "unsure": "No reply is left that could not be told.",
    "random": "No reply is left to draw. Only complete replies to prompts with an expectation are drawn.",
}


def open_review(
    near: QWidget, engine: Engine, context: ViewContext, session_ids: Sequence[str], queue: QueueKind
) -> "ReviewDialog":
    dialog = ReviewDialog(near, engine, context, session_ids, queue)
    dialog.open()
    return dialog


class ReviewDialog(Dialog):
    """Shows the first reply of a queue, and goes on to the next at each rating."""

    def __init__(
        self, near: QWidget, engine: Engine, context: ViewContext, session_ids: Sequence[str], kind: QueueKind
    ) -> None:
        super().__init__(near, "Review")
        self._engine, self._context, self._session_ids = engine, context, session_ids
        self.queue = ReviewQueue(engine, kind)
        self.sheet: Sheet | None = None
        self._filling: asyncio.Task[None] | None = None
        self.queues = choice_box(_QUEUES, kind)
        self.queues.setAccessibleName("Queue")
        self.queues.setMinimumContentsLength(max(map(len, _QUEUES)))
        self.queues.activated.connect(self._open_queue)
        self._progress, self._hint, self._problem = Label(tone="muted"), Label(tone="muted", wrap=True), Problem()
        self._last = Label(tone="muted")
        self._bar = QProgressBar(textVisible=False)
        self._bar.setFixedSize(160, 4)
        self._bar.setAccessibleName("Progress")
        self._stage = column()
        self._ratings = [
            self._button(f"{Verdict.PASS.symbol} Pass", "P", lambda: self.queue.rate(True)),
            self._button(f"{Verdict.FAIL.symbol} Fail", "F", lambda: self.queue.rate(False)),
            self._button("Skip", "S", lambda: self.queue.skip()),
        ]
        self._undo = self._button("Undo", "U", lambda: self.queue.undo())
        self._key(self._undo, "Ctrl+Z", self._undo.click)
        for mark in range(TOP_POINT + 1):
            self._key(self._ratings[0], str(mark), partial(self._mark, mark))
        foot = row(*self._ratings, self._undo, self._hint, self.buttons, spacing=8)
        foot.setStretchFactor(self._hint, 1)
        head = row(self.queues, self._last, STRETCH, self._progress, self._bar, spacing=10)
        layout = column(head, self._stage, self._problem, foot, spacing=10, margins=(16, 14))
        layout.setStretchFactor(self._stage, 1)
        self.setLayout(layout)
        self.resize(near.window().size().expandedTo(QSize(900, 560)).boundedTo(QSize(1600, 1000)))
        # The viewer of a picture lists earlier ones under their models' names.
        self._images_before, context.images_before = context.images_before, lambda image: []
        self._open_queue()

    def done(self, result: int) -> None:
        self._context.images_before = self._images_before
        super().done(result)

    def _button(self, text: str, key: str, action: Callable[[], object]) -> QPushButton:
        button = push_button(f"{text}  ({key})", partial(self._do, action))
        self._key(button, key, button.click)
        return button

    def _key(self, owner: QPushButton, key: str, action: Callable[[], object]) -> None:
        """It works while its owner is enabled. A key that is held down counts once."""
        QShortcut(QKeySequence(key), owner, autoRepeat=False).activated.connect(action)

    def _open_queue(self) -> None:
        async def fill(queue: ReviewQueue) -> None:
            try:
                await queue.fill(self._session_ids, lambda share: self._bar.setValue(round(100 * share)))
            except AnyplayError as error:
                self._problem.say(str(error))
            self._show()

        if self._filling:
            self._filling.cancel()
        self.queue = ReviewQueue(self._engine, self.queues.currentData())
        self._show_notice("Finding the replies…")
        self._progress.clear()
        self._bar.setMaximum(100)
        self._show_controls()
        self._filling = spawn(self, fill(self.queue))

    def _mark(self, mark: int) -> None:
        self._do(lambda: self.queue.mark(mark))

    def _do(self, action: Callable[[], object]) -> None:
        try:
            action()
            self._problem.say("")
            self._show()
        except AnyplayError as error:
            self._problem.say(str(error))

    def _show_controls(self) -> None:
        for button in self._ratings:
            button.setEnabled(bool(self.queue.waiting))
        self._undo.setEnabled(self.queue.can_undo)
        last = self.queue.last_verdict
        self._last.setText(f"The last one: {last.symbol} {last.label}" if last else "")

    def _show_notice(self, text: str) -> None:
        self.sheet = None
        self.setFocus()
        clear(self._stage)
        self._stage.addWidget(label := Label(text, "muted", scale=1.15, wrap=True))
        label.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self._hint.clear()

    def _show(self) -> None:
        queue = self.queue
        self._show_controls()
        self._progress.setText(queue.progress)
        self._bar.setMaximum(max(1, queue.goal))
        self._bar.setValue(min(queue.goal, queue.rated.total()))
        if not queue.waiting:
            self._show_notice("Only what you skipped is left." if queue.skipped else _NOTHING_LEFT[queue.kind])
            return
        turn, reply = queue.read(queue.waiting[0])
        if not self.sheet or self.sheet.reply_id != reply.id:
            self.setFocus()
            clear(self._stage)
            self.sheet = Sheet(self._context, self._engine.library, turn, reply)
            self._stage.addWidget(self.sheet)
        self.sheet.show_marks(queue.marks)
        hints = []
        if queue.kind == "unsure" and (ruling := ruling_on(turn, reply)):
            hints.append(f"{ruling.verdict.label}: {shorten(ruling.reason, 160)}")
        if len(queue.marks) < len(markable_points(turn)):
            hints.append(f"Keys 0 to {TOP_POINT} mark point {len(queue.marks) + 1}.")
        elif queue.marks:
            hints = ["The points are met. Press P or F for the reply as a whole."]
        self._hint.setText(" ".join(hints))
