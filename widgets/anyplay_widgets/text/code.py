"""Highlighted source code."""

from pygments.lexers import get_lexer_by_name
from pygments.styles import get_style_by_name
from pygments.util import ClassNotFound
from PySide6.QtCore import Qt, QTimer
from PySide6.QtGui import QColor, QTextCharFormat, QTextCursor, QTextOption
from PySide6.QtWidgets import QPlainTextEdit

from anyplay_sessions.parts import Code
from anyplay_sessions.wording import shorten
from anyplay_widgets import theme
from anyplay_widgets.controls import Label, fixed_font, tool_button
from anyplay_widgets.part_actions import copy_part
from anyplay_widgets.stage import Stage
from anyplay_widgets.viewers.card import PartCard

_VISIBLE_LINES = 24
_HIGHLIGHTED_CHARACTERS = 30_000
_SHOWN_CHARACTERS = 300_000
_LONG_LINE = 500


class CodeCard(PartCard):
    def __init__(self, stage: Stage, code: Code) -> None:
        title = " · ".join(filter(None, [code.name, shorten(code.language, 30)])) or "code"
        super().__init__(stage, code, title, code.made_by and f"Made by {code.made_by}")
        self.code = code
        self.add_tool(tool_button("copy", "Copy", lambda: copy_part(stage, self.code), labelled=True))
        self.editor = QPlainTextEdit(readOnly=True, tabChangesFocus=True, undoRedoEnabled=False)
        self.editor.setObjectName("bare")
        self.editor.setAccessibleName(f"Code in {code.language or 'no stated language'}")
        self.editor.setFont(fixed_font(self.font()))
        self.editor.setTabStopDistance(4 * self.editor.fontMetrics().horizontalAdvance(" "))
        self.editor.setContextMenuPolicy(Qt.ContextMenuPolicy.NoContextMenu)
        self._cut = Label("Only the start is shown. Copy and Save give all of it.", "muted", scale=0.85, wrap=True)
        self.body.addWidget(self.editor)
        self.body.addWidget(self._cut)
        self._settled = QTimer(self, singleShot=True, interval=300)
        self._settled.timeout.connect(self._highlight)
        self._fit()
        self._highlight()

    def set_code(self, code: Code) -> None:
        """While code streams in, it is appended plain and coloured at the next pause."""
        before, self.part, self.code = self.code.text, code, code
        if code.text.startswith(before):
            cursor = QTextCursor(self.editor.document())
            cursor.movePosition(QTextCursor.MoveOperation.End)
            cursor.insertText(code.text[len(before) : _SHOWN_CHARACTERS], QTextCharFormat())
            self._settled.start()
        else:
            self._highlight()
        self._fit()

    def _fit(self) -> None:
        lines = self.code.text[:_SHOWN_CHARACTERS].split("\n")
        wraps = max(map(len, lines)) > _LONG_LINE
        self.editor.setWordWrapMode(QTextOption.WrapMode.WrapAnywhere if wraps else QTextOption.WrapMode.NoWrap)
        rows = len(lines) + (len(self.code.text) // 80 if wraps else 0)
        self.editor.setFixedHeight(min(rows, _VISIBLE_LINES) * (self.editor.fontMetrics().lineSpacing() + 1) + 22)
        self._cut.setHidden(len(self.code.text) <= _SHOWN_CHARACTERS)

    def _highlight(self) -> None:
        text = self.code.text[:_SHOWN_CHARACTERS]
        try:
            lexer = get_lexer_by_name(self.code.language)
        except ClassNotFound:
            lexer = get_lexer_by_name("text")
        style = get_style_by_name("github-dark" if theme.current().dark else "xcode")
        cursor = QTextCursor(self.editor.document())
        cursor.beginEditBlock()
        cursor.select(QTextCursor.SelectionType.Document)
        cursor.removeSelectedText()
        done = 0
        for _, kind, piece in lexer.get_tokens_unprocessed(text[:_HIGHLIGHTED_CHARACTERS]):
            if not text.startswith(piece, done):
                break  # some lexers rewrite their input, and what is shown must be what was written
            while not style.styles_token(kind) and kind.parent:
                kind = kind.parent
            look = QTextCharFormat()
            if colour := style.style_for_token(kind)["color"]:
                look.setForeground(QColor(f"#{colour}"))
            cursor.insertText(piece, look)
            done += len(piece)
        cursor.insertText(text[done:], QTextCharFormat())
        cursor.endEditBlock()
        if not self.editor.hasFocus():
            self.editor.moveCursor(QTextCursor.MoveOperation.Start)
