"""Takes in the files that a model made."""

from itertools import groupby
from pathlib import Path

from msgspec.structs import replace

from anyplay_adapters.protocol import ModelError, Output
from anyplay_sessions.errors import BadInput
from anyplay_sessions.media import intake, limits, text_files
from anyplay_sessions.parts import AudioKind, Code, Damaged, Media, Modality, Part, Parts, Text
from anyplay_sessions.store.files import MediaFiles

_KINDS: dict[str, AudioKind] = {"speech": "speech", "music": "music"}


def take_output(files: MediaFiles, output: Output, folder: Path) -> Part:
    """A file that cannot be used becomes a `Damaged` part, so that the rest of the reply stands."""
    try:
        modality = Modality(output.modality)
    except ValueError as error:
        raise ModelError(f"The adapter gave an output of the unknown modality “{output.modality}”.") from error
    path = (folder / output.path).resolve()
    if not path.is_relative_to(folder.resolve()):
        return Damaged(modality, "The model named a file outside its output folder, so it was not opened.")
    try:
        if modality is Modality.CODE:
            return _code(path, output)
        part = intake.check(path, from_user=False).store(files)
    except BadInput as error:
        cause = str(error).rpartition(". ")[0] or str(error)  # the remedy is for a file's owner
        return Damaged(modality, f"{cause}.", files.add(path, "bin") if path.is_file() else "")
    if isinstance(part, Media):
        return replace(part, kind=_KINDS.get(output.kind, ""), state=output.state, made_by=output.made_by)
    return replace(part, made_by=output.made_by)


def _code(path: Path, output: Output) -> Code:
    """Code counts as code in any language, also one that no file name tells."""
    checked = intake.check(path, from_user=False)
    text = text_files.decode(path.read_bytes()) if path.stat().st_size <= limits.BYTES[Modality.CODE] else None
    if text is None:
        raise BadInput(f"{checked.name} is not source code")
    return Code(text.rstrip("\n"), checked.language, made_by=output.made_by)


def join_frames(files: MediaFiles, parts: Parts, folder: Path) -> Parts:
    """Each run of images becomes one video, which keeps them as its frames."""
    from anyplay_sessions.media import video

    def is_frame_or_gap(part: Part) -> bool:
        return (
            part.modality is Modality.IMAGE
            if isinstance(part, Media)
            else isinstance(part, Text) and not part.text.strip()
        )

    joined: list[Part] = []
    for is_run, group in groupby(parts, is_frame_or_gap):
        members = list(group)
        frames = [part for part in members if isinstance(part, Media)] if is_run else []
        if len(frames) < 2:
            joined += members
            continue
        target = folder / "frames.mp4"
        video.join_pictures([files.path(frame.file) for frame in frames], target)
        clip = intake.take_in(files, target)
        assert isinstance(clip, Media)
        state = "\n".join(frame.state for frame in frames if frame.state)
        joined.append(
            replace(clip, frames=tuple(frame.file for frame in frames), state=state, made_by=frames[0].made_by)
        )
    return tuple(joined)
