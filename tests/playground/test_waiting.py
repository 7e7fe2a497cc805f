"""Downloads are announced, models are loaded ahead, jobs show a clock, and the picker says what can run."""

import asyncio
from dataclasses import replace

import psutil
import pytest
from PySide6.QtWidgets import QProgressBar

from anyplay.app.job_dialog import JobDialog
from anyplay.app.model_picker import abilities
from anyplay.config import Config
from anyplay.engine.downloads import download_note
from anyplay_adapters.runtime.catalog import Catalog
from anyplay_adapters.runtime.readiness import State, readiness
from anyplay_sessions.dialogue import Expectation, Status
from anyplay_sessions.parts import Text
from anyplay_widgets.common.job_clock import JobClock
from anyplay_widgets.common.two_lines import SECOND_LINE
from support.driving import play, until
from support.qt import words, write
from support.scripted import Scripted

SERVER = "openai:http://127.0.0.1:8000/v1#m"


@pytest.fixture(autouse=True)
def fresh_machine(tmp_path, monkeypatch):
    """Nothing is downloaded, there are 8 GB of memory, and the scripted models have weights."""
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path / "hub"))
    monkeypatch.setattr("anyplay_adapters.machine.memory.gpu_sizes", tuple)
    monkeypatch.setattr("anyplay_adapters.machine.memory.capacity", lambda: 8 * 10**9)
    monkeypatch.setattr("anyplay_adapters.machine.hub.free_disk", lambda: 10**12)
    describe = Scripted.describe
    monkeypatch.setattr(Scripted, "describe", lambda self: replace(card := describe(self), memory=card.memory or 1))


def note(engine, *names, judge="none"):
    models = [engine.catalog.resolve(name) for name in names]
    return download_note(engine.catalog, Config(judge=judge), models, Expectation(reference=(Text("Three"),)))


@pytest.mark.parametrize(
    ("names", "judge", "said"),
    [
        (["smolvlm"], "none", "First use downloads about 518 MB for smolvlm."),
        (["unima"], "none", "about 7.3 GB for unima."),
        (["unima", "smolvlm"], "none", "about 7.3 GB for unima and smolvlm."),
        (["unima"], "local", "about 11 GB in all: about 7.3 GB for unima, and the rest for the judge."),
        (["scripted:all"], "local", "First use downloads about 11 GB for the judge"),
        (["smolvlm", "hf:some/model"], "none", "about 518 MB plus 1 model of unknown size"),
    ],
)
def test_the_size_of_the_first_download_counts_each_model_once(engine, names, judge, said):
    assert said in note(engine, *names, judge=judge)


def test_nothing_is_said_where_nothing_is_downloaded(engine):
    assert note(engine, SERVER) == ""


async def test_a_model_that_was_loaded_ahead_plays_the_turn_in_the_same_worker(engine):
    before = set(psutil.Process().children())
    assert engine.preload("scripted:all")
    await engine.preloader.wait()
    (worker,) = set(psutil.Process().children()) - before
    assert (await play(engine, "pid")).parts[0].text.strip() == str(worker.pid)


@pytest.mark.parametrize("name", ["smolvlm", "unima", SERVER, "scripted:huge", "no such model"])
async def test_what_needs_a_download_a_server_or_room_is_not_loaded_ahead(engine, name):
    engine.choose([name])
    assert not engine.preload(name)


async def test_a_model_that_the_user_never_chose_is_not_loaded_ahead(engine):
    assert not engine.preload("scripted:foreign")


async def test_a_composite_has_its_planner_loaded_ahead(engine):
    engine.configure(Config("unima", models={"unima": {"planner": "scripted:planner"}}))
    engine.preload("unima")
    await engine.preloader.wait()
    assert engine.pool.loaded_names() == ["scripted:planner"]


