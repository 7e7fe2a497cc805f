"""Plays one reply: from the history, through a model, into the store."""

import asyncio
import contextlib
import shutil
import tempfile
import time
import traceback
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path
from typing import assert_never

from msgspec.structs import replace

from anyplay.engine import outputs, strategies
from anyplay.engine.delivery import Delivery, Unsupported, objection
from anyplay.engine.events import ReplyProgressed
from anyplay.engine.history import Exchange, History, read_history
from anyplay.engine.services import Services
from anyplay.engine.streaming_parts import StreamingParts
from anyplay_adapters import protocol
from anyplay_adapters.runtime.catalog import Model
from anyplay_adapters.runtime.composite import Composite, CompositeRequest
from anyplay_adapters.runtime.pool import Loaded
from anyplay_adapters.runtime.worker_client import WorkerFailure, is_outage
from anyplay_sessions.dialogue import AUTO, MAX_SEED, Prompt, Record, Reply, Run, Sampling, Status, TraceStep, now
from anyplay_sessions.errors import AnyplayError, StorageError
from anyplay_sessions.parts import Media, Modality, Parts

_SHOW_SECONDS = 0.05
_SAVE_SECONDS = 0.5
_VARIED_TEMPERATURE = 0.8


@dataclass(frozen=True)
class Contestant:
    model: Model
    run: Run
    system_prompt: str
    replaying: bool = False
    judge: str = ""  # in place of the configured one


@dataclass(frozen=True)
class _Ask:
    history: History
    prompt: Parts
    mode: str
    seed: int
    sampling: Sampling


