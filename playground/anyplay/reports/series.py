"""One run's values of one score, kept small, and what is computed from them."""

from array import array

import numpy as np
from numpy.typing import NDArray

from anyplay.reports.report import Curve, Figures
from anyplay.reports.uncertainty import bootstrap_tail

MIN_SESSIONS = 10  # fewer say too little of how sessions vary, so they get no interval
_RESAMPLES = 2000
_RESAMPLED_UP_TO = 200  # sessions; with more, the normal approximation is as good
Z_95 = 1.96
Table = NDArray[np.float64]  # rows of turn, session, the turn's number and the value


class Series:
    """The values, packed as floats."""

    def __init__(self) -> None:
        self._cells = array("d")
        self.marks: set[str] = set()

    def add(self, turn: int, session: int, number: int, value: float) -> None:
        self._cells.extend((turn, session, number, value))

    @property
    def table(self) -> Table:
        return np.asarray(self._cells).reshape(-1, 4)


def described(table: Table, lowest: float = 0) -> Figures:
    """`lowest` is the least that a value can be: -1 for differences."""
    mean = round(float(table[:, 3].mean()), 4) if len(table) else None
    return Figures(mean, _interval(table, lowest), len(table))


def with_zeros(total: float, count: int, zeros: int, places: int) -> float | None:
    """The mean of `count` values that add up to `total`, and of so many zeros."""
    return round(total / (count + zeros), places) if count + zeros else None


def by_turn(table: Table, lowest: float = 0) -> Curve:
    return {str(int(number)): described(table[table[:, 2] == number], lowest) for number in np.unique(table[:, 2])}


def paired(first: Table, second: Table) -> tuple[Table, Table, Table]:
    """Both on the turns that they share, and the first less the second."""
    _, ours, theirs = np.intersect1d(first[:, 0], second[:, 0], return_indices=True)
    difference = first[ours]
    difference[:, 3] -= second[theirs, 3]
    return first[ours], second[theirs], difference


def _interval(table: Table, lowest: float) -> list[float] | None:
    """95 %, from resampling whole sessions, as the turns of one are not independent."""
    _, groups, sizes = np.unique(table[:, 1], return_inverse=True, return_counts=True)
    if len(sizes) < MIN_SESSIONS:
        return None
    sums, mean = np.bincount(groups, table[:, 3]), table[:, 3].mean()
    if np.allclose(sums, mean * sizes):  # resampling would claim certainty, yet a share of sessions may be unlike these
        unseen = 1 - 0.025 ** (1 / len(sizes))
        ends = mean + unseen * (np.array([lowest, 1]) - mean)
    elif len(sizes) > _RESAMPLED_UP_TO:
        reach = Z_95 * np.sqrt(((sums - mean * sizes) ** 2).sum()) / sizes.sum()
        ends = np.array([mean - reach, mean + reach])
    else:
        picks = np.random.default_rng(0).integers(len(sums), size=(_RESAMPLES, len(sums)))
        tail = bootstrap_tail(len(sizes))
        ends = np.quantile(sums[picks].sum(axis=1) / sizes[picks].sum(axis=1), [tail, 1 - tail])
    return [round(float(end), 4) for end in ends]
