"""Running text of any length, which stays inert whatever it says."""

import html
import math
import re
from typing import Any

from markdown_it.token import Token
from PySide6.QtCore import QMimeData, QSize, Qt, QTimer, QUrl, Signal
from PySide6.QtGui import QContextMenuEvent, QDesktopServices, QFontInfo, QImage, QTextCursor, QTextOption
from PySide6.QtWidgets import QMenu, QSizePolicy, QTextBrowser, QWidget

from anyplay_sessions.markdown.parser import is_web_link
from anyplay_widgets.common import theme
from anyplay_widgets.common.controls import clear, column, fixed_font, link_button, passing_menu, tip
from anyplay_widgets.common.icons import blank_image
from anyplay_widgets.common.long_column import Stack
from anyplay_widgets.text import chunks, markdown, maths

_OBJECT = "\ufffc"
_LONG_WORD = re.compile(r"(?<!\S)\S{400}")
_FOLD_AT = 150_000
CHUNKS_AT_ONCE = 1
_STYLE = """
h1 {{ font-size: x-large; }} h2 {{ font-size: large; }} h3, h4, h5, h6 {{ font-size: medium; }}
code, pre {{ font-family: "{fixed}"; background-color: {theme.raised}; }}
pre {{ white-space: pre-wrap; }}
.muted {{ color: {theme.muted}; }}
table {{ border-collapse: collapse; }}
td, th {{ border: 1px solid {theme.line}; }}
th {{ background-color: {theme.raised}; }}
"""


class Chunk(QTextBrowser):
    """A few paragraphs, exactly as tall as they need."""

    menu_opening = Signal(QMenu)

    def __init__(self) -> None:
        super().__init__()
        self.written = ""
        self._formulas: list[tuple[str, QImage]] = []
        self._heights: dict[int, int] = {}
        self.setObjectName("bare")
        self.setAccessibleName("Text")
        self.setOpenLinks(False)
        self.setTextInteractionFlags(Qt.TextInteractionFlag.TextBrowserInteraction)
        self.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        policy = QSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Preferred)
        policy.setHeightForWidth(True)
        self.setSizePolicy(policy)
        self.document().setDocumentMargin(0)
        style = _STYLE.format(theme=theme.current(), fixed=fixed_font(self.font()).family())
        self.document().setDefaultStyleSheet(style)
        self.anchorClicked.connect(_open_link)
        self.highlighted.connect(lambda url: self.setToolTip(tip(url.toDisplayString())))

    def show_source(self, source: str, *, is_markdown: bool) -> None:
        self.written, self._formulas, self._heights = source, [], {}
        # Looking for a place to break one huge word takes Qt seconds.
        wrap = QTextOption.WrapMode
        self.setWordWrapMode(wrap.WrapAnywhere if _LONG_WORD.search(source) else wrap.WrapAtWordBoundaryOrAnywhere)
        if is_markdown:
            self.setHtml(markdown.to_html(source, self._draw_formula, self.fontMetrics().horizontalAdvance))
        else:
            self.setPlainText(source.removesuffix("\n"))
        self.updateGeometry()

    def loadResource(self, kind: int, name: QUrl | str) -> Any:
        # Answering None would let Qt look for a file of that name.
        found = re.fullmatch(r"formula:(\d+)", QUrl(name).toString())
        if found and int(found[1]) < len(self._formulas):
            return self._formulas[int(found[1])][1]
        return blank_image(QSize(1, 1))

    def heightForWidth(self, width: int) -> int:
        if width not in self._heights:
            document = self.document()
            laid_out = document.textWidth()
            if width != laid_out:
                document.setTextWidth(width)
            size = document.size()
            self._heights[width] = math.ceil(size.height()) + (14 if size.width() > width + 1 else 0)
            if width != laid_out and self.isVisible():
                document.setTextWidth(laid_out)
        return self._heights[width]

    def sizeHint(self) -> QSize:
        return QSize(200, self.fontMetrics().height())

    def minimumSizeHint(self) -> QSize:
        return QSize(40, self.fontMetrics().height())

    def createMimeDataFromSelection(self) -> QMimeData:
        """Plain text, with each formula as its source."""
        selection, before = self.textCursor(), QTextCursor(self.document())
        before.setPosition(selection.selectionStart(), QTextCursor.MoveMode.KeepAnchor)
        sources = iter(source for source, _ in self._formulas[before.selectedText().count(_OBJECT) :])
        data = QMimeData()
        data.setText(re.sub(_OBJECT, lambda _: next(sources, ""), selection.selection().toPlainText()))
        return data

    def contextMenuEvent(self, event: QContextMenuEvent) -> None:
        menu = passing_menu(self.window())
        if self.textCursor().hasSelection():
            menu.addAction("Copy Se&lection", self.copy)
        self.menu_opening.emit(menu)
        if menu.isEmpty():
            menu.deleteLater()
            event.ignore()
        else:
            menu.popup(event.globalPos())

    def _draw_formula(self, formula: Token) -> str | None:
        source, display = formula.content, formula.meta["display"]
        pixels, x_height = QFontInfo(self.font()).pixelSize() * 1.15, self.fontMetrics().xHeight()
        image = maths.typeset(source, display, pixels, x_height, theme.current().text, self.devicePixelRatio())
        if image is None:
            return None
        self._formulas.append((formula.markup, image))
        size = image.deviceIndependentSize()
        return (
            f'<img src="formula:{len(self._formulas) - 1}" width="{size.width()}" height="{size.height()}" '
            f'alt="{html.escape(source)}" style="vertical-align: middle">'
        )


