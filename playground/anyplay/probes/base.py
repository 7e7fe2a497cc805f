"""The base class of the probes, and the material that their items are made of."""

import asyncio
import random
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import dataclass
from enum import Enum
from pathlib import Path
from typing import ClassVar

from anyplay.engine.engine import Engine
from anyplay.engine.replay import Replay, ReplayPlan
from anyplay.probes.findings import Findings
from anyplay.probes.items import probe_labels
from anyplay.scoring.instant import score_again
from anyplay.scoring.models import NO_JUDGE
from anyplay_adapters.runtime.catalog import Model
from anyplay_sessions.errors import BadInput
from anyplay_sessions.formats.export import Format
from anyplay_sessions.formats.import_formats import ImportFormat, import_path
from anyplay_sessions.formats.importer import Dialogue, Importer
from anyplay_sessions.formats.json_records import Fields
from anyplay_sessions.formats.samples import Sample, samples_of
from anyplay_sessions.store.library import Library


@dataclass(frozen=True)
class Material:
    """What a probe's items are made of. An empty one stands for the probe's starter set."""

    path: Path | None = None  # the benchmark's files, or a Markdown article
    concepts: Sequence[tuple[str, Path, Path | None]] = ()  # with no sound, the name is spoken
    scenario: str = ""
    shows: str = ""
    reply_id: str = ""  # an interleaved reply, as the article
    from_library: bool = False  # every item that the library has
    limit: int | None = None


class OwnMaterial(Enum):
    """The kinds of material that a user can write, each with its fields of `Material`."""

    CONCEPTS = ("concepts",)
    SCENARIO = ("scenario", "shows")
    ARTICLE = ("reply_id",)


class Probe(ABC):
    """A published diagnostic test. It builds its items as sessions, replays them on models, and sums them up."""

    name: ClassVar[str]
    title: ClassVar[str]
    question: ClassVar[str]
    about: ClassVar[str]
    about_starter_set: ClassVar[str]
    own_material: ClassVar[OwnMaterial]
    own_suffixes: ClassVar[tuple[str, ...]] = ()  # of files that go to `build`, and are not the benchmark's
    import_formats: ClassVar[tuple[ImportFormat, ...]]
    export_format: ClassVar[Format]

    def __init__(self, engine: Engine, on_progress: Callable[[str], None]) -> None:
        self._engine, self._library, self._on_progress = engine, engine.library, on_progress
        self._importer = Importer(self._library, "", lambda key: None, lambda: None)
        self.session_ids: list[str] = []
        self.problems: list[str] = []

    @abstractmethod
    async def build(self, material: Material) -> list[Dialogue]:
        """Makes the items from the user's own material, or else from the starter set."""

    async def play(self, model: Model, items: dict[str, Fields]) -> None:
        """Has one model answer the items, which come as their labels by session id."""
        await self._replay(list(items), ReplayPlan(model.name, judge=NO_JUDGE))

    @abstractmethod
    def summarise(self, library: Library) -> Findings:
        """Sums up the replies so far. It takes a library, so that it can run on another thread."""

    async def run(self, material: Material, models: Sequence[str]) -> None:
        resolved = [self._engine.catalog.resolve(model) for model in dict.fromkeys(models)]
        keys = await self._add_items(material)
        labels = {key: probe_labels(samples_of(self._library, key)[0], self.name) for key in keys}
        self.session_ids = _choose_items(labels, material.limit)
        playable = {key: labels[key] for key in self.session_ids if not labels[key].get("results_only")}
        with self._engine.replaying():
            for model in resolved:
                await self.play(model, playable)
        self._on_progress("Scoring")
        await self._engine.scorer.wait()

    def _samples(self, library: Library) -> list[Sample]:
        return [sample for key in self.session_ids for sample in samples_of(library, key)[:1]]

    async def _replay(self, session_ids: Sequence[str], plan: ReplayPlan) -> None:
        if session_ids:
            replay = Replay(self._engine, session_ids, plan)
            replay.on_progress = lambda: self._on_progress(f"{plan.model}: {replay.tally}")
            self._on_progress(f"{plan.model}: starting")
            self.problems += (await replay.run()).problems

    async def _add_items(self, material: Material) -> list[str]:
        if material.from_library:
            keys = self._library.session_ids(query=f"tag:{self.name}")
        elif material.path and material.path.suffix.lower() not in self.own_suffixes:
            self._on_progress("Importing")
            keys = await asyncio.to_thread(self._import, material.path.expanduser())
        else:
            keys = [self._importer.add(item) for item in await self.build(material)]
        if not keys:
            why = self.problems[0] if self.problems else "Run the starter set, or give files."
            raise BadInput(f"There are no {self.title} items. {why}")
        return keys

    def _import(self, path: Path) -> list[str]:
        with closing(Library(self._library.folder)) as library:
            importer = Importer(library, "", lambda key: score_again(library, key), lambda: None)
            outcome = import_path(importer, path, self.import_formats)
        self.problems += map(str, outcome.problems)
        return list(outcome.sessions)


def _choose_items(labels: dict[str, Fields], limit: int | None) -> list[str]:
    """A fixed random choice of `limit` items from each group. Sessions with the same item id stay together."""
    groups: dict[object, dict[object, list[str]]] = defaultdict(lambda: defaultdict(list))
    for key, own in ((key, own) for key, own in labels.items() if own):
        group = tuple(str(own.get(name)) for name in ("subtask", "direction", "task", "domain"))
        groups[group][own.get("id", key)].append(key)
    picks = (random.Random(0).sample(list(own.values()), min(len(own), limit or len(own))) for own in groups.values())
    chosen = {key for items in picks for keys in items for key in keys}
    return [key for key in labels if key in chosen]
