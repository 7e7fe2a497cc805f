"""The dialog that runs a probe."""

from collections.abc import Sequence

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QGridLayout, QLineEdit, QListWidget, QPlainTextEdit, QSpinBox, QStackedWidget, QWidget

from anyplay.app.findings_dialog import FindingsDialog
from anyplay.app.job_dialog import JobDialog, in_library
from anyplay.engine.engine import Engine
from anyplay.probes.base import Material, OwnMaterial
from anyplay.probes.registry import PROBES
from anyplay_sessions.dialogue import Reply
from anyplay_sessions.errors import BadInput
from anyplay_sessions.wording import encodable, shorten
from anyplay_widgets.common.controls import STRETCH, Label, choice_box, column, form, frame
from anyplay_widgets.common.path_field import PathField
from anyplay_widgets.common.view_context import ViewContext

_SOURCES = ("The starter set", "My own material", "The benchmark's files", "All its items in this library")
_STARTER_SET, _OWN, _FILES, _LIBRARY = _SOURCES
_LIBRARY_HINT = "With no model ticked, the replies so far are summed up."


class ProbeDialog(JobDialog):
    """A form to choose a probe, its material and the models. It runs the probe and opens its findings."""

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
        self.scenario = QPlainTextEdit(placeholderText="Six cups stand on a tray. Half are taken.")
        self.scenario.setTabChangesFocus(True)
        self.shows = QLineEdit(placeholderText="Exactly three cups on a tray.")
        self.article = PathField("Markdown file", placeholder="With its pictures in the same folder")
        named = {f"{reply.run.model}: reply {reply.id}": reply.id for reply in replies}
        self.reply = choice_box({"None: use the file": ""} | named)
        article = form({"Markdown file": self.article, "Or a reply of this session": self.reply})
        self._own_pages = {
            OwnMaterial.CONCEPTS: frame("", self._concept_grid()),
            OwnMaterial.SCENARIO: frame("", form({"Scenario": self.scenario, "The picture must show": self.shows})),
            OwnMaterial.ARTICLE: frame("", article),
        }
        self._pages = {
            _STARTER_SET: frame("", column(self._starter, STRETCH)),
            _FILES: frame("", form({"File or folder": self.files, "Items from each group": self.limit})),
            _LIBRARY: frame("", column(Label(_LIBRARY_HINT, "muted"), STRETCH)),
        }
        self._stack = QStackedWidget()
        self._stack.setMaximumHeight(180)
        for page in (*self._pages.values(), *self._own_pages.values()):
            self._stack.addWidget(page)
        self.models = QListWidget()
        self.models.setMaximumHeight(150)
        self.models.addItems(models)
        for place in range(len(models)):
            self.models.item(place).setCheckState(Qt.CheckState.Unchecked if place else Qt.CheckState.Checked)
        fields = {"Probe": self.probe, "": self._about, "Material": self.source, " ": self._stack}
        self.lay_out(form({**fields, "Models": self.models}))
        self.setMinimumWidth(760)
        for box in (self.probe, self.source):
            box.currentIndexChanged.connect(self._show_choice)
        self._show_choice()

    async def work(self) -> None:
        items = (self.models.item(place) for place in range(self.models.count()))
        models = [item.text() for item in items if item.checkState() == Qt.CheckState.Checked]
        material = self._material()
        if not (models or material.from_library):
            raise BadInput("Tick one or more models.")
        probe = PROBES[self.probe.currentData()](self._engine, lambda text: self.outcome.say(f"{shorten(text, 200)}…"))
        await probe.run(material, models)
        findings = await in_library(self._engine.library.folder, lambda library, tick: probe.summarise(library))
        self.outcome.say("Done. Running it again shows the same findings at once.")
        self.show_remarks(probe.problems)
        shown = FindingsDialog(self, self._context, self._engine.library, probe, findings)
        shown.session_wanted.connect(self.session_wanted)
        shown.show()

    def _material(self) -> Material:
        source, own = self.source.currentText(), PROBES[self.probe.currentData()].own_material
        if source in (_STARTER_SET, _LIBRARY):
            return Material(from_library=source == _LIBRARY)
        if source == _FILES:
            material = Material(self.files.path(), limit=self.limit.value() or None)
        elif own is OwnMaterial.CONCEPTS:
            given = [(encodable(text.text()), picture.path(), sound.path()) for text, picture, sound in self.concepts]
            material = Material(concepts=[(text, picture, sound) for text, picture, sound in given if picture])
        elif own is OwnMaterial.SCENARIO:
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
        probe, source = PROBES[self.probe.currentData()], self.source.currentText()
        self._about.setText(probe.about)
        self._starter.setText(probe.about_starter_set)
        self._stack.setCurrentWidget(self._own_pages[probe.own_material] if source == _OWN else self._pages[source])
