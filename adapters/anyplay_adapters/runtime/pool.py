"""Owns every worker, and decides which models stay in memory."""

import asyncio
import logging
from collections import defaultdict
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from dataclasses import asdict, dataclass
from typing import Any

from anyplay_adapters.machine.memory import free_ram
from anyplay_adapters.protocol import Card, Event, NeedsConsent, OutOfMemory, Progress, Request
from anyplay_adapters.runtime.catalog import Model
from anyplay_adapters.runtime.leases import Leases
from anyplay_adapters.runtime.retrying import RETRY_SECONDS, Retrier
from anyplay_adapters.runtime.server_worker import start_worker
from anyplay_adapters.runtime.worker_client import OnEvent, Worker

_log = logging.getLogger(__name__)
Confirm = Callable[[str], Awaitable[bool]]


@dataclass(frozen=True)
class Loaded:
    """A model that is ready to be asked."""

    worker: Worker
    card: Card  # surer than the catalog's, which may predate the download
    identity: dict[str, Any]
    retrier: Retrier
    model: Model

    async def generate(self, request: Request, on_event: OnEvent) -> None:
        await self.worker.call("generate", {"request": asdict(request)}, on_event)


def _identity(model: Model) -> dict[str, Any]:
    return {"class": model.adapter_class, "target": model.target, "options": model.options}


@asynccontextmanager
async def _worker_for(model: Model, on_event: OnEvent) -> AsyncIterator[Worker]:
    """A new worker with the model's adapter. It lives on unless the block fails."""
    _log.info("Starting a worker for %s, with %d MB of RAM free", model.adapter_class, free_ram() // 10**6)
    worker = await start_worker(model)
    try:
        await worker.call("create", _identity(model), on_event, grace=0)
        yield worker
    except BaseException:
        await worker.kill()
        raise


async def _loaded_in(worker: Worker, model: Model, on_event: OnEvent) -> Loaded:
    card = Card(**await worker.call("load", {}, on_event, grace=0))  # half a load is worth nothing
    return Loaded(worker, card, _identity(model), Retrier(model.options.get("retry_for", RETRY_SECONDS)), model)


async def _ignore(event: Event) -> None:
    pass


class Pool:
    """The loaded models, each in its worker."""

    def __init__(self, confirm: Confirm) -> None:
        self._confirm = confirm
        self.jobs = 1  # requests in flight on each server
        self._loaded: dict[str, Loaded] = {}  # least recently used first
        self._in_use: dict[str, Leases] = defaultdict(Leases)
        self._loading = asyncio.Lock()  # two loads at once would each count on the same free memory

    def loaded_names(self) -> list[str]:
        """By name, since the order of use would tell who answered first in a blind turn."""
        return sorted(name for name, loaded in self._loaded.items() if loaded.worker.alive)

    def can_preload(self, model: Model) -> bool:
        """Whether its weights are on this machine, and fit beside the models that are loaded."""
        if model.card.needs or model.name in self._loaded or self._in_use[model.name].locked():
            return False
        return 0 < model.card.memory <= free_ram()

    async def preload(self, model: Model) -> None:
        """Loads the model if `can_preload`. It downloads nothing and unloads nothing."""
        if not self.can_preload(model):
            return
        async with self._in_use[model.name], _worker_for(model, _ignore) as worker, self._loading:
            if model.card.memory > free_ram():
                raise OutOfMemory("Another model has taken the room.")
            self._loaded[model.name] = await _loaded_in(worker, model, _ignore)

    @asynccontextmanager
    async def lease(self, model: Model, on_event: OnEvent) -> AsyncIterator[Loaded]:
        """The model, loaded: for the caller alone, or if it is a server's, for up to `jobs` callers."""
        leases, limit = self._in_use[model.name], self.jobs if model.is_server else 1
        if not leases.has_room(limit):
            doing = "finish another reply" if model.name in self._loaded else "load"
            await on_event(Progress(f"Waiting for {model.name} to {doing}"))
        async with leases.shared(limit):
            async with leases.preparing():
                loaded = self._loaded.pop(model.name, None)
                if loaded is None or not loaded.worker.alive or loaded.identity != _identity(model):
                    if loaded:
                        await loaded.worker.kill()  # what it started may have outlived it
                    loaded = await self._load(model, on_event)
                self._loaded[model.name] = loaded
            yield loaded

    async def unload_idle(self) -> None:
        while await self._unload_one():
            pass

    async def close(self) -> None:
        while self._loaded:
            await self._loaded.popitem()[1].worker.kill()

    async def _load(self, model: Model, on_event: OnEvent) -> Loaded:
        await on_event(Progress(f"Starting {model.name}"))
        async with _worker_for(model, on_event) as worker:
            card = await self._download(worker, on_event)
            await on_event(Progress(f"Loading {model.name}"))
            while True:
                while rivals := self._rivals(model):
                    await on_event(Progress(f"Loading {model.name}: waiting for another model to leave the card"))
                    await self._unload(rivals[0])
                try:
                    async with self._loading:
                        if self._rivals(model):
                            continue
                        while free_ram() < card.memory and await self._unload_one():
                            pass
                        return await _loaded_in(worker, model, on_event)
                except OutOfMemory:
                    if not await self._unload_one(wait=True):
                        raise

    async def _download(self, worker: Worker, on_event: OnEvent) -> Card:
        try:
            return Card(**await worker.call("download", {"agreed": False}, on_event))
        except NeedsConsent as question:
            if not await self._confirm(str(question)):
                raise NeedsConsent(f"{question} Nothing was downloaded: agree when asked, or pass --yes.") from None
        return Card(**await worker.call("download", {"agreed": True}, on_event))

    async def _unload_one(self, *, wait: bool = False) -> bool:
        """Unloads the least recently used idle model. With `wait`, a busy one will do once it has finished."""
        names = sorted(self._loaded, key=lambda name: self._in_use[name].locked())
        if not names or (self._in_use[names[0]].locked() and not wait):
            return False
        await self._unload(names[0])
        return True

    async def _unload(self, name: str) -> None:
        async with self._in_use[name]:
            if loaded := self._loaded.pop(name, None):
                _log.info("Unloading %s", loaded.identity["class"])
                await loaded.worker.kill()

    def _rivals(self, model: Model) -> list[str]:
        """The loaded models that must go before this one loads."""
        return [name for name, loaded in self._loaded.items() if model.takes_turns and loaded.model.takes_turns]
