"""What the machine can do to a library. Workers' and servers' faults are in tests/adapters."""

import asyncio
import os
import re
import resource
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import asdict

from anyplay.app.window import Window
from anyplay.config import Config
from anyplay.scoring.judges.chat import Letters, Level, PointScores
from anyplay_adapters.runtime.json_replies import Unreadable, parsed
from anyplay_sessions.errors import BadInput
from anyplay_sessions.formats.export import FORMATS, export
from anyplay_sessions.formats.json_records import read_records
from anyplay_sessions.parts import text_of
from anyplay_sessions.store import schema, upkeep
from anyplay_sessions.store.library import Library
from support import samples
from support.benchmarks import imug_sample, question
from support.driving import PROGRAM, play, run, run_json, write_lines
from support.qt import send

CHAT = ("chat", "--model", "scripted:all", "--judge", "none")


@pytest.mark.parametrize("job", ["chat", "import", "export", "migration"])
@pytest.mark.slow
def test_fifty_kills_at_random_moments_lose_nothing(job, tmp_path):
    assert subprocess.check_output([sys.executable, "-m", "support.killing", job, tmp_path, "50"], text=True) == "50\n"


@pytest.mark.slow
def test_a_full_disk_is_named_and_costs_only_what_did_not_fit(home, tmp_path):
    def full():
        resource.setrlimit(resource.RLIMIT_FSIZE, (400_000, 400_000))

    key = run_json(*CHAT, "say Kept")["id"]
    long, sound = samples.text(tmp_path / "long.txt", "word " * 200_000), samples.audio(tmp_path / "a.wav", 5)
    benchmark = write_lines(tmp_path / "b.jsonl", (imug_sample(n, question("Which? " * 500)) for n in range(200)))
    for command in (("import", benchmark), (*CHAT, f"@{sound}"), (*CHAT, "--session", key, f"make code {long}")):
        assert "room" in run(*command, status=1, preexec_fn=full).stderr
    assert run_json("show", key)["turns"][0]["replies"][0]["parts"][0]["text"] == "Kept"
    assert len(run_json("import", benchmark)["sessions"]) == 200
    assert "room" in run("export", "--format", "imug", "--out", tmp_path / "out", status=1, preexec_fn=full).stderr
    assert (list(tmp_path.glob("*out*")), run_json("doctor", "--library")["problems"]) == ([], [])


@pytest.mark.slow
def test_a_read_only_library_can_be_read_and_exported(home, tmp_path):
    key = run_json(*CHAT, "say Kept\n", f"@{samples.image(tmp_path / 'a.heic')}")["id"]
    shutil.rmtree(home / "cache")
    before = {path: path.read_bytes() for path in home.rglob("*") if path.is_file()}
    # Root heeds permissions only once it has given up the right to pass them.
    program, *start = ["setpriv", "--bounding-set", "-dac_override", PROGRAM] if os.geteuid() == 0 else [PROGRAM]
    subprocess.run(["chmod", "-R", "a-w", home], check=True)
    try:
        assert "Kept" in run(*start, "show", key, program=program).stdout
        run(*start, "export", "--format", "unim", "--out", tmp_path / "out", program=program)
        assert "writable" in run(*start, *CHAT, "say More", status=1, program=program).stderr
        assert "all is well" in run(*start, "doctor", "--library", program=program).stdout
    finally:
        subprocess.run(["chmod", "-R", "u+w", home], check=True)
    assert {path: path.read_bytes() for path in home.rglob("*") if path.is_file()} == before


@pytest.mark.slow
async def test_two_windows_and_a_command_write_one_session_at_once(open_window, library, home):
    async def talk(window, name):
        for number in range(6):
            await send(window, f"say {name}{number}")
            await asyncio.sleep(0.15)

    first = open_window()
    await send(first, "say Start")
    key = first.pane.session_id
    with closing(Library(home)) as other:
        second = Window(other, Config("scripted:all", judge="none"), key)
        command = asyncio.to_thread(run, *CHAT, "--session", key, "say C")
        await asyncio.gather(talk(first, "A"), talk(second, "B"), command)
        with pytest.raises(BadInput, match="Another Anyplay"):
            upkeep.reclaim(library)
        await second.shut_down()
        second.deleteLater()
    said = sorted(text_of(turn.replies[0].parts) for turn in library.path(key))
    assert said == [*(f"{name}{number}" for name in "AB" for number in range(6)), "C", "Start"]
    assert upkeep.verify(library).problems == []


