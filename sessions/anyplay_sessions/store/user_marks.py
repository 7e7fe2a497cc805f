"""What the user of this very library has chosen and seen. No export holds it, so no import can claim it."""

from collections.abc import Collection

from anyplay_sessions.store.library import Library
from anyplay_sessions.store.rows import to_json


def choose_models(library: Library, names: Collection[str]) -> None:
    """From now on they may be contacted, downloaded and loaded."""
    if new := unchosen_models(library, names):
        with library.atomic():
            library.db.conn.executemany("insert or ignore into chosen_models values (?)", [[name] for name in new])


def unchosen_models(library: Library, names: Collection[str]) -> list[str]:
    sql = "select value from json_each(?) where value not in (select name from chosen_models)"
    return [name for (name,) in library.db.execute(sql, [to_json(list(names))])]


def reveal(library: Library, reply_ids: Collection[str]) -> None:
    """Notes that the replies were shown under their models' names."""
    if not library.read_only and (new := set(reply_ids) - revealed(library, reply_ids)):
        with library.atomic():
            sql = "insert or ignore into revealed select id from replies where id = ?"
            library.db.conn.executemany(sql, [[key] for key in new])


def revealed(library: Library, reply_ids: Collection[str]) -> set[str]:
    sql = "select reply_id from revealed where reply_id in (select value from json_each(?))"
    return {key for (key,) in library.db.execute(sql, [to_json(list(reply_ids))])}
