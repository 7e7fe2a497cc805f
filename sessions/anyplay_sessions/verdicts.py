"""The one verdict on a reply, from the scores that its expectation calls for."""

from collections.abc import Mapping
from dataclasses import dataclass
from enum import StrEnum

from anyplay_sessions.dialogue import CANNOT_TELL, OVERRIDE, Reply, Score, Status, Turn
from anyplay_sessions.metrics import USER_VERDICT, Metric, applying, full_name, self_referenced, shown_value


class Verdict(StrEnum):
    PASS = "pass"
    FAIL = "fail"
    UNSURE = "unsure"
    PENDING = "pending"

    @property
    def label(self) -> str:
        return "Cannot tell" if self is Verdict.UNSURE else self.capitalize()

    @property
    def symbol(self) -> str:
        return {Verdict.PASS: "✓", Verdict.FAIL: "✗", Verdict.UNSURE: "?", Verdict.PENDING: "…"}[self]


@dataclass(frozen=True)
class Ruling:
    """A verdict, and its reason in a line."""

    verdict: Verdict
    reason: str = ""


def deciding(turn: Turn, reply: Reply) -> list[Metric]:
    """The metrics that the reply must pass."""
    unfair = self_referenced(turn.expectation, reply.run.model)
    return [metric for metric in applying(turn.expectation) if metric.pass_mark and metric.name not in unfair]


def ruling_on(turn: Turn, reply: Reply, scores: Mapping[str, Score] | None = None) -> Ruling | None:
    """None where nothing is expected or the reply is not complete. `scores` default to the reply's current ones."""
    scores = turn.scores.get(reply.id, {}) if scores is None else scores
    if reply.status is not Status.COMPLETE:
        return None
    if own := scores.get(USER_VERDICT):
        return Ruling(Verdict.PASS if own.value else Verdict.FAIL, own.explanation or "Your rating.")
    rulings = [_by(metric, turn, reply, scores) for metric in deciding(turn, reply)]
    gravity = (Verdict.FAIL, Verdict.PENDING, Verdict.UNSURE, Verdict.PASS)
    return min(reversed(rulings), key=lambda ruling: gravity.index(ruling.verdict), default=None)


def _by(metric: Metric, turn: Turn, reply: Reply, scores: Mapping[str, Score]) -> Ruling:
    name = full_name(metric.name).lower()
    if score := scores.get(metric.name):
        value, reason = score.value, metric.reason(score, scores, turn.expectation)
        if score.scorer == OVERRIDE:
            reason = f"You gave it {shown_value(metric.name, value)} for {name}. {score.explanation}".strip()
    elif rating := metric.compute(turn, reply):  # the reply is older than the metric
        value, reason = rating.value, rating.reason
    else:
        value = None
        reason = f"No judge has scored its {name}." if metric.needs_judge(turn.expectation) else "It was not scored."
    if value is None:
        is_awaited = reply.id in turn.awaiting and (score is None or _may_change(score, metric, turn, reply))
        return Ruling(Verdict.PENDING) if is_awaited else Ruling(Verdict.UNSURE, reason)
    return Ruling(Verdict.PASS if value >= (metric.pass_mark or 0) else Verdict.FAIL, reason)


def _may_change(score: Score, metric: Metric, turn: Turn, reply: Reply) -> bool:
    """Whether a score without a value may yet get one: its judge failed, or has not been asked."""
    return CANNOT_TELL not in score.marks if score.judge else metric.leaves_to_judge(turn, reply)
