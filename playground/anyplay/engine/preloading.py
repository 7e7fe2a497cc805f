"""Loads a model ahead of the turn that will need it."""

import asyncio
import logging
from collections.abc import Iterable

from anyplay.engine.services import Services
from anyplay_adapters.protocol import ModelError
from anyplay_adapters.runtime.catalog import Model
from anyplay_sessions.errors import BadInput

_log = logging.getLogger(__name__)


class Preloader:
    """The one load that runs ahead of a turn. It gives way to any turn that does not need its model."""

    def __init__(self, services: Services) -> None:
        self._catalog, self._pool = services.catalog, services.pool
        self._task: asyncio.Task[None] | None = None
        self._tried = ""  # a load that failed is not repeated at every key

    @property
    def loading(self) -> str:
        """The name of the model that is being loaded, or empty."""
        return self._tried if self._task and not self._task.done() else ""

    def start(self, name: str) -> bool:
        """Whether a load has begun."""
        try:
            model = self._first_needed(self._catalog.resolve(name))
        except BadInput:
            return False
        if model.name == self._tried:
            return False
        self.cancel()
        if not self._pool.can_preload(model):
            return False
        self._task, self._tried = asyncio.create_task(self._load(model, self._task)), model.name
        return True

    def give_way_to(self, models: Iterable[Model]) -> None:
        if not self.loading or all(self._first_needed(model).name != self.loading for model in models):
            self.cancel()

    def cancel(self) -> None:
        self._tried = ""
        if self._task and not self._task.cancelling():
            self._task.cancel()

    async def wait(self) -> None:
        while self._task and not self._task.done():
            await asyncio.wait([self._task])

    def _first_needed(self, model: Model) -> Model:
        """A composite starts with the member in its first role, which is UniMA's planner."""
        return self._catalog.resolve(next(iter(model.composite.members().values()))) if model.composite else model

    async def _load(self, model: Model, cancelled: asyncio.Task[None] | None) -> None:
        if cancelled:
            await asyncio.wait([cancelled])
        try:
            await self._pool.preload(model)
        except ModelError as error:  # the turn will meet it again, and report it
            _log.info("%s could not be loaded ahead: %s", model.adapter_class, type(error).__name__)
