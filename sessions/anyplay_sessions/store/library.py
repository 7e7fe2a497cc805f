"""Reads and writes dialogues. Every method commits before it returns, unless it is inside `atomic`."""

import os
import sqlite3
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, closing, contextmanager
from pathlib import Path
from typing import TypeVar

import msgspec
from msgspec.structs import replace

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
    Vote,
    digest,
    new_id,
    now,
)
from anyplay_sessions.errors import BadInput, StorageError
from anyplay_sessions.parts import Media, Parts, as_written
from anyplay_sessions.store import erasing, owners, search
from anyplay_sessions.store.answer_cache import AnswerCache
from anyplay_sessions.store.connection import connect, open_database, transaction, up_to_date
from anyplay_sessions.store.files import MediaFiles
from anyplay_sessions.store.records import Records, StoredRecord
from anyplay_sessions.store.rows import from_row, read, to_json, to_row, write, write_run
from anyplay_sessions.store.turns import LazyPath, read_replies, read_scores, read_turns
from anyplay_sessions.wording import encodable

_T = TypeVar("_T")
_OF_SESSIONS = "reply_id in (select id from replies where session_id in (select value from json_each(?)))"


class Library:
    """The stored sessions: a SQLite database and a folder of media.

    Use it from the thread that opened it. Only `sessions` and `files` work from any thread.
    """

    def __init__(self, folder: Path) -> None:
        self.folder = folder.absolute()
        self._path = self.folder / "sessions.db"
        self.read_only = self._path.exists() and not all(os.access(each, os.W_OK) for each in (folder, self._path))
        self._spare = tempfile.TemporaryDirectory() if self.read_only else None
        writable = Path(self._spare.name) if self._spare else self.folder
        self.files = MediaFiles(self.folder, writable)
        self.answers = AnswerCache(writable)
        self._running = writable / "running"
        try:
            self.folder.mkdir(parents=True, exist_ok=True)
            if self.read_only:
                self._path = up_to_date(self._path, writable)
            self.db = open_database(self._path, read_only=self.read_only)  # for the modules of `store`
            self._owner = owners.Owner(self._running)
        except (OSError, sqlite3.DatabaseError) as error:
            raise BadInput(
                f"The library in {self.folder} cannot be opened ({error}). Check its permissions and that its disk "
                "has room, restore it from a copy, or set ANYPLAY_HOME to another folder."
            ) from error
        self.records = Records(self.db)
        self.scratch = self._owner.scratch
        self.recover()

    def close(self) -> None:
        if not self.read_only:
            erasing.purge_if_due(self.db)
        self.db.close()
        self._owner.close()
        if self._spare:
            self._spare.cleanup()

    def atomic(self) -> AbstractContextManager[None]:
        return transaction(self.db)

    def _commit(self, sql: str, values: Sequence[object]) -> None:
        with self.atomic():
            self.db.execute(sql, values)

    @contextmanager
    def snapshot(self) -> Iterator[None]:
        """Reads one state of the library, whatever other processes write meanwhile."""
        try:
            with self.db.atomic():
                yield
        except (sqlite3.DatabaseError, msgspec.DecodeError) as error:
            raise StorageError(f"{self._path} is damaged ({error}). Restore it from a copy.") from error

    def recover(self) -> None:
        """Marks the replies of dead processes as interrupted."""
        for (owner,) in self.db.execute("select distinct owner from replies where owner not null").fetchall():
            if self.read_only or owner == self._owner.id or owners.is_alive(self._running, owner):
                continue
            with self.atomic():
                for reply in read_replies(self.db, "owner = ?", owner):
                    self.save_reply(replace(reply, status=Status.INTERRUPTED))
        owners.remove_dead(self._running)

    # Sessions

    def create_session(self, title: str, setup: Setup) -> Session:
        session = Session(new_id(), title, setup, now(), now())
        self.save_session(session)
        return session

    def save_session(self, session: Session) -> None:
        with self.atomic():
            write(self.db, "sessions", to_row(session), key="id")
            search.index(self.db, session.id, session.id, session.title)

    def find_session(self, session_id: str) -> Session | None:
        rows = read(self.db, "select * from sessions where id = ?", encodable(session_id))
        return from_row(Session, rows[0]) if rows else None

    def session(self, session_id: str) -> Session:
        if not (session := self.find_session(session_id)):
            raise BadInput(f"There is no session “{session_id}”. `anyplay sessions` lists their ids.")
        return session

    def sessions(self, query: str = "", limit: int = -1) -> list[Session]:
        """The sessions that meet every term of the query, newest first."""
        with closing(connect(self._path, read_only=self.read_only)) as db:
            condition, values = search.condition(db, query)
            sql = f"select * from sessions where {condition} order by updated_at desc limit ?"
            return [from_row(Session, row) for row in read(db, sql, *values, limit)]

    def session_ids(self, named: Sequence[str] = (), query: str = "") -> list[str]:
        """The named sessions, which must exist, or else those that meet the query, oldest first."""
        if named:
            return [self.session(key).id for key in dict.fromkeys(named)]
        condition, values = search.condition(self.db, query)
        return [key for (key,) in self.db.execute(f"select id from sessions where {condition} order by rowid", values)]

    def rename(self, session_id: str, title: str) -> None:
        with erasing.purging_old_text(self.db, session_id), self.atomic():
            self.save_session(replace(self.session(session_id), title=title))

    def set_setup(self, session_id: str, setup: Setup) -> None:
        self._commit("update sessions set setup = ? where id = ?", [to_json(setup), session_id])

    def set_binned(self, session_ids: Sequence[str], binned: bool) -> None:
        with self.atomic():
            for key in session_ids:
                self.save_session(replace(self.session(key), deleted_at=now() if binned else None))

    # Candidates

    def save_candidate(self, candidate: Candidate) -> None:
        with erasing.purging_old_text(self.db, candidate.id), self.atomic():
            write(self.db, "candidates", to_row(candidate), key="id")
            words = f"{candidate.name}\n{candidate.labels.get('notes', '')}"
            search.index(self.db, candidate.id, candidate.session_id, words)

    def remove_candidate(self, candidate_id: str) -> None:
        with erasing.purging_old_text(self.db, candidate_id), self.atomic():
            for table, key in (("candidates", "id"), ("sources", "owner_id"), ("search", "source_id")):
                self.db.execute(f"delete from {table} where {key} = ?", [candidate_id])

    def candidates(self, session_id: str) -> list[Candidate]:
        rows = read(self.db, "select * from candidates where session_id = ? order by name, id", session_id)
        return [from_row(Candidate, row) for row in rows]

    def candidates_known_as(self, identity: str, own_id: str = "") -> list[Candidate]:
        rows = read(self.db, "select * from candidates where identity = ? or id = ? order by rowid", identity, own_id)
        return [from_row(Candidate, row) for row in rows]

    def tags(self) -> list[str]:
        sql = "select distinct value from candidates, json_each(labels, '$.tags') order by value limit 50"
        return [str(tag) for (tag,) in self.db.execute(sql)]

    def twins(self, prompt_id: str) -> list[str]:
        """The other sessions that hold the same prompts, up to this one."""
        return [key for (key,) in self.db.execute(search.TWINS.format("?"), [prompt_id])]

    def easy_prompts(self, session_id: str) -> set[str]:
        return {key for (key,) in self.db.execute(search.EASY.format("?"), [session_id])}

    # Prompts

    def add_prompt(self, session_id: str, parent_id: str | None, parts: Parts, mode: str) -> Prompt:
        """The prompt becomes the end of the session's current path."""
        prompt = Prompt(new_id(), session_id, parent_id, parts, mode, now())
        with self.atomic():
            self.save_prompt(prompt)
            sql = "update sessions set head_id = ?, updated_at = ? where id = ?"
            self.db.execute(sql, [prompt.id, prompt.created_at, session_id])
        return prompt

    def save_prompt(self, prompt: Prompt) -> None:
        content = [
            part.file or part.name if isinstance(part, Media) else as_written(part).lower().split()
            for part in prompt.parts
        ]
        with self.atomic():
            before = self.db.execute("select fingerprint from prompts where id = ?", [prompt.parent_id]).fetchone()
            write(self.db, "prompts", to_row(prompt) | {"fingerprint": digest(before, content)}, key="id")
            search.index(self.db, prompt.id, prompt.session_id, search.searchable(prompt.parts))

    def has_prompt(self, prompt_id: str) -> bool:
        """An edit removes the prompts that nothing hangs on."""
        return bool(self.db.execute("select 1 from prompts where id = ?", [prompt_id]).fetchone())

    def newest_after(self, prompt_id: str) -> str:
        """The newest prompt that follows this one on any branch, or nothing."""
        sql = "select id from prompts where parent_id = ? order by created_at desc limit 1"
        return next((str(key) for (key,) in self.db.execute(sql, [prompt_id])), "")

    def go_to(self, prompt_id: str) -> None:
        """Makes the newest branch through that prompt the current path."""
        with self.atomic():
            session_id = self.turn(prompt_id).prompt.session_id
            while child := self.newest_after(prompt_id):
                prompt_id = child
            self.db.execute("update sessions set head_id = ? where id = ?", [prompt_id, session_id])

    def set_expectation(self, prompt_id: str, expectation: Expectation) -> None:
        """Adds a version. Scores against earlier versions stay, but are no longer current."""
        sql = "insert into expectations select ?1, coalesce(max(version), 0) + 1, ?2, ?3 from expectations"
        self._commit(f"{sql} where prompt_id = ?1", [prompt_id, to_json(expectation), now()])

    def turn(self, prompt_id: str) -> Turn:
        try:
            return self.turns([encodable(prompt_id)])[0]
        except KeyError:
            raise BadInput(f"There is no turn “{prompt_id}”. `anyplay show` prints their ids.") from None

    def turns(self, prompt_ids: Sequence[str]) -> list[Turn]:
        with self.snapshot():
            return read_turns(self.db, prompt_ids)

    def path_ids(self, session_id: str, head_id: str | None = None, last: int = -1) -> list[str]:
        """The prompts up to `head_id`, which defaults to the end of the current path; all, or the `last` few."""
        walk = (
            "with recursive line(id, parent_id) as (select id, parent_id from prompts where id = ? union all "
            "select p.id, p.parent_id from prompts p join line on p.id = line.parent_id limit ?) "
            "select group_concat(id, ' ') from line"
        )
        (ids,) = self.db.execute(walk, [head_id or self.session(session_id).head_id, last]).fetchone()
        return list((ids or "").split()[::-1])

    def path(self, session_id: str, head_id: str | None = None) -> list[Turn]:
        return self.turns(self.path_ids(session_id, head_id))

    def lazy_path(self, session_id: str, head_id: str | None = None) -> LazyPath:
        return LazyPath(self.path_ids(session_id, head_id), self.turns)

    # Replies, votes and scores

    def runs(self) -> list[Run]:
        return [msgspec.json.decode(body, type=Run) for (body,) in self.db.execute("select body from runs")]

    def runs_in(self, session_ids: Sequence[str]) -> list[Run]:
        sql = "select distinct run_id from replies where session_id in (select value from json_each(?))"
        used = {key for (key,) in self.db.execute(sql, [to_json(list(session_ids))])}
        return [run for run in self.runs() if run.id in used]

    def players(self, prompt_ids: Sequence[str], *, in_earnest: bool = False) -> dict[str, list[Run]]:
        """The runs that have replied to each prompt. A reply `in_earnest` was reached, and not cut off while empty."""
        runs, found = {run.id: run for run in self.runs()}, {key: list[Run]() for key in prompt_ids}
        sql = "select distinct prompt_id, run_id from replies where prompt_id in (select value from json_each(?))"
        if in_earnest:
            sql += " and not unreached and (parts != '[]' or status not in ('stopped', 'interrupted'))"
        for prompt_id, run_id in self.db.execute(sql, [to_json(list(prompt_ids))]):
            found[prompt_id] += [runs[run_id]] if run_id in runs else []
        return found

    def save_reply(self, reply: Reply, record: Record | StoredRecord | None = None) -> None:
        running = reply.status is Status.RUNNING
        row = to_row(reply) | {"run_id": reply.run.id, "owner": self._owner.id if running else None}
        del row["run"]
        with self.atomic():
            write_run(self.db, reply.run)
            write(self.db, "replies", row, key="id")
            if record is not None:
                self.records.write(reply, record)
            if not running:
                search.index(self.db, reply.id, reply.session_id, search.searchable(reply.parts))

    def reply(self, reply_id: str) -> Reply:
        for reply in read_replies(self.db, "id = ?", encodable(reply_id)):
            return reply
        raise BadInput(f"There is no reply “{reply_id}”. `anyplay show` prints their ids.")

    def record(self, reply_id: str, *, with_given: bool = True) -> Record:
        """Without what was given it is quicker to read."""
        return self.records.read(reply_id, with_given=with_given)

    def remove_unreached(self, reply: Reply) -> None:
        """Leaves the turn as if it had not been tried."""
        with self.atomic():
            for table, key in (("records", "reply_id"), ("search", "source_id"), ("replies", "id")):
                self.db.execute(f"delete from {table} where {key} = ?", [reply.id])
            unused = "not exists (select 1 from replies where run_id = ?1)"
            self.db.execute(f"delete from runs where id = ?1 and {unused}", [reply.run.id])

    def choose_reply(self, reply_id: str) -> None:
        """Among its retries, this one counts from now on."""
        self._commit("update replies set chosen_at = ? where id = ?", [now(), reply_id])

    def save_vote(self, vote: Vote) -> None:
        """In place of an earlier one on the same pair."""
        with self.atomic():
            self.withdraw_votes([vote.a, vote.b])
            write(self.db, "votes", to_row(vote))

    def withdraw_votes(self, reply_ids: Sequence[str]) -> None:
        among = "in (select value from json_each(?1))"
        self._commit(f"delete from votes where a {among} and b {among}", [to_json(list(reply_ids))])

    def votes(self) -> list[tuple[str, str, str, Vote]]:
        """Every vote, after its session and the runs of its two replies."""
        sql = (
            "select v.*, x.session_id, x.run_id as run_a, y.run_id as run_b from votes v "
            "join replies x on x.id = v.a join replies y on y.id = v.b"
        )
        return [(row["session_id"], row["run_a"], row["run_b"], from_row(Vote, row)) for row in read(self.db, sql)]

    def add_scores(self, reply_id: str, scores: Iterable[Score]) -> None:
        with self.atomic():
            for score in scores:
                write(self.db, "scores", to_row(score) | {"reply_id": reply_id, "created_at": now()})

    def score_history(self, session_id: str) -> dict[str, list[Score]]:
        """Every score of the session's replies, oldest first, by reply id."""
        return read_scores(self.db, "session_id = ?", session_id)

    def judges(self, session_ids: Sequence[str]) -> list[str]:
        sql = f"select distinct judge from scores where judge != '' and {_OF_SESSIONS} order by judge"
        return [judge for (judge,) in self.db.execute(sql, [to_json(list(session_ids))])]

    def methods(self, session_ids: Sequence[str]) -> list[tuple[str, str]]:
        """Each judge with each method of its current scores, the last used first."""
        sql = (
            "select judge, method from (select judge, method, max(position) as last from scores "
            f"where judge != '' and scorer != '{OVERRIDE}' and {_OF_SESSIONS} "
            "group by reply_id, judge, metric) group by judge, method order by judge, max(last) desc"
        )
        return self.db.execute(sql, [to_json(list(session_ids))]).fetchall()

    def queue_scoring(self, reply_id: str, judge: str) -> None:
        with self.atomic():
            self.db.execute("delete from score_queue where reply_id = ?", [reply_id])
            write(self.db, "score_queue", {"reply_id": reply_id, "judge": judge, "owner": self._owner.id})

    def score_queue(self) -> dict[str, str]:
        """The judge of each reply in this process's queue. The newest is first, as that is the one in sight."""
        sql = "select reply_id, judge from score_queue where owner = ? order by position desc"
        return dict(self.db.execute(sql, [self._owner.id]).fetchall())

    def waiting_for_scores(self) -> int:
        return int(self.db.execute("select count(*) from score_queue where owner = ?", [self._owner.id]).fetchone()[0])

    def finish_scoring(self, reply_id: str) -> None:
        self._commit("delete from score_queue where reply_id = ? and owner = ?", [reply_id, self._owner.id])

    def adopt_scoring(self) -> None:
        """Takes over what ended processes had queued."""
        for (owner,) in self.db.execute("select distinct owner from score_queue").fetchall():
            if not self.read_only and not owners.is_alive(self._running, owner):
                self._commit("update score_queue set owner = ? where owner = ?", [self._owner.id, owner])

    # What the window restores

    def remember(self, key: str, value: object) -> None:
        if self.read_only:
            return
        with self.atomic():
            write(self.db, "state", {"key": key, "value": to_json(value)}, key="key")

    def recall(self, key: str, kind: type[_T], default: _T) -> _T:
        row = self.db.execute("select value from state where key = ?", [key]).fetchone()
        return msgspec.json.decode(row[0], type=kind) if row else default
