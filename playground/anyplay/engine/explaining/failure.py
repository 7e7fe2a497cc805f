"""A failed reply, with the dialogue as its model saw it."""

from collections.abc import Collection
from dataclasses import dataclass

from anyplay.engine.history import Exchange, NoHistory, choose_history, is_by
from anyplay_sessions.dialogue import DYNAMIC, IMPORTED, REFERENCES, Reply, Run, Status, Turn
from anyplay_sessions.errors import BadInput
from anyplay_sessions.links import turns_referred_to
from anyplay_sessions.parts import Text, images_in
from anyplay_sessions.store.library import Library
from anyplay_sessions.verdicts import Verdict, ruling_on


@dataclass(frozen=True)
class Condition:
    """How an experiment departs from the dialogue. Turns are numbered from 1."""

    left_out: frozenset[int] = frozenset()
    with_references: frozenset[int] = frozenset()


class Failure:
    """What the experiments start from. Raises `BadInput` for a reply that cannot be explained."""

    def __init__(self, library: Library, reply_id: str) -> None:
        self.reply = reply = library.reply(reply_id)
        self.path = library.path(reply.session_id, reply.prompt_id)
        if reply.run.revision == IMPORTED:
            raise BadInput("This reply was imported, so its model cannot be asked again. Replay the session first.")
        if reply.status is not Status.COMPLETE:
            raise BadInput(f"This reply is {reply.status}, so it has no verdict to explain. Retry it first.")
        if not (ruling := ruling_on(self.path[-1], reply)):
            raise BadInput("Nothing is expected of this reply, so it has not failed. Add an expectation first.")
        if ruling.verdict is Verdict.PASS:
            raise BadInput("This reply has passed. Name one that failed.")
        record = library.record(reply.id, with_given=False)
        self.system_prompt = record.system_prompt
        self._numbers = {turn.prompt.id: number for number, turn in enumerate(self.path, 1)}
        saw = set(record.saw)
        found = {number: _seen(turn, reply, saw) for number, turn in enumerate(self.path[:-1], 1)}
        self.seen = {number: exchange for number, exchange in found.items() if exchange}
        self.linked = self.links_of(len(self.path))
        needed = {number for number in self.seen if self.path[number - 1].expectation.needed}
        self.optional = frozenset(self.seen.keys() - self.linked - needed)  # the turns that may be left out
        self.references = {
            number: reference for number in self.seen if (reference := self._other_reference(number)) is not None
        }

    def links_of(self, number: int) -> set[int]:
        """The earlier turns without which that turn cannot be scored."""
        expectation = self.path[number - 1].expectation
        linked = {self._numbers[key] for key in turns_referred_to(expectation) if key in self._numbers}
        if DYNAMIC in expectation.answer and not expectation.dynamic_from:  # the last drawing decides it
            linked.update([n for n, exchange in self.seen.items() if n < number and images_in(exchange.reply)][-1:])
        return linked - {number}

    def orphans(self, left_out: Collection[int]) -> list[int]:
        """The remaining turns whose expectations link to one that is left out."""
        remaining = (number for number in range(1, len(self.path) + 1) if number not in left_out)
        return [number for number in remaining if not self.links_of(number).isdisjoint(left_out)]

    def _other_reference(self, number: int) -> Exchange | None:
        """The turn's reference, if it differs from the reply that was seen and can take its place."""
        seen, reference = self.seen[number], _reference(self.path[number - 1])
        if not reference or reference.reply == seen.reply:
            return None
        loses_a_linked_image = number in self.linked and len(images_in(reference.reply)) < len(images_in(seen.reply))
        return None if loses_a_linked_image else reference


def _seen(turn: Turn, reply: Reply, saw: set[str]) -> Exchange | None:
    if turn.prompt.id in saw:
        return _reference(turn)
    for earlier in turn.replies:
        if earlier.id in saw:
            return Exchange(turn.prompt.parts, earlier.parts, earlier.id, is_by(earlier.run, reply.run.model))
    own = turn.counted().get(reply.run.id)
    if own and own.status is not Status.COMPLETE and own.chosen_at:  # a replay shows this for a turn that broke down
        return Exchange(turn.prompt.parts, (Text("Error"),))
    return None


def _reference(turn: Turn) -> Exchange | None:
    try:
        return choose_history([turn], Run("", history=REFERENCES), replaying=True).exchanges[0]
    except NoHistory:
        return None
