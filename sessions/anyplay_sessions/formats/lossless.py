"""Anyplay's own format: whole sessions, one a line, beside their media."""

from collections.abc import Iterator
from pathlib import Path

import msgspec

from anyplay_sessions.errors import BadInput
from anyplay_sessions.formats.arrivals import Arrival, shaped
from anyplay_sessions.formats.records import Entry, Fields
from anyplay_sessions.formats.samples import Job, Remark
from anyplay_sessions.formats.surroundings import inside
from anyplay_sessions.store import bundles
from anyplay_sessions.store.bundles import Bundle
from anyplay_sessions.store.checks import require_sound

_VERSION = 1


def write(job: Job) -> None:
    for key in job.sessions():
        bundle = bundles.bundle_of(job.library, key)
        for name in sorted(bundle.files()):
            if job.library.files.has(name):
                job.target.place(f"media/{name}", job.library.files.path(name))
            else:
                job.report.left_out.append(Remark(key, 0, "A file that is missing from the library."))
        job.target.append("sessions.jsonl", {"anyplay": _VERSION} | msgspec.to_builtins(bundle))
        job.report.exported += 1


def is_bundle(fields: Fields) -> bool:
    return "anyplay" in fields and "session" in fields


def read(arrival: Arrival, path: Path, entries: Iterator[Entry]) -> None:
    for line, fields, _ in entries:
        with arrival.at(path, line):
            if (version := shaped(fields.get("anyplay"), int)) != _VERSION:
                raise BadInput(f"Its format is {version}, and this Anyplay reads {_VERSION}. Update it.")
            bundle = shaped(fields, Bundle)
            require_sound(bundle)
            for name in (name for name in bundle.files() if not arrival.files.has(name)):
                source = inside(path.parent, f"media/{name}")
                # A file that was changed gets another name, and so is missing under its own.
                arrival.outcome.missing_media += not source or arrival.files.add(source, name[65:]) != name
            key, before = bundle.session.id, _replies(arrival, bundle.session.id)
            is_new = not arrival.library.find_session(key)
            bundles.merge(arrival.library, bundle)
            arrival.outcome.sessions[key] = None
            arrival.outcome.new_sessions += is_new
            arrival.outcome.new_replies += _replies(arrival, key) - before


def _replies(arrival: Arrival, session_id: str) -> int:
    return int(
        arrival.library.db.execute("select count(*) from replies where session_id = ?", [session_id]).fetchone()[0]
    )
