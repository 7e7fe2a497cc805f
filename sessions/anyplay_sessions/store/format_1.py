"""Brings what format 1 stored, a library or a session of an export, up to format 2."""

import hashlib
import re
from collections.abc import Iterable, Mapping, Sequence

import msgspec
from msgspec.structs import replace
from sqlite_utils import Database

from anyplay_sessions.dialogue import CONNECTION_OPTIONS, IMPORTED, SERVED_MODEL, Record, Refusal, Reply, Run, Status
from anyplay_sessions.store import erasing
from anyplay_sessions.store.records import Records, StoredRecord, packed, unpacked
from anyplay_sessions.store.rows import write_run
from anyplay_sessions.store.turns import read_replies

_SERVED = re.compile(r'\{\s*"model": ("(?:[^"\\]|\\.)*"),\s*"messages"')  # how a request of `openai:` begins


def upgrade_library(db: Database) -> None:
    """Merges runs that had several ids, and stores each record as a delta."""
    for statement in (
        "alter table replies add column refusal text not null default ''",
        "alter table scores add column method text not null default ''",
        "create table chosen_models (name text primary key)",
        "create table revealed (reply_id text primary key references replies(id) on delete cascade)",
        "create table run_marks (run_id text primary key references runs(id) on delete cascade, "
        "name text not null default '', hidden integer not null default 0)",
        "create index replies_by_run on replies(run_id)",
        # Format 1 did not mark what an import brought, so all that its sessions name counts as chosen.
        "insert or ignore into chosen_models select value from sessions, json_each(setup, '$.models')",
        "insert or ignore into chosen_models select model from runs "
        f"where json_extract(body, '$.revision') is not '{IMPORTED}'",
        "insert into revealed select r.id from replies r join sessions s on s.id = r.session_id "
        f"join runs on runs.id = run_id where not coalesce(json_extract(setup, '$.blind'), 0) "
        f"and json_extract(body, '$.revision') is not '{IMPORTED}'",
    ):
        db.execute(statement)
    erasing.mark_purge_due(db)  # format 1 left deleted text in the search index
    _merge_runs(db)
    records = Records(db)
    for (key,) in db.execute("select id from replies order by position").fetchall():
        (reply,) = read_replies(db, "id = ?", key)
        db.execute("update replies set refusal = ? where id = ?", [_refusal(reply), key])
        for (body,) in db.execute("select body from records where reply_id = ?", [key]).fetchall():
            records.write(reply, msgspec.json.decode(body, type=Record))


def upgraded_replies(pairs: Sequence[tuple[Reply, Record]]) -> list[tuple[Reply, StoredRecord]]:
    """Those of a session in an `anyplay` export."""
    served = {_old_id(reply.run): name for reply, record in pairs if (name := _served(record.given))}
    runs = _upgraded_runs({_old_id(reply.run): reply.run for reply, _ in pairs}, served)
    replies, latest = [], dict[str, tuple[str, Record]]()
    for old, record in pairs:
        reply = replace(old, run=runs[_old_id(old.run)], refusal=_refusal(old))
        base_id, base = latest.get(reply.run.id, ("", Record()))
        replies.append((reply, stored := packed(record, base_id, base)))
        if reply.status is Status.COMPLETE:
            latest[reply.run.id] = (reply.id, unpacked([stored], base))
    return replies


def _merge_runs(db: Database) -> None:
    old = {key: msgspec.json.decode(body, type=Run) for key, body in db.execute("select id, body from runs")}
    openings = db.execute(
        "select run_id, substr(json_extract(body, '$.given'), 1, 500) from records join replies on id = reply_id"
    )
    served = {key: name for key, given in openings if (name := _served(given or ""))}
    for key, run in _upgraded_runs(old, served).items():
        write_run(db, run)
        if run.id != key:
            db.execute("update replies set run_id = ? where run_id = ?", [run.id, key])
    db.execute("delete from runs where id not in (select run_id from replies)")


def _upgraded_runs(old: Mapping[str, Run], served: Mapping[str, str]) -> dict[str, Run]:
    """By the old id. `served` names the server's model that a run asked for."""

    def upgraded(key: str, within: Iterable[str] = ()) -> Run:
        run = old[key]
        options = {name: value for name, value in run.options.items() if name not in CONNECTION_OPTIONS}
        if key in served and not run.model.startswith("openai:"):
            options[SERVED_MODEL] = served[key]
        follows = run.history in old and run.history not in within
        history = upgraded(run.history, [*within, key]).id if follows else run.history
        return replace(run, options=options, history=history)

    return {key: upgraded(key) for key in old}


def _old_id(run: Run) -> str:
    return hashlib.sha256(msgspec.json.encode(run, order="sorted")).hexdigest()[:12]


def _served(given: str) -> str:
    return msgspec.json.decode(found[1], type=str) if (found := _SERVED.match(given)) else ""


def _refusal(reply: Reply) -> Refusal:
    """Format 1 had only the words of the error."""
    if reply.status is not Status.UNSUPPORTED:
        return ""
    if "cannot follow this strategy" in (reply.error or ""):
        return "strategy"
    return "mode" if "cannot be told to reply with" in (reply.error or "") else "input"
