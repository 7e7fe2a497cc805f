"""Writes UniM records: one for each turn, with the earlier turns under `history`."""

import json
import re
from collections import Counter
from itertools import count
from typing import Any

from anyplay_sessions.dialogue import Reply, Status, Turn
from anyplay_sessions.formats.json_records import Fields
from anyplay_sessions.formats.media_paths import is_url, stays_inside
from anyplay_sessions.formats.samples import ExportJob, Sample
from anyplay_sessions.formats.unim_reader import FORMAT, TAG_NAME
from anyplay_sessions.media import images
from anyplay_sessions.media.saving import safe_name
from anyplay_sessions.parts import (
    Code,
    Damaged,
    Media,
    Modality,
    Parts,
    as_written,
    fenced,
    output_counts,
    without_reasoning,
)
from anyplay_sessions.store import bundles
from anyplay_sessions.wording import listed

_TAG = re.compile(f"<({TAG_NAME.pattern})>")
_STRING = re.compile(r'"(?:[^"\\]|\\.)*+"')
_PREFIXES = {"image": "img", "audio": "aud", "video": "vid", "document": "doc", "threeD": "thd"}
_LABELS = {"domain": "unim_field", "subdomain": "unim_domain", "difficulty_level": "", "capabilities": ""}


def write(job: ExportJob) -> None:
    job.target.make_folder("responses")
    job.target.write("benchmark.jsonl", "", more=True)
    writer = _Writer(job)
    for sample in job.samples(for_benchmark=True):
        writer.add(sample)


def _next_tag(modality: Modality, numbers: Counter[str]) -> str:
    name = "threeD" if modality is Modality.THREE_D else modality.value
    numbers[name] += 1
    return f"{name}{numbers[name]}"


