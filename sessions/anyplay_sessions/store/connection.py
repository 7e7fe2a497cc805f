"""Opens the database, brings it up to date, and turns the machine's faults into messages."""

import shutil
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from filelock import FileLock
from sqlite_utils import Database

from anyplay_sessions.errors import BadInput, StorageError
from anyplay_sessions.store import schema, search

_BUSY_SECONDS = 20


def connect(path: Path, *, read_only: bool = False) -> Database:
    # With no log beside it, SQLite would want to make one even to read.
    logged = path.with_name(f"{path.name}-wal").exists()
    options = ("?mode=ro" if logged else "?immutable=1") if read_only else ""
    db = Database(sqlite3.connect(path.as_uri() + options, timeout=_BUSY_SECONDS, uri=True), execute_plugins=False)
    search.add_functions(db)
    return db


def open_database(path: Path, *, read_only: bool = False) -> Database:
    db = connect(path, read_only=read_only)
    try:
        if _version(db, path) < len(schema.MIGRATIONS):
            # SQLite does not wait for its lock when it changes the journal mode.
            with FileLock(path.with_name("upgrade.lock")):
                db.enable_wal()
                for number in range(_version(db, path), len(schema.MIGRATIONS)):
                    if number:
                        _back_up(db, path.with_name("backups") / f"sessions-format-{number}.db")
                        shutil.rmtree(path.with_name("cache"), ignore_errors=True)  # older code made what it holds
                    with transaction(db):
                        schema.MIGRATIONS[number](db)
                        db.execute(f"pragma user_version = {number + 1}")
        db.execute("pragma foreign_keys = on")
    except BaseException:
        db.close()
        raise
    return db


def up_to_date(path: Path, spare_folder: Path) -> Path:
    """A read-only database if it has the current format, and else an upgraded copy of it."""
    with closing(connect(path, read_only=True)) as db:
        if _version(db, path) == len(schema.MIGRATIONS):
            return path
        _back_up(db, copy := spare_folder / path.name)
    open_database(copy).close()
    return copy


def _back_up(db: Database, target: Path) -> None:
    target.parent.mkdir(exist_ok=True)
    (partial := target.with_suffix(".partial")).unlink(missing_ok=True)
    with closing(sqlite3.connect(partial)) as copy:
        db.conn.backup(copy)
    partial.replace(target)


def _version(db: Database, path: Path) -> int:
    version, application, tables = db.execute(
        "select *, (select count(*) from sqlite_master) from pragma_user_version, pragma_application_id"
    ).fetchone()
    if version > len(schema.MIGRATIONS):
        raise BadInput(
            f"The library in {path.parent} was written by a newer Anyplay (format {version}; this one reads "
            f"up to {len(schema.MIGRATIONS)}). Update Anyplay, or set ANYPLAY_HOME to another folder."
        )
    if tables and application != schema.APPLICATION_ID:
        raise BadInput(f"{path} belongs to another program. Set ANYPLAY_HOME to another folder.")
    return int(version)


@contextmanager
def transaction(db: Database) -> Iterator[None]:
    """All or nothing, and may be nested."""
    if db.conn.in_transaction:
        yield
        return
    try:
        # `Database.atomic` takes the write lock late, and then fails at once if another process wrote first.
        db.execute("begin immediate")
        try:
            yield
            db.conn.commit()
        except BaseException:
            db.conn.rollback()
            raise
    except sqlite3.OperationalError as error:
        raise StorageError(
            f"The library could not be written ({error}). Check that its disk has room and is writable."
        ) from error
