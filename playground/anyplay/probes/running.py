"""Runs a probe: makes its sessions, replays them on each model, and sums up."""

import asyncio
import random
from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path

from anyplay.engine.engine import Engine
from anyplay.engine.replay import Replay, ReplayPlan
from anyplay.probes import coherence, starters, ureason, xmodbench
from anyplay.probes.items import COHERENCE, UREASON, XMODBENCH, Findings, facts_of
from anyplay.probes.registry import PROBES
from anyplay.probes.ureason_scores import DIRECT, REFINED
from anyplay.scoring.instant import score_again
from anyplay.scoring.models import NO_JUDGE
from anyplay_adapters.protocol import Event, ModelError, Progress
from anyplay_adapters.runtime.calls import chat_message
from anyplay_sessions.errors import AnyplayError, BadInput
from anyplay_sessions.formats.import_formats import import_path
from anyplay_sessions.formats.importer import Dialogue, Importer
from anyplay_sessions.formats.samples import Sample, samples_of
from anyplay_sessions.media import intake
from anyplay_sessions.parts import Media, Modality
from anyplay_sessions.store.library import Library

_VOICE = "piper:en_US-ljspeech-medium"
_NO_CONTEXT = "cannot keep its reasoning in context while it draws, so its guided setting is not the published one."


@dataclass(frozen=True)
class Material:
    """What the items are made of. With none of these, the starter set."""

    path: Path | None = None  # the benchmark's files, or a Markdown article
    concepts: Sequence[tuple[str, Path, Path | None]] = ()  # with no sound, the name is spoken
    scenario: str = ""
    shows: str = ""
    reply_id: str = ""  # an interleaved reply, as the article
    from_library: bool = False  # every item that the library has
    limit: int | None = None


