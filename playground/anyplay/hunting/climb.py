"""The search on one task: which level to try next, and what the trials so far show."""

from collections import Counter
from enum import StrEnum
from itertools import count

import msgspec

from anyplay.hunting.task import LEVELS

FAILS_TO_BREAK = 3  # the first, and two more on fresh seeds
MARGIN_TO_CLIMB = 2
MARGIN_TO_HOLD = 4  # for the level that is reported; a guesser among four options reaches it once in 200 times
_COST_OF_A_FAIL = 2
_UNDECIDED_TO_GIVE_UP = 4


class Result(StrEnum):
    """How one dialogue's last turn came out."""

    PASS = "pass"
    FAIL = "fail"
    UNSURE = "unsure"  # the reply named no option
    NO_REPLY = "no reply"


class State(StrEnum):
    """Where a search stands."""

    BREAKS = "breaks"
    HOLDS = "holds"  # at the hardest level
    UNDECIDED = "undecided"  # at some level, too many trials gave no verdict
    UNFINISHED = "unfinished"
    UNSUPPORTED = "unsupported"


class Climb(msgspec.Struct):
    """One run's trials of one task. It is stored after each, and alone decides what comes next."""

    results: dict[int, dict[int, Result]] = {}  # by level, then by the dialogue's number
    unsupported: str = ""  # why the model cannot play the task
    error: str = ""  # of the last turn that got no reply
    kept: list[str] = []  # the sessions that went into the library

    def counts(self, level: int) -> Counter[Result]:
        return Counter(self.results.get(level, {}).values())

    def next_number(self, level: int) -> int:
        return next(number for number in count(1) if number not in self.results.get(level, ()))

    def forget_errors(self) -> None:
        for level, own in self.results.items():
            self.results[level] = {number: result for number, result in own.items() if result is not Result.NO_REPLY}

    @property
    def ceiling(self) -> int | None:
        """The lowest level that has broken or cannot be decided."""
        return next((level for level in LEVELS if self._is_broken(level) or self._is_undecided(level)), None)

    @property
    def breaks_at(self) -> int | None:
        return level if (level := self.ceiling) and self._is_broken(level) else None

    @property
    def holds_at(self) -> int | None:
        """The highest level passed so far. It is confirmed once the search has ended."""
        return max((level for level in self._open_levels if self._margin(level) >= MARGIN_TO_CLIMB), default=None)

    @property
    def next_level(self) -> int | None:
        """None once the search has ended."""
        levels = self._open_levels
        for level in () if self.unsupported else levels:
            if self._margin(level) < (MARGIN_TO_HOLD if level == levels[-1] else MARGIN_TO_CLIMB):
                return level
        return None

    @property
    def state(self) -> State:
        if self.unsupported:
            return State.UNSUPPORTED
        if self.next_level:
            return State.UNFINISHED
        if not self.ceiling:
            return State.HOLDS
        return State.BREAKS if self.breaks_at else State.UNDECIDED

    @property
    def _open_levels(self) -> range:
        return range(LEVELS.start, self.ceiling or LEVELS.stop)

    def _margin(self, level: int) -> int:
        counts = self.counts(level)
        return counts[Result.PASS] - _COST_OF_A_FAIL * counts[Result.FAIL]

    def _is_broken(self, level: int) -> bool:
        return self.counts(level)[Result.FAIL] >= FAILS_TO_BREAK

    def _is_undecided(self, level: int) -> bool:
        counts = self.counts(level)
        return counts[Result.UNSURE] + counts[Result.NO_REPLY] >= _UNDECIDED_TO_GIVE_UP
