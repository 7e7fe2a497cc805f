"""SC for a long reference: how many of its claims follow from the reply."""

import re
from collections.abc import Sequence

from anyplay.scoring.models import ENTAILMENT
from anyplay_adapters.readers.excerpts import pieces, sentences, words
from anyplay_adapters.runtime.calls import ModelCaller
from anyplay_sessions.dialogue import ScoreItem
from anyplay_sessions.metrics import Rating
from anyplay_sessions.wording import count, shorten

_CLAIM_CHARACTERS = 300
_PASSAGE_CHARACTERS = 500
_PASSAGES_A_CLAIM = 3
_SURE = 0.8


def claims_in(text: str) -> list[str]:
    return [
        claim.strip()
        for sentence in sentences(text)
        for claim in pieces(sentence, _CLAIM_CHARACTERS)
        if re.search(r"\w", claim)
    ]


def _passages(said: Sequence[str]) -> list[str]:
    """Runs of whole sentences that cover the text. Each repeats the sentence before it, for its pronouns."""
    passages, run = [], list[str]()
    for sentence in said:
        if run and sum(map(len, run)) + len(sentence) > _PASSAGE_CHARACTERS:
            passages.append(" ".join(run))
            run = run[-1:] if len(run) > 1 else []
        run.append(sentence)
    return [*passages, " ".join(run)]


async def correctness(models: ModelCaller, claims: Sequence[str], response: str) -> Rating:
    said = claims_in(response)
    passages, items = _passages(said), []
    for claim in claims:
        own, support = words(claim), float(claim in said)
        for passage in sorted(passages, key=lambda passage: -len(words(passage) & own))[:_PASSAGES_A_CLAIM]:
            if support < _SURE:
                support = max(support, (await models.entail(ENTAILMENT, [(passage, claim)]))[0][0])
        # The reply's last word on the matter counts, so a later sentence can take a claim back.
        rivals = [each for each in said if each not in claims and len(words(each) & own) > len(own) / 2]
        is_last = bool(rivals) and (claim not in said or said.index(rivals[-1]) > said.index(claim))
        if support >= 0.5 and is_last and (await models.entail(ENTAILMENT, [(rivals[-1], claim)]))[0][1] > 0.95:
            items.append(ScoreItem(shorten(claim, 120), 0.0, f"It also says “{shorten(rivals[-1], 120)}”"))
        else:
            items.append(ScoreItem(shorten(claim, 120), round(support, 4)))
    weights = [len(claim) ** 0.5 for claim in claims]
    value = sum(weight * (item.value or 0) for weight, item in zip(weights, items, strict=True)) / sum(weights)
    supported = sum((item.value or 0) >= 0.5 for item in items)
    reason = f"The reply supports {supported} of the reference's {count(len(claims), 'claim')}."
    return Rating(value, reason, tuple(items))
