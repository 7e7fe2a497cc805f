"""The main window."""

import asyncio
from functools import cached_property
from itertools import permutations
from typing import TYPE_CHECKING

from PySide6.QtCore import QByteArray, QEvent, QSize
from PySide6.QtGui import QCloseEvent, QDragEnterEvent, QDropEvent
from PySide6.QtWidgets import QFrame, QMainWindow, QSplitter, QStackedWidget

from anyplay.app.appearance import Appearance
from anyplay.app.dialogue_pane import DialoguePane
from anyplay.app.library_actions import LibraryActions
from anyplay.app.menus import add_menus
from anyplay.app.questions import ask
from anyplay.config import Config
from anyplay.engine.engine import Engine
from anyplay_sessions.errors import StorageError
from anyplay_sessions.store.library import Library
from anyplay_sessions.store.outline import still_blind
from anyplay_sessions.wording import count, encodable, shorten, visible
from anyplay_widgets.common import background
from anyplay_widgets.common.controls import Label, link_button, tip, tool_button
from anyplay_widgets.common.icons import icon
from anyplay_widgets.common.view_context import ViewContext
from anyplay_widgets.transcript.session_list import PAGE, SessionList

if TYPE_CHECKING:
    from anyplay.app.results.view import ResultsView
    from anyplay.engine.review import QueueKind


