"""What each loaded model holds on each GPU, and what those at work may still take."""

import asyncio
from collections import Counter
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field

from anyplay_adapters.machine import gpus

_NOISE = 100_000_000  # bytes by which a desktop's own use of a card comes and goes


@dataclass
class _Account:
    """One model's bytes, by a card's UUID."""

    held: Counter[str] = field(default_factory=Counter)
    room: Mapping[str, int] = field(default_factory=dict)  # what it needs on top of that while it works

    @property
    def cards(self) -> set[str]:
        return {*self.held, *self.room}


class GpuLedger:
    """Learns what a model holds from how the cards' free memory changes while it loads or works.

    Asking by process would miss a server in a container of its own, and fails inside a container and on Windows.
    """

    def __init__(self) -> None:
        self._accounts: dict[str, _Account] = {}
        self._working: Counter[str] = Counter()
        self._changes = 0
        self._finished = asyncio.Event()

    @contextmanager
    def loading(self, name: str) -> Iterator[_Account]:
        """Opens the model's account, in which the caller sets its `room`."""
        account, before = _Account(), gpus.free()
        self._changes += 1
        try:
            yield account
        finally:
            self._changes += 1
        _book(account, before)
        self._accounts[name] = account

    @contextmanager
    def working(self, name: str) -> Iterator[None]:
        account, alone, before = self._accounts.get(name), not self._working, gpus.free()
        self._working[name] += 1
        self._changes += 1
        changes = self._changes
        try:
            yield
        finally:
            self._working -= Counter([name])
            if account and account.cards and alone and changes == self._changes:
                _book(account, before)
            self._finished.set()
            self._finished = asyncio.Event()

    @contextmanager
    def leaving(self, name: str) -> Iterator[None]:
        """Until its process has ended it counts as at work, so that others wait for its memory."""
        try:
            with self.working(name):
                yield
        finally:
            self.forget(name)

    def forget(self, name: str) -> None:
        self._accounts.pop(name, None)
        self._changes += 1

    def held(self, name: str) -> int:
        return self._accounts.get(name, _Account()).held.total()

    def cards_of(self, name: str) -> set[str]:
        return self._accounts.get(name, _Account()).cards

    def uses(self, name: str, cards: Collection[str] | None = None) -> bool:
        """Whether the model is on one of those cards, or on any."""
        own = self.cards_of(name)
        return bool(own if cards is None else own.intersection(cards))

    def at_work(self) -> list[str]:
        return list(self._working)

    def could_free(self, size: int) -> bool:
        """Whether unloading could give that much. Of cards other than NVIDIA's nothing is known, so it might."""
        return not gpus.free() or size <= sum(map(self.held, self._accounts))

    def crowded(self, room: Mapping[str, int]) -> list[str]:
        """The cards that lack that room."""
        return [card for card, spare in self._spare().items() if card in room and spare < room[card]]

    def is_promised(self, size: int) -> bool:
        """Whether new weights of that size might take the room that a model at work is counting on."""
        return bool(size and self._promised()) and max(self._spare().values(), default=size) < size

    def next_finish(self) -> asyncio.Event:
        """It is set when the next of the models at work has finished."""
        return self._finished

    def _promised(self) -> Counter[str]:
        return sum((Counter(self._accounts.get(name, _Account()).room) for name in self._working), Counter())

    def _spare(self) -> dict[str, int]:
        promised = self._promised()
        return {card: free - promised[card] for card, free in gpus.free().items()}


def _book(account: _Account, before: Mapping[str, int]) -> None:
    for card, free in gpus.free().items():
        account.held[card] += before.get(card, free) - free
        if account.held[card] < _NOISE:
            del account.held[card]
