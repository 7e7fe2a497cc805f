"""Keeps key/value caches between calls, and finds the one that a new prompt continues."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

_KEPT = 4


@dataclass(eq=False)
class Prefix:
    cache: Any
    ids: list[int]  # the tokens that the cache holds
    prompt_length: int
    images: list[str]  # every image has the same placeholder tokens, so ids alone cannot tell them apart


class PrefixCaches:
    def __init__(self, image_token: int | None) -> None:
        self._image_token = image_token
        self._kept: list[Prefix] = []

    def keep(self, prefix: Prefix) -> None:
        self._kept = [*self._kept[1 - _KEPT :], prefix]

    def clear(self) -> None:
        self._kept = []

    def take(self, ids: list[int], images: Sequence[str]) -> Prefix | None:
        """The best cache, cut back to what it shares with the prompt. The caller owns it from now on."""
        usable = [(shared, prefix) for prefix in self._kept if (shared := self._usable(prefix, ids, images))]
        if not usable:
            return None
        shared, prefix = max(usable, key=lambda pair: pair[0])
        self._kept.remove(prefix)
        if shared < len(prefix.ids):
            try:
                prefix.cache.crop(shared - len(prefix.ids))
            except (RuntimeError, ValueError, NotImplementedError):
                return None  # sliding windows and recurrent states cannot be wound back
        prefix.ids = prefix.ids[:shared]
        return prefix if prefix.cache.get_seq_length() == shared else None

    def _usable(self, prefix: Prefix, ids: list[int], images: Sequence[str]) -> int:
        most = min(len(prefix.ids), len(ids) - 1)  # the model must be left one token to read
        shared = next((index for index in range(most) if prefix.ids[index] != ids[index]), most)
        # Sharing little, as two dialogues share a system prompt, is not worth another dialogue's cache.
        if 2 * shared < prefix.prompt_length or list(images[: len(prefix.images)]) != prefix.images:
            return 0
        if self._image_token in prefix.ids[shared : prefix.prompt_length]:
            return 0
        return 0 if self._image_token in prefix.ids[prefix.prompt_length : shared] else shared
