"""Owns every worker, and decides which models stay in memory."""

import asyncio
import logging
from collections import defaultdict
from collections.abc import AsyncIterator, Awaitable, Callable, Collection
from contextlib import asynccontextmanager
from dataclasses import asdict, dataclass, replace
from functools import partial
from typing import Any

from anyplay_adapters.machine.memory import free_ram
from anyplay_adapters.protocol import Card, GpuUnavailable, NeedsConsent, Notice, OutOfMemory, Progress, Request
from anyplay_adapters.runtime.catalog import Model
from anyplay_adapters.runtime.gpu_ledger import GpuLedger
from anyplay_adapters.runtime.leases import Leases
from anyplay_adapters.runtime.retrying import RETRY_SECONDS, Retrier
from anyplay_adapters.runtime.server_worker import start_worker
from anyplay_adapters.runtime.worker_client import OnEvent, Worker, ignore

_log = logging.getLogger(__name__)
_WAITING_FOR_GPU = Progress("Waiting for room on the GPU")
Confirm = Callable[[str], Awaitable[bool]]


@dataclass(frozen=True)
class Loaded:
    """A model that is ready to be asked."""

    worker: Worker
    card: Card  # surer than the catalog's, which may predate the download
    identity: dict[str, Any]
    retrier: Retrier
    model: Model
    notice: str = ""  # why it is on the CPU, though the machine has a GPU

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


