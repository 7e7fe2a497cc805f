"""Whether a model can run on this machine, as far as can be told without loading it."""

from enum import IntEnum
from typing import NamedTuple

from anyplay_adapters.machine import hub, memory
from anyplay_adapters.runtime.catalog import Catalog, Model
from anyplay_sessions.wording import file_size, listed


class State(IntEnum):
    """In the order in which models are offered."""

    READY = 0
    TO_DOWNLOAD = 1
    CANNOT_RUN = 2


class Readiness(NamedTuple):
    """How far a model is from running. The nearest sorts first."""

    state: State
    download: int = 0  # bytes, as far as they are known
    reason: str = ""


def readiness(catalog: Catalog, model: Model) -> Readiness:
    """A composite's members can take turns in memory, so its largest decides."""
    members = catalog.members(model)
    weights, room = max(map(_weights, members)), memory.capacity()
    download = sum(member.card.download or 0 for member in members)
    lacking = [need for member in members if member.card.download == 0 for need in member.card.needs]
    if weights > room:
        obstacle = f"Needs {file_size(weights)} of memory; this machine has {file_size(room)}."
    elif download and download > (free := hub.free_disk()):
        obstacle = f"Needs {file_size(download)} of disk; {file_size(free)} is free."
    elif lacking:
        obstacle = f"Needs {listed(lacking)}."
    elif model.card.needs:
        return Readiness(State.TO_DOWNLOAD, download, f"Needs {listed(model.card.needs)}.")
    else:
        return Readiness(State.READY)
    return Readiness(State.CANNOT_RUN, download, obstacle)


def _weights(model: Model) -> int:
    card = model.card
    return min(card.memory, card.least_memory or card.memory)
