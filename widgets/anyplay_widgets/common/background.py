"""Work that a widget starts, and that must not outlive it."""

import asyncio
import gc
from collections.abc import Awaitable, Callable, Coroutine
from typing import Any

from PySide6.QtCore import QObject, QTimer

_tasks: set[asyncio.Task[None]] = set()  # the loop holds tasks only weakly


def spawn(owner: QObject, work: Coroutine[Any, Any, None]) -> asyncio.Task[None]:
    task = asyncio.ensure_future(work)
    _tasks.add(task)
    connection = owner.destroyed.connect(lambda: task.cancel())
    task.add_done_callback(_tasks.discard)
    task.add_done_callback(lambda _: QObject.disconnect(connection))
    return task


def collect_garbage_here(owner: QObject) -> None:
    """Python collects on whichever thread allocates, and a Qt object destroyed off its own thread crashes Qt."""

    def collect() -> None:
        # Both young generations each time: saved up, the objects of newly imported modules make a visible pause.
        young, _, collections = gc.get_count()
        if young > 2000:
            gc.collect(2 if collections > 1000 else 1)

    gc.disable()
    gc.freeze()  # the modules imported so far would make a full collection a visible pause
    timer = QTimer(owner, interval=250)
    timer.timeout.connect(collect)
    timer.start()


async def cancel_all() -> None:
    for task in _tasks:
        task.cancel()
    await asyncio.gather(*_tasks, return_exceptions=True)


class Refresher:
    """Runs `refresh` one at a time. Requests that come meanwhile are merged into one more run."""

    def __init__(
        self, owner: QObject, refresh: Callable[[], Awaitable[None]], on_error: Callable[[Exception], None]
    ) -> None:
        self._owner, self._refresh, self._on_error = owner, refresh, on_error
        self._wanted = False
        self._task: asyncio.Task[None] | None = None

    def request(self) -> None:
        self._wanted = True
        if self._task is None or self._task.done():
            self._task = spawn(self._owner, self._run())

    async def _run(self) -> None:
        while self._wanted:
            self._wanted = False
            try:
                await self._refresh()
            except Exception as error:  # a stored file can fail in any decoder's own way
                self._on_error(error)
