"""Intervals and tests that take the session as their unit, since the turns of one are not independent."""

import math
from collections.abc import Sequence
from statistics import NormalDist

import numpy as np
from numpy.typing import NDArray

Values = NDArray[np.float64]


def _t_95(sessions: int) -> float:
    from scipy.special import stdtrit  # slow to import

    return float(stdtrit(sessions - 1, 0.975))


def bootstrap_tail(sessions: int) -> float:
    """The share of resamples to cut off at each end. With 2.5 %, an interval from few sessions would be too narrow."""
    return NormalDist().cdf(-_t_95(sessions) * math.sqrt(sessions / (sessions - 1)))


def _variance(influence_by_session: Values) -> float:
    sessions = len(influence_by_session)
    return float((influence_by_session**2).sum() * sessions / (sessions - 1))


def share_interval(passed: Values, sizes: Values) -> list[float]:
    """Wilson's 95 % interval from each session's counts, on the number of independent turns that they are worth."""
    turns = float(sizes.sum())
    share = float(passed.sum()) / turns
    variance = _variance((passed - share * sizes) / turns)
    # Where all turns end alike, nothing shows how far those of a session hang together, so each session counts once.
    worth = len(sizes) if share in (0, 1) else min(turns, share * (1 - share) / max(variance, 1e-12))
    pull = _t_95(len(sizes)) ** 2 / worth
    middle, reach = share + pull / 2, math.sqrt(pull * share * (1 - share) + pull**2 / 4)
    return [abs(round((middle + side * reach) / (1 + pull), 4)) for side in (-1, 1)]


def chance_of_gap(gaps: Sequence[int]) -> float:
    """The exact two-sided p-value of the sum of the sessions' gaps, if each could as well have had the other sign."""
    chances = np.ones(1)  # of each sum of the gaps that point upwards
    for size in (abs(gap) for gap in gaps if gap):
        chances = (np.pad(chances, (0, size)) + np.pad(chances, (size, 0))) / 2
    sums = 2 * np.arange(len(chances)) - (len(chances) - 1)
    return min(1.0, float(chances[abs(sums) >= abs(sum(gaps))].sum()))


def corrected_share(judged: Values, rated: Values, sessions: Values, runs: Values) -> tuple[float, list[float]]:
    """The user's pass rate by PPI++, with its 95 % interval.

    Each reply has the judge's value, the user's 0 or 1 if it was drawn at random (else NaN), its session and its run.
    Replies are drawn run by run, so each run's ratings stand for that run's share of the replies.
    """
    drawn = ~np.isnan(rated)
    trust = _trust(judged, rated, drawn)
    estimate, heaviest, influence = 0.0, 0.0, np.zeros(len(judged))
    usual_error = (rated - trust * judged)[drawn].mean()
    for run in np.unique(runs):
        sample, rest, share = (runs == run) & drawn, (runs == run) & ~drawn, (runs == run).mean()
        errors = rated[sample] - trust * judged[sample]
        others = trust * judged[rest if rest.any() else sample]
        estimate += share * (errors.mean() + others.mean())
        influence[sample] = share * (errors - usual_error) / len(errors)
        if rest.any():
            influence[rest] = share * (others - others.mean()) / len(others)
        heaviest = max(heaviest, share / len(errors))
    _, groups = np.unique(sessions, return_inverse=True)
    # A small sample can miss a rare disagreement altogether, so two more are allowed for.
    variance = _variance(np.bincount(groups, influence).astype(float)) + 2 * heaviest**2
    reach = _t_95(len(np.unique(sessions[drawn]))) * math.sqrt(variance)
    mean, *ends = np.clip([estimate, estimate - reach, estimate + reach], 0, 1).round(4).tolist()
    return mean, ends


def _trust(judged: Values, rated: Values, drawn: NDArray[np.bool_]) -> float:
    """PPI++'s lambda: the weight of the judge, from 0 to 1, that makes the interval narrowest."""
    if drawn.all() or not (spread := judged.var(ddof=1)):
        return 0.0
    together = np.cov(rated[drawn], judged[drawn])[0, 1]
    return float(np.clip(together / ((1 + drawn.sum() / (~drawn).sum()) * spread), 0, 1))
