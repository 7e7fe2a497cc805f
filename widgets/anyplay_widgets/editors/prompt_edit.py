"""A text field in which attachments sit between the words."""

import asyncio
import math
from collections.abc import Iterable, Sequence
from functools import partial
from pathlib import Path

import msgspec
from msgspec.structs import replace
from PySide6.QtCore import QMimeData, QRect, QSize, Qt, QUrl, Signal
from PySide6.QtGui import (
    QColor,
    QContextMenuEvent,
    QImage,
    QInputMethodEvent,
    QKeyEvent,
    QPainter,
    QTextCharFormat,
    QTextCursor,
    QTextDocument,
    QTextImageFormat,
)
from PySide6.QtWidgets import QApplication, QFileDialog, QMenu, QTextEdit

from anyplay_sessions.dialogue import new_id
from anyplay_sessions.errors import AnyplayError
from anyplay_sessions.media import intake
from anyplay_sessions.parts import (
    AudioKind,
    Code,
    Damaged,
    Media,
    Modality,
    Part,
    Parts,
    Text,
    as_written,
    modality_of,
    summary,
)
from anyplay_sessions.wording import encodable, shorten
from anyplay_widgets.common import theme
from anyplay_widgets.common.background import Refresher, spawn
from anyplay_widgets.common.controls import tip
from anyplay_widgets.common.icons import blank_image, icon
from anyplay_widgets.common.part_actions import PARTS_TYPE, parts_data
from anyplay_widgets.common.popups import file_dialog
from anyplay_widgets.common.view_context import ViewContext

_OBJECT = "\ufffc"
_CHIP_HEIGHT = 28
_PASTED_AS_FILE_FROM = 200_000  # characters; Qt takes seconds to lay out more
_KINDS: dict[AudioKind, str] = {"speech": "Speech", "music": "Music", "": "Neither"}


