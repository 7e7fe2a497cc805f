"""XModBench's items and results: building, reading and writing them."""

import json
import random
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import permutations
from pathlib import Path
from typing import Any, Literal

from msgspec import Struct

from anyplay.probes.items import XMODBENCH, Finder, Nameless, facts_of, labels_for, mishap, of_probe, place_file, said
from anyplay.probes.xmodbench_scores import read_letter
from anyplay_sessions.dialogue import Expectation, Sampling
from anyplay_sessions.errors import BadInput
from anyplay_sessions.formats.importer import Answer, Dialogue, Importer, Task, shaped
from anyplay_sessions.formats.json_records import Fields, JsonRecord
from anyplay_sessions.formats.media_paths import take_named
from anyplay_sessions.formats.samples import ExportJob
from anyplay_sessions.media.saving import safe_name
from anyplay_sessions.parts import Code, Media, Modality, Part, Text
from anyplay_sessions.store.bundles import ImportedRecord
from anyplay_sessions.wording import encodable

_Letter = Literal["A", "B", "C", "D"]
_LETTERS = "ABCD"
_SIDES = {"text": "t", "audio": "a", "image": "v", "video": "v", "vision": "v"}
_WORDS = {"t": "text", "a": "audio", "v": "vision"}
_NOUNS = {"Text": "text", "Image": "picture", "Audio": "sound"}
_SAMPLING = Sampling(temperature=0, max_tokens=16)


@dataclass(frozen=True)
class Concept:
    text: str
    picture: Media
    sound: Media


class _Stimulus(Struct):
    modality: str
    input: str | int | float


class _Item(Struct):
    question: str
    conditions: _Stimulus
    options: dict[_Letter, _Stimulus]
    correct_answer: _Letter
    subtask: str = ""
    index: int | str | None = None


class _Row(Struct):
    question: str
    correct_answer: _Letter
    response: str | None = None


def own_items(concepts: Sequence[Concept]) -> list[Dialogue]:
    """Each concept in all six directions. Its options keep their order, and every letter is right once."""
    if len({concept.text.strip().lower() for concept in concepts} - {""}) != 4 or len(concepts) != 4:
        raise BadInput("XModBench needs four different concepts, each with a name and a picture.")
    media = {f"Data/{part.file}": part for concept in concepts for part in (concept.picture, concept.sound)}
    if len(media) < 8:
        raise BadInput("Two concepts have the same picture or sound. Give each its own.")

    def stimulus(concept: Concept, kind: str) -> Fields:
        files = {"Image": concept.picture.file, "Audio": concept.sound.file}
        return {"modality": kind, "input": f"Data/{files[kind]}" if kind in files else concept.text.strip()}

    shuffler, items = random.Random(0), []
    for index, (concept, right) in enumerate(zip(concepts, shuffler.sample(range(4), 4), strict=True)):
        options = shuffler.sample([other for other in concepts if other is not concept], 3)
        options.insert(right, concept)
        for given, offered in permutations(_NOUNS, 2):
            record = {
                "question": f"Which {_NOUNS[offered]} stands for the same thing as the {_NOUNS[given]} above?",
                "conditions": stimulus(concept, given),
                "options": {letter: stimulus(each, offered) for letter, each in zip(_LETTERS, options, strict=True)},
                "correct_answer": _LETTERS[right],
                "subtask": "01_perception/own_concepts",
                "index": index,
            }
            items.append(_dialogue(record, lambda modality, name: media[name]))
    return items


def _dialogue(record: Fields, find: Finder, subtask: str = "unlabelled/unlabelled") -> Dialogue:
    item, media = shaped(record, _Item), Nameless(find)
    stimuli = [item.conditions, *(item.options[letter] for letter in sorted(item.options))]
    kinds = [stimulus.modality.lower() for stimulus in stimuli]
    if len(stimuli) != 5 or not set(kinds) <= _SIDES.keys() - {"vision"}:
        raise BadInput("It needs the options A to D, and each `modality` must be Text, Image, Video or Audio.")
    context, *options = (
        Text(str(stimulus.input)) if kind == "text" else media(Modality(kind), str(stimulus.input))
        for stimulus, kind in zip(stimuli, kinds, strict=True)
    )
    parts: list[Part] = [Text(f"Context: {context.text}") if isinstance(context, Text) else context]
    parts.append(Text(f"\n{item.question.strip()}"))
    for letter, option in zip(_LETTERS, options, strict=True):
        parts += [Text(f"\n{letter}. "), option]
    parts.append(Text("\nReply with the letter of the right option and nothing else."))
    direction, subtask = f"{_SIDES[kinds[0]]}2{_SIDES[kinds[1]]}", item.subtask or subtask
    task = Task(tuple(_joined(parts)), Expectation({}, answer=item.correct_answer), record, "text", media.files)
    title = (
        f"XModBench · {subtask.rpartition('/')[2]} · {direction} · {'' if item.index is None else item.index}".rstrip(
            " ·"
        )
    )
    asked = [item.question, *(str(stimulus.input) for stimulus in stimuli)]
    labels = labels_for(XMODBENCH, subtask=subtask, direction=direction)
    return Dialogue(XMODBENCH, f"{XMODBENCH}/{subtask}", title, asked, [task], labels, sampling=_SAMPLING)


