"""Turns down and runs across: how each run's reply to each turn came out."""

from collections.abc import Callable, Iterator, Sequence

from msgspec import Struct

from anyplay_sessions.dialogue import Reply, Turn
from anyplay_sessions.store.library import Library
from anyplay_sessions.store.outline import Place
from anyplay_sessions.verdicts import Verdict

_TURNS_AT_ONCE = 16


class GridRow(Struct, gc=False):
    """The verdicts on one turn, by run id. A run that has not played the turn is absent."""

    session: str
    turn: int  # its number, from 1
    verdicts: dict[str, Verdict | None]


def played(turn: Turn) -> dict[str, Reply]:
    """By run id, the reply that counts."""
    return {run_id: reply for run_id, reply in turn.counted().items() if not reply.unreached}


def turns_at(library: Library, wanted: Sequence[Place], tick: Callable[[], None]) -> Iterator[tuple[Place, Turn]]:
    """Reads a few at a time, so that memory does not grow with their number."""
    for start in range(0, len(wanted), _TURNS_AT_ONCE):
        tick()
        some = wanted[start : start + _TURNS_AT_ONCE]
        yield from zip(some, library.turns([place.prompt_id for place in some]), strict=True)
