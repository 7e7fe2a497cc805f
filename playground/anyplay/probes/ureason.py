"""UReason's items: building, reading and writing them. Each setting of an item is a session of its own."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from msgspec import Struct

from anyplay.probes.items import UREASON, facts_of, labels_for, mishap, of_probe
from anyplay.probes.ureason_scores import (
    DIRECT,
    GUIDED,
    REFINED,
    refined_identity,
    refined_prompt,
    trace_of,
    verdict,
)
from anyplay_sessions.dialogue import Expectation, Reply, Sampling, digest
from anyplay_sessions.errors import BadInput
from anyplay_sessions.formats.importer import Dialogue, Importer, Task, shaped
from anyplay_sessions.formats.json_records import Fields, JsonRecord
from anyplay_sessions.formats.samples import ExportJob, Sample
from anyplay_sessions.media import images
from anyplay_sessions.media.saving import safe_name
from anyplay_sessions.parts import Modality, Text, images_in, text_of

_SAMPLING = Sampling(temperature=0, max_tokens=1000)
_FOLDERS = {DIRECT: "direct/direct_", GUIDED: "think/", REFINED: "think-generated_prompts/"}
_INSTRUCTIONS = {
    DIRECT: "Draw the final scene.",
    GUIDED: "Work out the final scene step by step, in words. End with a line that starts with “Refined prompt:” "
    "and describes only that scene.",
}


class _Item(Struct):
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
    item = shaped(record, _Item)
    drawn = Expectation({Modality.IMAGE: 1}, points=(item.expect_en,), points_alone=True)
    tasks = [Task((Text(item.prompt),), drawn, record, Modality.IMAGE)]
    if setting == GUIDED:
        reasoning = Task((Text(item.prompt),), Expectation(points_alone=True), record, Modality.TEXT)
        tasks = [reasoning, Task((Text("Now draw that final scene."),), drawn, {}, Modality.IMAGE)]
    labels = labels_for(
        UREASON, task=item.category.strip().lower(), id=str(item.id), setting=setting, shows=item.expect_en
    )
    title, identity = f"UReason · {item.category} · {item.id} · {setting}", identity or f"{UREASON}/{setting}/{item.id}"
    return Dialogue(UREASON, identity, title, item.prompt, tasks, labels, sampling=_SAMPLING)


def refined_items(samples: Sequence[Sample]) -> Iterator[tuple[Reply, Dialogue]]:
    """For each trace, a session that holds only the prompt cut from it."""
    for sample in (sample for sample in samples if facts_of(sample, UREASON)["setting"] == GUIDED):
        record = sample.record(sample.turns[0].prompt.id, UREASON)
        for reply in sample.turns[0].counted().values():
            if not mishap(reply) and (prompt := refined_prompt(trace_of(reply))):
                yield reply, _dialogue(record | {"prompt": prompt}, REFINED, refined_identity(reply))


def is_item(fields: Fields) -> bool:
    return fields.keys() >= {"id", "prompt", "expect_en"} and "evaluation_result" not in fields


def read(importer: Importer, path: Path, entries: Iterator[JsonRecord]) -> None:
    for line, fields, _ in entries:
        with importer.at(path, line):
            importer.add(_dialogue(fields, DIRECT if path.name.startswith("direct") else GUIDED))


def write(job: ExportJob) -> None:
    for sample in of_probe(job, UREASON):
        facts, first, last = facts_of(sample, UREASON), sample.turns[0], sample.turns[-1]
        record, task, setting = sample.record(first.prompt.id, UREASON), safe_name(facts["task"]), facts["setting"]
        name = f"{'direct_' * (setting == DIRECT)}{task}.jsonl"
        if setting != REFINED:
            job.target.append(f"data/{name}", record)
            job.report.exported += 1
        for run_id, reply in last.counted().items():
            if mishap(reply) or not (pictures := images_in(reply.parts)):
                job.report.leave_out(sample, len(sample.turns), f"The reply of {reply.run.model}, which has no image.")
                continue
            folder = f"results/{job.names[run_id]}/{_FOLDERS[setting]}{task}"
            source = images.portable(job.library.files, pictures[0]).path
            job.target.place(f"{folder}/{safe_name(facts['id'])}{source.suffix}", source)
            reasoned = first.counted().get(run_id) if setting == GUIDED else None
            made = {
                "id": record["id"],
                "prompt": text_of(first.prompt.parts),
                "thought": reasoned and trace_of(reasoned),
            }
            job.target.append(f"{folder}/{name}", made)
            if (judged := verdict(last, reply)).right is not None:
                result = {"evaluation_response": judged.note, "evaluation_result": int(judged.right)}
                job.target.append(f"{folder}/eval_vision_results.jsonl", record | result)
