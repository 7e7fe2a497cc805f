"""Plays one reply: from the history, through a model, into the store."""

import asyncio
import contextlib
import logging
import secrets
import shutil
import tempfile
import time
import traceback
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import assert_never

from msgspec.structs import replace

from anyplay.engine import outputs, strategies
from anyplay.engine.asking import Question, ask
from anyplay.engine.delivery import Unsupported, playable_mode, require_support
from anyplay.engine.events import ReplyProgressed
from anyplay.engine.history import Exchange, History, read_history
from anyplay.engine.services import Services
from anyplay.engine.streaming_parts import StreamingParts
from anyplay_adapters import protocol
from anyplay_adapters.runtime.catalog import Model
from anyplay_adapters.runtime.worker_client import WorkerFailure, is_outage
from anyplay_sessions.dialogue import (
    MAX_SEED,
    Expectation,
    Prompt,
    Record,
    Reply,
    Run,
    Sampling,
    Status,
    TraceStep,
    Turn,
    digest,
    new_id,
    now,
)
from anyplay_sessions.errors import AnyplayError, StorageError
from anyplay_sessions.parts import Media, Modality, Parts

_log = logging.getLogger(__name__)
_SHOW_SECONDS = 0.05
_SAVE_SECONDS = 0.5
_VARIED_TEMPERATURE = 0.8


@dataclass(frozen=True)
class Contestant:
    """A run, with the model that plays it here."""

    model: Model
    run: Run
    system_prompt: str
    replaying: bool = False
    judge: str = ""  # in place of the configured one


