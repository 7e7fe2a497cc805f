"""A model server that Anyplay starts and stops, by the command in the model's table of config.toml."""

import asyncio
import contextlib
import http.client
import json
import os
import re
import signal
import ssl
import sys
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Self
from urllib.parse import urlsplit

from msgspec import Meta, Struct

from anyplay_adapters.protocol import Progress, Unreachable
from anyplay_adapters.runtime.worker_client import OnEvent
from anyplay_sessions.wording import encodable, shorten

_SUPERVISOR = "anyplay_adapters.runtime.supervisor"
_STILL_LOADING = (502, 503, 504)
_POLL_SECONDS = 0.1
_VACATE_SECONDS = 5  # for a server that an ended Anyplay has just told to stop
_END_SECONDS = 10
_LOG_BYTES = 4000
_Word = Annotated[str, Meta(pattern=r"^[^\x00]*$")]


class StartOptions(Struct, frozen=True):
    """The options that start a server. No adapter, run or export sees them."""

    command: Annotated[str, Meta(pattern=r"^\s*[^\s\x00][^\x00]*$")] | Annotated[list[_Word], Meta(min_length=1)]
    start_timeout: Annotated[float, Meta(gt=0)] = 900
    alongside: bool = False  # it fits beside the other models, so it does not take turns with them


@dataclass(frozen=True)
class Launch:
    """How to start one model's server."""

    name: str
    url: str
    options: StartOptions
    folder: Path  # the library's, in which it runs

    @property
    def log(self) -> Path:
        """Within `folder`."""
        return Path("logs", re.sub(r"[^\w.-]", "_", self.name)[:100] + ".log")


class StartedServer:
    """A running server, under a supervisor that leaves none of its processes behind."""

    def __init__(self, launch: Launch, supervisor: asyncio.subprocess.Process) -> None:
        self._launch, self._supervisor = launch, supervisor
        self._stopping = False
        self._watcher = asyncio.create_task(self._watch())

    @classmethod
    async def start(cls, launch: Launch) -> Self:
        await _require_vacant(launch)
        try:
            (path := launch.folder / launch.log).parent.mkdir(exist_ok=True)
            with path.open("wb") as log:
                supervisor = await asyncio.create_subprocess_exec(
                    *(sys.executable, "-P", "-m", _SUPERVISOR),
                    stdin=asyncio.subprocess.PIPE,
                    stdout=log,
                    stderr=log,
                    cwd=launch.folder,
                    env={"PYTHONUNBUFFERED": "1", **os.environ},
                    start_new_session=True,
                )
        except OSError as error:
            raise Unreachable(
                f"The server of {launch.name} cannot be started ({error.strerror}). "
                f"Check that {launch.log} in the library's folder can be written."
            ) from error
        assert supervisor.stdin
        supervisor.stdin.write(json.dumps(launch.options.command).encode() + b"\n")
        return cls(launch, supervisor)

    @property
    def alive(self) -> bool:
        return self._supervisor.returncode is None and not self._stopping

    async def wait_until_ready(self, on_event: OnEvent) -> None:
        launch = self._launch
        deadline = time.monotonic() + launch.options.start_timeout
        await on_event(Progress(f"Loading {launch.name}: waiting for its server"))
        while await asyncio.to_thread(_status, launch.url) in (None, *_STILL_LOADING):
            if not self.alive:
                remedy = "Correct its `command`" if self._supervisor.returncode else "Its `command` must keep running"
                raise Unreachable(f"{self.ending()} {remedy}.")
            if time.monotonic() > deadline:
                raise Unreachable(
                    f"The server of {launch.name} did not answer at {urlsplit(launch.url).netloc} within "
                    f"{launch.options.start_timeout:g} s. {self._from_log()} "
                    "Check that its `command` uses that port, or raise `start_timeout`."
                )
            await asyncio.sleep(_POLL_SECONDS)

    def ending(self) -> str:
        """How it ended, in words."""
        status = self._supervisor.returncode
        how = "was stopped" if status is None else f"ended with status {status}"
        return f"The server of {self._launch.name} {how}. {self._from_log()}"

    async def stop(self) -> None:
        """Returns once its processes are gone, so that their memory and port are free."""
        assert self._supervisor.stdin
        self._supervisor.stdin.close()
        self._stopping = True
        await asyncio.wait([self._watcher], timeout=_END_SECONDS)
        if not self._watcher.done():
            self._kill_group()

    async def _watch(self) -> None:
        await self._supervisor.wait()
        self._kill_group()  # the supervisor itself may have been killed. Later, its id could be another's

    def _kill_group(self) -> None:
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(self._supervisor.pid, signal.SIGKILL)

    def _from_log(self) -> str:
        launch, line = self._launch, ""
        with contextlib.suppress(OSError), (launch.folder / launch.log).open("rb") as log:
            log.seek(max(0, log.seek(0, os.SEEK_END) - _LOG_BYTES))
            line = log.read().decode(errors="replace").strip().rpartition("\n")[2]
        said = f"Its last words: “{shorten(_masked(line, launch.options.command), 200)}”. " if line else ""
        return encodable(f"{said}Its log is {launch.log} in the library's folder.")


def _masked(line: str, command: str | list[str]) -> str:
    """Without the command's words and their variables' values, since an error is stored and exported."""
    text = command if isinstance(command, str) else " ".join(command)
    words = re.findall(r"[^\s=\"';&|~]{4,}", f"{text} {os.path.expandvars(text)}")
    for word in sorted(words, key=len, reverse=True):
        line = re.sub(rf"(?<!\w){re.escape(word)}(?!\w)" if word[0].isalnum() else re.escape(word), "…", line)
    return line


def _status(url: str) -> int | None:
    """The status of whatever answers there."""
    address = urlsplit(url)
    kind = http.client.HTTPSConnection if address.scheme == "https" else http.client.HTTPConnection
    try:
        with contextlib.closing(kind(address.netloc, timeout=2)) as connection:
            connection.request("GET", address.path or "/")
            return connection.getresponse().status
    except ssl.SSLCertVerificationError:
        return 0  # the adapter will report it
    except (OSError, ValueError, http.client.HTTPException):
        return None


async def _require_vacant(launch: Launch) -> None:
    deadline = time.monotonic() + _VACATE_SECONDS
    while await asyncio.to_thread(_status, launch.url) is not None:
        if time.monotonic() > deadline:
            raise Unreachable(
                f"Another server already answers at {urlsplit(launch.url).netloc}, and it may not hold the model of "
                f"{launch.name}. Stop it, or give {launch.name} another port in its `model` and `command`."
            )
        await asyncio.sleep(_POLL_SECONDS)
