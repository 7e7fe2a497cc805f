"""Writes a part out of the library, under a name that suits its content."""

import re
import shutil
from pathlib import Path

from anyplay_sessions.parts import Code, Damaged, Media, Part, modality_of
from anyplay_sessions.store.files import MediaFiles

_OTHER_SPELLINGS = {"jpeg": "jpg", "tif": "tiff", "heif": "heic", "markdown": "md"}


def safe_name(name: str) -> str:
    """One path component that every system and shell takes."""
    return re.sub(r"[^\w.-]+", "_", name).strip("._-")[:60] or "unnamed"


def suggested_name(part: Part) -> str:
    if isinstance(part, Media):
        name = Path(part.name)
        suffix = name.suffix[1:].lower()
        right = _OTHER_SPELLINGS.get(suffix, suffix) == part.format
        return f"{safe_name(name.stem)}{name.suffix if right else f'.{part.format}'}"
    if isinstance(part, Code):
        return safe_name(part.name) if part.name else f"code{source_suffix(part.language)}"
    return f"damaged-{modality_of(part)}.bin" if isinstance(part, Damaged) else "text.md"


def source_suffix(language: str) -> str:
    from pygments.lexers import find_lexer_class_by_name
    from pygments.util import ClassNotFound

    try:
        patterns = find_lexer_class_by_name(language).filenames
    except ClassNotFound:
        return ".txt"
    return next((pattern[1:] for pattern in patterns if re.fullmatch(r"\*\.\w+", pattern)), ".txt")


def save(files: MediaFiles, part: Part, target: Path) -> None:
    """The original bytes. A mesh's materials and textures go beside it, but never over other files."""
    if isinstance(part, Media | Damaged) or (isinstance(part, Code) and part.file):
        shutil.copyfile(files.existing(part.file), target)
    else:
        target.write_text(part.text.removesuffix("\n") + "\n", encoding="utf-8")
    if isinstance(part, Media) and part.companions:
        from anyplay_sessions.media.meshes import companion_path

        for name, file in part.companions:
            if (beside := companion_path(target.parent, name)) and not beside.exists():
                beside.parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(files.existing(file), beside)
