"""Finding, downloading and checking the parts of a model with several files."""

from dataclasses import replace

import pytest

from anyplay_adapters.models.native import setup
from anyplay_adapters.protocol import ModelError, NeedsConsent
from anyplay_adapters.runtime.catalog import Model
from support.several_files import FILES, Several, publishing


@pytest.fixture
def server(monkeypatch, tmp_path):
    with publishing(monkeypatch, tmp_path) as server:
        yield server


def model(**options):
    return Model("several", "support.several_files:Several", "", options, Several("", options).describe())


def labels(**options):
    return [state.label for state in setup.states_of(model(**options))]


async def ignore(event):
    pass


def ranges(server, name):
    return [r.headers.get("Range") for r in server.requests if r.command == "GET" and r.path.endswith(name)]


async def test_a_restricted_part_asks_before_any_request(runner, server):
    assert model().card.needs == ["a download of 3 parts, about 2.0 MB"]
    with pytest.raises(NeedsConsent, match=r"ear \(1.0 MB, CC-BY-NC-4.0\)"):
        await setup.download(model(), ignore, agreed=False)
    assert not server.requests


@pytest.mark.parametrize(
    ("name", "status", "message"),
    [
        ("eye.pt", 503, r"lab/kit could not be downloaded \(HTTP 503\). The server is busy or down"),
        ("eye.pt", 401, "run `hf auth login`"),
        ("ear.pt", 503, r"ear.pt could not be downloaded \(HTTP 503\). The server is busy or down"),
        ("ear.pt", 404, r"ear.pt \(HTTP 404\). Name a local copy"),
    ],
)
async def test_a_failed_download_names_its_cause(runner, server, name, status, message):
    server.statuses[name] = status
    with pytest.raises(ModelError, match=message):
        await setup.download(model(), ignore, agreed=True)


async def test_earlier_parts_are_kept_when_their_repository_has_moved_on(runner, server):
    server.statuses["eye.pt"] = 503
    with pytest.raises(ModelError):
        await setup.download(model(), ignore, agreed=True)
    server.statuses, server.commit = {}, "c" * 40
    await setup.download(model(), ignore, agreed=True)
    assert labels() == ["found"] * 3
    assert ranges(server, "a.txt") == [None]


async def test_a_broken_download_from_a_url_goes_on_where_it_ended(runner, server):
    server.cut = "ear.pt"
    with pytest.raises(ModelError, match=r"ear\.pt could not be downloaded"):
        await setup.download(model(), ignore, agreed=True)
    assert labels() == ["found", "found", "to download"]
    server.cut = ""
    await setup.download(model(), ignore, agreed=True)
    assert ranges(server, "ear.pt") == [None, "bytes=512002-"]
    assert [state.path.read_bytes() for state in setup.states_of(model())[1:]] == [FILES["eye.pt"]] * 2
    assert not ranges(server, "README")
    assert not model().card.needs


async def test_a_file_that_changed_meanwhile_is_begun_again(runner, server):
    server.cut = "ear.pt"
    with pytest.raises(ModelError):
        await setup.download(model(), ignore, agreed=True)
    server.cut, server.version = "", 2
    await setup.download(model(), ignore, agreed=True)
    assert ranges(server, "ear.pt") == [None, None]
    assert not list(setup.states_of(model())[2].path.parent.glob("*.partial"))


async def test_local_parts_are_found_beside_each_other_and_the_wrong_one_is_named(runner, server, tmp_path):
    for name, data in FILES.items():
        (path := tmp_path / "kit" / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(data)
    brain = str(tmp_path / "kit")
    assert labels(brain=brain) == ["found", "found", "to download"]
    assert labels(brain=brain, eye=str(tmp_path / "gone"), ear=brain) == ["found", "not found", "not found"]
    with pytest.raises(ModelError, match=r"kit lacks ear\.pt\. Point `ear` at the ear"):
        await setup.download(model(brain=brain, ear=brain), ignore, agreed=True)
    (tmp_path / "kit/ear.pt").write_bytes(b"other")
    verdicts = await setup.check(model(brain=brain), ignore)
    assert verdicts == {"brain": "", "eye": "", "ear": f"{tmp_path}/kit/ear.pt is not good."}


async def test_parts_are_checked_in_the_models_own_python(runner, server, tmp_path):
    (python := tmp_path / "python").write_text("#!/bin/sh\necho 'The other Python' >&2\n")
    python.chmod(0o755)
    with pytest.raises(ModelError, match="The other Python"):
        await setup.check(replace(model(), python=str(python)), ignore)
