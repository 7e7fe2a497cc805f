"""A clock for a long job."""

import time

from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QProgressBar

from anyplay_sessions.wording import clock
from anyplay_widgets.common.controls import Label

_LEAST_STEPS = 2


class JobClock(Label):
    """Shows how long a job has run and, once its bar has moved a few steps, about how long is left."""

    def __init__(self, bar: QProgressBar) -> None:
        super().__init__(tone="muted", scale=0.9)
        self.setAccessibleName("Time")
        self._bar = bar
        self._began = 0.0
        self._first: tuple[float, int] | None = None  # when the bar was first seen to have moved, and its value
        self._timer = QTimer(self, interval=500)
        self._timer.timeout.connect(lambda: self.tick(time.monotonic() - self._began))
        bar.destroyed.connect(self._timer.stop)  # a clock in the status bar can outlast its dialog

    def start(self) -> None:
        self._began, self._first = time.monotonic(), None
        self._timer.start()
        self.tick(0)

    def stop(self) -> None:
        self._timer.stop()
        self.hide()

    def tick(self, elapsed: float) -> None:
        """The pace is taken from the first step on, as loading and skipped work come before it."""
        done, total, left = self._bar.value(), self._bar.maximum(), ""
        if not 0 < done < total:
            self._first = None
        elif self._first is None or done < self._first[1]:
            self._first = (elapsed, done)
        elif (steps := done - self._first[1]) >= _LEAST_STEPS:
            left = f" · about {clock(max(1, (elapsed - self._first[0]) / steps * (total - done)))} left"
        self.say(clock(elapsed) + left)
