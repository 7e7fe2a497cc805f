"""Blind comparisons: the order of the hidden models, whether a reply gives its model away, and the votes."""

import re
from collections.abc import Collection, Iterable, Sequence
from itertools import combinations

from anyplay_sessions.dialogue import Outcome, Reply, Vote, digest, now
from anyplay_sessions.parts import Reasoning, Text

# Words in a model's name that do not give it away.
_GENERIC = {"all", "base", "chat", "infer", "instruct", "lab", "local", "model", "one", "test", "text", "the", "two"}
_ALSO_KNOWN_AS = {"anygpt": "mmgpt", "nextgpt": "vicuna", "smolvlm": "smollm", "unima": "smollm"}


def shuffled(session_id: str, models: Iterable[str]) -> list[str]:
    """The models in an order that is the session's own, and the same each time."""
    return sorted(models, key=lambda model: digest(session_id, model))


def names_itself(reply: Reply) -> bool:
    last = re.split("[:/#]", reply.run.model.lower().rstrip("/"))[-1]
    stems = [stem for stem in re.findall("[a-z]{3,}", last) if stem not in _GENERIC][:1]
    said = " ".join(part.text for part in reply.parts if isinstance(part, Text | Reasoning)).lower()
    names = [*stems, *(_ALSO_KNOWN_AS[stem] for stem in stems if stem in _ALSO_KNOWN_AS)]
    return any(re.search(rf"\b{'-?'.join(name)}(?![a-z])", said) for name in names)


def votes_on(replies: Sequence[Reply], winners: Collection[str], *, blind: bool) -> list[Vote]:
    """The replies with those ids beat each of the others, and tie among themselves. With no winner, all are bad."""
    votes = []
    for a, b in combinations(sorted(replies, key=lambda reply: reply.id not in winners), 2):
        outcome: Outcome = "tie" if b.id in winners else "a" if a.id in winners else "both-bad"
        if a.id in winners or not winners:  # the vote says nothing of two losers
            is_blind = blind and not (names_itself(a) or names_itself(b))
            votes.append(Vote(a.prompt_id, a.id, b.id, outcome, is_blind, now()))
    return votes


def winners_of(votes: Iterable[Vote]) -> set[str]:
    """The ids of the replies that were voted on, and were neither beaten nor called bad."""
    voted, lost = set[str](), set[str]()
    for vote in votes:
        voted.update((vote.a, vote.b))
        lost.update({"a": [vote.b], "b": [vote.a], "tie": [], "both-bad": [vote.a, vote.b]}[vote.outcome])
    return voted - lost
