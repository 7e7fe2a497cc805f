"""Writes IMUG-Bench's `data/` and `config/` folders."""

import json
from itertools import count
from typing import Any

from msgspec.structs import replace

from anyplay_sessions.dialogue import DYNAMIC, Turn
from anyplay_sessions.formats.imug_reader import FORMAT, why_dropped
from anyplay_sessions.formats.imug_results import Results, WrittenTurn
from anyplay_sessions.formats.json_records import Fields
from anyplay_sessions.formats.media_paths import folder_name, stays_inside
from anyplay_sessions.formats.samples import ExportJob, Sample
from anyplay_sessions.labels import CLASS_OF, GRID_PLACES, UNASSIGNED, imug_class, with_imug_place
from anyplay_sessions.media import images
from anyplay_sessions.media.saving import safe_name
from anyplay_sessions.parts import Media, Modality, Parts, as_written, images_in, text_of
from anyplay_sessions.wording import listed

_OUTPUT_KEYS = ("answer", "evaluation_points")
_GRID_ELSEWHERE = (
    "The grid: IMUG's judge will score it, not its detector as here. For the detector, "
    "label the candidate {} / {}.".format(*GRID_PLACES[0])
)


def write(job: ExportJob) -> None:
    for folder in ("data/images", "outputs/model_outputs"):
        job.target.make_folder(folder)
    for name in ("benchmark", "image_references", "dynamic_references"):  # the scorers need all three, even empty
        job.target.write(f"data/{name}.jsonl", "", more=True)
    taken, class_of, results = set[str](), dict(CLASS_OF), Results(job)
    for sample in job.samples(for_benchmark=True):
        _SampleWriter(job, sample, taken).write(class_of, results)
    results.fill_gaps()
    classes: dict[str, list[str]] = {}
    for domain, name in class_of.items():
        if name != UNASSIGNED:
            classes.setdefault(name, []).append(domain)
    job.target.write("config/domain_classes.json", json.dumps(classes, ensure_ascii=False, indent=2))


def _component(value: object) -> Any:
    """The value, of whatever type, if it can name a folder."""
    return value if (name := folder_name(str(value))) == str(value) else name


def asks_for_image(turn: Turn) -> bool:
    expectation = turn.expectation
    if (wanted := expectation.wanted_counts()) is not None:
        return Modality.IMAGE in wanted
    if expectation.answer or turn.prompt.mode == Modality.TEXT:
        return False
    return bool(expectation.points or expectation.grid) or turn.prompt.mode == Modality.IMAGE or _was_drawn(turn)


def _was_drawn(turn: Turn) -> bool:
    return any(images_in(reply.parts) for reply in turn.replies)


def _grid_points(grid: str) -> list[str]:
    """The detector gives as many of its four scores as there are points. A judge can use them too."""
    points = ["The image shows a grid of 3 × 3 cells."]
    for kind, marks in (("filled", "1rg"), ("red", "r"), ("green", "g")):
        cells = listed(f"row {at // 3 + 1} column {at % 3 + 1}" for at, cell in enumerate(grid) if cell in marks)
        points.append(f"Exactly these cells are {kind}: {cells}." if cells else f"No cell is {kind}.")
    return points


