"""Which tokens a JSON schema allows next. For workers only."""

from typing import Any

import llguidance


def matcher_for(vocabulary: llguidance.LLTokenizer, schema: dict[str, Any]) -> llguidance.LLMatcher:
    grammar = llguidance.LLMatcher.grammar_from_json_schema(schema, defaults={"whitespace_flexible": False})
    return llguidance.LLMatcher(vocabulary, grammar, log_level=0)
