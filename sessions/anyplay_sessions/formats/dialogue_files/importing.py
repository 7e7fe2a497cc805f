"""Imports dialogue files: all of them, or with a mistake in any, none."""

import re
from collections.abc import Sequence
from pathlib import Path

from anyplay_sessions.errors import BadInput
from anyplay_sessions.formats.dialogue_files.nodes import Mistake, quoted
from anyplay_sessions.formats.dialogue_files.reading import MAX_BYTES, DialogueFile, read_file
from anyplay_sessions.formats.dialogue_files.storing import Store
from anyplay_sessions.formats.importer import Importer, ImportProblem, ImportRefused
from anyplay_sessions.wording import encodable

_KEY = re.compile(rb"""^(\xef\xbb\xbf|\xff\xfe|\xfe\xff)?[ \t{]*["']?dialogues["']?[ \t]*:""", re.MULTILINE)


def is_dialogue_file(path: Path) -> bool:
    """Tells one from a folder's other YAML files, even if it has a mistake."""
    try:
        with path.open("rb") as file:
            return bool(_KEY.search(file.read(MAX_BYTES).replace(b"\0", b"").replace(b"\r", b"\n")))
    except OSError as error:
        raise BadInput(f"It cannot be read ({error.strerror}). Check its permissions.") from error


def read_files(importer: Importer, paths: Sequence[Path], root: Path) -> list[DialogueFile]:
    """Raises `ImportRefused` with every mistake that was found."""
    files = [read_file(path, root, importer.tick) for path in paths]
    _find_repeated_ids(files)
    if problems := [each for file in files for each in _located(file, file.mistakes)]:
        raise ImportRefused(problems)
    return files


def store_files(importer: Importer, files: Sequence[DialogueFile]) -> None:
    store = Store(importer)
    for file in files:
        importer.outcome.notices += map(str, _located(file, file.doubts))
        for dialogue in file.dialogues:
            importer.tick()
            store.take_files(dialogue)
    with importer.library.atomic():
        for file in files:
            for dialogue in file.dialogues:
                importer.tick()
                store.add(dialogue, file.path)


def _located(file: DialogueFile, mistakes: Sequence[Mistake]) -> list[ImportProblem]:
    ordered = sorted(mistakes, key=lambda mistake: mistake.line or 0)
    return list(dict.fromkeys(ImportProblem(encodable(str(file.path)), m.line, encodable(str(m))) for m in ordered))


def _find_repeated_ids(files: Sequence[DialogueFile]) -> None:
    first: dict[str, tuple[Path, int]] = {}
    for file in files:
        reported = set()
        for dialogue in file.dialogues:
            if (before := first.get(dialogue.id)) and dialogue.line not in reported:
                reported.add(dialogue.line)
                path, line = before
                if before == (file.path, dialogue.line):
                    reason = f"Several dialogues get the id {quoted(dialogue.id)}. Put each variable of `vary` into it."
                else:
                    where = f"line {line}" if path == file.path else f"line {line} of {path}"
                    reason = f"The id {quoted(dialogue.id)} is also on {where}. Give each dialogue its own."
                file.mistakes.append(Mistake(dialogue.line, reason))
            first.setdefault(dialogue.id, (file.path, dialogue.line))
