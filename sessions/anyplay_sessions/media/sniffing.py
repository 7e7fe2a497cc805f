"""Tells a file's format from its content. The name only chooses among kinds of plain text."""

import json
import re
import struct
import zipfile
from pathlib import Path
from typing import NamedTuple

from anyplay_sessions.media import delimited, limits, text_files
from anyplay_sessions.media.structure.pieces import mapped
from anyplay_sessions.media.structure.tags import after_id3
from anyplay_sessions.parts import Modality

IMAGES = ("png", "jpg", "webp", "gif", "bmp", "tiff", "heic", "avif")
CONTAINERS = ("wav", "mp3", "flac", "ogg", "mp4", "mov", "webm", "mkv")
DOCUMENTS = ("pdf", "docx", "xlsx", "txt", "md", "csv", "tsv")
MESHES = ("glb", "gltf", "obj", "ply", "stl", "off")
TAKEN = (
    "Anyplay takes PNG, JPEG, WebP, GIF, BMP, TIFF, HEIC, AVIF; WAV, MP3, FLAC, OGG, Opus, M4A; MP4, MOV, WebM, "
    "MKV; PDF, DOCX, XLSX, text, CSV, source code; GLB, glTF, OBJ, PLY, STL and OFF."
)

_HEAD_BYTES = 65536
_SIGNATURES = {
    "png": rb"\x89PNG\r\n\x1a\n",
    "jpg": rb"\xff\xd8\xff",
    "webp": rb"RIFF....WEBP",
    "gif": rb"GIF8[79]a",
    "bmp": rb"BM.{12}[\x0c\x28\x34\x38\x40\x6c\x7c]\0\0\0",
    "tiff": rb"II[*+]\0|MM\0[*+]",
    "avif": rb"\0\0..ftyp(avi[fs]|mif1.{4}(.{4}){0,4}avif)",
    "heic": rb"\0\0..ftyp(hei[cxms]|hev[cx]|m[is]f1)",
    "wav": rb"(RIFF|RF64)....WAVE",
    "flac": rb"fLaC",
    "aac": rb"\xff[\xf0\xf1\xf8\xf9]",
    "mp3": rb"\xff[\xe2\xe3\xf2\xf3\xfa\xfb]",
    "ogg": rb"OggS\0",
    "mov": rb"\0\0..ftypqt  |\0...(moov|mdat|wide)",
    "mp4": rb"\0\0..ftyp",
    "webm": rb"\x1a\x45\xdf\xa3.{0,60}webm",
    "mkv": rb"\x1a\x45\xdf\xa3",
    "pdf": rb"(\xef\xbb\xbf)?\s*%PDF-\d",
    "glb": rb"glTF[\x01\x02]\0",
    "ply": rb"ply\s+(comment [^\n]*\s+)*format ",
    "zip": rb"PK\x03\x04",
    "ole": rb"\xd0\xcf\x11\xe0",
}
_NUMBER = r"[ \t]+(?:[-+]?\.?\d|-?nan|-?inf)\S*"
_OBJ_STATEMENT = re.compile(r"(v|vt|vn|vp|f|l|p|o|g|s|mtllib|usemtl)(\s|$)")
_BINARY_NAMES = {*IMAGES, *CONTAINERS, *MESHES, "jpeg", "tif", "heif", "m4a", "opus", "pdf", "docx", "xlsx"}
_PROSE_NAMES = {"txt": "txt", "text": "txt", "log": "txt", "md": "md", "markdown": "md"}


class Sniffed(NamedTuple):
    format: str  # the extension that it is stored under
    modality: Modality | None  # None for a container, which may hold sound alone
    language: str = ""


def sniff(path: Path, name: str) -> Sniffed:
    data = mapped(path)
    start = after_id3(data)  # taggers put these before any kind of sound
    head = bytes(data[start : start + _HEAD_BYTES])
    found = next((kind for kind, opening in _SIGNATURES.items() if re.match(opening, head, re.DOTALL)), "")
    if found == "aac":
        raise limits.Refused("is a bare AAC stream. Convert it to M4A.")
    if start and found not in CONTAINERS:
        found = "mp3"  # whose first frame may come after padding
    elif found == "zip":
        found = _office_format(path)
    elif found == "ole":
        raise limits.Refused("is an old or password-protected Office file. Save it as plain DOCX, XLSX or PDF.")
    elif not found and stl_triangles(head) * 50 + 84 == path.stat().st_size:
        found = "stl"
    if not found:
        return _sniff_text(head, name, path)
    if found in CONTAINERS:
        return Sniffed(found, None)
    return Sniffed(found, Modality.IMAGE if found in IMAGES else _MODALITY[found])


