"""Speculative decoding: reads a guess at the next tokens along with the last one. For workers only."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from anyplay_adapters.models.hf.quantised.contexts import Context, shared_length

Guesser = Callable[[Sequence[int]], Sequence[int]]  # from the tokens so far to those that may follow

# Tokens to guess, by how many matched. A pass waits mostly for the weights, so a few more tokens cost nothing.
_GUESSED = (0, 2, 4, 6, 11)
_SURE_MATCH = 4  # tokens; after fewer, a draft model guesses better


def guess(ids: Sequence[int], draft: Guesser | None = None) -> Sequence[int]:
    """What followed the last time that the tokens ended as they do now, or else what `draft` expects."""
    tokens, matched = np.array(ids), 0
    ends = np.arange(1, len(ids))
    while matched < 3 * len(_GUESSED) and matched < len(ids):
        longer = ends[ends > matched]
        longer = longer[tokens[longer - matched - 1] == tokens[-matched - 1]]
        if not longer.size:
            break
        ends, matched = longer, matched + 1
    if draft and matched < _SURE_MATCH:
        return draft(ids)
    return ids[ends[-1] : ends[-1] + _GUESSED[min(matched, len(_GUESSED) - 1)]] if matched else []


class Lookahead:
    """Gives the logits for one growing reply. A right guess saves passes, and a wrong one is taken back."""

    def __init__(self, context: Context, between: Callable[[], None], draft: Guesser | None = None) -> None:
        self._context, self._between, self._draft = context, between, draft
        self._logits: dict[int, Any] = {}  # by the number of tokens before them

    def logits_after(self, ids: Sequence[int]) -> Any:
        known = shared_length(self._context.ids, ids)
        if known < len(ids):
            del self._context.ids[known:]
            guessed = guess(ids, self._draft if self._logits else None)  # the first token waits for no draft
            rows = self._context.read([*ids[known:], *guessed], self._between, len(guessed) + 1)
            self._logits = dict(enumerate(rows, len(ids)))
        return self._logits[len(ids)]
