"""Exports sessions into a new folder, all or nothing."""

import shutil
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

from anyplay_sessions.dialogue import new_id
from anyplay_sessions.errors import BadInput, StorageError
from anyplay_sessions.formats import imug, unim
from anyplay_sessions.formats.samples import Report, Sample, samples_of
from anyplay_sessions.store.library import Library


class Format(NamedTuple):
    title: str
    about: str
    unit: str
    write: Callable[[Library, Sequence[Sample], Path, Report], None]


FORMATS = {
    "imug": Format("IMUG-Bench", "One sample a session; text and images only.", "sample", imug.write),
    "unim": Format("UniM", "One record a turn, with its history; all seven modalities.", "record", unim.write),
}


def export(library: Library, session_ids: Sequence[str], kind: str, folder: Path) -> Report:
    """With no ids, exports every session."""
    folder = folder.expanduser().absolute()
    session_ids = session_ids or [session.id for session in reversed(library.sessions())]
    samples = [sample for key in dict.fromkeys(session_ids) for sample in samples_of(library, key)]
    if not samples:
        raise BadInput("The library has no sessions to export. Play a turn first.")
    existed = folder.exists()
    # On the target's own file system, so that the last step is a rename.
    partial = (folder if existed else folder.parent) / f".anyplay-{new_id()}.partial"
    try:
        if existed and (not folder.is_dir() or any(folder.iterdir())):
            raise BadInput(f"{folder} is not an empty folder. Choose a new or empty one.")
        partial.mkdir(parents=True)
    except OSError as error:
        raise BadInput(f"{folder} cannot be written ({error.strerror}). Choose another folder.") from error
    report = Report()
    try:
        FORMATS[kind].write(library, samples, partial, report)
        if existed:
            for entry in list(partial.iterdir()):
                entry.rename(folder / entry.name)
        else:
            partial.rename(folder)
    except OSError as error:
        raise StorageError(f"Nothing was exported to {folder}: {error}. Check that its disk has room.") from error
    finally:
        shutil.rmtree(partial, ignore_errors=True)
    report.left_out = list(dict.fromkeys(report.left_out))
    return report
