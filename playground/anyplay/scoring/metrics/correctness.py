"""UniM's semantic correctness, alone and weighted by quality."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from anyplay_sessions.dialogue import Score
from anyplay_sessions.metrics import SC_PASS_MARK, Metric, Rating

if TYPE_CHECKING:
    from anyplay.scoring.case import Case
    from anyplay.scoring.judges.base import Judge


class SemanticCorrectness(Metric):
    name, title, about = "sc", "SC", "Semantic correctness: the reply means what the reference means."
    full_name = "Semantic correctness"
    needs, pass_mark = "reference", SC_PASS_MARK
    rubrics = {
        "sc": """
            Rate how far `response` means the same as `reference`, as an answer to `question`. Only meaning counts:
            other words, another order, rounding, other units and other valid examples are all fine, and a list is
            open unless the reference closes it. Judge what the response finally commits to: rival guesses, an answer
            that it takes back and an echo of the question earn nothing.
            Media appear as captions in angle brackets. 5: everything that the
            reference requires is there. 4: small gaps, and the same conclusion. 3: about half of it. 2: little of
            it, and a mostly wrong conclusion. 1: unrelated, opposed or empty.
        """,
    }

    async def judge(self, case: "Case", judge: "Judge") -> Rating:
        if not case.parts:
            return Rating(0.0, "The reply is empty.")
        return await judge.correctness(case.question, case.turn.expectation.reference, case.parts)


class SemanticQuality(Metric):
    name, title, about = "sqcs", "SQCS", "SC × (0.7 + 0.3 × GQ)."
    full_name = "Semantic-quality coupled score"
    needs, relative, optional = "reference", True, True

    def terms(self, scores: Mapping[str, Score]) -> Sequence[str]:
        return ["sc", "gq"]

    def combine(self, *values: float) -> float:
        return sqcs(*values)


def sqcs(sc: float, gq: float) -> float:
    return sc * (0.7 + 0.3 * gq)
