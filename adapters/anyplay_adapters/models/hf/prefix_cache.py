"""Key/value caches that are kept between calls, so that a prompt's start is read only once. For workers only."""

import copy
from collections.abc import Callable, Sequence
from typing import Any

import torch
import transformers

from anyplay_adapters.machine.stopping import between_layers

_KEPT = 4
_OPENING = 16  # tokens at a prompt's end, which open the reply; a template may write them differently once it is past
_CHUNK = 256  # tokens; on a CPU, one layer must not take so long that Stop has to kill the worker


class PrefixCache:
    """A network's key/value cache, with the token ids that it holds."""

    def __init__(self, network: Any, states: Any = None, ids: Sequence[int] = ()) -> None:
        self._network, self.device, self.ids = network, network.device, list(ids)
        self.states = transformers.DynamicCache(config=network.config) if states is None else states

    def clear(self) -> None:
        self.states, self.ids = transformers.DynamicCache(config=self._network.config), []

    def shared(self, ids: Sequence[int]) -> int:
        """How many of these ids need not be read again. The last always is, for its logits."""
        most = min(len(self.ids), len(ids) - 1)
        return next((index for index in range(most) if self.ids[index] != ids[index]), most)

    def extend(self, ids: Sequence[int], check_stop: Callable[[], None]) -> Any:
        """Reads more tokens, and returns the logits of the next. `check_stop` is called between layers."""
        with between_layers(self._network, check_stop):
            for start in range(0, len(ids), _CHUNK):
                inputs = torch.tensor([chunk := ids[start : start + _CHUNK]], device=self.device)
                output = self._network(input_ids=inputs, cache=self.states, use_cache=True, logits_to_keep=1)
                self.ids += chunk
        return output.logits[0, -1].float()

    def logits(self, ids: Sequence[int], check_stop: Callable[[], None]) -> Any:
        """The next token's logits after a whole prompt, whose known start is not read again. Needs full attention."""
        del self.ids[self.shared(ids) :]
        for layer in self.states.layers:  # one by one, as Stop may have left some a step ahead
            layer.crop(len(self.ids) - layer.get_seq_length())
        return self.extend(ids[len(self.ids) :], check_stop)


class DialogueCaches:
    """The caches of a chat model's latest dialogues, each with the length of its prompt and its images."""

    def __init__(self, network: Any, image_token: int | None) -> None:
        self._network = network
        # Sliding windows and recurrent states cannot be cut back to an earlier token.
        layers = transformers.DynamicCache(config=network.config).layers
        self.can_rewind = all(type(layer) is transformers.DynamicLayer for layer in layers)
        self._image_token = image_token  # it is the same for every image, so ids alone cannot tell them apart
        self._kept: dict[PrefixCache, tuple[int, list[str]]] = {}

    def keep(self, cache: PrefixCache, prompt_length: int, images: list[str]) -> None:
        self._kept = dict(list(self._kept.items())[1 - _KEPT :]) | {cache: (prompt_length, images)}

    def keep_copy(self, start: PrefixCache | None, ids: list[int], check_stop: Callable[[], None]) -> PrefixCache:
        """Reads a text prompt up to where the next turn's will still agree, and keeps a copy of the cache there."""
        cache = start or PrefixCache(self._network)
        if unread := ids[len(cache.ids) : -_OPENING]:
            cache.extend(unread, check_stop)
        self.keep(PrefixCache(self._network, copy.deepcopy(cache.states), cache.ids), len(cache.ids), [])
        return cache

    def clear(self) -> None:
        self._kept = {}

    def take(self, ids: list[int], images: Sequence[str]) -> tuple[PrefixCache | None, list[str]]:
        """Gives away the best cache, cut back to what it shares with the prompt, and names the images in it."""
        cache = max(self._kept, key=lambda each: self._usable(each, ids, images), default=None)
        if not cache or not (shared := self._usable(cache, ids, images)):
            return None, []
        _, held = self._kept.pop(cache)
        if shared < len(cache.ids):
            cache.states.crop(shared - len(cache.ids))
            del cache.ids[shared:]
        return (cache, held) if cache.states.get_seq_length() == shared else (None, [])

    def _usable(self, cache: PrefixCache, ids: list[int], images: Sequence[str]) -> int:
        shared, (prompt_length, held) = cache.shared(ids), self._kept[cache]
        if shared < len(cache.ids) and not self.can_rewind:
            return 0
        # Sharing little, as two dialogues share a system prompt, is not worth another dialogue's cache.
        if 2 * shared < prompt_length or list(images[: len(held)]) != held:
            return 0
        start, end = sorted((shared, prompt_length))
        return 0 if self._image_token in cache.ids[start:end] else shared
