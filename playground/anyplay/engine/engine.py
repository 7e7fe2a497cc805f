"""The one engine behind the window and the command line."""

import asyncio
import secrets
from collections.abc import Callable, Sequence
from functools import partial

from msgspec.structs import replace

from anyplay.config import Config
from anyplay.engine.delivery import playable_mode
from anyplay.engine.events import EngineEvent, ReplyProgressed, TurnChanged
from anyplay.engine.playing import Playing
from anyplay.engine.scorer import Scorer
from anyplay.engine.services import Services
from anyplay.scoring.instant import instant_scores
from anyplay.scoring.models import HELPERS
from anyplay_adapters.catalog import Catalog, Model
from anyplay_adapters.pool import Confirm, Pool
from anyplay_sessions.dialogue import (
    MAX_SEED,
    Draft,
    Expectation,
    Reply,
    Run,
    Setup,
    Status,
    Turn,
    new_id,
    now,
)
from anyplay_sessions.errors import BadInput, StorageError
from anyplay_sessions.parts import Code, Media, Parts, Text
from anyplay_sessions.splitting import tidy_prompt
from anyplay_sessions.store.library import Library
from anyplay_sessions.wording import shorten

MAX_PROMPT_CHARACTERS = 2_000_000


async def _decline(question: str) -> bool:
    return False


