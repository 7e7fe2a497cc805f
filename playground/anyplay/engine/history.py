"""Chooses the earlier exchanges that a run gets to see."""

from collections.abc import Sequence
from dataclasses import dataclass

from anyplay_sessions.dialogue import Prompt, Reply, Run, Status, Turn
from anyplay_sessions.parts import Media, text_of
from anyplay_sessions.wording import listed

_UNFINISHED = (Status.STOPPED, Status.INTERRUPTED)


@dataclass(frozen=True)
class History:
    exchanges: list[tuple[Prompt, Reply]]
    notices: list[str]


def choose_history(earlier: Sequence[Turn], run: Run) -> History:
    """A run sees its own replies. Where it has not played a turn, it sees the latest reply of another."""
    exchanges = []
    skipped, borrowed, partial = [], [], []
    for number, turn in enumerate(earlier, 1):
        own = [reply for reply in turn.replies if reply.run.model == run.model]
        usable = [reply for reply in own or turn.replies if _has_content(reply)]
        if not usable:
            skipped.append(number)
            continue
        reply = max(reversed(usable), key=lambda r: (r.status is Status.COMPLETE, r.run == run))
        exchanges.append((turn.prompt, reply))
        if not own:
            borrowed.append(number)
        if reply.status in _UNFINISHED:
            partial.append(number)
    remarks = (
        (skipped, "Left out of its history, for want of a reply: {}."),
        (borrowed, "Its history holds another model's reply to {}."),
        (partial, "Its history holds an unfinished reply to {}."),
    )
    return History(exchanges, [text.format(_turns(numbers)) for numbers, text in remarks if numbers])


def _has_content(reply: Reply) -> bool:
    said = text_of(reply.parts).strip() or any(isinstance(part, Media) for part in reply.parts)
    return bool(said) and reply.status in (Status.COMPLETE, *_UNFINISHED)


def _turns(numbers: list[int]) -> str:
    if len(numbers) > 6:
        return f"{len(numbers)} turns between {numbers[0]} and {numbers[-1]}"
    return f"turn{'s' * (len(numbers) > 1)} {listed(numbers)}"
