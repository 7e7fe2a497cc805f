"""Asks other models, each leased from the pool for one call, so that one loaded model serves several roles."""

import asyncio
import contextlib
import hashlib
import json
import re
import tempfile
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import asdict, dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

from anyplay_adapters.protocol import (
    Card,
    Details,
    Event,
    Message,
    ModelError,
    Notice,
    Output,
    Part,
    Progress,
    Request,
    Text,
    Unreachable,
)
from anyplay_adapters.runtime.catalog import Catalog
from anyplay_adapters.runtime.json_replies import parsed, schema_of
from anyplay_adapters.runtime.pool import Pool
from anyplay_adapters.runtime.worker_client import OnEvent, Worker, ignore, is_outage
from anyplay_sessions.parts import Reasoning, answer_of
from anyplay_sessions.splitting import split_reply
from anyplay_sessions.store.answer_cache import AnswerCache

_T = TypeVar("_T")
_CONTENT_NAMED = re.compile(r"[0-9a-f]{64}")
_JSON_TOKENS, _THINKING_TOKENS = 1024, 8192


def chat_message(role: str, text: str, *media: Part) -> Message:
    return Message(role, [*media, Part("text", text)])


@dataclass(frozen=True)
class FewShotPrompt:
    """Fixed instructions and worked examples, which a local model keeps in a cached prefix."""

    instructions: str
    examples: Sequence[tuple[str, str]] = ()

    def about(self, case: str) -> list[Message]:
        worked = []
        for question, answer in self.examples:
            worked += [chat_message("user", question), chat_message("assistant", answer)]
        return [chat_message("system", self.instructions), *worked, chat_message("user", case)]


@dataclass(frozen=True)
class Decoding:
    """How tokens are drawn. The default is greedy."""

    temperature: float = 0.0
    seed: int = 0
    top_p: float | None = None


GREEDY = Decoding()


class _StopEarly(Exception):
    pass


@dataclass
class Completion:
    text: str = ""
    notices: list[str] = field(default_factory=list)
    outputs: list[Output] = field(default_factory=list)
    cut_off: bool = False
    thought: bool = False  # it gave reasoning, which `text` leaves out
    losses: list[Notice] = field(default_factory=list)  # the notices that it did not see its whole history


