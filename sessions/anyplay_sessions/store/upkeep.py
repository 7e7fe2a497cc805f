"""Checks a library, empties its bin, and frees the room of files that nothing uses."""

import hashlib
import re
import sqlite3
from dataclasses import dataclass, field

from anyplay_sessions.errors import AnyplayError, BadInput
from anyplay_sessions.store import owners
from anyplay_sessions.store.bundles import bundle_of
from anyplay_sessions.store.library import Library
from anyplay_sessions.store.search import BIN
from anyplay_sessions.wording import count, file_size

_STORED = re.compile(r"[0-9a-f]{64}\.[a-z0-9]{1,8}")


@dataclass
class Health:
    sessions: int = 0
    files: int = 0
    unused_bytes: int = 0
    problems: list[str] = field(default_factory=list)

    def __str__(self) -> str:
        checked = f"{count(self.sessions, 'session')} and {count(self.files, 'file')}"
        unused = f" Unused media take {file_size(self.unused_bytes)}." * bool(self.unused_bytes)
        return f"Checked {checked}: {count(len(self.problems), 'problem') if self.problems else 'all is well'}.{unused}"


def verify(library: Library) -> Health:
    """Reads every session, and holds every file against its name."""
    health, used = Health(), _drafted(library)
    health.problems += _database_faults(library)
    for (key,) in library.db.execute("select id from sessions").fetchall():
        health.sessions += 1
        try:
            names = bundle_of(library, key).files()
        except AnyplayError as error:
            health.problems.append(f"Session {key}: {error}")
            continue
        health.problems += [f"Session {key}: {fault}" for name in names - used if (fault := _fault(library, name))]
        used |= names
    health.files = len(used)
    health.unused_bytes = sum(path.stat().st_size for path in library.folder.glob("media/*") if path.name not in used)
    return health


def _database_faults(library: Library) -> list[str]:
    db = library.db
    try:
        faults = [line for (line,) in db.execute("pragma integrity_check") if line != "ok"]
        faults += [f"a row of {row[0]} names no row of {row[2]}" for row in db.execute("pragma foreign_key_check")]
        if not library.read_only:  # SQLite takes this check for a write
            with library.atomic():
                db.execute("insert into search_fts (search_fts, rank) values ('integrity-check', 1)")
    except sqlite3.DatabaseError as error:
        faults = [str(error)]
    return [f"sessions.db is damaged ({fault}). Restore it from a copy." for fault in faults[:20]]


def _fault(library: Library, name: str) -> str:
    try:
        with library.files.path(name).open("rb") as file:
            intact = name.startswith(hashlib.file_digest(file, "sha256").hexdigest())
    except OSError:
        return f"media/{name} is missing. Attach the original again to restore it."
    return "" if intact else f"media/{name} has been changed. Attach the original again to restore it."


def _drafted(library: Library) -> set[str]:
    return {name for (value,) in library.db.execute("select value from state") for name in _STORED.findall(value)}


def reclaim(library: Library, own_connections: int = 1) -> int:
    """Deletes the files that no session or draft names, and returns their size. The bin's files stay."""
    if library.read_only:
        raise BadInput(f"{library.folder} is read-only, so nothing in it can be deleted.")
    if owners.count_alive(library.folder / "running") > own_connections:
        raise BadInput("Another Anyplay has this library open, and may be about to use a file. Close it first.")
    # A process that starts from now on writes its files anew, and so later than this.
    (started := library.scratch / "started").touch()
    used = _drafted(library)
    for (key,) in library.db.execute("select id from sessions").fetchall():
        used |= bundle_of(library, key).files()
    hashes, freed = {name[:64] for name in used}, 0
    conversions = [path for path in library.folder.glob("cache/*") if path.is_file() and path.name[:64] not in hashes]
    for path in [*(path for path in library.folder.glob("media/*") if path.name not in used), *conversions]:
        if (facts := path.stat()).st_mtime_ns <= started.stat().st_mtime_ns and path.is_file():
            path.unlink()
            freed += facts.st_size
    return freed


def empty_bin(library: Library) -> int:
    """Removes the bin's sessions for good, and returns how many."""
    prompts, replies = (f"in (select id from {table} where session_id = ?1)" for table in ("prompts", "replies"))
    statements = [
        "update sessions set head_id = null where id = ?1",
        f"delete from votes where prompt_id {prompts}",
        f"delete from expectations where prompt_id {prompts}",
        *(f"delete from {table} where reply_id {replies}" for table in ("scores", "records", "score_queue")),
        *(f"delete from {t} where session_id = ?1" for t in ("replies", "candidates", "sources", "search", "prompts")),
        "delete from state where key = 'draft:' || ?1",
        "delete from sessions where id = ?1",
    ]
    removed = 0
    for key in library.session_ids(query=BIN):
        with library.atomic():
            running = library.db.execute("select 1 from replies where session_id = ? and owner not null", [key])
            if not running.fetchall() and (session := library.find_session(key)) and session.deleted_at:
                removed += 1
                for statement in statements:
                    library.db.execute(statement, [key])
    return removed
