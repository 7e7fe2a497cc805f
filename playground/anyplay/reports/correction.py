"""How far the judge's verdicts agree with the user's on randomly drawn replies, and the pass rate corrected by them."""

import math
from array import array
from collections import defaultdict
from collections.abc import Iterable

import numpy as np

from anyplay.reports.entries import ReportEntry
from anyplay.reports.report import Correction
from anyplay.reports.series import MIN_SESSIONS, Table
from anyplay.reports.uncertainty import corrected_share
from anyplay.scoring.instant import derived_scores
from anyplay_sessions.dialogue import OVERRIDE
from anyplay_sessions.metrics import SAMPLE_SIZE, SAMPLED, USER_VERDICT
from anyplay_sessions.verdicts import Verdict, ruling_on

_UNTOLD = 0.5
_VALUES = {Verdict.PASS: 1.0, Verdict.FAIL: 0.0}


class Corrections:
    """Collects the judge's verdict on every reply, with the user's where it was drawn at random."""

    def __init__(self) -> None:
        self._cells: dict[str, array[float]] = defaultdict(lambda: array("d"))  # by run: judged, rated, session, run
        self._numbers: dict[str, int] = {}

    def add(self, entry: ReportEntry, run_id: str, session: int) -> None:
        turn, reply = entry.turn, entry.reply
        scores = turn.scores[reply.id]
        own, ruling = scores.get(USER_VERDICT), entry.ruling
        if entry.overrides:  # the user's marks must not count as the judge's, not even through a formula
            scores = {name: each for name, each in scores.items() if each.scorer != OVERRIDE} | turn.originals[reply.id]
            scores |= {score.metric: score for score in derived_scores(scores)}
            ruling = ruling_on(turn, reply, scores)
        if ruling:
            rated = float(bool(own.value)) if own and SAMPLED in own.marks else math.nan
            run = self._numbers.setdefault(run_id, len(self._numbers))
            self._cells[run_id].extend((_VALUES.get(ruling.verdict, _UNTOLD), rated, session, run))

    def result(self, run_ids: Iterable[str]) -> list[Correction]:
        """A row for each run that has ratings, after one for all of those together."""
        tables = {key: np.asarray(self._cells[key]).reshape(-1, 4) for key in run_ids}
        rated = {key: table for key, table in tables.items() if not np.isnan(table[:, 1]).all()}
        together = [_row(None, np.concatenate(list(rated.values())))] if len(rated) > 1 else []
        return [*together, *(_row(key, table) for key, table in rated.items())]


def _row(run_id: str | None, table: Table) -> Correction:
    judged, rated, sessions, runs = table.T
    drawn, told = ~np.isnan(rated), judged != _UNTOLD
    compared, agreed = int((drawn & told).sum()), int((judged == rated).sum())
    ratings, spread = int(drawn.sum()), len(np.unique(sessions[drawn]))
    agreement = mean = interval = None
    if ratings >= SAMPLE_SIZE:
        agreement = round(agreed / compared, 4) if compared else None
        if spread >= MIN_SESSIONS:
            mean, interval = corrected_share(judged, rated, sessions, runs)
    judge_mean = round(float(judged[told].mean()), 4) if told.any() else None
    return Correction(run_id, ratings, spread, compared, agreed, agreement, judge_mean, mean, interval)
