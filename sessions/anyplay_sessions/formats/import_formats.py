"""Imports a file or a folder, telling each file's format from its records."""

import os
import re
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import closing, suppress
from functools import partial
from itertools import groupby, islice
from pathlib import Path
from typing import NamedTuple

from anyplay_sessions.errors import BadInput
from anyplay_sessions.formats import chat_reader, imug_reader, lossless, unim_reader, vlmevalkit
from anyplay_sessions.formats.dialogue_files import importing
from anyplay_sessions.formats.importer import Imported, Importer
from anyplay_sessions.formats.json_records import MAX_RECORD_CHARACTERS, Fields, JsonRecord, read_records
from anyplay_sessions.store import upkeep
from anyplay_sessions.store.search import BIN

_LOOKED_AT = 50
_OWN_START = re.compile(rb'(\xef\xbb\xbf)?\s*\{\s*"anyplay"\s*:')
_SUFFIXES: tuple[str, ...] = (".json", ".jsonl", ".ndjson")
_YAML = (".yaml", ".yml")


class ImportFormat(NamedTuple):
    """A format that can be imported: how to recognise its records, and how to read them."""

    recognises: Callable[[Fields], bool]
    # Gets only whole records, and puts the work on each inside `Importer.at`.
    read: Callable[[Importer, Path, Iterator[JsonRecord]], None] | None
    is_result: Callable[[Path, Fields], bool] = lambda path, fields: False


# In the order of reading, as scores need their replies.
KINDS = (
    ImportFormat(lossless.is_bundle, lossless.read),
    ImportFormat(imug_reader.is_sample, imug_reader.read_samples, imug_reader.is_result),
    ImportFormat(unim_reader.is_record, unim_reader.read, unim_reader.is_result),
    ImportFormat(imug_reader.is_verdict, imug_reader.read_verdicts, lambda path, fields: True),
    ImportFormat(imug_reader.is_side_row, None),
)


def chat_kinds(*, references: bool) -> tuple[ImportFormat, ...]:
    """Chat logs and other harnesses' files. They go after the benchmarks, whose records may hold messages too."""
    return (
        ImportFormat(chat_reader.is_chat, partial(chat_reader.read, references=references)),
        ImportFormat(chat_reader.is_message, partial(chat_reader.read_bare, references=references)),
        ImportFormat(chat_reader.is_dataset_info, None),
        ImportFormat(vlmevalkit.is_row, vlmevalkit.read),
    )


def import_path(importer: Importer, path: Path, kinds: Sequence[ImportFormat] = KINDS) -> Imported:
    """Raises `BadInput`, with nothing changed, if there is nothing to import."""
    path = path.expanduser().absolute()
    if not (path.is_dir() or path.is_file()):
        raise BadInput(f"{path} is neither a file nor a folder. Check the path.")
    found, dialogue_files = [], []
    for file in _files_under(path) if path.is_dir() else [path]:
        with importer.at(file, None):
            if file.name.lower().endswith(_YAML):
                if file == path or importing.is_dialogue_file(file):
                    dialogue_files.append(file)
                continue
            kind, fields = _detect(file, kinds)
            if kind and kind.read:
                found.append((kind.is_result(file, fields), kinds.index(kind), file))
            elif kind and file == path:
                raise BadInput("It is a side file of a data set. Import the file of records beside it.")
            elif not kind and file.stat().st_size:  # a side file may well be empty
                importer.outcome.skipped.append(str(file))
    if not (found or dialogue_files):
        why = "".join(f" {problem}" for problem in importer.outcome.problems[:1])
        known = "IMUG-Bench, UniM, probe, chat, VLMEvalKit or Anyplay"
        raise BadInput(f"{path} holds no {known} records, and no dialogue file.{why or ' Choose their file.'}")
    written = importing.read_files(importer, dialogue_files, path if path.is_dir() else path.parent)
    upkeep.note_first_import(importer.library)
    importing.store_files(importer, written)
    # A commit is safe from a crash without a sync of its own. The checkpoint below syncs them all.
    importer.library.db.execute("pragma synchronous = normal")
    importer.library.db.execute("pragma wal_autocheckpoint = 8000")
    try:
        for (_, index), group in groupby(sorted(found), key=lambda each: each[:2]):
            _read(importer, kinds[index], [file for _, _, file in group])
    finally:
        importer.library.db.execute("pragma synchronous = full")
        importer.library.db.execute("pragma wal_autocheckpoint = 1000")
    importer.library.db.execute("pragma wal_checkpoint(passive)")
    binned = set(importer.library.session_ids(query=BIN))
    importer.outcome.binned = len(binned & importer.outcome.sessions.keys())
    importer.outcome.problems = list(dict.fromkeys(importer.outcome.problems))
    importer.outcome.notices = list(dict.fromkeys(importer.outcome.notices))
    return importer.outcome


def _read(importer: Importer, kind: ImportFormat, files: list[Path]) -> None:
    assert kind.read
    while files:
        for file in files:
            with importer.at(file, None):
                kind.read(importer, file, importer.valid_records(file, _records(file)))
        files = importer.names.settle()


def _records(file: Path) -> Generator[JsonRecord]:
    """A session is one record however long it has grown, so an `anyplay` export has no limit."""
    if file.suffix.lower() == ".tsv":
        return vlmevalkit.records(file)
    head = b""
    with suppress(OSError), file.open("rb") as raw:  # `read_records` reports it
        head = raw.read(64)
    return read_records(file, limit=None if _OWN_START.match(head) else MAX_RECORD_CHARACTERS)


def _files_under(folder: Path) -> Iterator[Path]:
    for place, below, names in os.walk(folder):
        below[:] = sorted(name for name in below if not name.startswith((".", "__")))
        suffixes = (*_SUFFIXES, ".tsv") if Path(place) == folder else _SUFFIXES  # a table further down is an attachment
        if "media" not in Path(place).relative_to(folder).parts:  # where exports keep attachments
            suffixes += _YAML
        paths = (Path(place, name) for name in sorted(names) if name.lower().endswith(suffixes))
        yield from (path for path in paths if not path.name.startswith(".") and path.is_file())


def _detect(file: Path, kinds: Sequence[ImportFormat]) -> tuple[ImportFormat | None, Fields]:
    with closing(_records(file)) as records:
        seen = []
        for entry in islice(records, _LOOKED_AT):
            seen.append(entry)
            with suppress(StopIteration):
                return next(kind for kind in kinds if kind.recognises(entry.fields)), entry.fields
    if seen and all(entry.problem for entry in seen):
        raise BadInput(f"Line {seen[0].line}: {seen[0].problem}")
    return None, {}
