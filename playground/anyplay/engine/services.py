"""What replies and scorers share: the library, the models and the mesh renderer."""

import asyncio
from contextlib import AbstractAsyncContextManager, nullcontext
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from anyplay_adapters.models.unima.options import Options
from anyplay_adapters.runtime.calls import ModelCaller
from anyplay_adapters.runtime.catalog import Catalog, Model
from anyplay_adapters.runtime.composite import Resources
from anyplay_adapters.runtime.pool import Confirm, Pool
from anyplay_adapters.runtime.worker_client import OnEvent
from anyplay_sessions.store.library import Library

if TYPE_CHECKING:
    from anyplay_sessions.media.renderer import MeshRenderer


@dataclass
class Services:
    """The collaborators that the engine hands to a reply or a scorer."""

    library: Library
    catalog: Catalog
    pool: Pool
    may_run: Confirm
    _processor: asyncio.Lock = field(default_factory=asyncio.Lock)

    @cached_property
    def renderer(self) -> "MeshRenderer":
        from anyplay_sessions.media.renderer import MeshRenderer

        return MeshRenderer(self.library.files)

    def lock_for(self, model: Model) -> AbstractAsyncContextManager[object]:
        """On a CPU, two local models at once are slower than one after the other, and their times mean nothing."""
        is_local = model.card.memory or model.composite
        return self._processor if is_local and Options().filled().profile == "cpu" else nullcontext()

    def resources(self, folder: Path, on_event: OnEvent) -> Resources:
        models = ModelCaller(self.catalog, self.pool, self.library.answers, folder, on_event)
        return Resources(models, self.library.files, self.renderer, self.may_run)

    async def close(self) -> None:
        await self.pool.close()
        if "renderer" in vars(self):
            await self.renderer.close()
