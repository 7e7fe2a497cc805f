"""Converts between dialogue types and table rows."""

from typing import Any, TypeVar

import msgspec
from sqlite_utils import Database

from anyplay_sessions.dialogue import Run

_T = TypeVar("_T")
_JSON_COLUMNS = frozenset({"items", "labels", "marks", "notices", "parts", "setup", "timings", "trace"})


def to_json(value: object) -> str:
    return msgspec.json.encode(value).decode()


def to_row(value: msgspec.Struct) -> dict[str, Any]:
    fields = msgspec.structs.asdict(value)
    return {name: to_json(item) if name in _JSON_COLUMNS else item for name, item in fields.items()}


def from_row(kind: type[_T], row: dict[str, Any]) -> _T:
    fields = {name: msgspec.json.decode(item) if name in _JSON_COLUMNS else item for name, item in row.items()}
    return msgspec.convert(fields, kind, strict=False)  # SQLite has no booleans


def write(db: Database, table: str, row: dict[str, Any], key: str = "") -> None:
    """Inserts a row, or updates the one with the same `key`, without `Table`'s look at the schema."""
    sql = f"insert into {table} ({', '.join(row)}) values ({', '.join('?' * len(row))})"
    if key:
        changes = ", ".join(f"{column} = excluded.{column}" for column in row if column != key)
        sql += f" on conflict ({key}) do update set {changes}"
    db.conn.execute(sql, list(row.values()))


def write_run(db: Database, run: Run) -> None:
    db.execute("insert or ignore into runs values (?, ?, ?)", [run.id, run.model, to_json(run)])


def read(db: Database, sql: str, *values: object) -> list[dict[str, Any]]:
    cursor = db.conn.execute(sql, values)
    names = [column[0] for column in cursor.description]
    return [dict(zip(names, row, strict=True)) for row in cursor]
