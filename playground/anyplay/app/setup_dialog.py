"""The Set up dialog of a model whose weights come in several parts."""

import asyncio
from functools import partial
from typing import Any

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QDialogButtonBox, QFileDialog, QFrame, QProgressBar, QScrollArea, QWidget

from anyplay import environment
from anyplay.config import read_config
from anyplay.engine.engine import Engine
from anyplay_adapters.models.native import setup
from anyplay_adapters.models.native.components import Component
from anyplay_adapters.protocol import Event, ModelError, Progress
from anyplay_sessions.errors import AnyplayError
from anyplay_sessions.wording import file_size
from anyplay_widgets.common import controls
from anyplay_widgets.common.background import spawn
from anyplay_widgets.common.controls import STRETCH, Dialog, ElidedLabel, Label, Problem, column, push_button, row

_TONES = {"checked": "good", "found": "", "to download": "warning", "not found": "bad", "wrong": "bad"}
_HINT = (
    "Download the parts, or point at copies that you have: the others are then looked for in and beside them. "
    "A licence with a question mark is not confirmed, so read the part's own page."
)


class SetupDialog(Dialog):
    """Lists a model's parts, and lets the user download them, point at copies, and check them."""

    def __init__(self, near: QWidget, engine: Engine, name: str) -> None:
        super().__init__(near, f"Set up {name}")
        self._engine, self._name = engine, name
        self._check_results: dict[str, str] = {}
        self._task: asyncio.Task[None] | None = None
        self._about, self._activity, self.problem = Label(wrap=True), ElidedLabel(tone="muted"), Problem()
        self._bar = QProgressBar(textVisible=False)
        self._bar.setFixedHeight(4)
        self._part_list = column()
        scroller = QScrollArea(widgetResizable=True)
        scroller.setFrameShape(QFrame.Shape.NoFrame)
        scroller.setWidget(controls.frame("", self._part_list))
        self._download = push_button("", partial(self._start, download=True), "primary")
        self._check = push_button("Check", partial(self._start, download=False))
        self._stop = push_button("Stop", lambda: self._task and self._task.cancel())
        for button in (self._download, self._check, self._stop):
            self.buttons.addButton(button, QDialogButtonBox.ButtonRole.ActionRole)
        hint = Label(_HINT, "muted", scale=0.9, wrap=True)
        self.fill(self._about, hint, scroller, self.problem, self._activity, self._bar)
        self.resize(720, 680)
        self._show()

    def _show(self) -> None:
        controls.clear(self._part_list)
        parts: list[dict[str, Any]] = []
        try:
            model = self._engine.catalog.resolve(self._name)
            self._about.say(model.card.about)
            parts = environment.part_states(model, self._check_results)
            for part, state in zip(parts, setup.states_of(model), strict=True):
                self._part_list.addWidget(self._part_frame(part, state.component, is_set=part["part"] in model.options))
        except AnyplayError as error:
            self.problem.say(str(error))
        self._part_list.addStretch(1)
        busy, missing = bool(self._task), [part["size"] for part in parts if part["state"] == "to download"]
        self._download.setText(f"Agree and Download {file_size(sum(missing))}")
        self._download.setVisible(bool(missing) and not busy)
        self._check.setEnabled(any(part["path"] for part in parts) and not busy)
        for widget in (self._stop, self._activity, self._bar):
            widget.setVisible(busy)

    def _part_frame(self, part: dict[str, Any], component: Component, *, is_set: bool) -> QFrame:
        links = {"Choose…": partial(self._browse, component)}
        if is_set:
            links["Reset"] = partial(self.point, component.option, "")
        buttons = [controls.link_button(text, action) for text, action in links.items()]
        for button in buttons:
            button.setAccessibleName(f"{button.text()} {component.title}")
            button.setEnabled(not self._task)
        facts = Label(f"{file_size(component.size)} · {component.licence}", "muted")
        heading = row(Label(component.title, bold=True), facts, STRETCH, Label(part["state"], _TONES[part["state"]]))
        place = row(spacing=10)
        if part["problem"]:
            place.addWidget(Label(part["problem"], "bad", scale=0.9, wrap=True), 1)
        else:
            place.addWidget(ElidedLabel(part["path"] or part["source"], "muted", scale=0.9), 1)
        for button in buttons:
            place.addWidget(button, 0, Qt.AlignmentFlag.AlignTop)
        return controls.frame("card", column(heading, place, spacing=2, margins=(10, 7)))

    def point(self, part: str, place: str) -> None:
        folder = self._engine.library.folder
        try:
            environment.point_parts(folder, self._name, {part: place})
            self._engine.configure(read_config(folder))
        except AnyplayError as error:
            self.problem.say(str(error))
            return
        self._check_results = {}  # the other parts may now be found elsewhere
        self.problem.say("")
        self._show()

    def _browse(self, component: Component) -> None:
        dialog = QFileDialog(self, f"Choose the {component.title} ({component.holds})")
        dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        dialog.setFileMode(QFileDialog.FileMode.Directory if component.layout else QFileDialog.FileMode.ExistingFile)
        dialog.fileSelected.connect(partial(self.point, component.option))
        dialog.open()

    def _start(self, *, download: bool) -> None:
        self.problem.say("")
        self._show_progress(Progress("Starting"))
        self._task = spawn(self, self._work(download=download))
        self._task.add_done_callback(self._ended)
        self._show()

    async def _work(self, *, download: bool) -> None:
        async def on_event(event: Event) -> None:
            if isinstance(event, Progress):
                self._show_progress(event)

        try:
            model = self._engine.catalog.resolve(self._name)
            if download:
                await setup.download(model, on_event, agreed=True)
            self._check_results = await setup.check(model, on_event)
        except (AnyplayError, ModelError) as error:
            self.problem.say(str(error))

    def _ended(self, task: asyncio.Task[None]) -> None:
        if self._task:
            self._task = None
            self._show()
        if not task.cancelled():
            task.result()

    def _show_progress(self, progress: Progress) -> None:
        self._activity.setText(progress.label)
        self._bar.setMaximum(0 if progress.fraction is None else 1000)
        self._bar.setValue(round(1000 * (progress.fraction or 0)))

    def done(self, result: int) -> None:
        self._task = None  # deleting the dialog cancels the work, which must then not redraw it
        super().done(result)
