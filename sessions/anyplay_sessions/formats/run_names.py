"""Chooses the run that a file of results belongs to. The files name no model, so their path must."""

import os
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path
from typing import Literal

from anyplay_sessions.dialogue import IMPORTED
from anyplay_sessions.store.library import Library
from anyplay_sessions.wording import encodable

# What a file can be called without naming a model or a subject.
NAMELESS = re.compile(r"(?i)(model.?)?(response|result|prediction|pred|output)s?")
Fit = Literal["known", "new", "other"]  # a run has this very reply to the turn, none, or another


@dataclass
class _ResultsSource:
    """The file or folder that gives a name to some results."""

    name: str
    path: Path
    run: str | None = None
    fits: dict[str, Counter[Fit]] = field(default_factory=lambda: defaultdict(Counter))
    files: dict[Path, None] = field(default_factory=dict)

    def names(self) -> Iterator[str]:
        """From the plainest on."""
        yield self.name
        longer = encodable(f"{self.path.parent.name}/{self.name}")
        yield longer
        yield from (f"{longer} ({number})" for number in count(2))


class RunNames:
    """Names imported runs. Results whose name is taken are compared with that run's replies, and then read again."""

    def __init__(self, library: Library, tell: Callable[[str], None]) -> None:
        self._taken = {run.model for run in library.runs() if run.revision == IMPORTED}
        self._sources: dict[tuple[str, Path], _ResultsSource] = {}
        self._tell = tell
        self.roots: dict[Path, Path] = {}  # by file: the export whose folders share their models' names

    def chosen(self, file: Path, name: str) -> str | None:
        source = self._source(file, name)
        if not source.run and not source.files and not self._rivals(source):
            self._choose(source)
        return source.run

    def compare(self, file: Path, name: str, fit: Callable[[str], Fit]) -> None:
        """Notes how one reply fits each run that it may belong to."""
        source = self._source(file, name)
        source.files[file] = None
        for rival in self._rivals(source):
            source.fits[rival][fit(rival)] += 1

    def settle(self) -> list[Path]:
        """Chooses for the results that were compared, and returns the files to read again."""
        files: dict[Path, None] = {}
        settled = set()
        for source in (each for each in self._sources.values() if each.files):
            files |= source.files
            if source.name not in settled:  # its namesakes must be compared with its replies too
                settled.add(source.name)
                self._choose(source)
            source.files, source.fits = {}, defaultdict(Counter)
        return list(files)

    def nearest(self, file: Path, name: str) -> str | None:
        """The run of that name, among those just read, whose results lie closest to a file of scores."""
        sources = [source for source in self._sources.values() if source.name == name]
        closest = max(sources, key=lambda source: len(os.path.commonpath([source.path, file])), default=None)
        return closest.run if closest else None

    def _source(self, file: Path, name: str) -> _ResultsSource:
        path = next((each for each in file.parents if each.name == name), file) if file.stem != name else file
        path = self.roots[file] / name if file in self.roots else path
        return self._sources.setdefault((name, path), _ResultsSource(name, path))

    def _rivals(self, source: _ResultsSource) -> list[str]:
        return sorted(taken for taken in self._taken if is_namesake(taken, source.name))

    def _choose(self, source: _ResultsSource) -> None:
        fits, is_nameless = source.fits, bool(NAMELESS.fullmatch(source.name))
        known = [name for name, fit in fits.items() if fit["known"] and not fit["other"]]
        names = source.names()
        if is_nameless:  # only the folder tells whose these are, as two models may well agree on a few turns
            bare, own = next(names), encodable(f"{source.path.parent.name}/{source.name}")
            # Earlier releases gave such results the bare name.
            known = [name for name in known if name.startswith(own) or (name == bare and not fits[name]["new"])]
        free = (name for name in names if not fits[name]["other"])
        source.run = max(known, key=lambda name: fits[name]["known"]) if known else next(free)
        if source.run not in self._taken and any(fit["other"] for fit in fits.values()) and not is_nameless:
            self._tell(
                f"{encodable(str(source.path))}: “{source.name}” has other replies to these turns, so these are "
                f"the run “{source.run}”. To add retries to a run, name it with --model."
            )
        self._taken.add(source.run)


def is_namesake(run_name: str, name: str) -> bool:
    """Whether results called `name` may have got that run's name."""
    return bool(re.fullmatch(rf"{re.escape(name)}|.*/{re.escape(name)}( \(\d+\))?", run_name))
