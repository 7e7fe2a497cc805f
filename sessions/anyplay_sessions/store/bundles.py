"""A session with all that belongs to it, as one value: what lossless exports hold and importers build."""

from collections.abc import Collection

import msgspec
from msgspec.structs import replace

from anyplay_sessions.dialogue import Candidate, Expectation, Prompt, Reply, Score, Session, Status, Vote
from anyplay_sessions.errors import BadInput
from anyplay_sessions.parts import Media, Parts, StoredName, Value, stored_names
from anyplay_sessions.store.library import Library
from anyplay_sessions.store.records import StoredRecord, without
from anyplay_sessions.store.rows import from_row, read, to_json, to_row, write
from anyplay_sessions.store.turns import read_replies

_OF_PROMPTS = "prompt_id in (select id from prompts where session_id = ?)"
_OF_REPLIES = "reply_id in (select id from replies where session_id = ?)"


class ImportedRecord(Value, frozen=True):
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


class ScoreRow(Value, frozen=True):
    reply_id: str
    score: Score
    created_at: str


class Bundle(Value, frozen=True):
    """All the rows of one session."""

    session: Session
    prompts: list[Prompt] = []
    expectations: list[Version] = []
    candidates: list[Candidate] = []
    replies: list[tuple[Reply, StoredRecord]] = []
    scores: list[ScoreRow] = []
    votes: list[Vote] = []
    sources: dict[str, ImportedRecord] = {}

    def owned(self) -> list[Prompt | Candidate | Reply]:
        return [*self.prompts, *self.candidates, *(reply for reply, _ in self.replies)]

    def files(self) -> set[str]:
        messages = [prompt.parts for prompt in self.prompts] + [each.body.reference for each in self.expectations]
        messages += [parts for r, _ in self.replies for parts in (r.parts, *(step.parts for step in r.trace))]
        imported = {name for source in self.sources.values() for name in source.files.values() if name}
        return imported.union(*map(stored_names, messages))


def missing_count(parts: Parts) -> int:
    """How many of the files could not be had when they were imported."""
    return sum(isinstance(part, Media) and bool(part.missing) for part in parts)


def sources(library: Library, session_id: str) -> dict[str, ImportedRecord]:
    """By the id of the candidate, prompt or reply."""
    rows = read(library.db, "select * from sources where session_id = ?", session_id)
    return {row["owner_id"]: msgspec.json.decode(row["body"], type=ImportedRecord) for row in rows}


def imported_ids(library: Library, kind: str) -> set[int]:
    """The `id` of every record imported in that format, as a number."""
    sql = (
        "select cast(json_extract(record, '$.id') as integer) "
        "from (select json_extract(body, '$.record') as record from sources "
        "where json_extract(body, '$.format') = ?) where json_valid(record)"
    )
    return {value for (value,) in library.db.execute(sql, [kind])}


def save_source(library: Library, session_id: str, owner_id: str, source: ImportedRecord) -> None:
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
            [(reply, library.records.stored(reply.id)) for reply in read_replies(db, "session_id = ?", session_id)],
            [ScoreRow(row["reply_id"], from_row(Score, row), row["created_at"]) for row in scores],
            [from_row(Vote, row) for row in votes],
            sources(library, session_id),
        )


def without_runs(bundle: Bundle, run_ids: Collection[str]) -> Bundle:
    """The session as if those runs had not played it."""
    gone = {reply.id for reply, _ in bundle.replies if reply.run.id in run_ids}
    return replace(
        bundle,
        replies=without(bundle.replies, gone),
        scores=[row for row in bundle.scores if row.reply_id not in gone],
        votes=[vote for vote in bundle.votes if vote.a not in gone and vote.b not in gone],
        sources={key: source for key, source in bundle.sources.items() if key not in gone},
    )


def add(library: Library, new: Bundle) -> None:
    """Stores a session that the library has not got."""
    with library.atomic():
        library.save_session(replace(new.session, head_id=None))
        add_rows(library, new, set())
        for version in new.expectations:
            add_version(library, version)
        for entry in new.scores:
            add_score(library, entry)
        for vote in new.votes:
            write(library.db, "votes", to_row(vote))
        for owner_id, source in new.sources.items():
            save_source(library, new.session.id, owner_id, source)
        library.db.execute("update sessions set head_id = ? where id = ?", [new.session.head_id, new.session.id])


def add_rows(library: Library, new: Bundle, known_ids: set[str]) -> None:
    """Stores the prompts, candidates and replies that are not among the known ones."""
    for prompt in (each for each in new.prompts if each.id not in known_ids):
        _require_unused(library, "prompts", prompt.id)
        library.save_prompt(prompt)
    for candidate in (each for each in new.candidates if each.id not in known_ids):
        _require_unused(library, "candidates", candidate.id)
        library.save_candidate(candidate)
    for reply, record in (each for each in new.replies if each[0].id not in known_ids):
        _require_unused(library, "replies", reply.id)
        ended = replace(reply, status=Status.INTERRUPTED) if reply.status is Status.RUNNING else reply
        library.save_reply(ended, record)


def add_version(library: Library, version: Version) -> None:
    write(library.db, "expectations", to_row(version) | {"body": to_json(version.body)})


def add_score(library: Library, entry: ScoreRow) -> None:
    write(library.db, "scores", to_row(entry.score) | {"reply_id": entry.reply_id, "created_at": entry.created_at})


def _require_unused(library: Library, table: str, key: str) -> None:
    if read(library.db, f"select 1 from {table} where id = ?", key):
        raise BadInput(f"Its id {key} belongs to another session here. Import it into another library.")
