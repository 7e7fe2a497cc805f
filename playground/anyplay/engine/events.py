"""What the engine tells its fronts. Each event names the turn or reply that it belongs to."""

from dataclasses import dataclass

from anyplay_sessions.dialogue import Reply, Turn


@dataclass(frozen=True)
class TurnChanged:
    """A turn was added, or its replies, expectation or scores were committed."""

    turn: Turn


@dataclass(frozen=True)
class ReplyProgressed:
    """A running reply as it stands, and what its model is busy with."""

    reply: Reply
    activity: str
    fraction: float | None


@dataclass(frozen=True)
class ScoringProgressed:
    """What the scorers are waiting for. With no reply, they have ended, and `activity` is empty or says why."""

    reply_id: str
    activity: str
    fraction: float | None = None


EngineEvent = TurnChanged | ReplyProgressed | ScoringProgressed
