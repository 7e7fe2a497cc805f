"""Records a sound for the prompt."""

import asyncio
import math
from pathlib import Path

from PySide6.QtCore import QTimer, Signal
from PySide6.QtWidgets import QComboBox, QProgressBar, QWidget

from anyplay_sessions.dialogue import new_id
from anyplay_sessions.wording import clock
from anyplay_widgets.common.background import Refresher
from anyplay_widgets.common.controls import STRETCH, Dialog, Label, Problem, row
from anyplay_widgets.common.sound_devices import Microphone

_METER_DECIBELS = 60


class RecorderDialog(Dialog):
    """Records from the moment that it opens."""

    recorded = Signal(object, str)  # the file, and "speech", "music" or ""

    def __init__(self, near: QWidget, scratch: Path) -> None:
        super().__init__(near, "Record", "Stop and Attach")
        self._folder = scratch / new_id()
        self.microphone = Microphone()
        self.destroyed.connect(self.microphone.stop)  # a dialog that goes with its window is never `done`
        self._state = Label("Opening the microphone…", bold=True)
        self.meter = QProgressBar(textVisible=False, maximum=_METER_DECIBELS, value=0)
        self.meter.setFixedHeight(10)
        self.meter.setAccessibleName("Input level")
        self.kind = QComboBox()
        self.kind.setAccessibleName("What the recording is")
        for label, kind in (("Speech", "speech"), ("Music", "music"), ("Other sound", "")):
            self.kind.addItem(label, kind)
        self.problem = Problem()
        self.fill(row(self._state, STRETCH, self.kind), self.meter, self.problem, STRETCH)
        self.setMinimumWidth(380)
        self.accept_button.setEnabled(False)
        self._saver = Refresher(self, self._save, lambda e: self.problem.say(f"The recording could not be saved: {e}"))
        timer = QTimer(self, interval=40)
        timer.timeout.connect(self._show_state)
        timer.start()

    def accept(self) -> None:
        self._saver.request()

    def done(self, result: int) -> None:
        self.microphone.stop()
        super().done(result)

    def _show_state(self) -> None:
        microphone = self.microphone
        level = microphone.level if microphone.active else 0.0
        self.meter.setValue(max(0, round(_METER_DECIBELS + 20 * math.log10(max(level, 1e-6)))))
        self.accept_button.setEnabled(bool(microphone.blocks))
        if microphone.blocks or not microphone.active:
            self._state.setText(f"{'Recording' if microphone.active else 'Recorded'} {clock(microphone.seconds)}")
        if microphone.error:
            self.problem.say(microphone.error)

    async def _save(self) -> None:
        microphone, path = self.microphone, self._folder / "recording.wav"

        def write() -> None:
            from anyplay_sessions.media import sound

            microphone.stop()
            microphone.join()
            path.parent.mkdir(exist_ok=True)
            sound.write_wav(path, microphone.blocks, microphone.rate, 1)

        await asyncio.to_thread(write)
        self.recorded.emit(path, self.kind.currentData())
        super().accept()
