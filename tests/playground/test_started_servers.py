"""Servers that Anyplay starts by a command in config.toml."""

import json
import shlex
import signal
import subprocess
import sys
from pathlib import Path

import psutil
import pytest
from msgspec.structs import replace

from anyplay_sessions.dialogue import Status
from anyplay_sessions.errors import BadInput
from anyplay_sessions.parts import text_of
from support.driving import PROGRAM, finished, is_gone, play, run, run_json, start, until, wait_until
from support.servers import free_port, serving

TOY = str(Path(__file__).parents[1] / "support" / "toy_server.py")


def table(name, *traits, scheme="imug", port=None, **options):
    port = port or free_port()
    model = f"imug:http://127.0.0.1:{port}/infer" if scheme == "imug" else f"openai:http://127.0.0.1:{port}/v1#m"
    return {"model": model, "command": [sys.executable, "-S", TOY, str(port), name, *traits], **options}


def configure(engine, **tables):
    engine.configure(replace(engine.config, models=tables))


def write_config(home, name, table):
    home.mkdir(exist_ok=True)
    lines = [f"{key} = {json.dumps(value)}" for key, value in table.items()]
    (home / "config.toml").write_text("\n".join(['judge = "none"', f"[models.{name}]", *lines]))


async def ask(engine, model):
    """The name of the server that answered, and its processes."""
    reply = await play(engine, "Hi", model=model)
    assert reply.error is None
    name, *pids = text_of(reply.parts).split()
    return name, [int(pid) for pid in pids]


def was_asked(home, name):
    return (log := home / f"logs/{name}.log").exists() and "asked" in log.read_text()


@pytest.mark.parametrize("scheme", ["imug", "openai"])
async def test_a_server_is_started_once_waited_for_logged_and_ended(engine, home, scheme):
    configure(engine, one=table("one", "loads", "detaches", scheme=scheme))
    name, pids = await ask(engine, "one")
    assert name == "one"
    assert await ask(engine, "one") == (name, pids)
    assert was_asked(home, "one")
    await engine.pool.unload_idle()
    assert all(map(is_gone, pids))


async def test_a_command_in_one_string_is_the_shells(engine):
    own = table("$GREETING")
    configure(engine, one=own | {"command": f"GREETING=hello; {shlex.join(own['command'][:-1])} $GREETING"})
    assert (await ask(engine, "one"))[0] == "hello"


async def test_two_servers_take_turns_even_on_one_port_and_in_one_turn(engine):
    port = free_port()
    configure(engine, one=table("one", port=port), two=table("two", port=port))
    turns = [start(engine, "Hi", model=name) for name in ("one", "two")]
    assert [text_of((await finished(engine, turn)).parts).split()[0] for turn in turns] == ["one", "two"]
    assert len(engine.pool.loaded_names()) == 1


async def test_a_server_that_fits_alongside_stays(engine):
    configure(engine, one=table("one", alongside=True), two=table("two"))
    for name in ("one", "two"):
        await ask(engine, name)
    assert engine.pool.loaded_names() == ["one", "two"]


async def test_a_changed_command_is_another_server_and_another_run(engine):
    port = free_port()
    for name in ("old", "new"):
        configure(engine, one=table(name, port=port))
        assert (await ask(engine, "one"))[0] == name
    assert len(engine.library.runs()) == 2


@pytest.mark.slow
async def test_stop_keeps_the_server(engine, home):
    configure(engine, one=table("one"))
    turn = start(engine, "Hang!", model="one")
    await until(lambda: was_asked(home, "one"))
    running = [each.pid for each in psutil.Process().children(recursive=True)]
    engine.stop()
    assert (await finished(engine, turn)).status is Status.STOPPED
    assert (await ask(engine, "one"))[1][0] in running


