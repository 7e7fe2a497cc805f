import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

from anyplay_sessions.dialogue import Expectation, Reply, Run, Sampling, Score, Setup, Status, new_id, now
from anyplay_sessions.errors import BadInput, StorageError
from anyplay_sessions.parts import Code, Damaged, Facts, Media, Modality, Reasoning, Text
from anyplay_sessions.store import schema
from anyplay_sessions.store.library import Library

shared_library = settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=50)
modalities = st.sampled_from(Modality)
parts = st.lists(
    st.builds(Text, st.text())
    | st.builds(Reasoning, st.text(), st.text())
    | st.builds(Code, st.text(), st.text())
    | st.builds(Damaged, modalities, st.text())
    | st.builds(
        Media,
        modalities,
        st.just("0" * 64 + ".png"),
        st.text(),
        st.integers(1, 10**9),
        st.just(Facts(3, 4)),
        state=st.text(),
    ),
    max_size=4,
).map(tuple)


def add_turn(library, text="Hello", session=None, **reply):
    session = library.session(session.id) if session else library.create_session("Untitled", Setup())
    prompt = library.add_prompt(session.id, session.head_id, (Text(text),), "auto")
    reply = Reply(new_id(), session.id, prompt.id, Run("m"), "auto", 1, now(), **{"status": Status.COMPLETE} | reply)
    library.save_reply(reply)
    return session, reply


@shared_library
@given(parts, parts, st.none() | st.dictionaries(modalities, st.integers(0, 9)), st.text())
def test_what_is_stored_comes_back_equal(library, asked, answered, wanted, words):
    session = library.create_session(words, Setup((words,), words, Sampling(0.0), 0))
    prompt = library.add_prompt(session.id, None, asked, "image")
    expectation = Expectation(wanted, answered, points=(words,))
    library.set_expectation(prompt.id, expectation)
    run = Run(words, options={"dtype": words}, seed=0)
    reply = Reply(new_id(), session.id, prompt.id, run, "auto", 3, now(), Status.FAILED, answered, words, (words,))
    library.save_reply(reply)
    (turn,) = library.path(session.id)
    assert (turn.prompt, turn.expectation, turn.replies) == (prompt, expectation, (reply,))
    assert library.session(session.id).setup == session.setup


@shared_library
@given(st.text(alphabet="ab\"'*%_-()^:; \0\\"))
def test_no_query_is_a_syntax_error(library, query):
    session, _ = add_turn(library, f"before {query} after")
    assert session.id in [found.id for found in library.sessions(query)]


def test_search_needs_every_word_somewhere_in_the_session(library):
    cats, _ = add_turn(library, "一只猫在睡觉 by the ÉCOLE", parts=(Text("It's a tabby, 100% sure"),))
    dogs, _ = add_turn(library, "A dog by the door")
    library.rename(dogs.id, "Kennel")

    def found(query):
        return [session.id for session in library.sessions(query)]

    assert found("") == found("the") == [dogs.id, cats.id]
    assert found("猫") == found("在睡觉") == found("école TABBY") == found("it's") == found("%") == [cats.id]
    assert found("kennel") == [dogs.id]
    assert found("tabby dog") == found("dog OR tabby") == []


def test_a_branch_leaves_the_old_path_readable(library):
    session, first = add_turn(library, "one")
    _, second = add_turn(library, "two", session)
    library.add_prompt(session.id, first.prompt_id, (Text("other"),), "auto")
    assert [turn.prompt.parts[0].text for turn in library.path(session.id)] == ["one", "other"]
    assert [turn.prompt.parts[0].text for turn in library.path(session.id, second.prompt_id)] == ["one", "two"]


