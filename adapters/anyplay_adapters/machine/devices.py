"""Chooses where and at what precision a torch model runs. For child processes only."""

import json
import sys
from pathlib import Path
from typing import Any

import torch

from anyplay_adapters.machine import checkpoint
from anyplay_adapters.machine.memory import free_ram
from anyplay_adapters.protocol import ModelError, OutOfMemory
from anyplay_sessions.wording import file_size, shorten

_HEADROOM = 1.15  # for activations and the key/value cache


def free_memory() -> dict[str, int]:
    """Free bytes on each usable device, best first."""
    free = {f"cuda:{index}": int(torch.cuda.mem_get_info(index)[0]) for index in range(torch.cuda.device_count())}
    free = dict(sorted(free.items(), key=lambda item: -item[1]))
    if torch.backends.mps.is_available():
        free["mps"] = min(free_ram(), torch.mps.recommended_max_memory())
    return free | {"cpu": free_ram()}


def place(
    parameters: int,
    free: dict[str, int],
    device: str = "auto",
    dtype: str = "auto",
    *,
    beside: int = 0,
    smaller: str = "choose a smaller model",
) -> tuple[str, Any]:
    """The `device_map` and dtype for a model of that size, with `beside` bytes left over."""
    if device == "auto":
        gpus = [name for name in free if name.startswith("cuda")]
    else:
        gpus = []
        device = "cuda:0" if device == "cuda" else device
        if device not in free:
            raise ModelError(f"This machine has no device “{device}”. It has: {', '.join(free)}.")
    first = next(iter(free)) if device == "auto" else device
    choices = [(first, free[first])]
    if len(gpus) > 1:
        choices.append(("auto", sum(free[name] for name in gpus)))
    dtypes = _dtypes(first) if dtype == "auto" else [getattr(torch, dtype)]
    for device_map, room in choices:
        for chosen in dtypes:
            if parameters * chosen.itemsize * _HEADROOM + beside <= room:
                return device_map, chosen
    needed = file_size(parameters * dtypes[-1].itemsize * _HEADROOM + beside)
    raise OutOfMemory(
        f"The model needs about {needed}, and {first} has {file_size(choices[-1][1])} free. "
        f"Close other programs, {smaller}, or set another `device` for it in config.toml."
    )


def load_small(kind: Any, folder: Path, device: str) -> Any:
    """A transformers model that is small enough for float32 anywhere."""
    device, dtype = place(checkpoint.parameter_count(folder), free_memory(), device, "float32")
    try:
        return kind.from_pretrained(folder, dtype=dtype, device_map=device, weights_only=True, local_files_only=True)
    except (OSError, ValueError) as error:
        raise ModelError(f"This is not a model of the kind that its role needs: {shorten(str(error), 200)}") from error


def _dtypes(device: str) -> list[Any]:
    if device == "cpu":
        # Most CPUs read a prompt several times faster in float32, so 16 bits are only for want of room.
        return [torch.float32, torch.bfloat16]
    if device.startswith("cuda") and torch.cuda.is_bf16_supported(including_emulation=False):
        return [torch.bfloat16]
    return [torch.float16]


if __name__ == "__main__":
    json.dump(free_memory(), sys.stdout)
