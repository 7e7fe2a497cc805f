"""The four states in which a played item can end, and their counts."""

from collections import Counter
from collections.abc import Iterable, Mapping

from anyplay_sessions.dialogue import Reply, Status

SCORED, UNPARSED, FAILED, UNSUPPORTED = STATES = ("scored", "unparsed", "failed", "unsupported")
COUNTS_HEADING = "/".join(STATES).capitalize()


def failure_of(reply: Reply) -> str:
    """FAILED or UNSUPPORTED for a reply that is not complete, and otherwise empty."""
    return {Status.COMPLETE: "", Status.UNSUPPORTED: UNSUPPORTED}.get(reply.status, FAILED)


def count_states(states: Iterable[str]) -> dict[str, int]:
    return {**dict.fromkeys(STATES, 0), **Counter(states)}


def counts_text(counts: Mapping[str, int]) -> str:
    return "/".join(str(counts[state]) for state in STATES)
