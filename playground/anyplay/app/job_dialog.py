"""The base class of dialogs that run a long job, and a way to use the library off the window's thread."""

import asyncio
import threading
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QComboBox, QPlainTextEdit, QProgressBar, QWidget

from anyplay_sessions.errors import AnyplayError, BadInput
from anyplay_sessions.store.library import Library
from anyplay_sessions.wording import shorten
from anyplay_widgets.common.background import spawn
from anyplay_widgets.common.controls import STRETCH, Dialog, Item, Label, Problem, choice_box
from anyplay_widgets.common.job_clock import JobClock

_T = TypeVar("_T")
_REMARKS_SHOWN = 500


class _Cancelled(Exception):
    pass


async def in_library(
    folder: Path, work: Callable[[Library, Callable[[], None]], _T], on_tick: Callable[[], None] = lambda: None
) -> _T:
    """Runs `work` in a thread, with its own connection and a `tick` to call often, which raises once cancelled."""
    cancelled = threading.Event()

    def tick() -> None:
        if cancelled.is_set():
            raise _Cancelled
        on_tick()

    def run() -> _T:
        with closing(Library(folder)) as library:
            return work(library, tick)

    try:
        return await asyncio.to_thread(run)
    finally:
        cancelled.set()


@dataclass(frozen=True)
class Scope:
    """The sessions that a job can be limited to: the open one, or those that the search lists."""

    session_id: str | None
    query: str

    def box(self, *, all_first: bool = False) -> QComboBox:
        choices = {"This session": "open"} if self.session_id else {}
        choices |= {f"Those listed for “{shorten(self.query, 40)}”": "listed"} if self.query.strip() else {}
        return choice_box(choices | {"All sessions": "all"}, "all" if all_first else None)

    def ids(self, library: Library, choice: str) -> list[str]:
        named = [self.session_id] if choice == "open" and self.session_id else []
        if not (found := library.session_ids(named, self.query if choice == "listed" else "")):
            raise BadInput("There are no such sessions. Play or import some first.")
        return found


class JobDialog(Dialog):
    """A dialog with a progress bar and a clock. Its main button runs `work`; the other stops that, or closes it."""

    def __init__(self, near: QWidget, title: str, verb: str) -> None:
        super().__init__(near, title, verb)
        self.problem = Problem()
        self.outcome = Label(wrap=True)
        self.bar = QProgressBar(textVisible=False, maximum=0)
        self.bar.setFixedHeight(4)
        self.bar.setAccessibleName("Progress")
        self.clock = JobClock(self.bar)
        self.remarks = QPlainTextEdit(readOnly=True, tabChangesFocus=True)
        self.remarks.setMinimumHeight(160)
        self.remarks.setAccessibleName("Remarks")
        self._stop_or_close = next(each for each in self.buttons.buttons() if each is not self.accept_button)
        self._stop_or_close.setText("Close")
        self._task: asyncio.Task[None] | None = None
        self._activity, self._ticks = "", 0
        self._count_timer = QTimer(self, interval=200)
        self._count_timer.timeout.connect(lambda: self.outcome.say(f"{self._activity}: {self._ticks:,}…"))
        self.setMinimumWidth(620)

    def lay_out(self, *items: Item) -> None:
        self.fill(*items, self.problem, self.outcome, self.bar, self.clock, self.remarks, STRETCH)
        for widget in (self.outcome, self.bar, self.clock, self.remarks):
            widget.hide()

    async def work(self) -> None:
        raise NotImplementedError

    async def run_counting(self, activity: str, folder: Path, work: Callable[[Library, Callable[[], None]], _T]) -> _T:
        def count() -> None:
            self._ticks += 1

        self._activity, self._ticks = activity, 0
        self._count_timer.start()
        result = await in_library(folder, work, count)
        self._count_timer.stop()
        return result

    def show_remarks(self, lines: list[str]) -> None:
        if len(lines) > _REMARKS_SHOWN:
            lines = [*lines[:_REMARKS_SHOWN], f"… and {len(lines) - _REMARKS_SHOWN:,} more lines."]
        self.remarks.setPlainText("\n".join(lines))
        self.remarks.setHidden(not lines)

    def accept(self) -> None:
        if not self._task:
            self.problem.say("")
            self.remarks.hide()
            self._task = spawn(self, self._run())
            self._show_running(True)

    def reject(self) -> None:
        if not self._task:
            super().reject()
            return
        self._task.cancel()
        self._show_running(False)
        self.outcome.say("Stopped. What was finished is kept.")

    async def _run(self) -> None:
        try:
            await self.work()
        except Exception as error:
            self.outcome.say("")
            self.problem.say(str(error) if isinstance(error, AnyplayError) else f"Unexpected {error!r}")
        self._show_running(False)

    def _show_running(self, running: bool) -> None:
        self._task = self._task if running else None
        self._count_timer.stop()
        self.bar.setVisible(running)
        if running:
            self.clock.start()
        else:
            self.clock.stop()
        self.accept_button.setDisabled(running)
        self._stop_or_close.setText("Stop" if running else "Close")
