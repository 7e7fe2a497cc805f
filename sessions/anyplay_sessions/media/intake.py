"""Checks a file and copies it into the library. Every attachment, import and output comes in this way."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from anyplay_sessions.errors import BadInput
from anyplay_sessions.media import documents, limits
from anyplay_sessions.media.sniffing import sniff
from anyplay_sessions.parts import Code, Facts, Media, Modality
from anyplay_sessions.store.files import MediaFiles
from anyplay_sessions.wording import encodable, shorten


@dataclass(frozen=True)
class Checked:
    """A file that has passed every check and is not stored yet."""

    path: Path
    name: str
    modality: Modality
    format: str
    facts: Facts = field(default_factory=Facts)
    language: str = ""
    companions: dict[str, Path] = field(default_factory=dict)

    def store(self, files: MediaFiles) -> Media | Code:
        file = files.add(self.path, self.format)
        stored = files.path(file)
        if self.modality is Modality.CODE:
            return Code(documents.read_text(stored).rstrip("\n"), self.language, name=self.name, file=file)
        companions = tuple((name, files.add(path, "bin")) for name, path in self.companions.items())
        return Media(self.modality, file, self.name, stored.stat().st_size, self.facts, companions=companions)


def check(path: Path, name: str = "", *, from_user: bool = True) -> Checked:
    """Raises `BadInput` with the name and the cause. Only a user's mesh may bring files from beside it."""
    name = encodable(name or path.name)
    with _refusals(name):
        if not path.is_file():
            if path.exists():
                raise limits.Refused("is a folder or a device. Attach files one by one.")
            raise limits.Refused(f"was not found at {encodable(str(path))}. Check the path.")
        size = path.stat().st_size
        if size == 0:
            raise limits.Refused("is empty. Choose a file with something in it.")
        kind, modality, language = sniff(path, name)
        limited = modality or Modality.VIDEO
        limits.check_bytes(size, limits.BYTES[limited], f"{modality.label if modality else 'sound and video'} files")
        facts, companions = Facts(), dict[str, Path]()
        # Decoders are imported on first use, as together they would double the time to start.
        match modality:
            case None:
                from anyplay_sessions.media import containers

                modality, kind, facts = containers.measure(path, kind)
            case Modality.IMAGE:
                from anyplay_sessions.media import images

                facts = images.measure(path)
            case Modality.THREE_D:
                from anyplay_sessions.media import meshes

                facts, companions = meshes.measure(path, kind, path.parent if from_user else None)
            case _:
                facts = documents.measure(path, kind)
        return Checked(path, name, modality, kind, facts, language, companions)


def take_in(files: MediaFiles, path: Path, name: str = "") -> Media | Code:
    return check(path, name).store(files)


@contextmanager
def _refusals(name: str) -> Iterator[None]:
    try:
        yield
    except limits.Refused as error:
        raise BadInput(f"{name} {error}") from error
    except PermissionError as error:
        raise BadInput(f"{name} may not be read. Check its permissions.") from error
    except Exception as error:  # decoders answer a broken file with every kind of exception
        raise BadInput(f"{name} {limits.damaged(shorten(str(error), 120) or type(error).__name__)}") from error
