"""Saves what the window shows, such as a table or a chart, as a file of a chosen kind."""

from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path

from PySide6.QtWidgets import QFileDialog, QMenu, QWidget

from anyplay_sessions.media.saving import safe_name
from anyplay_widgets.common.controls import message_box
from anyplay_widgets.common.popups import file_dialog


def add_save_entries(
    menu: QMenu, near: QWidget, name: str, kinds: Mapping[str, str], content: Callable[[str], bytes]
) -> None:
    """`kinds` has each kind's name by its suffix, and `content` makes the file for a suffix."""
    for suffix, kind in kinds.items():
        menu.addAction(f"Save as {kind}…", partial(_ask_where, near.window(), name, suffix, kind, content))


def _ask_where(window: QWidget, name: str, suffix: str, kind: str, content: Callable[[str], bytes]) -> None:
    def save(target: str) -> None:
        try:
            Path(target).write_bytes(content(suffix))
        except OSError as error:
            problem = f"{target} could not be written ({error.strerror}). Choose another place."
            message_box(window, "Not saved", problem).open()

    dialog = file_dialog(window, f"Save as {kind}")
    dialog.setAcceptMode(QFileDialog.AcceptMode.AcceptSave)
    dialog.setNameFilter(f"{kind} (*.{suffix})")
    dialog.setDefaultSuffix(suffix)
    dialog.selectFile(f"{safe_name(name.lower())}.{suffix}")
    dialog.fileSelected.connect(save)
    dialog.open()
