"""Import and export as the window and the command line use them: with the probes' formats, and with scoring."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from anyplay.probes.registry import PROBES
from anyplay.reports import web_page
from anyplay.scoring.instant import score_again
from anyplay_sessions.formats import chat_formats, export, import_formats
from anyplay_sessions.formats.importer import Imported, Importer
from anyplay_sessions.store.library import Library
from anyplay_sessions.wording import count

FORMATS = export.FORMATS | chat_formats.FORMATS | {name: probe.export_format for name, probe in PROBES.items()}
FORMATS["html"] = FORMATS["html"]._replace(write=web_page.write)  # the store's own page knows nothing of reports
_READERS = (*import_formats.KINDS, *(each for probe in PROBES.values() for each in probe.import_formats))


def import_path(
    library: Library, path: Path, model: str = "", tick: Callable[[], None] = lambda: None, *, references: bool = False
) -> Imported:
    """Imports a file or a folder. With `model`, the files are read as that model's results.

    With `references`, the assistant's turns in chat logs become references instead of a run.
    """
    readers = (*_READERS, *import_formats.chat_kinds(references=references))
    return import_formats.import_path(Importer(library, model, partial(score_again, library), tick), path, readers)


def account(outcome: Imported) -> str:
    known = len(outcome.sessions) - outcome.new_sessions
    replies = f"{outcome.new_replies:,} {'reply' if outcome.new_replies == 1 else 'replies'}"
    sentences = [
        (True, f"Imported {count(outcome.new_sessions, 'session')} and {replies}."),
        (outcome.new_scores, f"Stored {count(outcome.new_scores, 'score')}."),
        (
            not (outcome.new_sessions or outcome.new_replies or outcome.new_scores or outcome.updated),
            "No new score was stored either.",
        ),
        (known, f"The library already had {count(known, 'session')} of these."),
        (outcome.updated, f"Updated {count(outcome.updated, 'dialogue')}."),
        (outcome.binned, f"Left {count(outcome.binned, 'session')} in the bin."),
        (outcome.reworded, f"Took the corrected questions of {count(outcome.reworded, 'sample')} as new branches."),
        (outcome.revised, f"Took another expected answer for {count(outcome.revised, 'turn')}."),
        (outcome.missing_media, f"Marked {count(outcome.missing_media, 'media file')} as missing."),
        (outcome.problems, f"Left out {count(len(outcome.problems), 'record')}."),
        (outcome.skipped, f"Passed over {count(len(outcome.skipped), 'file')} of no known format."),
    ]
    return " ".join(sentence for applies, sentence in sentences if applies)
