"""How long the present step of a running reply has taken, and how long it may still take."""

import re
from dataclasses import dataclass

from anyplay_sessions.wording import clock

_LONG_SECONDS = 2


@dataclass
class StepClock:
    """Follows a reply's activity. Its numbers may change, as in "3 MB of 40 MB", and it is still one step."""

    _step: str = ""
    _began: float = 0.0
    _first: tuple[float, float] | None = None  # a time, and the fraction that was done then
    _last: tuple[float, float] | None = None

    def follow(self, activity: str, fraction: float | None, now: float) -> None:
        step = re.sub(r"[\d.,]*\d( [kMG]B| bytes?)?", "", activity)
        fell_back = self._last is not None and fraction is not None and fraction < self._last[1]
        if step != self._step or fell_back:
            self._step, self._began, self._first, self._last = step, now, None, None
        if fraction is not None and (self._last is None or fraction > self._last[1]):
            self._first, self._last = self._first or (now, fraction), (now, fraction)

    def reading(self, now: float) -> str:
        """Nothing until the step has proved long."""
        if now - self._began < _LONG_SECONDS:
            return ""
        elapsed = clock(now - self._began)
        if not self._first or not self._last or self._last[0] - self._first[0] < 1:
            return elapsed
        (start, done_at_start), (latest, done) = self._first, self._last
        left = (1 - done) * (latest - start) / (done - done_at_start) - (now - latest)
        return f"{elapsed}, about {clock(left)} left" if left >= 1 else elapsed
