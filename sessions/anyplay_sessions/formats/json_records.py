"""Reads JSON records one at a time: one a line, indented one after another, or in an array."""

import json
import re
from collections.abc import Generator, Iterator
from pathlib import Path
from typing import Any, NamedTuple, TextIO

from anyplay_sessions.errors import BadInput
from anyplay_sessions.media import text_files
from anyplay_sessions.wording import file_size

MAX_RECORD_CHARACTERS = 200_000_000
_CHUNK = 1 << 18
_BETWEEN = re.compile(r"[\s,\[\]\ufeff\x1a]*")
_FIRST_KEY = re.compile(r'\{\s*("[^"\n]*")')
_UNDECODED = re.compile("[\udc80-\udcff]")
# The first line that is not ASCII tells the encoding, so that a stray byte further on costs only its own record.
_LATER_LINES = re.compile(rb"(?s)([\x80-\xff][^\n]*).*")
# Those that one line can tell apart. An import has no turn on which to voice a doubt about the rest.
_ENCODINGS = (
    *("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"),
    *("cp1252", "gb18030", "big5", "cp932", "cp949"),
)
_DECODER = json.JSONDecoder()

Fields = dict[str, Any]


class JsonRecord(NamedTuple):
    line: int
    fields: Fields
    problem: str = ""


def read_records(path: Path, *, limit: int | None = MAX_RECORD_CHARACTERS) -> Generator[JsonRecord]:
    """A broken record is given with its problem, and reading goes on at the next one.

    `limit` is the most characters that one record may have. None lifts it.
    """
    try:
        with path.open("rb") as raw:
            head = raw.read(65536)
        opening = _LATER_LINES.sub(rb"\1", head, count=1)
        if not (encoding := text_files.encoding_of(opening, _ENCODINGS)):
            raise BadInput("It is not a text file. Give a JSON or JSON Lines file, or a folder of them.")
        with path.open(encoding=encoding, errors="surrogateescape") as file:
            yield from _Scanner(file, limit).entries()
    except (OSError, UnicodeError) as error:
        raise BadInput(f"It cannot be read ({error}). Check the file and its permissions.") from error


class _Scanner:
    def __init__(self, file: TextIO, limit: int | None) -> None:
        self._file, self._limit = file, limit
        self._text, self._at, self._line = "", 0, 1  # the text always holds whole lines
        self._indent = ""

    def entries(self) -> Iterator[JsonRecord]:
        while True:
            between = _BETWEEN.match(self._text, self._at)
            self._go(between.end() if between else self._at)
            if self._at < len(self._text):
                yield self._entry()
            elif not self._more():
                return

    def _entry(self) -> JsonRecord:
        line = self._line
        while True:
            try:
                value, end = _DECODER.raw_decode(self._text, self._at)
                break
            except json.JSONDecodeError as error:
                # No string holds a line break, so only an error at the very end can mean that there is more.
                if error.pos < len(self._text.rstrip()) or not self._more():
                    where = line + self._text.count("\n", self._at, error.pos)
                    return self._skip(line, error.msg if where == line else f"{error.msg}, at line {where}")
            except (RecursionError, ValueError):
                return self._skip(line, "it is nested too deeply or holds an endless number")
        if not isinstance(value, dict):
            return self._skip(line, "it is no object in braces")
        undecoded = _UNDECODED.search(self._text, self._at, end)
        self._note_indent()
        self._go(end)
        if undecoded:
            return JsonRecord(line, {}, "It holds bytes that are not UTF-8. Save it as UTF-8.")
        return JsonRecord(line, value)

    def _note_indent(self) -> bool:
        """Returns whether the record opens its line."""
        before = self._text[max(0, self._at - 80) : self._at].rpartition("\n")[2]
        if opens := not before.strip():
            self._indent = before if self._text[self._at] == "{" else self._indent
        return opens

    def _skip(self, line: int, cause: str) -> JsonRecord:
        opens, key = self._note_indent(), _FIRST_KEY.match(self._text, self._at)
        in_array = rf"|,(?=\s*\{{\s*{re.escape(key[1])})" if key and not opens else ""
        indent = re.escape(self._indent) if self._text[self._at] == "{" else r"[ \t]*"
        following = re.compile(rf"\n(?={indent}\{{){in_array}")
        while not (found := following.search(self._text, self._at)):
            self._go(max(self._at, len(self._text) - 1))
            if not self._more():
                break
        self._go(found.end() if found else len(self._text))
        return JsonRecord(line, {}, f"It is not valid JSON ({cause}). Correct or remove it.")

    def _go(self, to: int) -> None:
        self._line += self._text.count("\n", self._at, to)
        self._at = to

    def _more(self) -> bool:
        start = max(0, self._at - 80)
        held = self._text[start:]
        fresh = self._file.read(max(_CHUNK, len(held))) + self._file.readline(self._limit or -1)
        if self._limit is not None and len(held) + len(fresh) > self._limit:
            limit = file_size(self._limit)
            raise BadInput(f"Line {self._line} is over the limit of {limit} for a record. Write one record a line.")
        self._text, self._at = held + fresh, self._at - start
        return bool(fresh)
