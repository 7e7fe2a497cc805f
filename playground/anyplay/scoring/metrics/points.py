"""IMUG-Bench's score for a picture: each evaluation point is judged, and the metric is their mean."""

from collections.abc import Mapping, Sequence
from statistics import fmean
from typing import TYPE_CHECKING

from anyplay_sessions.dialogue import Expectation, Score
from anyplay_sessions.metrics import POINT, Metric, Rating, in_order

if TYPE_CHECKING:
    from anyplay.scoring.case import Case
    from anyplay.scoring.judges.base import Judge


class EvaluationPoints(Metric):
    name, title, about = "points", "Points", "IMUG-Bench's image score: the mean of the evaluation points, over 5."
    needs, pass_mark = "points", 0.8
    rubrics = {
        "points": """
            The last image was made for `instruction`. `images` says what each image is. Give each of `points`, in
            order, a score for the last image. Use the earlier images only for points that concern them. Most scores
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
            ratings = [Rating(0.0, "The reply has no image.") for _ in expectation.points]
        pairs = zip(expectation.points, ratings, strict=True)
        return [Rating(rating.value, f"“{point}” {rating.reason}") for point, rating in pairs]

    def terms(self, scores: Mapping[str, Score]) -> Sequence[str]:
        return [name for name in in_order(scores) if name.startswith(POINT)]

    def combine(self, *values: float) -> float:
        return fmean(values)
