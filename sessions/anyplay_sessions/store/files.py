"""The library's media: original bytes, named by their hash."""

import contextlib
import hashlib
import os
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

from anyplay_sessions.dialogue import new_id
from anyplay_sessions.errors import AnyplayError, StorageError


class MediaFiles:
    """The folder of stored files, and the cache of files derived from them. Safe to use from any thread."""

    def __init__(self, library_folder: Path, writable: Path | None = None) -> None:
        """`writable` takes the cache of a read-only library."""
        self._folder = library_folder / "media"
        self._cache = (writable or library_folder) / "cache"

    def path(self, name: str) -> Path:
        return self._folder / name

    def has(self, name: str) -> bool:
        return self.path(name).is_file()

    def existing(self, name: str) -> Path:
        path = self.path(name)
        if not name:
            raise AnyplayError("A file was missing when this was imported. Put it in its place and import again.")
        if not path.is_file():
            raise AnyplayError(f"The file {path} is missing. Attach the original again to restore it.")
        return path

    def add(self, source: Path, extension: str) -> str:
        """Copies a file in and syncs it, so that a row which names it can be committed."""
        partial = self._folder / f".{new_id()}.partial"
        try:
            self._folder.mkdir(exist_ok=True)
            digest = hashlib.sha256()
            with source.open("rb") as original, partial.open("wb") as copy:
                while chunk := original.read(1 << 20):
                    digest.update(chunk)
                    copy.write(chunk)
                copy.flush()
                os.fsync(copy.fileno())
            name = f"{digest.hexdigest()}.{extension}"
            partial.replace(self.path(name))
            _sync_folder(self._folder)
        except OSError as error:
            raise StorageError(
                f"{source.name} could not be copied into {self._folder} ({error.strerror}). "
                "Check that the disk has room and is writable."
            ) from error
        finally:
            with contextlib.suppress(OSError):
                partial.unlink()
        return name

    def derived(self, name: str, suffix: str, write: Callable[[Path], object]) -> Path:
        """A file computed from a stored one. It is made once, and may be deleted at any time."""
        path = self._cache / f"{name.partition('.')[0]}{suffix}"
        if not path.exists():
            self._cache.mkdir(exist_ok=True)
            with tempfile.TemporaryDirectory(dir=self._cache) as folder:
                partial = Path(folder, path.name)
                write(partial)
                partial.replace(path)
        return path


def _sync_folder(folder: Path) -> None:
    if sys.platform != "win32":
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
