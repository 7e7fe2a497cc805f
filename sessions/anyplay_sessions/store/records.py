"""Records as they are stored: each holds only what it adds to an earlier one, since each repeats the whole history."""

import re
from collections.abc import Callable, Collection, Iterator, Sequence

import msgspec
from sqlite_utils import Database

from anyplay_sessions.dialogue import Record, Reply, Status
from anyplay_sessions.parts import Value
from anyplay_sessions.store.deltas import Delta, applied, delta_from, length_of
from anyplay_sessions.store.rows import to_json, write

_LONGEST_CHAIN = 128  # bounds the work of reading one
_MAX_CHARACTERS = 2_000_000_000
_RECENT_REPLIES = 50
_NOTHING = Record()
# Adapters name a file by its whole path, which holds the user's name and is wrong once the library has moved.
_LIBRARY_FOLDER = re.compile(r'/(?<![^\n\[ ]/)(?:(?! /)[^\n\[\]"]){0,400}?/(?=(?:media|cache)/[0-9a-f]{64})')
# A composite names its members, and all of a server's address but its host may hold a key.
_SERVER = re.compile(r"((?:openai|imug):https?://)(?:[^/\s#]*@)?([^/?\s#]+)[^\s#]*")


class StoredRecord(Value, frozen=True):
    """A `Record` whose growing fields are deltas from those of the reply `base`, or from nothing."""

    base: str = ""
    saw: Delta = ()  # one id a line
    system_prompt: str = ""
    given: Delta = ()
    raw: str = ""
    conversions: Delta = ()  # one a line


def packed(record: Record, base_id: str, base: Record) -> StoredRecord:
    given = _SERVER.sub(r"\1\2", _LIBRARY_FOLDER.sub("", record.given))
    return _as_delta(msgspec.structs.replace(record, given=given), base_id, base)


def _as_delta(record: Record, base_id: str, base: Record) -> StoredRecord:
    return StoredRecord(
        base_id,
        delta_from(_joined(base.saw), _joined(record.saw)),
        record.system_prompt,
        delta_from(base.given, record.given),
        record.raw,
        delta_from(_joined(base.conversions), _joined(record.conversions)),
    )


def unpacked(chain: Sequence[StoredRecord], base: Record = _NOTHING, *, with_given: bool = True) -> Record:
    """The last of stored records of which each builds on the one before, and the first on `base`."""
    saw, given, conversions, last = _joined(base.saw), base.given, _joined(base.conversions), StoredRecord()
    for last in chain:
        saw, conversions = applied(saw, last.saw), applied(conversions, last.conversions)
        given = applied(given, last.given) if with_given else ""
    return Record(tuple(saw.splitlines()), last.system_prompt, given, last.raw, tuple(conversions.split("\n")[:-1]))


def are_consistent(records: Sequence[tuple[Reply, StoredRecord]]) -> bool:
    """Whether each builds on one before it, and unpacks to a size that a history can have."""
    earlier = {""}
    for reply, stored in records:
        deltas = (stored.saw, stored.given, stored.conversions)
        in_order = all(isinstance(piece, str) or 0 <= piece[0] <= piece[1] for delta in deltas for piece in delta)
        if stored.base not in earlier or not in_order or max(map(length_of, deltas)) > _MAX_CHARACTERS:
            return False
        earlier.add(reply.id)
    return True


def without(records: Sequence[tuple[Reply, StoredRecord]], gone: Collection[str]) -> list[tuple[Reply, StoredRecord]]:
    """A session's records but for those of some replies. One that built on them builds on an earlier one instead."""
    stored, kept = {reply.id: record for reply, record in records}, []
    for reply, record in (pair for pair in records if pair[0].id not in gone):
        base_id = record.base
        while base_id in gone:
            base_id = stored[base_id].base
        if base_id == record.base:
            kept.append((reply, record))
            continue
        whole, base = (unpacked(_chain(key, stored.__getitem__) if key else []) for key in (reply.id, base_id))
        kept.append((reply, _as_delta(whole, base_id, base)))
    return kept


def seen_by(records: Sequence[tuple[Reply, StoredRecord]]) -> Iterator[tuple[Reply, list[str]]]:
    """Each reply of a session, with its record's `saw`."""
    seen = {"": ""}
    for reply, stored in records:
        seen[reply.id] = applied(seen[stored.base], stored.saw)
        yield reply, seen[reply.id].splitlines()


def _joined(lines: Sequence[str]) -> str:
    return "".join(f"{line}\n" for line in lines)


def _chain(reply_id: str, find: Callable[[str], StoredRecord]) -> list[StoredRecord]:
    """From the record with no base to that reply's."""
    chain = [find(reply_id)]
    while chain[-1].base:
        chain.append(find(chain[-1].base))
    return chain[::-1]


class Records:
    """The table `records`."""

    def __init__(self, db: Database) -> None:
        self._db = db

    def stored(self, reply_id: str) -> StoredRecord:
        row = self._db.execute("select body from records where reply_id = ?", [reply_id]).fetchone()
        return msgspec.json.decode(row[0], type=StoredRecord) if row else StoredRecord()

    def read(self, reply_id: str, *, with_given: bool = True) -> Record:
        return unpacked(_chain(reply_id, self.stored), with_given=with_given)

    def write(self, reply: Reply, record: Record | StoredRecord) -> None:
        """The reply's row must be there."""
        if isinstance(record, Record):
            base_id = self._base_for(reply) if record.saw or record.given else ""
            chain = _chain(base_id, self.stored) if base_id else []
            if len(chain) >= _LONGEST_CHAIN:
                base_id, chain = "", []
            record = packed(record, base_id, unpacked(chain))
        write(self._db, "records", {"reply_id": reply.id, "body": to_json(record)}, key="reply_id")

    def _base_for(self, reply: Reply) -> str:
        """The earlier reply that was most likely given the same. What its record unpacks to never changes."""
        sql = f"""
            select id from (
                select * from replies where session_id = :session
                and position < (select position from replies where id = :reply)
                and status not in ('{Status.RUNNING}', '{Status.UNSUPPORTED}') and not unreached
                order by position desc limit {_RECENT_REPLIES})
            order by run_id = :run desc, prompt_id = (select parent_id from prompts where id = :prompt) desc,
                position desc limit 1"""
        values = {"session": reply.session_id, "reply": reply.id, "run": reply.run.id, "prompt": reply.prompt_id}
        row = self._db.execute(sql, values).fetchone()
        return str(row[0]) if row else ""
