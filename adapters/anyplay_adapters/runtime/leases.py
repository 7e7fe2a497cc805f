"""A lock that several callers may hold at once, up to a limit."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from anyplay_adapters.protocol import ModelError


class Leases:
    """The callers that use one model, admitted in order of arrival. `async with` takes it for the caller alone."""

    def __init__(self) -> None:
        self._limits: list[int] = []  # one for each holder
        self._queue, self._preparing = asyncio.Lock(), asyncio.Lock()
        self._freed = asyncio.Event()
        self._failure: ModelError | None = None

    def locked(self) -> bool:
        return bool(self._limits) or self._queue.locked()

    def has_room(self, limit: int) -> bool:
        """Whether a caller with that limit would start at once."""
        return self._admits(limit) and not self._queue.locked() and not self._preparing.locked()

    async def __aenter__(self) -> None:
        await self._acquire(1)

    async def __aexit__(self, *error: object) -> None:
        self._release(1)

    @asynccontextmanager
    async def shared(self, limit: int) -> AsyncIterator[None]:
        """Holds it as one of at most `limit` callers."""
        await self._acquire(limit)
        try:
            yield
        finally:
            self._release(limit)

    @asynccontextmanager
    async def preparing(self) -> AsyncIterator[None]:
        """One holder at a time loads the model. If that fails, those that waited for it fail with it."""
        before = self._failure
        async with self._preparing:
            if self._failure and self._failure is not before:
                raise self._failure
            try:
                yield
            except ModelError as error:
                self._failure = error
                raise

    def _admits(self, limit: int) -> bool:
        return len(self._limits) < min([limit, *self._limits])

    async def _acquire(self, limit: int) -> None:
        async with self._queue:
            while not self._admits(limit):
                self._freed.clear()
                await self._freed.wait()
            self._limits.append(limit)

    def _release(self, limit: int) -> None:
        self._limits.remove(limit)
        self._freed.set()
