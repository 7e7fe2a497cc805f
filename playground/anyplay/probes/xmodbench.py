"""The XModBench probe: builds its items, and imports and exports the benchmark's files."""

import json
import random
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import permutations
from pathlib import Path
from typing import Literal, NamedTuple

from msgspec import Struct

from anyplay.probes import items, starters
from anyplay.probes.base import Material, OwnMaterial, Probe
from anyplay.probes.findings import Findings
from anyplay.probes.items import XMODBENCH, FindMedia, MediaRenamer, item_labels, probe_labels
from anyplay.probes.states import failure_of
from anyplay.probes.xmodbench_scores import read_letter, summarise
from anyplay_adapters.protocol import Event, ModelError, Progress
from anyplay_adapters.runtime.calls import chat_message
from anyplay_sessions.dialogue import Expectation, Sampling
from anyplay_sessions.errors import AnyplayError, BadInput
from anyplay_sessions.formats.import_formats import ImportFormat
from anyplay_sessions.formats.importer import Answer, Dialogue, Importer, Task, shaped
from anyplay_sessions.formats.json_records import Fields, JsonRecord
from anyplay_sessions.formats.media_paths import take_named
from anyplay_sessions.formats.samples import ExportJob
from anyplay_sessions.media import intake
from anyplay_sessions.media.saving import safe_name
from anyplay_sessions.parts import Code, Media, Modality, Part, Text, answer_of
from anyplay_sessions.store.bundles import ImportedRecord
from anyplay_sessions.store.library import Library
from anyplay_sessions.wording import encodable

_Letter = Literal["A", "B", "C", "D"]
_LETTERS = "ABCD"
_SIDES = {"text": "t", "audio": "a", "image": "v", "video": "v", "vision": "v"}
_SIDE_NAMES = {"t": "text", "a": "audio", "v": "vision"}
_NOUNS = {"Text": "text", "Image": "picture", "Audio": "sound"}
_VOICE = "piper:en_US-ljspeech-medium"
_SAMPLING = Sampling(temperature=0, max_tokens=16)


class Concept(NamedTuple):
    text: str
    picture: Media
    sound: Media


class _Stimulus(Struct):
    modality: str
    input: str | int | float


class _QuestionRecord(Struct):
    question: str
    conditions: _Stimulus
    options: dict[_Letter, _Stimulus]
    correct_answer: _Letter
    subtask: str = ""
    index: int | str | None = None


class _ResultRecord(Struct):
    question: str
    correct_answer: _Letter
    response: str | None = None


def own_items(concepts: Sequence[Concept]) -> list[Dialogue]:
    """Items for each concept in all six directions. Its options keep their order, and each letter is right once."""
    if len({concept.text.strip().lower() for concept in concepts} - {""}) != 4 or len(concepts) != 4:
        raise BadInput("XModBench needs four different concepts, each with a name and a picture.")
    media = {f"Data/{part.file}": part for concept in concepts for part in (concept.picture, concept.sound)}
    if len(media) < 8:
        raise BadInput("Two concepts have the same picture or sound. Give each its own.")

    def stimulus(concept: Concept, kind: str) -> Fields:
        files = {"Image": concept.picture.file, "Audio": concept.sound.file}
        return {"modality": kind, "input": f"Data/{files[kind]}" if kind in files else concept.text.strip()}

    shuffler, dialogues = random.Random(0), []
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
            dialogues.append(_dialogue(record, lambda modality, name: media[name]))
    return dialogues


def _dialogue(record: Fields, find: FindMedia, subtask: str = "unlabelled/unlabelled") -> Dialogue:
    item, media = shaped(record, _QuestionRecord), MediaRenamer(find)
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
    task = Task(tuple(_join_texts(parts)), Expectation({}, answer=item.correct_answer), record, "text", media.files)
    number = "" if item.index is None else item.index
    title = f"XModBench · {subtask.rpartition('/')[2]} · {direction} · {number}".rstrip(" ·")
    asked = [item.question, *(str(stimulus.input) for stimulus in stimuli)]
    labels = item_labels(XMODBENCH, subtask=subtask, direction=direction)
    return Dialogue(XMODBENCH, f"{XMODBENCH}/{subtask}", title, asked, [task], labels, sampling=_SAMPLING)


