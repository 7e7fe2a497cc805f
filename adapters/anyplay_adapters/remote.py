"""The engine's handle on one worker process."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import Any, get_args

import msgspec

from anyplay_adapters import protocol
from anyplay_adapters.protocol import Event, ModelError
from anyplay_sessions.children import Child, ChildEnded
from anyplay_sessions.wording import encodable, shorten

OnEvent = Callable[[Event], Awaitable[None]]

_STOP_SECONDS = 1.2
_EVENTS = {kind.__name__: kind for kind in get_args(Event)}
_QUIET = {"HF_HUB_DISABLE_TELEMETRY": "1", "HF_HUB_DISABLE_PROGRESS_BARS": "1"}


class WorkerFailure(ModelError):
    """The adapter raised something unforeseen, or its process died."""

    def __init__(self, message: str, log: str) -> None:
        super().__init__(message)
        self.log = encodable(log)


class Worker:
    def __init__(self, child: Child) -> None:
        self._child = child
        self._calls = 0

    @classmethod
    async def start(cls, python: str = "", *lent: str) -> "Worker":
        """Another `python` is lent the packages of the modules named."""
        try:
            return cls(await Child.start("anyplay_adapters.worker", _QUIET, python, lent))
        except OSError as error:
            raise ModelError(f"{error.filename} cannot be started ({error.strerror}). Check that it runs.") from error

    @property
    def alive(self) -> bool:
        return self._child.alive

    async def kill(self) -> None:
        await self._child.kill()

    async def call(self, action: str, arguments: dict[str, Any], on_event: OnEvent) -> Any:
        """However this ends, the worker is idle or dead afterwards."""
        self._calls += 1
        self._child.send({"call": self._calls, "do": action, "with": arguments})
        try:
            while "event" in (message := await self._child.receive()):
                await on_event(_event(message))
        except ChildEnded as ended:
            last_line = shorten(ended.log.rpartition("\n")[2], 200)
            said = f" Its last words: {last_line}" if last_line else ""
            raise WorkerFailure(f"The model's process {ended}. Retry starts it again.{said}", ended.log) from ended
        except BaseException:
            await self._stop()
            raise
        if "traceback" in message:
            raise WorkerFailure(encodable(message["error"]), message["traceback"])
        if "error" in message:
            raise getattr(protocol, message["kind"])(encodable(message["error"]))
        return message["result"]

    async def _stop(self) -> None:
        self._child.send({"stop": self._calls})
        idle = False
        try:
            async with asyncio.timeout(_STOP_SECONDS):
                while not idle:
                    idle = "event" not in await self._child.receive()
        except (TimeoutError, ChildEnded):
            pass
        finally:
            if not idle:
                await self.kill()


def _event(message: dict[str, Any]) -> Event:
    fields = {key: encodable(value) if isinstance(value, str) else value for key, value in message["fields"].items()}
    try:
        event: Event = msgspec.convert(fields, _EVENTS[message["event"]])
    except (KeyError, msgspec.ValidationError) as error:
        raise ModelError(f"The adapter sent a malformed {message['event']} event: {error}.") from error
    return event
