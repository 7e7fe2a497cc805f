"""The tokens that a network has read, kept so that a later prompt need not read its start again. For workers only."""

import contextlib
import hashlib
import math
import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

_IN_MEMORY = 16
_TOKENS_IN_MEMORY = 10_000  # at 74 kB each for SmolLM3
_BYTES_ON_DISK = 2 * 10**9
_BATCH = 96  # tokens between two looks for Stop
_BLOCK = 128  # tokens
_OTHER_INPUTS = 4  # of the network, ahead of the keys and values
_WORTH_KEEPING = 64  # tokens


class Context:
    """A run of tokens, with the network's keys and values for them."""

    def __init__(self, request: Any) -> None:
        """`request` is the network's, and holds nothing from one call to the next."""
        self.ids: list[int] = []
        self._request = request
        _, heads, _, width = request.model_inputs[-1].partial_shape.get_min_shape()
        self._states = np.zeros((len(request.model_inputs) - _OTHER_INPUTS, heads, 0, width), np.float16)

    def read(self, ids: Sequence[int], between: Callable[[], None], kept: int = 1) -> list[Any]:
        """The logits after each of the last `kept` of them."""
        logits: list[Any] = []
        for start in range(0, len(ids), _BATCH):
            between()
            batch, known = ids[start : start + _BATCH], len(self.ids)
            room = self._make_room(known + len(batch))
            is_seen = np.hstack([np.tile(np.arange(room) < known, (len(batch), 1)), np.tri(len(batch), dtype=bool)])
            mask = np.where(is_seen, np.float32(0), -np.inf)
            positions = np.arange(known, known + len(batch), dtype=np.float32)
            places = np.arange(np.clip(len(ids) - kept - start, 0, len(batch) - 1), len(batch), dtype=np.int32)
            inputs = [np.array([batch]), positions, mask, places, *self._states[:, None]]
            results = self._request.infer(inputs, share_inputs=True)
            logits = [*logits, *results[0][0]][-kept:]
            self.ids, self._states[:, :, known : known + len(batch)] = [*self.ids, *batch], results[1]
        return logits

    def states(self) -> Any:
        return self._states[:, :, : len(self.ids)]

    def hold(self, ids: Sequence[int], states: Any) -> None:
        self.ids, self._states = list(ids), states[:, :, : len(ids)].copy()

    def _make_room(self, length: int) -> int:
        """In whole blocks, since the network prepares itself anew for each size."""
        if (room := math.ceil(length / _BLOCK) * _BLOCK) != self._states.shape[2]:
            self._states = np.pad(self.states(), ((0, 0), (0, 0), (0, room - len(self.ids)), (0, 0)))
        return room


class Contexts:
    """The most recent contexts in memory, and those of fixed instructions also in a folder."""

    def __init__(self, request: Any, folder: Path) -> None:
        self._request, self._folder = request, folder
        self._recent: list[Context] = []

    def start_of(self, ids: Sequence[int], fixed: int, between: Callable[[], None]) -> Context:
        """A context that holds all it can of `ids` but the last. The first `fixed` of them will be wanted again."""
        shared = {context: shared_length(context.ids, ids[:-1]) for context in self._recent}
        best = max(shared, key=shared.__getitem__, default=None)
        length = shared[best] if best else 0
        is_new = fixed - length >= _WORTH_KEEPING
        if best and length > len(best.ids) / 2 and not is_new:
            self._recent.remove(context := best)
        else:
            context = Context(self._request)
        self._recent.append(context)
        del self._recent[:-_IN_MEMORY]
        while sum(len(each.ids) for each in self._recent[:-1]) > _TOKENS_IN_MEMORY:
            del self._recent[0]
        if is_new:
            self._fill(context, ids[:fixed], between)
        elif best is context:
            del context.ids[length:]
        elif best:
            context.hold(ids[:length], best.states())
        return context

    def _fill(self, context: Context, ids: Sequence[int], between: Callable[[], None]) -> None:
        path = self._folder / f"{hashlib.sha256(str(ids).encode()).hexdigest()}.npy"
        try:
            context.hold(ids, np.load(path, mmap_mode="r"))
            os.utime(path)
        except (OSError, EOFError, ValueError):
            context.read(ids, between)
            self._store(path, context.states())

    def _store(self, path: Path, states: Any) -> None:
        with contextlib.suppress(OSError):  # without room it is only slower
            np.save(partial := path.with_suffix(f".{os.getpid()}.npy"), states)
            partial.replace(path)
            room = _BYTES_ON_DISK
            for each in sorted(self._folder.glob("*.npy"), key=lambda each: -each.stat().st_mtime):
                if (room := room - each.stat().st_size) < 0:
                    each.unlink()


def shared_length(first: Sequence[int], second: Sequence[int]) -> int:
    pairs = enumerate(zip(first, second, strict=False))
    return next((place for place, (one, other) in pairs if one != other), min(len(first), len(second)))
