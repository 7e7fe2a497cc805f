"""How much memory this machine has, and how much RAM a model can still have."""

import contextlib
import importlib.util
import subprocess
from functools import cache
from pathlib import Path

import psutil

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


@cache
def gpu_sizes() -> tuple[int, ...]:
    """The bytes of each GPU that torch can use, found without importing torch, which would take seconds."""
    torch = importlib.util.find_spec("torch")
    if not (torch and torch.origin and any(Path(torch.origin).with_name("lib").glob("*torch_cuda*"))):
        return ()
    try:
        command = ["nvidia-smi", "--query-gpu=memory.total", "--format=csv,noheader,nounits"]
        sizes = subprocess.run(command, capture_output=True, text=True, timeout=5, check=True).stdout.split()
    except (OSError, subprocess.SubprocessError):
        return ()
    return tuple(int(size) * 2**20 for size in sizes if size.isdigit())
