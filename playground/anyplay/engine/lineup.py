"""Decides who plays a turn, and which earlier turns each has yet to play."""

import random
from collections.abc import Callable, Sequence
from itertools import takewhile

from msgspec.structs import replace

from anyplay.config import Config
from anyplay.engine.history import MAX_EXCHANGES, is_by
from anyplay.engine.reply_job import Contestant
from anyplay_adapters.runtime.catalog import Catalog
from anyplay_sessions.dialogue import OWN, Reply, Run, Setup, Status, checked_strategy
from anyplay_sessions.errors import BadInput
from anyplay_sessions.store import user_marks
from anyplay_sessions.store.library import Library
from anyplay_sessions.wording import listed


class Lineup:
    """Makes contestants of a session's settings. It refuses models that only came with an imported session."""

    def __init__(self, library: Library, catalog: Catalog, config: Callable[[], Config]) -> None:
        self._library, self._catalog, self._config = library, catalog, config

    def objection_to(self, names: Sequence[str]) -> str:
        """Why models that a stored session names may not be used, or nothing."""
        own = (self._config().default_model, *self._config().models)
        if not (foreign := user_marks.unchosen_models(self._library, [name for name in names if name not in own])):
            return ""
        return (
            f"This session came with {listed(foreign)}, which you have not chosen here. "
            "To use it, pick it in the list of models or name it with --model."
        )

    def require_chosen(self, names: Sequence[str]) -> None:
        if objection := self.objection_to(names):
            raise BadInput(objection)

    def contestants(self, setup: Setup, session_id: str | None) -> list[Contestant]:
        inherited = self._library.session(session_id).setup.models if session_id else ()
        self.require_chosen([name for name in setup.models if name in inherited])
        models = {m.name: m for m in map(self._catalog.resolve, setup.models or [self._config().default_model])}
        settings = (setup.sampling, setup.seed, checked_strategy(setup.strategy))
        order = list(models.items())
        if setup.blind:  # who answers first must not tell who it is
            random.shuffle(order)
        return [
            Contestant(model, Run(name, model.card.revision, model.run_options, *settings), setup.system_prompt)
            for name, model in order
        ]

    def for_retry(self, reply: Reply, setup: Setup) -> Contestant:
        """Under the session's settings if the reply's model is one of the session's, else under its own."""
        run, names = reply.run, setup.models or (self._config().default_model,)
        if run.history == OWN and run.model in names:
            return self.contestants(replace(setup, models=(run.model,)), reply.session_id)[0]
        if len(names) == 1 and reply.status is Status.UNSUPPORTED:  # what one model cannot take goes to another
            return self.contestants(setup, reply.session_id)[0]
        self.require_chosen([run.model])
        model = self._catalog.resolve(run.model)
        again = replace(run, revision=model.card.revision, options=model.run_options)
        return Contestant(model, again, self._library.record(reply.id, with_given=False).system_prompt)

    def missed(
        self, session_id: str, head_id: str | None, contestant: Contestant, *, borrowing: bool, resuming: bool = False
    ) -> list[str]:
        """The prompts up to `head_id` that it has no reply to, or if it is `borrowing`, that nobody has.

        `resuming` adds those at the end that an outage or a Stop left without a word.
        """

        def played(*, in_earnest: bool) -> set[str]:
            players = self._library.players(path, in_earnest=in_earnest).items()
            return {key for key, runs in players if any(borrowing or is_by(run, contestant.run.model) for run in runs)}

        path = self._library.path_ids(session_id, head_id, MAX_EXCHANGES + 1)
        tried = played(in_earnest=False)
        if resuming:
            answered = played(in_earnest=True)
            tried -= set(takewhile(lambda key: key not in answered, reversed(path)))
        return [key for key in path if key not in tried]