class ReplyJob:
    """One reply while it is being made. It listens to the model, and is what a strategy plays with."""

    def __init__(
        self, services: Services, contestant: Contestant, prompt: Prompt, expectation: Expectation, reply: Reply
    ) -> None:
        self.reply, self._expectation = reply, expectation
        self.error: Exception | None = None  # why it failed
        self.judge = contestant.judge
        self.record = Record(system_prompt=contestant.system_prompt)
        self._services, self._library, self._prompt = services, services.library, prompt
        self.model, self._replaying = contestant.model, contestant.replaying
        self._folder = self._root = services.library.scratch / reply.id
        self._history = History([], [])
        self._parts = self._sink = StreamingParts()  # a strategy's drafts go into a sink of their own
        self._raw: list[str] = []
        self._before = (reply, 0)  # what an attempt that breaks off is undone to
        self._progress, self._doing = protocol.Progress("Waiting its turn"), ""
        self._changed = self._reached = False
        self._created = time.monotonic()
        self._began: float | None = None

    def progress(self) -> ReplyProgressed:
        activity = ": ".join(filter(None, (self._doing, self._progress.label)))
        return ReplyProgressed(self.reply, activity, self._progress.fraction)

    async def play(self, publish: Callable[[ReplyProgressed], None]) -> None:
        """Ends with `reply` and `record` in their final state, however the model fares."""
        reporter = asyncio.create_task(self._report(publish))
        try:
            publish(self.progress())
            await self._play()
        except Unsupported as error:
            self.reply = replace(self.reply, refusal=error.refusal)
            self.finish(Status.UNSUPPORTED, str(error))
        except (protocol.ModelError, AnyplayError) as error:
            if isinstance(error, WorkerFailure) and error.log:
                self.trace("The worker's log", error.log)
            never_loaded = isinstance(error, protocol.ModelError) and not self._reached
            self._fail(protocol.Unreachable(str(error)) if never_loaded else error, str(error))
        except Exception as error:
            self.trace("Traceback", traceback.format_exc())
            self._fail(error, f"{type(error).__name__}: {error}")
        finally:
            reporter.cancel()
            shutil.rmtree(self._root, ignore_errors=True)

    async def _play(self) -> None:
        run, parts = self.reply.run, self._prompt.parts
        self._root.mkdir()
        require_support(run.model, self.model.card, parts, self.reply.mode)
        if lost := next((part for part in parts if isinstance(part, Media) and part.missing), None):
            raise AnyplayError(f"{lost.name} is missing. {lost.missing}")
        if run.strategy and "text" not in self.model.card.modes:
            raise Unsupported(f"{run.model} cannot follow this strategy, as it writes no text.", "strategy")
        self._history = await read_history(self._library, self._prompt, run, replaying=self._replaying)
        for notice in self._history.notices:
            self.notice(notice)
        self.record = replace(self.record, saw=self._history.sources)
        async with self._services.lock_for(self.model):
            await (strategies.follow(run.strategy, self, parts) if run.strategy else self.answer(parts))
        if not (parts := await self._joined(self._parts, self.reply.mode)):
            self.notice("The model ended its reply without giving anything.")
        self.finish(Status.COMPLETE, parts=parts)

    def _fail(self, error: Exception, message: str) -> None:
        """Only what the model itself raised is its failure."""
        self.error = error
        _log.warning("Reply %s failed", self.reply.id, exc_info=error)
        self.reply = replace(self.reply, unreached=not isinstance(error, protocol.ModelError) or is_outage(error))
        self.finish(Status.FAILED, message)

    def finish(self, status: Status, error: str | None = None, parts: Parts | None = None) -> None:
        timings = replace(self.reply.timings, total=self._elapsed()) if self._began else self.reply.timings
        self.reply = replace(
            self.reply, status=status, error=error, parts=parts or self._parts.final(), timings=timings
        )
        if self._replaying and status in (Status.FAILED, Status.UNSUPPORTED) and not self.reply.unreached:
            self.reply = replace(self.reply, chosen_at=now())  # so that it counts, and not an outdated complete one
        _log.info("Reply %s of run %s is %s after %s s", self.reply.id, self.reply.run.id, status, timings.total)
        self.record = replace(self.record, raw=self.record.raw or "".join(self._raw))

    async def answer(self, prompt: Parts) -> None:
        await self._ask(self._history.exchanges, prompt, self.reply.mode, self.reply.seed, self.reply.run.sampling)

    async def draft(
        self, label: str, prompt: Parts, mode: str = "", attempt: int = 0, after: Sequence[Exchange] = ()
    ) -> Parts:
        sampling, mode = self.reply.run.sampling, mode or self.reply.mode
        if attempt and sampling.temperature is None:  # many models are greedy when left alone
            sampling = replace(sampling, temperature=_VARIED_TEMPERATURE)
        history = [*self._history.exchanges, *after]
        self._sink, self._doing, self._folder = StreamingParts(), label, Path(tempfile.mkdtemp(dir=self._root))
        try:
            await self._ask(history, prompt, mode, (self.reply.seed + attempt) % MAX_SEED, sampling)
            return await self._joined(self._sink, mode)
        finally:
            self._sink, self._doing, self._folder = self._parts, "", self._root
            self._raw.append("\n\n")

    def adopt(self, parts: Parts) -> None:
        self.record = replace(self.record, raw="")
        for part in parts:
            self._parts.add_part(part)

    def notice(self, text: str) -> None:
        if text not in self.reply.notices:
            self.reply = replace(self.reply, notices=(*self.reply.notices, text))

    def trace(self, title: str, detail: str = "", parts: Parts = ()) -> None:
        self.reply = replace(self.reply, trace=(*self.reply.trace, TraceStep(title, detail, self._elapsed(), parts)))
        self._changed = True

    async def _joined(self, streamed: StreamingParts, mode: str) -> Parts:
        parts = await asyncio.to_thread(streamed.final)  # splitting a long reply would pause the window
        if mode != Modality.VIDEO:
            return parts
        return await asyncio.to_thread(outputs.join_frames, self._library.files, parts, self._folder)

    async def _ask(self, history: Sequence[Exchange], prompt: Parts, mode: str, seed: int, sampling: Sampling) -> None:
        question = Question(
            self.record.system_prompt, history, prompt, mode, seed, sampling, self._folder, self._expectation
        )
        await ask(self._services, self.model, self.reply.run.model, question, self)

    def loaded(self, card: protocol.Card) -> None:
        self._reached = True
        mode = playable_mode(card, self.reply.mode, self._expectation)  # a server shows only now that it needs one
        self.reply = replace(self.reply, mode=mode, run=replace(self.reply.run, revision=card.revision))
        self._before = (self.reply, len(self._raw))

    def begin(self, conversions: Sequence[str]) -> None:
        self.reply, raw_length = self._before
        self.record = replace(self.record, conversions=tuple(dict.fromkeys(conversions)))
        self._sink.clear()
        del self._raw[raw_length:]
        if self._began is None or not self.reply.run.strategy:  # a strategy's time covers all its calls
            self._began = time.monotonic()
        self._time(waited=round(self._began - self._created, 3))

    async def hear(self, event: protocol.Event) -> None:
        match event:
            case protocol.Text(text, reasoning):
                if text:
                    self._note_output()
                    self._raw.append(text)
                    self._sink.add_text(text, reasoning=reasoning)
            case protocol.Output():
                self._note_output()
                self._raw.append(f"[{event.modality} file]")
                self._sink.add_part(
                    await asyncio.to_thread(outputs.take_output, self._library.files, event, self._folder)
                )
            case protocol.Progress():
                self._progress = event
            case protocol.Step(title, detail):
                self.trace(title, detail)
            case protocol.Notice(text):
                self.notice(text)
            case protocol.Details():
                given = {
                    name: value for name, value in asdict(event).items() if value is not None and name != "cut_off"
                }
                self.record = replace(
                    self.record, **{name: given.pop(name) for name in ("given", "raw") if name in given}
                )
                self._time(**given)
            case _:
                assert_never(event)
        self._changed = True

    async def _report(self, publish: Callable[[ReplyProgressed], None]) -> None:
        """Merges bursts of events for the views, and saves the reply as it grows."""
        saved_at, unsaved, saved_record = 0.0, False, None
        while True:
            await asyncio.sleep(_SHOW_SECONDS)
            if self._changed:
                self._changed, unsaved = False, True
                self.reply = replace(self.reply, parts=self._parts.so_far())
                publish(self.progress())
            if unsaved and time.monotonic() - saved_at >= _SAVE_SECONDS:
                saved_at = time.monotonic()
                with contextlib.suppress(StorageError):  # tried again shortly; the last save reports it
                    self._library.save_reply(self.reply, None if self.record is saved_record else self.record)
                    unsaved, saved_record = False, self.record

    def _elapsed(self) -> float:
        return round(time.monotonic() - self._began, 3) if self._began else 0.0

    def _time(self, **values: float) -> None:
        self.reply = replace(self.reply, timings=replace(self.reply.timings, **values))

    def _note_output(self) -> None:
        self._progress = protocol.Progress("")
        if self.reply.timings.first_output is None:
            self._time(first_output=self._elapsed())


def begin_reply(services: Services, turn: Turn, contestant: Contestant) -> ReplyJob:
    """Stores a reply as running, and returns the job that will play it."""
    prompt, run = turn.prompt, contestant.run
    # A replay that is resumed must draw what it would have drawn.
    drawn = int(digest(prompt.id), 16) % MAX_SEED if contestant.replaying else secrets.randbelow(MAX_SEED)
    mode = playable_mode(contestant.model.card, prompt.mode, turn.expectation)
    reply = Reply(new_id(), prompt.session_id, prompt.id, run, mode, drawn if run.seed is None else run.seed, now())
    job = ReplyJob(services, contestant, prompt, turn.expectation, reply)
    services.library.save_reply(reply, job.record)
    return job
