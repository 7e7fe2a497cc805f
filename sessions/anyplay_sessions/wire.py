"""Length-prefixed JSON between processes, and the child's end of it.

Needs only the standard library of Python 3.8.
"""

from __future__ import annotations

import contextlib
import json
import os
import queue
import signal
import struct
import sys
import threading
from typing import Any, Callable

HEADER = struct.Struct(">I")


def pack(message: dict[str, Any]) -> bytes:
    body = json.dumps(message).encode("ascii")
    return HEADER.pack(len(body)) + body


class Parent:
    """A child's connection to the process that started it. The child ends when the parent does.

    `on_arrival` sees each message at once, even while the child is busy, and returns whether it is dealt with.
    """

    def __init__(self, on_arrival: Callable[[dict[str, Any]], bool] = lambda message: False) -> None:
        self._input = os.fdopen(os.dup(0), "rb")
        self._output = os.fdopen(os.dup(1), "wb")
        # Libraries print and prompt; neither may touch the pipes.
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        os.dup2(2, 1)
        sys.stdout = sys.stderr
        self._on_arrival = on_arrival
        self._inbox: queue.Queue[dict[str, Any]] = queue.Queue()
        self._sending = threading.Lock()
        threading.Thread(target=self._listen, daemon=True).start()

    def receive(self) -> dict[str, Any]:
        return self._inbox.get()

    def send(self, message: dict[str, Any]) -> None:
        packed = pack(message)
        try:
            with self._sending:
                self._output.write(packed)
                self._output.flush()
        except OSError:
            _end_with_descendants()

    def _listen(self) -> None:
        try:
            while True:
                (length,) = HEADER.unpack(self._input.read(HEADER.size))
                message = json.loads(self._input.read(length))
                if not self._on_arrival(message):
                    self._inbox.put(message)
        finally:
            _end_with_descendants()


def _end_with_descendants() -> None:
    with contextlib.suppress(AttributeError, OSError):
        os.killpg(os.getpid(), signal.SIGKILL)
    os._exit(0)