class _Writer:
    """Writes the benchmark file and each run's responses, a sample at a time."""

    def __init__(self, job: ExportJob) -> None:
        self._job, self._files, self._report = job, job.library.files, job.report
        imported = set() if job.only else bundles.imported_ids(job.library, FORMAT)
        self._free_ids = (str(number) for number in count(1) if number not in imported)
        self._ids: set[str] = set()
        self._copied: dict[str, str] = {}

    def add(self, sample: Sample) -> None:
        self._sample = sample
        self._history: list[Fields] = []
        self._said: dict[str, Fields] = {}  # by the id of the reply, or of the prompt for its reference
        if sample.id != sample.session_id and not sample.labels.keys() >= {"unim_field", "unim_domain"}:
            self._report.lacks(sample, 0, "A field and a domain, by which UniM groups its scores.")
        if sample.id != sample.session_id and "difficulty_level" not in sample.labels and not sample.sources:
            self._report.lacks(sample, 0, "A difficulty level.")
        for self._number, turn in enumerate(sample.turns, 1):
            if missing := self._lost(turn.prompt.parts + turn.expectation.reference):
                self._report.drop_turn(sample, self._number, f"{missing} is missing from the library.")
            else:
                self._add_turn(turn)

    def _add_turn(self, turn: Turn) -> None:
        sample, imported = self._sample, self._imported(turn.prompt.id)
        self._id, self._file_numbers = imported["id"] if imported else next(self._free_ids), count(1)
        if str(self._id) in self._ids:
            reason = "An id of its own, as UniM's scorers join by id. Export one domain at a time."
            self._report.lacks(sample, 0, reason)
        self._ids.add(str(self._id))
        numbers = Counter[str]()  # tags are numbered on from the input into the output
        asked = imported["input"] if imported else self._message(turn.prompt.parts, numbers)
        for name, number in TAG_NAME.findall(" ".join(asked.get("modal") or ())):
            numbers[name] = max(numbers[name], int(number[:6] or 0))
        if sample.is_as_imported(turn, FORMAT):
            output = {key: imported[key] for key in ("output",) if key in imported}
        else:
            output = {"output": (imported.get("output") or {}) | self._reference(turn, numbers.copy())}
        head = {"domain": "general_domain", "subdomain": "unlabelled", "id": self._id, "input": asked}
        extra = {"session": sample.record(sample.turns[0].prompt.id, FORMAT).get("session", sample.session_id)}
        extra |= {"turn": imported.get("turn", self._number)}
        extra |= {"system_prompt": sample.system_prompt} if sample.system_prompt else {}
        labels = {key: sample.labels.get(label or key) for key, label in _LABELS.items()}
        labels = {key: value for key, value in labels.items() if value and str(value) != str(imported.get(key))}
        head |= {key: imported[key] for key in _LABELS if key in imported} | labels
        self._job.note_system_prompts(sample, self._number, turn.counted().values())
        self._add_responses(turn, head | extra, numbers)
        if imported and len(sample.turns) == 1:
            self._line("benchmark.jsonl", imported | output | labels)
        else:
            self._line("benchmark.jsonl", (imported or head) | output | labels | {"history": self._history} | extra)
        self._history.append({"input": asked, "output": output["output"] if turn.expectation.reference else None})
        self._said[turn.prompt.id] = self._history[-1]
        self._report.exported += 1

    def _add_responses(self, turn: Turn, head: Fields, numbers: Counter[str]) -> None:
        usable = [reply.id for reply in turn.counted().values() if self._is_usable(reply)]
        is_last = turn is self._sample.turns[-1]
        for reply in turn.replies:
            # Later turns may have seen a partial or replaced reply.
            if reply.id not in usable and (is_last or not reply.parts or self._lost(reply.parts)):
                continue
            imported = self._imported(reply.id)
            answer = imported.get("output") if imported else self._message(reply.parts, numbers.copy())
            self._said[reply.id] = {"input": head["input"], "output": answer}
            if reply.id in usable:
                seen = [self._said[key] for key in self._job.library.record(reply.id).saw if key in self._said]
                name = self._job.names.get(reply.run.id, reply.run.id)
                self._line(f"responses/{name}.jsonl", imported or head | {"output": answer, "history": seen})

    def _line(self, name: str, record: Fields) -> None:
        # UniM's quality scorer finds records by counting braces, also those inside strings.
        def hide_braces(string: re.Match[str]) -> str:
            return string[0].replace("{", r"\u007b").replace("}", r"\u007d")

        self._job.target.write(name, _STRING.sub(hide_braces, json.dumps(record, ensure_ascii=False)) + "\n", more=True)

    def _imported(self, owner_id: str) -> Fields:
        """The record as it came, with its files put in place."""
        record = self._sample.record(owner_id, FORMAT)
        for side in ("input", "output"):
            modal: dict[str, Any] = (record.get(side) or {}).get("modal") or {}
            for tag, name in modal.items():
                if TAG_NAME.fullmatch(tag) and not tag.startswith("code") and isinstance(name, str):
                    modal[tag] = self._place(name, self._sample.sources[owner_id].files.get(name, ""))
        return record

    def _place(self, name: str, file: str) -> str:
        if not self._files.has(file):
            self._report.lacks(self._sample, self._number, "A file that was missing when it was imported.")
        if is_url(name):
            return name
        ours = name.lower().removeprefix("./").startswith(("responses", "benchmark.jsonl"))
        name = name if stays_inside(name) and not ours else f"other/{safe_name(name)}"
        return self._job.target.place(name, self._files.path(file) if self._files.has(file) else None)

    def _lost(self, parts: Parts) -> str:
        return listed(p.name for p in parts if isinstance(p, Media) and not p.missing and not self._files.has(p.file))

    def _leave_out(self, what: str) -> None:
        self._report.leave_out(self._sample, self._number, what)

    def _is_usable(self, reply: Reply) -> bool:
        if reply.status is not Status.COMPLETE:
            self._leave_out(f"The {reply.status} reply of {reply.run.model}.")
        elif missing := self._lost(reply.parts):
            self._leave_out(f"The reply of {reply.run.model}: {missing} is missing.")
        else:
            return True
        return False

    def _reference(self, turn: Turn, numbers: Counter[str]) -> Fields:
        expectation = turn.expectation
        if expectation.answer or expectation.points:
            what = "multiple-choice answer" if expectation.answer else "evaluation points"
            self._leave_out(f"The {what}: UniM has no such field.")
        message = self._message(expectation.reference, numbers)
        wanted, given = Counter(expectation.wanted_counts()), output_counts(expectation.reference)
        if not expectation.reference:
            self._report.lacks(self._sample, self._number, "A reference answer, which UniM's scorers compare with.")
        if given - wanted:
            self._leave_out("The wanted counts: UniM counts what the reference holds.")
            wanted = given
        elif expectation.wanted_counts() == {} and not expectation.reference:
            message["text_only"] = True
        # Bare tags are all that UniM's structure scorer reads, so wanted counts can stand in this form.
        bare = [f"<{_next_tag(modality, numbers)}>" for modality in (wanted - given).elements()]
        origin = {"written_by": expectation.reference_from.model} if expectation.reference_from else {}
        return message | {"content": " ".join(filter(None, [message["content"], *bare]))} | origin

    def _message(self, parts: Parts, numbers: Counter[str]) -> Fields:
        modal, content = {}, ""
        for part in without_reasoning(parts):
            if isinstance(part, Media | Code):
                tag = _next_tag(part.modality if isinstance(part, Media) else Modality.CODE, numbers)
                content += f"<{tag}>"
                if isinstance(part, Code):
                    modal[tag] = fenced(part)
                elif not TAG_NAME.fullmatch(part.name) or not part.missing:
                    modal[tag] = self._copy(part, tag.rstrip("0123456789"))
            elif isinstance(part, Damaged):
                self._leave_out(f"A damaged {part.modality.label} file in a reply.")
            else:
                words, replaced = _TAG.subn(r"‹\1›", as_written(part))
                content += words
                if replaced:
                    self._leave_out("Angle brackets in text that UniM would count as a tag. They became ‹ ›.")
        return {"modal": modal, "content": content}

    def _copy(self, media: Media, kind: str) -> str:
        if media.missing:
            return self._place(media.name, "")
        if media.companions:
            self._leave_out(f"The files that belong with {media.name}. A GLB file holds its own.")
        if media.file not in self._copied:
            source = images.portable(self._files, media).path if kind == "image" else self._files.path(media.file)
            name = f"{_PREFIXES.get(kind, kind)}_{safe_name(str(self._id)):0>4}_{next(self._file_numbers):02}"
            self._copied[media.file] = self._job.target.place(f"{kind}/{name}{source.suffix}", source)
        return self._copied[media.file]
