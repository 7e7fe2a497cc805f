"""Blind comparisons: the order of the hidden replies, whether one gives its model away, and the votes."""

import re
from collections.abc import Sequence
from itertools import combinations

from anyplay_sessions.dialogue import Outcome, Reply, Turn, Vote, digest, now
from anyplay_sessions.parts import Reasoning, Text

# Words in a model's name that do not give it away.
_GENERIC = {"all", "base", "chat", "infer", "instruct", "lab", "local", "model", "one", "test", "text", "the", "two"}
_ALSO_KNOWN_AS = {"anygpt": "mmgpt", "nextgpt": "vicuna", "smolvlm": "smollm", "unima": "smollm"}


def shuffled(turn: Turn) -> list[Reply]:
    """The replies that count, in an order that is the turn's own and the same each time."""
    return sorted(turn.counted().values(), key=lambda reply: digest(turn.prompt.id, reply.run.model, reply.run.traits))


def names_itself(reply: Reply) -> bool:
    last = re.split("[:/#]", reply.run.model.lower().rstrip("/"))[-1]
    stems = [stem for stem in re.findall("[a-z]{3,}", last) if stem not in _GENERIC][:1]
    said = " ".join(part.text for part in reply.parts if isinstance(part, Text | Reasoning)).lower()
    names = [*stems, *(_ALSO_KNOWN_AS[stem] for stem in stems if stem in _ALSO_KNOWN_AS)]
    return any(re.search(rf"\b{'-?'.join(name)}(?![a-z])", said) for name in names)


def votes_on(replies: Sequence[Reply], verdict: Reply | Outcome, *, blind: bool) -> list[Vote]:
    """One for each pair that the verdict speaks of: the best reply against each other, or else all pairs."""
    pairs = [(verdict, r) for r in replies if r != verdict] if isinstance(verdict, Reply) else combinations(replies, 2)
    outcome: Outcome = "a" if isinstance(verdict, Reply) else verdict
    return [
        Vote(a.prompt_id, a.id, b.id, outcome, blind and not (names_itself(a) or names_itself(b)), now())
        for a, b in pairs
    ]
