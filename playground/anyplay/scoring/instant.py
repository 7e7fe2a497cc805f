"""The scores that take no time: those computed from the reply, and the formulas over other scores."""

from collections.abc import Mapping

from anyplay.scoring.storing import failure, stored
from anyplay_sessions.dialogue import OVERRIDE, Reply, Score, Status, Turn
from anyplay_sessions.metrics import all_metrics, applying, title
from anyplay_sessions.store.library import Library
from anyplay_sessions.wording import listed


def instant_scores(turn: Turn, reply: Reply) -> list[Score]:
    """Only a complete reply is scored: a crash or a Stop is not a wrong answer."""
    scores, known = [], turn.scores.get(reply.id, {})
    for metric in applying(turn.expectation) if reply.status is Status.COMPLETE else ():
        try:
            if metric.name in known and known[metric.name].judge and metric.leaves_to_judge(turn, reply):
                continue
            if rating := metric.compute(turn, reply):
                scores.append(stored(metric.name, rating, "rule/1", turn))
        except Exception as error:  # another package's metric must not cost the reply
            scores.append(failure(metric.name, error, "rule/1", turn))
    return scores


def derived_scores(scores: Mapping[str, Score]) -> list[Score]:
    """Only from terms of one judge and method. The user's overrides go with any."""
    found = []
    for metric in all_metrics().values():
        if not (names := metric.terms(scores)) or not scores.keys() >= set(names):
            continue
        terms = [scores[name] for name in names]
        judged = [term for term in terms if term.scorer != OVERRIDE]
        if len({(term.judge, term.method) for term in judged}) > 1:
            continue
        failed = [title(term.metric) for term in terms if term.value is None]
        value = None if failed else metric.combine(*(term.value or 0.0 for term in terms))
        found.append(
            Score(
                metric.name,
                value and round(value, 4),
                "formula/1",
                max((term.expectation_version for term in terms if term.expectation_version is not None), default=None),
                why_none=f"It needs {listed(failed)}." if failed else "",
                judge=(judged or terms)[0].judge,
                method=(judged or terms)[0].method,
                explanation="With your override." if len(judged) < len(terms) else "",
                marks=tuple(dict.fromkeys(mark for term in terms for mark in term.marks)),
            )
        )
    return found


def score_again(library: Library, prompt_id: str) -> None:
    """Stores those of a prompt's instant and derived scores that are new."""
    turn = library.turn(prompt_id)
    for reply in turn.replies:
        known = turn.scores[reply.id]
        scores = instant_scores(turn, reply) + derived_scores(known)
        library.add_scores(reply.id, [score for score in scores if score != known.get(score.metric)])
