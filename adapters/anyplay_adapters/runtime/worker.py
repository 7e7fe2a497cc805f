"""The process in which one model lives. Needs only the standard library of Python 3.8."""

from __future__ import annotations

import contextlib
import ctypes
import errno
import gc
import importlib
import sys
import threading
import traceback
from dataclasses import asdict
from typing import Any

from anyplay_adapters.protocol import (
    Adapter,
    Busy,
    Emit,
    Event,
    GpuUnavailable,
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

# Without it, glibc keeps what a pass has freed: hundreds of megabytes in each idle worker.
_MALLOC_TRIM = getattr(ctypes.CDLL(None), "malloc_trim", None) if sys.platform == "linux" else None


def _failure(error: Exception) -> dict[str, Any]:
    """The message that ends a call which raised that."""
    if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
        error = Unreachable("The disk has no room for what the model made. Free some space, then retry.")
    elif isinstance(error, MemoryError) or type(error).__name__ == "OutOfMemoryError":  # the latter is torch's
        error = OutOfMemory("The machine ran out of memory. Use fewer files, a new session or a smaller model.")
    if not isinstance(error, ModelError):
        return {"error": f"{type(error).__name__}: {error}", "traceback": traceback.format_exc()}
    kind = next(each for each in type(error).__mro__ if each.__module__ == ModelError.__module__)
    details: list[float] = []
    if isinstance(error, Busy):
        details = [error.retry_after]
    elif isinstance(error, GpuUnavailable):
        details = [error.lacking]
    return {"error": str(error), "kind": kind.__name__, "with": details}


class _Worker:
    def __init__(self) -> None:
        self._stopped: set[int] = set()  # calls
        self._adapter = Adapter()
        self._parent = wire.Parent(self._note_stop)

    def serve(self) -> None:
        while True:
            message = self._parent.receive()
            if message["threaded"]:
                threading.Thread(target=self._answer, args=(message,), daemon=True).start()
            else:
                self._answer(message)

    def _note_stop(self, message: dict[str, Any]) -> bool:
        if "stop" in message:
            self._stopped.add(message["stop"])
        return "stop" in message

    def _answer(self, message: dict[str, Any]) -> None:
        call, progress = message["call"], None

        def emit(event: Event) -> None:
            nonlocal progress
            if call in self._stopped:
                raise Stopped
            if event != progress:  # repeating the same progress is a cheap way to look for Stop
                self._parent.send({"call": call, "event": type(event).__name__, "fields": asdict(event)})
            if isinstance(event, Progress):
                progress = event

        if message["threaded"] and message["do"] in ("create", "load"):
            gc.disable()  # a server's adapter only imports then, and collecting would take a quarter of that time
        try:
            ending = {"result": self._perform(message["do"], message["with"], emit)}
        except Stopped:
            ending = {"result": None}
        except Exception as error:
            ending = _failure(error)
        gc.enable()
        self._parent.send({"call": call, **ending})
        if _MALLOC_TRIM:
            _MALLOC_TRIM(0)

    def _perform(self, action: str, arguments: dict[str, Any], emit: Emit) -> Any:
        if action == "create":
            module, _, name = arguments["class"].partition(":")
            self._adapter = getattr(importlib.import_module(module), name)(arguments["target"], arguments["options"])
        elif action == "download":
            self._adapter.download(emit, arguments["agreed"])
        elif action == "load":
            self._adapter.load(emit)
        else:
            if fields := arguments.get("request"):
                history = [Message(m["role"], [Part(**part) for part in m["parts"]]) for m in fields.pop("history")]
                arguments["request"] = Request(history, **fields)
            return getattr(self._adapter, action)(*arguments.values(), emit)
        return asdict(self._adapter.describe())


if __name__ == "__main__":
    with contextlib.suppress(KeyboardInterrupt):
        _Worker().serve()
