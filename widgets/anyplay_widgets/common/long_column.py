"""What keeps a column of hundreds of widgets from pausing the window as it grows or goes."""

from PySide6.QtCore import QRect, QTimer
from PySide6.QtWidgets import QVBoxLayout, QWidget


class Stack(QVBoxLayout):
    """A column that is always as tall as its content.

    When content grows, Qt lays it out in the old height before it makes room. A plain column would squeeze every
    widget then, and stretch it again a moment later.
    """

    def __init__(self, spacing: int) -> None:
        super().__init__()
        self.setSpacing(spacing)
        self.setContentsMargins(0, 0, 0, 0)

    def setGeometry(self, rect: QRect) -> None:
        height = self.heightForWidth(rect.width()) if self.hasHeightForWidth() else self.sizeHint().height()
        super().setGeometry(QRect(rect.x(), rect.y(), rect.width(), height))


class Bulky(QWidget):
    """A widget that can hold more than can be deleted at one go."""

    def give_up(self) -> list[QWidget]:
        """Stops building, and returns the children that are best deleted one at a time."""
        raise NotImplementedError


def discard(widget: QWidget) -> None:
    """Hides a widget at once, and deletes it piece by piece."""

    def delete_next() -> None:
        (pieces.pop() if pieces else widget).deleteLater()

    widget.hide()
    if not (pieces := [piece for bulky in widget.findChildren(Bulky) for piece in bulky.give_up()]):
        widget.deleteLater()
        return
    timer = QTimer(widget, interval=5)
    timer.timeout.connect(delete_next)
    timer.start()
