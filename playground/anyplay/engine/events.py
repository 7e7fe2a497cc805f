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


EngineEvent = TurnChanged | ReplyProgressed