def _open_link(url: QUrl) -> None:
    if is_web_link(url.toString()):
        QDesktopServices.openUrl(url)


class TextView(QWidget):
    """Shows Markdown or plain text. It is laid out in chunks, so that new text redraws only the last one."""

    menu_opening = Signal(QMenu)

    def __init__(self, text: str, *, markdown: bool = True, fold_at: int = _FOLD_AT) -> None:
        super().__init__()
        self.chunks: list[Chunk] = []
        self._text = ""
        self._next = (0, 0)  # the chunk to go on with, and where it starts in the text
        self._is_behind = False
        self._starts: list[int] = []
        self._is_markdown, self._fold_at = markdown, fold_at
        self._stack = Stack(8 if markdown else 0)
        self._more = link_button("Show more", self._unfold)
        self.setLayout(column(self._stack, self._more))
        self.set_text(text)

    def set_text(self, text: str) -> None:
        if not text.startswith(self._text):
            self._starts, self.chunks = [], []
            clear(self._stack)
        self._text = text
        self._next = (len(self.chunks) - 1, self._starts[-1]) if self.chunks else (0, 0)
        self._catch_up(CHUNKS_AT_ONCE)

    def _go_on(self) -> None:
        self._is_behind = False
        self._catch_up(1)

    def _catch_up(self, most: int) -> None:
        """Adds at most that many chunks. The rest follow shortly, so as not to hold up the window."""
        text, shown = self._text, self._text[: self._fold_at]
        (index, start), end = self._next, len(self.chunks) + most
        while start < len(shown) and index < end:
            heading = chunks.table_heading(self.chunks[index - 1].written) if index and self._is_markdown else ""
            heading = heading if "|" in shown[start : start + 2000].partition("\n")[0] else ""
            source = chunks.first_chunk(heading + shown[start : start + 2 * chunks.CHUNK_CHARACTERS + 1])
            if len(source) <= len(heading):
                heading, source = "", chunks.first_chunk(shown[start:])
            if index == len(self.chunks):
                self._add_chunk(start)
            if self.chunks[index].written != source:
                self.chunks[index].show_source(source, is_markdown=self._is_markdown)
            start, index = start + len(source) - len(heading), index + 1
        self._next = (index, start)
        if start < len(shown) and not self._is_behind:
            self._is_behind = True
            QTimer.singleShot(10, self, self._go_on)
        self._more.setText(f"Show more ({len(text) - len(shown):,} characters)")
        self._more.setHidden(len(shown) == len(text))

    def _add_chunk(self, start: int) -> None:
        chunk = Chunk()
        chunk.menu_opening.connect(self.menu_opening)
        self.chunks.append(chunk)
        self._starts.append(start)
        self._stack.addWidget(chunk)

    def _unfold(self) -> None:
        self._fold_at += 30_000
        self.set_text(self._text)
