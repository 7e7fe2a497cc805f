"""The turns that were sent while their session was still being answered."""

from collections.abc import Mapping
from typing import NamedTuple

from anyplay.engine.reply_job import Contestant


class Queued(NamedTuple):
    session_id: str
    contestants: list[Contestant]  # as they were when it was sent


class TurnQueue:
    """Stored turns that wait to be played, by prompt id. One that leaves the queue unplayed stays in its dialogue."""

    def __init__(self) -> None:
        self._waiting: dict[str, Queued] = {}

    def add(self, prompt_id: str, queued: Queued) -> None:
        self._waiting[prompt_id] = queued

    def of(self, session_id: str | None) -> list[str]:
        """In the order in which they will be played. None stands for all sessions."""
        return [key for key, queued in self._waiting.items() if session_id in (None, queued.session_id)]

    def take(self, prompt_id: str) -> Queued:
        return self._waiting.pop(prompt_id)

    def follow(self, session_id: str, new_ids: Mapping[str, str]) -> None:
        """Keeps up with a rewritten dialogue. `new_ids` holds its prompts in order, by the ids that they had."""
        old = {key: self.take(key) for key in self.of(session_id)}
        self._waiting |= {new: old[key] for key, new in new_ids.items() if key in old}
