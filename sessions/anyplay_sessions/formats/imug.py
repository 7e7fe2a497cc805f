"""Writes IMUG-Bench's `data/` and `outputs/model_outputs/` folders."""

import json
import shutil
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from anyplay_sessions.dialogue import DYNAMIC, Reply, Status, Turn
from anyplay_sessions.formats.samples import Report, Sample, latest_replies, note_system_prompts, run_names
from anyplay_sessions.media import images
from anyplay_sessions.media.saving import safe_name
from anyplay_sessions.parts import Damaged, Media, Modality, Parts, as_written, output_counts, text_of
from anyplay_sessions.store.library import Library
from anyplay_sessions.wording import listed

_LISTS = ("benchmark", "image_references", "dynamic_references")


def write(library: Library, samples: Sequence[Sample], folder: Path, report: Report) -> None:
    (folder / "data" / "images").mkdir(parents=True)
    (folder / "outputs" / "model_outputs").mkdir(parents=True)
    names = run_names(samples)
    rows: dict[str, list[dict[str, Any]]] = {name: [] for name in _LISTS}
    for sample in samples:
        writer = _SampleWriter(library, sample, folder, report)
        if writer.turns:
            record = writer.record()
            rows["benchmark"].append(record)
            rows["image_references"].append(writer.image_references())
            rows["dynamic_references"] += writer.dynamic_references()
            writer.write_results(record, names)
            report.exported += 1
    for name in _LISTS:  # the scorers need all three files, even empty
        lines = (json.dumps(row, ensure_ascii=False) + "\n" for row in rows[name])
        (folder / "data" / f"{name}.jsonl").write_text("".join(lines), encoding="utf-8")


def _images(parts: Parts) -> list[Media]:
    return [part for part in parts if isinstance(part, Media) and part.modality is Modality.IMAGE]


def _asks_for_image(turn: Turn) -> bool:
    expectation = turn.expectation
    if (wanted := expectation.wanted_counts()) is not None:
        return Modality.IMAGE in wanted
    if expectation.answer or turn.prompt.mode == Modality.TEXT:
        return False
    drew = any(_images(reply.parts) for reply in turn.replies)
    return bool(expectation.points) or turn.prompt.mode == Modality.IMAGE or drew


