"""Intervals and tests that take the session as their unit, since the turns of one are not independent."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

Values = NDArray[np.float64]


def _t_95(sessions: int) -> float:
    from scipy.special import stdtrit  # slow to import

    return float(stdtrit(sessions - 1, 0.975))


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


def corrected_share(judged: Values, rated: Values, sessions: Values) -> tuple[float, list[float]]:
    """The user's pass rate by PPI++, with its 95 % interval.

    Each reply has the judge's value, its session, and the user's 0 or 1 if it was drawn at random, else NaN.
    """
    drawn = ~np.isnan(rated)
    truth, guess, rest = rated[drawn], judged[drawn], judged[~drawn]
    weight, influence = 0.0, np.zeros(len(judged))
    if len(rest) and (spread := judged.var(ddof=1)):
        weight = float(np.clip(np.cov(truth, guess)[0, 1] / ((1 + len(truth) / len(rest)) * spread), 0, 1))
        influence[~drawn] = weight * (rest - rest.mean()) / len(rest)
    errors = truth - weight * guess
    influence[drawn] = (errors - errors.mean()) / len(truth)
    estimate = float(np.clip(errors.mean() + (weight * rest.mean() if weight else 0), 0, 1))
    _, groups = np.unique(sessions, return_inverse=True)
    # A small sample can miss a rare disagreement altogether, so two more are allowed for, as Agresti and Coull do.
    variance = _variance(np.bincount(groups, influence).astype(float)) + 2 / len(truth) ** 2
    reach = _t_95(len(np.unique(sessions[drawn]))) * math.sqrt(variance)
    return round(estimate, 4), [round(max(0, estimate - reach), 4), round(min(1, estimate + reach), 4)]
