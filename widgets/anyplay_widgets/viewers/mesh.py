"""A mesh or point cloud in the transcript. Its pictures come from the render child."""

from dataclasses import replace
from typing import TYPE_CHECKING

from PySide6.QtCore import QPointF, QSize, Qt
from PySide6.QtGui import QKeyEvent, QMouseEvent, QWheelEvent

from anyplay_sessions.media.renderer import View
from anyplay_sessions.parts import Media
from anyplay_widgets.common import theme
from anyplay_widgets.common.background import Refresher
from anyplay_widgets.common.controls import STRETCH, ElidedLabel, frame, row, tool_button
from anyplay_widgets.common.view_context import ViewContext, to_qimage
from anyplay_widgets.viewers.card import INNER_WIDTH, MediaCard, Picture

if TYPE_CHECKING:
    from PIL import Image

_ZOOM_STEP = 1.2
_DEGREES_A_PIXEL = 0.5
_ARROWS = {Qt.Key.Key_Left: (15, 0), Qt.Key.Key_Right: (-15, 0), Qt.Key.Key_Up: (0, -15), Qt.Key.Key_Down: (0, 15)}


class _Viewport(Picture):
    def __init__(self, card: "MeshCard") -> None:
        super().__init__(QSize(INNER_WIDTH, 260), f"{card.media.name}. The arrow keys turn it, plus and minus zoom")
        self.waiting_text = "Drawing…"
        self.held_at: QPointF | None = None
        self._card = card
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setCursor(Qt.CursorShape.OpenHandCursor)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self.held_at = event.position() if event.button() == Qt.MouseButton.LeftButton else None

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if self.held_at is not None:
            moved, self.held_at = (event.position() - self.held_at) * _DEGREES_A_PIXEL, event.position()
            self._card.orbit(-moved.x(), moved.y())

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        self.held_at = None
        self._card.look(self._card.view)

    def wheelEvent(self, event: QWheelEvent) -> None:
        if self.hasFocus():
            self._card.zoom(_ZOOM_STEP ** (event.angleDelta().y() / 120))
        else:
            event.ignore()  # until the mesh is clicked, the wheel scrolls the transcript

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if turn := _ARROWS.get(Qt.Key(event.key())):
            self._card.orbit(*turn)
        elif event.text() in ("+", "=", "-"):
            self._card.zoom(1 / _ZOOM_STEP if event.text() == "-" else _ZOOM_STEP)
        else:
            event.ignore()


class MeshCard(MediaCard):
    """A 3D viewer that turns, zooms and shows the wireframe."""

    def __init__(self, context: ViewContext, media: Media) -> None:
        super().__init__(context, media)
        self.view: View = context.remembered.get(("view", media.file), View())
        self.picture = _Viewport(self)
        self._wireframe = tool_button(
            "3d", "Wireframe", lambda: self.look(replace(self.view, wireframe=not self.view.wireframe))
        )
        self._wireframe.setCheckable(True)
        self._wireframe.setEnabled(bool(media.facts.triangles))
        tools = row(
            ElidedLabel("Drag to turn", "muted", scale=0.85),
            STRETCH,
            tool_button("minus", "Zoom out", lambda: self.zoom(1 / _ZOOM_STEP)),
            tool_button("add", "Zoom in", lambda: self.zoom(_ZOOM_STEP)),
            self._wireframe,
            tool_button("retry", "Reset the view", lambda: self.look(View())),
            spacing=2,
        )
        self._tools = frame("", tools)
        self.body.addWidget(self.picture)
        self.body.addWidget(self._tools)
        self._drawer = Refresher(self, self._draw, self.fail)
        self.look(self.view)

    def look(self, view: View) -> None:
        self.view = self.context.remembered["view", self.media.file] = view
        self._wireframe.setChecked(view.wireframe)
        self._drawer.request()

    def orbit(self, around: float, above: float) -> None:
        view = self.view
        self.look(replace(view, azimuth=view.azimuth + around, elevation=max(-89, min(89, view.elevation + above))))

    def zoom(self, factor: float) -> None:
        self.look(replace(self.view, zoom=max(0.3, min(50, self.view.zoom * factor))))

    def fail(self, error: Exception) -> None:
        self.picture.hide()
        self._tools.hide()
        super().fail(error)

    async def _draw(self) -> None:
        context, media, view, ground = self.context, self.media, self.view, theme.current().raised
        width, height = self.picture.pixels()

        async def smooth() -> "Image.Image":
            return (await context.renderer.draw(media, view, (2 * width, 2 * height), ground)).reduce(2)

        if self.picture.held_at is None:
            image = await context.cached((media.file, media.companions, view, width, ground), smooth)
        else:
            image = to_qimage(await context.renderer.draw(media, view, (width, height), ground))
        self.picture.show_image(image)
