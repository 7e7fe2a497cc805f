import ast
import os
import signal
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

from anyplay_adapters import protocol
from anyplay_adapters.runtime import worker
from anyplay_sessions import launcher, wire
from anyplay_sessions.dialogue import Status
from anyplay_sessions.parts import text_of
from support.driving import finished, is_gone, play, start, until


async def streamed(engine, count=1):
    """The first words of the running reply."""
    await until(lambda: len(text_of(engine.running()[0].reply.parts).split()) >= count)
    return text_of(engine.running()[0].reply.parts).split()[:count]


async def test_stop_keeps_a_willing_model_loaded(engine):
    turn = start(engine, "pid\nramble")
    before = await streamed(engine)
    engine.stop()
    engine.stop()
    assert (await finished(engine, turn)).status is Status.STOPPED
    assert text_of((await play(engine, "pid")).parts).split() == before


async def test_stop_ends_a_model_that_ignores_it_with_all_that_it_started(engine):
    turn = start(engine, "pid\nspawn\nhang")
    pids = await streamed(engine, 2)
    engine.stop()
    assert (await finished(engine, turn)).status is Status.STOPPED
    await until(lambda: all(is_gone(int(pid)) for pid in pids))
    assert (await play(engine, "say Back")).status is Status.COMPLETE


async def test_stop_works_while_loading_and_while_queued(engine):
    loading, queued = (start(engine, "say Hi", model="scripted:slow") for _ in range(2))
    await until(lambda: [event.activity[:7] for event in engine.running()] == ["Loading", "Waiting"])
    engine.stop(queued.prompt.session_id)
    await until(lambda: len(engine.running()) == 1)
    engine.stop()
    assert [(await finished(engine, turn)).status for turn in (loading, queued)] == [Status.STOPPED] * 2
    assert not [child for child in psutil.Process().children() if worker.__name__ in child.cmdline()]


async def test_a_killed_worker_fails_its_reply_and_keeps_what_came(engine):
    turn = start(engine, "pid\nspawn\nhang")
    pid, grandchild = await streamed(engine, 2)
    os.kill(int(pid), signal.SIGKILL)
    reply = await finished(engine, turn)
    assert (reply.status, text_of(reply.parts)) == (Status.FAILED, f"{pid} {grandchild} ")
    assert "was killed" in reply.error
    await until(lambda: is_gone(int(grandchild)))
    assert (await play(engine, "say Back", after=reply)).status is Status.COMPLETE


@pytest.mark.parametrize(
    ("script", "error"),
    [("fail Out of paint.", "Out of paint."), ("bug Oops", "ZeroDivisionError: Oops"), ("crash", "crashed")],
)
async def test_a_failure_names_its_cause(engine, script, error):
    reply = await play(engine, script)
    assert reply.status is Status.FAILED
    assert error in reply.error


async def test_stray_output_and_broken_unicode_do_no_harm(engine):
    assert text_of((await play(engine, "print\nsurrogate")).parts) == "half \ufffd"


async def test_the_pool_unloads_others_to_make_room(engine):
    for name in ("one", "two"):
        await play(engine, "say Hi", model=f"scripted:{name}")
    assert engine.pool.loaded_names() == ["scripted:one", "scripted:two"]
    await play(engine, "say Hi", model="scripted:huge")
    assert engine.pool.loaded_names() == ["scripted:huge"]
    reply = await play(engine, "say Hi", model="scripted:never-fits")
    assert (reply.error, engine.pool.loaded_names()) == ("It needs more memory than there is.", [])


async def test_the_least_recently_used_goes_first(engine, monkeypatch):
    for name in ("one", "two", "one"):
        await play(engine, "say Hi", model=f"scripted:{name}")
    monkeypatch.setattr(
        "anyplay_adapters.runtime.pool.free_ram", lambda: 10**15 * (len(engine.pool.loaded_names()) < 2)
    )
    await play(engine, "say Hi", model="scripted:huge")
    assert engine.pool.loaded_names() == ["scripted:huge", "scripted:one"]


def test_the_workers_side_needs_only_the_standard_library_of_python_3_8():
    for module in (protocol, worker, wire, launcher):
        ast.parse(Path(module.__file__).read_text(), feature_version=(3, 8))
    roots = os.pathsep.join(str(Path(module.__file__).parents[1]) for module in (protocol, wire))
    subprocess.run([sys.executable, "-S", "-c", f"import {worker.__name__}"], env={"PYTHONPATH": roots}, check=True)
