"""Finding sessions by the words in them."""

from collections.abc import Iterable

from sqlite_utils import Database

from anyplay_sessions.parts import Code, Damaged, Media, Part

_TRIGRAM = 3
_MAX_WORDS = 32


def searchable(parts: Iterable[Part]) -> str:
    pieces = []
    for part in parts:
        if isinstance(part, Media | Code):
            pieces.append(part.name)
        if not isinstance(part, Media | Damaged):
            pieces.append(part.text)
    return "\n".join(pieces)


def index(db: Database, source_id: str, session_id: str, text: str) -> None:
    db.execute(
        "insert into search (source_id, session_id, text) values (?, ?, ?) "
        "on conflict (source_id) do update set text = excluded.text",
        [source_id, session_id, text.replace("\0", " ")],
    )


def condition(query: str) -> tuple[str, list[str]]:
    """SQL that holds for a session with every word of the query. No character of it is an operator."""
    clauses, values = ["1"], []
    for word in query.replace("\0", " ").split()[:_MAX_WORDS]:
        if len(word) >= _TRIGRAM:
            test = "position in (select rowid from search_fts where search_fts match ?)"
            values.append('"' + word.replace('"', '""') + '"')
        else:
            test = "instr(lower(text), lower(?))"
            values.append(word)
        clauses.append(f"id in (select session_id from search where {test})")
    return " and ".join(clauses), values
