"""Holds a transformers model's tokens to a JSON schema. For workers only."""

from typing import Any

import llguidance
import torch

from anyplay_adapters.models.hf.json_grammar import matcher_for


class JsonMask:
    """A logits processor for one reply."""

    def __init__(self, vocabulary: llguidance.LLTokenizer, schema: dict[str, Any]) -> None:
        self._matcher = matcher_for(vocabulary, schema)
        self._has_begun = False

    def __call__(self, input_ids: Any, scores: Any) -> Any:
        if self._has_begun:
            self._matcher.consume_token(int(input_ids[0, -1]))
        self._has_begun = True
        allowed = torch.frombuffer(bytearray(self._matcher.compute_logit_bias()), dtype=torch.uint8)
        allowed = torch.nn.functional.pad(allowed, (0, scores.shape[1] - len(allowed))).to(scores.device)
        return scores.masked_fill(allowed == 0, -torch.inf)
