"""Drives the engine and the real program."""

import asyncio
import json
import subprocess
import sys
import time
from pathlib import Path

import msgspec
import psutil

from anyplay.reports.leaderboard import build_report
from anyplay_sessions.dialogue import Draft, Expectation, Setup
from anyplay_sessions.media.intake import take_in
from anyplay_sessions.parts import Text

PROGRAM = str(Path(sys.executable).with_name("anyplay"))
PATIENCE = 120  # only ends a test that hangs; nothing here measures speed


async def until(condition):
    async with asyncio.timeout(PATIENCE):
        while not (result := condition()):
            await asyncio.sleep(0.01)
    return result


def wait_until(condition):
    deadline = time.monotonic() + PATIENCE
    while not (result := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.05)
    return result


def is_gone(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def start(engine, *items, after=None, model=None, mode="auto", expectation=None, **setup):
    """Sends text and files, as the next turn of `after`'s session or as a new one."""
    parts = tuple(take_in(engine.library.files, item) if isinstance(item, Path) else Text(item) for item in items)
    draft = Draft(parts, expectation or Expectation(), mode)
    return engine.send(after and after.session_id, draft, Setup((model,) if model else (), **setup))


async def finished(engine, turn):
    await engine.wait()
    return engine.library.turn(turn.prompt.id).replies[-1]


async def play(engine, *items, **options):
    return await finished(engine, start(engine, *items, **options))


def run(*arguments, status=0, program=PROGRAM, **options):
    done = subprocess.run([program, *map(str, arguments)], capture_output=True, text=True, input="", **options)
    assert done.returncode == status, done.stderr
    assert "Traceback" not in done.stderr
    assert "Unexpected" not in done.stderr
    return done


def run_json(command, *arguments, **options):
    return json.loads(run(command, "--json", *arguments, **options).stdout)


def report_json(library, session_ids, judge):
    return msgspec.to_builtins(build_report(library, session_ids, judge))


def lines_of(path):
    return [json.loads(line) for line in path.read_text().split("\n") if line]


def write_lines(path, records):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(json.dumps(record) + "\n" for record in records))
    return path
