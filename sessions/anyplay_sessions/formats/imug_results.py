"""Writes each run's results for IMUG-Bench, whose scorers stop at any sample or image that a run lacks."""

import json
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from PIL import Image

from anyplay_sessions.dialogue import DYNAMIC, OWN, Reply, Status, Turn
from anyplay_sessions.formats.imug_reader import FORMAT, NOT_PLAYED, PLAYED_BY
from anyplay_sessions.formats.json_records import Fields
from anyplay_sessions.formats.samples import ExportJob, Remark, Sample
from anyplay_sessions.media import images
from anyplay_sessions.parts import Damaged, Media, answer_of, images_in, output_counts, text_of

_UNSCORED = {"modality": "text", "output": {"answer": ""}}  # no scorer reads it, and links to it still resolve


class WrittenTurn(NamedTuple):
    """A turn with its number in the session, its task, and the prompts that decide its dynamic answer."""

    number: int
    turn: Turn
    task: Fields
    deciding: Sequence[str]


class Results:
    """Writes `outputs/model_outputs/`, and for each run a benchmark file of the turns that count for it."""

    def __init__(self, job: ExportJob) -> None:
        self._job, self._files, self._report = job, job.library.files, job.report
        self._records: list[tuple[str, Fields]] = []  # each with its session's id
        self._played: dict[str, set[int]] = defaultdict(set)  # places in `_records`, by the run's name

    def add(self, sample: Sample, record: Fields, turns: Sequence[WrittenTurn]) -> None:
        self._sample = sample
        replies = [{key: reply for key, reply in each.turn.counted().items() if not reply.unreached} for each in turns]
        for each, by_run in zip(turns, replies, strict=True):
            self._job.note_system_prompts(sample, each.number, by_run.values())
        for run_id in dict.fromkeys(run_id for by_run in replies for run_id in by_run):
            name = self._job.names.get(run_id, run_id)
            self._played[name].add(len(self._records))
            self._add_run(name, record, turns, [by_run.get(run_id) for by_run in replies])
        self._records.append((sample.session_id, record))

    def fill_gaps(self) -> None:
        """Writes a result of errors for each sample that a run did not play."""
        for name, played in self._played.items():
            for key, record in (each for place, each in enumerate(self._records) if place not in played):
                self._report.lacking.append(Remark(key, 0, _unplayed(name)))
                self._write_result(name, record, [task | {"model_response": NOT_PLAYED} for task in record["tasks"]])

    def _add_run(
        self, name: str, record: Fields, turns: Sequence[WrittenTurn], replies: Sequence[Reply | None]
    ) -> None:
        extras, tasks, scored, drawn = Fields(), [], [], list[str]()
        for each, reply in zip(turns, replies, strict=True):
            imported = self._sample.record(reply.id, FORMAT) if reply else {}
            extras |= imported.get("result", {})
            if reply and reply.status in (Status.COMPLETE, Status.FAILED, Status.UNSUPPORTED):
                response = self._response(each, reply, name, _folder(name, record))
                response = (imported and reply.error) or response
                counts = reply.status is not Status.COMPLETE or self._is_judged_alike(each, reply, name, drawn)
            else:
                self._report.lacks(
                    self._sample, each.number, f"A reply of {name}." if self._job.only else _unplayed(name)
                )
                response, counts = NOT_PLAYED, False
            if response == _image_name(each.task):
                drawn.append(each.turn.prompt.id)
            tasks.append(imported.get("task", {}) | each.task | {"model_response": response})
            has_points = not _draws(each.task) or (each.task.get("output") or {}).get("evaluation_points")
            scored.append(each.task if counts and has_points else each.task | _UNSCORED)
        self._write_result(name, record | extras, tasks)
        self._job.target.append(f"data/by_model/{name}.jsonl", record | {"tasks": scored, PLAYED_BY: name})

    def _is_judged_alike(self, each: WrittenTurn, reply: Reply, name: str, drawn: Sequence[str]) -> bool:
        """Whether IMUG's judge would be shown the earlier drawings that ours is."""
        expectation, needed = each.turn.expectation, list(each.deciding)
        if expectation.points and not expectation.grid and images_in(reply.parts):
            needed += [link.prompt_id for link in expectation.links if link.side == "output"]
        is_implied = DYNAMIC in expectation.answer and needed and not expectation.dynamic_from
        if needed and reply.run.history != OWN:
            why = "IMUG's judge would see its own drawings, and not those of the history that it was given"
        elif not set(needed) <= set(drawn) or (is_implied and needed[-1:] != drawn[-1:]):
            why = "it depends on a drawing that this run did not make"
        else:
            return True
        where = f"the scores of {name}" if self._job.only else f"data/by_model/{name}.jsonl"
        self._report.leave_out(self._sample, each.number, f"The turn, in {where}: {why}.")
        return False

    def _response(self, each: WrittenTurn, reply: Reply, name: str, folder: str) -> str:
        def leave_out(what: str) -> None:
            self._report.leave_out(self._sample, each.number, what)

        def error(why: str) -> str:
            blank = " and a blank image, without which scoring would stop" if _draws(each.task) else ""
            ours = "" if reply.status is Status.COMPLETE else ", like the mean with failures here"
            leave_out(f"The reply of {name}, written as an error{blank}: {why}. IMUG counts it as 0{ours}.")
            # Lower case, and without the model's own error, as the scorer reads a stray capital as a choice.
            return f"ERROR: {why}"

        if reply.status is not Status.COMPLETE:
            return error(f"the reply's status is {reply.status}")
        as_it_came = self._sample.record(reply.id, FORMAT)
        text, pictures = text_of(reply.parts) if as_it_came else answer_of(reply.parts), images_in(reply.parts)
        if not _draws(each.task):
            if any(isinstance(part, Media | Damaged) for part in reply.parts):
                leave_out(f"The media in the reply of {name} to a text turn.")
            return text if text.strip() else error("the reply has no text")
        if not pictures or not self._files.has(pictures[0].file):
            return error("the reply has no image")
        if text.strip() or output_counts(reply.parts).total() > 1:
            leave_out(f"All but the first image in the reply of {name}.")
        source = images.portable(self._files, pictures[0]).path
        if source.suffix != ".png":
            source = self._files.derived(pictures[0].file, ".full.png", images.upright(source).save)
        self._job.target.place(f"{folder}/{_image_name(each.task)}", source)
        return _image_name(each.task)

    def _write_result(self, name: str, record: Fields, tasks: Sequence[Fields]) -> None:
        folder = _folder(name, record)
        for task in (task for task in tasks if _draws(task) and task["model_response"] != _image_name(task)):
            # IMUG's rubric gives flat colour 0, and its detector finds no grid in it.
            blank = self._files.derived("blank", ".png", Image.new("RGB", (64, 64), "white").save)
            self._job.target.place(f"{folder}/{_image_name(task)}", blank)
        result = {key: value for key, value in record.items() if key != "system_prompt"} | {"tasks": tasks}
        self._job.target.write(f"{folder}/result.json", json.dumps(result, ensure_ascii=False, indent=2))


def _unplayed(name: str) -> str:
    return (
        f"A reply of {name}. Errors and blank images stand in, so that scoring does not stop, and count as 0. "
        f"The benchmark file data/by_model/{name}.jsonl leaves them out, as Anyplay does."
    )


def _folder(name: str, record: Fields) -> str:
    return f"outputs/model_outputs/{name}/" + "{domain}/{subdomain}/question_{sample_id}".format(**record)


def _draws(task: Fields) -> bool:
    return bool(task["modality"].strip().lower() != "text")


def _image_name(task: Fields) -> str:
    return f"turn_{task['turn']}_output.png"
