"""Exports sessions into a new folder, all or nothing."""

import shutil
from collections.abc import Callable, Sequence
from contextlib import closing, suppress
from pathlib import Path
from typing import NamedTuple

from anyplay_sessions.errors import BadInput, StorageError
from anyplay_sessions.formats import csv_writer, guides, hf_writer, html_writer, imug_writer, lossless, unim_writer
from anyplay_sessions.formats.dialogue_files import writing
from anyplay_sessions.formats.readme import readme
from anyplay_sessions.formats.samples import ExportJob, Report, Sample
from anyplay_sessions.formats.target import Target
from anyplay_sessions.store import merging, owners
from anyplay_sessions.store.library import Library
from anyplay_sessions.store.run_marks import find_run, hidden_runs
from anyplay_sessions.wording import count


class Format(NamedTuple):
    """A format that can be exported. `unit` is what its report counts.

    `guide` is the Markdown in its README that tells how to score or load it. The rest of the README is written for
    every format, after anything that `write` has put into `README.md`, such as a data set's card.
    """

    title: str
    about: str
    unit: str
    write: Callable[[ExportJob], None]
    guide: str = "`anyplay import FOLDER` reads this folder into a library."


FORMATS = {
    "imug": Format(
        "IMUG-Bench", "One sample a session; text and images only.", "sample", imug_writer.write, guides.IMUG
    ),
    "unim": Format(
        "UniM", "One record a turn, with its history; all seven modalities.", "record", unim_writer.write, guides.UNIM
    ),
    "hf": Format("Hugging Face", "One row a turn, for the datasets library.", "turn", hf_writer.write, guides.HF),
    "html": Format("Web page", "One offline page, with the media inside.", "dialogue", html_writer.write, guides.HTML),
    "csv": Format("Spreadsheet", "One row a reply, with its scores.", "row", csv_writer.write, guides.CSV),
    "yaml": Format(
        "Dialogue file", "Prompts, expectations and labels, to edit.", "dialogue", writing.write, writing.GUIDE
    ),
    "anyplay": Format("Anyplay", "Whole sessions with their original files.", "session", lossless.write),
}


def dry_run(library: Library, sample: Sample, kind: str, runs: dict[str, str]) -> Report:
    """What an export of the sample would leave out and lack. `runs` are those to export, with their names."""
    job = ExportJob(library, [sample.session_id], Target(None, library.files), only=sample)
    job.runs = runs
    FORMATS[kind].write(job)
    return job.report


def export(
    library: Library,
    session_ids: Sequence[str],
    kind: Format,
    folder: Path,
    tick: Callable[[], None] = lambda: None,
    run_ids: Sequence[str] = (),
) -> Report:
    """With no ids, exports every session, and every run that is not hidden."""
    chosen = [find_run(library, each) for each in run_ids]
    folder = folder.expanduser().absolute()
    if not (session_ids := library.session_ids(session_ids)):
        raise BadInput("The library has no sessions to export. Play a turn first.")
    existed = folder.exists()
    # On the target's own file system, so that the last step is a rename.
    partial = (folder if existed else folder.parent) / f".anyplay-{library.scratch.name}.partial"
    try:
        if existed and (not folder.is_dir() or set(folder.iterdir()) - set(_abandoned(library, folder))):
            raise BadInput(f"{folder} is not an empty folder. Choose a new or empty one.")
        for leftover in _abandoned(library, folder) if existed else ():
            shutil.rmtree(leftover)
        partial.mkdir(parents=True)
    except OSError as error:
        raise BadInput(f"{folder} cannot be written ({error.strerror}). Choose another folder.") from error
    try:
        with closing(Target(partial, library.files)) as target:
            kind.write(job := ExportJob(library, session_ids, target, tick=tick, named_runs=chosen))
        summary = f"{count(job.report.exported, kind.unit)}. {kind.about}"
        with (partial / "README.md").open("a", encoding="utf-8", errors="backslashreplace", newline="") as file:
            file.write(readme(kind.title, summary, kind.guide, job.origins, job.report.lines()))
        if existed:
            for entry in list(partial.iterdir()):
                entry.rename(folder / entry.name)
        else:
            partial.rename(folder)
    except OSError as error:
        raise StorageError(f"Nothing was exported to {folder}: {error}. Check that its disk has room.") from error
    finally:
        shutil.rmtree(partial, ignore_errors=True)
    if job.shared and not library.read_only:
        # The export is whole without this. Only a later merge would then report more conflicts.
        with suppress(StorageError), library.atomic():
            for key, marks in job.shared.items():
                merging.note_shared(library, key, marks)
    if not chosen and (hidden := hidden_runs(library) & {run.id for run in library.runs_in(session_ids)}):
        job.report.notes.append(f"Left out {count(len(hidden), 'hidden run')}. Name a run, or show it, to export it.")
    job.report.left_out = list(dict.fromkeys(job.report.left_out))
    return job.report


def _abandoned(library: Library, folder: Path) -> list[Path]:
    """What exports that were killed have left."""
    found = folder.glob(f".anyplay-{'[0-9a-f]' * 12}.partial")
    return [path for path in found if not owners.is_alive(library.scratch.parent, path.name[9:21])]
