"""SC by entailment: how much of the reference follows from the reply."""

import re
from collections.abc import Awaitable, Callable, Sequence

from anyplay_adapters.readers.excerpts import pieces, sentences, words
from anyplay_sessions.dialogue import ScoreItem
from anyplay_sessions.metrics import Rating
from anyplay_sessions.wording import count, shorten

Entail = Callable[[Sequence[tuple[str, str]]], Awaitable[list[list[float]]]]

_SHORT_ANSWER_WORDS = 8
_CLAIM_CHARACTERS = 300
_PASSAGE_CHARACTERS = 500
_PASSAGES_A_CLAIM = 3
_SURE = 0.8


def _plain(text: str) -> str:
    return " ".join(text.lower().split()).strip(" .")


def claims_in(text: str) -> list[str]:
    return [
        claim.strip()
        for sentence in sentences(text)
        for claim in pieces(sentence, _CLAIM_CHARACTERS)
        if re.search(r"\w", claim)
    ]


def _passages(text: str) -> list[str]:
    """Runs of whole sentences that cover the text. Each repeats the sentence before it, for its pronouns."""
    passages, run = [], list[str]()
    for sentence in claims_in(text):
        if run and sum(map(len, run)) + len(sentence) > _PASSAGE_CHARACTERS:
            passages.append(" ".join(run))
            run = run[-1:] if len(run) > 1 else []
        run.append(sentence)
    return [*passages, " ".join(run)]


async def correctness(entail: Entail, question: str, claims: Sequence[str], response: str) -> Rating:
    if not response.strip():
        return Rating(0.0, "The reply is empty.")
    passages = _passages(response)
    short = len(claims) == 1 and len(claims[0].split()) <= _SHORT_ANSWER_WORDS and len(claims[0]) < 80
    # A bare answer such as "1912" states something only together with its question.
    opening = f"{' '.join(question[-300:].split()).rstrip('?')}? " if short and question.strip() else ""
    items = []
    for claim in claims:
        nearest = sorted(passages, key=lambda passage: -len(words(passage) & words(f"{opening} {claim}")))
        support = float(_plain(claim) in map(_plain, [*claims_in(response), response]))
        for passage in nearest[:_PASSAGES_A_CLAIM]:
            if support < _SURE:
                support = max(support, (await entail([(opening + passage, opening + claim)]))[0][0])
        if short and support < _SURE and len(passages) == 1:  # "Lincoln" will do for "Abraham Lincoln"
            support = max(support, (await entail([(opening + claim, opening + passages[0])]))[0][0])
        items.append(ScoreItem(shorten(claim, 120), round(support, 4)))
    weights = [len(claim) ** 0.5 for claim in claims]
    value = sum(weight * (item.value or 0) for weight, item in zip(weights, items, strict=True)) / sum(weights)
    supported = sum((item.value or 0) >= 0.5 for item in items)
    return Rating(
        value, f"The reply supports {supported} of the reference's {count(len(claims), 'claim')}.", tuple(items)
    )
