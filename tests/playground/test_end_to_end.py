"""The installed program in a window of its own, driven by keystrokes, with the real model."""

import json
import os
import subprocess
from contextlib import contextmanager

import psutil
import pytest

from anyplay_sessions.dialogue import Draft, Status
from anyplay_sessions.parts import text_of
from support import samples
from support.driving import PROGRAM, is_gone, run_json, wait_until
from support.qt import start_xvfb


class Desktop:
    def __init__(self, display):
        self.environment = {
            name: value for name, value in os.environ.items() if name not in ("QT_QPA_PLATFORM", "WAYLAND_DISPLAY")
        }
        self.environment["DISPLAY"] = display

    def do(self, *arguments):
        return subprocess.run(["xdotool", *arguments], env=self.environment, capture_output=True, text=True).stdout

    def focus(self, title):
        window = wait_until(lambda: self.do("search", "--onlyvisible", "--name", title).split())[0]
        self.do("windowfocus", "--sync", window, "sleep", "0.3")

    def enter(self, text):
        self.do("type", "--delay", "5", text)
        self.do("key", "Return")

    @contextmanager
    def anyplay(self):
        with subprocess.Popen([PROGRAM], env=self.environment, stderr=subprocess.PIPE, text=True) as program:
            try:
                self.focus("Anyplay")
                yield program
            finally:
                program.kill()
            assert "Traceback" not in program.stderr.read()


@pytest.fixture
def desktop():
    server, display = start_xvfb("-noreset")
    yield Desktop(display)
    server.terminate()
    server.wait()


def replies(library):
    return [turn.replies[0] for session in library.sessions() for turn in library.path(session.id)]


@pytest.mark.slow
def test_three_turns_with_smolvlm_are_scored_kept_and_exported(desktop, library, tmp_path):
    def draft():
        return library.recall(f"draft:{''.join(session.id for session in library.sessions())}", Draft, Draft())

    def ask(text):
        count = len(replies(library)) + 1
        desktop.enter(text)
        wait_until(lambda: len(replies(library)) == count and replies(library)[-1].status is not Status.RUNNING)
        assert replies(library)[-1].error is None
        return text_of(replies(library)[-1].parts).lower()

    (library.folder / "config.toml").write_text('default_model = "smolvlm"\njudge = "none"')
    with desktop.anyplay() as program:
        desktop.do("key", "ctrl+o")
        desktop.focus("Attach Files")
        desktop.enter(str(samples.disc(tmp_path / "picture.png", "red")))
        desktop.focus("Anyplay")
        wait_until(lambda: draft().parts)
        assert "circle" in ask("What shape is this? Answer briefly.")
        assert "red" in ask("What color is it? Answer briefly.")
        desktop.do("type", "Which was it? A. A circle B. A square. Answer with the letter.")
        wait_until(lambda: text_of(draft().parts).endswith("letter."))
        desktop.do("key", "Tab", "a", "Escape")
        wait_until(lambda: draft().expectation.answer == "A")
        ask(" ")
        desktop.do("type", "Not sent yet")
        children = psutil.Process(program.pid).children(recursive=True)
        desktop.do("key", "ctrl+q")
        assert program.wait(60) == 0
        assert children and all(is_gone(child.pid) for child in children)

    with desktop.anyplay() as program:
        desktop.focus("What shape is this.*Anyplay")
        desktop.do("type", "!")
        wait_until(lambda: text_of(draft().parts) == "Not sent yet!")
        desktop.do("key", "ctrl+e")
        desktop.focus("Export")
        desktop.do("key", "Tab", "Tab", "Tab")
        desktop.enter(str(tmp_path / "out"))
        wait_until((tmp_path / "out").exists)

    (session,) = library.sessions()
    scores = run_json("show", session.id)["turns"][2]["replies"][0]["scores"]
    assert 0 <= scores["mcq"] <= 1
    (result,) = (tmp_path / "out/outputs/model_outputs/smolvlm").rglob("result.json")
    tasks = json.loads(result.read_text())["tasks"]
    assert [task["model_response"] for task in tasks] == [text_of(reply.parts) for reply in replies(library)]


@pytest.mark.slow
def test_killing_the_window_in_mid_reply_loses_nothing(desktop, library):
    (library.folder / "config.toml").write_text('default_model = "scripted:all"\njudge = "none"')
    with desktop.anyplay() as program:
        desktop.enter("say First")
        wait_until(lambda: [reply.status for reply in replies(library)] == [Status.COMPLETE])
        desktop.enter("ramble")
        wait_until(lambda: len(replies(library)) == 2 and replies(library)[1].parts)
        children = psutil.Process(program.pid).children(recursive=True)
    wait_until(lambda: children and all(is_gone(child.pid) for child in children))
    with desktop.anyplay():
        desktop.enter("say Third")
        wait_until(
            lambda: (
                [reply.status for reply in replies(library)] == [Status.COMPLETE, Status.INTERRUPTED, Status.COMPLETE]
            )
        )
