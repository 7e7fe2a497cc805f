"""Takes in the files of the next records on other threads, as decoding and syncing them is half of an import."""

from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from itertools import islice

from anyplay_sessions.parts import Part

Take = Callable[[str], Part]
_AHEAD = 12


@contextmanager
def prefetching(take: Take, expected: Iterator[str]) -> Iterator[Take]:
    """Gives what `take` gives, and sooner for names that are asked for in the expected order."""
    started: deque[tuple[str, Future[Part]]] = deque()

    def taken(name: str) -> Part:
        started.extend((each, pool.submit(take, each)) for each in islice(expected, _AHEAD - len(started)))
        while started:
            each, part = started.popleft()
            if each == name:
                return part.result()
        return take(name)

    with ThreadPoolExecutor(2) as pool:
        yield taken
