"""A chart as a file for a paper, dark on white whatever the theme."""

from PySide6.QtCore import QBuffer, QMarginsF, QRect, QRectF, QSize, Qt
from PySide6.QtGui import QColor, QFont, QImage, QPageSize, QPaintDevice, QPainter, QPdfWriter
from PySide6.QtSvg import QSvgGenerator

from anyplay_widgets.common import theme
from anyplay_widgets.scores.chart import Drawing, Plot

KINDS = {"pdf": "PDF", "svg": "SVG", "png": "PNG"}
_PNG_SCALE = 4


def chart_file(plot: Plot, suffix: str) -> bytes:
    bars = 0 if plot.lines else len(plot.groups) * (6 * len(plot.series) + 8)
    size = QSize(min(max(420, bars + 100), 1600), 270 + 18 * len(plot.series))  # in points
    buffer = QBuffer()
    buffer.open(QBuffer.OpenModeFlag.WriteOnly)
    if suffix == "pdf":
        writer = QPdfWriter(buffer)
        writer.setResolution(72)
        writer.setPageSize(QPageSize(size, matchPolicy=QPageSize.SizeMatchPolicy.ExactMatch))
        writer.setPageMargins(QMarginsF())
        _paint(plot, writer, size)
    elif suffix == "svg":
        generator = QSvgGenerator()
        generator.setOutputDevice(buffer)
        generator.setSize(size)
        generator.setViewBox(QRect(0, 0, size.width(), size.height()))
        generator.setTitle(plot.title)
        generator.setDescription("")
        _paint(plot, generator, size)
    else:
        image = QImage(size * _PNG_SCALE, QImage.Format.Format_RGB32)
        image.setDevicePixelRatio(_PNG_SCALE)
        _paint(plot, image, size)
        image.save(buffer, "PNG")  # type: ignore[call-overload]
    return bytes(buffer.data().data())


def _paint(plot: Plot, device: QPaintDevice, size: QSize) -> None:
    font, box = QFont(), QRectF(0, 0, size.width(), size.height())
    font.setPixelSize(12)
    font.setHintingPreference(QFont.HintingPreference.PreferNoHinting)
    with QPainter(device) as painter:
        painter.fillRect(box, QColor(theme.LIGHT.page))
        painter.setFont(font)
        painter.setPen(QColor(theme.LIGHT.text))
        title = painter.fontMetrics().elidedText(plot.title, Qt.TextElideMode.ElideMiddle, size.width() - 16)
        painter.drawText(box.adjusted(8, 6, -8, 0), Qt.AlignmentFlag.AlignHCenter, title)
        Drawing(plot, box.adjusted(8, 26, -8, -6), font, legend=True).paint(painter, theme.LIGHT)
