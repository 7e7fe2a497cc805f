"""The folder that an export is written into."""

import json
import shutil
from itertools import count
from pathlib import Path, PurePosixPath
from typing import Literal, TextIO

from anyplay_sessions.store.files import MediaFiles

# JSON allows these bare, but the benchmarks' own readers end a line at them.
_LINE_ENDS = {code: f"\\u{code:04x}" for code in (0x85, 0x2028, 0x2029)}
_MOST_OPEN = 100  # files; macOS allows a process 256


class Target:
    """Writes an export's files. With no folder it writes nothing, which serves a dry run."""

    def __init__(self, folder: Path | None, files: MediaFiles) -> None:
        self._folder, self._files = folder, files
        self._open: dict[str, TextIO] = {}
        self._growing: set[str] = set()
        self._placed: dict[str, int] = {}  # in lower case, as some file systems see names
        self.withheld: list[str] = []  # the stored files that could not be cleaned

    def make_folder(self, name: str) -> None:
        if self._folder:
            (self._folder / name).mkdir(parents=True, exist_ok=True)

    def write(self, name: str, text: str, *, more: bool = False) -> None:
        """With `more`, the file stays open and the next text goes after this one."""
        if not self._folder:
            return
        if name not in self._open:
            if len(self._open) >= _MOST_OPEN:
                self.close()
            self.make_folder(str(PurePosixPath(name).parent))
            mode: Literal["a", "x"] = "a" if name in self._growing else "x"
            # The escape of a lone surrogate is the same in JSON.
            self._open[name] = (self._folder / name).open(mode, encoding="utf-8", errors="backslashreplace", newline="")
        needs_escapes = name.endswith((".json", ".jsonl")) and any(chr(code) in text for code in _LINE_ENDS)
        self._open[name].write(text.translate(_LINE_ENDS) if needs_escapes else text)
        if more:
            self._growing.add(name)
        else:
            self._open.pop(name).close()

    def append(self, name: str, record: object) -> None:
        self.write(name, json.dumps(record, ensure_ascii=False) + "\n", more=True)

    def shareable(self, source: Path) -> Path | None:
        """The file that an export holds for one of the library's. None if it cannot be cleaned, and must stay."""
        from anyplay_sessions.media import metadata  # slow to import

        if source != self._files.path(source.name):  # a conversion, which has no metadata
            return source
        try:
            return metadata.without_private_metadata(self._files, source.name)
        except metadata.CannotClean:
            self.withheld.append(source.name)
            return None

    def place(self, name: str, source: Path | None, *, original: bool = False) -> str:
        """Copies a file under that name, or a numbered one if another file has it. None only holds the name."""
        path, mark = PurePosixPath(name.replace("\\", "/")), hash(source)
        names = (str(path.with_stem(f"{path.stem}-{number}")) if number > 1 else str(path) for number in count(1))
        free = next(each for each in names if self._placed.get(each.lower(), mark) == mark)
        if self._folder and source and not (self._folder / free).exists():
            self.make_folder(str(path.parent))
            if copied := source if original else self.shareable(source):
                shutil.copyfile(copied, self._folder / free)
        self._placed[free.lower()] = mark
        return free

    def close(self) -> None:
        while self._open:
            self._open.popitem()[1].close()
