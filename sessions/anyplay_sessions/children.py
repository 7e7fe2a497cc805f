"""Starts a child process and exchanges messages with it. `wire` is the child's end."""

import asyncio
import contextlib
import json
import os
import signal
import sys
from collections.abc import Mapping, Sequence
from importlib.util import find_spec
from pathlib import Path
from typing import Any, Self

from anyplay_sessions import launcher, wire
from anyplay_sessions.errors import AnyplayError

_LOG_BYTES = 4000


class ChildEnded(AnyplayError):
    """The child is gone. The message completes a sentence that names it."""

    def __init__(self, code: int, log: str) -> None:
        if code == -9:
            how = "was killed, which the system does when memory runs out"
        elif code < 0:
            how = f"crashed ({signal.strsignal(-code)})"
        else:
            how = f"ended with status {code}"
        super().__init__(how)
        self.log, self.killed = log, code == -9


def _in_other_python(python: str, module: str, lent: Sequence[str]) -> list[str]:
    homes = {}
    for name in (wire.__name__, module, *lent):
        spec = find_spec(name.partition(".")[0])
        assert spec
        homes[spec.name] = [str(Path(place).parent) for place in spec.submodule_search_locations or [str(spec.origin)]]
    return [python, launcher.__file__, module, json.dumps(homes)]


class Child:
    """A running child process, with its messages and the end of its error log."""

    def __init__(self, process: asyncio.subprocess.Process) -> None:
        self._process = process
        self._log = b""
        self._killed = False
        # Read by tasks of their own, so that cancelling `receive` never tears a message.
        self._inbox: asyncio.Queue[dict[str, Any] | None] = asyncio.Queue()
        self._tasks = [asyncio.create_task(job()) for job in (self._read_messages, self._read_log)]

    @classmethod
    async def start(
        cls, module: str, environment: Mapping[str, str] | None = None, python: str = "", lent: Sequence[str] = ()
    ) -> Self:
        """Another `python` sees the packages of `module` and of the `lent` modules, and nothing else of ours."""
        # With -P, a file in the user's current folder cannot shadow a library.
        command = _in_other_python(python, module, lent) if python else [sys.executable, "-P", "-m", module]
        pipe, env = asyncio.subprocess.PIPE, {**os.environ, **(environment or {})}
        process = await asyncio.create_subprocess_exec(
            *command, stdin=pipe, stdout=pipe, stderr=pipe, env=env, start_new_session=True
        )
        return cls(process)

    @property
    def pid(self) -> int:
        return self._process.pid

    @property
    def alive(self) -> bool:
        return self._process.returncode is None and not self._killed

    def send(self, message: dict[str, Any]) -> None:
        if self.alive and self._process.stdin:
            self._process.stdin.write(wire.pack(message))

    async def receive(self) -> dict[str, Any]:
        while True:
            try:
                async with asyncio.timeout(0.5 if self._inbox.empty() else None):  # a timer costs more than a token
                    message = await self._inbox.get()
            except TimeoutError:
                # A grandchild can hold the pipe open after the child has died.
                if self._process.returncode is not None:
                    self._kill_group()
                continue
            if message is not None:
                return message
            self._inbox.put_nowait(None)
            await asyncio.wait(self._tasks, timeout=0.5)
            await self.kill()
            raise ChildEnded(self._process.returncode or 0, self._log.decode(errors="replace").strip())

    async def kill(self) -> None:
        """Ends the child and all that it started."""
        self._kill_group()
        with contextlib.suppress(TimeoutError):
            await asyncio.wait_for(self._process.wait(), 5)
        await asyncio.wait(self._tasks, timeout=1)

    def _kill_group(self) -> None:
        if self._killed:
            return
        self._killed = True
        with contextlib.suppress(ProcessLookupError, PermissionError):
            if sys.platform == "win32":
                self._process.kill()
            else:
                os.killpg(self.pid, signal.SIGKILL)

    async def _read_messages(self) -> None:
        assert self._process.stdout
        read = self._process.stdout.readexactly
        with contextlib.suppress(asyncio.IncompleteReadError, ValueError):
            while True:
                (length,) = wire.HEADER.unpack(await read(wire.HEADER.size))
                self._inbox.put_nowait(json.loads(await read(length)))
        self._inbox.put_nowait(None)

    async def _read_log(self) -> None:
        assert self._process.stderr
        while chunk := await self._process.stderr.read(65536):
            self._log = (self._log + chunk)[-_LOG_BYTES:]
