"""Checks a library, empties its bin, and frees the room of files that nothing uses."""

import hashlib
import math
import re
import shutil
import sqlite3
import time
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from anyplay_sessions.errors import AnyplayError, BadInput
from anyplay_sessions.store import erasing, owners
from anyplay_sessions.store.bundles import bundle_of
from anyplay_sessions.store.library import Library
from anyplay_sessions.store.search import BIN
from anyplay_sessions.wording import count, file_size

_STORED = re.compile(r"[0-9a-f]{64}\.[a-z0-9]{1,8}")
_FIRST_IMPORT = "first import"
_RELEASED = "released:"  # and a file's name, as a key of `state`; its value is the time in nanoseconds


@dataclass
class Health:
    """The result of checking a library."""

    sessions: int = 0
    files: int = 0
    unused_bytes: int = 0  # what `reclaim` would delete
    unknown_files: list[str] = field(default_factory=list)  # media of which the database has no record
    problems: list[str] = field(default_factory=list)

    def __str__(self) -> str:
        checked = f"{count(self.sessions, 'session')} and {count(self.files, 'file')}"
        verdict = "no session is damaged" if self.unknown_files else "all is well"
        sentences = [f"Checked {checked}: {count(len(self.problems), 'problem') if self.problems else verdict}."]
        if self.unused_bytes:
            sentences.append(f"Unused media take {file_size(self.unused_bytes)}.")
        if self.unknown_files:
            sentences.append(
                f"Kept {count(len(self.unknown_files), 'media file')} of which sessions.db has no record: "
                "never sent, or newer than a restored copy."
            )
        return " ".join(sentences)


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
    released, unknown = _unused(library, used)
    health.unused_bytes = sum(path.stat().st_size for path in released)
    health.unknown_files = [f"media/{path.name}" for path in unknown]
    if _predate_sessions(library, unknown):
        health.problems.append(
            f"media/ holds {count(len(unknown), 'file')} that sessions.db knows nothing of, and no session is as old. "
            "If it was deleted or emptied, restore it from a copy or from backups/. If not, delete the files."
        )
    return health


def _unused(library: Library, used: set[str]) -> tuple[list[Path], list[Path]]:
    """The media that this database has let go of, and those that it knows nothing of.

    The second may belong to a database that was lost or replaced by an older copy, as may a file that came in again
    after it was let go of.
    """
    rows = library.db.execute("select key, value from state where key like ?", [f"{_RELEASED}%"])
    times = {key.removeprefix(_RELEASED): int(value) for key, value in rows}
    released, unknown = [], []
    for path in sorted(library.folder.glob("media/*")):
        if path.name in used or not path.is_file():
            continue
        if path.match(".*.partial") or path.stat().st_mtime_ns <= times.get(path.name, -1):
            released.append(path)
        elif _STORED.fullmatch(path.name):
            unknown.append(path)
    return released, unknown


def note_first_import(library: Library) -> None:
    """Files come in ahead of their sessions, so those of an import that is killed must not look like a lost past."""
    if not library.recall(_FIRST_IMPORT, float, 0.0):
        library.remember(_FIRST_IMPORT, time.time() - 1)  # file times are coarser than the clock


def _predate_sessions(library: Library, files: list[Path]) -> bool:
    sql = "select (julianday(min(created_at)) - julianday('1970-01-01')) * 86400 from sessions"
    starts = [library.db.execute(sql).fetchone()[0], library.recall(_FIRST_IMPORT, float, 0.0)]
    return any(path.stat().st_mtime < min(filter(None, starts), default=math.inf) for path in files)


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
    """Deletes the files that only sessions emptied from the bin used, and returns their size."""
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
    for path in [*_unused(library, used)[0], *conversions]:
        if (facts := path.stat()).st_mtime_ns <= started.stat().st_mtime_ns and path.is_file():
            path.unlink()
            freed += facts.st_size
    with library.atomic():
        library.db.execute("delete from state where key like ?", [f"{_RELEASED}%"])
    return freed


def empty_bin(library: Library) -> int:
    """Removes the bin's sessions for good, with every trace of their text, and returns how many."""
    prompts, replies = (f"in (select id from {table} where session_id = ?1)" for table in ("prompts", "replies"))
    statements = [
        "update sessions set head_id = null where id = ?1",
        f"delete from votes where prompt_id {prompts}",
        f"delete from expectations where prompt_id {prompts}",
        *(f"delete from {table} where reply_id {replies}" for table in ("scores", "records", "score_queue")),
        *(f"delete from {t} where session_id = ?1" for t in ("replies", "candidates", "sources", "search", "prompts")),
        "delete from state where key in ('draft:' || ?1, 'shared:' || ?1)",
        "delete from sessions where id = ?1",
    ]
    removed = 0
    for key in library.session_ids(query=BIN):
        with library.atomic():
            running = library.db.execute("select 1 from replies where session_id = ? and owner not null", [key])
            if not running.fetchall() and (session := library.find_session(key)) and session.deleted_at:
                removed += 1
                _release_session(library, key)
                erasing.mark_purge_due(library.db)
                for statement in statements:
                    library.db.execute(statement, [key])
    if not library.read_only:
        wipe_deleted(library)
    return removed


def wipe_deleted(library: Library) -> None:
    """Removes what the cache and the database still hold of deleted rows."""
    _clear_cache(library)
    erasing.purge(library.db)


def _release_session(library: Library, session_id: str) -> None:
    draft = library.db.execute("select value from state where key = 'draft:' || ?", [session_id]).fetchall()
    names = {name for (value,) in draft for name in _STORED.findall(value)}
    with suppress(AnyplayError):  # a damaged session must still be deletable
        names |= bundle_of(library, session_id).files()
    release_files(library, names)


def release_files(library: Library, names: set[str]) -> None:
    """Lets `reclaim` delete those of them that nothing uses."""
    for name in names:
        library.remember(f"{_RELEASED}{name}", time.time_ns())


def _clear_cache(library: Library) -> None:
    """Captions and verdicts do not say whose they are, so all go. Conversions go with their file."""
    shutil.rmtree(library.folder / "cache" / "answers", ignore_errors=True)
    rows = library.db.execute("select key from state where key like ?", [f"{_RELEASED}%"])
    hashes = {key.removeprefix(_RELEASED)[:64] for (key,) in rows}
    for path in library.folder.glob("cache/*"):
        if path.name[:64] in hashes and path.is_file():
            path.unlink(missing_ok=True)
