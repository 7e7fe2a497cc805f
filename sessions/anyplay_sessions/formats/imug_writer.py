"""Writes IMUG-Bench's `data/` and `outputs/model_outputs/` folders."""

import json
from itertools import count
from typing import Any

from msgspec.structs import replace

from anyplay_sessions.dialogue import DYNAMIC, Reply, Status, Turn
from anyplay_sessions.formats.imug_reader import FORMAT, why_dropped
from anyplay_sessions.formats.json_records import Fields
from anyplay_sessions.formats.media_paths import stays_inside
from anyplay_sessions.formats.samples import ExportJob, Sample
from anyplay_sessions.media import images
from anyplay_sessions.media.saving import safe_name
from anyplay_sessions.parts import (
    Damaged,
    Media,
    Modality,
    Parts,
    answer_of,
    as_written,
    images_in,
    output_counts,
    text_of,
)

_UNLABELLED = {"domain": "Unlabelled", "subdomain": "unlabelled"}
_OUTPUT_KEYS = ("answer", "evaluation_points")


def write(job: ExportJob) -> None:
    for folder in ("data/images", "outputs/model_outputs"):
        job.target.make_folder(folder)
    for name in ("benchmark", "image_references", "dynamic_references"):  # the scorers need all three, even empty
        job.target.write(f"data/{name}.jsonl", "", more=True)
    taken: set[str] = set()
    for sample in job.samples(for_benchmark=True):
        _SampleWriter(job, sample, taken).write()


def _component(value: object) -> Any:
    """The value as it is, if it can name a folder."""
    text = str(value)
    usable = stays_inside(text) and not set(text) & set('/\\:*?"<>|') and text.strip(" .") == text and len(text) < 70
    return value if usable else safe_name(text)


def _asks_for_image(turn: Turn) -> bool:
    expectation = turn.expectation
    if (wanted := expectation.wanted_counts()) is not None:
        return Modality.IMAGE in wanted
    if expectation.answer or turn.prompt.mode == Modality.TEXT:
        return False
    drew = any(images_in(reply.parts) for reply in turn.replies)
    return bool(expectation.points) or turn.prompt.mode == Modality.IMAGE or drew


