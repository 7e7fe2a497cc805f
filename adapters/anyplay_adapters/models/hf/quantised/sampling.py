"""Draws a token from a model's logits."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from anyplay_adapters.protocol import Request


def softmax(logits: Any) -> Any:
    weights = np.exp(logits - logits.max())
    return weights / weights.sum()


class Sampler:
    """Draws by a race between the tokens, which mostly has the same winner if the chances differ a little."""

    def __init__(self, request: Request, usual: Mapping[str, Any]) -> None:
        """Where the request is silent, the model's `usual` settings hold."""
        is_random = usual.get("do_sample") or request.top_p is not None
        own = usual.get("temperature", 1.0) if is_random else 0.0
        self._temperature = own if request.temperature is None else request.temperature
        self._top_p = usual.get("top_p", 1.0) if request.top_p is None else request.top_p
        self._seed = request.seed % 2**64

    def drawn(self, logits: Any, place: int, lanes: Any = None) -> int:
        """The token for that place. A draft model runs the same race, with the larger one's tokens as its `lanes`."""
        if self._temperature == 0:
            return int(logits.argmax())
        chances = softmax(logits.astype(np.float64) / self._temperature)
        # Sorting all tokens takes long, and these others together stay outside top-p.
        order = np.flatnonzero(chances >= (1 - self._top_p) / len(chances) / 2)
        order = order[np.argsort(-chances[order])]
        kept = order[: np.searchsorted(chances[order].cumsum(), self._top_p) + 1]
        own = kept if lanes is None else lanes[kept]
        times = np.random.default_rng([self._seed, place]).exponential(size=own.max() + 1)[own]
        return int(kept[(chances[kept] / times).argmax()])
