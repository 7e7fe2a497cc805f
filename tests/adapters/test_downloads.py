"""Downloads, against a small hub on loopback."""

import hashlib
import json
import struct
from unittest.mock import Mock

import pytest
from huggingface_hub.utils._xet_progress_reporting import XetDownloadProgressReporter

from anyplay_adapters.machine import hub
from anyplay_adapters.protocol import ModelError
from anyplay_sessions.dialogue import Status
from support.driving import finished, play, start, until
from support.servers import serving

COMMIT = "a" * 40
FILES = {
    "config.json": b"{}",
    "model.safetensors": struct.pack("<Q", 2) + b"{}" + bytes(40_000_000),
    "model.onnx": b"unwanted",
}


@pytest.fixture
def fake_hub(monkeypatch, tmp_path):
    def answer(request):
        name = request.path.rpartition("/")[2]
        if "absent" in request.path:
            request.send({"error": "Not found"}, 404)
        elif "gated" in request.path:
            request.send({"error": "Ask first"}, 403, X_Error_Code="GatedRepo")
        elif "/tree/" in request.path:
            sizes = {name: len(data) * server.scale for name, data in FILES.items()}
            request.send([{"type": "file", "path": name, "size": size, "oid": COMMIT} for name, size in sizes.items()])
        elif "/api/" in request.path:
            request.send({"id": "lab/model", "sha": COMMIT, "cardData": {"license": server.licence}})
        elif request.command == "GET" and name == "model.safetensors":
            request.send(FILES[name][:25_000_000], Content_Length=len(FILES[name]))
            server.closing.wait()
        else:
            request.send(FILES[name], ETag=json.dumps(hashlib.sha1(FILES[name]).hexdigest()), X_Repo_Commit=COMMIT)

    with serving(answer) as server:
        server.licence, server.scale = "mit", 1
        monkeypatch.setenv("HF_ENDPOINT", server.url)
        monkeypatch.setenv("HF_HOME", str(tmp_path / "hf"))
        monkeypatch.delenv("HF_HUB_CACHE", raising=False)
        monkeypatch.delenv("HF_TOKEN", raising=False)
        yield server


async def test_a_download_shows_its_size_and_progress_and_can_be_stopped(engine, fake_hub):
    turn = start(engine, "Hi", model="hf:lab/model")
    await until(lambda: (engine.running()[0].fraction or 0) > 0.2)
    assert engine.running()[0].activity.endswith("MB of 40 MB")
    engine.stop()
    assert (await finished(engine, turn)).status is Status.STOPPED
    assert engine.pool.loaded_names() == []


@pytest.mark.parametrize(("licence", "scale", "question"), [("cc-by-nc-4.0", 1, "cc-by-nc-4.0"), ("mit", 300, "12 GB")])
async def test_a_large_or_restricted_download_asks_first(engine, fake_hub, licence, scale, question):
    fake_hub.licence, fake_hub.scale = licence, scale
    assert question in (await play(engine, "Hi", model="hf:lab/model")).error
    assert not [request for request in fake_hub.requests if "/resolve/" in request.path]


async def test_an_unknown_repository_is_named(engine, fake_hub):
    assert "refused lab/absent (HTTP 404)" in (await play(engine, "Hi", model="hf:lab/absent")).error


async def test_a_gated_repository_says_so(engine, fake_hub):
    assert "Accept its terms" in (await play(engine, "Hi", model="hf:lab/gated")).error


async def test_offline_mode_is_named(engine, fake_hub, monkeypatch):
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    assert "HF_HUB_OFFLINE is set" in (await play(engine, "Hi", model="hf:lab/model")).error


def test_want_of_room_is_named(tmp_path):
    with pytest.raises(ModelError, match=r"the disk has .* free"), hub.explained("lab/model"):
        hub.require_room(tmp_path, 2**62)


def test_progress_never_goes_back_while_xet_counts_bytes_in_two_ways():
    events = []
    bar = hub._progress_bar(events.append, "lab/model", 0, 100)
    with XetDownloadProgressReporter(reconstruction_desc="", total=100, log_level=0, tqdm_class=bar) as reporter:
        for written, received in [(10, 30), (20, 60), (100, 90)]:
            report = Mock(total_bytes_completed=written, total_transfer_bytes_completed=received)
            report.total_bytes = report.total_transfer_bytes = 100
            report.total_bytes_completion_rate = report.total_transfer_bytes_completion_rate = None
            reporter.update_progress(report)
    assert [event.fraction for event in events] == [0.1, 0.3, 0.3, 0.6, 1, 1]


def test_only_one_copy_of_the_weights_is_wanted_and_code_only_if_trusted():
    names = ["model.safetensors", "pytorch_model.bin", "consolidated.safetensors", "onnx/a.json", "a.py", "config.json"]
    assert hub.wanted_files(names, with_code=False) == ["config.json", "model.safetensors"]
    assert "a.py" in hub.wanted_files(names, with_code=True)
    assert hub.wanted_files(["a.gguf", "config.json"], with_code=False) == []


@pytest.mark.parametrize(
    "weights",
    [
        ["model.safetensors"],
        ["model-00001-of-00002.safetensors", "model-00002-of-00002.safetensors"],
        ["model.safetensors-00001-of-00001.safetensors"],
        ["pytorch_model.bin"],
    ],
)
def test_copies_in_another_precision_are_not_wanted(weights):
    copies = ["model.fp32-00001-of-00002.safetensors", "model.fp16.safetensors", "pytorch_model.fp32.bin"]
    assert hub.wanted_files([*copies, *weights]) == weights