def _join_texts(parts: Sequence[Part]) -> list[Part]:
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
    is_nested = len(path.parents) > 3 and path.parents[2].name == "tasks"
    top = path.parents[3] if is_nested else path.parent.parent if path.parent.name.startswith("data") else path.parent

    def find(modality: Modality, name: str) -> Media | Code:
        return take_named(importer.files, modality, name.removeprefix("./benchmark/"), (top, ""), (path.parent, ""))

    for line, fields, _ in entries:
        with importer.at(path, line):
            subtask = [encodable(f"{path.parents[1].name}/{path.parent.name}")] if is_nested else []
            importer.add(_dialogue(fields, find, *subtask))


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
                    row = shaped(written, _ResultRecord)
                    task = Task((Text(row.question), absent), Expectation({}, answer=row.correct_answer), {}, "text")
                    labels = item_labels(XMODBENCH, subtask=subtask, direction=direction, results_only=True)
                    title, asked = f"XModBench · {subtask} · {direction} · {number}", [direction, number, row.question]
                    key = importer.add(Dialogue(XMODBENCH, f"{XMODBENCH}/{subtask}", title, asked, [task], labels))
                    parts = () if row.response is None else (Text(row.response),)
                    error = "The call failed." if row.response is None else None
                    answer = Answer(model, parts, ImportedRecord(XMODBENCH, json.dumps(written)), error)
                    importer.answer(importer.library.path(key)[0], answer)


def write(job: ExportJob) -> None:
    results: dict[tuple[str, str], list[Fields]] = defaultdict(list)
    for sample in items.export_items(job, XMODBENCH):
        turn, labels = sample.turns[0], probe_labels(sample, XMODBENCH)
        if record := sample.record(turn.prompt.id, XMODBENCH):
            stimuli = [record["conditions"], *record["options"].values()]
            for stimulus in (each for each in stimuli if each["modality"].lower() != "text"):
                name = str(stimulus["input"])
                placed = items.export_file(job, sample, turn, name)
                stimulus["input"] = name if name == f"./benchmark/{placed}" else placed
            job.target.append(f"data/{'_'.join(each['modality'].lower() for each in stimuli[:2])}.jsonl", record)
        task = "_".join([labels["subtask"], *(_SIDE_NAMES[side] for side in labels["direction"].split("2"))])
        for reply in items.played_replies(turn).values():
            letter = None if failure_of(reply) else read_letter(answer_of(reply.parts)) or ""
            row: Fields = {"question": record.get("question"), "response": letter, "reasoning": ""}
            row |= {"original_response": None if failure_of(reply) else answer_of(reply.parts)}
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


class XModBench(Probe):
    """The probe that asks the same multiple-choice question across text, pictures and sound."""

    name, title, question = XMODBENCH, "XModBench", "Does accuracy survive a change of modality?"
    about = "One four-way question is asked in all six directions between text, picture and sound."
    about_starter_set = "Four coloured shapes, each as a name, a drawing and synthesised speech: 24 items."
    own_material = OwnMaterial.CONCEPTS
    import_formats = (ImportFormat(is_item, read_items), ImportFormat(is_results, read_results))
    export_format = items.probe_format(title, write)

    async def build(self, material: Material) -> list[Dialogue]:
        if len(material.concepts) not in (0, 4):
            raise BadInput(f"XModBench needs four concepts, and has {len(material.concepts)}.")
        given = [
            (text, self._store(picture, Modality.IMAGE), sound and self._store(sound, Modality.AUDIO))
            for text, picture, sound in material.concepts
        ] or [(text, starters.draw_shapes(self._library, text), None) for text in starters.CONCEPTS]
        return own_items([Concept(text, picture, sound or await self._speak(text)) for text, picture, sound in given])

    def summarise(self, library: Library) -> Findings:
        return summarise(self._samples(library))

    def _store(self, path: Path, modality: Modality) -> Media:
        checked = intake.check(path.expanduser())
        if checked.modality is not modality or not isinstance(part := checked.store(self._library.files), Media):
            raise BadInput(f"{checked.name} is no {modality.label} file. Choose one that is.")
        return part

    async def _speak(self, text: str) -> Media:
        async def on_event(event: Event) -> None:
            if isinstance(event, Progress):
                self._on_progress(event.label)

        models = self._engine.services.resources(self._library.scratch, on_event).models
        try:
            spoken = await models.make(_VOICE, chat_message("user", f"{text}."), Modality.AUDIO, 0)
        except ModelError as error:
            raise AnyplayError(f"“{text}” could not be spoken. {error}") from error
        return self._store(Path(spoken.outputs[0].path), Modality.AUDIO)
