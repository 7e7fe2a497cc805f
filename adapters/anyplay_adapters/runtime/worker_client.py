"""The engine's handle on one worker process."""

import asyncio
import os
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
# Unless told not to, transformers fetches kernel code from the Hub and runs it, at every load on CUDA.
_NO_FETCHED_CODE = {"USE_HUB_KERNELS": "NO"}


class WorkerFailure(ModelError):
    """The adapter raised something unforeseen, or its process died."""

    def __init__(self, message: str, log: str, *, killed: bool = False) -> None:
        super().__init__(message)
        self.log, self.killed = encodable(log), killed


def is_outage(error: ModelError) -> bool:
    """Whether a server, a network or the machine failed, which says nothing of the model."""
    killed = isinstance(error, WorkerFailure) and error.killed
    return killed or isinstance(error, protocol.Unreachable | protocol.OutOfMemory)


def is_lasting(error: Exception | None) -> bool:
    """Whether other requests to that model would fail too."""
    return isinstance(error, protocol.Unreachable) and not isinstance(error, protocol.Busy)


class Worker:
    """A running worker process, which takes one call at a time."""

    def __init__(self, child: Child) -> None:
        self._child = child
        self._calls = 0

    @classmethod
    async def start(cls, python: str = "", *lent: str) -> "Worker":
        """Another `python` is lent the packages of the modules named."""
        environment = _QUIET | {name: os.environ.get(name, value) for name, value in _NO_FETCHED_CODE.items()}
        try:
            return cls(await Child.start("anyplay_adapters.runtime.worker", environment, python, lent))
        except OSError as error:
            raise ModelError(f"{error.filename} cannot be started ({error.strerror}). Check that it runs.") from error

    @property
    def alive(self) -> bool:
        return self._child.alive

    async def kill(self) -> None:
        await self._child.kill()

    async def call(
        self, action: str, arguments: dict[str, Any], on_event: OnEvent, grace: float = _STOP_SECONDS
    ) -> Any:
        """However this ends, the worker is idle or dead afterwards. It has `grace` seconds to heed a stop."""
        self._calls += 1
        self._child.send({"call": self._calls, "do": action, "with": arguments})
        try:
            while "event" in (message := await self._child.receive()):
                await on_event(_event(message))
        except ChildEnded as ended:
            last_line = shorten(ended.log.rpartition("\n")[2], 200)
            said = f" Its last words: {last_line}" if last_line else ""
            words = f"The model's process {ended}. Retry starts it again.{said}"
            raise WorkerFailure(words, ended.log, killed=ended.killed) from ended
        except BaseException:
            await self._stop(grace)
            raise
        if "traceback" in message:
            raise WorkerFailure(encodable(message["error"]), message["traceback"])
        if "error" in message:
            raise getattr(protocol, message["kind"])(encodable(message["error"]), *message["with"])
        return message["result"]

    async def _stop(self, grace: float) -> None:
        self._child.send({"stop": self._calls})
        idle = False
        try:
            async with asyncio.timeout(grace):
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
