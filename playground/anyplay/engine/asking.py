"""The one way to put a dialogue to a model, whether it is an adapter in a worker or a composite of several."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol

from msgspec.structs import replace

from anyplay.engine.delivery import Delivery, playable_mode, require_support
from anyplay.engine.history import Exchange
from anyplay.engine.services import Services
from anyplay_adapters import protocol
from anyplay_adapters.runtime.catalog import Model
from anyplay_adapters.runtime.composite import Composite, CompositeRequest
from anyplay_sessions.dialogue import Expectation, Sampling
from anyplay_sessions.parts import Media, Parts


@dataclass(frozen=True)
class Question:
    """All that a model is asked with."""

    system_prompt: str
    history: Sequence[Exchange]
    prompt: Parts
    mode: str
    seed: int
    sampling: Sampling
    folder: Path  # for its output files
    expectation: Expectation = field(default_factory=Expectation)  # only sets the mode of a model that needs one


class Listener(Protocol):
    """Whoever takes the reply."""

    def loaded(self, card: protocol.Card) -> None:
        """The model is ready. This card is surer than one from before its download."""

    def begin(self, conversions: Sequence[str]) -> None:
        """An attempt starts. What an earlier one gave before it broke off is void."""

    async def hear(self, event: protocol.Event) -> None: ...


async def ask(services: Services, model: Model, name: str, question: Question, listener: Listener) -> None:
    """`name` is the model's in messages. Raises `Unsupported` for what it cannot take or make."""
    require_support(name, model.card, question.prompt, question.mode)
    if isinstance(model.composite, Composite):
        await _ask_composite(services, model.composite, model.card, question, listener)
        return
    async with services.pool.lease(model, listener.hear) as loaded:
        listener.loaded(loaded.card)
        require_support(name, loaded.card, question.prompt, question.mode)
        await listener.hear(protocol.Progress("Preparing the prompt"))
        delivery = Delivery(services.library.files, name, loaded.card)
        messages = await asyncio.to_thread(delivery.messages, question.system_prompt, question.history, question.prompt)
        given = "\n\n".join(f"{m.role}: " + "".join(p.text or f"[{p.path}]" for p in m.parts) for m in messages)
        settings = (question.sampling.temperature, question.sampling.top_p, question.sampling.max_tokens)
        mode = playable_mode(loaded.card, question.mode, question.expectation)
        request = protocol.Request(messages, mode, question.seed, str(question.folder), *settings)

        async def attempt() -> None:
            listener.begin(delivery.conversions)
            for notice in delivery.notices:
                await listener.hear(protocol.Notice(notice))
            await listener.hear(protocol.Details(given))
            await listener.hear(protocol.Progress("Thinking"))
            await loaded.generate(request, listener.hear)

        await loaded.retrier.call(attempt, listener.hear)


async def _ask_composite(
    services: Services, composite: Composite, card: protocol.Card, question: Question, listener: Listener
) -> None:
    def as_given(exchange: Exchange) -> Parts:
        return tuple(replace(p, state="") if isinstance(p, Media) and not exchange.own else p for p in exchange.reply)

    history = [(exchange.prompt, as_given(exchange)) for exchange in question.history]
    settings = (question.system_prompt, question.mode, question.seed, question.sampling, question.folder)
    resources = services.resources(question.folder, listener.hear)
    listener.loaded(card)
    listener.begin(())
    await composite.play(CompositeRequest(history, question.prompt, *settings), resources, listener.hear)
    for outage in resources.models.outages.values():  # what it made without one of its members is not its reply
        raise outage