def _joined(parts: Sequence[Part]) -> list[Part]:
    joined: list[Part] = []
    for part in parts:
        if joined and isinstance(part, Text) and isinstance(last := joined[-1], Text):
            joined[-1] = Text(last.text + part.text)
        else:
            joined.append(part)
    return joined


def is_item(fields: Fields) -> bool:
    return fields.keys() >= {"conditions", "options", "correct_answer"}


def is_results(fields: Fields) -> bool:
    return "task_name" in fields and isinstance(fields.get("results"), dict)


def read_items(importer: Importer, path: Path, entries: Iterator[JsonRecord]) -> None:
    older = len(path.parents) > 3 and path.parents[2].name == "tasks"
    top = path.parents[3] if older else path.parent.parent if path.parent.name.startswith("data") else path.parent

    def find(modality: Modality, name: str) -> Media | Code:
        return take_named(importer.files, modality, name.removeprefix("./benchmark/"), (top, ""), (path.parent, ""))

    for line, fields, _ in entries:
        with importer.at(path, line):
            usual = [encodable(f"{path.parents[1].name}/{path.parent.name}")] if older else []
            importer.add(_dialogue(fields, find, *usual))


def read_results(importer: Importer, path: Path, entries: Iterator[JsonRecord]) -> None:
    """A result file names no media, so its rows become sessions of their own, which cannot be replayed."""
    model = importer.model or encodable(path.parent.name)
    absent = Media(Modality.IMAGE, "", "The context and the options", 0, missing="A result file does not name them.")
    for line, fields, _ in entries:
        with importer.at(path, line):
            subtask, *sides = encodable(str(fields.get("task_name"))).rsplit("_", 2)
            if not is_results(fields) or len(sides) < 2 or not set(sides) <= _SIDES.keys():
                raise BadInput("Its `task_name` must end with two modalities, as in count_audio_text. Correct it.")
            direction = "2".join(_SIDES[side] for side in sides)
            for number, written in fields["results"].items():
                with importer.at(path, line):
                    row = shaped(written, _Row)
                    task = Task((Text(row.question), absent), Expectation({}, answer=row.correct_answer), {}, "text")
                    labels = labels_for(XMODBENCH, subtask=subtask, direction=direction, results_only=True)
                    title, asked = f"XModBench · {subtask} · {direction} · {number}", [direction, number, row.question]
                    key = importer.add(Dialogue(XMODBENCH, f"{XMODBENCH}/{subtask}", title, asked, [task], labels))
                    parts = () if row.response is None else (Text(row.response),)
                    error = "The call failed." if row.response is None else None
                    answer = Answer(model, parts, ImportedRecord(XMODBENCH, json.dumps(written)), error)
                    importer.answer(importer.library.path(key)[0], answer)


def write(job: ExportJob) -> None:
    results: dict[tuple[str, str], list[Fields]] = defaultdict(list)
    for sample in of_probe(job, XMODBENCH):
        turn, facts = sample.turns[0], facts_of(sample, XMODBENCH)
        if record := sample.record(turn.prompt.id, XMODBENCH):
            stimuli = [record["conditions"], *record["options"].values()]
            for stimulus in (each for each in stimuli if each["modality"].lower() != "text"):
                name = str(stimulus["input"])
                placed = place_file(job, sample, turn, name)
                stimulus["input"] = name if name == f"./benchmark/{placed}" else placed
            job.target.append(f"data/{'_'.join(each['modality'].lower() for each in stimuli[:2])}.jsonl", record)
        task = "_".join([facts["subtask"], *(_WORDS[side] for side in facts["direction"].split("2"))])
        for reply in turn.counted().values():
            letter = None if mishap(reply) else read_letter(said(reply)) or ""
            row: dict[str, Any] = {"question": record.get("question"), "response": letter, "reasoning": ""}
            row |= {"original_response": None if mishap(reply) else said(reply)}
            row |= {"correct_answer": turn.expectation.answer, "index": record.get("index")}
            row |= {"is_correct": letter == turn.expectation.answer}
            results[job.names[reply.run.id], task].append(sample.record(reply.id, XMODBENCH) or row)
        job.report.exported += 1
    for (model, task), rows in results.items():
        right, answered = sum(bool(r.get("is_correct")) for r in rows), sum(r.get("response") is not None for r in rows)
        whole: Fields = {"task_name": task, "score": 100 * right / answered if answered else None}
        whole |= {"correct_count": right, "all_count": answered, "results": dict(enumerate(rows))}
        name = "_".join(map(safe_name, task.split("/")))
        job.target.write(f"results/{model}/{name}.json", json.dumps(whole, ensure_ascii=False, indent=2))
