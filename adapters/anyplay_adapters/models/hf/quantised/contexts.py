"""The tokens that a network has read, kept so that a later prompt need not read its start again. For workers only."""

import contextlib
import hashlib
import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import openvino as ov

_IN_MEMORY = 8
_TOKENS_IN_MEMORY = 12_000  # at 74 kB each for SmolLM3
_ON_DISK = 16
_BATCH = 96  # tokens between two looks for Stop
_MOST_MASKED = 600  # tokens
_WORTH_KEEPING = 64  # tokens


class Context:
    """A run of tokens, with the network's keys and values for them."""

    def __init__(self, network: Any) -> None:
        self.ids: list[int] = []
        self._request = network.create_infer_request()
        # Cutting the stored states copies them all, so tokens that are taken back are at first only masked.
        self._is_live = np.zeros(0, bool)

    def read(self, ids: Sequence[int], between: Callable[[], None]) -> Any:
        """The logits after the last of them."""
        logits = None
        for start in range(0, len(ids), _BATCH):
            between()
            batch, known = ids[start : start + _BATCH], len(self.ids)
            is_live = np.append(self._is_live, [True] * len(batch))
            is_seen = np.tri(len(batch), len(is_live), len(self._is_live), bool) & is_live
            mask = np.where(is_seen, np.float32(0), -np.inf)[None, None]
            positions = np.arange(known, known + len(batch), dtype=np.float32)
            logits = self._request.infer([np.array([batch]), positions, mask, np.zeros(1, np.int32)])[0][0, 0]
            self.ids, self._is_live = [*self.ids, *batch], is_live
        return logits

    def states(self) -> Any:
        return np.stack([state.state.data.astype(np.float16) for state in self._states()])

    def hold(self, ids: Sequence[int], states: Any) -> None:
        for state, values in zip(self._states(), states, strict=True):
            state.state = ov.Tensor(values.astype(np.float32))
        self.ids, self._is_live = list(ids), np.ones(len(ids), bool)

    def copy(self, source: "Context", length: int) -> None:
        """Holds the first tokens of `source`, which may be this context itself."""
        self.ids, self._is_live = source.ids[:length], source._is_live & (source._is_live.cumsum() <= length)
        if source is not self or len(self._is_live) - length > _MOST_MASKED:
            self._take_live(source)

    def compact(self) -> None:
        """Cuts out the masked tokens."""
        if not self._is_live.all():
            self._take_live(self)

    def _take_live(self, source: "Context") -> None:
        for own, other in zip(self._states(), source._states(), strict=True):
            own.state = ov.Tensor(other.state.data.compress(self._is_live, axis=2))
        self._is_live = np.ones(len(self.ids), bool)

    def _states(self) -> list[Any]:
        return sorted(self._request.query_state(), key=lambda state: state.name)


class Contexts:
    """The most recent contexts in memory, and those of fixed instructions also in a folder."""

    def __init__(self, network: Any, folder: Path) -> None:
        self._network, self._folder = network, folder
        self._recent: list[Context] = []

    def start_of(self, ids: Sequence[int], fixed: int, between: Callable[[], None]) -> Context:
        """A context that holds all it can of `ids` but the last. The first `fixed` of them will be wanted again."""
        shared = {context: _shared(context.ids, ids[:-1]) for context in self._recent}
        best = max(shared, key=shared.__getitem__, default=None)
        length = shared[best] if best else 0
        is_new = fixed - length >= _WORTH_KEEPING
        if best and length > len(best.ids) / 2 and not is_new:
            self._recent.remove(context := best)
        else:
            context = Context(self._network)
        self._recent.append(context)
        del self._recent[:-_IN_MEMORY]
        while sum(len(each.ids) for each in self._recent[:-1]) > _TOKENS_IN_MEMORY:
            del self._recent[0]
        if is_new:
            self._fill(context, ids[:fixed], between)
        elif best and length and length != len(context.ids):
            context.copy(best, length)
        return context

    def _fill(self, context: Context, ids: Sequence[int], between: Callable[[], None]) -> None:
        path = self._folder / f"{hashlib.sha256(str(ids).encode()).hexdigest()}.npy"
        try:
            context.hold(ids, np.load(path))
            os.utime(path)
        except (OSError, EOFError, ValueError):
            context.read(ids, between)
            self._store(path, context.states())

    def _store(self, path: Path, states: Any) -> None:
        with contextlib.suppress(OSError):  # without room it is only slower
            np.save(partial := path.with_suffix(f".{os.getpid()}.npy"), states)
            partial.replace(path)
            for old in sorted(self._folder.glob("*.npy"), key=lambda each: each.stat().st_mtime)[:-_ON_DISK]:
                old.unlink()


def _shared(first: Sequence[int], second: Sequence[int]) -> int:
    pairs = enumerate(zip(first, second, strict=False))
    return next((place for place, (one, other) in pairs if one != other), min(len(first), len(second)))
