"""A draft model for speculative decoding: a tiny model that guesses a larger one's next words. For workers only."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from anyplay_adapters.machine import checkpoint
from anyplay_adapters.models.hf.quantised.contexts import Context, shared_length
from anyplay_adapters.models.hf.quantised.loading import LoadedNetwork
from anyplay_adapters.models.hf.quantised.lookahead import Guesser
from anyplay_adapters.models.hf.quantised.sampling import Sampler, softmax
from anyplay_adapters.models.hf.quantised.tokenizer import ChatTokenizer

_WINDOW = 192  # it sees from this many tokens to twice as many, so that their start seldom moves
_MOST_GUESSED = 7
_WORTH_GOING_ON = 0.3  # its own chance that all of the guess so far is right


class DraftModel:
    """The two models may cut text into different tokens, so they meet in text."""

    def __init__(self, folder: Path, larger: ChatTokenizer) -> None:
        self._network = LoadedNetwork(folder, lambda event: None)  # the progress to show is the larger one's
        self._own, self._larger = ChatTokenizer(folder, None), larger
        theirs = larger.vocabulary()
        self._lanes = np.zeros(checkpoint.read_json(folder / "config.json")["vocab_size"], int)
        for text, token in self._own.vocabulary().items():
            self._lanes[token] = theirs.get(text, 0)

    def guesser(self, sampler: Sampler) -> Guesser:
        """For one reply. It starts afresh, so that the same reply is always read in the same groups of tokens."""
        context = Context(self._network.request)

        def guess(ids: Sequence[int]) -> Sequence[int]:
            start = max(len(ids) // _WINDOW - 1, 0) * _WINDOW
            seen = self._own.encode(self._larger.decode(list(ids[start:])))
            del context.ids[shared_length(context.ids, seen[:-1]) :]
            guessed: list[int] = []
            chance = 1.0
            while chance > _WORTH_GOING_ON and len(guessed) < _MOST_GUESSED and self._own.end not in guessed:
                (logits,) = context.read([*seen, *guessed][len(context.ids) :], lambda: None)
                guessed.append(sampler.drawn(logits, len(ids) + len(guessed), self._lanes))
                chance *= softmax(logits).max()
            return self._larger.encode(self._own.decode(guessed))

        return guess
