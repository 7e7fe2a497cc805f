"""Where a torch model is put, and what `doctor` says, on simulated cards."""

import re
from types import SimpleNamespace

import pytest
import torch

from anyplay import environment
from anyplay_adapters.machine import devices, gpus, memory
from anyplay_adapters.protocol import GpuUnavailable, ModelError, OutOfMemory
from support import gpu
from support.gpu import GB

UNUSABLE = [
    ({"driver": "550.120"}, "driver 550.120 is too old for torch's CUDA 13.0.*run packaging/run.sh"),
    ({"driver": "470.256"}, "Update the driver to 525 or newer"),
    ({"driver": "570.1", "capability": (12, 0)}, "Update the driver to 580 or newer"),
    ({"capability": (7, 0)}, "CUDA 13.0 has no code for the NVIDIA Card.*run packaging/run.sh"),
    ({"capability": (3, 7)}, "too old for any build"),
]


@pytest.fixture(autouse=True)
def torch_sees_the_cards(monkeypatch):
    gpu.show_to_torch(monkeypatch.setattr)
    monkeypatch.setattr(devices, "free_ram", lambda: 32 * GB)


def place(parameters, device="auto", **options):
    return devices.place(parameters, devices.free_memory(device), device, **options)


def test_the_dtype_follows_the_device_and_its_memory(cards):
    cards()
    assert place(GB) == ("cpu", torch.float32)
    assert place(10 * GB) == ("cpu", torch.bfloat16)
    assert devices.place(GB, {"mps": 8 * GB, "cpu": 8 * GB}) == ("mps", torch.float16)
    cards(16, capability=(7, 5))
    assert place(GB) == ("cuda:0", torch.float16)


def test_the_emptiest_card_is_taken_and_then_all(cards):
    cards(10, 20)
    assert place(7 * GB) == ("cuda:1", torch.bfloat16)
    assert place(12 * GB) == ("auto", torch.bfloat16)
    assert place(7 * GB, "cpu", dtype="float16") == ("cpu", torch.float16)
    with pytest.raises(GpuUnavailable):
        place(12 * GB, spread=False)


def test_a_model_on_two_cards_claims_room_on_each_and_for_its_codecs_on_the_first(cards):
    cards(24, 24)
    weights = [SimpleNamespace(device=torch.device("cuda", card), nbytes=10 * GB) for card in (0, 1)]
    network = SimpleNamespace(device=weights[0].device, parameters=lambda: weights)
    assert devices.room_to_work(network, 4 * GB) == pytest.approx({"GPU-0": 5.5 * GB, "GPU-1": 1.5 * GB})


def test_a_device_that_is_not_there_is_refused(cards):
    cards()
    with pytest.raises(ModelError, match="no device"):
        place(GB, "cuda")


@pytest.mark.parametrize(("size", "lacking"), [(3.8, 0.11), (0.1, 3.91)])
def test_a_small_or_full_card_says_how_much_it_lacks(cards, size, lacking):
    cards(size)
    with pytest.raises(GpuUnavailable, match=r"needs about 3\.9 GB") as raised:
        place(1_700_000_000)
    assert raised.value.lacking == pytest.approx(lacking * GB)


def test_a_card_that_the_user_named_is_not_passed_over(cards):
    cards(3.8)
    with pytest.raises(OutOfMemory) as raised:
        place(1_700_000_000, "cuda")
    assert not isinstance(raised.value, GpuUnavailable)


@pytest.mark.parametrize(("machine", "words"), UNUSABLE)
def test_an_old_driver_or_card_is_named_and_leaves_the_cpu_usable(cards, machine, words):
    cards(24, **machine)
    with pytest.raises(GpuUnavailable, match=words) as raised:
        place(GB)
    assert raised.value.lacking == 0
    assert place(GB, "cpu") == ("cpu", torch.float32)
    with pytest.raises(ModelError, match='set device = "cpu"'):
        place(GB, "cuda")
    assert memory.gpu_sizes() == ()


@pytest.mark.parametrize("capability", [(8, 9), (10, 3), (13, 0)])
def test_a_card_newer_than_torchs_code_is_used(cards, capability):
    cards(24, capability=capability)
    assert place(GB)[0] == "cuda:0"


@pytest.mark.parametrize(("visible", "sizes"), [("", ()), ("-1", ()), ("1", (8 * GB,)), ("GPU-0", (24 * GB,))])
def test_hidden_cards_do_not_count(cards, monkeypatch, visible, sizes):
    cards(24, 8)
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", visible)
    assert memory.gpu_sizes() == sizes


def test_the_build_of_torch_is_read_without_importing_it():
    assert gpus.torch_cuda() == (torch.version.cuda or "")


@pytest.mark.parametrize(("machine", "words"), [*UNUSABLE, ({"cuda": ""}, "a build without CUDA")])
def test_doctor_says_why_a_card_is_not_used(cards, machine, words):
    cards(24, **machine)
    check = environment.gpu_check({"cpu": GB}, {})
    assert not check.ok
    assert re.search(words, check.detail)


@pytest.mark.parametrize("machine", [{}, {"driver": "550.120", "capability": (7, 0), "cuda": "12.6"}])
def test_doctor_describes_a_card_that_works(cards, machine):
    cards(24, **machine)
    check = environment.gpu_check({"cuda:0": GB, "cpu": GB}, {})
    assert check.ok
    assert check.detail.startswith("NVIDIA Card, 24 GB, compute capability")


@pytest.mark.parametrize(("restricted", "remedy"), [("1", "apparmor_parser -r"), ("0", "containers")])
def test_doctor_tells_what_forbids_an_installed_bubblewrap(tmp_path, monkeypatch, restricted, remedy):
    (tmp_path / "bwrap").write_text("#!/bin/sh\necho 'bwrap: setting up uid map: Permission denied'; exit 1\n")
    (tmp_path / "bwrap").chmod(0o755)
    (tmp_path / "switch").write_text(f"{restricted}\n")
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setattr(environment, "_APPARMOR_SWITCH", tmp_path / "switch")
    detail = environment.sandbox_check().detail
    assert "uid map: Permission denied" in detail
    assert remedy in detail
