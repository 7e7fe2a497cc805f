"""Writes sessions as a dialogue file, beside the media that it names."""

import json
import re
import sys
from itertools import count
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import yaml
from msgspec.structs import asdict

from anyplay_sessions.dialogue import AUTO, Origin, Turn, written_links
from anyplay_sessions.formats.dialogue_files.contents import pieces, writable
from anyplay_sessions.formats.dialogue_files.reading import EDITED, MAX_BYTES, MAX_DIALOGUES, MAX_TURNS, TEXT_LABELS
from anyplay_sessions.formats.dialogue_files.storing import IDENTITY
from anyplay_sessions.formats.dialogue_files.variables import escaped
from anyplay_sessions.formats.media_paths import folder_name, stays_inside
from anyplay_sessions.formats.samples import ExportJob, Sample
from anyplay_sessions.media.saving import suggested_name
from anyplay_sessions.parts import Code, Media, Parts

GUIDE = """
Edit `dialogues.yaml`, and `anyplay import FOLDER` takes the changes into the library, or the dialogues into another.
The file holds no replies or scores.
"""
_LABEL_KEYS = {"status": "status", "tags": "tags", "difficulty_level": "difficulty", "capabilities": "capabilities"}
_LABEL_KEYS |= {key.replace("-", "_"): key for key in TEXT_LABELS}
_MOST_BYTES = MAX_BYTES // 5  # so that a file also stays within the limit on values
_OTHER_LINE_ENDS = re.compile("[\r\x85\u2028\u2029]")


class _Dumper(yaml.SafeDumper):
    """Writes text of several lines as a block, indents lists, and uses no aliases."""

    def ignore_aliases(self, data: Any) -> bool:
        return True

    def increase_indent(self, flow: bool = False, indentless: bool = False) -> None:
        super().increase_indent(flow, False)

    def represent_text(self, text: str) -> yaml.ScalarNode:
        style = '"' if _OTHER_LINE_ENDS.search(text) or text.endswith("\n") else "|" if "\n" in text else None
        return self.represent_scalar("tag:yaml.org,2002:str", escaped(text), style)


_Dumper.add_representer(str, _Dumper.represent_text)


class _Unwritable(Exception):
    """Why a turn cannot be written, as the end of a sentence."""


def write(job: ExportJob) -> None:
    """Goes on in another file before one grows past what can be imported."""
    writer, numbers = _Writer(job), count(2)
    name, dialogues, turns, size = "dialogues.yaml", 0, 0, 0
    job.target.write(name, "dialogues:\n", more=True)
    for sample in job.samples():
        if not (dialogue := writer.dialogue(sample)):
            continue
        text = yaml.dump(
            {"dialogues": [dialogue]}, None, _Dumper, allow_unicode=True, sort_keys=False, width=sys.maxsize
        )
        dialogues, turns, size = dialogues + 1, turns + len(sample.turns), size + len(text.encode())
        if dialogues > 1 and (dialogues > MAX_DIALOGUES or turns > MAX_TURNS or size > _MOST_BYTES):
            name, dialogues, turns, size = f"dialogues-{next(numbers)}.yaml", 1, len(sample.turns), len(text.encode())
            job.target.write(name, "dialogues:\n", more=True)
        job.target.write(name, text.removeprefix("dialogues:\n"), more=True)
        job.report.exported += 1


