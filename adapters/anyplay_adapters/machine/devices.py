"""Chooses where and at what precision a torch model runs. For child processes only."""

import json
import re
import sys
from pathlib import Path
from typing import Any

import torch

from anyplay_adapters.machine import checkpoint, gpus
from anyplay_adapters.machine.memory import free_ram
from anyplay_adapters.protocol import GpuUnavailable, ModelError, OutOfMemory
from anyplay_sessions.wording import file_size, shorten

HEADROOM = 1.15  # for activations and the key/value cache


def free_memory(device: str = "auto") -> dict[str, int]:
    """Free bytes on each usable device, best first. Raises if the GPU that `device` asks for cannot be used."""
    if device == "cpu":
        return {"cpu": free_ram()}  # CUDA is left alone: even a question takes memory on the card
    torch.cuda.empty_cache()  # of a load that failed
    free, obstacles = _survey()
    if device == "auto" and obstacles and next(iter(free)) == "cpu":
        raise GpuUnavailable(next(iter(obstacles.values())))
    if obstacle := obstacles.get(_numbered(device)):
        raise ModelError(f'{obstacle} Meanwhile, set device = "cpu" in config.toml.')
    return free


def _survey() -> tuple[dict[str, int], dict[str, str]]:
    """The free bytes of the devices that work, and what is wrong with the cards that do not."""
    free, obstacles = {}, {}
    for index in range(torch.cuda.device_count()):  # this also counts cards whose driver is too old
        try:
            if _has_code_for(index):
                free[f"cuda:{index}"] = int(torch.cuda.mem_get_info(index)[0])
            else:
                obstacles[f"cuda:{index}"] = _explained(f"This torch has no code for cuda:{index}")
        except RuntimeError as error:
            if "out of memory" in str(error):
                free[f"cuda:{index}"] = 0
            else:
                obstacles[f"cuda:{index}"] = _explained(shorten(str(error).partition("\n")[0], 160))
    free = dict(sorted(free.items(), key=lambda item: -item[1]))
    if torch.backends.mps.is_available():
        free["mps"] = min(free_ram(), torch.mps.recommended_max_memory())
    return free | {"cpu": free_ram()}, obstacles


def _has_code_for(index: int) -> bool:
    """Machine code runs on later cards of its generation, and PTX on all later ones."""
    major, minor = torch.cuda.get_device_capability(index)
    built = re.findall(r"(sm|compute)_(\d+)(\d)", " ".join(torch.cuda.get_arch_list()))
    if not built:  # as for AMD's cards
        return True
    return any(
        (int(first), int(second)) <= (major, minor) and (kind == "compute" or int(first) == major)
        for kind, first, second in built
    )


def _explained(symptom: str) -> str:
    """The driver can often tell the cause, and so the remedy."""
    known = next(filter(None, map(gpus.obstacle, gpus.installed())), "")
    return known or f"{symptom.rstrip('.')}. `anyplay doctor` tells more."


def _numbered(device: str) -> str:
    return "cuda:0" if device == "cuda" else device


def place(
    parameters: int,
    free: dict[str, int],
    device: str = "auto",
    dtype: str = "auto",
    *,
    beside: int = 0,
    spread: bool = True,
    smaller: str = "choose a smaller model",
) -> tuple[str, Any]:
    """The `device_map` and dtype for a model of that size, with `beside` bytes left over."""
    first = next(iter(free)) if device == "auto" else _numbered(device)
    if first not in free:
        raise ModelError(f"This machine has no device “{first}”. It has: {', '.join(free)}.")
    cards = [name for name in free if name.startswith("cuda")] if device == "auto" else []
    choices = [(first, free[first])]
    if spread and len(cards) > 1 and len(cards) >= torch.cuda.device_count():  # "auto" would use a bad card too
        choices.append(("auto", sum(free[name] for name in cards)))
    dtypes = _dtypes(first) if dtype == "auto" else [getattr(torch, dtype)]
    for device_map, room in choices:
        for chosen in dtypes:
            if parameters * chosen.itemsize * HEADROOM + beside <= room:
                return device_map, chosen
    needed, room = int(parameters * dtypes[-1].itemsize * HEADROOM + beside), choices[-1][1]
    shortage = f"The model needs about {file_size(needed)}, and {first} has {file_size(room)} free."
    if cards:
        raise GpuUnavailable(shortage, max(1, needed - room))
    raise OutOfMemory(f"{shortage} Close other programs, {smaller}, or set another `device` for it in config.toml.")


def too_large(device: str, remedy: str) -> OutOfMemory:
    """The error for a GPU that ran out during a load, though there seemed to be room."""
    if device == "auto":
        return GpuUnavailable("The model does not fit the GPU's free memory.", 1)
    return OutOfMemory(f"The model does not fit the device's memory. {remedy}")


def room_to_work(network: Any, beside: int = 0) -> dict[str, int]:
    """What a loaded transformers model needs free on each of its cards, as `place` reckoned it."""
    sizes: dict[Any, int] = {network.device: beside}
    for weight in network.parameters():
        sizes[weight.device] = sizes.get(weight.device, 0) + int(weight.nbytes * (HEADROOM - 1))
    return {uuid_of(device): size for device, size in sizes.items() if device.type == "cuda"}


def uuid_of(device: Any) -> str:
    return f"GPU-{torch.cuda.get_device_properties(device).uuid}"


def load_small(kind: Any, folder: Path, device: str) -> Any:
    """A transformers model that is small enough for float32 anywhere."""
    device, dtype = place(checkpoint.parameter_count(folder), free_memory(device), device, "float32")
    try:
        return kind.from_pretrained(folder, dtype=dtype, device_map=device, weights_only=True, local_files_only=True)
    except (OSError, ValueError) as error:
        raise ModelError(f"This is not a model of the kind that its role needs: {shorten(str(error), 200)}") from error


def _dtypes(device: str) -> list[Any]:
    if device == "cpu":
        # Most CPUs read a prompt several times faster in float32, so 16 bits are only for want of room.
        return [torch.float32, torch.bfloat16]
    if device.startswith("cuda") and torch.cuda.get_device_capability(device) >= (8, 0):
        return [torch.bfloat16]
    return [torch.float16]


if __name__ == "__main__":
    json.dump(_survey(), sys.stdout)
