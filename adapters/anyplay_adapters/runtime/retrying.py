"""Waits out a server's passing trouble."""

import logging
import math
import time
from collections.abc import Awaitable, Callable
from typing import TypeVar

import tenacity

from anyplay_adapters.protocol import Aborted, Busy, Event, OutOfMemory, Progress, Unreachable
from anyplay_sessions.wording import shorten

_T = TypeVar("_T")
_log = logging.getLogger(__name__)

RETRY_SECONDS = 60
_ASKED_FACTOR = 5  # a server that names its time is waited for that much longer
_TRIES_IF_ABORTED = 3
_LOST_IN_A_ROW = 8
_STREAK_SECONDS = 10
_BACKOFF = tenacity.wait_exponential(multiplier=0.25, max=8)


class Retrier:
    """Repeats the requests to one model.

    When one request is given up, the next few get a single try each. If they all fail too, the trouble is the
    server's and not that request's.
    """

    def __init__(self, seconds: float, make_room: Callable[[], Awaitable[bool]] | None = None) -> None:
        """After a request has run out of memory, it is made again if `make_room` could free some."""
        self._seconds, self._make_room = seconds, make_room
        self._lost, self._lost_at = 0, 0.0

    async def call(self, request: Callable[[], Awaitable[_T]], on_event: Callable[[Event], Awaitable[None]]) -> _T:
        """Raises `Busy` if other requests may yet succeed, and a plain `Unreachable` if they will not."""
        if time.monotonic() - self._lost_at > _STREAK_SECONDS:
            self._lost = 0

        async def announce(state: tenacity.RetryCallState) -> None:
            _log.info("Try %d at a server failed; waiting %.1f s", state.attempt_number, state.upcoming_sleep)
            cause = shorten(str(_trouble(state)), 120)
            await on_event(Progress(f"Trying again in {math.ceil(state.upcoming_sleep)} s: {cause}"))

        retrying = tenacity.AsyncRetrying(
            retry=tenacity.retry_if_exception_type(Busy),
            wait=lambda state: max(_trouble(state).retry_after, _BACKOFF(state)),
            stop=self._gives_up,
            before_sleep=announce,
            reraise=True,
        )
        try:
            async for attempt in retrying:
                with attempt:
                    result = await self._with_room(request)
        except Busy as error:
            self._lost, self._lost_at = self._lost + 1, time.monotonic()
            if error.retry_after:
                raise Unreachable(f"{error} It asks for a pause of {math.ceil(error.retry_after):,} s.") from error
            if self._lost >= _LOST_IN_A_ROW:
                raise Unreachable(str(error)) from error
            raise
        self._lost = 0
        return result

    async def _with_room(self, request: Callable[[], Awaitable[_T]]) -> _T:
        try:
            return await request()
        except OutOfMemory:
            if not (self._make_room and await self._make_room()):
                raise
        return await request()

    def _gives_up(self, state: tenacity.RetryCallState) -> bool:
        error, waited = _trouble(state), state.idle_for + state.upcoming_sleep
        if isinstance(error, Aborted) and state.attempt_number >= _TRIES_IF_ABORTED:
            return True
        if error.retry_after:
            return waited > _ASKED_FACTOR * self._seconds
        return bool(self._lost) or waited > self._seconds


def _trouble(state: tenacity.RetryCallState) -> Busy:
    error = state.outcome.exception() if state.outcome else None
    assert isinstance(error, Busy)
    return error
