"""The process in which one model lives. Needs only the standard library of Python 3.8."""

from __future__ import annotations

import contextlib
import errno
import importlib
import traceback
from dataclasses import asdict
from typing import Any

from anyplay_adapters.protocol import (
    Adapter,
    Busy,
    Event,
    Message,
    ModelError,
    OutOfMemory,
    Part,
    Progress,
    Request,
    Stopped,
    Unreachable,
)
from anyplay_sessions import wire


def _failure(error: Exception) -> dict[str, Any]:
    """The message that ends a call which raised that."""
    if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
        error = Unreachable("The disk has no room for what the model made. Free some space, then retry.")
    elif isinstance(error, MemoryError) or type(error).__name__ == "OutOfMemoryError":  # the latter is torch's
        error = OutOfMemory("The machine ran out of memory. Use fewer files, a new session or a smaller model.")
    if not isinstance(error, ModelError):
        return {"error": f"{type(error).__name__}: {error}", "traceback": traceback.format_exc()}
    kind = next(each for each in type(error).__mro__ if each.__module__ == ModelError.__module__)
    return {"error": str(error), "kind": kind.__name__, "with": [error.retry_after] if isinstance(error, Busy) else []}


class _Worker:
    def __init__(self) -> None:
        self._call = 0
        self._stopped_call = -1
        self._progress: Event | None = None
        self._adapter = Adapter()
        self._parent = wire.Parent(self._note_stop)

    def serve(self) -> None:
        while True:
            message = self._parent.receive()
            self._call, self._progress = message["call"], None
            try:
                ending = {"result": self._perform(message["do"], message["with"])}
            except Stopped:
                ending = {"result": None}
            except Exception as error:
                ending = _failure(error)
            self._parent.send(ending)

    def _note_stop(self, message: dict[str, Any]) -> bool:
        self._stopped_call = message.get("stop", self._stopped_call)
        return "stop" in message

    def _emit(self, event: Event) -> None:
        if self._stopped_call == self._call:
            raise Stopped
        if event != self._progress:  # repeating the same progress is a cheap way to look for Stop
            self._parent.send({"event": type(event).__name__, "fields": asdict(event)})
        if isinstance(event, Progress):
            self._progress = event

    def _perform(self, action: str, arguments: dict[str, Any]) -> Any:
        if action == "create":
            module, _, name = arguments["class"].partition(":")
            self._adapter = getattr(importlib.import_module(module), name)(arguments["target"], arguments["options"])
        elif action == "download":
            self._adapter.download(self._emit, arguments["agreed"])
        elif action == "load":
            self._adapter.load(self._emit)
        else:
            if fields := arguments.get("request"):
                history = [Message(m["role"], [Part(**part) for part in m["parts"]]) for m in fields.pop("history")]
                arguments["request"] = Request(history, **fields)
            return getattr(self._adapter, action)(*arguments.values(), self._emit)
        return asdict(self._adapter.describe())


if __name__ == "__main__":
    with contextlib.suppress(KeyboardInterrupt):
        _Worker().serve()
