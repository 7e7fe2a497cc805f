"""Has a judge take the built-in exam, and stores how it did."""

import tempfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from anyplay.engine.engine import Engine
from anyplay.scoring.exam.results import SECTIONS, ExamResult, Marked, SectionResult, known_result, store_section
from anyplay.scoring.exam.tasks import Examiner, Task
from anyplay.scoring.judges.factory import make_judge
from anyplay.scoring.models import NO_JUDGE
from anyplay_adapters.protocol import ModelError
from anyplay_adapters.runtime.calls import ModelCaller
from anyplay_adapters.runtime.worker_client import OnEvent
from anyplay_sessions.errors import AnyplayError, BadInput
from anyplay_sessions.store.files import MediaFiles
from anyplay_sessions.wording import count


@dataclass
class Exam:
    """One sitting of the exam. The judge's answers are remembered, so a stopped one soon gets back to its place."""

    engine: Engine
    judge: str
    sections: Sequence[str] = tuple(SECTIONS)
    on_progress: Callable[[str, int, int], None] = lambda title, done, total: None
    cases: dict[str, list[Marked]] = field(default_factory=dict)  # of the sections that gave a result
    remarks: list[str] = field(default_factory=list)
    _done: int = 0

    async def run(self, on_event: OnEvent) -> ExamResult:
        """Returns all that is now known of the judge. Each section is stored as it ends; an outage raises."""
        library = self.engine.library
        resources, _ = await self.engine.scorer.equip(NO_JUDGE, on_event)
        with tempfile.TemporaryDirectory(dir=library.scratch) as folder:
            resources = replace(resources, files=MediaFiles(Path(folder)))  # the pictures stay out of the library
            if not (judge := make_judge(self.judge, resources, library.folder, self.engine.config)):
                raise BadInput("The exam needs a judge. Choose local, or a model.")
            chosen = {n: tasks for n, tasks in Examiner(judge, resources.files).tasks().items() if n in self.sections}
            total = sum(len(task.cases) for tasks in chosen.values() for task in tasks)
            for name, tasks in chosen.items():
                if marked := await self._sit(SECTIONS[name].title, tasks, total, resources.models):
                    store_section(library, judge, name, SectionResult.of(marked))
                    self.cases[name] = marked
        return known_result(library, judge)

    async def _sit(self, title: str, tasks: Sequence[Task], total: int, models: ModelCaller) -> list[Marked]:
        """Empty if every call failed, which shows a judge that is not set up for the section, not a bad one."""
        marked, failures = [], list[str]()
        for task in tasks:
            self.on_progress(title, self._done, total)
            try:
                marked += task.marked(await task.ask())
            except (ModelError, AnyplayError) as error:
                marked += task.marked([(None, str(error))] * len(task.cases))
                failures += [str(error)] * len(task.cases)
            for outage in models.outages.values():
                raise AnyplayError(f"The exam has stopped, and “{title}” has no result. {outage}")
            self._done += len(task.cases)
        if len(failures) == len(marked):
            self.remarks.append(f"“{title}” has no result, as the judge failed on every case. {failures[0]}")
            return []
        if failures:
            failed = count(len(failures), "case")
            self.remarks.append(f"{title}: the judge failed on {failed}, counted as “cannot tell”. {failures[0]}")
        return marked