class ReplyJob:
    def __init__(self, services: Services, contestant: Contestant, prompt: Prompt, reply: Reply) -> None:
        self.reply = reply
        self.error: Exception | None = None  # why it failed
        self.judge = contestant.judge
        self.record = Record(system_prompt=contestant.system_prompt)
        self._services, self._library, self._prompt = services, services.library, prompt
        self._model, self._replaying = contestant.model, contestant.replaying
        self._folder = self._root = services.library.scratch / reply.id
        self._history = History([], [])
        self._parts = self._sink = StreamingParts()  # a strategy's drafts go into a sink of their own
        self._raw: list[str] = []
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
        self._require_support(self._model.card, parts, self.reply.mode)
        if lost := next((part for part in parts if isinstance(part, Media) and part.missing), None):
            raise AnyplayError(f"{lost.name} is missing. {lost.missing}")
        if run.strategy and "text" not in self._model.card.modes:
            raise Unsupported(f"{run.model} cannot follow this strategy, as it writes no text.", "strategy")
        self._history = await read_history(self._library, self._prompt, run, replaying=self._replaying)
        for notice in self._history.notices:
            self.notice(notice)
        self.record = replace(self.record, saw=self._history.sources)
        async with self._services.lock_for(self._model):
            await (strategies.follow(run.strategy, self, parts) if run.strategy else self.answer(parts))
        if not (parts := await self._joined(self._parts, self.reply.mode)):
            self.notice("The model ended its reply without giving anything.")
        self.finish(Status.COMPLETE, parts=parts)

    def _fail(self, error: Exception, message: str) -> None:
        """Only what the model itself raised is its failure."""
        self.error = error
        self.reply = replace(self.reply, unreached=not isinstance(error, protocol.ModelError) or is_outage(error))
        self.finish(Status.FAILED, message)

    def finish(self, status: Status, error: str | None = None, parts: Parts | None = None) -> None:
        timings = replace(self.reply.timings, total=self._elapsed()) if self._began else self.reply.timings
        self.reply = replace(
            self.reply, status=status, error=error, parts=parts or self._parts.final(), timings=timings
        )
        if self._replaying and status in (Status.FAILED, Status.UNSUPPORTED) and not self.reply.unreached:
            self.reply = replace(self.reply, chosen_at=now())  # so that it counts, and not an outdated complete one
        self.record = replace(self.record, raw=self.record.raw or "".join(self._raw))

    async def answer(self, prompt: Parts) -> None:
        await self._ask(_Ask(self._history, prompt, self.reply.mode, self.reply.seed, self.reply.run.sampling))

    async def draft(
        self, label: str, prompt: Parts, mode: str = "", attempt: int = 0, after: Sequence[Exchange] = ()
    ) -> Parts:
        sampling, mode = self.reply.run.sampling, mode or self.reply.mode
        if attempt and sampling.temperature is None:  # many models are greedy when left alone
            sampling = replace(sampling, temperature=_VARIED_TEMPERATURE)
        history = History([*self._history.exchanges, *after], [])
        self._sink, self._doing, self._folder = StreamingParts(), label, Path(tempfile.mkdtemp(dir=self._root))
        try:
            await self._ask(_Ask(history, prompt, mode, (self.reply.seed + attempt) % MAX_SEED, sampling))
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

    async def _joined(self, growing: StreamingParts, mode: str) -> Parts:
        if mode != Modality.VIDEO:
            return growing.final()
        return await asyncio.to_thread(outputs.join_frames, self._library.files, growing.final(), self._folder)

    def _require_support(self, card: protocol.Card, prompt: Parts, mode: str) -> None:
        if reason := objection(self.reply.run.model, card, prompt, AUTO):
            raise Unsupported(reason)
        if reason := objection(self.reply.run.model, card, (), mode):
            raise Unsupported(reason, "mode")

    async def _ask(self, ask: _Ask) -> None:
        await (self._conduct(self._model.composite, ask) if self._model.composite else self._generate(ask))

    async def _conduct(self, composite: Composite, ask: _Ask) -> None:
        def as_given(exchange: Exchange) -> Parts:
            return tuple(
                replace(p, state="") if isinstance(p, Media) and not exchange.own else p for p in exchange.reply
            )

        exchanges = [(each.prompt, as_given(each)) for each in ask.history.exchanges]
        job = CompositeRequest(
            exchanges, ask.prompt, self.record.system_prompt, ask.mode, ask.seed, ask.sampling, self._folder
        )
        self._reached = True
        self._begin()
        resources = self._services.resources(self._folder, self._on_event)
        await composite.play(job, resources, self._on_event)
        for outage in resources.models.outages.values():  # what it made without one of its members is not its reply
            raise outage

    async def _generate(self, ask: _Ask) -> None:
        async with self._services.pool.lease(self._model, self._on_event) as loaded:
            self._reached = True
            self.reply = replace(self.reply, run=replace(self.reply.run, revision=loaded.card.revision))
            self._require_support(loaded.card, ask.prompt, ask.mode)
            delivery = Delivery(self._library.files, self.reply.run.model, loaded.card)
            await self._on_event(protocol.Progress("Preparing the prompt"))
            messages = await asyncio.to_thread(delivery.messages, self.record.system_prompt, ask.history, ask.prompt)
            for notice in delivery.notices:
                self.notice(notice)
            self.record = replace(
                self.record,
                conversions=tuple(dict.fromkeys(delivery.conversions)),
                given="\n\n".join(f"{m.role}: " + "".join(p.text or f"[{p.path}]" for p in m.parts) for m in messages),
            )
            self._begin()
            await self._on_event(protocol.Progress("Thinking"))
            settings = (ask.sampling.temperature, ask.sampling.top_p, ask.sampling.max_tokens)
            request = protocol.Request(messages, ask.mode, ask.seed, str(self._folder), *settings)
            await loaded.retrier.call(
                partial(self._attempt, loaded, request, self.reply, len(self._raw)), self._on_event
            )

    async def _attempt(self, loaded: Loaded, request: protocol.Request, before: Reply, raw_length: int) -> None:
        """Drops what an attempt that broke off had given, and starts the clock anew."""
        self._sink.clear()
        del self._raw[raw_length:]
        self.reply = before
        if not self.reply.run.strategy:
            self._began = None
            self._begin()
        await loaded.generate(request, self._on_event)

    def _begin(self) -> None:
        if self._began is None:
            self._began = time.monotonic()
            self._time(waited=round(self._began - self._created, 3))

    async def _on_event(self, event: protocol.Event) -> None:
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