_MODALITY = dict.fromkeys(DOCUMENTS, Modality.DOCUMENT) | dict.fromkeys(MESHES, Modality.THREE_D)


def stl_triangles(head: bytes) -> int:
    """The count in the header of a binary STL file, a format with no signature."""
    return int(struct.unpack_from("<I", head, 80)[0]) if len(head) >= 84 else -1


def _office_format(path: Path) -> str:
    try:
        with zipfile.ZipFile(path) as archive:
            members = archive.infolist()
    except zipfile.BadZipFile as error:
        raise limits.damaged("its archive is cut off") from error
    names = {member.filename for member in members}
    for kind, prefix in (("docx", "word/"), ("xlsx", "xl/workbook.xml")):
        if any(name.startswith(prefix) for name in names):
            limits.check_bytes(sum(m.file_size for m in members), limits.UNPACKED_BYTES, "an unpacked document")
            return kind
    raise limits.Refused(f"is an archive. Unpack it, or save it as PDF. {TAKEN}")


def _sniff_text(head: bytes, name: str, path: Path) -> Sniffed:
    suffix = Path(name).suffix.lower().lstrip(".")
    text = text_files.decode(head, whole=len(head) < _HEAD_BYTES)
    if text is None:
        if suffix in _BINARY_NAMES:
            raise limits.damaged(f"its content is not a whole {suffix.upper()} file, nor any other known kind")
        if suffix in (*_PROSE_NAMES, "csv", "tsv"):
            raise limits.Refused(limits.NOT_TEXT)
        raise limits.Refused(f"is not of a supported type. {TAKEN}")
    if not text.strip() and len(head) < _HEAD_BYTES:
        raise limits.Refused("is empty. Choose a file with something in it.")
    if mesh := _text_mesh_format(text, suffix, path):
        return Sniffed(mesh, Modality.THREE_D)
    if suffix in _PROSE_NAMES:
        return Sniffed(_PROSE_NAMES[suffix], Modality.DOCUMENT)
    delimiter, share = delimited.find_delimiter(text)
    table = Sniffed("tsv" if delimiter == "\t" else "csv", Modality.DOCUMENT)
    if suffix in ("csv", "tsv"):
        return table
    if language := _language(name, text):
        return Sniffed("txt", Modality.CODE, language)
    if share > 0.9 and text.strip().count("\n") >= 1:
        return table
    if suffix in _BINARY_NAMES:
        # Usually an error page or a Git LFS pointer that was saved in the file's place.
        raise limits.Refused(
            f"holds plain text, not {suffix.upper()} data. Download it again, or rename it to .txt to send the text."
        )
    return Sniffed("txt", Modality.DOCUMENT)


def _text_mesh_format(text: str, suffix: str, path: Path) -> str:
    lines = [line for raw in text.splitlines() if (line := raw.strip()) and not line.startswith("#")]
    start = "\n".join(lines[:5])
    if re.match(r"(ST)?C?N?OFF\s*\d+\s+\d+", start):
        return "off"
    if re.match(r"solid.*\nfacet\s+normal", start, re.IGNORECASE):
        return "stl"
    statements = sum(bool(_OBJ_STATEMENT.match(line)) for line in lines)
    if statements >= 0.9 * (len(lines) - 1) and re.search(rf"^\s*v({_NUMBER}){{3}}", text, re.MULTILINE):
        return "obj"
    if start.startswith("{") and (suffix == "gltf" or re.search(r'"(asset|accessors|bufferViews)"\s*:', text)):
        limits.check_bytes(path.stat().st_size, limits.BYTES[Modality.THREE_D], "3D files")
        try:
            if {"asset", "meshes"} <= json.loads(path.read_bytes()).keys():
                return "gltf"
        except (ValueError, RecursionError) as error:
            if suffix == "gltf":
                raise limits.damaged(error) from error
    return ""


def _language(name: str, text: str) -> str:
    from pygments.lexers import find_lexer_class_for_filename, guess_lexer  # slow to import

    if Path(name).suffix.lower().lstrip(".") in _BINARY_NAMES:
        return ""
    lexer = find_lexer_class_for_filename(name, text) or find_lexer_class_for_filename(name.lower(), text)
    aliases = lexer.aliases if lexer else guess_lexer(text[:500]).aliases if text.startswith("#!") else []
    return next((alias for alias in aliases[:1] if alias != "text"), "")
