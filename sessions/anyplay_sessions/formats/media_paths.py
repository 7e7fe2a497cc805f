"""Finds the media that a record names, never outside the record's folders."""

import re
from pathlib import Path, PurePosixPath

from anyplay_sessions.errors import BadInput
from anyplay_sessions.media import intake
from anyplay_sessions.media.saving import safe_name
from anyplay_sessions.parts import Code, Media, Modality
from anyplay_sessions.store.files import MediaFiles
from anyplay_sessions.wording import encodable, shorten

_URL = re.compile(r"[a-zA-Z][\w+.-]+://")


def is_url(name: str) -> bool:
    return bool(_URL.match(name))


def stays_inside(name: str) -> bool:
    """Whether the name is a relative path that goes only downwards, on every system."""
    path = PurePosixPath(name.replace("\\", "/"))
    odd = re.search(r"[\x00-\x1f]|^[a-zA-Z]:", name) or name != encodable(name) or is_url(name)
    short = all(len(part.encode(errors="replace")) < 240 for part in path.parts) and len(name) < 1000
    return bool(path.parts) and short and not odd and not path.is_absolute() and ".." not in path.parts


def folder_name(text: str) -> str:
    """The text as it is, if it can name a folder on every system."""
    usable = stays_inside(text) and not set(text) & set('/\\:*?"<>|') and text.strip(" .") == text and len(text) < 70
    return text if usable else safe_name(text)


def inside(folder: Path, name: str) -> Path | None:
    """A link may lead out of the folder only as those of a Hugging Face snapshot do, into its `blobs`."""
    if not stays_inside(name):
        return None
    try:
        if not (named := folder / name.replace("\\", "/")).is_file():
            return None
        base, path = folder.resolve(), named.resolve()
        blobs = [above.parent / "blobs" for above in base.parents if above.name == "snapshots"]
        return path if any(map(path.is_relative_to, (base, *blobs))) else None
    except (OSError, RuntimeError):
        return None


def take_named(files: MediaFiles, modality: Modality, name: str, *places: tuple[Path, str]) -> Media | Code:
    """The file, or a part marked as missing. Each place is a folder, and a subfolder of it to look in."""
    if is_url(name):
        why = "It is a web address, and Anyplay fetches none."
    elif not stays_inside(name):
        why = "Its name leads outside the benchmark's folder, so it was not opened."
    elif path := next(filter(None, (inside(folder, below + name) for folder, below in places)), None):
        try:
            return intake.check(path, name.replace("\\", "/").rpartition("/")[2], from_user=False).store(files)
        except BadInput as error:
            why = str(error)
    else:
        why = "It was not in the benchmark's folder. Put it there, and import the benchmark again."
    return Media(modality, "", shorten(encodable(name), 300), 0, missing=why)
