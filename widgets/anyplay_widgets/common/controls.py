"""Small building blocks. Qt guesses at HTML in labels and tips, so outside text goes through these."""

import html
from collections.abc import Callable, Mapping

from PySide6.QtCore import QSize, Qt
from PySide6.QtGui import QFont, QFontDatabase, QKeySequence, QPainter, QPaintEvent, QShortcut
from PySide6.QtWidgets import (
    QBoxLayout,
    QComboBox,
    QDialog,
    QDialogButtonBox,
    QFormLayout,
    QFrame,
    QHBoxLayout,
    QLabel,
    QLayout,
    QMenu,
    QMessageBox,
    QPushButton,
    QSizePolicy,
    QToolButton,
    QVBoxLayout,
    QWidget,
)

from anyplay_widgets.common.icons import icon

STRETCH = None
Item = QWidget | QLayout | None


def _filled(layout: QBoxLayout, items: tuple[Item, ...], spacing: int, margins: tuple[int, int]) -> QBoxLayout:
    layout.setSpacing(spacing)
    layout.setContentsMargins(*margins, *margins)
    for item in items:
        if item is STRETCH:
            layout.addStretch(1)
        elif isinstance(item, QLayout):
            layout.addLayout(item)
        else:
            layout.addWidget(item)
    return layout


def row(*items: Item, spacing: int = 6, margins: tuple[int, int] = (0, 0)) -> QBoxLayout:
    return _filled(QHBoxLayout(), items, spacing, margins)


def column(*items: Item, spacing: int = 6, margins: tuple[int, int] = (0, 0)) -> QBoxLayout:
    return _filled(QVBoxLayout(), items, spacing, margins)


def form(fields: Mapping[str, QWidget]) -> QFormLayout:
    """Each field beside its name, which screen readers get too."""
    layout = QFormLayout(verticalSpacing=6)
    for name, field in fields.items():
        field.setAccessibleName(name)
        layout.addRow(Label(name), field)
    return layout


def choice_box(choices: Mapping[str, object], current: object = None) -> QComboBox:
    """From each entry's text to its value."""
    box = QComboBox(minimumContentsLength=10)
    box.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
    for text, value in choices.items():
        box.addItem(text, value)
    box.setCurrentIndex(max(0, box.findData(current)) if current is not None else 0)
    return box


def frame(name: str, layout: QLayout) -> QFrame:
    widget = QFrame()
    widget.setObjectName(name)
    widget.setLayout(layout)
    return widget


def clear(layout: QLayout, keep: int = 0) -> None:
    while item := layout.takeAt(keep):
        if widget := item.widget():
            widget.hide()
            widget.deleteLater()
        elif inner := item.layout():
            clear(inner)
            inner.deleteLater()


def tip(text: str) -> str:
    return f"<span style='white-space: pre-wrap'>{html.escape(text)}</span>" if text else ""


def scaled(font: QFont, scale: float = 1.0, *, bold: bool = False) -> QFont:
    font = QFont(font)
    font.setPointSizeF(font.pointSizeF() * scale)
    font.setBold(bold)
    return font


def fixed_font(beside: QFont) -> QFont:
    font = QFontDatabase.systemFont(QFontDatabase.SystemFont.FixedFont)
    font.setPointSizeF(beside.pointSizeF() * 0.95)
    return font


class Label(QLabel):
    """A label that shows its text as plain text. `tone` names a colour of the theme."""

    def __init__(
        self, text: str = "", tone: str = "", *, scale: float = 1.0, bold: bool = False, wrap: bool = False
    ) -> None:
        super().__init__()
        self.setTextFormat(Qt.TextFormat.PlainText)
        self.setText(text)
        self.setProperty("tone", tone)
        self.setFont(scaled(self.font(), scale, bold=bold))
        if wrap:
            self.setWordWrap(True)
            self.setMinimumWidth(40)  # a long path must not widen its surroundings

    def say(self, text: str) -> None:
        """Shows the text, and hides the label while there is none."""
        self.setText(text)
        self.setHidden(not text)


