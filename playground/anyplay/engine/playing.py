"""Plays one reply: from the history, through a model, into the store."""

import asyncio
import contextlib
import shutil
import time
import traceback
from collections.abc import Callable, Sequence
from dataclasses import asdict
from typing import assert_never

from msgspec.structs import replace

from anyplay.engine import outputs
from anyplay.engine.delivery import Delivery, Unsupported, objection
from anyplay.engine.events import ReplyProgressed
from anyplay.engine.growing import GrowingParts
from anyplay.engine.history import choose_history
from anyplay.engine.services import Services
from anyplay_adapters import protocol
from anyplay_adapters.catalog import Model
from anyplay_adapters.composite import Composite, Job
from anyplay_adapters.pool import Pool
from anyplay_adapters.remote import WorkerFailure
from anyplay_sessions.dialogue import Prompt, Record, Reply, Status, TraceStep, Turn
from anyplay_sessions.errors import AnyplayError, StorageError
from anyplay_sessions.parts import Media, Modality, Parts
from anyplay_sessions.store.library import Library

_SHOW_SECONDS = 0.05
_SAVE_SECONDS = 0.5


class Playing:
    def __init__(self, library: Library, model: Model, prompt: Prompt, reply: Reply, system_prompt: str) -> None:
        self.reply = reply
        self.record = Record(system_prompt=system_prompt)
        self._library, self._model, self._prompt = library, model, prompt
        self._folder = library.scratch / reply.id
        self._parts = GrowingParts()
        self._raw: list[str] = []
        self._progress = protocol.Progress("Waiting its turn")
        self._changed = False
        self._created = time.monotonic()
        self._began: float | None = None

    def progress(self) -> ReplyProgressed:
        return ReplyProgressed(self.reply, self._progress.label, self._progress.fraction)

    async def play(
        self, services: Services, earlier: Sequence[Turn], publish: Callable[[ReplyProgressed], None]
    ) -> None:
        """Ends with `reply` and `record` in their final state, however the model fares."""
        reporter = asyncio.create_task(self._report(publish))
        try:
            self._folder.mkdir()
            self._require_support(self._model.card)
            if self._model.composite:
                await self._conduct(self._model.composite, services, earlier)
            else:
                await self._generate(services.pool, earlier)
            parts = self._parts.final()
            if self.reply.mode == Modality.VIDEO:
                parts = await asyncio.to_thread(outputs.join_frames, self._library.files, parts, self._folder)
            if not parts:
                self._notice("The model ended its reply without giving anything.")
            self.finish(Status.COMPLETE, parts=parts)
        except Unsupported as error:
            self.finish(Status.UNSUPPORTED, str(error))
        except (protocol.ModelError, AnyplayError) as error:
            if isinstance(error, WorkerFailure) and error.log:
                self._trace("The worker's log", error.log)
            self.finish(Status.FAILED, str(error))
        except Exception as error:
            self._trace("Traceback", traceback.format_exc())
            self.finish(Status.FAILED, f"{type(error).__name__}: {error}")
        finally:
            reporter.cancel()
            shutil.rmtree(self._folder, ignore_errors=True)

    def finish(self, status: Status, error: str | None = None, parts: Parts | None = None) -> None:
        timings = replace(self.reply.timings, total=self._elapsed()) if self._began else self.reply.timings
        self.reply = replace(
            self.reply, status=status, error=error, parts=parts or self._parts.final(), timings=timings
        )
        self.record = replace(self.record, raw=self.record.raw or "".join(self._raw))

    def _require_support(self, card: protocol.Card) -> None:
        if reason := objection(self._model.name, card, self._prompt.parts, self.reply.mode):
            raise Unsupported(reason)

    async def _conduct(self, composite: Composite, services: Services, earlier: Sequence[Turn]) -> None:
        def as_given(reply: Reply) -> Parts:
            own = reply.run.model == self._model.name
            return tuple(replace(p, state="") if isinstance(p, Media) and not own else p for p in reply.parts)

        history, reply = choose_history(earlier, self.reply.run), self.reply
        for notice in history.notices:
            self._notice(notice)
        self.record = replace(self.record, saw=tuple(answer.id for _, answer in history.exchanges))
        exchanges = [(prompt.parts, as_given(answer)) for prompt, answer in history.exchanges]
        system_prompt, sampling = self.record.system_prompt, reply.run.sampling
        job = Job(exchanges, self._prompt.parts, system_prompt, reply.mode, reply.seed, sampling, self._folder)
        self._began = time.monotonic()
        await composite.play(job, services.workshop(self._folder, self._on_event), self._on_event)

    async def _generate(self, pool: Pool, earlier: Sequence[Turn]) -> None:
        async with pool.lease(self._model, self._on_event) as loaded:
            self.reply = replace(self.reply, run=replace(self.reply.run, revision=loaded.card.revision))
            self._require_support(loaded.card)
            history = choose_history(earlier, self.reply.run)
            delivery = Delivery(self._library.files, self._model.name, loaded.card)
            await self._on_event(protocol.Progress("Preparing the prompt"))
            messages = await asyncio.to_thread(
                delivery.messages, self.record.system_prompt, history, self._prompt.parts
            )
            for notice in history.notices + delivery.notices:
                self._notice(notice)
            self.record = replace(
                self.record,
                saw=tuple(reply.id for _, reply in history.exchanges),
                conversions=tuple(dict.fromkeys(delivery.conversions)),
                given="\n\n".join(f"{m.role}: " + "".join(p.text or f"[{p.path}]" for p in m.parts) for m in messages),
            )
            self._began = time.monotonic()
            self._time(waited=round(self._began - self._created, 3))
            await self._on_event(protocol.Progress("Thinking"))
            sampling = self.reply.run.sampling
            request = protocol.Request(
                messages,
                self.reply.mode,
                self.reply.seed,
                str(self._folder),
                sampling.temperature,
                sampling.top_p,
                sampling.max_tokens,
            )
            await loaded.generate(request, self._on_event)

    async def _on_event(self, event: protocol.Event) -> None:
        match event:
            case protocol.Text(text, reasoning):
                if text:
                    self._note_output()
                    self._raw.append(text)
                    self._parts.add_text(text, reasoning=reasoning)
            case protocol.Output():
                self._note_output()
                self._raw.append(f"[{event.modality} file]")
                self._parts.add_part(
                    await asyncio.to_thread(outputs.take_output, self._library.files, event, self._folder)
                )
            case protocol.Progress():
                self._progress = event
            case protocol.Step(title, detail):
                self._trace(title, detail)
            case protocol.Notice(text):
                self._notice(text)
            case protocol.Details():
                given = {name: value for name, value in asdict(event).items() if value is not None}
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

    def _notice(self, text: str) -> None:
        if text not in self.reply.notices:
            self.reply = replace(self.reply, notices=(*self.reply.notices, text))

    def _trace(self, title: str, detail: str) -> None:
        self.reply = replace(self.reply, trace=(*self.reply.trace, TraceStep(title, detail, self._elapsed())))
