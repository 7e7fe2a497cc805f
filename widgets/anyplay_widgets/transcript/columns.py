"""Which of a turn's replies are shown, in what order, and under what names."""

from collections import Counter
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from string import ascii_uppercase
from typing import NamedTuple

from anyplay_sessions.blindness import shuffled
from anyplay_sessions.dialogue import Reply, Turn, digest


class Column(NamedTuple):
    name: str  # the run's, or a letter while it is blind
    reply: Reply | None  # None keeps the place of a model that has not played a blind turn


@dataclass(frozen=True)
class ColumnOrder:
    """How a session's turns are laid out in columns."""

    models: tuple[str, ...] = ()  # those that answer the next prompt
    blind: bool = False
    played: tuple[str, ...] = ()  # the models that have replies in the session
    run_names: Mapping[str, str] = field(default_factory=dict)  # by run id, in the order of the columns
    hidden_runs: Collection[str] = ()

    def hides(self, turn: Turn) -> bool:
        return self.blind and max(len({*self.models, *self.played}), len(turn.counted())) > 1

    def letters(self, session_id: str, more: Collection[str] = ()) -> dict[str, str]:
        """Each model's letter in a blind comparison, in the order of the columns."""
        models = shuffled(session_id, {*self.models, *self.played, *more})
        return {model: ascii_uppercase[place % 26] * (place // 26 + 1) for place, model in enumerate(models)}

    def columns(self, turn: Turn) -> list[Column]:
        """Of each run that is not hidden, the retry that was last made or chosen."""
        latest = {r.run.id: r for r in sorted(turn.replies, key=lambda reply: reply.chosen_at or reply.created_at)}
        replies = [reply for run_id, reply in latest.items() if run_id not in self.hidden_runs]
        if self.hides(turn):
            return self._blind_columns(turn.prompt.session_id, replies) if replies else []
        places = {run_id: place for place, run_id in enumerate(self.run_names)}
        replies.sort(key=lambda reply: (places.get(reply.run.id, len(places)), reply.run.label))
        columns, uses = [], Counter[str]()
        for reply in replies:
            uses[name := self.run_names.get(reply.run.id, reply.run.label)] += 1
            columns.append(Column(name if uses[name] == 1 else f"{name} ({uses[name]})", reply))
        return columns

    def _blind_columns(self, session_id: str, replies: Collection[Reply]) -> list[Column]:
        """The letter goes with the model, so that it outlasts a change of settings. Its further runs are numbered."""
        columns = []
        for model, letter in self.letters(session_id, [reply.run.model for reply in replies]).items():
            own = sorted((r for r in replies if r.run.model == model), key=lambda r: digest(session_id, r.run.id))
            columns.append(Column(letter, own[0] if own else None))
            columns += [Column(f"{letter}{number}", reply) for number, reply in enumerate(own[1:], 2)]
        return columns
