"""Anyplay's own format: whole sessions, one a line, beside their media."""

from collections.abc import Iterator
from pathlib import Path

import msgspec
from msgspec.structs import replace

from anyplay_sessions.dialogue import Record, Reply
from anyplay_sessions.errors import BadInput
from anyplay_sessions.formats.importer import Importer, shaped
from anyplay_sessions.formats.json_records import Fields, JsonRecord
from anyplay_sessions.formats.samples import ExportJob, Remark
from anyplay_sessions.store import format_1
from anyplay_sessions.store.bundles import Bundle
from anyplay_sessions.store.checks import require_consistent

_VERSION = 2
_ORIGINALS = (
    "It holds the original files, with any location and owner metadata in them. "
    "A photo may so say where it was taken, and by whom. The other formats remove that."
)


def write(job: ExportJob) -> None:
    job.report.notes.append(_ORIGINALS)
    for key in job.sessions():
        bundle = job.bundle(key)
        for name in sorted(bundle.files()):
            if job.library.files.has(name):
                job.target.place(f"media/{name}", job.library.files.path(name), original=True)
            else:
                job.report.left_out.append(Remark(key, 0, "A file that is missing from the library."))
        job.target.append("sessions.jsonl", {"anyplay": _VERSION} | msgspec.to_builtins(bundle))
        job.report.exported += 1


def is_bundle(fields: Fields) -> bool:
    return "anyplay" in fields and "session" in fields


def read(importer: Importer, path: Path, entries: Iterator[JsonRecord]) -> None:
    for line, fields, _ in entries:
        with importer.at(path, line):
            if not 1 <= (version := shaped(fields.get("anyplay"), int)) <= _VERSION:
                raise BadInput(f"Its format is {version}, and this Anyplay reads up to {_VERSION}. Update it.")
            if version == 1:
                old = shaped(fields.get("replies", []), list[tuple[Reply, Record]])
                bundle = replace(shaped(fields | {"replies": []}, Bundle), replies=format_1.upgraded_replies(old))
            else:
                bundle = shaped(fields, Bundle)
            require_consistent(bundle)
            importer.merge(bundle, path.parent)
