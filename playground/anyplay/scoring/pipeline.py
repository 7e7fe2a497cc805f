"""Scores one reply with the metrics that take time: first those that are measured, then those that are judged."""

from collections.abc import AsyncIterator, Awaitable, Sequence

from msgspec.structs import replace

from anyplay.scoring.case import Case
from anyplay.scoring.judges.base import Judge
from anyplay.scoring.storing import failure, stored
from anyplay_sessions.dialogue import OWN_JUDGE, OWN_REFERENCE, Score
from anyplay_sessions.metrics import Metric, Rating, self_referenced


async def slow_scores(case: Case, judge: Judge | None, metrics: Sequence[Metric]) -> AsyncIterator[list[Score]]:
    """Metric by metric, as each is ready."""
    expectation = case.turn.expectation
    for metric in metrics:
        if scores := await _attempt(case, [metric.name], metric.measure(case), None):
            yield scores
    for metric in metrics:
        if judge and (metric.needs_judge(expectation) or metric.leaves_to_judge(case.turn, case.reply)):
            yield await _attempt(case, metric.judged_names(expectation), metric.judge(case, judge), judge)


async def _attempt(
    case: Case, names: Sequence[str], work: Awaitable[Rating | Sequence[Rating] | None], judge: Judge | None
) -> list[Score]:
    scorer = "judge/1" if judge else "signal/1"
    try:
        if (found := await work) is None:
            return []
        ratings = [found] if isinstance(found, Rating) else found
        scores = [stored(name, rating, scorer, case.turn) for name, rating in zip(names, ratings, strict=True)]
    except Exception as error:  # a stored file can fail in any decoder's own way
        scores = [failure(name, error, scorer, case.turn) for name in names]
    return [_marked(score, case, judge) for score in scores]


def _marked(score: Score, case: Case, judge: Judge | None) -> Score:
    """With its judge, and with what limits trust in it."""
    run, marks = case.reply.run, list(score.marks)
    if score.metric in self_referenced(case.turn.expectation, run.model):
        marks.append(OWN_REFERENCE)
    if judge and score.value is not None:
        marks += judge.marks(score.metric.rstrip("0123456789"))
        authors = {run.model, *run.revision.split()}  # a composite's revision names its members
        if authors & set(judge.members(score.metric)):
            marks.append(OWN_JUDGE)
    return replace(score, judge=judge.name if judge else "", method=judge.method if judge else "", marks=tuple(marks))
