"""Saving, copying, dragging out and reusing a part."""

import asyncio
import hashlib
from pathlib import Path

import msgspec
from PySide6.QtCore import QMimeData, Qt, QUrl
from PySide6.QtGui import QDrag, QGuiApplication, QImage
from PySide6.QtWidgets import QFileDialog, QMenu, QWidget

from anyplay_sessions.errors import AnyplayError
from anyplay_sessions.media import saving
from anyplay_sessions.parts import Damaged, Media, Modality, Part, Parts, text_of
from anyplay_widgets.common.background import spawn
from anyplay_widgets.common.controls import message_box
from anyplay_widgets.common.popups import file_dialog
from anyplay_widgets.common.view_context import ViewContext

PARTS_TYPE = "application/x-anyplay-parts"


def parts_data(parts: Parts) -> QMimeData:
    """Text for other programs, and the parts themselves for our composer."""
    data = QMimeData()
    data.setData(PARTS_TYPE, msgspec.json.encode(parts))
    data.setText(text_of(parts))
    return data


def add_part_actions(menu: QMenu, context: ViewContext, part: Part, near: QWidget) -> None:
    window = near.window()
    menu.addAction("&Save As…", lambda: _choose_target(context, part, window))
    if not isinstance(part, Damaged):
        menu.addAction("&Copy", lambda: copy_part(context, part))
        menu.addAction("&Use in Prompt", lambda: context.reuse_requested.emit(part))


def copy_part(context: ViewContext, part: Part) -> None:
    async def copy() -> None:
        try:
            data = await _data(context, part)
        except (AnyplayError, OSError) as error:
            context.announced.emit(f"Not copied: {error}")
        else:
            QGuiApplication.clipboard().setMimeData(data)
            context.announced.emit("Copied")

    spawn(context, copy())


def drag_data(context: ViewContext, part: Part) -> QMimeData:
    return _mime(part, _named_copy(context, part))


def drag_part(context: ViewContext, part: Part, source: QWidget) -> None:
    try:
        data = drag_data(context, part)
    except (AnyplayError, OSError) as error:
        context.announced.emit(str(error))
        return
    drag = QDrag(source.window())
    drag.setMimeData(data)
    drag.setPixmap(source.grab().scaledToWidth(160, Qt.TransformationMode.SmoothTransformation))
    drag.exec(Qt.DropAction.CopyAction)


async def _data(context: ViewContext, part: Part) -> QMimeData:
    if not isinstance(part, Media):
        return _mime(part, None)
    path = await asyncio.to_thread(_named_copy, context, part)
    image = await context.image(part.file, (8192, 8192)) if part.modality is Modality.IMAGE else None
    return _mime(part, path, image)


def _mime(part: Part, path: Path | None, image: QImage | None = None) -> QMimeData:
    data = QMimeData()
    data.setData(PARTS_TYPE, msgspec.json.encode((part,)))
    if not isinstance(part, Media | Damaged):
        data.setText(part.text)
    if path:
        data.setUrls([QUrl.fromLocalFile(path)])
    if image:
        data.setImageData(image)
    return data


def _named_copy(context: ViewContext, part: Part) -> Path:
    """A copy, since another program may change or move the file that it is handed."""
    path = context.scratch / hashlib.sha256(msgspec.json.encode(part)).hexdigest()[:16] / saving.suggested_name(part)
    if not path.exists():
        path.parent.mkdir(exist_ok=True)
        saving.save(context.files, part, path)
    return path


def _choose_target(context: ViewContext, part: Part, window: QWidget) -> None:
    async def save(target: Path) -> None:
        try:
            await asyncio.to_thread(saving.save, context.files, part, target)
        except (AnyplayError, OSError) as error:
            message_box(window, "Not saved", f"{target} could not be written: {error}").open()
        else:
            context.announced.emit(f"Saved {target}")

    dialog = file_dialog(window, "Save As")
    dialog.setAcceptMode(QFileDialog.AcceptMode.AcceptSave)
    dialog.selectFile(saving.suggested_name(part))
    dialog.fileSelected.connect(lambda name: spawn(window, save(Path(name))))
    dialog.open()
