"""Setting up and trying a model from the command line and the dialog."""

import tomllib
from pathlib import Path

import pytest
from PySide6.QtWidgets import QFileDialog

from anyplay.app.setup_dialog import SetupDialog
from anyplay_adapters.models.native import setup
from anyplay_adapters.models.native.setup import has_setup
from anyplay_adapters.runtime import catalog
from support import tiny_native
from support.driving import run, run_json, until
from support.qt import button, dialog, words
from support.several_files import publishing


@pytest.fixture
def server(monkeypatch, tmp_path):
    """Also registers the model that it publishes, as `several`."""
    (record := tmp_path / "site/several-1.dist-info").mkdir(parents=True)
    (record / "METADATA").write_text("Name: several\nVersion: 1\n")
    (record / "entry_points.txt").write_text("[anyplay.adapters]\nseveral = support.several_files:Several\n")
    monkeypatch.syspath_prepend(record.parent)
    monkeypatch.setenv("PYTHONPATH", str(record.parent), prepend=":")
    monkeypatch.setattr(catalog, "_registered", catalog._registered.__wrapped__)
    with publishing(monkeypatch, tmp_path) as server:
        yield server


def states(report):
    return [part["state"] for part in report["parts"]]


@pytest.mark.slow
def test_parts_are_shown_downloaded_pointed_at_and_checked(server, home, tmp_path):
    assert "to download  ear, about 1.0 MB, licence: CC-BY-NC-4.0" in run("models", "several").stdout
    assert "pass --yes" in run("models", "several", "--download", status=1).stderr
    assert states(run_json("models", "several", "--download", "--yes")) == ["checked"] * 3
    (tmp_path / "mine.pt").write_text("other")
    report = run_json("models", "several", "--use", "eye=mine.pt", "--check", status=1, cwd=tmp_path)
    assert states(report) == ["checked", "wrong", "checked"]
    assert report["parts"][1]["problem"] == f"{tmp_path}/mine.pt is not good."
    for bad, message in [("eye=/absent", "/absent does not exist"), ("nose=a", "no part nose"), ("eye", "PART=PATH")]:
        assert message in run("models", "several", "--use", bad, status=2).stderr
    assert tomllib.loads((home / "config.toml").read_text()) == {"models": {"several": {"eye": f"{tmp_path}/mine.pt"}}}


@pytest.mark.slow
def test_doctor_plays_each_modality_outside_the_library(server, home, tmp_path):
    assert run_json("doctor", "--model", "mio", status=1)["turns"][0]["error"].endswith("or pass --yes.")
    folder = Path(tiny_native.mio(tmp_path)["language_model"])
    home.mkdir()
    (home / "config.toml").write_text(f'[models.mio]\nlanguage_model = "{folder}"\ncontext = 350\n')
    turns = run_json("doctor", "--model", "mio")["turns"]
    media = ["image", "audio", "video"]
    assert [turn["turn"] for turn in turns] == ["text out", *(f"{m} {way}" for way in ("out", "in") for m in media)]
    assert "16 kHz" in turns[2]["gave"]
    assert {path.name for path in home.iterdir()} == {"config.toml", "anyplay.log"}


async def test_the_dialog_downloads_points_and_checks(host, engine, server, tmp_path):
    assert has_setup(engine.catalog.resolve("several"))
    assert not has_setup(engine.catalog.resolve("smolvlm"))
    (shown := SetupDialog(host, engine, "several")).open()
    assert "1.0 MB · CC-BY-NC-4.0\nto download" in words(shown)
    server.cut = "ear.pt"
    button(shown, "Agree and Download 2.0 MB").click()
    await until(lambda: "could not be downloaded" in words(shown) and words(shown).count("found") == 2)
    server.cut = ""
    button(shown, "Agree and Download 1.0 MB").click()
    await until(lambda: words(shown).count("checked") == 3)

    (mine := tmp_path / "mine.pt").write_text("other")
    button(shown, "Choose… eye").click()
    (chooser := dialog(QFileDialog)).fileSelected.emit(str(mine))
    chooser.close()
    button(shown, "Check").click()
    await until(lambda: f"{mine} is not good." in words(shown))
    button(shown, "Reset eye").click()
    assert setup.states_of(engine.catalog.resolve("several"))[1].path != mine

    button(shown, "Check").click()
    button(shown, "Stop").click()
    await until(button(shown, "Check").isEnabled)
    assert "checked" not in words(shown)
    shown.close()
