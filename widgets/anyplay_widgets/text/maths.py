"""Typesets LaTeX formulas."""

import math
from functools import lru_cache

from PySide6.QtCore import QRectF, QSize
from PySide6.QtGui import QImage, QPainter
from PySide6.QtSvg import QSvgRenderer

from anyplay_widgets.common.icons import blank_image

_MAX_SOURCE = 2000
_MAX_SIDE = 3000


@lru_cache(maxsize=512)
def typeset(source: str, display: bool, pixels: float, x_height: float, colour: str, scale: float) -> QImage | None:
    """None if the formula cannot be set whole. Centred in a line by Qt, the image stands on the text's baseline."""
    from anyplay_widgets.text import latex  # slow to import

    if len(source) > _MAX_SOURCE or not (drawing := latex.to_svg(source, display, pixels, colour)):
        return None
    renderer = QSvgRenderer(drawing.encode())
    box = renderer.viewBoxF()  # its origin is on the baseline
    if not renderer.isValid() or not (0 < box.width() < _MAX_SIDE and 0 < box.height() < _MAX_SIDE):
        return None
    half = max(-box.top() - x_height / 4, box.bottom() + x_height / 4)
    image = blank_image(QSize(math.ceil(box.width() * scale), math.ceil(2 * half * scale)), scale)
    with QPainter(image) as painter:
        renderer.render(painter, QRectF(0, half + x_height / 4 + box.top(), box.width(), box.height()))
    return image