class ModelCaller:
    """Asks models by name for text, JSON, choices or media. Judges and composites call models through it."""

    patience: float | None = None  # seconds for one call, not counting the wait for the model

    def __init__(self, catalog: Catalog, pool: Pool, answers: AnswerCache, folder: Path, on_event: OnEvent) -> None:
        """`folder` takes the files that models make.

        `on_event` hears of downloads and loading. It also hears of a history that was cut, except from `say` and
        `make`, whose callers get all notices.
        """
        self._catalog, self._pool, self._answers = catalog, pool, answers
        self._folder, self._on_event = folder, on_event
        self.outages: dict[str, ModelError] = {}  # of the models that could not be asked; they are not tried again
        self._losses = 0

    def card(self, name: str) -> Card:
        return self._catalog.resolve(name).card

    async def say(
        self,
        name: str,
        history: Sequence[Message],
        max_tokens: int | None,
        draw: Decoding = GREEDY,
        enough: Callable[[str], Awaitable[bool]] | None = None,
    ) -> Completion:
        """A reply in text. `enough` sees the text as it grows, and may end it."""
        return await self._collect(name, "generate", self._request(history, max_tokens, draw), {}, enough)

    async def say_json(
        self, name: str, history: Sequence[Message], schema: dict[str, Any], max_tokens: int, draw: Decoding = GREEDY
    ) -> Completion:
        """A reply in JSON, held to the schema where the model can be."""
        action, extra = ("constrain", {"schema": schema}) if "constrain" in self.card(name).offers else ("generate", {})
        result = await self._collect(name, action, self._request(history, max_tokens, draw), extra)
        await self._tell_of_losses(name, *result.losses)
        return result

    async def fill(self, name: str, history: Sequence[Message], kind: type[_T]) -> _T:
        """A value of `kind`."""
        ask = partial(self.say_json, name, history, schema_of(kind))
        return parsed((await _with_room_to_think(ask, _JSON_TOKENS)).text, kind, name)

    async def make(self, name: str, message: Message, mode: str, seed: int) -> Completion:
        """Asks for media. The result has at least one output of the modality `mode`, with an absolute path."""
        folder = Path(tempfile.mkdtemp(dir=self._folder))
        result = await self._collect(name, "generate", Request([message], mode, seed, str(folder)), {}, progress=True)
        outputs = [replace(output, path=str((folder / output.path).resolve())) for output in result.outputs]
        result.outputs = [o for o in outputs if o.modality == mode and Path(o.path).is_relative_to(folder.resolve())]
        if not result.outputs:
            raise ModelError(f"{name} gave no {mode}.")
        return result

    async def call(self, name: str, action: str, arguments: dict[str, Any]) -> Any:
        """Any other method of the adapter. The arguments are passed in order."""
        return await self._ask(name, (), lambda worker: worker.call(action, arguments, ignore))

    # These are remembered by content and question.

    async def read(self, name: str, history: Sequence[Message], max_tokens: int | None) -> str:
        async def ask() -> str:
            say = partial(self.say, name, history)
            result = await (_with_room_to_think(say, max_tokens) if max_tokens else say(None))
            await self._tell_of_losses(name, *result.losses)
            return result.text

        return await self.remembered(name, ["read", _identity(history), max_tokens], ask)

    async def choose(self, name: str, history: Sequence[Message], options: Sequence[str]) -> list[float]:
        arguments = {"request": asdict(self._request(history, 1, GREEDY)), "options": options}
        key = ["choose", _identity(history), options]

        async def hear(event: Event) -> None:
            if isinstance(event, Notice) and event.unseen:
                await self._tell_of_losses(name, event)

        async def ask() -> Any:
            return await self._ask(name, history, lambda worker: worker.call("choose", arguments, hear))

        return list(await self.remembered(name, key, ask))

    async def entail(self, name: str, pairs: Sequence[tuple[str, str]]) -> list[list[float]]:
        return list(await self.remembered(name, ["entail", pairs], lambda: self.call(name, "entail", {"pairs": pairs})))

    async def remembered(self, name: str, question: object, ask: Callable[[], Awaitable[_T]]) -> _T:
        def key() -> str:  # a model's revision is known only once it is downloaded
            model = self._catalog.resolve(name)
            identity = [model.adapter_class, model.target, model.options, model.card.revision]
            return json.dumps([*identity, question], default=str)

        known: _T | None = self._answers.get(key())
        if not known:  # an empty answer is asked for again
            losses = self._losses
            known = await ask()
            if losses == self._losses:  # or it would come back without its notice, also once the context is larger
                self._answers.put(key(), known)
        return known

    async def _tell_of_losses(self, name: str, *losses: Notice) -> None:
        for loss in losses:
            self._losses += 1
            await self._on_event(replace(loss, text=f"{name}: {loss.text}"))

    def _request(self, history: Sequence[Message], max_tokens: int | None, draw: Decoding) -> Request:
        return Request(history, "text", draw.seed, str(self._folder), draw.temperature, draw.top_p, max_tokens)

    async def _collect(
        self,
        name: str,
        action: str,
        request: Request,
        extra: dict[str, Any],
        enough: Callable[[str], Awaitable[bool]] | None = None,
        *,
        progress: bool = False,
    ) -> Completion:
        async def attempt(worker: Worker) -> Completion:
            result = Completion()

            async def hear(event: Event) -> None:
                if isinstance(event, Text) and event.reasoning:
                    result.thought = True
                elif isinstance(event, Text):
                    result.text += event.text
                    if enough and await enough(answer_of(split_reply(result.text))):
                        raise _StopEarly
                elif isinstance(event, Notice):
                    result.notices.append(event.text)
                    if event.unseen:
                        result.losses.append(event)
                elif isinstance(event, Output):
                    result.outputs.append(event)
                elif isinstance(event, Details):
                    result.cut_off |= bool(event.cut_off)
                elif isinstance(event, Progress) and progress:
                    await self._on_event(event)

            with contextlib.suppress(_StopEarly):
                await worker.call(action, {"request": asdict(request), **extra}, hear)
            parts = split_reply(result.text)
            result.text = answer_of(parts).strip()
            result.thought |= any(isinstance(part, Reasoning) for part in parts)
            return result

        return await self._ask(name, request.history, attempt)

    async def _ask(self, name: str, history: Sequence[Message], attempt: Callable[[Worker], Awaitable[_T]]) -> _T:
        """Has the model loaded, and waits out its server's trouble."""
        if name in self.outages:
            raise self.outages[name]
        waited, loaded = False, None

        async def while_waiting(event: Event) -> None:
            nonlocal waited
            waited = True
            await self._on_event(event)

        async def in_time(worker: Worker) -> _T:
            try:
                async with asyncio.timeout(self.patience):
                    return await attempt(worker)
            except TimeoutError:
                # Not asked again, or a server that hangs would cost that time for each score of each reply.
                raise Unreachable(f"{name} gave no answer within {self.patience:g} s. Raise `judge_timeout`.") from None

        try:
            async with self._pool.lease(self._catalog.resolve(name), while_waiting) as loaded:
                if waited:
                    await self._on_event(Progress(f"Asking {name}"))
                given = {part.modality for message in history for part in message.parts}
                if refused := given - {"text", *loaded.card.takes}:
                    raise ModelError(f"{name} takes no {refused.pop()}. Give its role to a model that does.")
                return await loaded.retrier.call(partial(in_time, loaded.worker), self._on_event)
        except ModelError as error:
            if not loaded:
                self.outages[name] = Unreachable(str(error))
                raise self.outages[name] from error
            if is_outage(error):
                self.outages[name] = error
            raise


async def _with_room_to_think(ask: Callable[[int], Awaitable[Completion]], max_tokens: int) -> Completion:
    """`max_tokens` is meant for the answer, so a model that spent them on reasoning, even unshown, gets more."""
    result = await ask(max_tokens)
    if result.cut_off and (result.thought or not result.text):
        return await ask(max_tokens + _THINKING_TOKENS)
    return result


def _identity(history: Sequence[Message]) -> list[list[str]]:
    def content(path: Path) -> str:
        return path.name if _CONTENT_NAMED.match(path.name) else hashlib.sha256(path.read_bytes()).hexdigest()

    return [[m.role, *(content(Path(part.path)) if part.path else part.text for part in m.parts)] for m in history]
