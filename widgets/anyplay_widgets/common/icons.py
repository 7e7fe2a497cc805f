"""Line icons on a 24-unit grid, drawn in the theme's colours at any scale."""

from functools import cache

from PySide6.QtCore import QRect, QSize, Qt
from PySide6.QtGui import QIcon, QIconEngine, QImage, QPainter, QPixmap
from PySide6.QtSvg import QSvgRenderer

from anyplay_widgets.common import theme

_PATHS = {
    "3d": "M12 3l8 4.5v9L12 21l-8-4.5v-9zM4 7.5l8 4.5 8-4.5M12 12v9",
    "add": "M12 5v14M5 12h14",
    "app": "M6 3h12q3 0 3 3v9q0 3-3 3h-7l-5 4v-4q-3 0-3-3V6q0-3 3-3zM10 7l5.5 3.5L10 14z",
    "attach": "M17 8v8a5 5 0 0 1-10 0V6.5a3.3 3.3 0 0 1 6.6 0V16a1.6 1.6 0 0 1-3.2 0V8",
    "audio": "M4 10v4M8 7v10M12 4v16M16 8v8M20 11v2",
    "back": "M14.5 6l-6 6 6 6",
    "bin": "M4 7h16M9 7V4h6v3M6 7l1 13h10l1-13",
    "candidate": "M4 4h8l8 8-8 8-8-8zM8.5 8.5h.01",
    "chart": "M4 4v16h16M8 15l4-5 3 3 5-7",
    "close": "M6 6l12 12M18 6L6 18",
    "code": "M8 7l-5 5 5 5M16 7l5 5-5 5M13.5 5l-3 14",
    "columns": "M3 5h8v14H3zM14 5h7v14h-7z",
    "copy": "M9 9h11v11H9zM5 15H4V4h11v1",
    "document": "M6 3h8l5 5v13H6zM14 3v5h5M9.5 13h6M9.5 17h6",
    "down": "M6 9.5l6 6 6-6",
    "edit": "M4 20l1-4L16 5l3 3L8 19zM14 7l3 3",
    "enlarge": "M14 4h6v6M20 4l-6 6M10 20H4v-6M4 20l6-6",
    "expect": "M12 3a9 9 0 1 0 .01 0zM12 8a4 4 0 1 0 .01 0z",
    "export": "M12 15V4M8 8l4-4 4 4M5 14v6h14v-6",
    "filter": "M4 6h16l-6 7v6l-4-2v-4z",
    "forward": "M9.5 6l6 6-6 6",
    "image": "M3 5h18v14H3zM3 16l5-5 5 5 3-3 5 5M16 9h.01",
    "import": "M12 4v11M8 11l4 4 4-4M5 14v6h14v-6",
    "inspect": "M12 3a9 9 0 1 0 .01 0zM12 11v6M12 7.5h.01",
    "microphone": "M9 6a3 3 0 0 1 6 0v5a3 3 0 0 1-6 0zM6 11a6 6 0 0 0 12 0M12 17v4",
    "minus": "M5 12h14",
    "more": "M5 11.3a.7 .7 0 1 0 .01 0M12 11.3a.7 .7 0 1 0 .01 0M19 11.3a.7 .7 0 1 0 .01 0",
    "pause": "M8.5 5v14M15.5 5v14",
    "play": "M7 4.5l12 7.5-12 7.5z",
    "podium": "M3 20v-7h6M9 20V6h6v14M15 10h6v10H3",
    "probe": "M9 3h6M10 3v7l-5 10h14l-5-10V3M7.5 15h9",
    "retry": "M19.5 12a7.5 7.5 0 1 1-2.5-5.6M18 2.5v4.5h-4.5",
    "review": "M4 7l2 2 3.5-4M4 16l2 2 3.5-4M13 7.5h7M13 16.5h7",
    "roles": "M9 3h6v5H9zM3 16h6v5H3zM15 16h6v5h-6zM12 8v4M6 16v-4h12v4",
    "search": "M10.5 4a6.5 6.5 0 1 0 .01 0zM15.5 15.5l5 5",
    "settings": "M4 7h9M17 7h3M15 4.5v5M4 17h3M11 17h9M9 14.5v5",
    "sidebar": "M3 5h18v14H3zM9 5v14",
    "star": "M12 3.5l2.6 5.6 6 .8-4.4 4.2 1.1 6-5.3-2.9-5.3 2.9 1.1-6L3.4 9.9l6-.8z",
    "video": "M3 6h13v12H3zM16 10.5l5-3v9l-5-3",
    "text": "M5 6h14M5 12h14M5 18h8",
    "warning": "M12 4l9.5 16h-19zM12 10v4.5M12 17.2h.01",
}


def _draw(painter: QPainter, rect: QRect, name: str, colour: str) -> None:
    drawing = (
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 24 24"><path d="{_PATHS[name]}" fill="none" '
        f'stroke="{colour}" stroke-width="1.8" stroke-linecap="round" stroke-linejoin="round"/></svg>'
    )
    QSvgRenderer(drawing.encode()).render(painter, rect)


def blank_image(size: QSize, scale: float = 1.0) -> QImage:
    """A transparent image to paint on. `size` counts the screen's pixels, of which `scale` make one of Qt's."""
    image = QImage(size, QImage.Format.Format_ARGB32_Premultiplied)
    image.setDevicePixelRatio(scale)
    image.fill(Qt.GlobalColor.transparent)
    return image


@cache
def _image(name: str, colour: str, width: int, height: int) -> QImage:
    image = blank_image(QSize(width, height))
    with QPainter(image) as painter:
        _draw(painter, image.rect(), name, colour)
    return image


class _IconEngine(QIconEngine):
    def __init__(self, name: str, tone: str) -> None:
        super().__init__()
        self._name, self._tone = name, tone

    def paint(self, painter: QPainter, rect: QRect, mode: QIcon.Mode, state: QIcon.State) -> None:
        _draw(painter, rect, self._name, self._colour(mode))

    def pixmap(self, size: QSize, mode: QIcon.Mode, state: QIcon.State) -> QPixmap:
        if size.isEmpty():
            return QPixmap()
        return QPixmap.fromImage(_image(self._name, self._colour(mode), size.width(), size.height()))

    def _colour(self, mode: QIcon.Mode) -> str:
        return str(getattr(theme.current(), "line" if mode == QIcon.Mode.Disabled else self._tone))

    def clone(self) -> QIconEngine:
        return _IconEngine(self._name, self._tone)


@cache
def icon(name: str, tone: str = "muted") -> QIcon:
    """`tone` names a colour of the theme."""
    return QIcon(_IconEngine(name, tone))