class _SampleWriter:
    """Writes one sample: its record, images and side files."""

    def __init__(self, job: ExportJob, sample: Sample, taken: set[str]) -> None:
        self._job, self._files, self._sample, self._report = job, job.library.files, sample, job.report
        self._source = sample.record(sample.id, FORMAT)
        self._labels = with_imug_place(sample.labels, sample.turns)
        self._identity = self._identify(taken)
        self._stem = "{domain}__{subdomain}__{sample_id}".format(**self._identity)
        self._image_numbers = count()
        # Remarks use the session's turn numbers. The files use the numbers that remain, or that were imported.
        self._turns = self._fitting_turns()
        imported = {t.prompt.id: sample.record(t.prompt.id, FORMAT).get("turn") for t in self._turns.values()}
        keep = all(type(number) is int for number in imported.values())
        self._written: Fields = imported if keep else {key: number for number, key in enumerate(imported, 1)}

    def _identify(self, taken: set[str]) -> Fields:
        labels = self._sample.labels
        if self._sample.id != self._sample.session_id and not labels.keys() >= {"imug_domain", "imug_subdomain"}:
            self._report.lacks(self._sample, 0, "A domain and a subdomain, by which IMUG groups its scores.")
        own = self._source.get("sample", {}).get("sample_id", self._sample.id)
        names = [_component(self._labels[key]) for key in ("imug_domain", "imug_subdomain")]
        numbers = (_component(own) if number == 1 else f"{_component(own)}-{number}" for number in count(1))
        number = next(each for each in numbers if f"{names}{each}".lower() not in taken)
        taken.add(f"{names}{number}".lower())
        if number != own:
            self._report.leave_out(self._sample, 0, "Its `sample_id`, which another sample has or no folder can have.")
        return {"sample_id": number, "domain": names[0], "subdomain": names[1]}

    def _fitting_turns(self) -> dict[int, Turn]:
        fitting, lacks_needed = {}, False
        for number, turn in enumerate(self._sample.turns, 1):
            reason = why_dropped(turn, self._files)
            if reason or lacks_needed:
                self._report.drop_turn(self._sample, number, reason or "it asks about a turn that is left out.")
                lacks_needed |= turn.expectation.needed
            else:
                fitting[number] = turn
        return fitting

    def write(self, class_of: dict[str, str], results: Results) -> None:
        if not self._turns:
            return
        record = self._source.get("sample", {}) | self._identity
        if self._sample.system_prompt or record.get("system_prompt"):
            record["system_prompt"] = self._sample.system_prompt
        record["tasks"] = [self._task(number, turn) for number, turn in self._turns.items()]
        self._job.target.append("data/benchmark.jsonl", record)
        self._side_row("image_references", {"reference_links": self._links()})
        self._write_grids()
        if class_of.setdefault(str(record["domain"]), imug_class(self._labels)) != imug_class(self._labels):
            self._report.leave_out(self._sample, 0, "Its class: IMUG gives all of a domain one, the first sample's.")
        turns = zip(self._turns.items(), record["tasks"], strict=True)
        written = [
            WrittenTurn(number, turn, task, self._write_deciding(number, turn)) for (number, turn), task in turns
        ]
        results.add(self._sample, record, written)
        self._report.exported += 1

    def _task(self, number: int, turn: Turn) -> Fields:
        imported, parts = self._sample.record(turn.prompt.id, FORMAT), turn.prompt.parts
        task = imported | {"turn": self._written[turn.prompt.id]}
        output = self._output(number, turn)
        if not self._sample.is_as_imported(turn, FORMAT):
            others = {key: value for key, value in (task.get("output") or {}).items() if key not in _OUTPUT_KEYS}
            task |= {"modality": "image" if asks_for_image(turn) else "text", "input": [], "output": others | output}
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
        expectation, draws = turn.expectation, asks_for_image(turn)
        unfit = {
            "The reference answer: IMUG has no field for one.": expectation.reference,
            "The wanted outputs: an IMUG turn asks for text or for one image.": (
                expectation.wanted_counts() not in (None, {}, {Modality.IMAGE: 1})
            ),
            "The multiple-choice answer: IMUG scores one only on a text turn.": draws and expectation.answer,
            _GRID_ELSEWHERE: draws and expectation.grid and not self._has_grids(),
            "The grid: IMUG scores one only on an image turn.": not draws and expectation.grid,
            "The evaluation points: IMUG scores them only on an image turn.": not draws and expectation.points,
        }
        for reason, applies in unfit.items():
            if applies:
                self._report.leave_out(self._sample, number, reason)
        points = list(expectation.points) or (_grid_points(expectation.grid) if expectation.grid else [])
        if not (points if draws else expectation.answer):
            needed = "Evaluation points" if draws else "A multiple-choice answer"
            self._report.lacks(self._sample, number, f"{needed}, without which IMUG does not score the turn.")
        return {"evaluation_points": points} if draws else {"answer": expectation.answer}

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

    def _write_deciding(self, number: int, turn: Turn) -> list[str]:
        """Returns the prompts that decide a dynamic answer: those named, else the last drawing, as for our judge."""
        if DYNAMIC not in turn.expectation.answer:
            return []
        drawings = [each for at, each in self._turns.items() if at < number and asks_for_image(each)]
        last = [each.prompt.id for each in (list(filter(_was_drawn, drawings)) or drawings)[-1:]]
        if deciding := [key for key in turn.expectation.dynamic_from or last if key in self._written]:
            numbers = [self._written[key] for key in deciding]
            self._side_row("dynamic_references", {"turn_idx": self._written[turn.prompt.id], "ref_turn_idxs": numbers})
        else:
            self._report.lacks(self._sample, number, "An exported turn that decides its dynamic answer.")
        return deciding

    def _has_grids(self) -> bool:
        return (self._identity["domain"], self._identity["subdomain"]) in GRID_PLACES

    def _write_grids(self) -> None:
        rows = [
            {"turn": self._written[turn.prompt.id], "grid": [list(cells[start : start + 3]) for start in (0, 3, 6)]}
            for turn in self._turns.values()
            if (cells := turn.expectation.grid)
        ]
        if rows and self._has_grids():
            self._job.target.write(f"data/grid_gt/{self._stem}.jsonl", "".join(json.dumps(row) + "\n" for row in rows))
