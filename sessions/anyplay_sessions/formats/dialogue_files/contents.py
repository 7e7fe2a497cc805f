"""What a dialogue file can say of a message and an expectation, so that the library's and a file's can be compared."""

import filecmp
from contextlib import suppress
from itertools import groupby

from msgspec.structs import replace

from anyplay_sessions.dialogue import Expectation, Origin, checked_answer
from anyplay_sessions.errors import AnyplayError, BadInput
from anyplay_sessions.parts import Code, Media, Part, Parts, Text, as_written, text_of, without_reasoning
from anyplay_sessions.splitting import tidy_prompt
from anyplay_sessions.store.files import MediaFiles

Piece = str | Media | Code


def pieces(parts: Parts) -> list[Piece]:
    """A message as its files, and the running text between them."""

    def is_file(part: Part) -> bool:
        return isinstance(part, Media) or (isinstance(part, Code) and bool(part.file))

    found: list[Piece] = []
    flat = (part if is_file(part) else Text(as_written(part)) for part in without_reasoning(parts))
    for are_files, group in groupby(tidy_prompt(flat), is_file):
        run = list(group)
        found += [part for part in run if isinstance(part, Media | Code)] if are_files else [text_of(run)]
    return found


def are_same(files: MediaFiles, stored: Parts, written: Parts) -> bool:
    """A file is also the same as its export, which lacks its private metadata."""

    def is_same(old: Piece, new: Piece) -> bool:
        if isinstance(old, str) or isinstance(new, str):
            return old == new
        if isinstance(old, Media) and isinstance(new, Media) and old.file != new.file:
            return (old.kind, old.format) == (new.kind, new.format) and _is_export_of(files, old, new)
        return (old.file, _traits(old)) == (new.file, _traits(new))

    if stored == written:
        return True
    old, new = pieces(stored), pieces(written)
    return len(old) == len(new) and all(map(is_same, old, new))


def _traits(part: Media | Code) -> object:
    return (part.kind, dict(part.companions)) if isinstance(part, Media) else None


def _is_export_of(files: MediaFiles, old: Media, new: Media) -> bool:
    from anyplay_sessions.media import metadata  # slow to import

    with suppress(AnyplayError):  # it is missing, or could not have been exported
        return filecmp.cmp(metadata.without_private_metadata(files, old.file), files.path(new.file), shallow=False)
    return False


def writable(expectation: Expectation) -> Expectation:
    """The expectation as it would be read back from a file. A benchmark's answer may be one that no file can hold."""

    def named(origin: Origin | None) -> Origin | None:
        return origin and Origin(origin.model, edited=origin.edited)

    try:
        answer = checked_answer(expectation.answer)
    except BadInput:
        answer = ""
    points = tuple(point.strip() for point in expectation.points if point.strip())
    return replace(
        expectation,
        wanted=None if expectation.wanted is None else expectation.wanted_counts(),
        answer=answer,
        points=points,
        reference_from=named(expectation.reference_from) if expectation.reference else None,
        points_from=named(expectation.points_from) if points else None,
    )
