"""Copies of pictures, sounds and videos that do not say where, when or by whom they were made."""

from collections.abc import Callable, Iterator
from pathlib import Path

from anyplay_sessions.errors import AnyplayError, StorageError
from anyplay_sessions.media import containers, limits, sniffing
from anyplay_sessions.media.structure import heif, pictures, tiff
from anyplay_sessions.media.structure.pieces import Piece, mapped, same
from anyplay_sessions.store.files import MediaFiles
from anyplay_sessions.wording import shorten

REMOVED = "private metadata removed"

_PICTURES: dict[str, Callable[[memoryview], Iterator[Piece]]] = {
    "jpg": pictures.jpeg,
    "png": pictures.png,
    "webp": pictures.webp,
    "gif": pictures.gif,
    "bmp": pictures.bmp,
    "tiff": tiff.cleaned,
    "heic": heif.cleaned,
    "avif": heif.cleaned,
}


class CannotClean(AnyplayError):
    """A file's metadata cannot be told from its content, so the file must not leave."""


def without_private_metadata(files: MediaFiles, name: str) -> Path:
    """The stored file if it holds nothing private, or else a copy in its format with the same pixels and samples."""
    original = files.existing(name)
    if not holds_private_metadata(files, name):
        return original

    def write(target: Path) -> None:
        with target.open("wb") as file:
            file.writelines(_cleaned(original))

    try:
        return files.derived(name, f".clean{original.suffix}", write)
    except OSError as error:
        raise StorageError(
            f"A copy of {name} without its metadata could not be written ({error.strerror}). "
            "Check that the disk has room and is writable."
        ) from error


def holds_private_metadata(files: MediaFiles, name: str) -> bool:
    """Also true of a file that cannot be checked. The answer is cached."""
    original = files.existing(name)
    if not (kind := _kind(original)):
        return False

    def check(target: Path) -> None:
        try:
            private = not same(_cleaned(original), mapped(original))
        except CannotClean:
            private = True
        target.write_text("yes" if private else "no")

    return files.derived(name, f".{kind}.private", check).read_text() != "no"


def _kind(path: Path) -> str:
    """The format of a picture, sound or video, and nothing for other files."""
    kind = path.suffix[1:]
    if kind == "bin":  # how a mesh's textures are stored
        try:
            kind = sniffing.sniff(path, path.name).format
            if kind in containers.STRUCTURES:  # a buffer of numbers may begin as a sound does
                containers.measure(path, kind)
        except (limits.Refused, ValueError):  # the second for an empty file
            return ""
    return kind if kind in _PICTURES or kind in containers.STRUCTURES else ""


def _cleaned(path: Path) -> Iterator[Piece]:
    kind = _kind(path)
    try:
        if kind in _PICTURES:
            yield from _PICTURES[kind](mapped(path))
        else:
            for recording in containers.recordings(path, kind):
                yield from containers.STRUCTURES[kind].cleaned(recording)
    except Exception as error:  # parsers answer a broken file with every kind of exception
        cause = shorten(str(error), 120) or type(error).__name__
        raise CannotClean(
            f"The location and owner data of {path.name} could not be removed ({cause}), so it was held back. "
            "Save it again with another program, and attach that."
        ) from error
