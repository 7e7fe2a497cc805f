"""What the viewers of one window share, and what must outlast a viewer that scrolls away."""

import asyncio
from collections import OrderedDict
from collections.abc import Awaitable, Callable, Hashable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from PySide6.QtCore import QObject, Signal
from PySide6.QtGui import QImage

from anyplay_sessions.parts import Media
from anyplay_sessions.store.files import MediaFiles

if TYPE_CHECKING:
    from PIL import Image

    from anyplay_sessions.media.renderer import MeshRenderer

_CACHE_BYTES = 48_000_000


def to_qimage(picture: "Image.Image") -> QImage:
    image = QImage(picture.tobytes(), picture.width, picture.height, 3 * picture.width, QImage.Format.Format_RGB888)
    return image.convertToFormat(QImage.Format.Format_RGB32)


class ViewContext(QObject):
    """The library's files, a cache of decoded pictures, the 3D renderer, and signals from viewers to the window."""

    reuse_requested = Signal(object)  # a part, for the composer
    announced = Signal(str)
    playback_started = Signal(object)  # by this viewer; all others pause
    scoring_moved = Signal()  # so `verdicts_ahead` may have changed

    def __init__(self, files: MediaFiles, scratch: Path, parent: QObject) -> None:
        super().__init__(parent)
        self.files = files
        self.scratch = scratch
        self.remembered: dict[Hashable, Any] = {}  # pages, cameras, positions and waveforms
        self.images_before: Callable[[Media], list[tuple[str, Media]]] = lambda image: []
        self.verdicts_ahead: Callable[[str], int] = lambda reply_id: 0
        self.options_in: Callable[[str], dict[str, str]] = lambda question: {}  # as the scorer reads them
        self._pictures: OrderedDict[Hashable, QImage] = OrderedDict()
        self._renderer: MeshRenderer | None = None

    @property
    def renderer(self) -> "MeshRenderer":
        from anyplay_sessions.media.renderer import MeshRenderer

        self._renderer = self._renderer or MeshRenderer(self.files)
        return self._renderer

    async def close(self) -> None:
        if self._renderer:
            await self._renderer.close()

    async def cached(self, key: Hashable, make: Callable[[], Awaitable["Image.Image"]]) -> QImage:
        image = self._pictures.pop(key) if key in self._pictures else to_qimage(await make())
        self._pictures[key] = image
        while sum(kept.sizeInBytes() for kept in self._pictures.values()) > _CACHE_BYTES:
            self._pictures.popitem(last=False)
        return image

    async def image(self, file: str, within: tuple[int, int]) -> QImage:
        def decode() -> "Image.Image":
            from anyplay_sessions.media import images

            return images.upright(self.files.existing(file), within)

        return await self.cached((file, within), lambda: asyncio.to_thread(decode))
