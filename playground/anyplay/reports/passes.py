"""Pass rates from the replies' verdicts, and which run leads."""

from collections import Counter, defaultdict
from collections.abc import Mapping
from itertools import combinations

import numpy as np

from anyplay.reports.entries import ReportEntry
from anyplay.reports.report import HeadToHead, Lead, Passes, PassRate
from anyplay.reports.series import MIN_SESSIONS, Series, Table, described, paired
from anyplay.reports.uncertainty import chance_of_gap, share_interval
from anyplay_sessions.dialogue import Expectation, Status
from anyplay_sessions.metrics import USER_VERDICT
from anyplay_sessions.parts import Modality
from anyplay_sessions.verdicts import Verdict, deciding

NO_DOMAIN = "Unlabelled"
_PLACES = 8  # with four, a table would round 15 of 19 twice, to 79.0
_LOST = (Status.FAILED, Status.UNSUPPORTED)
_DECIDED = (Verdict.PASS, Verdict.FAIL)


class _Tally:
    """The outcomes of some turns."""

    def __init__(self) -> None:
        self.outcomes = Counter[Verdict | Status]()
        self.passed, self.decided = Counter[int](), Counter[int]()  # by session

    def add(self, outcome: Verdict | Status, session: int) -> None:
        self.outcomes[outcome] += 1
        if outcome in _DECIDED:
            self.decided[session] += 1
            self.passed[session] += outcome is Verdict.PASS

    def result(self) -> PassRate:
        outcomes, passed, scored = self.outcomes, self.passed.total(), self.decided.total()
        attempted, interval = scored + sum(outcomes[status] for status in _LOST), None
        if len(self.decided) >= MIN_SESSIONS:
            sums, sizes = np.array([(self.passed[key], size) for key, size in self.decided.items()], float).T
            interval = share_interval(sums, sizes)
        return PassRate(
            mean=round(passed / scored, _PLACES) if scored else None,
            interval=interval,
            scored=scored,
            passed=passed,
            total=outcomes.total(),
            unsure=outcomes[Verdict.UNSURE],
            pending=outcomes[Verdict.PENDING],
            failed=outcomes[Status.FAILED],
            unsupported=outcomes[Status.UNSUPPORTED],
            mean_with_failures=round(passed / attempted, _PLACES) if attempted else None,
        )


class PassTotals:
    """Adds up one run's verdicts."""

    def __init__(self) -> None:
        self._overall = _Tally()
        self._by_turn = defaultdict[int, _Tally](_Tally)
        self._by_domain = defaultdict[str, _Tally](_Tally)
        self._by_modality = defaultdict[Modality, _Tally](_Tally)
        self.series = Series()  # 1 for a pass; 0 for a fail, and for a turn that failed or was unsupported

    def add(self, entry: ReportEntry, turn: int, session: int) -> None:
        ruling = entry.ruling
        if not ruling and not deciding(entry.turn, entry.reply):
            return
        outcome = ruling.verdict if ruling else entry.reply.status
        tallies = [self._overall, self._by_turn[entry.number], self._by_domain[domain_of(entry.labels)]]
        for tally in (*tallies, *(self._by_modality[each] for each in _modalities(entry.turn.expectation))):
            tally.add(outcome, session)
        if outcome in (*_DECIDED, *_LOST):
            self.series.add(turn, session, entry.number, outcome is Verdict.PASS)

    def result(self) -> Passes:
        return Passes(
            self._overall.result(),
            {str(number): self._by_turn[number].result() for number in sorted(self._by_turn)},
            {domain: self._by_domain[domain].result() for domain in sorted(self._by_domain)},
            {each.value: self._by_modality[each].result() for each in Modality if each in self._by_modality},
        )


def domain_of(labels: Mapping[str, object]) -> str:
    """IMUG-Bench's, else UniM's."""
    domains = (labels.get(name) for name in ("imug_domain", "unim_domain"))
    return next((str(domain) for domain in domains if domain and domain != NO_DOMAIN), NO_DOMAIN)


def _modalities(expectation: Expectation) -> list[Modality]:
    """What the turn asks for. Text counts only where nothing else is wanted."""
    if wanted := expectation.wanted_counts():
        return list(wanted)
    is_picture = (expectation.points or expectation.grid) and not expectation.answer
    return [Modality.IMAGE if is_picture else Modality.TEXT]


def pass_pairs(totals: Mapping[str, PassTotals]) -> list[HeadToHead]:
    """Every two runs, on the turns where both have an outcome."""
    rows = []
    for a, b in combinations(totals, 2):
        ours, theirs, gap = paired(totals[a].series.table, totals[b].series.table)
        if len(gap):
            means = (described(ours).mean, described(theirs).mean)
            rows.append(HeadToHead(USER_VERDICT, None, [], a, b, *means, described(gap, lowest=-1)))
    return rows


def lead(totals: Mapping[str, PassTotals], pairs: list[HeadToHead]) -> Lead | None:
    """The run that loses to the fewest others on shared turns, against the one that does best against it."""
    margins = defaultdict[str, dict[str, float]](dict)
    for pair in pairs:
        margin = pair.difference.mean or 0.0
        margins[pair.a][pair.b], margins[pair.b][pair.a] = margin, -margin
    if not margins:
        return None

    def standing(run_id: str) -> tuple[int, float]:
        own = margins[run_id].values()
        return -sum(margin < 0 for margin in own), sum(own)

    first = max((key for key in totals if key in margins), key=standing)
    second = min(margins[first], key=margins[first].__getitem__)
    ours, theirs, gap = paired(totals[first].series.table, totals[second].series.table)
    by_session = _sums_by_session(gap)
    return Lead(
        run=first,
        rival=second,
        turns=len(gap),
        sessions=len(by_session),
        passed=int(ours[:, 3].sum()),
        rival_passed=int(theirs[:, 3].sum()),
        p=chance_of_gap(by_session) if len(by_session) >= MIN_SESSIONS else None,
        not_compared=[key for key in totals if key != first and key not in margins[first]],
    )


def _sums_by_session(table: Table) -> list[int]:
    _, sessions = np.unique(table[:, 1], return_inverse=True)
    return [round(total) for total in np.bincount(sessions, table[:, 3])]
