"""Simulated NVIDIA cards, and a model that takes their memory.

A card's state is a folder, so that workers see it too. Each process notes in it what it holds, until it ends.
"""

import contextlib
import json
import os
import time
from pathlib import Path
from types import SimpleNamespace

import psutil
import pynvml
import pytest

from anyplay_adapters.machine import gpus
from anyplay_adapters.models.hf.adapter import TransformersAdapter
from anyplay_adapters.protocol import Adapter, Card, GpuUnavailable, OutOfMemory, Text

GB = 10**9
ARCHITECTURES = ["sm_75", "sm_80", "sm_86", "sm_90", "sm_100", "sm_120", "compute_120"]
TOO_OLD = "The NVIDIA driver on your system is too old (found version 12040). Please update your GPU driver."


def _folder():
    return Path(os.environ["SIMULATED_GPU"])


def _settings():
    return SimpleNamespace(**json.loads((_folder() / "cards.json").read_text()))


def free(card=0):
    taken = 0
    for path in _folder().glob(f"{card}-*.held"):
        with contextlib.suppress(psutil.NoSuchProcess):
            if psutil.Process(int(path.stem.partition("-")[2])).status() != psutil.STATUS_ZOMBIE:
                taken += int(path.read_text())
    return int(_settings().sizes[card] * GB) - taken


def hold(size, card=0):
    """Sets what this process holds."""
    path = _folder() / f"{card}-{os.getpid()}.held"
    if size - (int(path.read_text()) if path.exists() else 0) > free(card):
        (_folder() / "ran-out").touch()
        raise OutOfMemory("The device ran out of memory.")
    path.with_suffix(".new").write_text(str(int(size)))
    path.with_suffix(".new").replace(path)


@pytest.fixture
def cards(monkeypatch, tmp_path):
    """Gives a function that puts cards of so many gigabytes into the machine, as its driver would show them."""

    def install(*sizes, driver="580.65.06", capability=(8, 9), cuda="13.0"):
        (folder / "cards.json").write_text(json.dumps({"sizes": sizes, "driver": driver, "capability": capability}))
        monkeypatch.setenv("SIMULATED_GPU", str(folder))
        monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
        monkeypatch.setattr(gpus, "torch_cuda", lambda: cuda)
        answers = {
            "nvmlInit": lambda: None,
            "nvmlSystemGetDriverVersion": lambda: driver,
            "nvmlDeviceGetCount": lambda: len(sizes),
            "nvmlDeviceGetHandleByIndex": lambda card: card,
            "nvmlDeviceGetHandleByUUID": lambda uuid: int(uuid.removeprefix("GPU-")),
            "nvmlDeviceGetName": lambda card: "NVIDIA Card",
            "nvmlDeviceGetUUID": lambda card: f"GPU-{card}",
            "nvmlDeviceGetCudaComputeCapability": lambda card: capability,
            "nvmlDeviceGetMemoryInfo": lambda card: SimpleNamespace(total=int(sizes[card] * GB), free=free(card)),
        }
        for name, answer in answers.items():
            monkeypatch.setattr(pynvml, name, answer)
        gpus.installed.cache_clear()

    (folder := tmp_path / "cards").mkdir()
    install.ran_out = (folder / "ran-out").exists
    yield install
    gpus.installed.cache_clear()


def show_to_torch(patch=setattr):
    """Makes torch answer as its CUDA 13 build does: it counts a card even where any other question fails."""
    import torch

    def started():
        if int(_settings().driver.partition(".")[0]) < 580:
            raise RuntimeError(TOO_OLD)
        return _settings()

    def memory(card):
        if started() and free(card) < GB // 2:  # there is no room for a context
            raise RuntimeError("CUDA error: out of memory")
        return free(card), started().sizes[card] * GB

    patch(torch.cuda, "device_count", lambda: len(_settings().sizes))
    patch(torch.cuda, "get_arch_list", lambda: ARCHITECTURES)
    patch(torch.cuda, "get_device_capability", lambda device: tuple(started().capability))
    patch(torch.cuda, "get_device_properties", lambda device: SimpleNamespace(uuid=torch.device(device).index))
    patch(torch.cuda, "mem_get_info", memory)


class ChatModelBesideCards(TransformersAdapter):
    def load(self, emit):
        show_to_torch()
        super().load(emit)


class Holder(Adapter):
    """Holds `weights` gigabytes of a card, and `takes` more while it works, of which it `claims` some."""

    target_form = "NAME"
    option_names = ("device", "card", "memory", "weights", "claims", "takes")
    _room = None

    def describe(self):
        return Card(memory=self._bytes("memory"), gpu_room=self._room or {})

    def load(self, emit):
        card = self.options.get("card", 0)
        if self.options.get("device") == "cpu":
            return
        if (lacking := self._bytes("weights") + self._bytes("claims") - free(card)) > 0:
            raise GpuUnavailable("The card is full.", lacking)
        hold(self._bytes("weights"), card)
        self._room = {f"GPU-{card}": self._bytes("claims")}

    def generate(self, request, emit):
        card, weights = self.options.get("card", 0), self._bytes("weights")
        if self._room:
            time.sleep(0.05)  # as a pipeline reads its prompt before it takes its share
            hold(weights + (self._bytes("takes") or self._bytes("claims")), card)
            time.sleep(0.05)
            hold(weights, card)
        emit(Text("gpu" if self._room else "cpu"))

    def _bytes(self, option):
        return int(self.options.get(option, 0) * GB)
