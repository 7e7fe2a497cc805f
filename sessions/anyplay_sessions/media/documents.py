"""Reads documents as prose and tables."""

import csv
import io
from pathlib import Path

from anyplay_sessions.errors import BadInput
from anyplay_sessions.media import delimited, limits, text_files
from anyplay_sessions.media.blocks import Document, Prose
from anyplay_sessions.parts import Facts

PLAIN_FORMATS = ("txt", "md", "csv", "tsv")
_ROWS_CHECKED = 1000


def measure(path: Path, kind: str) -> Facts:
    if kind == "pdf":
        from anyplay_sessions.media import pdf

        return Facts(pages=pdf.page_count(path))
    if kind in PLAIN_FORMATS:
        limits.check_bytes(path.stat().st_size, limits.TEXT_BYTES, "text files")
        read_text(path)
    elif _load(path, kind, _ROWS_CHECKED) == Document([]) and kind == "xlsx":
        raise limits.Refused("is empty. Choose a file with something in it.")
    return Facts()


def read_text(path: Path) -> str:
    return _decoded(path.read_bytes())[0]


def load(path: Path, max_rows: int | None = None, *, exact: bool = False) -> Document:
    """A stored document. `max_rows` and `exact` are those of `workbooks.read`."""
    try:
        return _load(path, path.suffix[1:], max_rows, exact=exact)
    except limits.Refused as error:
        raise BadInput(f"The document {error}") from error


def as_text(path: Path) -> str:
    return text_of(load(path))


def text_of(document: Document) -> str:
    """What a model that reads only text is given. Tables become comma-separated values."""
    pieces = []
    for block in document.blocks:
        if isinstance(block, Prose):
            pieces.append(f"# {block.text}" if block.heading else block.text)
        else:
            table = io.StringIO()
            csv.writer(table, lineterminator="\n").writerows(block.rows)
            pieces.append(f"{block.title}\n{table.getvalue()}".strip("\n"))
    return "\n\n".join(pieces)


def _load(path: Path, kind: str, max_rows: int | None, *, exact: bool = False) -> Document:
    match kind:
        case "pdf":
            from anyplay_sessions.media import pdf

            return pdf.read(path)
        case "docx":
            from anyplay_sessions.media.word import body

            return body.read(path)
        case "xlsx":
            from anyplay_sessions.media import workbooks

            return workbooks.read(path, max_rows, exact=exact)
    data = path.read_bytes()
    text, encoding = _decoded(data)
    if kind in ("csv", "tsv"):
        document = delimited.read(text)
    else:
        document = Document([Prose(text.strip("\n"), markdown=kind == "md")])
    return Document(document.blocks, document.notes + text_files.doubts_about(data, encoding), encoding)


def _decoded(data: bytes) -> tuple[str, str]:
    """The text, and its encoding."""
    encoding = text_files.encoding_of(data)
    text = text_files.decode_as(data, encoding)
    if encoding is None or text is None:
        raise limits.Refused(limits.NOT_TEXT)
    return text, encoding
