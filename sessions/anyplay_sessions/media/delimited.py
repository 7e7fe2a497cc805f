"""Reads tables from text whose cells are split by commas, semicolons, tabs or bars."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from anyplay_sessions.media.blocks import Document, Table, filled_cells, grid

_DECLARED_DELIMITER = re.compile(r'"?sep=(.)"?\n')
_NUMBER_WITH_COMMAS = re.compile(r"[-+−(]?[$€£¥]?\s?\d[\d.]*(,\d+|(,\d{3})+(\.\d+)?)?\)?\s?[$€£¥%]?")
_FENCED = re.compile(r"(?s)```\w*(\n.*\n)```\s*")  # as a table is copied out of a chat
_SAMPLE_CHARACTERS = 65536
_SAMPLE_ROWS = 200

csv.field_size_limit(2**31 - 1)


class _Row(NamedTuple):
    line: int
    cells: list[str]
    doubt: str = ""


def find_delimiter(text: str) -> tuple[str, float]:
    """The likeliest delimiter, and the share of rows that it cuts into the usual two or more cells.

    `csv.Sniffer` takes decimal commas for delimiters and gives up on a title above the header.
    """
    if declared := _DECLARED_DELIMITER.match(text):
        return declared[1], 1.0
    best = (",", 0.0)
    for delimiter in "\t;|,":  # on a tie the comma loses, as it also occurs inside cells
        rows = islice(_rows(text[:_SAMPLE_CHARACTERS], delimiter), _SAMPLE_ROWS)
        widths = [len(row.cells) for row in rows]
        usual = Counter(width for width in widths if width > 1).most_common(1)
        if usual and (share := usual[0][1] / len(widths)) > best[1]:
            best = (delimiter, share)
    return best


def read(text: str) -> Document:
    if fenced := _FENCED.fullmatch(text):
        text = fenced[1]
    delimiter, _ = find_delimiter(text)
    declared = _DECLARED_DELIMITER.match(text)
    if declared:
        text = text[declared.end() - 1 :]  # its line end stays, so that lines keep their numbers
    rows = list(_rows(text, delimiter))
    notes = []
    if not declared and _is_one_column(rows, delimiter):
        rows = [row._replace(cells=[delimiter.join(row.cells)]) for row in _rows(text, "\0")]
        notes.append(f"It was read as one column, as its first line has no “{delimiter}”, though later lines do.")
    else:
        notes += _doubts_about_columns(rows, delimiter)
    for doubt in dict.fromkeys(row.doubt for row in rows if row.doubt):
        notes.append(f"{_lines([row for row in rows if row.doubt == doubt])}: {doubt}")
    return Document([Table(grid([filled_cells(row.cells) for row in rows]), delimiter=delimiter)], notes)


def _rows(text: str, delimiter: str) -> Iterator[_Row]:
    """A quotation mark that is only part of a cell's text must not swallow the lines after it."""
    lines, at = io.StringIO(text).readlines(), 0
    while at < len(lines):
        start = at
        rest = map(lines.__getitem__, range(start, len(lines)))
        reader = csv.reader(rest, delimiter=delimiter, skipinitialspace=True, strict=True)
        try:
            for cells in reader:
                end, doubt = start + reader.line_num, ""
                if end - at > 1 and all(line.count(delimiter) == len(cells) - 1 > 0 for line in lines[at:end]):
                    if delimiter == "\t":  # tab-separated files are often written with no quoting at all
                        raise csv.Error
                    doubt = "quotation marks join several lines into one row, though each could be a row of its own."
                if cells:
                    yield _Row(at + 1, cells, doubt)
                at = end
        except csv.Error:
            cells = _split_line(lines[at].rstrip("\n"), delimiter)
            stray = any(cell.startswith('"') for cell in cells)
            yield _Row(at + 1, cells, "a quotation mark encloses no cell, and was kept as text." if stray else "")
            at += 1


def _split_line(line: str, delimiter: str) -> list[str]:
    mark = re.escape(delimiter)
    found = re.findall(rf' *"((?:[^"]|"")*+)" *{mark}|([^{mark}]*){mark}', line + delimiter)
    return [quoted.replace('""', '"') or plain.strip() for quoted, plain in found]


def _is_one_column(rows: list[_Row], delimiter: str) -> bool:
    """Whether the delimiter only stands inside the values of a single column, as a decimal comma does."""
    split = [row for row in rows if len(row.cells) > 1]
    if not split or len(rows[0].cells) > 1:
        return False
    is_rare = len(split) < len(rows) / 2 and len(rows[-1].cells) == 1 and delimiter != "\t"
    return is_rare or _are_numbers(split, delimiter)


def _are_numbers(rows: list[_Row], delimiter: str) -> bool:
    return delimiter == "," and all(_NUMBER_WITH_COMMAS.fullmatch(",".join(each.cells).strip()) for each in rows)


def _doubts_about_columns(rows: list[_Row], delimiter: str) -> list[str]:
    split = [row for row in rows if len(row.cells) > 1]
    if not split:
        return []
    width = len(split[0].cells)
    if longer := [row for row in split if any(cell.strip() for cell in row.cells[width:])]:
        return [f"{_lines(longer)}: there are more cells than in line {split[0].line}, so columns may be shifted."]
    if _are_numbers(split, delimiter) or (delimiter == "," and width == 2 and len(rows[0].cells) == 1):
        return ["It was split at its commas, though it could be one column whose values hold commas."]
    return []


def _lines(rows: list[_Row]) -> str:
    others = f" and {len(rows) - 1:,} more" if len(rows) > 1 else ""
    return f"Line {rows[0].line}{others}"
