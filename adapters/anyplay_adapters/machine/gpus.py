"""The NVIDIA cards, as their driver reports them. It needs no torch, whose import would take seconds."""

import importlib.util
import os
import re
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import pynvml

_REINSTALL = "run packaging/run.sh, which installs the build of torch that suits this machine"


@dataclass(frozen=True)
class Gpu:
    """One card."""

    name: str
    uuid: str  # torch may number the cards differently, but knows this too
    size: int
    capability: tuple[int, int]
    driver: str


@dataclass(frozen=True)
class _Needs:
    """What a build of torch needs. packaging/torch_build.sh chooses by the same figures."""

    driver: int
    oldest: tuple[int, int]
    newest: tuple[int, int]


_NEEDS = {"12.6": _Needs(525, (5, 0), (9, 9)), "13": _Needs(580, (7, 5), (99, 9))}


@cache
def installed() -> tuple[Gpu, ...]:
    """The cards, without those that CUDA_VISIBLE_DEVICES hides."""
    found = []
    with suppress(pynvml.NVMLError):  # as without a driver
        pynvml.nvmlInit()
        for index in range(pynvml.nvmlDeviceGetCount()):
            card = pynvml.nvmlDeviceGetHandleByIndex(index)
            name, uuid = pynvml.nvmlDeviceGetName(card), pynvml.nvmlDeviceGetUUID(card)
            if _is_visible(index, uuid):
                size = pynvml.nvmlDeviceGetMemoryInfo(card).total
                capability = pynvml.nvmlDeviceGetCudaComputeCapability(card)
                found.append(Gpu(name, uuid, size, capability, pynvml.nvmlSystemGetDriverVersion()))
    return tuple(found)


def _is_visible(index: int, uuid: str) -> bool:
    if (setting := os.environ.get("CUDA_VISIBLE_DEVICES")) is None:
        return True
    return any(name == str(index) or uuid.startswith(name) for name in re.findall(r"[^,\s]+", setting))


def usable() -> list[Gpu]:
    return [gpu for gpu in installed() if not obstacle(gpu)]


def free() -> dict[str, int]:
    """The free bytes of each card, by its UUID."""
    found = {}
    for gpu in installed():
        with suppress(pynvml.NVMLError):  # a card can drop off the bus
            found[gpu.uuid] = int(pynvml.nvmlDeviceGetMemoryInfo(pynvml.nvmlDeviceGetHandleByUUID(gpu.uuid)).free)
    return found


@cache
def torch_cuda() -> str:
    """The version of CUDA that the installed torch was built for, or nothing."""
    torch = importlib.util.find_spec("torch")
    if not (torch and torch.origin):
        return ""
    found = re.search(r"^cuda\b.*= *['\"]([\d.]+)", Path(torch.origin).with_name("version.py").read_text(), re.M)
    return found[1] if found else ""


def obstacle(gpu: Gpu) -> str:
    """Why the installed torch cannot use the card, and what to do. Empty if nothing is known against it."""
    driver, cuda = int(gpu.driver.partition(".")[0]), torch_cuda()
    suited = [each for each in _NEEDS.values() if each.oldest <= gpu.capability <= each.newest]
    if not suited:
        return f"The {gpu.name} is too old for any build of torch that Anyplay runs on."
    needs = _NEEDS.get(cuda) or _NEEDS.get(cuda.partition(".")[0])
    if cuda and (needs is None or (needs in suited and driver >= needs.driver)):
        return ""
    if not cuda:
        cause = "The installed torch is a build without CUDA."
    elif needs and needs in suited:
        cause = f"The NVIDIA driver {gpu.driver} is too old for torch's CUDA {cuda}, which needs {needs.driver}."
    else:
        cause = f"torch's CUDA {cuda} has no code for the {gpu.name}."
    if driver < (least := min(each.driver for each in suited)):
        return f"{cause} Update the driver to {least} or newer, then {_REINSTALL}."
    return f"{cause} With download.pytorch.org in reach, {_REINSTALL}."
