"""The worker of a model behind a server."""

import asyncio
from typing import Any

from anyplay_adapters.protocol import ModelError
from anyplay_adapters.runtime.catalog import STARTED_AS, Model
from anyplay_adapters.runtime.started_server import StartedServer
from anyplay_adapters.runtime.worker_client import STOP_SECONDS, OnEvent, Worker, WorkerFailure, start_child
from anyplay_sessions.children import Child


async def start_worker(model: Model) -> Worker:
    child = await _child_for(model)
    return ServerWorker(child, model) if model.is_server else Worker(child)


class ServerWorker(Worker):
    """Takes several calls at once, and owns the server if the model has a command for it.

    Stop may end the adapter's process, which drops the connection. The next call gets a new one, and the server stays.
    """

    def __init__(self, child: Child, model: Model) -> None:
        super().__init__(child, threaded=True)
        self._model = model
        self._server: StartedServer | None = None
        self._setup: dict[str, dict[str, Any]] = {}  # the calls that a new process must be given again
        self._renewing = asyncio.Lock()
        self._killed = False

    @property
    def alive(self) -> bool:
        return not self._killed and (self._server is None or self._server.alive)

    async def kill(self) -> None:
        self._killed = True
        await asyncio.gather(super().kill(), *([self._server.stop()] if self._server else []))

    async def call(self, action: str, arguments: dict[str, Any], on_event: OnEvent, grace: float = STOP_SECONDS) -> Any:
        if action == "create":
            options = {name: value for name, value in arguments["options"].items() if name != STARTED_AS}
            arguments = arguments | {"options": options}
        elif action == "load" and self._model.launch and not self._server:
            self._server = await StartedServer.start(self._model.launch)
            await self._server.wait_until_ready(on_event)
        self._require_server()
        await self._renew(on_event)
        try:
            result = await super().call(action, arguments, on_event, grace)
        except ModelError as error:
            self._require_server()
            if isinstance(error, WorkerFailure):
                error.outage = True  # the model is not in that process
            raise
        if action in ("create", "load"):
            self._setup[action] = arguments
        return result

    def _require_server(self) -> None:
        if self._server and not self._server.alive:
            raise WorkerFailure(f"{self._server.ending()} Retry starts it again.", "", outage=True)

    async def _renew(self, on_event: OnEvent) -> None:
        async with self._renewing:
            if self._child.alive or self._killed:
                return
            await self._child.kill()
            if self._sorter:
                await asyncio.wait([self._sorter])  # it tells the calls under way that their process has ended
            self._child = await _child_for(self._model)
            try:
                for action, arguments in self._setup.items():
                    await super().call(action, arguments, on_event, grace=0)
            except BaseException:
                await self._child.kill()
                raise


async def _child_for(model: Model) -> Child:
    return await start_child(model.python, model.adapter_class.partition(":")[0])