async def test_stop_ends_a_server_that_is_still_loading(engine, home):
    configure(engine, one=table("one") | {"command": "echo $$; sleep 600"})
    turn = start(engine, "Hi", model="one")
    pid = await until(lambda: (log := home / "logs/one.log").exists() and log.read_text())
    engine.stop()
    assert (await finished(engine, turn)).status is Status.STOPPED
    assert is_gone(int(pid))


async def test_a_crash_is_no_result_of_the_model_and_the_next_turn_starts_the_server_again(engine):
    configure(engine, one=table("one"))
    reply = await play(engine, "Crash!", model="one")
    assert reply.unreached
    assert "ended with status 3" in reply.error
    assert (await ask(engine, "one"))[0] == "one"


async def test_a_server_does_not_outlive_its_supervisor(engine):
    configure(engine, one=table("one", "stubborn"))
    _, (pid,) = await ask(engine, "one")
    psutil.Process(pid).parent().parent().kill()
    await until(lambda: is_gone(pid))


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"command": ["no-such-program"]}, "not found"),
        ({"command": "true"}, "must keep running"),
        ({"command": "sleep 600", "start_timeout": 0.2}, "raise `start_timeout`"),
        ({"command": "echo bad option --key=hunter22 here; exit 2"}, "status 2. Its last words: “bad … …=… …"),
    ],
)
async def test_a_server_that_does_not_start_says_why(engine, options, words):
    configure(engine, one=table("one") | options)
    reply = await play(engine, "Hi", model="one")
    assert reply.unreached
    assert words in reply.error


async def test_another_server_on_the_port_is_not_taken_for_the_model(engine, monkeypatch):
    monkeypatch.setattr("anyplay_adapters.runtime.started_server._VACATE_SECONDS", 0)
    with serving(lambda request: request.send({"response": {"text": "Stranger"}})) as other:
        configure(engine, one=table("one", port=other.server_port))
        assert "already answers" in (await play(engine, "Hi", model="one")).error


@pytest.mark.parametrize(
    "options",
    [{"command": " "}, {"command": []}, {"command": 5}, {"start_timeout": 0}, {"model": "scripted:all"}],
)
def test_wrong_options_are_refused(engine, options):
    configure(engine, one=table("one") | options)
    with pytest.raises(BadInput, match="option"):
        engine.catalog.resolve("one")


@pytest.mark.slow
@pytest.mark.parametrize("with_its_children", [False, True])
def test_no_process_is_left_after_a_kill(home, with_its_children):
    write_config(home, "one", table("one", "stubborn", "" if with_its_children else "detaches"))
    with subprocess.Popen([PROGRAM, "chat", "--model", "one", "Hang!"], stderr=subprocess.DEVNULL) as anyplay:
        wait_until(lambda: was_asked(home, "one"))
        family = psutil.Process(anyplay.pid).children(recursive=True)
        assert any(TOY in each.cmdline() for each in family)
        anyplay.send_signal(signal.SIGSTOP)  # so that it cannot clear up after its children
        for child in psutil.Process(anyplay.pid).children() if with_its_children else ():
            child.kill()
        anyplay.kill()
    wait_until(lambda: all(is_gone(each.pid) for each in family))


@pytest.mark.slow
def test_a_command_neither_leaves_in_an_export_nor_comes_with_an_import(home, tmp_path, monkeypatch):
    write_config(home, "one", table("one", "--key=hunter22"))
    run("chat", "--model", "one", "Hi")
    run("export", "--format", "anyplay", "--out", out := tmp_path / "out")
    exported = b"".join(file.read_bytes() for file in out.rglob("*") if file.is_file())
    assert b"hunter22" not in exported
    assert b"toy_server" not in exported

    monkeypatch.setenv("ANYPLAY_HOME", str(other := tmp_path / "other"))
    write_config(out, "one", table("one"))
    run("import", out)
    (session,) = run_json("sessions")
    run("chat", "--session", session["id"], "Again", status=2)
    assert not (other / "logs").exists()
