"""Chooses the earlier exchanges that a run gets to see."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass

from anyplay_sessions.dialogue import DYNAMIC, IMPORTED, OWN, REFERENCES, Prompt, Reply, Run, Status, Turn
from anyplay_sessions.errors import AnyplayError
from anyplay_sessions.parts import Media, Parts, Text, text_of
from anyplay_sessions.store.library import Library
from anyplay_sessions.wording import count, listed

MAX_EXCHANGES = 500  # beyond most models' context, and it keeps a turn's cost apart from the session's length
_PAGE = 25
_UNFINISHED = (Status.STOPPED, Status.INTERRUPTED)
_REMARKS = {
    "skipped": "Left out of its history, for want of a reply: {}.",
    "failed": "Its history holds the word “Error” as the reply to {}, as IMUG-Bench has it after a failure.",
    "borrowed": "Its history holds another model's reply to {}.",
    "partial": "Its history holds an unfinished reply to {}.",
}


class NoHistory(AnyplayError):
    """The fixed history that the run asks for does not exist."""


@dataclass(frozen=True)
class Exchange:
    """An earlier prompt with the reply that a model is shown for it."""

    prompt: Parts
    reply: Parts
    source: str = ""  # the id of the reply, or of the prompt for its reference
    own: bool = False  # only then does the model get its state back


@dataclass(frozen=True)
class History:
    exchanges: list[Exchange]
    notices: list[str]

    @property
    def sources(self) -> tuple[str, ...]:
        return tuple(exchange.source for exchange in self.exchanges if exchange.source)


def is_by(run: Run, model: str) -> bool:
    """Whether the run is that model in a dialogue of its own, whatever its settings."""
    return run.model == model and run.history == OWN and run.revision != IMPORTED


async def read_history(library: Library, prompt: Prompt, run: Run, *, replaying: bool) -> History:
    ids = library.path_ids(prompt.session_id, prompt.id, MAX_EXCHANGES + 1)[:-1]
    earlier: list[Turn] = []
    for start in range(0, len(ids), _PAGE):
        earlier += library.turns(ids[start : start + _PAGE])
        await asyncio.sleep(0)
    beyond = earlier[0].prompt.parent_id if earlier else None
    unseen = len(library.path_ids(prompt.session_id, beyond)) if beyond else 0
    history = choose_history(earlier, run, replaying=replaying, first=unseen + 1)
    limit = f"A history holds at most {MAX_EXCHANGES} exchanges, so the first {count(unseen, 'turn')} went unseen."
    return History(history.exchanges, [limit, *history.notices] if unseen else history.notices)


def choose_history(earlier: Sequence[Turn], run: Run, *, replaying: bool, first: int = 1) -> History:
    """A run sees its own replies, unless its history is fixed. In a chat, another's fill the turns that it missed."""
    if run.history != OWN:
        return History([_fixed(turn, number, run) for number, turn in enumerate(earlier, first)], [])
    exchanges, remarks = [], {name: list[int]() for name in _REMARKS}
    for number, turn in enumerate(earlier, first):
        counted = turn.counted()
        own = [counted[run.id]] if run.id in counted else [r for r in counted.values() if is_by(r.run, run.model)]
        if usable := [reply for reply in own or counted.values() if _has_content(reply)]:
            reply = max(reversed(usable), key=lambda reply: reply.status is Status.COMPLETE)
            exchanges.append(Exchange(turn.prompt.parts, reply.parts, reply.id, bool(own)))
            if not own:
                remarks["borrowed"].append(number)
            if reply.status in _UNFINISHED:
                remarks["partial"].append(number)
        elif replaying:
            exchanges.append(Exchange(turn.prompt.parts, (Text("Error"),)))
            remarks["failed"].append(number)
        else:
            remarks["skipped"].append(number)
    return History(exchanges, [_REMARKS[name].format(_turns(numbers)) for name, numbers in remarks.items() if numbers])


def _fixed(turn: Turn, number: int, run: Run) -> Exchange:
    if run.history == REFERENCES:
        answer, reference = turn.expectation.answer, turn.expectation.reference
        if reference or (answer and DYNAMIC not in answer):
            return Exchange(turn.prompt.parts, reference or (Text(answer),), turn.prompt.id)
        raise NoHistory(f"Turn {number} has no reference, so there is no reference history after it.")
    if (reply := turn.counted().get(run.history)) and reply.status is Status.COMPLETE and _has_content(reply):
        return Exchange(turn.prompt.parts, reply.parts, reply.id, is_by(reply.run, run.model))
    raise NoHistory(f"The run {run.history} has no complete reply to turn {number}, so its history ends there.")


def _has_content(reply: Reply) -> bool:
    said = text_of(reply.parts).strip() or any(isinstance(part, Media) for part in reply.parts)
    return bool(said) and reply.status in (Status.COMPLETE, *_UNFINISHED)


def _turns(numbers: list[int]) -> str:
    if len(numbers) > 6:
        return f"{len(numbers)} turns between {numbers[0]} and {numbers[-1]}"
    return f"turn{'s' if len(numbers) > 1 else ''} {listed(numbers)}"
