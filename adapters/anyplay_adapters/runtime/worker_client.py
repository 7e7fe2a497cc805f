"""The engine's handle on one worker process."""

import asyncio
import contextlib
import os
import time
from collections.abc import Awaitable, Callable
from contextvars import ContextVar
from typing import Any, get_args

import msgspec

from anyplay_adapters import protocol
from anyplay_adapters.protocol import Event, ModelError
from anyplay_sessions.children import Child, ChildEnded
from anyplay_sessions.wording import encodable, shorten

OnEvent = Callable[[Event], Awaitable[None]]
_Inbox = asyncio.Queue[dict[str, Any] | ChildEnded]

# A task in the background sets this. While it gives true, the task is cancelled only to make way for a turn and will
# be back, so its models get time to finish their step and stay loaded.
giving_way: ContextVar[Callable[[], bool]] = ContextVar("giving_way", default=lambda: False)

STOP_SECONDS = 1.2
_GIVE_WAY_SECONDS = 60
_EVENTS = {kind.__name__: kind for kind in get_args(Event)}
_QUIET = {"HF_HUB_DISABLE_TELEMETRY": "1", "HF_HUB_DISABLE_PROGRESS_BARS": "1"}
# Unless told not to, transformers fetches kernel code from the Hub and runs it, at every load on CUDA.
_NO_FETCHED_CODE = {"USE_HUB_KERNELS": "NO"}


class WorkerFailure(ModelError):
    """The adapter raised something unforeseen, or its process died. An `outage` says nothing of the model."""

    def __init__(self, message: str, log: str, *, outage: bool = False) -> None:
        super().__init__(message)
        self.log, self.outage = encodable(log), outage


def is_outage(error: ModelError) -> bool:
    """Whether a server, a network or the machine failed, which says nothing of the model."""
    if isinstance(error, WorkerFailure):
        return error.outage
    return isinstance(error, protocol.Unreachable | protocol.OutOfMemory)


def is_lasting(error: Exception | None) -> bool:
    """Whether other requests to that model would fail too."""
    return isinstance(error, protocol.Unreachable) and not isinstance(error, protocol.Busy)


async def ignore(event: Event) -> None:
    """An `OnEvent` for a call whose events nobody needs."""


async def start_child(python: str, *lent: str) -> Child:
    """A worker's process. Another `python` is lent the packages of the modules named."""
    environment = _QUIET | {name: os.environ.get(name, value) for name, value in _NO_FETCHED_CODE.items()}
    try:
        return await Child.start("anyplay_adapters.runtime.worker", environment, python, lent)
    except OSError as error:
        raise ModelError(f"{error.filename} cannot be started ({error.strerror}). Check that it runs.") from error


class Worker:
    """A running worker process. It takes one call at a time, or if `threaded`, several."""

    def __init__(self, child: Child, *, threaded: bool = False) -> None:
        self._child, self._threaded = child, threaded
        self._calls = 0
        self._inboxes: dict[int, _Inbox] = {}  # of the calls under way
        self._sorter: asyncio.Task[None] | None = None

    @staticmethod
    async def start(python: str = "", *lent: str) -> "Worker":
        return Worker(await start_child(python, *lent))

    @property
    def alive(self) -> bool:
        return self._child.alive

    async def kill(self) -> None:
        await self._child.kill()

    async def call(self, action: str, arguments: dict[str, Any], on_event: OnEvent, grace: float = STOP_SECONDS) -> Any:
        """However this ends, the worker is free or dead afterwards. It has `grace` seconds to heed a stop."""
        number, inbox = self._open(action, arguments)
        try:
            while "event" in (message := await _next(inbox)):
                await on_event(_event(message))
        except ChildEnded as ended:
            last_line = shorten(ended.log.rpartition("\n")[2], 200)
            said = f" Its last words: {last_line}" if last_line else ""
            words = f"The model's process {ended}. Retry starts it again.{said}"
            raise WorkerFailure(words, ended.log, outage=ended.killed) from ended
        except BaseException:
            if action == "load" and _is_giving_way() and (card := await self._finish_loading(inbox)):
                return card
            if self._child.alive:
                await self._stop(number, grace)
            raise
        finally:
            self._close(number)
        if "traceback" in message:
            raise WorkerFailure(encodable(message["error"]), message["traceback"])
        if "error" in message:
            raise getattr(protocol, message["kind"])(encodable(message["error"]), *message["with"])
        return message["result"]

    def _open(self, action: str, arguments: dict[str, Any]) -> tuple[int, _Inbox]:
        self._calls += 1
        self._child.send({"call": self._calls, "do": action, "with": arguments, "threaded": self._threaded})
        inbox = self._inboxes[self._calls] = _Inbox()
        if not self._sorter or self._sorter.done():
            self._sorter = asyncio.create_task(self._sort_messages())
        return self._calls, inbox

    def _close(self, number: int) -> None:
        self._inboxes.pop(number, None)
        if self._sorter and not self._inboxes:
            self._sorter.cancel()
            self._sorter = None

    async def _sort_messages(self) -> None:
        try:
            while True:
                message = await self._child.receive()
                if inbox := self._inboxes.get(message["call"]):
                    inbox.put_nowait(message)
        except ChildEnded as ended:
            for inbox in self._inboxes.values():
                inbox.put_nowait(ended)

    async def _finish_loading(self, inbox: _Inbox) -> Any:
        """The card, if the load ends well. The caller is then cancelled at its next wait, with the model kept."""
        card = None
        try:
            card = (await _ending_while_giving_way(inbox) or {}).get("result")
        finally:
            if not card:
                await self._child.kill()
        if card and (task := asyncio.current_task()):
            task.uncancel()
            task.cancel()
        return card

    async def _stop(self, number: int, grace: float) -> None:
        self._child.send({"stop": number})
        if self._threaded and _is_giving_way():
            return  # its thread is in nobody's way, and ends at its next event
        inbox, ending = self._inboxes[number], None
        try:
            ending = await _ending(inbox, grace) or await _ending_while_giving_way(inbox)
        finally:
            self._close(number)
            if not ending and not self._inboxes:
                await self._child.kill()


def _is_giving_way() -> bool:
    return giving_way.get()()


async def _next(inbox: _Inbox) -> dict[str, Any]:
    if isinstance(message := await inbox.get(), ChildEnded):
        raise message
    return message


async def _ending(inbox: _Inbox, seconds: float) -> dict[str, Any] | None:
    """The message that ends a call, if it comes in time."""
    with contextlib.suppress(TimeoutError):
        async with asyncio.timeout(seconds):
            while True:
                try:
                    if "event" not in (message := await _next(inbox)):
                        return message
                except ChildEnded as ended:
                    return {"error": str(ended)}
    return None


async def _ending_while_giving_way(inbox: _Inbox) -> dict[str, Any] | None:
    deadline = time.monotonic() + _GIVE_WAY_SECONDS
    while _is_giving_way() and time.monotonic() < deadline:
        if ending := await _ending(inbox, 0.25):
            return ending
    return None


def _event(message: dict[str, Any]) -> Event:
    fields = {key: encodable(value) if isinstance(value, str) else value for key, value in message["fields"].items()}
    try:
        event: Event = msgspec.convert(fields, _EVENTS[message["event"]])
    except (KeyError, msgspec.ValidationError) as error:
        raise ModelError(f"The adapter sent a malformed {message['event']} event: {error}.") from error
    return event
