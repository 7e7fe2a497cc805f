"""The example of docs/adapters.md, installed and run as the page says."""

import os
import re
import subprocess
import sys
import venv

import pytest

from anyplay.config import Config
from anyplay_adapters.protocol import Card
from anyplay_adapters.runtime.catalog import Model
from anyplay_sessions.errors import BadInput
from anyplay_sessions.parts import text_of
from support.driving import play, run_json


@pytest.fixture
def bare_python(tmp_path):
    venv.create(tmp_path / "bare", symlinks=True)
    return str(tmp_path / "bare" / "bin" / "python")


@pytest.mark.slow
def test_the_documented_adapter_runs_here_and_in_a_bare_environment(request, tmp_path, home, bare_python):
    page = (request.config.rootpath / "docs" / "adapters.md").read_text()
    code, project, table = re.findall(r"```\w+\n(.*?)```", page, re.DOTALL)
    assert len((code + project).splitlines()) < 40
    (source := tmp_path / "source").mkdir()
    (source / "hum.py").write_text(code)
    (source / "pyproject.toml").write_text(project)
    install = [sys.executable, "-m", "pip", "install", "--no-index", "--no-build-isolation", "--target"]
    subprocess.run([*install, tmp_path / "site", source], check=True, capture_output=True)

    def hummed(mode):
        options = ("--model", "hum", "--judge", "none", "--mode", mode)
        session = run_json("chat", *options, "Good morning", env=os.environ | {"PYTHONPATH": str(tmp_path / "site")})
        return session["turns"][0]["replies"][0]["parts"]

    (words,) = hummed("text")
    assert words["text"] == "Good~ morning~ "
    (home / "config.toml").write_text(re.sub('".*"', f'"{bare_python}"', table))
    again, tune = hummed("auto")
    assert (again, tune["modality"]) == (words, "audio")


async def test_another_interpreter_borrows_the_adapter_and_no_library(engine, bare_python, monkeypatch):
    monkeypatch.delenv("PYTHONPATH")
    model = Model("old", "support.imports:Imports", "", {}, Card(), python=bare_python)
    monkeypatch.setattr(engine.catalog, "resolve", lambda name: model)
    reply = await play(engine, "msgspec torch PySide6 anyplay wire json", model="old")
    assert text_of(reply.parts) == f"{bare_python} has json"


@pytest.mark.parametrize("python", ["/no/such/python", 3.8])
def test_a_wrong_interpreter_is_named(engine, python):
    engine.configure(Config(models={"old": {"model": "scripted:all", "python": python}}))
    with pytest.raises(BadInput, match=f"{python}, is not a program"):
        engine.catalog.resolve("old")
