"""Writes UniM records: one for each turn, with the earlier turns under `history`."""

import json
import re
import shutil
from collections import Counter, defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from anyplay_sessions.dialogue import Reply, Status, Turn
from anyplay_sessions.formats.samples import Report, Sample, latest_replies, note_system_prompts, run_names
from anyplay_sessions.media import images
from anyplay_sessions.parts import Code, Damaged, Media, Modality, Parts, as_written, fenced, output_counts
from anyplay_sessions.store.library import Library
from anyplay_sessions.wording import listed

_TAG = re.compile(r"<((?:image|audio|video|document|code|threeD)\d*)>")
_STRING = re.compile(r'"(?:[^"\\]|\\.)*+"')
_PREFIXES = {"image": "img", "audio": "aud", "video": "vid", "document": "doc", "threeD": "thd"}


def write(library: Library, samples: Sequence[Sample], folder: Path, report: Report) -> None:
    writer = _Writer(library, folder, report, run_names(samples))
    for sample in samples:
        writer.add(sample)
    (folder / "responses").mkdir()
    _write_lines(folder / "benchmark.jsonl", writer.records)
    for name, records in writer.responses.items():
        _write_lines(folder / "responses" / f"{name}.jsonl", records)


def _write_lines(path: Path, records: list[dict[str, Any]]) -> None:
    # UniM's quality scorer finds records by counting braces, also those inside strings.
    def hide_braces(string: re.Match[str]) -> str:
        return string[0].replace("{", r"\u007b").replace("}", r"\u007d")

    lines = (_STRING.sub(hide_braces, json.dumps(record, ensure_ascii=False)) + "\n" for record in records)
    path.write_text("".join(lines), encoding="utf-8")


def _next_tag(modality: Modality, numbers: Counter[str]) -> str:
    name = "threeD" if modality is Modality.THREE_D else modality.value
    numbers[name] += 1
    return f"{name}{numbers[name]}"


class _Writer:
    def __init__(self, library: Library, folder: Path, report: Report, names: dict[str, str]) -> None:
        self._library, self._folder, self._report, self._names = library, folder, report, names
        self.records: list[dict[str, Any]] = []
        self.responses: dict[str, list[dict[str, Any]]] = defaultdict(list)
        self._copied: dict[str, str] = {}
        self._files_in_record = 0

    def add(self, sample: Sample) -> None:
        history: list[dict[str, Any]] = []
        said: dict[str, dict[str, Any]] = {}  # by reply id
        for number, turn in enumerate(sample.turns, 1):
            if missing := self._missing(turn.prompt.parts + turn.expectation.reference):
                self._report.drop_turn(sample, number, f"{missing} is missing from the library.")
                continue
            self._files_in_record = 0
            numbers = Counter[str]()  # tags are numbered on from the input into the output
            asked = self._message(turn.prompt.parts, numbers, sample, number)
            expected = self._reference(turn, numbers.copy(), sample, number)
            head = {
                "domain": sample.labels.get("unim_field", "general_domain"),
                "subdomain": sample.labels.get("unim_domain", "unlabelled"),
                "id": str(len(self.records) + 1),
                "input": asked,
            }
            extra: dict[str, Any] = {"session": sample.session_id, "turn": number}
            extra |= {"system_prompt": sample.system_prompt} if sample.system_prompt else {}
            level = {key: sample.labels[key] for key in ("difficulty_level",) if key in sample.labels}
            note_system_prompts(self._library, sample, latest_replies(turn).values(), number, self._report)
            for reply in self._usable_replies(turn, sample, number):
                answer = self._message(reply.parts, numbers.copy(), sample, number)
                seen = [said[key] for key in self._library.record(reply.id).saw if key in said]
                response = head | {"output": answer, "history": seen} | extra | level
                self.responses[self._names[reply.run.id]].append(response)
                said[reply.id] = {"input": asked, "output": answer}
            for reply in turn.replies:  # later turns may have seen a partial or replaced reply
                if reply.id not in said and reply.parts and not self._missing(reply.parts):
                    said[reply.id] = {
                        "input": asked,
                        "output": self._message(reply.parts, numbers.copy(), sample, number),
                    }
            self.records.append(head | {"output": expected, "history": list(history)} | extra | level)
            history.append({"input": asked, "output": expected if turn.expectation.reference else None})
            self._report.exported += 1

    def _missing(self, parts: Parts) -> str:
        path = self._library.files.path
        return listed(part.name for part in parts if isinstance(part, Media) and not path(part.file).exists())

    def _usable_replies(self, turn: Turn, sample: Sample, number: int) -> list[Reply]:
        usable = []
        for reply in latest_replies(turn).values():
            if reply.status is not Status.COMPLETE:
                self._report.leave_out(sample, number, f"The {reply.status} reply of {reply.run.model}.")
            elif missing := self._missing(reply.parts):
                self._report.leave_out(sample, number, f"The reply of {reply.run.model}: {missing} is missing.")
            else:
                usable.append(reply)
        return usable

    def _reference(self, turn: Turn, numbers: Counter[str], sample: Sample, number: int) -> dict[str, Any]:
        expectation = turn.expectation
        if expectation.answer or expectation.points:
            what = "multiple-choice answer" if expectation.answer else "evaluation points"
            self._report.leave_out(sample, number, f"The {what}: UniM has no such field.")
        message = self._message(expectation.reference, numbers, sample, number)
        wanted, given = Counter(expectation.wanted_counts()), output_counts(expectation.reference)
        if not expectation.reference:
            self._report.lacks(sample, number, "A reference answer, which UniM's scorers compare replies with.")
        if given - wanted:
            self._report.leave_out(sample, number, "The wanted counts: UniM counts what the reference holds.")
        # Bare tags are all that UniM's structure scorer reads, so wanted counts can stand in this form.
        bare = [f"<{_next_tag(modality, numbers)}>" for modality in (wanted - given).elements()]
        return message | {"content": " ".join(filter(None, [message["content"], *bare]))}

    def _message(self, parts: Parts, numbers: Counter[str], sample: Sample, number: int) -> dict[str, Any]:
        modal, content = {}, ""
        for part in parts:
            if isinstance(part, Media | Code):
                tag = _next_tag(part.modality if isinstance(part, Media) else Modality.CODE, numbers)
                modal[tag] = fenced(part) if isinstance(part, Code) else self._copy(part, tag.rstrip("0123456789"))
                content += f"<{tag}>"
                if isinstance(part, Media) and part.companions:
                    self._report.leave_out(
                        sample, number, f"The files that belong with {part.name}. A GLB file holds its own."
                    )
            elif isinstance(part, Damaged):
                self._report.leave_out(sample, number, f"A damaged {part.modality.label} file in a reply.")
            else:
                words, replaced = _TAG.subn(r"‹\1›", as_written(part))
                content += words
                if replaced:
                    self._report.leave_out(
                        sample,
                        number,
                        "Angle brackets in text that UniM would count as a tag. They became ‹ ›.",
                    )
        return {"modal": modal, "content": content}

    def _copy(self, media: Media, kind: str) -> str:
        if media.file not in self._copied:
            files = self._library.files
            source = images.portable(files, media).path if kind == "image" else files.path(media.file)
            self._files_in_record += 1
            name = f"{kind}/{_PREFIXES[kind]}_{len(self.records) + 1:04}_{self._files_in_record:02}{source.suffix}"
            (self._folder / kind).mkdir(exist_ok=True)
            shutil.copyfile(source, self._folder / name)
            self._copied[media.file] = name
        return self._copied[media.file]