async def test_a_load_that_never_ends_gives_way_to_another_models_turn(engine):
    engine.choose(["scripted:slow"])
    assert engine.preload("scripted:slow")
    await until(engine.pool._loading.locked)
    assert (await play(engine, "say Hi")).status is Status.COMPLETE
    assert engine.pool.loaded_names() == ["scripted:all"]


async def test_a_load_that_fails_unloads_nothing_and_is_not_repeated(engine):
    await play(engine, "say Hi")
    engine.choose(["scripted:never-fits"])
    assert engine.preload("scripted:never-fits")
    await engine.preloader.wait()
    assert engine.pool.loaded_names() == ["scripted:all"]
    assert not engine.preload("scripted:never-fits")


async def test_typing_loads_the_model(open_window):
    window = open_window(model="scripted:slow")
    await write(window, "s")
    await until(lambda: "Loading scripted:slow" in words(window.pane))


@pytest.mark.parametrize(
    ("table", "said"),
    [
        ({"model": SERVER}, "What it takes and gives is not known."),
        ({"model": SERVER, "takes": ["image"]}, "Takes text and image; what it gives is not known."),
        ({"model": SERVER, "takes": ["text"], "gives": ["text"]}, "Takes text; gives text."),
        ({"model": "hf:some/model"}, "What it takes and gives is not known."),
        ({"model": "diffusers:some/model"}, "What it takes and gives is not known."),
        ({"model": "smollm"}, "Takes text; gives text."),
    ],
)
def test_no_ability_is_claimed_that_is_not_known(table, said):
    assert abilities(Catalog({"mine": table}).resolve("mine").card) == said


@pytest.mark.parametrize(
    ("table", "state", "reason"),
    [
        ({"model": "mio"}, State.CANNOT_RUN, "of memory; this machine has 8.0 GB"),
        ({"model": "anygpt", "dtype": "int8"}, State.TO_DOWNLOAD, "a download"),
        ({"model": "mio", "dtype": "int4"}, State.TO_DOWNLOAD, "a download"),
        ({"model": "unima", "planner": "scripted:huge"}, State.CANNOT_RUN, "of memory"),
        ({"model": SERVER, "api_key_env": "NO_SUCH_KEY"}, State.CANNOT_RUN, "its key"),
        ({"model": SERVER}, State.READY, ""),
    ],
)
def test_it_is_said_why_a_model_cannot_run_here(table, state, reason):
    catalog = Catalog({"mine": table})
    found = readiness(catalog, catalog.resolve("mine"))
    assert found.state is state
    assert reason in found.reason


def test_a_download_must_fit_the_disk(engine, monkeypatch):
    monkeypatch.setattr("anyplay_adapters.machine.hub.free_disk", lambda: 10**9)
    assert readiness(engine.catalog, engine.catalog.resolve("unima")).reason == "Needs 7.3 GB of disk; 1.0 GB is free."


async def test_the_picker_starts_with_the_models_that_can_run(open_window):
    box = open_window().pane.model_bar.picker.box
    box.showPopup()
    box.hidePopup()
    names = [box.itemData(index) for index in range(box.count())]
    assert names.index("scripted:all") < names.index("smolvlm") < names.index("anygpt")
    assert box.itemData(names.index("anygpt"), SECOND_LINE).startswith("Cannot run here. Needs")
    assert box.currentText() == "scripted:all"


def test_the_time_left_follows_the_pace_since_the_first_step(host):
    bar = host.add(QProgressBar(maximum=100))
    clock = host.add(JobClock(bar))
    bar.setValue(40)
    clock.tick(65)
    assert clock.text() == "1:05"
    bar.setValue(50)
    clock.tick(85)
    assert clock.text() == "1:25 · about 1:40 left"


async def test_a_job_shows_a_clock_while_it_runs(host):
    class Endless(JobDialog):
        async def work(self):
            await asyncio.Event().wait()

    job = Endless(host, "Job", "Start")
    job.lay_out()
    job.open()
    job.accept()
    assert "0:00" in words(job)
    job.reject()
    assert not job.clock.isVisible()
    job.close()
