"""Each result is filed under its own run, and only models that the user chose are used."""

import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec import json as typed_json
from msgspec.structs import replace

from anyplay.engine.replay import Replay, ReplayPlan
from anyplay_sessions.dialogue import Run, Sampling, Status
from anyplay_sessions.store.library import Library
from support.driving import play, run, run_json
from support.servers import chatting, serving

FORMAT_1 = Path(__file__).with_name("released") / "format-1"


@given(st.none() | st.integers(0, 2), st.none() | st.integers(1, 9))
def test_equal_runs_have_one_id(temperature, tokens):
    run = Run("m", sampling=Sampling(temperature, None, tokens))
    as_float = Run("m", sampling=Sampling(temperature if temperature is None else float(temperature), None, tokens))
    assert run.id == as_float.id == typed_json.decode(typed_json.encode(run), type=Run).id
    assert (run.id == Run("m").id) == (run == Run("m"))


async def test_a_chat_and_its_replay_are_one_run(engine, library):
    await play(engine, "say One")
    await play(engine, "say Two", model="scripted:other")
    assert (await Replay(engine, [], ReplayPlan("scripted:all")).run()).counts == {"skipped": 1, "complete": 1}
    assert len(library.runs()) == 2


async def test_a_replay_plays_again_what_was_answered_under_another_system_prompt(engine, library):
    first = await play(engine, "recite", system_prompt="Old")
    library.set_setup(first.session_id, replace(library.session(first.session_id).setup, system_prompt="New"))
    assert (await Replay(engine, [], ReplayPlan("scripted:all")).run()).counts == {"complete": 1}
    (reply,) = library.turn(first.prompt_id).counted().values()
    assert library.record(reply.id).system_prompt == "New"


async def test_a_run_follows_the_model_behind_a_name_and_not_how_it_is_reached(engine, library):
    with serving(chatting(lambda *_: "B")) as server:
        for served, options in (("one", {}), ("one", {"timeout": 5, "api_key_env": "PATH"}), ("two", {})):
            engine.configure(
                replace(engine.config, models={"lab": {"model": f"openai:{server.url}#{served}", **options}})
            )
            await play(engine, "Hi", model="lab")
    assert [run.options for run in library.runs()] == [{"served_model": "one"}, {"served_model": "two"}]


def test_twins_of_format_1_become_one_run_and_fixed_histories_follow(home):
    shutil.copytree(FORMAT_1, home)
    twins = {"a" * 12: {"model": "twin"}, "b" * 12: {"model": "twin", "sampling": {}, "options": {"timeout": 9}}}
    twins["c" * 12] = {"model": "follower", "history": "b" * 12}
    with closing(sqlite3.connect(home / "sessions.db")) as db, db:
        ids = [key for (key,) in db.execute("select id from replies limit 3")]
        for reply_id, (key, body) in zip(ids, twins.items(), strict=True):
            db.execute("insert into runs values (?, ?, ?)", [key, body["model"], json.dumps(body)])
            db.execute("update replies set run_id = ? where id = ?", [key, reply_id])
    with closing(Library(home)) as library:
        assert [library.reply(key).run for key in ids] == [
            Run("twin"),
            Run("twin"),
            Run("follower", history=Run("twin").id),
        ]
        stored = [key for (key,) in library.db.execute("select id from runs")]
        assert sorted(stored) == sorted(each.id for each in library.runs())


def test_a_read_only_library_of_format_1_opens_and_stays_as_it_is(home, monkeypatch):
    shutil.copytree(FORMAT_1, home)
    monkeypatch.setattr("os.access", lambda *_: False)  # root may write anywhere
    with closing(Library(home)) as library:
        assert library.read_only
        assert [turn.replies for session in library.sessions("étoile") for turn in library.path(session.id)]
    assert (home / "sessions.db").read_bytes() == (FORMAT_1 / "sessions.db").read_bytes()


@pytest.mark.usefixtures("no_judge")
@pytest.mark.slow
def test_an_imported_session_uses_no_model_until_it_is_chosen_here(tmp_path, monkeypatch):
    with serving(chatting(lambda *_: "B")) as server:
        model = f"openai:{server.url}#m"
        session = run_json("chat", "--model", model, "Hi")
        run("export", "--format", "anyplay", "--out", tmp_path / "out")
        monkeypatch.setenv("ANYPLAY_HOME", str(tmp_path / "other"))
        run("import", tmp_path / "out")
        go_on = ("chat", "--judge", "none", "--session", session["id"], "More")
        for command in (go_on, ("retry", "--judge", "none", session["turns"][0]["replies"][0]["id"])):
            assert "not chosen here" in run(*command, status=2).stderr
        assert len(server.requests) == 1
        run(*go_on, "--model", model)
        assert run_json(*go_on)["turns"][-1]["replies"][0]["status"] == Status.COMPLETE


@pytest.mark.slow
def test_a_chat_with_real_weights_goes_on_in_a_library_of_format_1(home, tmp_path):
    shutil.copytree(FORMAT_1, home)
    key = json.loads((FORMAT_1 / "sessions.jsonl").read_text().partition("\n")[0])["session"]["id"]
    options = ("--model", "smolvlm", "--judge", "none", "--max-tokens", 4, "--want", "text=1")
    turns = run_json("chat", "--session", key, *options, "Say hello.")["turns"]
    assert len(turns) > 1
    assert turns[-1]["replies"][-1]["scores"]["sts"] == 1
    run("export", key, "--format", "anyplay", "--out", tmp_path / "out")
    assert run_json("import", tmp_path / "out")["new_replies"] == 0


@pytest.mark.slow
def test_workers_fetch_no_kernel_code_unless_the_user_asks(no_judge, monkeypatch):
    def setting():
        return run_json("chat", "--model", "scripted:all", "env USE_HUB_KERNELS")["turns"][0]["replies"][0]["parts"]

    monkeypatch.delenv("USE_HUB_KERNELS", raising=False)
    assert setting()[0]["text"] == "NO"
    monkeypatch.setenv("USE_HUB_KERNELS", "YES")
    assert setting()[0]["text"] == "YES"
