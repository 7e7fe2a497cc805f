"""The rows of an expectation in which options, outputs and images are ticked."""

from collections.abc import Hashable, Mapping, Sequence

from PySide6.QtCore import QEvent, QRect, QSize, Qt, Signal
from PySide6.QtGui import QColor, QIcon, QImage, QKeyEvent, QPainter, QPaintEvent, QPixmap

from anyplay_sessions.dialogue import DYNAMIC, MAX_WANTED
from anyplay_sessions.links import Linkable
from anyplay_sessions.parts import Media, Modality
from anyplay_sessions.wording import shorten
from anyplay_widgets.common import theme
from anyplay_widgets.common.background import Refresher
from anyplay_widgets.common.controls import Label, tip
from anyplay_widgets.common.icons import blank_image, icon
from anyplay_widgets.common.view_context import ViewContext
from anyplay_widgets.editors.tick_row import TickRow

_THUMBNAIL = 36


def letters_of(answer: str) -> set[str]:
    return set(answer.partition(DYNAMIC)[0]) & set("ABCDEFG")


def written_answer(letters: set[str], *, dynamic: bool) -> str:
    """With commas, since IMUG's official rule cannot read joined letters."""
    return "+".join(filter(None, [",".join(sorted(letters)), DYNAMIC if dynamic else ""]))


class FieldName(Label):
    """A name with the letter after & underlined. Qt's own way claims that key for the whole window, not one form."""

    def __init__(self, marked: str) -> None:
        super().__init__(marked.replace("&", ""), "muted", scale=0.9)
        self._marked = marked
        self.setToolTip(f"Alt+{marked.partition('&')[2][0].upper()}")

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            painter.drawText(self.rect(), Qt.AlignmentFlag.AlignVCenter | Qt.TextFlag.TextShowMnemonic, self._marked)


class OptionRow(TickRow):
    """The options that stand in a prompt. A letter's key ticks it too."""

    def __init__(self) -> None:
        super().__init__("Options of the prompt")

    def show_options(self, options: Mapping[str, str], answer: str) -> None:
        texts: dict[Hashable, str] = {key: f"{key}. {shorten(text, 24)}" for key, text in sorted(options.items())}
        self.show_entries(texts, letters_of(answer))

    def keyboardSearch(self, search: str) -> None:
        if search.upper() in self.keys:
            (item := self.entry(search.upper())).setSelected(not item.isSelected())


class WantedRow(TickRow):
    """How many outputs of each modality are wanted. With nothing ticked, that is left open."""

    edited = Signal(object)

    def __init__(self) -> None:
        super().__init__("Wanted outputs")
        self._wanted: dict[Modality, int] | None = None
        self.setToolTip("Space ticks. A digit, + or − sets how many.")
        self.toggled.connect(lambda modality, ticked: self._set(modality, int(ticked)))

    def show_wanted(self, wanted: dict[Modality, int] | None) -> None:
        self._wanted, counts = wanted, wanted or {}
        texts: dict[Hashable, str] = {}
        for modality in Modality:
            name = "Text only" if modality is Modality.TEXT else modality.label[0].upper() + modality.label[1:]
            texts[modality] = f"{name} × {counts[modality]}" if counts.get(modality) else name
        ticked = [modality for modality, number in counts.items() if number and modality is not Modality.TEXT]
        self.show_entries(texts, [] if wanted is None else ticked or [Modality.TEXT], start=1)

    def step(self, by: int) -> None:
        """Changes the count of the entry that was last ticked or moved to."""
        modality = list(Modality)[self.currentRow()]
        self._set(modality, (self._wanted or {}).get(modality, 0) + by)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.text() in ("+", "-"):
            self.step(1 if event.text() == "+" else -1)
        elif event.text().isdecimal():
            self._set(list(Modality)[self.currentRow()], int(event.text()))
        else:
            super().keyPressEvent(event)

    def _set(self, modality: str, number: int) -> None:
        counts = (self._wanted or {}) | {Modality(modality): max(0, min(number, MAX_WANTED))}
        wanted = {each: n for each, n in counts.items() if n and each is not Modality.TEXT}
        self.edited.emit({} if modality == Modality.TEXT and number > 0 else wanted or None)


class ImageRow(TickRow):
    """Thumbnails of a dialogue's images. One that no model has drawn yet is an empty frame."""

    def __init__(self, name: str, context: ViewContext) -> None:
        self._images: dict[Hashable, Media | None] = {}  # first, as Qt tells of the palette at once
        super().__init__(name, _THUMBNAIL + 10)
        self._context = context
        self._loader = Refresher(self, self._load, lambda error: context.announced.emit(str(error)))
        self.setIconSize(QSize(_THUMBNAIL, _THUMBNAIL))

    def show_images(self, offers: Mapping[Hashable, Linkable], ticked: Sequence[Hashable]) -> None:
        """What is ticked but not on offer shows as gone, so that it can be unticked."""
        texts = {key: _caption(offer) for key, offer in offers.items()}
        texts |= {key: "Gone\nfrom the dialogue" for key in ticked if key not in offers}
        images = {key: offers[key].image if key in offers else None for key in texts}
        self.show_entries(texts, ticked, start=-1)
        if list(images.items()) != list(self._images.items()):
            self._images = images
            for key, image in images.items():
                self.entry(key).setIcon(self._tile("image" if key in offers else "warning"))
                self.entry(key).setToolTip(tip(image.name) if image and offers[key].link.side == "input" else "")
            self._loader.request()

    def changeEvent(self, event: QEvent) -> None:
        if event.type() == QEvent.Type.PaletteChange:
            for key in (key for key, image in self._images.items() if not image):
                self.entry(key).setIcon(self._tile("image"))
        super().changeEvent(event)

    async def _load(self) -> None:
        side = round(3 * _THUMBNAIL * self.devicePixelRatio())
        for key, image in reversed(self._images.items()):
            if image and not image.missing:
                picture = await self._context.image(image.file, (side, side))
                if self._images.get(key) == image:
                    self.entry(key).setIcon(self._tile(picture))

    def _tile(self, content: QImage | str) -> QIcon:
        """The middle of a picture, or the icon of that name."""
        scale, square = self.devicePixelRatio(), QRect(0, 0, _THUMBNAIL, _THUMBNAIL)
        tile = blank_image(square.size() * scale, scale)
        with QPainter(tile) as painter:
            painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform)
            if isinstance(content, str):
                painter.fillRect(square, QColor(theme.current().raised))
                icon(content).paint(painter, square.adjusted(8, 8, -8, -8))
            else:
                cut = min(content.width(), content.height())
                middle = QRect((content.width() - cut) // 2, (content.height() - cut) // 2, cut, cut)
                painter.drawImage(square, content, middle)
        thumbnail = QIcon(pixmap := QPixmap.fromImage(tile))
        thumbnail.addPixmap(pixmap, QIcon.Mode.Selected)  # Qt would tint it
        return thumbnail


def _caption(offer: Linkable) -> str:
    link = offer.link
    whose = "yours" if link.side == "input" else "the model's" if offer.image else "to be drawn"
    place = f"Turn {offer.number}" if link.prompt_id else "This turn"
    return f"{place}\n{whose}" + (f" ({link.position + 1})" if link.position else "")
