"""The dialog that generates dialogues."""

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QSpinBox, QWidget

from anyplay.app.job_dialog import JobDialog
from anyplay.engine.engine import Engine
from anyplay.hunting.generating import DEFAULT_COUNT, DEFAULT_LEVEL, MAX_COUNT, Generator, outcome_sentence
from anyplay.hunting.task import LEVELS
from anyplay.hunting.tasks import all_tasks, tasks_named
from anyplay_adapters.protocol import Event, Progress
from anyplay_sessions.dialogue import MAX_SEED
from anyplay_sessions.errors import BadInput
from anyplay_widgets.common.controls import Label, form
from anyplay_widgets.common.tick_list import TickList

_ABOUT = "Programs write these dialogues, so every answer is certain and no judge is needed. Replay plays them."


class GenerateDialog(JobDialog):
    """A form for tasks, a level, a count and a seed. It adds unplayed candidates."""

    added = Signal()  # also after a Stop
    generated = Signal(str)  # the first session's id

    def __init__(self, near: QWidget, engine: Engine) -> None:
        super().__init__(near, "Generate Dialogues", "Generate")
        self._engine, tasks = engine, all_tasks()
        self.tasks = TickList({name: f"{name}: {task.about}" for name, task in tasks.items()}, ["count"], 12)
        self.level = QSpinBox(minimum=LEVELS[0], maximum=LEVELS[-1], value=DEFAULT_LEVEL, suffix=f" of {LEVELS[-1]}")
        self.number = QSpinBox(minimum=1, maximum=MAX_COUNT, value=DEFAULT_COUNT)
        self.seed = QSpinBox(maximum=MAX_SEED)
        self.seed.setToolTip("The same seed gives the same dialogues")
        fields = {"Tasks": self.tasks, "Level": self.level, "Dialogues of each": self.number, "Seed": self.seed}
        self.lay_out(Label(_ABOUT, "muted", wrap=True), form(fields))
        self.setMinimumWidth(700)

    async def work(self) -> None:
        if not (tasks := tasks_named(self.tasks.ticked())):
            raise BadInput("Tick one or more tasks.")
        library, number, sessions = self._engine.library, self.number.value(), list[str]()
        known = set(library.session_ids())

        def note(session_id: str) -> None:
            sessions.append(session_id)
            self.bar.setValue(len(sessions))
            self.outcome.say(f"Generating: {len(sessions):,} of {self.bar.maximum():,}…")

        self.bar.setMaximum(number * len(tasks))
        self.bar.setValue(0)
        generator = Generator(library, self._engine.services.resources(library.scratch, self._hear).models)
        try:
            problems = await generator.add_many(tasks, self.level.value(), self.seed.value(), number, note)
        finally:
            self.added.emit()
        self.outcome.say(outcome_sentence(len(set(sessions) - known), len(sessions)))
        self.show_remarks(problems)
        if sessions:
            self.generated.emit(sessions[0])

    async def _hear(self, event: Event) -> None:
        if isinstance(event, Progress) and event.label:
            self.outcome.say(f"{event.label}…")