class Pool:
    """The loaded models, each in its worker."""

    def __init__(self, confirm: Confirm) -> None:
        self._confirm = confirm
        self.jobs = 1  # requests in flight on each server
        self._loaded: dict[str, Loaded] = {}  # least recently used first
        self._in_use: dict[str, Leases] = defaultdict(Leases)
        self._loading = asyncio.Lock()  # two loads, or two that make room, would each count on the same free memory
        self._gpus = GpuLedger()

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
        async with self._in_use[model.name], _worker_for(model, ignore) as worker, self._loading:
            if model.card.memory > free_ram() or self._gpus.is_promised(model.card.memory):
                raise OutOfMemory("Another model has taken the room.")
            self._loaded[model.name] = await self._load_in(worker, model, ignore)

    @asynccontextmanager
    async def lease(self, model: Model, on_event: OnEvent) -> AsyncIterator[Loaded]:
        """The model, loaded: for the caller alone, or if it is a server's, for up to `jobs` callers."""
        leases, limit = self._in_use[model.name], self.jobs if model.is_server else 1
        if not leases.has_room(limit):
            doing = "finish another reply" if model.name in self._loaded else "load"
            await on_event(Progress(f"Waiting for {model.name} to {doing}"))
        async with leases.shared(limit):
            while True:
                async with leases.preparing():
                    loaded = await self._alive(model, on_event)
                if not loaded.card.gpu_room or await self._make_room_for(loaded, on_event):
                    break
            with self._gpus.working(model.name):
                if loaded.notice:
                    await on_event(Notice(loaded.notice))
                yield loaded

    async def unload_idle(self) -> None:
        while await self._unload_one():
            pass

    async def close(self) -> None:
        while self._loaded:
            await self._loaded.popitem()[1].worker.kill()

    async def _alive(self, model: Model, on_event: OnEvent) -> Loaded:
        loaded = self._loaded.get(model.name)
        if loaded is None or not loaded.worker.alive or loaded.identity != _identity(model):
            await self._drop(model.name)  # what it started may have outlived it
            try:
                loaded = await self._load(model, on_event)
            except GpuUnavailable as error:
                loaded = await self._load_on_cpu(model, str(error), on_event)
        self._loaded.pop(model.name, None)
        self._loaded[model.name] = loaded
        return loaded

    async def _load_on_cpu(self, model: Model, cause: str, on_event: OnEvent) -> Loaded:
        """In a new worker, since the one that asked the GPU holds some of its memory."""
        try:
            loaded = await self._load(replace(model, options=model.options | {"device": "cpu"}), on_event)
        except OutOfMemory as error:
            raise OutOfMemory(f"{cause} The CPU will not do either: {error}") from error
        notice = f"{model.name} ran on the CPU, which is slower. {cause}"
        return replace(loaded, identity=_identity(model), model=model, notice=notice)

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
                        return await self._load_making_room(worker, model, card.memory, on_event)
                except GpuUnavailable:
                    raise
                except OutOfMemory:
                    if not await self._unload_one(wait=True):
                        raise

    async def _load_making_room(self, worker: Worker, model: Model, size: int, on_event: OnEvent) -> Loaded:
        while model.options.get("device") != "cpu" and self._gpus.is_promised(size):
            await self._wait_for_gpu(on_event)
        while free_ram() < size and await self._unload_one():
            pass
        while True:
            try:
                return await self._load_in(worker, model, on_event)
            except GpuUnavailable as error:
                # If other programs fill the card, our own models stay.
                if not (error.lacking and self._gpus.could_free(error.lacking) and await self._free_gpu(on_event)):
                    raise

    async def _load_in(self, worker: Worker, model: Model, on_event: OnEvent) -> Loaded:
        with self._gpus.loading(model.name) as account:
            card = Card(**await worker.call("load", {}, on_event, grace=0))  # half a load is worth nothing
            account.room = card.gpu_room
        if model.is_server and not model.launch:
            self._gpus.forget(model.name)  # whatever that server holds, unloading its worker frees none of it
        retrier = Retrier(model.options.get("retry_for", RETRY_SECONDS), partial(self._clear_cards_of, model.name))
        return Loaded(worker, card, _identity(model), retrier, model)

    async def _make_room_for(self, loaded: Loaded, on_event: OnEvent) -> bool:
        """Frees what the model needs to work, as far as can be. False if it was itself unloaded meanwhile."""
        name = loaded.model.name
        if self._loading.locked():
            await on_event(_WAITING_FOR_GPU)
        async with self._loading:
            if self._loaded.get(name) is not loaded:
                return False
            while cards := self._gpus.crowded(loaded.card.gpu_room):
                if not await self._free_gpu(on_event, cards, keep=name):
                    break
        return True

    async def _free_gpu(self, on_event: OnEvent, cards: Collection[str] | None = None, keep: str = "") -> bool:
        """Waits for a model at work on those cards, or else unloads the least recently used. False if there is none.

        The caller holds `_loading`. So this takes no lease, whose holder may be waiting for that lock.
        """
        names = [name for name in self._loaded if name != keep and self._gpus.uses(name, cards)]
        if any(self._gpus.uses(name, cards) for name in self._gpus.at_work()):
            await self._wait_for_gpu(on_event)
        elif names:
            await self._drop(names[0])
        else:
            return False
        return True

    async def _wait_for_gpu(self, on_event: OnEvent) -> None:
        finished = self._gpus.next_finish()
        await on_event(_WAITING_FOR_GPU)
        await finished.wait()

    async def _clear_cards_of(self, name: str) -> bool:
        """Unloads the idle models that share a card with one that has run out of memory. False if there are none."""
        cards, cleared = self._gpus.cards_of(name), False
        for other in list(self._loaded):
            if self._gpus.uses(other, cards) and other not in self._gpus.at_work():
                await self._drop(other)
                cleared = True
        return cleared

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
            await self._drop(name)

    async def _drop(self, name: str) -> None:
        if loaded := self._loaded.pop(name, None):
            _log.info("Unloading %s (%d MB on GPUs)", loaded.identity["class"], self._gpus.held(name) // 10**6)
            with self._gpus.leaving(name):
                await loaded.worker.kill()

    def _rivals(self, model: Model) -> list[str]:
        """The loaded models that must go before this one loads. A server cannot say how much of the card it wants."""
        if not model.takes_turns:
            return []
        return [
            name
            for name, loaded in self._loaded.items()
            if loaded.model.takes_turns or (self._gpus.uses(name) and not loaded.model.is_server)
        ]
