"""The UReason probe: builds, plays, imports and exports its items. Each setting of an item is its own session."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from msgspec import Struct

from anyplay.engine.replay import ReplayPlan
from anyplay.probes import starters, ureason_scores
from anyplay.probes.base import Material, OwnMaterial, Probe
from anyplay.probes.findings import Findings
from anyplay.probes.items import UREASON, export_items, item_labels, probe_format, probe_labels
from anyplay.probes.states import failure_of
from anyplay.probes.ureason_scores import DIRECT, GUIDED, REFINED, refined_identity, refined_prompt, trace_of
from anyplay.scoring.models import NO_JUDGE
from anyplay_adapters.runtime.catalog import Model
from anyplay_sessions.dialogue import Expectation, Sampling, digest
from anyplay_sessions.errors import BadInput
from anyplay_sessions.formats.import_formats import ImportFormat
from anyplay_sessions.formats.importer import Dialogue, Importer, Task, shaped
from anyplay_sessions.formats.json_records import Fields, JsonRecord
from anyplay_sessions.formats.samples import ExportJob, Sample
from anyplay_sessions.media import images
from anyplay_sessions.media.saving import safe_name
from anyplay_sessions.parts import Modality, Text, images_in, text_of
from anyplay_sessions.store.library import Library

_SAMPLING = Sampling(temperature=0, max_tokens=1000)
_FOLDERS = {DIRECT: "direct/direct_", GUIDED: "think/", REFINED: "think-generated_prompts/"}
_INSTRUCTIONS = {
    DIRECT: "Draw the final scene.",
    GUIDED: "Work out the final scene step by step, in words. End with a line that starts with “Refined prompt:” "
    "and describes only that scene.",
}


class _ScenarioRecord(Struct):
    id: int | str
    prompt: str
    expect_en: str
    category: str = "own"


def own_items(scenario: str, shows: str, category: str = "own") -> list[Dialogue]:
    if not (scenario.strip() and shows.strip()):
        raise BadInput("UReason needs a scenario, and what the picture must show.")
    number = 10_000 + int(digest(scenario, shows), 16) % 10**8
    record = {"id": number, "expect_en": shows.strip(), "category": category}
    return [
        _dialogue(record | {"prompt": f"Scenario: {scenario.strip()}\nInstructions:\n{instruction}"}, setting)
        for setting, instruction in _INSTRUCTIONS.items()
    ]


def _dialogue(record: Fields, setting: str, identity: str = "") -> Dialogue:
    item = shaped(record, _ScenarioRecord)
    drawn = Expectation({Modality.IMAGE: 1}, points=(item.expect_en,), points_alone=True)
    tasks = [Task((Text(item.prompt),), drawn, record, Modality.IMAGE)]
    if setting == GUIDED:
        reasoning = Task((Text(item.prompt),), Expectation(points_alone=True), record, Modality.TEXT)
        tasks = [reasoning, Task((Text("Now draw that final scene."),), drawn, {}, Modality.IMAGE)]
    task = item.category.strip().lower()
    labels = item_labels(UREASON, task=task, id=str(item.id), setting=setting, shows=item.expect_en)
    title, identity = f"UReason · {item.category} · {item.id} · {setting}", identity or f"{UREASON}/{setting}/{item.id}"
    return Dialogue(UREASON, identity, title, item.prompt, tasks, labels, sampling=_SAMPLING)


def _refined_items(samples: Sequence[Sample], model: str) -> Iterator[Dialogue]:
    """For each reasoning trace of the model, an item that holds only the prompt cut from it."""
    for sample in (sample for sample in samples if probe_labels(sample, UREASON)["setting"] == GUIDED):
        record = sample.record(sample.turns[0].prompt.id, UREASON)
        for reply in sample.turns[0].counted().values():
            if reply.run.model == model and not failure_of(reply) and (prompt := refined_prompt(trace_of(reply))):
                yield _dialogue(record | {"prompt": prompt}, REFINED, refined_identity(reply))


def is_item(fields: Fields) -> bool:
    return fields.keys() >= {"id", "prompt", "expect_en"} and "evaluation_result" not in fields


def read(importer: Importer, path: Path, entries: Iterator[JsonRecord]) -> None:
    for line, fields, _ in entries:
        with importer.at(path, line):
            importer.add(_dialogue(fields, DIRECT if path.name.startswith("direct") else GUIDED))


def write(job: ExportJob) -> None:
    for sample in export_items(job, UREASON):
        labels, first, last = probe_labels(sample, UREASON), sample.turns[0], sample.turns[-1]
        record, task, setting = sample.record(first.prompt.id, UREASON), safe_name(labels["task"]), labels["setting"]
        name = f"direct_{task}.jsonl" if setting == DIRECT else f"{task}.jsonl"
        if setting != REFINED:
            job.target.append(f"data/{name}", record)
            job.report.exported += 1
        for run_id, reply in last.counted().items():
            if failure_of(reply) or not (pictures := images_in(reply.parts)):
                job.report.leave_out(sample, len(sample.turns), f"The reply of {reply.run.model}, which has no image.")
                continue
            folder = f"results/{job.names[run_id]}/{_FOLDERS[setting]}{task}"
            source = images.portable(job.library.files, pictures[0]).path
            job.target.place(f"{folder}/{safe_name(labels['id'])}{source.suffix}", source)
            reasoned = first.counted().get(run_id) if setting == GUIDED else None
            made = {"id": record["id"], "prompt": text_of(first.prompt.parts)}
            job.target.append(f"{folder}/{name}", made | {"thought": reasoned and trace_of(reasoned)})
            if (judged := ureason_scores.setting_result(last, reply)).right is not None:
                result = {"evaluation_response": judged.note, "evaluation_result": int(judged.right)}
                job.target.append(f"{folder}/eval_vision_results.jsonl", record | result)


class UReason(Probe):
    """The probe that compares what a model draws with and without its own reasoning."""

    name, title, question = UREASON, "UReason", "Does the picture follow the model's own reasoning?"
    about = (
        "A scene is drawn three ways: directly, after the model's own reasoning, and from the prompt that it refined."
    )
    about_starter_set = "Four short scenarios about coloured shapes: 12 pictures."
    own_material = OwnMaterial.SCENARIO
    import_formats = (ImportFormat(is_item, read),)
    export_format = probe_format(title, write)

    async def run(self, material: Material, models: Sequence[str]) -> None:
        if self._engine.config.judge == NO_JUDGE and [self._engine.catalog.resolve(model) for model in models]:
            raise BadInput("UReason needs a judge for its pictures. Choose local, or a model.")
        await super().run(material, models)

    async def build(self, material: Material) -> list[Dialogue]:
        if material.scenario or material.shows:
            return own_items(material.scenario, material.shows)
        return [item for task, scenario, shows in starters.SCENARIOS for item in own_items(scenario, shows, task)]

    async def play(self, model: Model, items: dict[str, Fields]) -> None:
        plan, can_draw = ReplayPlan(model.name), Modality.IMAGE in model.card.modes
        settings = (DIRECT, GUIDED) if can_draw else (DIRECT,)  # reasoning is of no use without a picture
        await self._replay([key for key, labels in items.items() if labels["setting"] in settings], plan)
        if can_draw:
            refined = [self._importer.add(item) for item in _refined_items(self._samples(self._library), model.name)]
            self.session_ids = list(dict.fromkeys(self.session_ids + refined))
            await self._replay(refined, plan)

    def summarise(self, library: Library) -> Findings:
        return ureason_scores.summarise(library, self._samples(library), self._draws_in_context)

    def _draws_in_context(self, name: str) -> bool | None:
        try:
            model = self._engine.catalog.resolve(name)
        except BadInput:
            return None
        in_context = model.card.draws_in_context and not model.composite  # an agent's tool never sees the dialogue
        return in_context if Modality.IMAGE in model.card.modes else None
