"""The Candidates window: a table of them, which labels many at once."""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import chain, groupby, islice

from PySide6.QtCore import QEvent, QItemSelection, QItemSelectionModel, Qt, Signal
from PySide6.QtGui import QKeySequence, QResizeEvent
from PySide6.QtWidgets import QLineEdit, QSplitter, QWidget

from anyplay.app.job_dialog import in_library
from anyplay_sessions.candidates import Standing, find_candidates, label_candidates, restore_labels, standings
from anyplay_sessions.checklist import BENCHMARKS, Line, checklist
from anyplay_sessions.dialogue import Candidate
from anyplay_sessions.errors import AnyplayError
from anyplay_sessions.formats.export import FORMATS
from anyplay_sessions.labels import Relabelling
from anyplay_sessions.store.library import Library
from anyplay_sessions.store.outline import Place
from anyplay_sessions.wording import count, encodable
from anyplay_widgets.common.background import Refresher, spawn
from anyplay_widgets.common.controls import STRETCH, Dialog, Label, Problem, choice_box, push_button, row
from anyplay_widgets.common.table_view import CopyingTable
from anyplay_widgets.editors.candidates_model import TURNS, CandidatesModel, sort_key
from anyplay_widgets.editors.checklist_view import ChecklistView
from anyplay_widgets.editors.labels_form import RelabelDialog

_AT_ONCE = 50
_WIDTHS = (210, 84, 120, 170, 110, 62, 100, 200)


