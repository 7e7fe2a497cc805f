"""A session with all that belongs to it, as one value: what lossless exports hold and importers build."""

from collections.abc import Iterator

import msgspec
from msgspec.structs import replace

from anyplay_sessions.dialogue import Candidate, Expectation, Prompt, Record, Reply, Score, Session, Status, Vote
from anyplay_sessions.errors import BadInput
from anyplay_sessions.parts import StoredName, Value, stored_names
from anyplay_sessions.store.library import Library
from anyplay_sessions.store.rows import from_row, read, to_json, to_row, write
from anyplay_sessions.store.turns import read_replies

_OF_PROMPTS = "prompt_id in (select id from prompts where session_id = ?)"
_OF_REPLIES = "reply_id in (select id from replies where session_id = ?)"


class Source(Value, frozen=True):
    """An imported record, kept so that it can be written back as it came."""

    format: str
    record: str  # JSON
    expectation: Expectation = Expectation()  # what a prompt's record was read as
    files: dict[str, StoredName] = {}


class Version(Value, frozen=True):
    prompt_id: str
    version: int
    body: Expectation
    created_at: str


class Scored(Value, frozen=True):
    reply_id: str
    score: Score
    created_at: str


class Bundle(Value, frozen=True):
    session: Session
    prompts: list[Prompt] = []
    expectations: list[Version] = []
    candidates: list[Candidate] = []
    replies: list[tuple[Reply, Record]] = []
    scores: list[Scored] = []
    votes: list[Vote] = []
    sources: dict[str, Source] = {}

    def owned(self) -> list[Prompt | Candidate | Reply]:
        return [*self.prompts, *self.candidates, *(reply for reply, _ in self.replies)]

    def files(self) -> set[str]:
        def names() -> Iterator[list[str]]:
            yield from (stored_names(prompt.parts) for prompt in self.prompts)
            yield from (stored_names(version.body.reference) for version in self.expectations)
            yield from (list(source.files.values()) for source in self.sources.values())
            for reply, _ in self.replies:
                yield from map(stored_names, (reply.parts, *(step.parts for step in reply.trace)))

        return {name for some in names() for name in some if name}


def sources(library: Library, session_id: str) -> dict[str, Source]:
    """By the id of the candidate, prompt or reply."""
    rows = read(library.db, "select * from sources where session_id = ?", session_id)
    return {row["owner_id"]: msgspec.json.decode(row["body"], type=Source) for row in rows}


def imported_ids(library: Library, kind: str) -> set[int]:
    """The `id` of every record imported in that format, as a number."""
    sql = (
        "select cast(json_extract(record, '$.id') as integer) "
        "from (select json_extract(body, '$.record') as record from sources "
        "where json_extract(body, '$.format') = ?) where json_valid(record)"
    )
    return {value for (value,) in library.db.execute(sql, [kind])}


def save_source(library: Library, session_id: str, owner_id: str, source: Source) -> None:
    with library.atomic():
        row = {"owner_id": owner_id, "session_id": session_id, "body": to_json(source)}
        write(library.db, "sources", row, key="owner_id")


def bundle_of(library: Library, session_id: str) -> Bundle:
    db = library.db
    with library.snapshot():
        prompts = read(db, "select * from prompts where session_id = ? order by rowid", session_id)
        versions = read(db, f"select * from expectations where {_OF_PROMPTS} order by prompt_id, version", session_id)
        scores = read(db, f"select * from scores where {_OF_REPLIES} order by position", session_id)
        votes = read(db, f"select * from votes where {_OF_PROMPTS} order by a, b", session_id)
        return Bundle(
            library.session(session_id),
            [from_row(Prompt, row) for row in prompts],
            [from_row(Version, row | {"body": msgspec.json.decode(row["body"])}) for row in versions],
            library.candidates(session_id),
            [(reply, library.record(reply.id)) for reply in read_replies(db, "session_id = ?", session_id)],
            [Scored(row["reply_id"], from_row(Score, row), row["created_at"]) for row in scores],
            [from_row(Vote, row) for row in votes],
            sources(library, session_id),
        )


def merge(library: Library, new: Bundle) -> None:
    """Adds what the library has not got. What it has stays as it is."""
    db, key = library.db, new.session.id
    with library.atomic():
        known = library.find_session(key)
        old = bundle_of(library, key) if known else Bundle(new.session)
        versions = {(each.prompt_id, each.version): each.body for each in old.expectations}
        if any(versions.get((each.prompt_id, each.version), each.body) != each.body for each in new.expectations):
            raise BadInput("An expectation of it was edited both here and there. Import it into another library.")
        ids = {each.id for each in old.owned()}
        library.save_session(known or replace(new.session, head_id=None))
        for prompt in (each for each in new.prompts if each.id not in ids):
            _require_unused(library, "prompts", prompt.id)
            library.save_prompt(prompt)
        for each in new.expectations:
            if (each.prompt_id, each.version) not in versions:
                write(db, "expectations", to_row(each) | {"body": to_json(each.body)})
        for candidate in (each for each in new.candidates if each.id not in ids):
            _require_unused(library, "candidates", candidate.id)
            library.save_candidate(candidate)
        for reply, record in (each for each in new.replies if each[0].id not in ids):
            _require_unused(library, "replies", reply.id)
            ended = replace(reply, status=Status.INTERRUPTED) if reply.status is Status.RUNNING else reply
            library.save_reply(ended, record)
        scored = set(map(to_json, old.scores))
        for entry in (each for each in new.scores if to_json(each) not in scored):
            write(db, "scores", to_row(entry.score) | {"reply_id": entry.reply_id, "created_at": entry.created_at})
        voted = [{vote.a, vote.b} for vote in old.votes]
        for vote in (each for each in new.votes if {each.a, each.b} not in voted):
            library.save_vote(vote)
        for owner_id in new.sources.keys() - old.sources.keys():
            save_source(library, key, owner_id, new.sources[owner_id])
        if not known or new.session.updated_at > known.updated_at:
            kept = known or new.session
            library.save_session(replace(kept, head_id=new.session.head_id, updated_at=new.session.updated_at))


def _require_unused(library: Library, table: str, key: str) -> None:
    if read(library.db, f"select 1 from {table} where id = ?", key):
        raise BadInput(f"Its id {key} belongs to another session here. Import it into another library.")
