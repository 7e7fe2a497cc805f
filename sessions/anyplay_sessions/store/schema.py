"""The database's versions. `PRAGMA user_version` counts the migrations that were applied."""

from collections.abc import Callable

from sqlite_utils import Database

from anyplay_sessions.store import format_1

APPLICATION_ID = 0x416E7950  # "AnyP"


def _first_version(db: Database) -> None:
    db.executescript("""
        create table sessions (
            id text primary key,
            title text not null,
            setup text not null,
            head_id text references prompts(id),
            created_at text not null,
            updated_at text not null,
            deleted_at text
        );
        create index sessions_by_head on sessions(head_id);
        create index sessions_by_time on sessions(updated_at);

        create table prompts (
            id text primary key,
            session_id text not null references sessions(id),
            parent_id text references prompts(id),
            parts text not null,
            mode text not null,
            fingerprint text not null,  -- of its content and that of all prompts before it
            created_at text not null
        );
        create index prompts_by_session on prompts(session_id, parent_id, id);
        create index prompts_by_parent on prompts(parent_id);
        create index prompts_by_fingerprint on prompts(fingerprint);

        create table expectations (
            prompt_id text not null references prompts(id),
            version integer not null,
            body text not null,
            created_at text not null,
            primary key (prompt_id, version)
        );

        create table candidates (
            id text primary key,
            session_id text not null references sessions(id),
            name text not null,
            head_id text not null references prompts(id),
            system_prompt text not null,
            labels text not null,
            identity text not null
        );
        create index candidates_by_head on candidates(head_id);
        create index candidates_by_identity on candidates(identity);
        create index candidates_by_session on candidates(session_id);

        create table runs (id text primary key, model text not null, body text not null);

        create table replies (
            position integer primary key,
            id text not null unique,
            session_id text not null references sessions(id),
            prompt_id text not null references prompts(id),
            run_id text not null references runs(id),
            mode text not null,
            seed integer not null,
            status text not null,
            parts text not null,
            error text,
            notices text not null,
            timings text not null,
            trace text not null,
            chosen_at text not null,
            unreached integer not null,
            owner text,
            created_at text not null
        );
        create index replies_by_session on replies(session_id);
        create index replies_by_prompt on replies(prompt_id);
        create index replies_running on replies(owner) where owner is not null;

        create table records (reply_id text primary key references replies(id), body text not null);

        create table scores (
            position integer primary key,
            reply_id text not null references replies(id),
            metric text not null,
            value real check (value between 0 and 1),
            scorer text not null,
            expectation_version integer,
            why_none text not null,
            judge text not null,
            explanation text not null,
            raw text not null,
            items text not null,
            marks text not null,
            created_at text not null
        );
        create index scores_by_reply on scores(reply_id);

        create table score_queue (
            position integer primary key,
            reply_id text not null unique references replies(id),
            judge text not null,
            owner text not null
        );
        create index score_queue_by_owner on score_queue(owner);

        create table votes (
            prompt_id text not null references prompts(id),
            a text not null references replies(id),
            b text not null references replies(id),
            outcome text not null,
            blind integer not null,
            created_at text not null,
            primary key (a, b)
        );
        create index votes_by_prompt on votes(prompt_id);
        create index votes_by_b on votes(b);

        -- The imported record behind a candidate, a prompt or a reply.
        create table sources (
            owner_id text primary key,
            session_id text not null references sessions(id),
            body text not null
        );
        create index sources_by_session on sources(session_id);

        create table state (key text primary key, value text not null);

        -- The explicit key keeps the full-text index valid across VACUUM, which renumbers hidden ones.
        create table search (
            position integer primary key,
            source_id text not null unique,
            session_id text not null references sessions(id),
            text text not null  -- in lower case
        );
        create index search_by_session on search(session_id);
    """)
    # Trigrams find words inside Chinese and Japanese text, which has no spaces.
    db.table("search").enable_fts(["text"], create_triggers=True, tokenize="trigram")
    db.execute(f"pragma application_id = {APPLICATION_ID}")


MIGRATIONS: list[Callable[[Database], None]] = [_first_version, format_1.upgrade_library]