class ProbeRun:
    def __init__(self, engine: Engine, name: str, tell: Callable[[str], None]) -> None:
        self._engine, self._library, self._name, self._tell = engine, engine.library, name, tell
        self._importer = Importer(self._library, "", lambda key: None, lambda: None)
        self.session_ids: list[str] = []
        self.problems: list[str] = []

    async def run(self, material: Material, models: Sequence[str]) -> None:
        engine = self._engine
        resolved = [engine.catalog.resolve(model) for model in dict.fromkeys(models)]
        if self._name == UREASON and resolved and engine.config.judge == NO_JUDGE:
            raise BadInput("UReason needs a judge for its pictures. Choose local, or a model.")
        facts = {key: facts_of(samples_of(self._library, key)[0], self._name) for key in await self._gather(material)}
        self.session_ids = _limited(facts, material.limit)
        playable = [key for key in self.session_ids if not facts[key].get("results_only")]
        with engine.replaying():
            for model in resolved:
                if self._name != UREASON:
                    await self._replay(playable, ReplayPlan(model.name, judge=NO_JUDGE))
                elif Modality.IMAGE in model.card.modes:
                    await self._replay([k for k in playable if facts[k]["setting"] != REFINED], ReplayPlan(model.name))
                    await self._replay(self._refine(playable, model.name), ReplayPlan(model.name))
                else:  # its traces would serve nothing
                    await self._replay(
                        [key for key in playable if facts[key]["setting"] == DIRECT], ReplayPlan(model.name)
                    )
        self._tell("Scoring")
        await engine.scorer.wait()

    def findings(self, library: Library) -> Findings:
        """Of the replies so far. It takes a library, so that it can run on another thread."""
        findings = PROBES[self._name].summarise(library, _samples(library, self.session_ids, self._name))
        if self._name == UREASON:
            models = {run.id: run.model for run in library.runs()}
            for run in findings.runs:
                run["reasoning_in_context"] = self._draws_in_context(models[run["run"]])
            marks = [f"{run['model']} {_NO_CONTEXT}" for run in findings.runs if run["reasoning_in_context"] is False]
            findings.tables[0] = replace(findings.tables[0], note=" ".join([findings.tables[0].note, *marks]))
        return findings

    def _draws_in_context(self, name: str) -> bool | None:
        try:
            model = self._engine.catalog.resolve(name)
        except BadInput:
            return None
        # An agent's drawing tool is given a plan, never the dialogue.
        in_context = model.card.draws_in_context and not model.composite
        return in_context if Modality.IMAGE in model.card.modes else None

    async def _replay(self, session_ids: Sequence[str], plan: ReplayPlan) -> None:
        if session_ids:
            replay = Replay(self._engine, session_ids, plan)
            replay.on_progress = lambda: self._tell(f"{plan.model}: {replay.tally}")
            self._tell(f"{plan.model}: starting")
            self.problems += (await replay.run()).problems

    def _refine(self, session_ids: Sequence[str], model: str) -> list[str]:
        items = ureason.refined_items(_samples(self._library, session_ids, self._name))
        keys = [self._importer.add(item) for trace, item in items if trace.run.model == model]
        self.session_ids = list(dict.fromkeys(self.session_ids + keys))
        return keys

    async def _gather(self, material: Material) -> list[str]:
        path = material.path and material.path.expanduser()
        if material.from_library:
            keys = self._library.session_ids(query=f"tag:{self._name}")
        elif path and not (self._name == COHERENCE and path.suffix.lower() in (".md", ".markdown", ".txt")):
            self._tell("Importing")
            keys = await asyncio.to_thread(self._import, path)
        else:
            keys = [self._importer.add(item) for item in await self._build(material)]
        if not keys:
            why = "".join(f" {problem}" for problem in self.problems[:1])
            raise BadInput(
                f"There are no {PROBES[self._name].title} items.{why or ' Run the starter set, or give files.'}"
            )
        return keys

    def _import(self, path: Path) -> list[str]:
        with closing(Library(self._library.folder)) as library:
            importer = Importer(library, "", lambda key: score_again(library, key), lambda: None)
            outcome = import_path(importer, path, PROBES[self._name].kinds)
        self.problems += map(str, outcome.problems)
        return list(outcome.sessions)

    async def _build(self, material: Material) -> list[Dialogue]:
        library = self._library
        if self._name == UREASON:
            own = material.scenario or material.shows
            return ureason.own_items(material.scenario, material.shows) if own else starters.scenarios()
        if self._name == XMODBENCH:
            return xmodbench.own_items(await self._concepts(material))
        if material.path:
            return [coherence.own_item(*coherence.read_markdown(library.files, material.path.expanduser()))]
        if material.reply_id:
            reply = library.reply(material.reply_id)
            return [coherence.own_item(library.session(reply.session_id).title, reply.parts)]
        return starters.articles(library)

    async def _concepts(self, material: Material) -> list[xmodbench.Concept]:
        if len(material.concepts) not in (0, 4):
            raise BadInput(f"XModBench needs four concepts, and has {len(material.concepts)}.")
        given = [
            (text, self._take(picture, Modality.IMAGE), sound and self._take(sound, Modality.AUDIO))
            for text, picture, sound in material.concepts
        ] or [(text, starters.picture(self._library, text), None) for text in starters.CONCEPTS]
        return [xmodbench.Concept(text, picture, sound or await self._spoken(text)) for text, picture, sound in given]

    def _take(self, path: Path, modality: Modality) -> Media:
        checked = intake.check(path.expanduser())
        if checked.modality is not modality or not isinstance(part := checked.store(self._library.files), Media):
            raise BadInput(f"{checked.name} is no {modality.label} file. Choose one that is.")
        return part

    async def _spoken(self, text: str) -> Media:
        async def hear(event: Event) -> None:
            if isinstance(event, Progress):
                self._tell(event.label)

        models = self._engine.services.resources(self._library.scratch, hear).models
        try:
            spoken = await models.make(_VOICE, chat_message("user", f"{text}."), Modality.AUDIO, 0)
        except ModelError as error:
            raise AnyplayError(f"“{text}” could not be spoken. {error}") from error
        return self._take(Path(spoken.outputs[0].path), Modality.AUDIO)


def _samples(library: Library, session_ids: Sequence[str], name: str) -> list[Sample]:
    return [sample for key in session_ids for sample in samples_of(library, key)[:1] if facts_of(sample, name)]


def _limited(facts: dict[str, dict[str, object]], limit: int | None) -> list[str]:
    """A fixed random choice of that many from each group. UReason's settings of one item stay together."""
    groups: dict[object, dict[object, list[str]]] = defaultdict(lambda: defaultdict(list))
    for key, own in ((key, own) for key, own in facts.items() if own):
        group = tuple(str(own.get(name)) for name in ("subtask", "direction", "task", "domain"))
        groups[group][own.get("id", key)].append(key)
    picks = (random.Random(0).sample(list(own.values()), min(len(own), limit or len(own))) for own in groups.values())
    chosen = {key for items in picks for keys in items for key in keys}
    return [key for key in facts if key in chosen]
