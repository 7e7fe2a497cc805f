"""IMUG-Bench's score for a picture: each evaluation point is judged, and the metric is their mean."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from statistics import fmean
from typing import TYPE_CHECKING

from anyplay_sessions.dialogue import OVERRIDE, Expectation, Score
from anyplay_sessions.metrics import POINT, Metric, Rating, in_order, shown_value
from anyplay_sessions.wording import shorten

if TYPE_CHECKING:
    from anyplay.scoring.case import Case
    from anyplay.scoring.judges.base import Judge

_NO_IMAGE = "The reply has no image."


class EvaluationPoints(Metric):
    name, title, about = "points", "Points", "IMUG-Bench's image score: the mean of the evaluation points, over 5."
    full_name = "Evaluation points"
    needs, pass_mark = "points", 0.8
    rubrics = {
        "points": """
            The last image was made for `instruction`. `images` says what each image is. Give each of `points`, in
            order, a score for the last image. Check a point fact by fact: count, locate and compare before you
            score, and mind each negation. Use the earlier images only for points that concern them. Most scores
            lie from 2 to 4. 5: met with no visible fault. 4: plainly met, with blemishes. 3: the right idea, with
            evident errors. 2: traces of it, with large errors or lost continuity. 1: a barely recognisable attempt.
            0: unrelated, noise or flat colour.
        """,
    }

    def applies(self, expectation: Expectation) -> bool:
        return bool(expectation.points) and not expectation.grid  # as upstream, the detector replaces the judge

    def needs_judge(self, expectation: Expectation) -> bool:
        return True

    def judged_names(self, expectation: Expectation) -> Sequence[str]:
        return [f"{POINT}{number}" for number in range(1, len(expectation.points) + 1)]

    async def judge(self, case: "Case", judge: "Judge") -> Sequence[Rating]:
        expectation = case.turn.expectation
        if case.image:
            instruction = "" if expectation.points_alone else case.question
            ratings = await judge.points(instruction, case.image, case.linked(), expectation.points)
        else:
            ratings = [Rating(0.0, _NO_IMAGE) for _ in expectation.points]
        pairs = zip(expectation.points, ratings, strict=True)
        return [replace(rating, reason=f"“{point}” {rating.reason}") for point, rating in pairs]

    def terms(self, scores: Mapping[str, Score]) -> Sequence[str]:
        return [name for name in in_order(scores) if name.startswith(POINT)]

    def combine(self, *values: float) -> float:
        return fmean(values)

    def reason(self, score: Score, scores: Mapping[str, Score], expectation: Expectation) -> str:
        """Speaks of the weakest point."""
        names = self.judged_names(expectation)
        rated = [(scores[name], point) for name, point in zip(names, expectation.points, strict=True) if name in scores]
        if not rated:
            return super().reason(score, scores, expectation)
        weakest, point = min(rated, key=lambda pair: -1 if pair[0].value is None else pair[0].value)
        if weakest.value is None:
            return weakest.why_none
        if weakest.value >= (self.pass_mark or 0):
            return f"Meets “{point}”" if len(rated) == 1 else f"Meets all {len(rated)} points."
        why = weakest.explanation.removeprefix(f"“{point}”").strip()
        if why == _NO_IMAGE:
            return why
        whose = "Your " if weakest.scorer == OVERRIDE else ""
        return f"{whose}{shown_value(weakest.metric, weakest.value)} for “{shorten(point, 80)}” {why}".strip()