class _SampleWriter:
    """Writes one sample: its record, images, side files and each run's results."""

    def __init__(self, job: ExportJob, sample: Sample, taken: set[str]) -> None:
        self._job, self._files, self._sample, self._report = job, job.library.files, sample, job.report
        self._source = sample.record(sample.id, FORMAT)
        self._identity = self._identify(taken)
        self._stem = "{domain}__{subdomain}__{sample_id}".format(**self._identity)
        self._image_numbers = count()
        # Remarks use the session's turn numbers. The files use the numbers that remain, or that were imported.
        self._turns = {number: turn for number, turn in enumerate(sample.turns, 1) if self._fits(number, turn)}
        imported = {t.prompt.id: sample.record(t.prompt.id, FORMAT).get("turn") for t in self._turns.values()}
        keep = all(type(number) is int for number in imported.values())
        self._written: Fields = imported if keep else {key: number for number, key in enumerate(imported, 1)}

    def _identify(self, taken: set[str]) -> Fields:
        labels = self._sample.labels
        if self._sample.id != self._sample.session_id and not labels.keys() >= {"imug_domain", "imug_subdomain"}:
            self._report.lacks(self._sample, 0, "A domain and a subdomain, by which IMUG groups its scores.")
        own = self._source.get("sample", {}).get("sample_id", self._sample.id)
        names = [_component(labels.get(f"imug_{key}", usual)) for key, usual in _UNLABELLED.items()]
        numbers = (_component(own) if number == 1 else f"{_component(own)}-{number}" for number in count(1))
        number = next(each for each in numbers if f"{names}{each}".lower() not in taken)
        taken.add(f"{names}{number}".lower())
        if number != own:
            self._report.leave_out(self._sample, 0, "Its `sample_id`, which another sample has or no folder can have.")
        return {"sample_id": number} | dict(zip(_UNLABELLED, names, strict=True))

    def _fits(self, number: int, turn: Turn) -> bool:
        if reason := why_dropped(turn, self._files):
            self._report.drop_turn(self._sample, number, reason)
        return not reason

    def write(self) -> None:
        if not self._turns:
            return
        record = self._source.get("sample", {}) | self._identity
        if self._sample.system_prompt or record.get("system_prompt"):
            record["system_prompt"] = self._sample.system_prompt
        record["tasks"] = [self._task(number, turn) for number, turn in self._turns.items()]
        self._job.target.append("data/benchmark.jsonl", record)
        self._side_row("image_references", {"reference_links": self._links()})
        self._write_dynamic_references()
        self._write_grids()
        self._write_results(record)
        self._report.exported += 1

    def _task(self, number: int, turn: Turn) -> Fields:
        imported, parts = self._sample.record(turn.prompt.id, FORMAT), turn.prompt.parts
        task = imported | {"turn": self._written[turn.prompt.id]}
        output = self._output(number, turn)
        if not self._sample.is_as_imported(turn, FORMAT):
            others = {key: value for key, value in (task.get("output") or {}).items() if key not in _OUTPUT_KEYS}
            task |= {"modality": "image" if _asks_for_image(turn) else "text", "input": [], "output": others | output}
        if not imported:
            return task | {"input": self._input(number, parts)}
        named = iter(part for part in parts if isinstance(part, Media))
        items = [
            item | {"image": self._image(number, next(named), item["image"])} if item.get("image") else item
            for item in imported["input"]
        ]
        return task | {"input": items}

    def _input(self, number: int, parts: Parts) -> list[dict[str, str]]:
        # The judges read the instruction from the first item alone.
        instruction = ""
        for index, part in enumerate(parts):
            words = as_written(part)
            if words and images_in(parts[:index]):
                instruction = instruction.rstrip(" ") + (" " if isinstance(parts[index - 1], Media) else "")
                words = words.lstrip(" ")
            instruction += words
        first_image = next((index for index, part in enumerate(parts) if isinstance(part, Media)), len(parts))
        if text_of(parts[first_image:]).strip():
            self._report.leave_out(self._sample, number, "The order of the prompt: IMUG puts all text before images.")
        if not instruction.strip():
            self._report.lacks(self._sample, number, "An instruction in words, which the judge is shown.")
        return [{"text": instruction.strip()}, *({"image": self._image(number, image)} for image in images_in(parts))]

    def _image(self, number: int, image: Media, imported_name: str = "") -> str:
        if image.missing:
            self._report.lacks(self._sample, number, "An input image that was missing when it was imported.")
            source, name = None, imported_name or image.name
        elif imported_name:
            source, name = self._files.path(image.file), imported_name
        else:
            source = images.portable(self._files, image).path
            name = f"{self._stem}__img_{next(self._image_numbers)}{source.suffix}"
        placed = self._job.target.place(f"data/images/{name if stays_inside(name) else safe_name(name)}", source)
        return placed.removeprefix("data/images/")

    def _output(self, number: int, turn: Turn) -> dict[str, Any]:
        expectation, draws = turn.expectation, _asks_for_image(turn)
        unfit = {
            "The reference answer: IMUG has no field for one.": expectation.reference,
            "The wanted outputs: an IMUG turn asks for text or for one image.": (
                expectation.wanted_counts() not in (None, {}, {Modality.IMAGE: 1})
            ),
            "The multiple-choice answer: IMUG scores one only on a text turn.": draws and expectation.answer,
            "The grid: IMUG reads grids only for its own cubes subdomains.": expectation.grid and not self._has_grids(),
            "The evaluation points: IMUG scores them only on an image turn.": not draws and expectation.points,
        }
        for reason, applies in unfit.items():
            if applies:
                self._report.leave_out(self._sample, number, reason)
        if not (expectation.points if draws else expectation.answer):
            needed = "Evaluation points" if draws else "A multiple-choice answer"
            self._report.lacks(self._sample, number, f"{needed}, without which IMUG does not score the turn.")
        return {"evaluation_points": list(expectation.points)} if draws else {"answer": expectation.answer}

    def _side_row(self, name: str, fields: Fields) -> None:
        """With the keys that its imported row had."""
        rows = self._source.get("side_rows", ())
        same = (row for row in rows if row.keys() >= fields.keys() and row.get("turn_idx") == fields.get("turn_idx"))
        imported: Fields = next(same, {})
        identity = {k: imported[k] if str(imported.get(k)) == str(v) else v for k, v in self._identity.items()}
        self._job.target.append(f"data/{name}.jsonl", imported | identity | fields)

    def _links(self) -> list[Fields]:
        links = []
        for number, turn in self._turns.items():
            named = [replace(link, prompt_id=link.prompt_id or turn.prompt.id) for link in turn.expectation.links]
            kept = [link for link in named if link.prompt_id in self._written and not link.position]
            if len(kept) < len(named):
                reason = "An image link: IMUG links only the first image of an exported turn."
                self._report.leave_out(self._sample, number, reason)
            if kept:
                refs = [{"ref_turn": self._written[link.prompt_id], "ref_type": link.side} for link in kept]
                links.append({"turn_idx": self._written[turn.prompt.id], "refs": refs})
        return links

    def _write_dynamic_references(self) -> None:
        for number, turn in self._turns.items():
            if DYNAMIC not in turn.expectation.answer:
                continue
            if deciding := [self._written[key] for key in turn.expectation.dynamic_from if key in self._written]:
                fields = {"turn_idx": self._written[turn.prompt.id], "ref_turn_idxs": deciding}
                self._side_row("dynamic_references", fields)
            else:
                self._report.lacks(self._sample, number, "An exported turn that decides its dynamic answer.")

    def _has_grids(self) -> bool:
        return self._stem.startswith("Geometric_Coloring__cubes_")

    def _write_grids(self) -> None:
        rows = [
            {"turn": self._written[turn.prompt.id], "grid": [list(cells[start : start + 3]) for start in (0, 3, 6)]}
            for turn in self._turns.values()
            if (cells := turn.expectation.grid)
        ]
        if rows and self._has_grids():
            self._job.target.write(f"data/grid_gt/{self._stem}.jsonl", "".join(json.dumps(row) + "\n" for row in rows))

    def _write_results(self, record: Fields) -> None:
        replies = {number: turn.counted() for number, turn in self._turns.items()}
        for number, by_run in replies.items():
            self._job.note_system_prompts(self._sample, number, by_run.values())
        for run_id in dict.fromkeys(run_id for by_run in replies.values() for run_id in by_run):
            name = self._job.names.get(run_id, run_id)
            folder = f"outputs/model_outputs/{name}/" + "{domain}/{subdomain}/question_{sample_id}".format(**record)
            result, tasks = {key: value for key, value in record.items() if key != "system_prompt"}, []
            for (number, by_run), task in zip(replies.items(), record["tasks"], strict=True):
                reply = by_run.get(run_id)
                imported = self._sample.record(reply.id, FORMAT) if reply else {}
                result |= imported.get("result", {})
                failure = reply.error if reply and imported else None
                response = failure or self._response(number, task, reply, name, folder)
                tasks.append(imported.get("task", {}) | task | {"model_response": response})
            text = json.dumps(result | {"tasks": tasks}, ensure_ascii=False, indent=2)
            self._job.target.write(f"{folder}/result.json", text)

    def _response(self, number: int, task: Fields, reply: Reply | None, name: str, folder: str) -> str:
        def error(why: str) -> str:
            # Lower case, and without the model's own error, as the scorer reads a stray capital as a choice.
            self._report.leave_out(self._sample, number, f"The reply of {name}, written as an error: {why}.")
            return f"ERROR: {why}"

        if reply is None:
            return error("this run did not play the turn")
        if reply.status is not Status.COMPLETE:
            return error(f"the reply's status is {reply.status}")
        as_it_came = self._sample.record(reply.id, FORMAT)
        text, pictures = text_of(reply.parts) if as_it_came else answer_of(reply.parts), images_in(reply.parts)
        others = sum(isinstance(part, Media | Damaged) for part in reply.parts)
        if task["modality"].strip().lower() == "text":
            if others:
                self._report.leave_out(self._sample, number, f"The media in the reply of {name} to a text turn.")
            return text if text.strip() else error("the reply has no text")
        if not pictures or not self._files.has(pictures[0].file):
            return error("the reply has no image")
        if text.strip() or output_counts(reply.parts).total() > 1:
            self._report.leave_out(self._sample, number, f"All but the first image in the reply of {name}.")
        file, source = f"turn_{task['turn']}_output.png", images.portable(self._files, pictures[0]).path
        if source.suffix != ".png":
            source = self._files.derived(pictures[0].file, ".full.png", images.upright(source).save)
        self._job.target.place(f"{folder}/{file}", source)
        return file
