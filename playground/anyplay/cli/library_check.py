"""`anyplay doctor --library`: verifies the library, and can free unused media."""

from contextlib import closing
from dataclasses import asdict

from anyplay.cli.output import say, say_json
from anyplay.config import library_folder
from anyplay_sessions.store import upkeep
from anyplay_sessions.store.library import Library
from anyplay_sessions.wording import file_size


def check_library(*, reclaim: bool, as_json: bool) -> int:
    with closing(Library(library_folder())) as library:
        freed = upkeep.reclaim(library) if reclaim else 0
        health = upkeep.verify(library)
    if as_json:
        say_json(asdict(health) | {"freed_bytes": freed})
    else:
        say("\n".join([*health.problems, f"{health} Freed {file_size(freed)}." if reclaim else str(health)]))
    return int(bool(health.problems))
