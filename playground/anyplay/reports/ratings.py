"""Bradley-Terry ratings from votes, on Elo's scale."""

import math
from collections.abc import Sequence

import numpy as np

from anyplay.reports.report import VoteRating
from anyplay.reports.series import Z_95
from anyplay_sessions.dialogue import Vote

_MIDDLE, _SCALE = 1000, 400 / math.log(10)
_PRIOR_SPREAD = 350 / _SCALE  # keeps a run that has never lost from rising without end
_SHARE = {"a": 1.0, "b": 0.0, "tie": 0.5, "both-bad": 0.5}


def ratings(votes: Sequence[tuple[str, str, Vote]]) -> dict[str, VoteRating]:
    """By run id, from each vote with the runs of its two replies. Intervals come from the curvature at the best fit."""
    votes = [vote for vote in votes if vote[0] != vote[1]]
    if not (runs := sorted({run for a, b, _ in votes for run in (a, b)})):
        return {}
    sides = np.zeros((len(votes), len(runs)))
    for row, (a, b, _) in enumerate(votes):
        sides[row, [runs.index(a), runs.index(b)]] = 1, -1
    won, strength = np.array([_SHARE[vote.outcome] for *_, vote in votes]), np.zeros(len(runs))
    for _ in range(50):  # Newton's method
        chance = 1 / (1 + np.exp(-sides @ strength))
        curvature = sides.T @ (sides * (chance * (1 - chance))[:, None]) + np.eye(len(runs)) / _PRIOR_SPREAD**2
        strength += np.linalg.solve(curvature, sides.T @ (won - chance) - strength / _PRIOR_SPREAD**2).clip(-1, 1)
    centring = np.eye(len(runs)) - 1 / len(runs)
    reach = Z_95 * _SCALE * np.sqrt(np.diag(centring @ np.linalg.inv(curvature) @ centring))
    values, blind = _MIDDLE + _SCALE * centring @ strength, np.array([vote.blind for *_, vote in votes])
    return {
        run: VoteRating(
            round(values[at]),
            [round(values[at] - reach[at]), round(values[at] + reach[at])],
            int(np.count_nonzero(sides[:, at])),
            int(np.count_nonzero(sides[blind, at])),
        )
        for at, run in enumerate(runs)
    }
