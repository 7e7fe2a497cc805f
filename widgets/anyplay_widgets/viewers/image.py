"""An image in the transcript."""

from PySide6.QtCore import QEvent, QSize, Qt

from anyplay_sessions.parts import Media
from anyplay_widgets.common.background import Refresher
from anyplay_widgets.common.controls import tool_button
from anyplay_widgets.common.view_context import ViewContext
from anyplay_widgets.viewers.card import INNER_WIDTH, MediaCard, Picture, fitted
from anyplay_widgets.viewers.zoom import LARGEST, ZoomDialog

_BOX = QSize(INNER_WIDTH, 240)
_NARROWEST = 250


class ImageCard(MediaCard):
    """A thumbnail that opens the zoom dialog."""

    def __init__(self, context: ViewContext, media: Media) -> None:
        size = fitted(media.facts.width, media.facts.height, _BOX)
        super().__init__(context, media, max(size.width(), _NARROWEST))
        self.picture = Picture(size, media.name)
        self.body.setAlignment(Qt.AlignmentFlag.AlignTop)
        self.picture.setCursor(Qt.CursorShape.PointingHandCursor)
        self.body.addWidget(self.picture)
        self.add_tool(tool_button("enlarge", "Zoom and compare", self.activate))
        self._loader = Refresher(self, self._load, self.fail)
        self._loader.request()

    def activate(self) -> None:
        context, media = self.context, self.media
        earlier = context.images_before(media)
        ZoomDialog(self, context, media.name, lambda: context.image(media.file, LARGEST), earlier).open()

    def event(self, event: QEvent) -> bool:
        if event.type() == QEvent.Type.DevicePixelRatioChange:
            self._loader.request()
        return super().event(event)

    def fail(self, error: Exception) -> None:
        self.picture.hide()
        super().fail(error)

    async def _load(self) -> None:
        self.picture.show_image(await self.context.image(self.media.file, self.picture.pixels()))