def test_current_scores_follow_the_expectation_and_prefer_an_override(library):
    _, reply = add_turn(library)
    library.set_expectation(reply.prompt_id, Expectation(answer="A"))
    library.add_scores(
        reply.id, [Score("mcq", 0.5, "user", 1), Score("mcq", 0.0, "choice/1", 1), Score("gq", None, "x")]
    )
    assert {name: s.value for name, s in library.turn(reply.prompt_id).scores[reply.id].items()} == {
        "mcq": 0.5,
        "gq": None,
    }
    library.set_expectation(reply.prompt_id, Expectation())
    assert list(library.turn(reply.prompt_id).scores[reply.id]) == ["gq"]


def test_a_run_is_identified_by_all_that_defines_it():
    run = Run("m", options={"a": 1, "b": 2})
    assert run.id == Run("m", options={"b": 2, "a": 1}).id
    others = [replace(run, seed=0), replace(run, sampling=Sampling(0.0)), replace(run, revision="r"), Run("m")]
    assert len({run.id, *(other.id for other in others)}) == 5


def test_recovery_touches_only_the_work_of_a_dead_owner(home):
    first = Library(home)
    _, reply = add_turn(first, status=Status.RUNNING, parts=(Text("Half"),))
    with closing(Library(home)) as second:
        assert second.turn(reply.prompt_id).replies == (reply,)
        first.close()
        second.recover()
        assert second.turn(reply.prompt_id).replies == (replace(reply, status=Status.INTERRUPTED),)
        assert len(second.sessions("Half")) == 1


def test_a_failed_transaction_leaves_nothing(library):
    with pytest.raises(ZeroDivisionError), library.atomic():
        add_turn(library)
        raise ZeroDivisionError
    assert library.sessions() == []


def test_a_full_disk_is_named_and_loses_nothing(library):
    session, _ = add_turn(library)
    library.db.execute("pragma max_page_count = 1")
    with pytest.raises(StorageError, match="full"):
        add_turn(library, "word " * 100_000, session)
    assert len(library.path(session.id)) == 1


def test_processes_can_create_and_write_one_library_at_once(home):
    code = (
        "import sys, pathlib; from anyplay_sessions.store.library import *\n"
        "library = Library(pathlib.Path(sys.argv[1]))\n"
        "for _ in range(40):\n"
        "    with library.atomic(): library.session(library.create_session('t', Setup()).id)"
    )
    writers = [subprocess.Popen([sys.executable, "-c", code, home]) for _ in range(4)]
    assert [writer.wait() for writer in writers] == [0] * 4
    with closing(Library(home)) as library:
        assert len(library.sessions()) == 160
        assert library.db.journal_mode == "wal"


def snapshot(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


@pytest.mark.parametrize(
    ("sql", "message"),
    [("pragma user_version = 99", "newer Anyplay"), ("pragma application_id = 0", "another program")],
)
def test_a_database_that_is_not_ours_to_open_is_refused_untouched(home, sql, message):
    Library(home).close()
    with closing(sqlite3.connect(home / "sessions.db")) as connection:
        connection.execute(sql)
    before = snapshot(home)
    with pytest.raises(BadInput, match=message):
        Library(home)
    assert snapshot(home) == before


def test_a_file_that_is_no_database_is_refused(home):
    home.mkdir()
    (home / "sessions.db").write_text("These are my notes. " * 50)
    with pytest.raises(BadInput, match="cannot be opened"):
        Library(home)


def test_a_migration_is_applied_whole_or_not_at_all(home, monkeypatch):
    with closing(Library(home)) as library:
        session, _ = add_turn(library)
    released = schema.MIGRATIONS

    def add_column(db):
        db.execute("alter table sessions add column colour text")

    def fail_halfway(db):
        add_column(db)
        raise ZeroDivisionError

    monkeypatch.setattr(schema, "MIGRATIONS", [*released, fail_halfway])
    with pytest.raises(ZeroDivisionError):
        Library(home)
    monkeypatch.setattr(schema, "MIGRATIONS", [*released, add_column])
    with closing(Library(home)) as library:
        assert "colour" in library.db["sessions"].columns_dict
        assert len(library.path(session.id)) == 1