class ElidedLabel(Label):
    """A label of one line that is cut short with … where it has no room."""

    def minimumSizeHint(self) -> QSize:
        return QSize(24, super().minimumSizeHint().height())

    def paintEvent(self, event: QPaintEvent) -> None:
        text = self.fontMetrics().elidedText(self.text(), Qt.TextElideMode.ElideRight, self.width() + 1)
        self.setToolTip(tip(self.text()) if text != self.text() else "")
        with QPainter(self) as painter:
            painter.drawText(self.rect(), Qt.AlignmentFlag.AlignVCenter | Qt.TextFlag.TextSingleLine, text)


class Problem(QFrame):
    """A card that says what went wrong. It is hidden while it has nothing to say."""

    def __init__(self, text: str = "") -> None:
        super().__init__()
        self.setObjectName("problem")
        sign = QLabel()
        sign.setPixmap(icon("warning", "bad").pixmap(QSize(16, 16), self.devicePixelRatio()))
        sign.setAlignment(Qt.AlignmentFlag.AlignTop)
        self.label = Label(wrap=True)
        self.label.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        layout = row(sign, spacing=8, margins=(10, 8))
        layout.addWidget(self.label, 1)
        self.setLayout(layout)
        self.say(text)

    def say(self, text: str) -> None:
        self.label.setText(text)
        if self.parentWidget() or not text:  # showing a widget with no parent would open a window
            self.setHidden(not text)


def tool_button(
    picture: str, name: str, action: Callable[[], object] | None = None, *, labelled: bool = False
) -> QToolButton:
    button = QToolButton()
    button.setIcon(icon(picture))
    button.setIconSize(QSize(17, 17))
    button.setText(name)
    button.setAccessibleName(name)
    button.setFocusPolicy(Qt.FocusPolicy.TabFocus)
    if labelled:
        button.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextBesideIcon)
    else:
        button.setToolTip(name)
    if action:
        button.clicked.connect(lambda: action())
    return button


def link_button(text: str, action: Callable[[], object]) -> QToolButton:
    button = tool_button("forward", text, action)
    button.setObjectName("link")
    button.setToolTip("")
    button.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextOnly)
    button.setCursor(Qt.CursorShape.PointingHandCursor)
    button.setSizePolicy(QSizePolicy.Policy.Maximum, QSizePolicy.Policy.Fixed)
    return button


def push_button(text: str, action: Callable[[], object], style: str = "") -> QPushButton:
    button = QPushButton(text)
    button.setObjectName(style)
    button.setAutoDefault(False)
    button.clicked.connect(lambda: action())
    return button


def add_key(owner: QWidget, keys: str, action: Callable[[], object]) -> None:
    """A shortcut that works while the keyboard is within `owner`. Alternatives are written as "Ctrl+A; Ctrl+B"."""
    shortcut = QShortcut(owner)
    shortcut.setKeys(QKeySequence.listFromString(keys))
    shortcut.setContext(Qt.ShortcutContext.WidgetWithChildrenShortcut)
    shortcut.activated.connect(action)


def passing_menu(owner: QWidget) -> QMenu:
    """A menu that is deleted when it closes. Show it with `popup`: `exec` would stall every coroutine."""
    menu = QMenu(owner)
    menu.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    return menu


class Dialog(QDialog):
    """A dialog with its buttons. It belongs to the window, as turns come and go. Show it with `open`, never `exec`."""

    def __init__(self, near: QWidget, title: str, accept: str = "") -> None:
        super().__init__(near.window())
        self.setWindowTitle(title)
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.buttons = QDialogButtonBox()
        reject = self.buttons.addButton("Cancel" if accept else "Close", QDialogButtonBox.ButtonRole.RejectRole)
        reject.setAutoDefault(False)
        if accept:
            self.accept_button = self.buttons.addButton(accept, QDialogButtonBox.ButtonRole.AcceptRole)
            self.accept_button.setDefault(True)
        self.buttons.accepted.connect(self.accept)
        self.buttons.rejected.connect(self.reject)

    def fill(self, *items: Item) -> None:
        self.setLayout(column(*items, self.buttons, spacing=10, margins=(16, 14)))


def message_box(near: QWidget, title: str, text: str) -> QMessageBox:
    box = QMessageBox(QMessageBox.Icon.NoIcon, title, text, QMessageBox.StandardButton.Ok, near.window())
    box.setTextFormat(Qt.TextFormat.PlainText)
    box.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    return box
