"""The caption that a judge was last shown for a stored file. It lies in the cache, and so may be gone."""

from pathlib import Path

from anyplay_sessions.store.files import MediaFiles


def keep(files: MediaFiles, name: str, caption: str) -> None:
    _path(files, name).write_text(caption, encoding="utf-8", errors="replace")


def last_shown(files: MediaFiles, name: str) -> str:
    return _path(files, name).read_text(encoding="utf-8", errors="replace") if files.has(name) else ""


def _path(files: MediaFiles, name: str) -> Path:
    return files.derived(name, ".caption.txt", Path.touch)
