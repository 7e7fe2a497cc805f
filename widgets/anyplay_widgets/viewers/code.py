"""Highlighted source code."""

import asyncio

from pygments.lexers import get_lexer_by_name
from pygments.styles import get_style_by_name
from pygments.util import ClassNotFound
from PySide6.QtCore import Qt, QTimer
from PySide6.QtGui import QColor, QTextCharFormat, QTextCursor, QTextOption
from PySide6.QtWidgets import QPlainTextEdit

from anyplay_sessions.markdown.fences import caption
from anyplay_sessions.parts import Code
from anyplay_sessions.wording import shorten
from anyplay_widgets.common import theme
from anyplay_widgets.common.background import Refresher
from anyplay_widgets.common.controls import Label, fixed_font, tool_button
from anyplay_widgets.common.part_actions import copy_part
from anyplay_widgets.common.view_context import ViewContext
from anyplay_widgets.viewers.card import PartCard

_VISIBLE_LINES = 24
_HIGHLIGHTED_CHARACTERS = 30_000
_SHOWN_CHARACTERS = 300_000
_LONG_LINE = 500


class CodeCard(PartCard):
    """Shows a code part, and colours it in the background."""

    def __init__(self, context: ViewContext, code: Code) -> None:
        title = " · ".join(filter(None, [code.name, shorten(code.language, 30)])) or "code"
        super().__init__(context, code, title, code.made_by and f"Made by {code.made_by}")
        self.code = code
        self.add_tool(tool_button("copy", "Copy", lambda: copy_part(context, self.code), labelled=True))
        self.editor = QPlainTextEdit(readOnly=True, tabChangesFocus=True, undoRedoEnabled=False)
        self.editor.setObjectName("bare")
        self.editor.setAccessibleName(f"Code in {code.language or 'no stated language'}")
        self.editor.setFont(fixed_font(self.font()))
        self.editor.setTabStopDistance(4 * self.editor.fontMetrics().horizontalAdvance(" "))
        self.editor.setContextMenuPolicy(Qt.ContextMenuPolicy.NoContextMenu)
        self._cut = Label("Only the start is shown. Copy and Save give all of it.", "muted", scale=0.85, wrap=True)
        if caption(code) != shorten(code.language, 30):
            self.body.addWidget(Label(caption(code), "muted", scale=0.85, wrap=True))
        self.body.addWidget(self.editor)
        self.body.addWidget(self._cut)
        self._settled = QTimer(self, singleShot=True, interval=300)
        self._colouring = Refresher(self, self._colour, self.fail)
        self._settled.timeout.connect(self._colouring.request)
        self.editor.setPlainText(code.text[:_SHOWN_CHARACTERS])
        self._fit()
        self._colouring.request()

    def set_code(self, code: Code) -> None:
        """While code streams in, it is appended plain and coloured at the next pause."""
        before, self.part, self.code = self.code.text, code, code
        if code.text.startswith(before):
            cursor = QTextCursor(self.editor.document())
            cursor.movePosition(QTextCursor.MoveOperation.End)
            cursor.insertText(code.text[len(before) : _SHOWN_CHARACTERS], QTextCharFormat())
        else:
            self.editor.setPlainText(code.text[:_SHOWN_CHARACTERS])
        self._settled.start()
        self._fit()

    def _fit(self) -> None:
        lines = self.code.text[:_SHOWN_CHARACTERS].split("\n")
        wraps = max(map(len, lines)) > _LONG_LINE
        self.editor.setWordWrapMode(QTextOption.WrapMode.WrapAnywhere if wraps else QTextOption.WrapMode.NoWrap)
        rows = len(lines) + (len(self.code.text) // 80 if wraps else 0)
        self.editor.setFixedHeight(min(rows, _VISIBLE_LINES) * (self.editor.fontMetrics().lineSpacing() + 1) + 22)
        self._cut.setHidden(len(self.code.text) <= _SHOWN_CHARACTERS)

    async def _colour(self) -> None:
        """A lexer's first use takes long enough to be seen as a pause."""
        code = self.code
        runs = await asyncio.to_thread(_coloured_runs, code, "github-dark" if theme.current().dark else "xcode")
        if code != self.code:
            return
        cursor = QTextCursor(self.editor.document())
        cursor.beginEditBlock()
        start = 0
        for colour, length in runs:
            look = QTextCharFormat()
            if colour:
                look.setForeground(QColor(f"#{colour}"))
            cursor.setPosition(start)
            cursor.setPosition(start + length, QTextCursor.MoveMode.KeepAnchor)
            cursor.setCharFormat(look)
            start += length
        cursor.endEditBlock()


def _coloured_runs(code: Code, style_name: str) -> list[tuple[str | None, int]]:
    """Each run's colour and its length as Qt counts: in UTF-16 units, and one for CRLF."""
    text, style = code.text[:_HIGHLIGHTED_CHARACTERS].replace("\r\n", "\n"), get_style_by_name(style_name)
    try:
        lexer = get_lexer_by_name(code.language)
    except ClassNotFound:
        return []
    runs, done = [], 0
    for _, kind, piece in lexer.get_tokens_unprocessed(text):
        if not text.startswith(piece, done):
            break  # some lexers rewrite their input
        while not style.styles_token(kind) and kind.parent:
            kind = kind.parent
        runs.append((style.style_for_token(kind)["color"], len(piece.encode("utf-16-le", "surrogatepass")) // 2))
        done += len(piece)
    return runs
