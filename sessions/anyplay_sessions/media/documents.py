"""Reads documents as a list of prose and tables."""

import csv
import datetime
import io
import re
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass
from itertools import groupby, islice
from pathlib import Path

from anyplay_sessions.media import limits, text_files
from anyplay_sessions.parts import Facts


@dataclass(frozen=True)
class Prose:
    text: str
    markdown: bool = False
    heading: bool = False


@dataclass(frozen=True)
class Table:
    rows: list[list[str]]
    title: str = ""


Block = Prose | Table


def measure(path: Path, kind: str) -> Facts:
    if kind == "pdf":
        from anyplay_sessions.media import pdf

        return Facts(pages=pdf.page_count(path))
    if kind in ("docx", "xlsx"):
        if not read(path, kind, max_rows=1000) and kind == "xlsx":
            raise limits.Refused("is empty. Choose a file with something in it.")
    else:
        limits.check_bytes(path.stat().st_size, limits.TEXT_BYTES, "text files")
        read_text(path)
    return Facts()


def read_text(path: Path) -> str:
    text = text_files.decode(path.read_bytes())
    if text is None:
        raise limits.Refused("is not in UTF-8, UTF-16 or Windows-1252 throughout. Save it as UTF-8.")
    return text


def read(path: Path, kind: str = "", max_rows: int | None = None) -> list[Block]:
    """`max_rows` spares reading the whole of a large workbook."""
    match kind or path.suffix[1:]:
        case "pdf":
            from anyplay_sessions.media import pdf

            return [Prose(text) for text in pdf.page_texts(path) if text]
        case "docx":
            return list(_word_blocks(path))
        case "xlsx":
            return list(_sheets(path, max_rows))
        case "csv" | "tsv":
            return [Table(text_files.read_table(read_text(path)))]
        case other:
            return [Prose(read_text(path).strip("\n"), markdown=other == "md")]


def as_text(path: Path) -> str:
    """What a model that reads only text is given. Tables become comma-separated values."""
    pieces = []
    for block in read(path):
        if isinstance(block, Prose):
            pieces.append(f"# {block.text}" if block.heading else block.text)
        else:
            table = io.StringIO()
            csv.writer(table, lineterminator="\n").writerows(block.rows)
            pieces.append(f"{block.title}\n{table.getvalue()}".strip("\n"))
    return "\n\n".join(pieces)


def _word_blocks(path: Path) -> Iterator[Block]:
    import docx
    from docx.table import Table as WordTable

    def blocks() -> Iterator[Block]:
        with path.open("rb") as file:
            document = docx.Document(file)
        for item in document.iter_inner_content():
            if isinstance(item, WordTable):
                yield Table(text_files.rectangular([[cell.text for cell in row.cells] for row in item.rows]))
            elif item.text.strip():
                style = (item.style.name if item.style else None) or ""
                bullet = "• " if style.startswith("List") else ""
                yield Prose(bullet + item.text, heading=bool(re.match("Heading|Title", style)))

    for is_body, group in groupby(blocks(), lambda block: isinstance(block, Prose) and not block.heading):
        if is_body:
            yield Prose("\n\n".join(block.text for block in group if isinstance(block, Prose)))
        else:
            yield from group


def _sheets(path: Path, max_rows: int | None) -> Iterator[Table]:
    import openpyxl

    with (
        path.open("rb") as file,
        closing(openpyxl.load_workbook(file, read_only=True, data_only=True)) as book,
    ):
        for sheet in book.worksheets:
            sheet.reset_dimensions()  # some writers state a wrong size
            values = islice(sheet.iter_rows(values_only=True), max_rows)
            if rows := text_files.rectangular([[_cell_text(value) for value in row] for row in values]):
                yield Table(rows, sheet.title)


def _cell_text(value: object) -> str:
    if isinstance(value, datetime.datetime) and value.time() == datetime.time():
        return value.date().isoformat()
    if isinstance(value, float):
        return f"{value:.15g}"
    return "" if value is None else str(value)
