"""Imports a file or a folder, telling each file's format from its records."""

import os
import re
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import closing, suppress
from itertools import groupby, islice
from pathlib import Path
from typing import NamedTuple

from anyplay_sessions.errors import BadInput
from anyplay_sessions.formats import imug_reader, lossless, unim_reader
from anyplay_sessions.formats.arrivals import Arrival, Imported
from anyplay_sessions.formats.records import MAX_RECORD_CHARACTERS, Entry, Fields, read_records
from anyplay_sessions.store import upkeep
from anyplay_sessions.store.search import BIN

_LOOKED_AT = 50
_OWN_START = re.compile(rb'(\xef\xbb\xbf)?\s*\{\s*"anyplay"\s*:')
_SUFFIXES = (".json", ".jsonl", ".ndjson")


class Kind(NamedTuple):
    recognises: Callable[[Fields], bool]
    # Gets only whole records, and puts the work on each inside `Arrival.at`.
    read: Callable[[Arrival, Path, Iterator[Entry]], None] | None
    is_result: Callable[[Path, Fields], bool] = lambda path, fields: False


# In the order of reading, as scores need their replies.
KINDS = (
    Kind(lossless.is_bundle, lossless.read),
    Kind(imug_reader.is_sample, imug_reader.read_samples, imug_reader.is_result),
    Kind(unim_reader.is_record, unim_reader.read, unim_reader.is_result),
    Kind(imug_reader.is_verdict, imug_reader.read_verdicts, lambda path, fields: True),
    Kind(imug_reader.is_side_row, None),
)


def import_path(arrival: Arrival, path: Path, kinds: Sequence[Kind] = KINDS) -> Imported:
    """Raises `BadInput`, with nothing changed, if there is nothing to import."""
    path = path.expanduser().absolute()
    if not (path.is_dir() or path.is_file()):
        raise BadInput(f"{path} is neither a file nor a folder. Check the path.")
    found = []
    for file in _files_under(path) if path.is_dir() else [path]:
        with arrival.at(file, None):
            kind, fields = _detect(file, kinds)
            if kind and kind.read:
                found.append((kind.is_result(file, fields), kinds.index(kind), file))
            elif kind and file == path:
                raise BadInput("It is one of IMUG-Bench's side files. Import the benchmark file beside it.")
            elif not kind and file.stat().st_size:  # a side file may well be empty
                arrival.outcome.skipped.append(str(file))
    if not found:
        why = "".join(f" {problem}" for problem in arrival.outcome.problems[:1])
        raise BadInput(f"{path} holds no IMUG-Bench, UniM, probe or Anyplay records.{why or ' Choose their file.'}")
    upkeep.note_first_import(arrival.library)
    # A commit is safe from a crash without a sync of its own. The checkpoint below syncs them all.
    arrival.library.db.execute("pragma synchronous = normal")
    arrival.library.db.execute("pragma wal_autocheckpoint = 8000")
    try:
        for (_, index), group in groupby(sorted(found), key=lambda each: each[:2]):
            _read(arrival, kinds[index], [file for _, _, file in group])
    finally:
        arrival.library.db.execute("pragma synchronous = full")
        arrival.library.db.execute("pragma wal_autocheckpoint = 1000")
    arrival.library.db.execute("pragma wal_checkpoint(passive)")
    binned = set(arrival.library.session_ids(query=BIN))
    arrival.outcome.binned = len(binned & arrival.outcome.sessions.keys())
    arrival.outcome.problems = list(dict.fromkeys(arrival.outcome.problems))
    arrival.outcome.notices = list(dict.fromkeys(arrival.outcome.notices))
    return arrival.outcome


def _read(arrival: Arrival, kind: Kind, files: list[Path]) -> None:
    assert kind.read
    while files:
        for file in files:
            with arrival.at(file, None):
                kind.read(arrival, file, _whole(arrival, file))
        files = arrival.names.settle()


def _records(file: Path) -> Generator[Entry]:
    """A session is one record however long it has grown, so an `anyplay` export has no limit."""
    head = b""
    with suppress(OSError), file.open("rb") as raw:  # `read_records` reports it
        head = raw.read(64)
    return read_records(file, limit=None if _OWN_START.match(head) else MAX_RECORD_CHARACTERS)


def _files_under(folder: Path) -> Iterator[Path]:
    for place, below, names in os.walk(folder):
        below[:] = sorted(name for name in below if not name.startswith((".", "__")))
        paths = (Path(place, name) for name in sorted(names) if name.lower().endswith(_SUFFIXES))
        yield from (path for path in paths if not path.name.startswith(".") and path.is_file())


def _detect(file: Path, kinds: Sequence[Kind]) -> tuple[Kind | None, Fields]:
    with closing(_records(file)) as records:
        seen = []
        for entry in islice(records, _LOOKED_AT):
            seen.append(entry)
            with suppress(StopIteration):
                return next(kind for kind in kinds if kind.recognises(entry.fields)), entry.fields
    if seen and all(entry.problem for entry in seen):
        raise BadInput(f"Line {seen[0].line}: {seen[0].problem}")
    return None, {}


def _whole(arrival: Arrival, file: Path) -> Iterator[Entry]:
    for entry in _records(file):
        if entry.problem:
            with arrival.at(file, entry.line):
                raise BadInput(entry.problem)
        else:
            yield entry
