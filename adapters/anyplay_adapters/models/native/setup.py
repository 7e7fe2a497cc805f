"""Sets up a model with several files without loading it, for the window and the command line."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pkgutil import resolve_name

from anyplay_adapters.models.native.adapter import NativeAdapter
from anyplay_adapters.models.native.components import ComponentState
from anyplay_adapters.runtime.catalog import Model
from anyplay_adapters.runtime.worker_client import OnEvent, Worker


def has_setup(model: Model) -> bool:
    return issubclass(resolve_name(model.adapter_class), NativeAdapter)


def states_of(model: Model) -> list[ComponentState]:
    if not has_setup(model):
        return []
    adapter: NativeAdapter = resolve_name(model.adapter_class)(model.target, model.options)
    return adapter.states()


async def download(model: Model, on_event: OnEvent, *, agreed: bool) -> None:
    async with _worker(model, on_event) as worker:
        await worker.call("download", {"agreed": agreed}, on_event)


async def check(model: Model, on_event: OnEvent) -> dict[str, str]:
    """See `NativeAdapter.check`."""
    async with _worker(model, on_event) as worker:
        return dict(await worker.call("check", {}, on_event))


@asynccontextmanager
async def _worker(model: Model, on_event: OnEvent) -> AsyncIterator[Worker]:
    worker = await Worker.start(model.python, model.adapter_class.partition(":")[0])
    try:
        adapter = {"class": model.adapter_class, "target": model.target, "options": model.options}
        await worker.call("create", adapter, on_event)
        yield worker
    finally:
        await worker.kill()