class _SampleWriter:
    def __init__(self, library: Library, sample: Sample, folder: Path, report: Report) -> None:
        self._library, self._sample, self._folder, self._report = library, sample, folder, report
        self._identity = {
            "sample_id": safe_name(sample.id),
            "domain": safe_name(str(sample.labels.get("imug_domain", "Unlabelled"))),
            "subdomain": safe_name(str(sample.labels.get("imug_subdomain", "unlabelled"))),
        }
        self._image_count = 0
        # Remarks use the session's turn numbers. The files use the numbers that remain.
        self.turns = {number: turn for number, turn in enumerate(sample.turns, 1) if self._fits(number, turn)}
        self._written = {turn.prompt.id: written for written, turn in enumerate(self.turns.values(), 1)}

    def _fits(self, number: int, turn: Turn) -> bool:
        media = [part for part in turn.prompt.parts if isinstance(part, Media)]
        wanted = turn.expectation.wanted_counts() or {}
        if others := sorted({part.modality.label for part in media if part.modality is not Modality.IMAGE}):
            reason = f"its prompt holds {listed(others)}, and IMUG has only text and images."
        elif wanted and not wanted.keys() & {Modality.IMAGE, Modality.CODE}:
            reason = f"it asks for {listed(m.label for m in wanted)}, and IMUG has only text and images."
        elif missing := [part.name for part in media if not self._library.files.path(part.file).exists()]:
            reason = f"{listed(missing)} is missing from the library."
        else:
            return True
        self._report.drop_turn(self._sample, number, reason)
        return False

    def record(self) -> dict[str, Any]:
        system = {"system_prompt": self._sample.system_prompt} if self._sample.system_prompt else {}
        tasks = [
            {
                "turn": self._written[turn.prompt.id],
                "modality": "image" if _asks_for_image(turn) else "text",
                "input": self._input(number, turn.prompt.parts),
                "output": self._output(number, turn),
            }
            for number, turn in self.turns.items()
        ]
        return self._identity | system | {"tasks": tasks}

    def _input(self, number: int, parts: Parts) -> list[dict[str, str]]:
        # The judges read the instruction from the first item alone.
        instruction = ""
        for index, part in enumerate(parts):
            words = as_written(part)
            if words and _images(parts[:index]):
                instruction = instruction.rstrip(" ") + " " * isinstance(parts[index - 1], Media)
                words = words.lstrip(" ")
            instruction += words
        first_image = next((index for index, part in enumerate(parts) if isinstance(part, Media)), len(parts))
        if text_of(parts[first_image:]).strip():
            self._report.leave_out(self._sample, number, "The order of the prompt: IMUG puts all text before images.")
        if not instruction.strip():
            self._report.lacks(self._sample, number, "An instruction in words, which the judge is shown.")
        items = [{"text": instruction.strip()}]
        for image in _images(parts):
            source = images.portable(self._library.files, image).path
            name = "{domain}__{subdomain}__{sample_id}".format(**self._identity)
            name += f"__img_{self._image_count}{source.suffix}"
            self._image_count += 1
            shutil.copyfile(source, self._folder / "data" / "images" / name)
            items.append({"image": name})
        return items

    def _output(self, number: int, turn: Turn) -> dict[str, Any]:
        expectation, draws = turn.expectation, _asks_for_image(turn)
        unfit = {
            "The reference answer: IMUG has no field for one.": expectation.reference,
            "The wanted outputs: an IMUG turn asks for text or for one image.": (
                expectation.wanted_counts() not in (None, {}, {Modality.IMAGE: 1})
            ),
            "The multiple-choice answer: IMUG scores one only on a text turn.": draws and expectation.answer,
            "The grid: IMUG reads grids only for its own cubes subdomains.": expectation.grid,
            "The evaluation points: IMUG scores them only on an image turn.": not draws and expectation.points,
        }
        for reason, applies in unfit.items():
            if applies:
                self._report.leave_out(self._sample, number, reason)
        if not (expectation.points if draws else expectation.answer):
            needed = "Evaluation points" if draws else "A multiple-choice answer"
            self._report.lacks(self._sample, number, f"{needed}, without which IMUG does not score the turn.")
        return {"evaluation_points": list(expectation.points)} if draws else {"answer": expectation.answer}

    def image_references(self) -> dict[str, Any]:
        links = []
        for number, turn in self.turns.items():
            named = [replace(link, prompt_id=link.prompt_id or turn.prompt.id) for link in turn.expectation.links]
            kept = [link for link in named if link.prompt_id in self._written and not link.position]
            if len(kept) < len(turn.expectation.links):
                self._report.leave_out(
                    self._sample,
                    number,
                    "An image link: IMUG links only the first image of an exported turn.",
                )
            if kept:
                refs = [{"ref_turn": self._written[link.prompt_id], "ref_type": link.side} for link in kept]
                links.append({"turn_idx": self._written[turn.prompt.id], "refs": refs})
        return self._identity | {"reference_links": links}

    def dynamic_references(self) -> list[dict[str, Any]]:
        rows = []
        for number, turn in self.turns.items():
            if DYNAMIC not in turn.expectation.answer:
                continue
            sources = sorted(self._written[key] for key in turn.expectation.dynamic_from if key in self._written)
            if sources:
                rows.append(self._identity | {"turn_idx": self._written[turn.prompt.id], "ref_turn_idxs": sources})
            else:
                self._report.lacks(self._sample, number, "An exported turn that decides its dynamic answer.")
        return rows

    def write_results(self, record: dict[str, Any], names: dict[str, str]) -> None:
        replies = {number: latest_replies(turn) for number, turn in self.turns.items()}
        for number, by_run in replies.items():
            note_system_prompts(self._library, self._sample, by_run.values(), number, self._report)
        for run_id in dict.fromkeys(run_id for by_run in replies.values() for run_id in by_run):
            folder = self._folder / "outputs" / "model_outputs" / names[run_id]
            folder /= "{domain}/{subdomain}/question_{sample_id}".format(**self._identity)
            folder.mkdir(parents=True)
            tasks = [
                task | {"model_response": self._response(number, task, by_run.get(run_id), names[run_id], folder)}
                for (number, by_run), task in zip(replies.items(), record["tasks"], strict=True)
            ]
            result = json.dumps(self._identity | {"tasks": tasks}, ensure_ascii=False, indent=2)
            (folder / "result.json").write_text(result, encoding="utf-8")

    def _response(self, number: int, task: dict[str, Any], reply: Reply | None, name: str, folder: Path) -> str:
        def error(why: str) -> str:
            # Lower case, and without the model's own error, as the scorer reads a stray capital as a choice.
            self._report.leave_out(self._sample, number, f"The reply of {name}, written as an error: {why}.")
            return f"ERROR: {why}"

        if reply is None:
            return error("this run did not play the turn")
        if reply.status is not Status.COMPLETE:
            return error(f"the reply's status is {reply.status}")
        text, pictures = text_of(reply.parts), _images(reply.parts)
        others = sum(isinstance(part, Media | Damaged) for part in reply.parts)
        if task["modality"] == "text":
            if others:
                self._report.leave_out(self._sample, number, f"The media in the reply of {name} to a text turn.")
            return text if text.strip() else error("the reply has no text")
        if not pictures or not self._library.files.path(pictures[0].file).exists():
            return error("the reply has no image")
        if text.strip() or output_counts(reply.parts).total() > 1:
            self._report.leave_out(self._sample, number, f"All but the first image in the reply of {name}.")
        file = f"turn_{task['turn']}_output.png"
        source = images.portable(self._library.files, pictures[0]).path
        if source.suffix == ".png":
            shutil.copyfile(source, folder / file)
        else:
            images.upright(source).save(folder / file)
        return file
