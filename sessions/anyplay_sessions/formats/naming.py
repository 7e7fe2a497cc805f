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
class _Origin:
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
    """Results whose name is free take it. Others are first only compared with the runs of that name, and read again."""

    def __init__(self, library: Library, tell: Callable[[str], None]) -> None:
        self._taken = {run.model for run in library.runs() if run.revision == IMPORTED}
        self._origins: dict[tuple[str, Path], _Origin] = {}
        self._tell = tell

    def chosen(self, file: Path, name: str) -> str | None:
        origin = self._origin(file, name)
        if not origin.run and not origin.files and not self._rivals(origin):
            self._choose(origin)
        return origin.run

    def compare(self, file: Path, name: str, fit: Callable[[str], Fit]) -> None:
        """Notes how one reply fits each run that it may belong to."""
        origin = self._origin(file, name)
        origin.files[file] = None
        for rival in self._rivals(origin):
            origin.fits[rival][fit(rival)] += 1

    def settle(self) -> list[Path]:
        """Chooses for the results that were compared, and returns the files to read again."""
        files: dict[Path, None] = {}
        settled = set()
        for origin in (each for each in self._origins.values() if each.files):
            files |= origin.files
            if origin.name not in settled:  # its namesakes must be compared with its replies too
                settled.add(origin.name)
                self._choose(origin)
            origin.files, origin.fits = {}, defaultdict(Counter)
        return list(files)

    def nearest(self, file: Path, name: str) -> str | None:
        """The run of that name, among those just read, whose results lie closest to a file of scores."""
        origins = [origin for origin in self._origins.values() if origin.name == name]
        closest = max(origins, key=lambda origin: len(os.path.commonpath([origin.path, file])), default=None)
        return closest.run if closest else None

    def _origin(self, file: Path, name: str) -> _Origin:
        path = next((each for each in file.parents if each.name == name), file) if file.stem != name else file
        return self._origins.setdefault((name, path), _Origin(name, path))

    def _rivals(self, origin: _Origin) -> list[str]:
        return sorted(taken for taken in self._taken if is_namesake(taken, origin.name))

    def _choose(self, origin: _Origin) -> None:
        fits, is_nameless = origin.fits, bool(NAMELESS.fullmatch(origin.name))
        known = [name for name, fit in fits.items() if fit["known"] and not fit["other"]]
        names = origin.names()
        if is_nameless:  # only the folder tells whose these are, as two models may well agree on a few turns
            bare, own = next(names), encodable(f"{origin.path.parent.name}/{origin.name}")
            # Earlier releases gave such results the bare name.
            known = [name for name in known if name.startswith(own) or (name == bare and not fits[name]["new"])]
        free = (name for name in names if not fits[name]["other"])
        origin.run = max(known, key=lambda name: fits[name]["known"]) if known else next(free)
        if origin.run not in self._taken and any(fit["other"] for fit in fits.values()) and not is_nameless:
            self._tell(
                f"{encodable(str(origin.path))}: “{origin.name}” has other replies to these turns, so these are "
                f"the run “{origin.run}”. To add retries to a run, name it with --model."
            )
        self._taken.add(origin.run)


def is_namesake(run_name: str, name: str) -> bool:
    """Whether results called `name` may have got that run's name."""
    return bool(re.fullmatch(rf"{re.escape(name)}|.*/{re.escape(name)}( \(\d+\))?", run_name))
