"""A table of figures in the window, which copies whole and saves for a paper."""

from collections.abc import Callable, Sequence

from PySide6.QtGui import QGuiApplication
from PySide6.QtWidgets import QMenu, QToolButton, QWidget

from anyplay.reports.table_formats import TableFormat, TextTable, formatted
from anyplay_widgets.common.controls import Label, column, frame, row
from anyplay_widgets.common.popups import menu_button
from anyplay_widgets.common.save_as import add_save_entries
from anyplay_widgets.common.table_view import CopyingTable, figures_table

_KINDS = {"csv": "CSV", "md": "Markdown", "tex": "LaTeX"}
_FORMATS: dict[str, TableFormat] = {"csv": "csv", "md": "markdown", "tex": "latex"}


def save_button(view: CopyingTable, name: str, table: Callable[[], TextTable]) -> QToolButton:
    """Gives the menu that copies and saves the table. From now on the view copies that table when all is selected."""

    def copy(kind: TableFormat) -> None:
        QGuiApplication.clipboard().setText(formatted(table(), kind))

    def fill(menu: QMenu) -> None:
        add_save_entries(menu, view, name, _KINDS, lambda suffix: formatted(table(), _FORMATS[suffix]).encode())
        menu.addSeparator()
        menu.addAction("Copy for a Spreadsheet", lambda: copy("tsv"))
        menu.addAction("Copy as Markdown", lambda: copy("markdown"))
        menu.addAction("Copy as LaTeX", lambda: copy("latex"))

    view.whole = lambda: formatted(table(), "tsv")
    return menu_button("import", "Save table", fill, labelled=True)


def table_view(table: TextTable) -> QWidget:
    view = figures_table(table.title, table.headings, table.rows)
    heading = row(save_button(view, table.title, lambda: table))
    heading.insertWidget(0, Label(table.title, bold=True, wrap=True), 1)
    notes = [Label(table.note, "muted", scale=0.9, wrap=True)] if table.note else []
    return frame("", column(heading, view, *notes, spacing=4))


def table_views(shown: Sequence[TextTable], when_empty: str) -> list[QWidget]:
    return [table_view(table) for table in shown if table.rows] or [Label(when_empty, "muted", wrap=True)]
