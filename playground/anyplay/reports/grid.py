"""Turns down and runs across: how each run's reply to each turn came out."""

from collections.abc import Callable, Iterator, Sequence

from msgspec import Struct

from anyplay_sessions.dialogue import Reply, Turn
from anyplay_sessions.store.library import Library
from anyplay_sessions.store.outline import Place, places
from anyplay_sessions.verdicts import Verdict, ruling_on

_TURNS_AT_ONCE = 32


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


def grid_rows(
    library: Library, session_ids: Sequence[str], run_ids: Sequence[str] = (), tick: Callable[[], None] = lambda: None
) -> list[GridRow]:
    """In dialogue order, the turns that any of the runs has played. With no `run_ids`, all runs count."""
    rows = []
    for place, turn in turns_at(library, places(library, session_ids), tick):
        replies = played(turn)
        rulings = {key: ruling_on(turn, replies[key]) for key in run_ids or replies if key in replies}
        if rulings:
            verdicts = {key: ruling.verdict if ruling else None for key, ruling in rulings.items()}
            rows.append(GridRow(place.session_id, place.number, verdicts))
    return rows
