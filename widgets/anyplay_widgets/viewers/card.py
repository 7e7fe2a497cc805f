"""The frame around an attachment: its name, its facts, and its menu."""

from PySide6.QtCore import QPoint, QSize, Qt
from PySide6.QtGui import QContextMenuEvent, QImage, QMouseEvent, QPainter, QPaintEvent
from PySide6.QtWidgets import QApplication, QFrame, QLabel, QMenu, QSizePolicy, QStyle, QWidget

from anyplay_sessions.errors import AnyplayError
from anyplay_sessions.parts import Media, Part, modality_of, summary
from anyplay_widgets.common.controls import ElidedLabel, Problem, column, passing_menu, row
from anyplay_widgets.common.icons import icon
from anyplay_widgets.common.part_actions import add_part_actions, drag_part
from anyplay_widgets.common.popups import menu_button
from anyplay_widgets.common.view_context import ViewContext

INNER_WIDTH = 420
_PADDING = 8
_FRAME = 2 * _PADDING + 2


class PartCard(QFrame):
    """The base of every viewer: a header with a menu, a body, and dragging the part out."""

    def __init__(self, context: ViewContext, part: Part, title: str, *facts: str) -> None:
        super().__init__()
        self.context, self.part = context, part
        self._pressed_at: QPoint | None = None
        self.setObjectName("card")
        self.setAccessibleName(f"{modality_of(part).label}: {title}")
        sign = QLabel()
        sign.setPixmap(icon(modality_of(part)).pixmap(QSize(16, 16), self.devicePixelRatio()))
        details = [ElidedLabel(line, "muted", scale=0.85) for line in facts if line]
        self._more = menu_button("more", "Save, copy or reuse", self._add_actions)
        self.header = row(sign, spacing=4)
        self.header.addSpacing(4)
        self.header.addLayout(column(ElidedLabel(title), *details, spacing=0), 1)
        self.header.addWidget(self._more)
        self.problem = Problem()
        self.body = column()
        layout = column(self.header, self.body, self.problem, margins=(_PADDING, _PADDING))
        layout.setStretch(1, 1)
        self.setLayout(layout)

    def add_tool(self, button: QWidget) -> None:
        self.header.insertWidget(self.header.count() - 1, button)

    def fail(self, error: Exception) -> None:
        self.problem.say(str(error) if isinstance(error, AnyplayError) else f"This file cannot be shown: {error}")

    def contextMenuEvent(self, event: QContextMenuEvent) -> None:
        self._add_actions(menu := passing_menu(self.window()))
        menu.popup(event.globalPos())

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self._pressed_at = event.position().toPoint() if event.button() == Qt.MouseButton.LeftButton else None

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        start, end = self._pressed_at, event.position().toPoint()
        if start is not None and (end - start).manhattanLength() >= QApplication.startDragDistance():
            self._pressed_at = None
            drag_part(self.context, self.part, self)

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        start, self._pressed_at = self._pressed_at, None
        if start is not None and self.body.geometry().contains(start):
            self.activate()

    def activate(self) -> None:
        """What a click on the content does."""

    def _add_actions(self, menu: QMenu) -> None:
        add_part_actions(menu, self.context, self.part, self)


class MediaCard(PartCard):
    """A card for a stored file, headed by its name and measurements."""

    def __init__(self, context: ViewContext, media: Media, width: int = INNER_WIDTH) -> None:
        super().__init__(context, media, media.name, summary(media), media.made_by and f"Made by {media.made_by}")
        self.media = media
        self.setMaximumWidth(width + _FRAME)


def fitted(width: int, height: int, box: QSize, smallest: int = 96) -> QSize:
    """A picture's size on screen: its own, unless that is too large for the box or too small to see."""
    size = QSize(max(1, width), max(1, height))
    if max(width, height) < smallest:
        return size.scaled(smallest, smallest, Qt.AspectRatioMode.KeepAspectRatio).expandedTo(QSize(1, 1))
    return size.scaled(size.boundedTo(box), Qt.AspectRatioMode.KeepAspectRatio).expandedTo(QSize(1, 1))


class Picture(QWidget):
    """Shows an image. It has its size before its pixels arrive, so that nothing jumps."""

    def __init__(self, size: QSize, name: str) -> None:
        super().__init__()
        self.image = QImage()
        self.waiting_text = ""
        self._size = size
        self.setAccessibleName(name)
        self.setFixedHeight(size.height())
        self.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Fixed)

    def sizeHint(self) -> QSize:
        return self._size

    def pixels(self) -> tuple[int, int]:
        """What it takes to be sharp on this screen."""
        size = self._size * self.devicePixelRatio()
        return size.width(), size.height()

    def show_image(self, image: QImage) -> None:
        self.image = image
        self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            if self.image.isNull():
                painter.setPen(self.palette().placeholderText().color())
                painter.drawText(self.rect(), Qt.AlignmentFlag.AlignCenter, self.waiting_text)
            else:
                size = self.image.size().scaled(self._size.boundedTo(self.size()), Qt.AspectRatioMode.KeepAspectRatio)
                painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform)
                centred = QStyle.alignedRect(self.layoutDirection(), Qt.AlignmentFlag.AlignCenter, size, self.rect())
                painter.drawImage(centred, self.image)
            draw_focus(self, painter)


def draw_focus(widget: QWidget, painter: QPainter) -> None:
    if widget.hasFocus():
        painter.setPen(widget.palette().accent().color())
        painter.setBrush(Qt.BrushStyle.NoBrush)
        painter.drawRect(widget.rect().adjusted(0, 0, -1, -1))
