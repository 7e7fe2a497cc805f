"""Captions and verdicts that models have already given. The folder may be deleted at any time."""

import contextlib
import hashlib
import json
from pathlib import Path
from typing import Any

from anyplay_sessions.dialogue import new_id


class AnswerCache:
    """A folder of JSON files, one for each key."""

    def __init__(self, library_folder: Path) -> None:
        self._folder = library_folder / "cache" / "answers"

    def get(self, key: str) -> Any:
        try:
            return json.loads(self._path(key).read_bytes())
        except (OSError, ValueError):
            return None

    def put(self, key: str, value: object) -> None:
        with contextlib.suppress(OSError):  # without room it is only slower
            self._folder.mkdir(parents=True, exist_ok=True)
            partial = self._folder / f".{new_id()}"
            partial.write_text(json.dumps(value), encoding="ascii")
            partial.replace(self._path(key))

    def _path(self, key: str) -> Path:
        return self._folder / f"{hashlib.sha256(key.encode(errors='surrogatepass')).hexdigest()}.json"