async def test_a_file_deleted_or_changed_behind_our_back_is_found_and_can_be_restored(engine, library, tmp_path):
    pictures = [samples.disc(tmp_path / f"{name}.png", name) for name in ("red", "blue")]
    first = await play(engine, *pictures, "say One")
    lost, changed = (library.files.path(part.file) for part in library.turn(first.prompt_id).prompt.parts[:2])
    lost.unlink()
    changed.write_bytes(changed.read_bytes() + b"more")
    assert "red.png was left out" in (await play(engine, "say Two", after=first)).notices[0]
    for name, kind in FORMATS.items():
        assert export(library, [], kind, tmp_path / name).lines() or name == "csv"
    found = await asyncio.to_thread(run_json, "doctor", "--library", status=1)
    assert sorted("is missing" in problem for problem in found["problems"]) == [False, True]
    await play(engine, *pictures, "say Again")
    assert upkeep.verify(library).problems == []


def test_a_library_is_backed_up_before_each_migration(home, monkeypatch):
    key = run_json(*CHAT, "say Kept")["id"]
    current = len(schema.MIGRATIONS)
    monkeypatch.setattr(
        schema, "MIGRATIONS", [*schema.MIGRATIONS, lambda db: db.execute("update sessions set title = ''")]
    )
    Library(home).close()
    with closing(sqlite3.connect(home / f"backups/sessions-format-{current}.db")) as backup:
        assert backup.execute("select id, title from sessions").fetchall() == [(key, "say Kept")]


@pytest.mark.parametrize("released", sorted(Path(__file__).with_name("released").iterdir()), ids=lambda path: path.name)
def test_a_library_of_each_released_format_opens_whole(released, home, tmp_path):
    """`sessions.jsonl` is what that release exported from it. Never change either file."""

    def holds(new, old):
        if isinstance(old, dict):
            return all(holds(new[key], value) for key, value in old.items())
        return len(new) == len(old) and all(map(holds, new, old)) if isinstance(old, list) else new == old

    shutil.copytree(released, home)
    then = [entry.fields for entry in read_records(released / "sessions.jsonl")]
    with closing(Library(home)) as library:
        export(library, [each["session"]["id"] for each in then], FORMATS["anyplay"], tmp_path / "now")
        assert upkeep.verify(library).problems == []
        assert library.sessions("étoile")
        now = [entry.fields for entry in read_records(tmp_path / "now/sessions.jsonl")]
        for new, old in zip(now, then, strict=True):
            new["anyplay"] = old["anyplay"]
            if released.name != "format-1":  # only that one has whole records, with private paths
                continue
            new["replies"] = [(reply, asdict(library.record(reply["id"]))) for reply, _ in new.get("replies", ())]
            for reply, record in old.get("replies", ()):
                record["given"] = re.sub(r"/[^\s\[]+/(?=media/|cache/)", "", record.get("given", ""))
                reply["run"] = {name: value for name, value in reply["run"].items() if value != {}}
    assert holds(now, then)
    assert run_json("import", released / "sessions.jsonl")["new_replies"] == 0


@given(
    st.lists(
        st.sampled_from([*'{}[]",: 1596', '"score"', '"points"', '"letters"', '"A"', "null", "1e999", "\\ud83d", "-"])
    )
)
def test_a_verdict_is_read_within_its_range_or_not_at_all(pieces):
    for kind, start in ((Level, '{"score": '), (PointScores, '{"points": [{"score": '), (Letters, '{"letters": [')):
        for text in ("".join(pieces), start + "".join(pieces) + "}"):
            try:
                verdict = parsed(text, kind, "judge")
            except Unreadable as error:
                assert error.raw == text
            else:
                assert all(0 <= getattr(each, "score", 1) <= 5 for each in getattr(verdict, "points", [verdict]))


@pytest.mark.slow
def test_with_its_models_downloaded_a_turn_opens_no_connection(tmp_path, monkeypatch):
    turn = (
        "chat",
        "--model",
        "smolvlm",
        "--judge",
        "none",
        "--max-tokens",
        2,
        f"@{samples.image(tmp_path / 'a.png')}",
        "Hi",
    )
    if "ready" not in run("models").stdout.partition("smolvlm")[2].partition("\n")[0]:
        run(*turn)
    log, watched = tmp_path / "log", ("socket.connect", "socket.getaddrinfo", "socket.sendto")
    hook = f"import sys\nlog = open({str(log)!r}, 'a', 1)\nprint('started', file=log)\n"
    hook += f"sys.addaudithook(lambda name, values: name in {watched} and print(name, values, file=log))"
    samples.text(tmp_path / "sitecustomize.py", hook)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), os.pathsep)
    run(*turn)
    assert (set(lines := log.read_text().splitlines()), len(lines) > 1) == ({"started"}, True)
