"""Removes what SQLite keeps of deleted text: in the search index, in free pages and in the log."""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from sqlite_utils import Database

from anyplay_sessions.errors import StorageError

_DUE = "purge due"
_AT_ONCE_BYTES = 8_000_000  # a larger database would make an edit wait


def purge(db: Database) -> None:
    """Writes the database anew. It cannot run inside a transaction."""
    try:
        with db.conn:
            # The index only marks a deletion until its segments are merged.
            db.conn.execute("insert into search_fts (search_fts) values ('optimize')")
        db.conn.execute("vacuum")
        (is_held, *_) = db.conn.execute("pragma wal_checkpoint(truncate)").fetchone()
        if is_held:
            raise sqlite3.OperationalError("another Anyplay is reading it")
        with db.conn:
            db.conn.execute("delete from state where key = ?", [_DUE])
    except sqlite3.OperationalError as error:
        raise StorageError(
            f"Deleted text could not yet be wiped from sessions.db ({error}). Check that its disk has room, "
            "and run `anyplay bin --empty`."
        ) from error


def mark_purge_due(db: Database) -> None:
    """Call it in the transaction that deletes text, so that a purge which is cut short is made up for."""
    db.conn.execute("insert or ignore into state values (?, 'true')", [_DUE])


def purge_if_due(db: Database) -> None:
    if db.conn.execute("select 1 from state where key = ?", [_DUE]).fetchall():
        with suppress(StorageError):  # it stays due
            purge(db)


@contextmanager
def purging_old_text(db: Database, source_id: str) -> Iterator[None]:
    """Purges the old text of a title or candidate that is changed inside. A large library waits until it is closed."""

    def indexed() -> str:
        rows = db.conn.execute("select text from search where source_id = ?", [source_id]).fetchall()
        return str(rows[0][0]) if rows else ""

    before = indexed()
    yield
    if before in indexed():
        return
    is_nested = db.conn.in_transaction
    mark_purge_due(db)
    if not is_nested:
        db.conn.commit()
        (size,) = db.conn.execute("select page_count * page_size from pragma_page_count, pragma_page_size").fetchone()
        if size <= _AT_ONCE_BYTES:
            purge_if_due(db)
