"""A picture at any size, alone or wiped against an earlier one."""

from collections.abc import Awaitable, Callable, Sequence

from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QImage, QKeyEvent, QPainter, QPen, QResizeEvent, QTransform, QWheelEvent
from PySide6.QtWidgets import QComboBox, QGraphicsScene, QGraphicsView, QSlider, QWidget

from anyplay_sessions.parts import Media
from anyplay_widgets.common import theme
from anyplay_widgets.common.background import Refresher
from anyplay_widgets.common.controls import STRETCH, Dialog, Label, Problem, frame, push_button, row, tool_button
from anyplay_widgets.common.view_context import ViewContext

LARGEST = (8192, 8192)
_STEP = 1.25


class _Canvas(QGraphicsView):
    def __init__(self) -> None:
        super().__init__()
        self.after, self.before = QImage(), QImage()
        self.split = 0.5
        self._fitting = True
        self.setScene(QGraphicsScene(self))
        self.setAccessibleName("Picture. Plus and minus zoom, the arrow keys move")
        self.setDragMode(QGraphicsView.DragMode.ScrollHandDrag)
        self.setTransformationAnchor(QGraphicsView.ViewportAnchor.AnchorUnderMouse)
        self.setViewportUpdateMode(QGraphicsView.ViewportUpdateMode.FullViewportUpdate)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)

    def fit(self) -> None:
        self._fitting = True
        self.setSceneRect(QRectF(self.after.rect()))
        if not self.after.isNull():
            self.fitInView(self.sceneRect(), Qt.AspectRatioMode.KeepAspectRatio)

    def zoom_to(self, scale: float) -> None:
        self._fitting = False
        scale = min(64.0, max(0.02, scale))
        self.setTransform(QTransform.fromScale(scale, scale))

    def zoom_by(self, factor: float) -> None:
        self.zoom_to(self.transform().m11() * factor)

    def resizeEvent(self, event: QResizeEvent) -> None:
        if self._fitting:
            self.fit()

    def wheelEvent(self, event: QWheelEvent) -> None:
        self.zoom_by(_STEP ** (event.angleDelta().y() / 120))

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.text() in ("+", "=", "-"):
            self.zoom_by(1 / _STEP if event.text() == "-" else _STEP)
        else:
            super().keyPressEvent(event)

    def drawBackground(self, painter: QPainter, rect: QRectF) -> None:  # type: ignore[override]
        whole, ground = self.sceneRect(), QColor(theme.current().raised)
        painter.fillRect(rect.adjusted(-1, -1, 1, 1), ground)
        # Close up, single pixels matter more than smoothness.
        painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform, self.transform().m11() < 4)
        painter.drawImage(whole, self.after)
        if self.before.isNull():
            return
        edge = whole.width() * self.split
        place = QRectF(QPointF(), self.before.size().toSizeF().scaled(whole.size(), Qt.AspectRatioMode.KeepAspectRatio))
        place.moveCenter(whole.center())
        painter.save()
        painter.setClipRect(QRectF(0, 0, edge, whole.height()))
        painter.fillRect(whole, ground)
        painter.drawImage(place, self.before)
        painter.restore()
        pen = QPen(self.palette().accent(), 2)
        pen.setCosmetic(True)
        painter.setPen(pen)
        painter.drawLine(QPointF(edge, 0), QPointF(edge, whole.height()))


class ZoomDialog(Dialog):
    """The dialog that enlarges an image or a page."""

    def __init__(
        self,
        near: QWidget,
        context: ViewContext,
        title: str,
        load: Callable[[], Awaitable[QImage]],
        earlier: Sequence[tuple[str, Media]] = (),
    ) -> None:
        super().__init__(near, title)
        self._context, self._load, self._earlier = context, load, earlier
        self.canvas = canvas = _Canvas()
        self.choice = QComboBox()
        self.choice.setAccessibleName("Earlier image to compare with")
        self.choice.addItems(["Compare with…", *(label for label, _ in earlier)])
        self.slider = QSlider(Qt.Orientation.Horizontal)
        self.slider.setRange(0, 100)
        self.slider.setValue(50)
        self.slider.setAccessibleName("Divider between before and after")
        self.slider.valueChanged.connect(self._wipe)
        self._wiper = frame("", row(Label("Before", "muted"), self.slider, Label("After", "muted")))
        problem = Problem()
        tools = row(
            tool_button("minus", "Zoom out", lambda: canvas.zoom_by(1 / _STEP)),
            tool_button("add", "Zoom in", lambda: canvas.zoom_by(_STEP)),
            push_button("Fit", canvas.fit),
            push_button("Actual size", lambda: canvas.zoom_to(1 / self.devicePixelRatio())),
            STRETCH,
            self.choice,
        )
        self.fill(tools, canvas, self._wiper, problem)
        self.choice.setVisible(bool(earlier))
        self._wiper.hide()
        self.resize(near.window().size() * 0.88)
        canvas.setFocus()
        loader = Refresher(self, self._refresh, lambda error: problem.say(str(error)))
        self.choice.currentIndexChanged.connect(lambda: loader.request())
        loader.request()

    async def _refresh(self) -> None:
        if self.canvas.after.isNull():
            self.canvas.after = await self._load()
            self.canvas.fit()
        index = self.choice.currentIndex()
        self.canvas.before = await self._context.image(self._earlier[index - 1][1].file, LARGEST) if index else QImage()
        self._wiper.setVisible(index > 0)
        self.canvas.viewport().update()

    def _wipe(self, percent: int) -> None:
        self.canvas.split = percent / 100
        self.canvas.viewport().update()