class PromptEdit(QTextEdit):
    """Edits a message. Files that are chosen, dropped or pasted are stored, and shown as chips in the text."""

    submitted = Signal()
    refused = Signal(str)
    attaching_changed = Signal()

    def __init__(self, context: ViewContext, *, enter_submits: bool) -> None:
        super().__init__(acceptRichText=False, tabChangesFocus=True)
        self._context, self._enter_submits = context, enter_submits
        self._attachments: dict[str, Media | Code] = {}  # by resource name
        self._composing = False
        self._attaching: list[asyncio.Task[None]] = []

    @property
    def attaching(self) -> bool:
        return any(not task.done() for task in self._attaching)

    def parts(self) -> Parts:
        return self._parts_between(0, self.document().characterCount() - 1)

    def set_parts(self, parts: Iterable[Part]) -> None:
        for task in self._attaching:
            task.cancel()
        self.clear()
        self._attachments = {}
        self.insert_parts(parts)
        self.document().clearUndoRedoStacks()

    def insert_parts(self, parts: Iterable[Part], cursor: QTextCursor | None = None) -> None:
        cursor = cursor or self.textCursor()
        for part in parts:
            if isinstance(part, Media) or (isinstance(part, Code) and part.name):
                cursor.insertImage(self._chip(replace(part, state="") if isinstance(part, Media) else part))
            elif not isinstance(part, Damaged):
                text = as_written(part) if isinstance(part, Code) else part.text
                on_own_line = isinstance(part, Code) and not cursor.atBlockStart()
                cursor.insertText(f"\n{text}" if on_own_line else text, QTextCharFormat())
        self.ensureCursorVisible()

    def choose_files(self) -> None:
        dialog = file_dialog(self, "Attach Files")
        dialog.setFileMode(QFileDialog.FileMode.ExistingFiles)
        dialog.filesSelected.connect(lambda names: self.attach([Path(name) for name in names]))
        dialog.open()

    def attach(self, paths: Sequence[Path], kind: AudioKind = "") -> None:
        """Checks the files in the background, and puts each one where the cursor is now."""
        cursor = self.textCursor()
        cursor.clearSelection()
        cursor.setKeepPositionOnInsert(True)  # words typed meanwhile go behind the attachment
        task = spawn(self, self._attach(paths, kind, cursor))
        task.add_done_callback(lambda done: None if done.cancelled() else self.attaching_changed.emit())
        self._attaching = [*(each for each in self._attaching if not each.done()), task]
        self.attaching_changed.emit()
        self.setFocus()

    def redraw_chips(self) -> None:
        for name in self._attachments:
            self._draw_chip(name)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() not in (Qt.Key.Key_Return, Qt.Key.Key_Enter):
            super().keyPressEvent(event)
        elif self._composing:
            event.accept()  # this Enter confirms the input method's text
        elif self._enter_submits and not event.modifiers() & Qt.KeyboardModifier.ShiftModifier:
            self.submitted.emit()
        else:
            self.textCursor().insertText("\n", QTextCharFormat())
            self.ensureCursorVisible()

    def inputMethodEvent(self, event: QInputMethodEvent) -> None:
        self._composing = bool(event.preeditString())
        super().inputMethodEvent(event)

    def canInsertFromMimeData(self, source: QMimeData) -> bool:
        return source.hasFormat(PARTS_TYPE) or source.hasUrls() or source.hasImage() or source.hasText()

    def insertFromMimeData(self, source: QMimeData) -> None:
        files = [Path(url.toLocalFile()) for url in source.urls() if url.isLocalFile()]
        if parts := self._our_parts(source):
            self.insert_parts(parts)
        elif files:
            self.attach(files)
        elif source.hasImage() and (source.hasUrls() or not source.text().strip() or source.text().startswith("http")):
            # A spreadsheet offers copied cells as a picture too, but then their text is what is meant.
            path = self._scratch_file("pasted.png")
            QImage(source.imageData()).save(str(path))
            self.attach([path])
        elif len(text := source.text().replace("\r\n", "\n")) >= _PASTED_AS_FILE_FROM:
            path = self._scratch_file("pasted.txt")
            path.write_text(encodable(text), encoding="utf-8")
            self.attach([path])
        else:
            self.insert_parts([Text(text)])

    def createMimeDataFromSelection(self) -> QMimeData:
        cursor = self.textCursor()
        return parts_data(self._parts_between(cursor.selectionStart(), cursor.selectionEnd()))

    def contextMenuEvent(self, event: QContextMenuEvent) -> None:
        menu = self.createStandardContextMenu()
        menu.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.add_marking_actions(menu)
        menu.popup(event.globalPos())

    def add_marking_actions(self, menu: QMenu) -> None:
        """For each sound in the text, a choice between speech and music."""
        for position, part in self._pieces():
            if isinstance(part, Media) and part.modality is Modality.AUDIO:
                choices = menu.addMenu(f"Mark {shorten(part.name, 30).replace('&', '&&')} as")
                for kind, label in _KINDS.items():
                    action = choices.addAction(label, partial(self._mark, position, replace(part, kind=kind)))
                    action.setCheckable(True)
                    action.setChecked(kind == part.kind)

    def _mark(self, position: int, marked: Media) -> None:
        cursor = QTextCursor(self.document())
        cursor.setPosition(position)
        cursor.setPosition(position + 1, QTextCursor.MoveMode.KeepAnchor)
        cursor.insertImage(self._chip(marked))

    def _our_parts(self, source: QMimeData) -> Parts:
        """Nothing, unless the parts come from this library."""
        try:
            parts: Parts = msgspec.json.decode(source.data(PARTS_TYPE).data(), type=Parts)
        except msgspec.DecodeError:
            return ()
        stored = all(self._context.files.path(part.file).is_file() for part in parts if isinstance(part, Media))
        return parts if stored else ()

    def _scratch_file(self, name: str) -> Path:
        folder = self._context.scratch / new_id()
        folder.mkdir()
        return folder / name

    async def _attach(self, paths: Sequence[Path], kind: AudioKind, cursor: QTextCursor) -> None:
        problems = []
        for path in paths:
            try:
                part = await asyncio.to_thread(intake.take_in, self._context.files, path)
            except AnyplayError as error:
                problems.append(str(error))
                continue
            cursor.clearSelection()  # Qt keeps the position, but lets typing move the anchor
            position = cursor.position()
            self.insert_parts([replace(part, kind=kind) if kind else part], cursor)
            cursor.setPosition(position + 1)
        self.refused.emit("\n".join(problems))

    def _pieces(self) -> list[tuple[int, Part]]:
        """Runs of text and attachments, each with its position in UTF-16 units."""
        pieces: list[tuple[int, Part]] = []
        block = self.document().begin()
        while block.isValid():
            for run in block.textFormats():
                start = block.position() + run.start
                attachment = self._attachments.get(run.format.toImageFormat().name())
                text = _utf16_slice(block.text(), run.start, run.start + run.length)
                if attachment and not text.strip(_OBJECT):
                    pieces += [(start + offset, attachment) for offset in range(len(text))]
                else:
                    pieces.append((start, Text(text)))
            pieces.append((block.position() + block.length() - 1, Text("\n")))
            block = block.next()
        return pieces

    def _parts_between(self, start: int, end: int) -> Parts:
        parts: list[Part] = []
        words: list[str] = []
        for position, part in self._pieces():
            if position >= end:
                break
            if isinstance(part, Text):
                words.append(_utf16_slice(part.text, max(0, start - position), end - position))
            elif position >= start:
                parts += [Text("".join(words)), part]
                words = []
        return tuple(part for part in (*parts, Text("".join(words))) if part != Text(""))

    def _chip(self, part: Media | Code) -> QTextImageFormat:
        name = f"attachment:{new_id()}"
        self._attachments[name] = part
        size = self._draw_chip(name)
        chip = QTextImageFormat()
        chip.setName(name)
        chip.setWidth(size.width())
        chip.setHeight(size.height())
        chip.setVerticalAlignment(QTextCharFormat.VerticalAlignment.AlignMiddle)
        chip.setToolTip(tip(f"{part.name}\n{summary(part) if isinstance(part, Media) else part.language}"))
        return chip

    def _draw_chip(self, name: str, thumbnail: QImage | None = None) -> QSize:
        part, colours, scale = self._attachments[name], theme.current(), self.devicePixelRatio()
        label = shorten(part.name, 28) + (f" · {part.kind}" if isinstance(part, Media) and part.kind else "")
        size = QSize(self.fontMetrics().horizontalAdvance(label) + _CHIP_HEIGHT + 16, _CHIP_HEIGHT)
        image = blank_image(size * scale, scale)
        with QPainter(image) as painter:
            painter.setRenderHints(QPainter.RenderHint.Antialiasing | QPainter.RenderHint.SmoothPixmapTransform)
            painter.setPen(Qt.PenStyle.NoPen)
            painter.setBrush(QColor(colours.raised))
            painter.drawRoundedRect(QRect(2, 1, size.width() - 4, _CHIP_HEIGHT - 2), 6, 6)
            if thumbnail:
                side = min(thumbnail.width(), thumbnail.height())
                middle = QRect((thumbnail.width() - side) // 2, (thumbnail.height() - side) // 2, side, side)
                painter.drawImage(QRect(6, 4, 20, 20), thumbnail, middle)
            else:
                icon(modality_of(part), "accent").paint(painter, QRect(8, 6, 16, 16))
            painter.setFont(self.font())
            painter.setPen(QColor(colours.text))
            beside_icon = QRect(_CHIP_HEIGHT + 3, 0, size.width(), _CHIP_HEIGHT)
            painter.drawText(beside_icon, Qt.AlignmentFlag.AlignVCenter, label)
        self.document().addResource(QTextDocument.ResourceType.ImageResource, QUrl(name), image)
        self.viewport().update()
        if thumbnail is None and part.file and modality_of(part) is Modality.IMAGE:
            load = partial(self._add_thumbnail, name, math.ceil(60 * scale))
            Refresher(self, load, lambda error: self.refused.emit(str(error))).request()
        return size

    async def _add_thumbnail(self, name: str, side: int) -> None:
        if part := self._attachments.get(name):
            thumbnail = await self._context.image(part.file, (side, side))
            if name in self._attachments:
                self._draw_chip(name, thumbnail)


def attach_where_typing(otherwise: PromptEdit) -> None:
    """The keyboard may be in a reference."""
    (focused if isinstance(focused := QApplication.focusWidget(), PromptEdit) else otherwise).choose_files()


def _utf16_slice(text: str, start: int, end: int) -> str:
    """Qt counts UTF-16 units, in which an emoji is two."""
    return text.encode("utf-16-le", "surrogatepass")[2 * start : 2 * end].decode("utf-16-le", "replace")