class Window(QMainWindow):
    """The main window: the list of sessions, beside either the results or the open session with its panels."""

    def __init__(self, library: Library, config: Config, session_id: str | None) -> None:
        super().__init__()
        self.closing = asyncio.Event()
        self.engine = Engine(library, config, self._may_download, self._may_run)
        self.appearance = Appearance(library, self)
        self.context = ViewContext(library.files, library.scratch, self)
        self.sessions = SessionList()
        self.pane = DialoguePane(self.engine, self.context)
        self._list_refresher = background.Refresher(self, self._list_sessions, lambda error: self.announce(str(error)))
        self._list_limit = PAGE
        self.sessions_button = tool_button("sidebar", "Show or hide the sessions")
        self.results_button = tool_button("podium", "Results", labelled=True)
        self.results_button.setCheckable(True)
        self.results_button.toggled.connect(self._show_results)
        self.library_actions = LibraryActions(self.pane, self.sessions, self.sessions_button, self.results_button)
        self.open_session = self.library_actions.open_session
        self._lay_out()
        add_menus(self, self.pane, self.library_actions, self.appearance, self._panel_buttons, self._review)
        self.sessions.chosen.connect(self.open_session)
        self.sessions.list.clicked.connect(self.library_actions.show_dialogue)  # also on the one that is open
        self.sessions.search.textChanged.connect(lambda: self._set_list_limit(PAGE))
        self.sessions.more_wanted.connect(lambda: self._set_list_limit(len(self.sessions.model.sessions) + PAGE))
        self.sessions.known_terms = lambda: {"model": sorted({r.model for r in library.runs()}), "tag": library.tags()}
        self.pane.changed.connect(self._show_state)
        self.context.announced.connect(self.announce)
        self.appearance.changed.connect(self.pane.transcript.rebuild)
        self.appearance.changed.connect(self.pane.composer.edit.redraw_chips)
        self.open_session(session_id or library.recall("session", str, "") or None)
        self.pane.scoring.connect(self._show_scoring)
        self.engine.adopt_scoring()
        if library.read_only:
            self.pane.composer.problem.say("This library is read-only. You can read and export it, but add nothing.")

    def _lay_out(self) -> None:
        library, pane = self.engine.library, self.pane
        splitter, dialogue = (QSplitter(childrenCollapsible=False, handleWidth=1) for _ in range(2))
        for widget in (pane, pane.scores, pane.settings):
            dialogue.addWidget(widget)
        dialogue.setStretchFactor(0, 1)
        dialogue.setSizes([760, 280, 280])
        self._views = QStackedWidget()
        self._views.addWidget(dialogue)
        splitter.addWidget(self.sessions)
        splitter.addWidget(self._views)
        splitter.setStretchFactor(1, 1)
        splitter.setSizes([240, 1040])
        self.setCentralWidget(splitter)
        self.settings_button = tool_button("settings", "Settings", labelled=True)
        self.settings_button.setToolTip("System prompt, sampling and seed")
        self.scores_button = tool_button("chart", "Scores", labelled=True)
        self.scores_button.setToolTip("Scores by turn, and the judge")
        self._panel_buttons = (self.sessions_button, self.settings_button, self.scores_button)
        panels = (self.sessions, pane.settings, pane.scores)
        shown = library.recall("panels", tuple[bool, bool, bool], (True, False, False))
        for button, panel, is_shown in zip(self._panel_buttons, panels, shown, strict=True):
            button.setCheckable(True)
            button.setChecked(is_shown)
            button.toggled.connect(panel.setVisible)
            panel.setVisible(is_shown)
        for one, other in permutations((self.scores_button, self.settings_button)):  # they share the right side
            one.toggled.connect(lambda on, other=other: other.setChecked(other.isChecked() and not on))
        self.sessions.tools.addWidget(self.results_button)
        for picture, name, action in (
            ("retry", "Replay", self.library_actions.replay),
            ("probe", "Probes", self.library_actions.probes),
            ("import", "Import", self.library_actions.import_files),
            ("export", "Export", self.library_actions.export),
        ):
            self.sessions.tools.addWidget(last_tool := tool_button(picture, name, action, labelled=True))
        pane.header.insertWidget(0, self.sessions_button)
        pane.header.addWidget(self.scores_button)
        pane.header.addWidget(self.settings_button)
        self.setTabOrder(last_tool, self.sessions_button)
        self.setTabOrder(pane.candidate_button, self.scores_button)
        self.setTabOrder(self.scores_button, self.settings_button)
        self._activity = Label(tone="muted", scale=0.9)
        self._activity.setContentsMargins(0, 0, 8, 0)
        self._stop_others = link_button("Stop", pane.stop)
        self.statusBar().setSizeGripEnabled(False)
        self.statusBar().addPermanentWidget(self._activity)
        self.statusBar().addPermanentWidget(self._stop_others)
        self.setWindowIcon(icon("app", "accent"))
        self.setAcceptDrops(True)
        self.resize(self.screen().availableSize().boundedTo(QSize(1280, 820)))
        self.restoreGeometry(QByteArray(library.recall("geometry", bytes, b"")))

    @cached_property
    def results(self) -> "ResultsView":
        """It is made on first use, to keep the start short."""
        from anyplay.app.results.view import ResultsView

        view = ResultsView(self.pane, self.library_actions.scope)
        view.closed.connect(self.library_actions.show_dialogue)
        view.review_wanted.connect(self._review)
        view.turns.dialogue_wanted.connect(self.library_actions.open_turn)
        self.sessions.search.textChanged.connect(view.follow_search)
        self._views.addWidget(view)
        return view

    def _show_results(self, shown: bool) -> None:
        self.pane.save()  # whether the open session is blind
        self._views.setCurrentIndex(self._views.indexOf(self.results) if shown else 0)
        (self.results.turns.grid if shown else self.pane.composer).setFocus()

    def _review(self, queue: "QueueKind") -> None:
        """Of the sessions that Results shows, or else of all."""
        from anyplay.app.review import open_review

        self.pane.save()
        library = self.engine.library
        keys = self.results.survey.session_ids if self.results_button.isChecked() else library.session_ids()
        blind = still_blind(library, keys)
        open_review(self, self.engine, self.context, [key for key in keys if key not in blind], queue)

    def announce(self, text: str) -> None:
        self.statusBar().showMessage(text, 6000)

    async def shut_down(self) -> None:
        self.hide()
        self.pane.transcript.close_editor(keep_edits=True)
        self.pane.save()
        await background.cancel_all()
        await self.engine.close()
        await background.cancel_all()  # what the last events started
        await self.context.close()
        try:
            self.engine.library.remember("geometry", bytes(self.saveGeometry().data()))
            self.engine.library.remember("panels", [button.isChecked() for button in self._panel_buttons])
        except StorageError:
            pass  # a full disk must not keep the window from closing

    def closeEvent(self, event: QCloseEvent) -> None:
        event.ignore()  # cleaning up has to await, which is too late once Qt has quit
        self.closing.set()

    def changeEvent(self, event: QEvent) -> None:
        if event.type() == QEvent.Type.ActivationChange and self.isActiveWindow() and not self.closing.is_set():
            self.pane.refresh()
            self._list_refresher.request()
        super().changeEvent(event)

    def focusNextPrevChild(self, forward: bool) -> bool:
        self.pane.transcript.order_tabs()
        return super().focusNextPrevChild(forward)

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        if event.source() is None and self.pane.composer.edit.canInsertFromMimeData(event.mimeData()):
            event.acceptProposedAction()

    def dropEvent(self, event: QDropEvent) -> None:
        self.library_actions.show_dialogue()
        self.pane.composer.edit.insertFromMimeData(event.mimeData())

    def _show_state(self) -> None:
        session_id = self.pane.session_id
        title = session.title if session_id and (session := self.engine.library.find_session(session_id)) else ""
        self.setWindowTitle(f"{shorten(title, 80).replace('[*]', '[*][*]')} — Anyplay" if title else "Anyplay")
        others = [event for event in self.engine.running() if event.reply.session_id != session_id]
        if self.statusBar().findChild(QFrame, "replay"):  # it has its own count and Stop
            others = []
        loaded = self.engine.pool.loaded_names()
        idle = f"{count(len(loaded), 'model')} loaded" if loaded else ""
        self._activity.setText(f"{count(len(others), 'answer')} under way in other sessions" if others else idle)
        self._activity.setToolTip("" if self.pane.model_bar.blind else tip("\n".join(loaded)))
        self._stop_others.setVisible(bool(others))
        self._list_refresher.request()

    def _show_scoring(self, text: str) -> None:
        """The end of scoring takes away only its own message."""
        if text or self.statusBar().currentMessage().startswith("Scoring: "):
            self.statusBar().showMessage(text)

    def _set_list_limit(self, limit: int) -> None:
        self._list_limit = limit
        self._list_refresher.request()

    async def _list_sessions(self) -> None:
        query = encodable(self.sessions.search.text())
        found = await asyncio.to_thread(self.engine.library.sessions, query, self._list_limit)
        busy = {event.reply.session_id for event in self.engine.running()}
        self.sessions.show_sessions(found, self.pane.session_id, busy)

    async def _may_download(self, question: str) -> bool:
        return await ask(self, "Download a Model", f"{question}\n\nDownload it?")

    async def _may_run(self, code: str) -> bool:
        warning = "A model wrote this code. There is no sandbox here, so it could reach your files and the network."
        return await ask(self, "Run Code", f"{warning}\n\n{visible(code)}\n\nRun it?")
