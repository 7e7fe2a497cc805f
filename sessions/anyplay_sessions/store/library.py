"""Reads and writes dialogues. Every method commits before it returns, unless it is inside `atomic`."""

import sqlite3
from collections import defaultdict
from collections.abc import Iterable
from contextlib import AbstractContextManager, closing
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from anyplay_sessions.dialogue import (
    OVERRIDE,
    Candidate,
    Expectation,
    Prompt,
    Record,
    Reply,
    Run,
    Score,
    Session,
    Setup,
    Status,
    Turn,
    new_id,
    now,
)
from anyplay_sessions.errors import BadInput, StorageError
from anyplay_sessions.parts import Parts
from anyplay_sessions.store import owners, search
from anyplay_sessions.store.answers import Answers
from anyplay_sessions.store.connection import connect, open_database, transaction
from anyplay_sessions.store.files import MediaFiles
from anyplay_sessions.store.rows import from_row, to_json, to_row
from anyplay_sessions.wording import encodable

_T = TypeVar("_T")


class Library:
    """Use it from the thread that opened it. Only `sessions` and `files` work from any thread."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder.absolute()
        self.files = MediaFiles(self.folder)
        self.answers = Answers(self.folder)
        self._path = self.folder / "sessions.db"
        self._running = self.folder / "running"
        try:
            self.folder.mkdir(parents=True, exist_ok=True)
            self._db = open_database(self._path)
            self._owner = owners.Owner(self._running)
        except (OSError, sqlite3.DatabaseError) as error:
            raise BadInput(
                f"The library in {self.folder} cannot be opened ({error}). "
                "Check its permissions, restore it from a copy, or set ANYPLAY_HOME to another folder."
            ) from error
        self.scratch = self._owner.scratch
        self.recover()

    def close(self) -> None:
        self._db.close()
        self._owner.close()

    def atomic(self) -> AbstractContextManager[None]:
        return transaction(self._db)

    def recover(self) -> None:
        """Marks the replies of dead processes as interrupted."""
        for (owner,) in self._db.execute("select distinct owner from replies where owner not null").fetchall():
            if owners.is_alive(self._running, owner):
                continue
            with self.atomic():
                for reply in self._replies("owner = ?", owner):
                    self.save_reply(msgspec.structs.replace(reply, status=Status.INTERRUPTED))
        owners.remove_dead(self._running)

    # Sessions

    def create_session(self, title: str, setup: Setup) -> Session:
        session = Session(new_id(), title, setup, now(), now())
        with self.atomic():
            self._write("sessions", to_row(session))
            search.index(self._db, session.id, session.id, title)
        return session

    def session(self, session_id: str) -> Session:
        for row in self._db.query("select * from sessions where id = ?", [encodable(session_id)]):
            return from_row(Session, row)
        raise BadInput(f"There is no session “{session_id}”. `anyplay sessions` lists their ids.")

    def sessions(self, query: str = "") -> list[Session]:
        """The sessions that hold every word of the query, newest first."""
        condition, values = search.condition(query)
        with closing(connect(self._path)) as db:
            rows = db.query(f"select * from sessions where {condition} order by updated_at desc", values)
            return [from_row(Session, row) for row in rows]

    def rename(self, session_id: str, title: str) -> None:
        with self.atomic():
            self._db.execute("update sessions set title = ? where id = ?", [title, session_id])
            search.index(self._db, session_id, session_id, title)

    def set_setup(self, session_id: str, setup: Setup) -> None:
        with self.atomic():
            self._db.execute("update sessions set setup = ? where id = ?", [to_json(setup), session_id])

    def save_candidate(self, candidate: Candidate) -> None:
        with self.atomic():
            self._write("candidates", to_row(candidate), key="id")

    def candidates(self, session_id: str) -> list[Candidate]:
        rows = self._db.query("select * from candidates where session_id = ? order by name, id", [session_id])
        return [from_row(Candidate, row) for row in rows]

    # Prompts

    def add_prompt(self, session_id: str, parent_id: str | None, parts: Parts, mode: str) -> Prompt:
        """The prompt becomes the end of the session's current path."""
        prompt = Prompt(new_id(), session_id, parent_id, parts, mode, now())
        with self.atomic():
            self._write("prompts", to_row(prompt))
            self._db.execute(
                "update sessions set head_id = ?, updated_at = ? where id = ?",
                [prompt.id, prompt.created_at, session_id],
            )
            search.index(self._db, prompt.id, session_id, search.searchable(parts))
        return prompt

    def set_expectation(self, prompt_id: str, expectation: Expectation) -> None:
        """Adds a version. Scores against earlier versions stay, but are no longer current."""
        with self.atomic():
            self._db.execute(
                "insert into expectations select ?1, coalesce(max(version), 0) + 1, ?2, ?3 "
                "from expectations where prompt_id = ?1",
                [prompt_id, to_json(expectation), now()],
            )

    def turn(self, prompt_id: str) -> Turn:
        return self._turns("id = ?", prompt_id)[prompt_id]

    def path(self, session_id: str, head_id: str | None = None) -> list[Turn]:
        """The turns from the first prompt to `head_id`, which defaults to the end of the current path."""
        prompt_id = head_id or self.session(session_id).head_id
        turns = self._turns("session_id = ?", session_id)
        path = []
        while prompt_id:
            path.append(turns[prompt_id])
            prompt_id = turns[prompt_id].prompt.parent_id
        return path[::-1]

    # Replies and scores

    def save_reply(self, reply: Reply, record: Record | None = None) -> None:
        running = reply.status is Status.RUNNING
        row = to_row(reply) | {"run_id": reply.run.id, "owner": self._owner.id if running else None}
        del row["run"]
        with self.atomic():
            self._db.execute(
                "insert or ignore into runs values (?, ?, ?)",
                [reply.run.id, reply.run.model, to_json(reply.run)],
            )
            self._write("replies", row, key="id")
            if record is not None:
                self._write("records", {"reply_id": reply.id, "body": to_json(record)}, key="reply_id")
            if not running:
                search.index(self._db, reply.id, reply.session_id, search.searchable(reply.parts))

    def reply(self, reply_id: str) -> Reply:
        for reply in self._replies("id = ?", encodable(reply_id)):
            return reply
        raise BadInput(f"There is no reply “{reply_id}”. `anyplay show` prints their ids.")

    def record(self, reply_id: str) -> Record:
        row = self._db.execute("select body from records where reply_id = ?", [reply_id]).fetchone()
        return msgspec.json.decode(row[0], type=Record) if row else Record()

    def add_scores(self, reply_id: str, scores: Iterable[Score]) -> None:
        with self.atomic():
            for score in scores:
                self._write("scores", to_row(score) | {"reply_id": reply_id, "created_at": now()})

    def score_history(self, session_id: str) -> dict[str, list[Score]]:
        """Every score of the session's replies, oldest first, by reply id."""
        return self._scores("session_id = ?", session_id)

    def queue_scoring(self, reply_id: str, judge: str) -> None:
        with self.atomic():
            self._db.execute("delete from score_queue where reply_id = ?", [reply_id])
            self._write("score_queue", {"reply_id": reply_id, "judge": judge, "owner": self._owner.id})

    def next_to_score(self) -> tuple[Reply, str] | None:
        """The newest of this process's queue, as that is the one in sight, with its judge."""
        sql = "select reply_id, judge from score_queue where owner = ? order by position desc limit 1"
        row = self._db.execute(sql, [self._owner.id]).fetchone()
        return (self._replies("id = ?", row[0])[0], row[1]) if row else None

    def finish_scoring(self, reply_id: str) -> None:
        with self.atomic():
            self._db.execute("delete from score_queue where reply_id = ? and owner = ?", [reply_id, self._owner.id])

    def adopt_scoring(self) -> None:
        """Takes over what ended processes had queued."""
        for (owner,) in self._db.execute("select distinct owner from score_queue").fetchall():
            if not owners.is_alive(self._running, owner):
                with self.atomic():
                    self._db.execute("update score_queue set owner = ? where owner = ?", [self._owner.id, owner])

    # What the window restores

    def remember(self, key: str, value: object) -> None:
        with self.atomic():
            self._write("state", {"key": key, "value": to_json(value)}, key="key")

    def recall(self, key: str, kind: type[_T], default: _T) -> _T:
        row = self._db.execute("select value from state where key = ?", [key]).fetchone()
        return msgspec.json.decode(row[0], type=kind) if row else default

    def _write(self, table: str, row: dict[str, Any], key: str = "") -> None:
        """Inserts a row, or updates the one with the same `key`, without `Table`'s look at the schema."""
        sql = f"insert into {table} ({', '.join(row)}) values ({', '.join('?' * len(row))})"
        if key:
            changes = ", ".join(f"{column} = excluded.{column}" for column in row if column != key)
            sql += f" on conflict ({key}) do update set {changes}"
        self._db.execute(sql, list(row.values()))

    def _replies(self, condition: str, value: str) -> list[Reply]:
        rows = self._db.query(
            f"select *, (select body from runs where id = run_id) as run from replies where {condition} "
            "order by position",
            [value],
        )
        return [from_row(Reply, row | {"run": msgspec.json.decode(row["run"], type=Run)}) for row in rows]

    def _turns(self, condition: str, value: str) -> dict[str, Turn]:
        try:
            with self._db.atomic():  # one snapshot, whatever other processes write meanwhile
                return self._read_turns(condition, value)
        except (sqlite3.DatabaseError, msgspec.DecodeError) as error:
            raise StorageError(f"{self._path} is damaged ({error}). Restore it from a copy.") from error

    def _read_turns(self, condition: str, value: str) -> dict[str, Turn]:
        in_prompts = f"prompt_id in (select id from prompts where {condition})"
        expectations = {
            row["prompt_id"]: (msgspec.json.decode(row["body"], type=Expectation), row["version"])
            for row in self._db.query(f"select * from expectations where {in_prompts} order by version", [value])
        }
        replies = defaultdict(list)
        for reply in self._replies(in_prompts, value):
            replies[reply.prompt_id].append(reply)
        scores = self._scores(in_prompts, value)
        queued = {reply_id for (reply_id,) in self._db.execute("select reply_id from score_queue")}
        turns = {}
        for row in self._db.query(f"select * from prompts where {condition}", [value]):
            expectation, version = expectations.get(row["id"], (Expectation(), 0))
            own = tuple(replies[row["id"]])
            current, originals = {}, {}
            for reply in own:
                computed, overrides = latest_scores(scores[reply.id], version)
                current[reply.id] = computed | overrides
                originals[reply.id] = {metric: computed[metric] for metric in overrides if metric in computed}
            awaiting = tuple(reply.id for reply in own if reply.id in queued)
            turns[row["id"]] = Turn(from_row(Prompt, row), expectation, version, own, current, originals, awaiting)
        return turns

    def _scores(self, of_replies: str, value: str) -> dict[str, list[Score]]:
        scores = defaultdict(list)
        sql = f"select * from scores where reply_id in (select id from replies where {of_replies}) order by position"
        for row in self._db.query(sql, [value]):
            scores[row["reply_id"]].append(from_row(Score, row))
        return scores


def latest_scores(history: Iterable[Score], version: int) -> tuple[dict[str, Score], dict[str, Score]]:
    """By metric: the scorers' latest, and the user's overrides. An override with no value withdraws the last one."""
    valid = [score for score in history if score.expectation_version in (None, version)]
    overrides = {score.metric: score for score in valid if score.scorer == OVERRIDE}
    computed = {score.metric: score for score in valid if score.scorer != OVERRIDE}
    return computed, {metric: score for metric, score in overrides.items() if score.value is not None}
