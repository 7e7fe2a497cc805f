"""Tells running work from work whose process died, by a lock that the system frees on death."""

import shutil
from pathlib import Path

from filelock import FileLock, Timeout

from anyplay_sessions.dialogue import new_id


class Owner:
    """This process's claim on its running replies, with a folder for its temporary files."""

    def __init__(self, folder: Path) -> None:
        self.id = new_id()
        self._folder = folder
        folder.mkdir(exist_ok=True)
        self._lock = _lock(folder, self.id)
        self._lock.acquire()
        self.scratch = folder / self.id
        self.scratch.mkdir()

    def close(self) -> None:
        self._lock.release()
        _remove(self._folder, self.id)


def is_alive(folder: Path, owner_id: str) -> bool:
    try:
        with _lock(folder, owner_id).acquire(blocking=False):
            return False
    except Timeout:
        return True


def count_alive(folder: Path) -> int:
    return sum(scratch.is_dir() and is_alive(folder, scratch.name) for scratch in folder.glob("*/"))


def remove_dead(folder: Path) -> None:
    # An owner makes its folder only once it holds the lock, so one that is just starting is safe.
    for scratch in folder.glob("*/"):
        if scratch.is_dir() and not is_alive(folder, scratch.name):
            _remove(folder, scratch.name)


def _lock(folder: Path, owner_id: str) -> FileLock:
    return FileLock(folder / f"{owner_id}.lock", thread_local=False)


def _remove(folder: Path, owner_id: str) -> None:
    shutil.rmtree(folder / owner_id, ignore_errors=True)
    (folder / f"{owner_id}.lock").unlink(missing_ok=True)
