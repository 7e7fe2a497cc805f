"""The process that runs a server's command, and ends all that it started once Anyplay closes the pipe or dies.

It reads the command as one line of JSON, and exits with the command's status.
"""

import contextlib
import ctypes
import json
import os
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable

import psutil

GRACE_SECONDS = 4
_SET_DEATH_SIGNAL, _ADOPT_ORPHANS = 1, 36  # Linux's PR_SET_PDEATHSIG and PR_SET_CHILD_SUBREAPER
# A shell between us and the command, which kills the process group if this process is killed together with Anyplay.
_GUARD = ("sh", "-c", 'trap "kill -9 0" USR1; "$@" & wait $!', "sh")


def _prctl(option: int, value: int) -> None:
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(option, value, 0, 0, 0)


def _descendants() -> list[psutil.Process]:
    found = []
    for process in psutil.Process().children(recursive=True):
        with contextlib.suppress(psutil.Error):
            if process.status() != psutil.STATUS_ZOMBIE:
                found.append(process)
    return found


def _signal(processes: list[psutil.Process], number: int) -> None:
    for process in processes:
        with contextlib.suppress(psutil.Error):
            process.send_signal(number)


def _end_descendants() -> None:
    """SIGTERM comes first, since that is what `docker run` passes on to its container."""
    started = time.monotonic()
    _signal(_descendants(), signal.SIGTERM)
    while (left := _descendants()) and (waited := time.monotonic() - started) < 2 * GRACE_SECONDS:
        if waited > GRACE_SECONDS:
            _signal(left, signal.SIGKILL)
        time.sleep(0.05)


def _supervise(command: str | list[str]) -> int:
    _prctl(_ADOPT_ORPHANS, 1)  # so that a process which detaches itself is still found
    server = subprocess.Popen(
        [*_GUARD, *(["sh", "-c", command] if isinstance(command, str) else command)],
        stdin=subprocess.DEVNULL,
        preexec_fn=lambda: _prctl(_SET_DEATH_SIGNAL, signal.SIGUSR1),
    )
    over = threading.Event()

    def end_after(wait: Callable[[], object]) -> None:
        wait()
        over.set()

    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda *_: over.set())
    for wait in (server.wait, sys.stdin.read):
        threading.Thread(target=end_after, args=(wait,), daemon=True).start()
    over.wait()
    status = server.returncode or 0
    _end_descendants()
    return status if status >= 0 else 128 - status  # as a shell reports a signal


if __name__ == "__main__":
    os._exit(_supervise(json.loads(sys.stdin.readline())))  # a thread may still be reading
