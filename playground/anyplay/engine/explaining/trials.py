"""Plays and scores a failed turn again, in a temporary library, so that no report ever sees the replies."""

import asyncio
import dataclasses
import tempfile
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, closing
from dataclasses import dataclass
from pathlib import Path

from msgspec.structs import replace

from anyplay.engine.engine import Engine
from anyplay.engine.explaining.failure import Condition, Failure
from anyplay.engine.reply_job import Contestant, ReplyJob
from anyplay.engine.scorer import Scorer
from anyplay.engine.services import Services
from anyplay.scoring.case import Case
from anyplay.scoring.instant import instant_scores
from anyplay.scoring.judges.factory import make_judge
from anyplay.scoring.models import NO_JUDGE
from anyplay.scoring.pipeline import slow_scores
from anyplay_adapters.protocol import Event, Progress
from anyplay_sessions.dialogue import OWN, Prompt, Record, Reply, Run, Setup, Status, new_id, now
from anyplay_sessions.errors import AnyplayError
from anyplay_sessions.links import relinked
from anyplay_sessions.parts import Parts, answer_of, stored_names
from anyplay_sessions.store.files import MediaFiles
from anyplay_sessions.store.library import Library
from anyplay_sessions.verdicts import Ruling, Verdict, deciding, ruling_on
from anyplay_sessions.wording import shorten

_SOMEONE_ELSE = Run("(not the model's own)")


@dataclass(frozen=True)
class Trial:
    """One reply of an experiment. A reply that broke down is "cannot tell"."""

    seed: int
    verdict: Verdict
    reason: str
    words: str  # their beginning
    parts: Parts


class Trials:
    """Sets up each condition as a session of the temporary library, and plays its last turn."""

    def __init__(
        self, engine: Engine, services: Services, failure: Failure, on_activity: Callable[[str], None]
    ) -> None:
        self._engine, self._services, self._library = engine, services, services.library
        self._failure, self._on_activity = failure, on_activity
        self._scorer = Scorer(services, lambda: engine.config, lambda event: None)
        self._model = engine.catalog.resolve(failure.reply.run.model)
        self._run = replace(failure.reply.run, history=OWN)
        self._sessions: dict[Condition, tuple[Prompt, tuple[str, ...]]] = {}

    async def judge_original(self) -> Ruling:
        """The verdict on the failed reply itself, as the experiments would get it."""
        prompt, saw = self._set_up(Condition())
        reply = self._stored_reply(prompt, self._run, self._failure.reply.parts, Record(saw))
        return await self._rule_on(reply, saw)

    async def play(self, condition: Condition, seed: int) -> Trial:
        """Raises `AnyplayError` if the model or the judge cannot be reached."""
        prompt, _ = self._set_up(condition)
        reply = Reply(new_id(), prompt.session_id, prompt.id, self._run, self._failure.reply.mode, seed, now())
        contestant = Contestant(self._model, self._run, self._failure.system_prompt)
        job = ReplyJob(self._services, contestant, prompt, self._library.turn(prompt.id).expectation, reply)
        await job.play(lambda progress: self._on_activity(progress.activity))
        if (reply := job.reply).unreached:
            raise AnyplayError(f"The experiments have stopped, with no finding. {reply.error}")
        self._library.save_reply(reply, job.record)
        if reply.status is Status.COMPLETE:
            ruling = await self._rule_on(reply, job.record.saw)
        else:
            ruling = Ruling(Verdict.UNSURE, reply.error or "")
        return Trial(seed, ruling.verdict, ruling.reason, shorten(answer_of(reply.parts), 200), reply.parts)

    async def _rule_on(self, reply: Reply, saw: tuple[str, ...]) -> Ruling:
        """Only the scores that decide a verdict are given, and no judge is asked once a rule has failed the reply."""

        async def hear(event: Event) -> None:
            if isinstance(event, Progress):
                self._on_activity(event.label)

        def ruling() -> Ruling:
            return ruling_on(library.turn(reply.prompt_id), reply) or Ruling(Verdict.UNSURE)

        library, config = self._library, self._engine.config
        self._scorer.commit(reply, instant_scores(library.turn(reply.prompt_id), reply))
        if ruling().verdict is not Verdict.UNSURE:
            return ruling()
        resources, _ = await self._scorer.equip(NO_JUDGE, hear)
        judge = make_judge(config.judge, resources, self._engine.library.folder, config)  # with the user's rubrics
        case = Case(library.lazy_path(reply.session_id, reply.prompt_id), reply, saw, resources)
        async for scores in slow_scores(case, judge, deciding(case.turn, reply)):
            self._scorer.commit(reply, scores)
        for outage in resources.models.outages.values():
            raise AnyplayError(f"The experiments have stopped, with no finding. {outage}")
        return ruling()

    def _set_up(self, condition: Condition) -> tuple[Prompt, tuple[str, ...]]:
        """The prompt to answer, and the ids of the replies ahead of it."""
        if condition in self._sessions:
            return self._sessions[condition]
        library, failure = self._library, self._failure
        exchanges = failure.seen | {number: failure.references[number] for number in condition.with_references}
        ids, saw, parent = dict[str, str](), [], None
        with library.atomic():
            session = library.create_session("Experiment", Setup())
            for number, turn in enumerate(failure.path, 1):
                if number in condition.left_out:
                    continue
                prompt = library.add_prompt(session.id, parent, turn.prompt.parts, turn.prompt.mode)
                ids[turn.prompt.id] = parent = prompt.id
                if exchange := exchanges.get(number):
                    run = self._run if exchange.own else _SOMEONE_ELSE
                    saw.append(self._stored_reply(prompt, run, exchange.reply, Record()).id)
            library.set_expectation(prompt.id, relinked(failure.path[-1].expectation, ids))
        self._sessions[condition] = prompt, tuple(saw)
        return self._sessions[condition]

    def _stored_reply(self, prompt: Prompt, run: Run, parts: Parts, record: Record) -> Reply:
        reply = Reply(new_id(), prompt.session_id, prompt.id, run, prompt.mode, 0, now(), Status.COMPLETE, parts)
        self._library.save_reply(reply, record)
        return reply


@asynccontextmanager
async def open_trials(engine: Engine, failure: Failure, on_activity: Callable[[str], None]) -> AsyncIterator[Trials]:
    """The temporary library shares the engine's loaded models and remembered verdicts."""
    with tempfile.TemporaryDirectory(dir=engine.library.scratch) as folder, closing(Library(Path(folder))) as library:
        library.answers = engine.library.answers
        await asyncio.to_thread(_copy_files, failure, engine.library.files, library.files)
        services = dataclasses.replace(engine.services, library=library)
        try:
            with engine.replaying():
                yield Trials(engine, services, failure, on_activity)
        finally:
            await services.renderer.close()


def _copy_files(failure: Failure, source: MediaFiles, target: MediaFiles) -> None:
    messages = [failure.reply.parts, *(exchange.reply for exchange in failure.seen.values())]
    messages += [parts for turn in failure.path for parts in (turn.prompt.parts, turn.expectation.reference)]
    for name in {name for parts in messages for name in stored_names(parts)}:
        if source.has(name):
            target.add(source.path(name), name.partition(".")[2])
