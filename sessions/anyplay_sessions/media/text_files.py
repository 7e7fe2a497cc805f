"""Reads text and tables in the encodings and dialects that people save them in."""

import codecs
import contextlib
import csv
import io
import re
from collections import Counter
from itertools import islice

_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF8, "utf-8-sig"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)
_CONTROL = re.compile("[\x00-\x06\x0e-\x19\x1c-\x1f]")
_DECLARED_DELIMITER = re.compile(r'"?sep=(.)"?\n')
_SAMPLE_CHARACTERS = 65536
_SAMPLE_ROWS = 200

csv.field_size_limit(2**31 - 1)


def decode(data: bytes, *, whole: bool = True) -> str | None:
    """The text with plain line ends, or None if it is not text. A head may end in mid-character."""
    for encoding in _likely_encodings(data):
        try:
            text = codecs.getincrementaldecoder(encoding)().decode(data, final=whole)
        except UnicodeError:
            continue
        if _CONTROL.search(text, 0, _SAMPLE_CHARACTERS):
            return None
        # Ctrl-Z is how DOS programs end a file.
        return text.replace("\r\n", "\n").replace("\r", "\n").lstrip("\ufeff").rstrip("\x1a")
    return None


def encoding_of(head: bytes) -> str | None:
    """Of a file that is too large to decode at once."""
    for encoding in _likely_encodings(head):
        with contextlib.suppress(UnicodeError):
            return None if _CONTROL.search(codecs.getincrementaldecoder(encoding)().decode(head)) else encoding
    return None


def _likely_encodings(data: bytes) -> tuple[str, ...]:
    for mark, encoding in _MARKS:
        if data.startswith(mark):
            return (encoding,)
    head = data[:4096]
    even, odd = head[0::2].count(0), head[1::2].count(0)
    if max(even, odd) > len(head) / 5 and min(even, odd) <= len(head) / 50:
        return ("utf-16-be" if even > odd else "utf-16-le",)
    return ("utf-8", "cp1252")


def find_delimiter(text: str) -> tuple[str, float]:
    """The likeliest delimiter, and the share of rows that it cuts into the usual two or more cells.

    `csv.Sniffer` takes decimal commas for delimiters and gives up on a title above the header.
    """
    if declared := _DECLARED_DELIMITER.match(text):
        return declared[1], 1.0
    best = (",", 0.0)
    for delimiter in "\t;|,":  # on a tie the comma loses, as it also occurs inside cells
        rows = csv.reader(io.StringIO(text[:_SAMPLE_CHARACTERS]), delimiter=delimiter, skipinitialspace=True)
        widths = [len(row) for row in islice(rows, _SAMPLE_ROWS) if row]
        usual = Counter(width for width in widths if width > 1).most_common(1)
        if usual and (share := usual[0][1] / len(widths)) > best[1]:
            best = (delimiter, share)
    return best


def read_table(text: str) -> list[list[str]]:
    delimiter, _ = find_delimiter(text)
    if declared := _DECLARED_DELIMITER.match(text):
        text = text[declared.end() :]
    return rectangular(list(csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)))


def rectangular(rows: list[list[str]]) -> list[list[str]]:
    """Trims the cells, drops empty rows and empty last columns, and pads short rows."""
    rows = [cells for row in rows if any(cells := [cell.strip() for cell in row])]
    width = max((max(i for i, cell in enumerate(row) if cell) + 1 for row in rows), default=0)
    return [row[:width] + [""] * (width - len(row)) for row in rows]