class Engine:
    def __init__(self, library: Library, config: Config, confirm: Confirm, may_run: Confirm = _decline) -> None:
        """`confirm` is asked about downloads, and `may_run` about code that cannot be sandboxed."""
        self.library = library
        self.config = config
        self.catalog = Catalog(config.models, HELPERS)
        self.pool = Pool(confirm)
        self.services = Services(library, self.catalog, self.pool, may_run)
        self.scorer = Scorer(self.services, lambda: self.config, self._publish)
        self._closed = False
        self._listeners: list[Callable[[EngineEvent], None]] = []
        self._playing: dict[asyncio.Task[None], Playing] = {}

    def configure(self, config: Config) -> None:
        """Takes changed settings, from the next turn on."""
        self.config, self.catalog.named = config, config.models

    def subscribe(self, listener: Callable[[EngineEvent], None]) -> None:
        self._listeners.append(listener)

    def send(self, session_id: str | None, draft: Draft, setup: Setup) -> Turn:
        """Commits the prompt and starts a reply for each model. With no id, starts a session."""
        if sum(len(part.text) for part in draft.parts if isinstance(part, Text)) > MAX_PROMPT_CHARACTERS:
            raise BadInput(f"The prompt is over the limit of {MAX_PROMPT_CHARACTERS:,} characters. Shorten it.")
        if not (parts := tidy_prompt(draft.parts)):
            raise BadInput("The prompt is empty. Write something or attach a file.")
        if session_id and self.is_busy(session_id):
            raise BadInput("This session is still being answered. Wait for the reply, or stop it.")
        resolved = map(self.catalog.resolve, setup.models or [self.config.default_model])
        models = {model.name: model for model in resolved}
        setup = replace(setup, models=tuple(models))
        library = self.library
        with library.atomic():
            session = library.session(session_id) if session_id else library.create_session(_title(parts), setup)
            library.set_setup(session.id, setup)
            prompt = library.add_prompt(session.id, session.head_id, parts, draft.mode)
            if draft.expectation != Expectation():
                library.set_expectation(prompt.id, draft.expectation)
            turn = library.turn(prompt.id)
            plays = [self._prepare(turn, model, setup) for model in models.values()]
        return self._start(turn, plays)

    def retry(self, prompt_id: str, model_name: str, setup: Setup) -> Turn:
        """Adds another reply beside those that the prompt has."""
        turn = self.library.turn(prompt_id)
        return self._start(turn, [self._prepare(turn, self.catalog.resolve(model_name), setup)])

    def set_expectation(self, prompt_id: str, expectation: Expectation) -> None:
        """Stores a new version and scores the prompt's replies against it."""
        with self.library.atomic():
            self.library.set_expectation(prompt_id, expectation)
            self.rescore([self.library.turn(prompt_id)])

    def rescore(self, turns: Sequence[Turn], reply_id: str = "") -> None:
        """Scores every reply of the turns again, or just the one named."""
        with self.library.atomic():
            for turn in turns:
                replies = [reply for reply in turn.replies if reply_id in ("", reply.id)]
                for reply in replies:
                    self.library.add_scores(reply.id, instant_scores(turn, reply))
                self.scorer.queue(replies, self.config.judge)
        for turn in turns:
            self._publish(TurnChanged(self.library.turn(turn.prompt.id)))
        self._score_when_idle()

    def adopt_scoring(self) -> None:
        """Goes on with the scoring that an earlier process left unfinished."""
        self.library.adopt_scoring()
        self._score_when_idle()

    def running(self, session_id: str | None = None) -> list[ReplyProgressed]:
        return [playing.progress() for playing in self._tasks(session_id).values()]

    def is_busy(self, session_id: str | None = None) -> bool:
        return bool(self._tasks(session_id))

    def stop(self, session_id: str | None = None) -> None:
        for task in self._tasks(session_id):
            if not task.cancelling():  # a second Stop would cut short the worker's chance to stay loaded
                task.cancel()

    async def wait(self) -> None:
        while self._playing:
            await asyncio.wait(self._playing)

    async def close(self) -> None:
        self._closed = True
        self.stop()
        self.scorer.pause()
        await self.wait()
        await self.scorer.wait()
        await self.services.close()

    def _score_when_idle(self) -> None:
        if not (self._playing or self._closed):
            self.scorer.resume()

    def _tasks(self, session_id: str | None) -> dict[asyncio.Task[None], Playing]:
        return {task: each for task, each in self._playing.items() if session_id in (None, each.reply.session_id)}

    def _prepare(self, turn: Turn, model: Model, setup: Setup) -> Playing:
        prompt = turn.prompt
        run = Run(model.name, model.card.revision, model.options, setup.sampling, setup.seed)
        seed = secrets.randbelow(MAX_SEED) if setup.seed is None else setup.seed
        mode = playable_mode(model.card, prompt.mode, turn.expectation)
        reply = Reply(new_id(), prompt.session_id, prompt.id, run, mode, seed, now())
        playing = Playing(self.library, model, prompt, reply, setup.system_prompt)
        self.library.save_reply(reply, playing.record)
        return playing

    def _start(self, turn: Turn, plays: Sequence[Playing]) -> Turn:
        prompt = turn.prompt
        self.scorer.pause()
        self.library.recover()
        earlier = self.library.path(prompt.session_id, prompt.parent_id) if prompt.parent_id else []
        for playing in plays:
            task = asyncio.create_task(playing.play(self.services, earlier, self._publish))
            self._playing[task] = playing
            # A callback, as a task that is cancelled before its first step runs none of its own code.
            task.add_done_callback(partial(self._commit, playing))
        turn = self.library.turn(prompt.id)
        self._publish(TurnChanged(turn))
        return turn

    def _commit(self, playing: Playing, task: asyncio.Task[None]) -> None:
        del self._playing[task]
        if playing.reply.status is Status.RUNNING:
            playing.finish(Status.STOPPED)
        reply = playing.reply
        try:
            with self.library.atomic():
                self.library.save_reply(reply, playing.record)
                self.library.add_scores(reply.id, instant_scores(self.library.turn(reply.prompt_id), reply))
                self.scorer.queue([reply], self.config.judge)
            turn = self.library.turn(reply.prompt_id)
        except StorageError as error:
            # Still shown, so that the user can copy what the disk would not take.
            unsaved = replace(reply, status=Status.FAILED, error=f"This reply is not saved. {error}")
            turn = self.library.turn(reply.prompt_id)
            turn = replace(turn, replies=tuple(unsaved if each.id == reply.id else each for each in turn.replies))
        self._publish(TurnChanged(turn))
        self._score_when_idle()

    def _publish(self, event: EngineEvent) -> None:
        for listener in self._listeners:
            listener(event)


def _title(parts: Parts) -> str:
    words = " ".join(part.text for part in parts if isinstance(part, Text))
    names = " ".join(part.name for part in parts if isinstance(part, Media | Code))
    return shorten(words, 60) or shorten(names, 60) or "Code"
