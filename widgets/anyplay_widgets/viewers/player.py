"""What sound and video share: a clock, a play button and a bar to seek with."""

import time

from PySide6.QtCore import QRectF, Qt, QTimer
from PySide6.QtGui import QColor, QHideEvent, QMouseEvent, QPainter, QPaintEvent, QWheelEvent
from PySide6.QtWidgets import QSizePolicy, QSlider

from anyplay_sessions.errors import AnyplayError
from anyplay_sessions.parts import Media
from anyplay_sessions.wording import clock
from anyplay_widgets.common import theme
from anyplay_widgets.common.controls import Label, row, tool_button
from anyplay_widgets.common.icons import icon
from anyplay_widgets.common.sound_devices import Speaker
from anyplay_widgets.common.view_context import ViewContext
from anyplay_widgets.viewers.card import MediaCard, draw_focus

_TICK_MS = 15


class SeekBar(QSlider):
    """A slider over the position in milliseconds. With `peaks` it is a waveform."""

    def __init__(self, seconds: float) -> None:
        super().__init__(Qt.Orientation.Horizontal)
        self.peaks: list[float] = []
        self.setAccessibleName("Position")
        self.setRange(0, max(1, round(seconds * 1000)))
        self.setSingleStep(min(5000, max(1, self.maximum() // 20)))
        self.setPageStep(self.maximum() // 5)
        self.setCursor(Qt.CursorShape.PointingHandCursor)
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Fixed)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self.setValue(round(event.position().x() / self.width() * self.maximum()))

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if event.buttons():
            self.mousePressEvent(event)

    def wheelEvent(self, event: QWheelEvent) -> None:
        event.ignore()  # the wheel scrolls the transcript

    def paintEvent(self, event: QPaintEvent) -> None:
        colours, middle = theme.current(), self.height() / 2
        played = self.width() * self.value() / self.maximum()
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            if self.peaks:
                step, loudest = self.width() / len(self.peaks), max(0.05, *self.peaks)
                for index, peak in enumerate(self.peaks):
                    half = max(0.5, peak / loudest * (middle - 2))
                    colour = colours.accent if index * step < played else colours.muted
                    painter.fillRect(QRectF(index * step, middle - half, step * 0.6, 2 * half), QColor(colour))
            else:
                painter.fillRect(QRectF(0, middle - 2, self.width(), 4), QColor(colours.line))
                painter.fillRect(QRectF(0, middle - 2, played, 4), QColor(colours.accent))
            painter.fillRect(QRectF(min(played, self.width() - 2), 1, 2, self.height() - 2), QColor(colours.accent))
            draw_focus(self, painter)


class PlayerCard(MediaCard):
    """The base of the sound and video players. It plays the sound and keeps the position."""

    def __init__(self, context: ViewContext, media: Media) -> None:
        super().__init__(context, media)
        self.position: float = context.remembered.get(("position", media.file), 0.0)
        self._speaker: Speaker | None = None
        self._start = self._began = 0.0
        self._timer = QTimer(self, interval=_TICK_MS, timerType=Qt.TimerType.PreciseTimer)
        self._timer.timeout.connect(self._tick)
        self.play_button = tool_button("play", "Play", self.activate)
        self.bar = SeekBar(media.facts.seconds)
        self.bar.valueChanged.connect(lambda milliseconds: self.seek(milliseconds / 1000))
        self._time = Label(tone="muted", scale=0.85)
        self.controls = row(self.play_button, self.bar, self._time)
        self.body.addLayout(self.controls)
        context.playback_started.connect(self._pause_for_other)
        self.move_to(self.position)

    @property
    def playing(self) -> bool:
        return self._timer.isActive()

    def activate(self) -> None:
        if self.playing:
            self.pause()
        else:
            self.play()

    def play(self) -> None:
        try:
            path = self.context.files.existing(self.media.file)
        except AnyplayError as error:
            self.fail(error)
            return
        self.problem.say("")
        self.context.playback_started.emit(self)
        self.move_to(0.0 if self.position >= self.media.facts.seconds - 0.05 else self.position)
        self._start, self._began = self.position, time.monotonic()
        self._speaker = Speaker(path, self._start) if self.media.facts.channels else None
        self._timer.start()
        self._name_button("pause", "Pause")

    def pause(self) -> None:
        if self._speaker:
            self._speaker.stop()
        self._speaker = None
        self._timer.stop()
        self._name_button("play", "Play")

    def seek(self, seconds: float) -> None:
        resume = self.playing and seconds < self.media.facts.seconds - 0.05
        self.pause()
        self.move_to(seconds)
        if resume:
            self.play()

    def move_to(self, seconds: float) -> None:
        total = self.media.facts.seconds
        self.position = self.context.remembered["position", self.media.file] = min(seconds, total)
        self.bar.blockSignals(True)
        self.bar.setValue(round(self.position * 1000))
        self.bar.blockSignals(False)
        text = f"{self.position:.2f} / {total:.2f} s" if total < 60 else f"{clock(self.position)} / {clock(total)}"
        self._time.setText(text)

    def advanced(self) -> None:
        """Called on each tick of playback."""

    def sound_failed(self, error: str) -> None:
        self.pause()
        self.problem.say(error)

    def hideEvent(self, event: QHideEvent) -> None:
        self.pause()

    def _pause_for_other(self, player: object) -> None:
        if player is not self and self.playing:
            self.pause()

    def _name_button(self, picture: str, name: str) -> None:
        self.play_button.setIcon(icon(picture))
        self.play_button.setAccessibleName(name)
        self.play_button.setToolTip(name)

    def _tick(self) -> None:
        speaker = self._speaker
        if speaker and speaker.error:
            self._speaker = None
            self.sound_failed(speaker.error)
            return
        if speaker and (speaker.began or speaker.active):
            self._began = speaker.began or time.monotonic()  # the clock waits for the sound to start
        self.move_to(self._start + max(0.0, time.monotonic() - self._began))
        self.advanced()
        if self.position >= self.media.facts.seconds and not (speaker and speaker.active):
            self.pause()
