"""Guides the user through a probe, and shows what it found."""

from collections.abc import Sequence

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import (
    QGridLayout,
    QLineEdit,
    QListWidget,
    QListWidgetItem,
    QPlainTextEdit,
    QSpinBox,
    QStackedWidget,
    QWidget,
)

from anyplay.app.findings_dialog import FindingsDialog
from anyplay.app.job_dialog import JobDialog, in_library
from anyplay.engine.engine import Engine
from anyplay.probes.items import COHERENCE, UREASON, XMODBENCH
from anyplay.probes.registry import PROBES
from anyplay.probes.running import Material, ProbeRun
from anyplay_sessions.dialogue import Reply
from anyplay_sessions.errors import BadInput
from anyplay_sessions.wording import encodable, shorten
from anyplay_widgets.common.controls import STRETCH, Label, choice_box, column, form, frame
from anyplay_widgets.common.path_field import PathField
from anyplay_widgets.common.view_context import ViewContext

_ABOUT = {
    XMODBENCH: (
        "One four-way question is asked in all six directions between text, picture and sound.",
        "Four coloured shapes, each as a name, a drawing and synthesised speech: 24 items.",
    ),
    UREASON: (
        "A scene is drawn three ways: directly, after the model's own reasoning, and from the prompt that it refined.",
        "Four short scenarios about coloured shapes: 12 pictures.",
    ),
    COHERENCE: (
        "An article's pictures are shuffled, and the model says which belongs in which gap.",
        "Four short articles with drawn pictures.",
    ),
}
_SOURCES = ("The starter set", "My own material", "The benchmark's files", "All its items in this library")


class ProbeDialog(JobDialog):
    session_wanted = Signal(str)

    def __init__(
        self, near: QWidget, engine: Engine, context: ViewContext, models: Sequence[str], replies: Sequence[Reply]
    ) -> None:
        """The first model is ticked. `replies` are illustrated ones that could serve as an article."""
        super().__init__(near, "Probes", "Run")
        self._engine, self._context = engine, context
        self.probe = choice_box({f"{probe.title}: {probe.question}": name for name, probe in PROBES.items()})
        self.source = choice_box(dict.fromkeys(_SOURCES))
        self._about, self._starter = Label(tone="muted", wrap=True), Label(tone="muted", wrap=True)
        self.files = PathField("File or folder", folders=True)
        self.limit = QSpinBox(maximum=100_000, value=5)
        self.limit.setSpecialValueText("All")
        self.limit.setToolTip("A fixed random choice from each task, direction or domain")
        self.concepts = [
            (QLineEdit(placeholderText="Its name"), PathField("Picture"), PathField("Sound", placeholder="Spoken name"))
            for _ in range(4)
        ]
        self.scenario = QPlainTextEdit(
            tabChangesFocus=True, placeholderText="Six cups stand on a tray. Half are taken."
        )
        self.shows = QLineEdit(placeholderText="Exactly three cups on a tray.")
        self.article = PathField("Markdown file", placeholder="With its pictures in the same folder")
        named = {f"{reply.run.model}: reply {reply.id}": reply.id for reply in replies}
        self.reply = choice_box({"None: use the file": ""} | named)
        self._own = {
            XMODBENCH: frame("", self._concept_grid()),
            UREASON: frame("", form({"Scenario": self.scenario, "The picture must show": self.shows})),
            COHERENCE: frame("", form({"Markdown file": self.article, "Or a reply of this session": self.reply})),
        }
        self._pages = [
            frame("", column(self._starter, STRETCH)),
            frame("", form({"File or folder": self.files, "Items from each group": self.limit})),
            frame("", column(Label("With no model ticked, the replies so far are summed up.", "muted"), STRETCH)),
        ]
        self._stack = QStackedWidget()
        self._stack.setMaximumHeight(180)
        for page in (*self._pages, *self._own.values()):
            self._stack.addWidget(page)
        self.models = QListWidget()
        self.models.setMaximumHeight(150)
        for place, name in enumerate(models):
            QListWidgetItem(name, self.models).setCheckState(
                Qt.CheckState.Unchecked if place else Qt.CheckState.Checked
            )
        fields = {
            "Probe": self.probe,
            "": self._about,
            "Material": self.source,
            " ": self._stack,
            "Models": self.models,
        }
        self.lay_out(form(fields))
        self.setMinimumWidth(760)
        for box in (self.probe, self.source):
            box.currentIndexChanged.connect(self._show_choice)
        self._show_choice()

    async def work(self) -> None:
        items = (self.models.item(place) for place in range(self.models.count()))
        models = [item.text() for item in items if item.checkState() == Qt.CheckState.Checked]
        name, material = self.probe.currentData(), self._material()
        if not (models or material.from_library):
            raise BadInput("Tick one or more models.")
        job = ProbeRun(self._engine, name, lambda text: self.outcome.say(f"{shorten(text, 200)}…"))
        await job.run(material, models)
        findings = await in_library(self._engine.library.folder, lambda library, tick: job.findings(library))
        self.outcome.say("Done. Running it again shows the same findings at once.")
        self.show_remarks(job.problems)
        shown = FindingsDialog(self, self._context, self._engine.library.folder, name, findings, job.session_ids)
        shown.session_wanted.connect(self.session_wanted)
        shown.show()

    def _material(self) -> Material:
        source, name = self.source.currentIndex(), self.probe.currentData()
        if source in (0, 3):
            return Material(from_library=source == 3)
        if source == 2:
            material = Material(self.files.path(), limit=self.limit.value() or None)
        elif name == XMODBENCH:
            given = [(encodable(text.text()), picture.path(), sound.path()) for text, picture, sound in self.concepts]
            material = Material(concepts=[(text, picture, sound) for text, picture, sound in given if picture])
        elif name == UREASON:
            material = Material(scenario=encodable(self.scenario.toPlainText()), shows=encodable(self.shows.text()))
        else:
            material = Material(reply_id=key) if (key := self.reply.currentData()) else Material(self.article.path())
        if not (material.path or material.concepts or material.scenario or material.reply_id):
            raise BadInput("The material is not filled in. Fill it in, or choose the starter set.")
        return material

    def _concept_grid(self) -> QGridLayout:
        grid = QGridLayout()
        grid.setContentsMargins(0, 0, 0, 0)
        for place, heading in enumerate(("Concept", "Picture", "Sound (optional)")):
            grid.addWidget(Label(heading, "muted", scale=0.9), 0, place)
            for line, fields in enumerate(self.concepts, 1):
                fields[place].setAccessibleName(f"{heading} {line}")
                grid.addWidget(fields[place], line, place)
        return grid

    def _show_choice(self) -> None:
        name = self.probe.currentData()
        self._about.setText(_ABOUT[name][0])
        self._starter.setText(_ABOUT[name][1])
        self._stack.setCurrentWidget([self._pages[0], self._own[name], *self._pages[1:]][self.source.currentIndex()])
