"""A video in the transcript. PyAV decodes it, as Qt's player shows nothing for AV1 and cannot step."""

import asyncio
import threading
from collections import deque
from contextlib import closing
from itertools import islice
from pathlib import Path

from PySide6.QtCore import QSize
from PySide6.QtGui import QImage

from anyplay_sessions.parts import Media
from anyplay_widgets.common.background import Refresher
from anyplay_widgets.common.controls import STRETCH, Label, row, tool_button
from anyplay_widgets.common.view_context import ViewContext, to_qimage
from anyplay_widgets.viewers.card import INNER_WIDTH, Picture, fitted
from anyplay_widgets.viewers.player import PlayerCard

_BOX = QSize(INNER_WIDTH, 260)
_FRAMES_AHEAD = 6
_JUST_BEFORE = 0.004
_STRIP_LENGTH = 6


class _FrameBuffer:
    """Decodes a few frames ahead of the clock."""

    def __init__(self, path: Path, start: float, size: tuple[int, int]) -> None:
        self.frames: deque[tuple[float, QImage]] = deque()
        self.error: Exception | None = None
        self._stopping = threading.Event()
        threading.Thread(target=self._run, args=(path, start, size), name="video", daemon=True).start()

    def stop(self) -> None:
        self._stopping.set()

    def _run(self, path: Path, start: float, size: tuple[int, int]) -> None:
        from anyplay_sessions.media import video

        try:
            with closing(video.frames(path, start, size)) as frames:
                for frame in frames:
                    self.frames.append((frame.time, to_qimage(frame.picture)))
                    while len(self.frames) >= _FRAMES_AHEAD and not self._stopping.wait(0.005):
                        pass
                    if self._stopping.is_set():
                        return
        except Exception as error:
            self.error = error


def _still(path: Path, at: float, later: int, size: tuple[int, int]) -> tuple[float, QImage]:
    from anyplay_sessions.media import video

    with closing(video.frames(path, at, size)) as frames:
        frame = list(islice(frames, later + 1))[-1]
    return frame.time, to_qimage(frame.picture)


class VideoCard(PlayerCard):
    """A video player that also steps frame by frame."""

    def __init__(self, context: ViewContext, media: Media) -> None:
        super().__init__(context, media)
        self._feed: _FrameBuffer | None = None
        self._frame_time = self.position
        self._steps = 0
        self.picture = Picture(fitted(media.facts.width, media.facts.height, _BOX, 200), media.name)
        self.body.insertWidget(0, self.picture)
        self.controls.insertWidget(1, tool_button("back", "Previous frame", lambda: self.step(-1)))
        self.controls.insertWidget(2, tool_button("forward", "Next frame", lambda: self.step(1)))
        self._stills = Refresher(self, self._show_still, self.fail)
        self._stills.request()
        self.strip: list[Picture] = []
        if media.frames:
            self._add_strip()

    def play(self) -> None:
        super().play()
        if self.playing:
            self._feed = _FrameBuffer(self.context.files.path(self.media.file), self.position, self.picture.pixels())

    def pause(self) -> None:
        super().pause()
        if self._feed:
            self._feed.stop()
        self._feed = None

    def seek(self, seconds: float) -> None:
        super().seek(seconds)
        self._steps = 0
        if not self.playing:
            self._stills.request()

    def step(self, frames: int) -> None:
        self.pause()
        self._steps += frames
        self._stills.request()

    def advanced(self) -> None:
        feed = self._feed
        while feed and feed.frames and feed.frames[0][0] <= self.position:
            self._frame_time, image = feed.frames.popleft()
            self.picture.show_image(image)
        if feed and feed.error:
            self.pause()
            self.fail(feed.error)

    def sound_failed(self, error: str) -> None:
        self.problem.say(f"Playing without sound. {error}")

    async def _show_still(self) -> None:
        path, steps, self._steps = self.context.files.existing(self.media.file), self._steps, 0
        at = self._frame_time if steps else self.position
        if steps < 0:
            at -= _JUST_BEFORE + (-steps - 1) / self.media.facts.frame_rate
        time, image = await asyncio.to_thread(_still, path, max(0.0, at), max(0, steps), self.picture.pixels())
        if not self.playing:
            self._frame_time = time
            self.picture.show_image(image)
            if steps:
                self.move_to(time)

    def _add_strip(self) -> None:
        frames = self.media.frames
        shown = min(_STRIP_LENGTH, len(frames))
        numbers = [round(index * (len(frames) - 1) / max(1, shown - 1)) for index in range(shown)]
        size = fitted(self.media.facts.width, self.media.facts.height, QSize(INNER_WIDTH // shown - 4, 64), 64)
        self.strip = [Picture(size, f"Frame {number + 1}") for number in numbers]
        self.body.addLayout(row(*self.strip, STRETCH, spacing=4))
        note = f"The model gave {len(frames)} frames, joined here at two a second."
        self.body.addWidget(Label(note, "muted", scale=0.85, wrap=True))

        async def load() -> None:
            for picture, number in zip(self.strip, numbers, strict=True):
                picture.show_image(await self.context.image(frames[number], picture.pixels()))

        Refresher(self, load, self.fail).request()
