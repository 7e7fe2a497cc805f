"""What the user of this very library has chosen and seen. No export holds it, so no import can claim it."""

from collections.abc import Collection

from anyplay_sessions.blindness import names_itself
from anyplay_sessions.store.library import Library
from anyplay_sessions.store.rows import to_json
from anyplay_sessions.store.turns import read_replies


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


def has_revealed(library: Library, session_id: str) -> bool:
    sql = "select 1 from replies join revealed on reply_id = id where session_id = ? limit 1"
    return bool(library.db.execute(sql, [session_id]).fetchone())


def can_vote_blind(library: Library, session_id: str) -> bool:
    """Models keep their columns, so one name that was seen in any turn or branch gives the session away."""
    if has_revealed(library, session_id):
        return False
    return not any(map(names_itself, read_replies(library.db, "session_id = ?", session_id)))


def runs_in(library: Library, session_id: str) -> dict[str, str]:
    """The model of each run that has a reply in the session, by run id."""
    sql = "select id, model from runs where id in (select run_id from replies where session_id = ?)"
    return dict(library.db.execute(sql, [session_id]).fetchall())
