"""A list whose entries are ticked."""

from collections.abc import Collection, Mapping

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QListWidget, QListWidgetItem

from anyplay_widgets.common.controls import tip

_KEY = Qt.ItemDataRole.UserRole


class TickList(QListWidget):
    """It is as high as its entries, up to `most` of them."""

    def __init__(
        self, texts: Mapping[str, str], ticked: Collection[str], most: int, tips: Mapping[str, str] | None = None
    ) -> None:
        """`texts` and `tips` are by each entry's key."""
        super().__init__()
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        for key, text in texts.items():
            item = QListWidgetItem(text, self)
            item.setData(_KEY, key)
            item.setToolTip(tip(tips[key] if tips else text))
        self.tick(ticked)
        self.ensurePolished()
        self.setFixedHeight(min(most, len(texts)) * self.sizeHintForRow(0) + 2 * self.frameWidth() + 2)

    def tick(self, keys: Collection[str]) -> None:
        for item in map(self.item, range(self.count())):
            item.setCheckState(Qt.CheckState.Checked if item.data(_KEY) in keys else Qt.CheckState.Unchecked)

    def ticked(self) -> list[str]:
        items = map(self.item, range(self.count()))
        return [item.data(_KEY) for item in items if item.checkState() == Qt.CheckState.Checked]
