import asyncio
import inspect
import os
import sys
from pathlib import Path

import psutil
import pytest
from hypothesis import settings

from anyplay.config import Config
from anyplay.engine.engine import Engine
from anyplay_sessions.store.library import Library
from support import scripted

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=100)
settings.load_profile("seeded")
pytest_plugins = ["support.gpu", "support.qt", "support.sound_server"]


def pytest_addoption(parser):
    parser.addoption("--all", action="store_true", help="also run the tests marked slow or large_models")
    parser.addoption("--require-conformance", action="store_true", help="fail, not skip, without ANYPLAY_SHARED")


def pytest_configure(config):
    if hasattr(config, "workerinput"):  # beside other tests, a second thread would mostly wait
        os.environ["OMP_NUM_THREADS"] = "1"


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(config, items):
    """A file's tests share fixtures, so one process runs them. The large models take turns, and start first."""
    if not config.getoption("all"):
        left_out = {item for item in items if {"slow", "large_models"} & {mark.name for mark in item.iter_markers()}}
        config.hook.pytest_deselected(items=list(left_out))
        items[:] = [item for item in items if item not in left_out]
    items.sort(key=lambda item: not item.get_closest_marker("large_models"))
    for item in items:
        item.add_marker(pytest.mark.xdist_group("large" if item.get_closest_marker("large_models") else item.path.stem))


@pytest.fixture(scope="session", autouse=True)
def scripted_adapter(tmp_path_factory):
    site = tmp_path_factory.mktemp("site")
    scripted.register(site)
    sys.path.append(str(site))
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PYTHONPATH", os.pathsep.join([str(Path(__file__).parent), str(site)]))
        patch.delenv("OPENAI_API_KEY", raising=False)
        patch.delenv("ANYPLAY_DEBUG", raising=False)
        yield


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    monkeypatch.setenv("ANYPLAY_HOME", str(tmp_path / "library"))
    return tmp_path / "library"


@pytest.fixture
def no_judge(home):
    """For commands, whose default is the local judge."""
    home.mkdir(exist_ok=True)
    (home / "config.toml").write_text('judge = "none"\n')


@pytest.fixture(autouse=True)
def no_worker_is_left():
    yield
    left = [child for child in psutil.Process().children() if child.status() != psutil.STATUS_ZOMBIE]
    assert not [line for child in left if "anyplay_" in (line := " ".join(child.cmdline()))]


@pytest.fixture
def library(home):
    library = Library(home)
    yield library
    library.close()


@pytest.fixture
def runner(request):
    """The test's event loop: Qt's, if the test shows widgets."""
    if "application" in request.fixturenames:
        import qasync

        application = request.getfixturevalue("application")
        with asyncio.Runner(loop_factory=lambda: qasync.QEventLoop(application)) as runner:
            # qasync handles Qt's events once more after it has stopped, and a task made then must join this loop.
            asyncio.set_event_loop(runner.get_loop())
            yield runner
        asyncio.set_event_loop(None)
    else:
        with asyncio.Runner() as runner:
            yield runner


@pytest.hookimpl(tryfirst=True)
def pytest_pyfunc_call(pyfuncitem):
    """Runs `async def` tests on the `runner` fixture's loop."""
    if not inspect.iscoroutinefunction(pyfuncitem.obj):
        return None
    arguments = {name: pyfuncitem.funcargs[name] for name in pyfuncitem._fixtureinfo.argnames}
    pyfuncitem.funcargs["runner"].run(pyfuncitem.obj(**arguments))
    return True


@pytest.fixture
def engine(library, runner):
    async def decline(question):
        return False

    engine = Engine(library, Config("scripted:all", judge="none"), decline)
    yield engine
    runner.run(engine.close())
