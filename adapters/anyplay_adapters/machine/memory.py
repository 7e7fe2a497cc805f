"""How much RAM a model can still have."""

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
