"""One entry for each turn that a run played, with its scores kept apart by judge."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from anyplay.scoring.instant import derived_scores
from anyplay_sessions.dialogue import Reply, Score, Turn
from anyplay_sessions.formats.samples import paths_of
from anyplay_sessions.labels import with_imug_place
from anyplay_sessions.metrics import applying, self_referenced
from anyplay_sessions.parts import is_bare
from anyplay_sessions.store.library import Library
from anyplay_sessions.store.turns import latest_scores
from anyplay_sessions.verdicts import Ruling, ruling_on


@dataclass(frozen=True)
class ReportEntry:
    """The reply of one run that counts in one turn."""

    number: int
    title: str
    labels: dict[str, Any]
    turn: Turn
    reply: Reply
    computed: dict[str, dict[str, Score]]  # by judge, which is empty where none is needed, then by metric
    overrides: dict[str, Score]
    ruling: Ruling | None

    def scores(self, judge: str) -> dict[str, Score]:
        """That judge's scores, with the user's overrides in their place."""
        unfair = self_referenced(self.turn.expectation, self.reply.run.model)
        own = {metric: score for metric, score in self.computed.get(judge, {}).items() if metric not in unfair}
        overrides = {metric: score for metric, score in self.overrides.items() if metric in own}
        return own | {score.metric: score for score in derived_scores(own | overrides)} | overrides

    def due(self, judge: str) -> Iterator[str]:
        """The metrics that the turn should have from that judge, or from none, had all gone well."""
        expectation = self.turn.expectation
        unfair = self_referenced(expectation, self.reply.run.model)
        # Once a judge has seen a reply, an optional score that it did not give had nothing to measure.
        is_unjudged = not self.computed.get(judge) and not is_bare(self.reply.parts)
        for metric in applying(expectation):
            # A formula is judged if its terms are, and only the judge that gave them has any value for it.
            is_theirs = metric.needs_judge(expectation) == bool(judge) or bool(metric.terms({}))
            is_there = metric.name in self.computed.get(judge, {})
            is_lacking = not metric.optional or (metric.ranks and is_unjudged)
            if metric.name not in unfair and (is_there or (is_theirs and is_lacking)):
                yield metric.name


def judge_labels(library: Library, session_ids: Sequence[str]) -> dict[tuple[str, str], str]:
    """By judge and method, a judge's last used first. A judge that has scored in several ways counts as several."""
    methods = library.methods(session_ids)
    uses = Counter(judge for judge, _ in methods)
    return {
        (judge, method): judge if uses[judge] == 1 else f"{judge} ({method or 'method not recorded'})"
        for judge, method in methods
    }


def entries(
    library: Library, session_ids: Sequence[str], labels: Mapping[tuple[str, str], str]
) -> Iterator[ReportEntry]:
    """Session by session, and turn by turn. Of several retries, the one that stands counts."""
    for session_id in session_ids:
        history, seen = library.score_history(session_id), set()
        for path in paths_of(library, session_id):
            turns = library.path(session_id, path.head_id)
            placed = with_imug_place(path.labels, turns)
            for number, turn in enumerate(turns, 1):
                for reply in () if turn.prompt.id in seen else turn.counted().values():
                    if reply.unreached:
                        continue
                    rows, version = history[reply.id], turn.expectation_version
                    by_judge = defaultdict[str, dict[str, Score]](dict)
                    for judge in dict.fromkeys(row.judge for row in rows):
                        for score in latest_scores([row for row in rows if row.judge == judge], version)[0].values():
                            by_judge[labels.get((judge, score.method), judge)][score.metric] = score
                    latest, overrides = latest_scores(rows, version)
                    _count_with_the_rules(by_judge, latest, turn, reply)
                    yield ReportEntry(
                        number,
                        path.name,
                        placed,
                        turn,
                        reply,
                        by_judge,
                        overrides,
                        ruling_on(turn, reply),
                    )
                seen.add(turn.prompt.id)


def _count_with_the_rules(
    by_judge: defaultdict[str, dict[str, Score]], latest: Mapping[str, Score], turn: Turn, reply: Reply
) -> None:
    """What a judge settled for a rule belongs in that rule's mean."""
    for metric in applying(turn.expectation):
        if (score := latest.get(metric.name)) and score.judge and metric.leaves_to_judge(turn, reply):
            for scores in by_judge.values():
                scores.pop(metric.name, None)
            by_judge[""][metric.name] = score
