"""The one verdict on a reply, from the scores that its expectation calls for."""

from collections.abc import Mapping
from dataclasses import dataclass
from enum import StrEnum

from anyplay_sessions.dialogue import OVERRIDE, Reply, Score, Status, Turn
from anyplay_sessions.metrics import USER_VERDICT, Metric, applying, self_referenced, title


class Verdict(StrEnum):
    PASS = "pass"
    FAIL = "fail"
    UNSURE = "unsure"
    PENDING = "pending"

    @property
    def label(self) -> str:
        return "Cannot tell" if self is Verdict.UNSURE else self.capitalize()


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
    if score := scores.get(metric.name):
        terms = [scores[name] for name in metric.terms(scores) if name in scores]
        weakest = score if score.scorer == OVERRIDE else min(terms, key=lambda term: term.value or 0, default=score)
        value, reason = score.value, weakest.why_none or weakest.explanation
        if weakest.scorer == OVERRIDE:
            reason = f"Your {title(weakest.metric)} score. {reason}".strip()
    elif rating := metric.compute(turn, reply):  # the reply is older than the metric
        value, reason = rating.value, rating.reason
    else:
        value, reason = None, f"{title(metric.name)} needs a judge."
    if value is None:
        is_awaited = reply.id in turn.awaiting and (score is None or score.judge)
        return Ruling(Verdict.PENDING) if is_awaited else Ruling(Verdict.UNSURE, reason)
    return Ruling(Verdict.PASS if value >= (metric.pass_mark or 0) else Verdict.FAIL, reason)
