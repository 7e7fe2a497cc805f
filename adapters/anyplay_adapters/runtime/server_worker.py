"""The worker of a model behind a server."""

from anyplay_adapters.runtime.catalog import Model
from anyplay_adapters.runtime.worker_client import Worker


async def start_worker(model: Model) -> Worker:
    return await Worker.start(model.python, model.adapter_class.partition(":")[0])
