"""Writes UniM records: one for each turn, with the earlier turns under `history`, in a folder a subdomain."""

import json
import re
from collections import Counter
from itertools import count
from pathlib import Path
from typing import Any

from anyplay_sessions.dialogue import DYNAMIC, Reply, Status, Turn
from anyplay_sessions.formats.json_records import Fields
from anyplay_sessions.formats.media_paths import folder_name, is_url, stays_inside
from anyplay_sessions.formats.samples import ExportJob, Sample
from anyplay_sessions.formats.unim_folders import BENCHMARK, CAPTIONED
from anyplay_sessions.formats.unim_records import FORMAT, TAG_NAME
from anyplay_sessions.media import images
from anyplay_sessions.media.saving import safe_name
from anyplay_sessions.metrics import self_referenced
from anyplay_sessions.parts import (
    Code,
    Damaged,
    Media,
    Modality,
    Parts,
    Text,
    as_written,
    fenced,
    output_counts,
    without_reasoning,
)
from anyplay_sessions.store import bundles, captions
from anyplay_sessions.wording import count as counted
from anyplay_sessions.wording import listed

_TAG = re.compile(f"<({TAG_NAME.pattern})>")
_STRING = re.compile(r'"(?:[^"\\]|\\.)*+"')
_PREFIXES = {"image": "img", "audio": "aud", "video": "vid", "document": "doc", "threeD": "thd"}
_PLACE = {"domain": ("unim_field", "general_domain"), "subdomain": ("unim_domain", "unlabelled")}  # label and default
_NO_CAPTION = "A caption of the reference's media, for UniM's SC judge. Scoring the turn with a judge makes one."
_LABELS = ("difficulty_level", "capabilities")


def write(job: ExportJob) -> None:
    writer = _Writer(job)
    for sample in job.samples(for_benchmark=True):
        writer.add(sample)
    for name, number in writer.responses.items():
        if lacking := job.report.exported - number:
            job.report.notes.append(
                f"{name} has no response to {counted(lacking, 'record')}. UniM's StS and LeS take a missing one "
                "as empty, and Anyplay leaves it out of the mean."
            )


def _next_tag(modality: Modality, numbers: Counter[str]) -> str:
    name = "threeD" if modality is Modality.THREE_D else modality.value
    numbers[name] += 1
    return f"{name}{numbers[name]}"


def _choice(turn: Turn) -> str:
    """The multiple-choice answer, if it can stand as the reference."""
    return "" if turn.expectation.reference or DYNAMIC in turn.expectation.answer else turn.expectation.answer


