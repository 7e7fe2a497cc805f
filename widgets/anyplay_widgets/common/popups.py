"""File dialogs and button menus, which open without blocking the event loop."""

from collections.abc import Callable

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QFileDialog, QMenu, QToolButton, QWidget

from anyplay_widgets.common.controls import passing_menu, tool_button


def file_dialog(near: QWidget, title: str, folder: str = "") -> QFileDialog:
    dialog = QFileDialog(near.window(), title, folder)
    dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    return dialog


def menu_button(picture: str, name: str, fill: Callable[[QMenu], None], *, labelled: bool = False) -> QToolButton:
    """A button whose menu `fill` builds anew on each click."""

    def show() -> None:
        fill(menu := passing_menu(button.window()))
        menu.popup(button.mapToGlobal(button.rect().bottomLeft()))

    button = tool_button(picture, name, show, labelled=labelled)
    return button
