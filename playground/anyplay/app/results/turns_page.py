"""The page of Results with the charts, the filters, the grid, and the replies of one turn."""

from collections import Counter
from collections.abc import Mapping, Sequence

from PySide6.QtCore import QPoint, Qt, QTimer, Signal
from PySide6.QtGui import QHideEvent, QResizeEvent
from PySide6.QtWidgets import QButtonGroup, QSplitter, QToolButton, QWidget

from anyplay.app.figure_tables import save_button
from anyplay.app.results.charts import ChartStrip
from anyplay.app.results.survey import FILTERS, Line, Outcomes, Survey, outcomes_of, tally
from anyplay.reports.grid import played
from anyplay.reports.table_formats import TextTable
from anyplay_sessions.dialogue import Turn
from anyplay_sessions.errors import BadInput
from anyplay_sessions.store import user_marks
from anyplay_sessions.store.library import Library
from anyplay_sessions.store.outline import Place
from anyplay_widgets.common.controls import STRETCH, Label, column, frame, row
from anyplay_widgets.common.view_context import ViewContext
from anyplay_widgets.results.cells import word_for
from anyplay_widgets.results.grid_model import Column, GridModel
from anyplay_widgets.results.grid_view import GridView
from anyplay_widgets.results.side_by_side import SideBySide

_REPLIES_HEIGHT = 420
_ROOM_FOR_ALL = 860  # the height from which the charts stay while replies are shown