class CandidatesTable(Dialog):
    """Lists candidates at once, and works out verdicts and needs only for the rows that call for them."""

    turn_wanted = Signal(object)  # a `Place`
    labelled = Signal()

    def __init__(self, near: QWidget, library: Library, query: str = "") -> None:
        super().__init__(near, "Candidates")
        self._library = library
        self._found: list[Candidate] = []
        self._standings: dict[str, Standing] = {}
        self._fresh: set[str] = set()  # the other standings stay in sight until they are worked out again
        self._before: list[Candidate] = []  # as they were ahead of the last labelling
        self._checked: Candidate | None = None  # whose checklist is shown
        self._lister, self._filler, self._checker = (
            Refresher(self, work, self._show_error) for work in (self._list, self._fill, self._check)
        )
        self.search = QLineEdit(query, placeholderText="Search, as in tag:counting status:draft verdict:fail")
        self.search.setAccessibleName("Search")
        self.search.setClearButtonEnabled(True)
        lacking = {f"Not ready for {FORMATS[kind].title}": kind for kind in BENCHMARKS}
        self.lacking = choice_box({"Ready or not": ""} | lacking)
        self.lacking.setAccessibleName("Readiness")
        self.lacking.setMinimumContentsLength(20)
        self.model = CandidatesModel(self._standings, self)
        self.table, self.checklist, self.problem = self._make_table(), ChecklistView(), Problem()
        self.summary, self.outcome = Label(tone="muted"), Label(tone="muted")
        self._lay_out()
        self.search.textChanged.connect(lambda: self._lister.request())
        self.lacking.currentIndexChanged.connect(lambda: self._arrange())
        self.checklist.followed.connect(self._follow)
        self._show_state()
        self.refresh()

    def _make_table(self) -> CopyingTable:
        table = CopyingTable()
        table.setAccessibleName("Candidates")
        table.setModel(self.model)
        table.setSelectionBehavior(CopyingTable.SelectionBehavior.SelectRows)
        table.setShowGrid(False)
        table.setAlternatingRowColors(True)
        table.verticalHeader().hide()
        header = table.horizontalHeader()
        header.setDefaultAlignment(Qt.AlignmentFlag.AlignLeft | Qt.AlignmentFlag.AlignVCenter)
        header.setStretchLastSection(True)
        header.setHighlightSections(False)
        header.setSortIndicator(-1, Qt.SortOrder.AscendingOrder)
        header.setSortIndicatorShown(True)
        header.setSortIndicatorClearable(True)
        for column, width in enumerate(_WIDTHS):
            table.setColumnWidth(column, width)
        header.sortIndicatorChanged.connect(lambda: self._arrange())
        table.verticalScrollBar().valueChanged.connect(lambda: self._filler.request())
        table.selectionModel().selectionChanged.connect(self._show_state)
        table.selectionModel().currentRowChanged.connect(lambda: self._checker.request())
        table.activated.connect(lambda index: self._open(self.model.candidates[index.row()], 1))
        return table

    def _lay_out(self) -> None:
        statuses = {"&Accept": "accepted", "&Reject": "rejected", "&Draft": "draft"}
        self._actions = [
            push_button(text, partial(self.relabel, Relabelling({"status": each}))) for text, each in statuses.items()
        ]
        self._actions.append(push_button("&Label…", lambda: self._ask_for_labels(self.selected())))
        self.undo = push_button("Undo", self._take_back)
        self.undo.setShortcut(QKeySequence.StandardKey.Undo)
        splitter = QSplitter(Qt.Orientation.Vertical, childrenCollapsible=False, handleWidth=8)
        splitter.setStyleSheet("QSplitter::handle { background: transparent; }")
        splitter.addWidget(self.table)
        splitter.addWidget(self.checklist)
        splitter.setStretchFactor(0, 1)
        splitter.setSizes([420, 190])
        finding = row(self.search, self.lacking)
        finding.setStretch(0, 1)
        self.fill(finding, row(*self._actions, self.undo, self.outcome, STRETCH, self.summary), self.problem, splitter)
        splitter.setSizePolicy(self.table.sizePolicy())
        self.resize(1280, 740)
        self.table.setFocus()

    def refresh(self) -> None:
        self._fresh = set()
        self._lister.request()

    def selected(self) -> list[Candidate]:
        selection = self.table.selectionModel().selection()
        spans = (selection.at(at) for at in range(selection.count()))
        rows = {number for span in spans for number in range(span.top(), span.bottom() + 1)}
        return [self.model.candidates[number] for number in sorted(rows)]

    def relabel(self, change: Relabelling, chosen: Sequence[Candidate] = ()) -> None:
        """Of the selected candidates, unless others are given."""
        chosen = chosen or self.selected()

        def work(library: Library) -> str:
            changed = label_candidates(library, chosen, change)
            self._before = changed or self._before
            return f"Changed {count(len(changed), 'candidate')}."

        self._write(work)

    def changeEvent(self, event: QEvent) -> None:
        if event.type() == QEvent.Type.ActivationChange and self.isActiveWindow():
            self.refresh()
        super().changeEvent(event)

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        self._filler.request()

    def _ask_for_labels(self, chosen: Sequence[Candidate]) -> None:
        dialog = RelabelDialog(self, len(chosen))
        dialog.accepted.connect(lambda: self.relabel(dialog.change(), chosen))
        dialog.open()

    def _take_back(self) -> None:
        def work(library: Library) -> str:
            restore_labels(library, self._before)
            restored, self._before = self._before, []
            return f"Restored the labels of {count(len(restored), 'candidate')}."

        self._write(work)

    def _write(self, work: Callable[[Library], str]) -> None:
        async def write() -> None:
            self.problem.say("")
            try:
                self.outcome.setText(await in_library(self._library.folder, lambda library, tick: work(library)))
            except AnyplayError as error:
                self._show_error(error)
            self.refresh()
            self.labelled.emit()

        spawn(self, write())

    async def _list(self) -> None:
        query = encodable(self.search.text())
        self._found = await in_library(self._library.folder, lambda library, tick: find_candidates(library, query))
        self._arrange()

    def _needs_all(self) -> bool:
        return bool(self.lacking.currentData()) or self.table.horizontalHeader().sortIndicatorSection() >= TURNS

    def _arrange(self) -> None:
        """Filters and sorts the rows. The selection stays with its candidates."""
        header, kind, known = self.table.horizontalHeader(), self.lacking.currentData(), self._standings
        rows = [each for each in self._found if not kind or (each.id in known and known[each.id].lacks[kind])]
        if (column := header.sortIndicatorSection()) >= 0:
            descending = header.sortIndicatorOrder() == Qt.SortOrder.DescendingOrder
            rows.sort(key=lambda each: sort_key(each, known.get(each.id), column), reverse=descending)
        chosen, current = {each.id for each in self.selected()}, self._current()
        if self.model.show_candidates(rows):
            self._select(chosen, current.id if current else "")
        self.table.viewport().update()
        self._show_state()
        self._filler.request()
        self._checker.request()

    def _select(self, chosen: set[str], current_id: str) -> None:
        ids, selection = [each.id for each in self.model.candidates], QItemSelection()
        flags = QItemSelectionModel.SelectionFlag
        for is_chosen, group in groupby(range(len(ids)), lambda number: ids[number] in chosen):
            if is_chosen:
                numbers = list(group)
                selection.select(self.model.index(numbers[0], 0), self.model.index(numbers[-1], 0))
        if current_id in ids:
            self.table.selectionModel().setCurrentIndex(self.model.index(ids.index(current_id), 0), flags.NoUpdate)
        self.table.selectionModel().select(selection, flags.ClearAndSelect | flags.Rows)

    async def _fill(self) -> None:
        """Works out a few standings, those in sight first, and asks to go on."""
        first, fresh = max(0, self.table.rowAt(0)), self._fresh
        in_sight = self.model.candidates[
            first : first + self.height() // self.table.verticalHeader().defaultSectionSize()
        ]
        wanted = chain(in_sight, self._found if self._needs_all() else ())
        if not (some := list(islice((each for each in wanted if each.id not in fresh), _AT_ONCE))):
            return
        found = await in_library(self._library.folder, lambda library, tick: list(standings(library, some, tick)))
        self._standings.update(zip((each.id for each in some), found, strict=True))
        fresh.update(each.id for each in some)
        if self._needs_all() and not self._unchecked():
            self._arrange()
        self.table.viewport().update()
        self._show_state()
        self._filler.request()

    def _unchecked(self) -> int:
        return sum(each.id not in self._fresh for each in self._found) if self._needs_all() else 0

    async def _check(self) -> None:
        if candidate := self._current():
            lists = await in_library(self._library.folder, lambda library, tick: checklist(library, candidate))
            self.checklist.show_lines(lists)
        elif self._found:
            self.checklist.say("Choose a row to see its checklist. Enter on a row or a line opens the dialogue there.")
        else:
            self.checklist.say("No candidate is listed. Write or import some dialogues, or search for less.")
        self._checked = candidate

    def _current(self) -> Candidate | None:
        index = self.table.currentIndex()
        return self.model.candidates[index.row()] if index.isValid() else None

    def _follow(self, line: Line) -> None:
        if self._checked and line.turn:
            self._open(self._checked, line.turn)
        elif candidate := self._checked:
            self._ask_for_labels([candidate])

    def _open(self, candidate: Candidate, number: int) -> None:
        key, head_id = candidate.session_id, candidate.head_id
        for prompt_id in self._library.path_ids(key, head_id)[number - 1 : number]:  # it may be gone by now
            self.turn_wanted.emit(Place(key, prompt_id, number, head_id, candidate.name, candidate.labels))

    def _show_state(self) -> None:
        chosen, total = len(self.selected()), len(self._found)
        for button in self._actions:
            button.setEnabled(bool(chosen) and not self._library.read_only)
        self.undo.setEnabled(bool(self._before))
        pieces = [count(len(self.model.candidates), "candidate")]
        if chosen:
            pieces.append(f"{chosen:,} selected")
        if left := self._unchecked():
            pieces.append(f"checked {total - left:,} of {total:,}…")
        self.summary.setText(" · ".join(pieces))

    def _show_error(self, error: Exception) -> None:
        self.problem.say(str(error))
