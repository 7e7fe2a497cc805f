"""How much memory this machine has, and how much RAM a model can still have."""

import contextlib
from pathlib import Path

import psutil

from anyplay_adapters.machine import gpus

_CGROUP = Path("/sys/fs/cgroup")


def free_ram() -> int:
    free = int(psutil.virtual_memory().available)
    try:  # inside a container, the machine's figure is too high
        limit = int((_CGROUP / "memory.max").read_text())
        usage = dict(line.split() for line in (_CGROUP / "memory.stat").read_text().splitlines())
        return min(free, limit - int(usage["anon"]))
    except (OSError, ValueError, KeyError):
        return free


def capacity() -> int:
    """The most that a model could have: all the RAM, or all the GPUs together."""
    ram = int(psutil.virtual_memory().total)
    with contextlib.suppress(OSError, ValueError):
        ram = min(ram, int((_CGROUP / "memory.max").read_text()))
    return max(ram, sum(gpu_sizes()))


def gpu_sizes() -> tuple[int, ...]:
    """The bytes of each GPU that torch can use."""
    return tuple(gpu.size for gpu in gpus.usable())