class TurnsPage(QWidget):
    """The grid opens before the verdicts of all turns are known. The counts and filters follow."""

    dialogue_wanted = Signal(object)  # the `Place`
    run_clicked = Signal(str, QPoint)

    def __init__(self, library: Library, context: ViewContext) -> None:
        super().__init__()
        self._library, self._survey = library, Survey()
        self._outcomes: dict[str, Outcomes] = {}  # by prompt id
        self._news: dict[str, Outcomes] = {}  # those that came while all were being read
        self._is_complete = False
        self._seen: set[str] = set()
        self._noted: set[str] = set()
        self.charts = ChartStrip()
        self.model = GridModel(self._read_turn, self)
        self.grid = GridView(context, self.model)
        self.replies = SideBySide(context, self._open_dialogue, self._close_replies)
        self._nothing = Label(tone="muted")
        self._filter = "All"
        self._filters = QButtonGroup(self)
        for name in FILTERS:
            self._filters.addButton(button := QToolButton())
            button.setCheckable(True)
            button.setChecked(name == self._filter)
            button.setObjectName("pill")
            button.setAccessibleName(name)
        self._save = save_button(self.grid, "Verdicts", self.table)
        tools = row(*self._filters.buttons(), self._nothing, STRETCH, self._save)
        self._splitter = QSplitter(Qt.Orientation.Vertical, childrenCollapsible=False, handleWidth=1)
        self._splitter.addWidget(frame("", column(tools, self.grid)))
        self._splitter.addWidget(self.replies)
        self.replies.hide()
        self._layout = column(self.charts, spacing=8, margins=(0, 6))
        self._layout.addWidget(self._splitter, 1)
        self.setLayout(self._layout)
        self._soon = QTimer(self, singleShot=True, interval=300)
        self._noting = QTimer(self, singleShot=True, interval=700)
        self._connect()

    def _connect(self) -> None:
        self._soon.timeout.connect(self._arrange)
        self._noting.timeout.connect(self.note_seen)
        self._filters.buttonClicked.connect(self._choose_filter)
        self.grid.seen.connect(self._on_seen)
        self.grid.clicked.connect(self._open_replies)
        self.grid.entered_by_key.connect(
            lambda: self._open_dialogue() if self.replies.isVisible() else self._open_replies()
        )
        self.grid.selectionModel().currentRowChanged.connect(self._show_replies)
        self.grid.horizontalHeader().sectionClicked.connect(self._on_heading)

    def show_survey(self, survey: Survey) -> None:
        self._survey = survey
        self._arrange()

    def expect_outcomes(self) -> None:
        self._news = {}

    def show_outcomes(self, outcomes: Mapping[str, Outcomes]) -> None:
        self._outcomes |= outcomes
        self._outcomes |= self._news
        self._is_complete = True
        self._arrange()

    def show_turn(self, turn: Turn) -> None:
        self._outcomes[turn.prompt.id] = self._news[turn.prompt.id] = outcomes_of(turn)
        if not self._soon.isActive():
            self._soon.start()

    def table(self) -> TextTable:
        """The turns that the filter lets through."""
        places, columns = self.model.places, self.model.columns
        if any(place.prompt_id not in self._outcomes for place in places):
            raise BadInput("The verdicts are still being read. Try again in a moment.")
        rows = [
            [place.session_id, place.title, str(place.number), *(word_for(each) if each else "-" for each in line)]
            for place, line in zip(places, self._lines(places), strict=True)
        ]
        return TextTable("Verdicts", ["Session", "Title", "Turn", *(each.name for each in columns)], rows)

    def note_seen(self) -> None:
        """A later vote on a reply that was seen here does not count as blind."""
        if new := self._seen - self._noted:
            user_marks.reveal(self._library, new)
            self._noted |= new
        self._seen = set()

    def hideEvent(self, event: QHideEvent) -> None:
        self.note_seen()

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._fold_charts()

    def _lines(self, places: Sequence[Place]) -> list[Line]:
        known, run_ids = self._outcomes, self._survey.run_ids
        return [tuple(map(known.get(place.prompt_id, {}).get, run_ids)) for place in places]

    def _choose_filter(self, button: QToolButton) -> None:
        self._filter = button.accessibleName()
        self._arrange()

    def _arrange(self) -> None:
        survey = self._survey
        lines = self._lines(survey.places)
        turns = Counter(lines)
        for button in self._filters.buttons():
            name = button.accessibleName()
            number = sum(turns[line] for line in turns if FILTERS[name](line))
            button.setText(f"{name}  {number:,}" if self._is_complete or name == "All" else name)
        kept = set(filter(FILTERS[self._filter], turns))
        places = [place for place, line in zip(survey.places, lines, strict=True) if line in kept]
        columns = [
            Column(key, survey.names[key], list(survey.names).index(key), tally(turns, at) if self._is_complete else "")
            for at, key in enumerate(survey.run_ids)
        ]
        self.grid.show_grid(places, columns)
        self._nothing.say(
            "" if places else "No turn is of that kind." if self._is_complete else "Reading the verdicts…"
        )
        self._save.setEnabled(bool(places) and self._is_complete)
        self._show_replies()

    def _read_turn(self, prompt_id: str) -> Turn | None:
        try:
            return self._library.turn(prompt_id)
        except BadInput:  # it was deleted since the survey
            return None

    def _current(self) -> Place | None:
        return self.model.places[index.row()] if (index := self.grid.currentIndex()).isValid() else None

    def _open_replies(self) -> None:
        if self.replies.isHidden():
            self.replies.show()
            self._fold_charts()
            self._layout.activate()
            share = max(self.height() // 3, self._splitter.height() - _REPLIES_HEIGHT)
            self._splitter.setSizes([share, self._splitter.height() - share])
            QTimer.singleShot(0, self, lambda: self.grid.scrollTo(self.grid.currentIndex()))
        self._show_replies()

    def _show_replies(self) -> None:
        if self.replies.isHidden():
            return
        if not (place := self._current()) or not (turn := self._read_turn(place.prompt_id)):
            self._close_replies()
            return
        replies = played(turn)
        shown = [(each.name, replies[each.run_id]) for each in self.model.columns if each.run_id in replies]
        self.replies.show_turn(place, turn, shown)
        for _, reply in shown:
            self._on_seen(reply.id)

    def _close_replies(self) -> None:
        self.replies.hide()
        self._fold_charts()

    def _fold_charts(self) -> None:
        self.charts.setVisible(self.replies.isHidden() or self.height() >= _ROOM_FOR_ALL)

    def _open_dialogue(self) -> None:
        if place := self._current():
            self.dialogue_wanted.emit(place)

    def _on_seen(self, reply_id: str) -> None:
        if reply_id not in self._noted:
            self._seen.add(reply_id)
            if not self._noting.isActive():
                self._noting.start()

    def _on_heading(self, section: int) -> None:
        if section:
            header = self.grid.horizontalHeader()
            corner = header.mapToGlobal(QPoint(header.sectionViewportPosition(section), header.height()))
            self.run_clicked.emit(self.model.columns[section - 1].run_id, corner)