class _Writer:
    """Turns samples into a file's mappings, and copies their media."""

    def __init__(self, job: ExportJob) -> None:
        self._job, self._files = job, job.library.files
        self._ids: set[str] = set()
        self._paths: dict[tuple[object, ...], str] = {}
        self._names: set[str] = set()  # in lower case, as some file systems see them
        self._folders = count(2)

    def dialogue(self, sample: Sample) -> dict[str, Any]:
        """Nothing, if a turn cannot be written: the turns after it would have another history."""
        turns, earlier = [], list[str]()
        for number, turn in enumerate(sample.turns, 1):
            try:
                turns.append(self._turn(sample, turn, earlier))
            except _Unwritable as why:
                self._job.report.drop_turn(sample, number, f"{why} So the dialogue is left out.")
                return {}
            earlier.append(turn.prompt.id)
        if not turns:
            return {}
        key, setup = self._id(sample), self._job.library.session(sample.session_id).setup
        fields = {"id": key, "title": "" if sample.name == key else sample.name, "system": sample.system_prompt}
        settings = asdict(setup.sampling) | {"seed": setup.seed, "strategy": setup.strategy}
        labels = {written: sample.labels.get(name) or None for name, written in _LABEL_KEYS.items()}
        others = {name: value for name, value in sample.labels.items() if name not in _LABEL_KEYS}
        labels["other-labels"] = json.dumps(others, ensure_ascii=False) if others else None
        return _given(fields | settings | labels | {"turns": turns})

    def _id(self, sample: Sample) -> str:
        """The id that it had in its file, if it came from one."""
        own = (each.identity for each in self._job.library.candidates(sample.session_id) if each.id == sample.id)
        identity = next(own, "")
        key = identity.removeprefix(IDENTITY)
        key = key if identity.startswith(IDENTITY) and key not in self._ids else sample.id
        self._ids.add(key)
        return key

    def _turn(self, sample: Sample, turn: Turn, earlier: list[str]) -> dict[str, Any]:
        if not (say := self._message(turn.prompt.parts)):
            raise _Unwritable("its prompt is empty.")
        expected, number = writable(turn.expectation), len(earlier) + 1
        if turn.expectation.answer.strip() and not expected.answer:
            self._job.report.leave_out(sample, number, "An answer that is not made of the letters A to G.")
        own = [link for link in expected.links if link.side == "input" and link.prompt_id in ("", turn.prompt.id)]
        links = [link for link in expected.links if link in own or link.prompt_id in earlier]
        deciding = [earlier.index(key) + 1 for key in expected.dynamic_from if key in earlier]
        if len(links) + len(deciding) < len(expected.links) + len(expected.dynamic_from):
            self._job.report.leave_out(sample, number, "A link to a turn that does not come before it.")
        wanted = {modality.value: amount for modality, amount in (expected.wanted or {}).items()} or {"text": 1}
        fields = {
            "say": say,
            "mode": "" if turn.prompt.mode == AUTO else str(turn.prompt.mode),
            "want": None if expected.wanted is None else wanted,
            "answer": expected.answer,
            "dynamic_from": deciding,
            "reference": self._message(expected.reference),
            "reference_by": _written_by(expected.reference_from),
            "points": list(expected.points),
            "points_by": _written_by(expected.points_from),
            "points_alone": expected.points_alone or None,
            "links": written_links(links, earlier) if links else "",
            "grid": "/".join(re.findall("...", expected.grid)),
            "needed": expected.needed or None,
            "picked_for_failing": expected.picked_for_failing or None,
        }
        return _given(fields)

    def _message(self, parts: Parts) -> object:
        items: list[object] = []
        for piece in pieces(parts):
            if isinstance(piece, str):
                items.append(f"@{piece}" if piece.startswith("@") else piece)
            elif isinstance(piece, Media) and piece.kind:
                items.append({"file": self._copy(piece), "audio-kind": piece.kind})
            else:
                items.append(f"@{self._copy(piece)}")
        return items[0] if len(items) == 1 else items

    def _copy(self, part: Media | Code) -> str:
        """Under its own name, which a model may be told. Where that is taken, it gets a folder."""
        companions = part.companions if isinstance(part, Media) else ()
        if (key := (part.file, part.name, companions)) in self._paths:
            return self._paths[key]
        source, name = self._source(part.file, part.name), suggested_name(part)
        if Path(part.name).suffix == Path(name).suffix and folder_name(part.name) == part.name:
            name = part.name
        is_taken = name.lower() in self._names or name.isdigit()
        self._names.add(name.lower())
        folder = f"media/{next(self._folders)}" if is_taken or companions else "media"
        for written, file in companions:
            if stays_inside(beside := unquote(written.strip())):
                self._job.target.place(f"{folder}/{beside}", self._source(file, written))
        self._paths[key] = self._job.target.place(f"{folder}/{name}", source)
        return self._paths[key]

    def _source(self, file: str, name: str) -> Path:
        if not self._files.has(file):
            raise _Unwritable(f"{name} is missing from the library.")
        if not self._job.target.shareable(path := self._files.path(file)):
            raise _Unwritable(f"the private metadata of {name} cannot be removed.")
        return path


def _written_by(origin: Origin | None) -> str:
    return f"{origin.model}{EDITED if origin.edited else ''}" if origin else ""


def _given(fields: dict[str, Any]) -> dict[str, Any]:
    return {key.replace("_", "-"): value for key, value in fields.items() if value not in (None, "", [])}