class _Writer:
    """Writes the benchmark file and each run's responses, a sample at a time."""

    def __init__(self, job: ExportJob) -> None:
        self._job, self._files, self._report = job, job.library.files, job.report
        imported = set() if job.only else bundles.imported_ids(job.library, FORMAT)
        self._free_ids = (str(number) for number in count(1) if number not in imported)
        self._ids: set[tuple[str, str]] = set()  # each with its folder
        self._copied: dict[tuple[str, str], str] = {}  # by folder and stored file
        self._spellings: dict[str, str] = {}  # of each folder's name, as some file systems ignore case
        self.responses = Counter[str]()  # by the run's name

    def add(self, sample: Sample) -> None:
        self._sample = sample
        names = (folder_name(str(sample.labels.get(label) or usual)) for label, usual in _PLACE.values())
        self._where = {
            key: self._spellings.setdefault(name.lower(), name) for key, name in zip(_PLACE, names, strict=True)
        }
        self._folder = "{domain}/{subdomain}".format(**self._where)
        self._history: list[Fields] = []
        self._said: dict[str, Fields] = {}  # by the id of the reply, or of the prompt for its reference
        if sample.id != sample.session_id and not sample.labels.keys() >= {"unim_field", "unim_domain"}:
            self._report.lacks(sample, 0, "A field and a domain, by which UniM groups its scores.")
        is_imported = any(source.format == FORMAT for source in sample.sources.values())
        if sample.id != sample.session_id and "difficulty_level" not in sample.labels and not is_imported:
            self._report.lacks(sample, 0, "A difficulty level.")
        for self._number, turn in enumerate(sample.turns, 1):
            if missing := self._lost(turn.prompt.parts + turn.expectation.reference):
                self._report.drop_turn(sample, self._number, f"{missing} is missing from the library.")
            else:
                self._add_turn(turn)

    def _add_turn(self, turn: Turn) -> None:
        sample, imported = self._sample, self._imported(turn.prompt.id)
        self._id, self._file_numbers = imported["id"] if imported else next(self._free_ids), count(1)
        if (self._folder, str(self._id)) in self._ids:
            self._leave_out("Its id, which another record of the subdomain has. UniM's scorers join by id alone.")
            self._id = next(self._free_ids)
        self._ids.add((self._folder, str(self._id)))
        self._key = self._where | {"id": self._id}
        numbers = Counter[str]()  # tags are numbered on from the input into the output
        asked = imported["input"] if imported else self._message(turn.prompt.parts, numbers)
        for name, number in TAG_NAME.findall(" ".join(asked.get("modal") or ())):
            numbers[name] = max(numbers[name], int(number[:6] or 0))
        if sample.is_as_imported(turn, FORMAT):
            output = {key: imported[key] for key in ("output",) if key in imported}
        else:
            output = {"output": (imported.get("output") or {}) | self._reference(turn, numbers.copy())}
        head = self._key | {"input": asked}
        extra = {"session": sample.record(sample.turns[0].prompt.id, FORMAT).get("session", sample.session_id)}
        extra |= {"turn": imported.get("turn", self._number)}
        extra |= {"system_prompt": sample.system_prompt} if sample.system_prompt else {}
        labels = {key: sample.labels.get(key) for key in _LABELS}
        labels = {key: value for key, value in labels.items() if value and str(value) != str(imported.get(key))}
        head |= {key: imported[key] for key in _LABELS if key in imported} | labels
        self._job.note_system_prompts(sample, self._number, turn.counted().values())
        self._add_responses(turn, head | extra, numbers)
        record = (imported or head) | output | labels
        # Results find their turn by the id and subdomain that were imported, or else by `session` and `turn`.
        if len(sample.turns) > 1 or not self._has_key(imported):
            record |= self._key | {"history": self._history} | extra
        self._line(BENCHMARK, record)
        self._add_captioned(turn, record)
        self._history.append({"input": asked, "output": output["output"] if turn.expectation.reference else None})
        self._said[turn.prompt.id] = self._history[-1]
        self._report.exported += 1

    def _has_key(self, record: Fields) -> bool:
        return all(record.get(key) == value for key, value in self._key.items())

    def _add_captioned(self, turn: Turn, record: Fields) -> None:
        """The SC judge reads a reference as it is stored, and skips a record that its file lacks."""
        self._job.target.write(f"{self._folder}/{CAPTIONED}.jsonl", "", more=True)
        if not (reference := turn.expectation.reference or ((Text(_choice(turn)),) if _choice(turn) else ())):
            return
        numbers, content = Counter[str](), ""
        for part in without_reasoning(reference):
            if not isinstance(part, Media | Code):
                content += as_written(part)
                continue
            tag = _next_tag(part.modality if isinstance(part, Media) else Modality.CODE, numbers)
            caption = fenced(part) if isinstance(part, Code) else captions.last_shown(self._files, part.file)
            content += f"<{tag}: {caption}>" if caption else f"<{tag}>"
            if not caption and turn.replies:
                self._report.lacks(self._sample, self._number, _NO_CAPTION)
        self._line(CAPTIONED, self._key | {"output": {"modal": {}, "content": content}})

    def _add_responses(self, turn: Turn, head: Fields, numbers: Counter[str]) -> None:
        usable = [reply.id for reply in turn.counted().values() if not reply.unreached and self._is_usable(reply)]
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
                record = imported or head | {"output": answer, "history": seen, "run": name, "reply": reply.id}
                if not self._has_key(record):
                    record |= self._key | {key: head[key] for key in ("session", "turn")}
                self._line(f"{name}_" if name.lower() in (BENCHMARK, CAPTIONED) else name, record)
                self.responses[name] += 1
                if self_referenced(turn.expectation, reply.run.model):
                    self._leave_out(f"That {name} wrote the reference: UniM scores it against that, and Anyplay not.")

    def _line(self, name: str, record: Fields) -> None:
        # UniM's quality scorer finds records by counting braces, also those inside strings.
        def hide_braces(string: re.Match[str]) -> str:
            return string[0].replace("{", r"\u007b").replace("}", r"\u007d")

        line = _STRING.sub(hide_braces, json.dumps(record, ensure_ascii=False))
        self._job.target.write(f"{self._folder}/{name}.jsonl", f"{line}\n", more=True)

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
        ours = name.lower().replace("\\", "/").removeprefix("./").partition("/")[0].endswith(".jsonl")
        name = name if stays_inside(name) and not ours else f"other/{safe_name(name)}"
        return self._put(name, self._files.path(file) if self._files.has(file) else None)

    def _put(self, name: str, source: Path | None) -> str:
        return self._job.target.place(f"{self._folder}/{name}", source).removeprefix(f"{self._folder}/")

    def _lost(self, parts: Parts) -> str:
        return listed(p.name for p in parts if isinstance(p, Media) and not p.missing and not self._files.has(p.file))

    def _leave_out(self, what: str) -> None:
        self._report.leave_out(self._sample, self._number, what)

    def _is_usable(self, reply: Reply) -> bool:
        if reply.status is not Status.COMPLETE:
            self._leave_out(f"The {reply.status} reply of {self._job.name_of(reply)}.")
        elif missing := self._lost(reply.parts):
            self._leave_out(f"The reply of {self._job.name_of(reply)}: {missing} is missing.")
        else:
            return True
        return False

    def _reference(self, turn: Turn, numbers: Counter[str]) -> Fields:
        expectation = turn.expectation
        if expectation.points:
            self._leave_out("The evaluation points: UniM has no such field.")
        message = self._message(expectation.reference, numbers)
        if choice := _choice(turn):
            message |= {"content": choice, "choice": choice}
            self._leave_out("The multiple-choice rule: the answer is the reference, so UniM gives it an SC.")
        elif expectation.answer:
            self._leave_out("The multiple-choice answer: UniM has one reference, which is the same for every model.")
        wanted, given = Counter(expectation.wanted_counts()), output_counts(expectation.reference)
        if not expectation.reference and not choice:
            self._report.lacks(self._sample, self._number, "A reference answer, without which UniM gives no SC.")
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
        if (key := (self._folder, media.file)) not in self._copied:
            source = images.portable(self._files, media).path if kind == "image" else self._files.path(media.file)
            name = f"{_PREFIXES.get(kind, kind)}_{safe_name(str(self._id)):0>4}_{next(self._file_numbers):02}"
            self._copied[key] = self._put(f"{kind}/{name}{source.suffix}", source)
        return self._copied[key]
