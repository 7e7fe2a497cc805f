"""Holds a transformers model's tokens to a JSON schema. For workers only."""

from typing import Any

import llguidance
import torch


class JsonMask:
    """A logits processor for one reply."""

    def __init__(self, vocabulary: llguidance.LLTokenizer, schema: dict[str, Any]) -> None:
        grammar = llguidance.LLMatcher.grammar_from_json_schema(schema, defaults={"whitespace_flexible": False})
        self._matcher = llguidance.LLMatcher(vocabulary, grammar, log_level=0)
        self._has_begun = False

    def __call__(self, input_ids: Any, scores: Any) -> Any:
        if self._has_begun:
            self._matcher.consume_token(int(input_ids[0, -1]))
        self._has_begun = True
        allowed = torch.frombuffer(bytearray(self._matcher.compute_logit_bias()), dtype=torch.uint8)
        allowed = torch.nn.functional.pad(allowed, (0, scores.shape[1] - len(allowed))).to(scores.device)
        return scores.masked_fill(allowed == 0, -torch.inf)
