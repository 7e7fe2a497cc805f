"""The files and folders that a model is made of, and where they are on this machine."""

import hashlib
import os
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

import platformdirs

from anyplay_adapters.machine import checkpoint, hub
from anyplay_adapters.models.diffusion.files import pipeline_files, pipeline_is_whole
from anyplay_sessions.wording import listed

_HUB_ID = re.compile(r"\w[\w.-]*/\w[\w.-]*")


@dataclass(frozen=True)
class Layout:
    """What a folder must hold."""

    holds: str
    is_whole: Callable[[Path], bool]
    pick: Callable[[list[str]], list[str]]  # what to download, in an order that makes it whole only at the end


def holding(*names: str) -> Layout:
    return Layout(
        listed(names),
        lambda folder: all((folder / name).is_file() for name in names),
        lambda offered: list(names) if set(names) <= set(offered) else [],
    )


TRANSFORMERS = Layout("config.json and weights", checkpoint.is_whole, hub.wanted_files)
LLAMA = Layout(
    "config.json, tokenizer.model and weights",
    lambda folder: checkpoint.is_whole(folder) and (folder / "tokenizer.model").is_file(),
    TRANSFORMERS.pick,
)
DIFFUSERS = Layout("model_index.json and a pipeline's folders", pipeline_is_whole, pipeline_files)


@dataclass(frozen=True)
class DownloadSource:
    """A Hub repository with the path of a file or folder in it, or the URL of a file."""

    address: str
    inside: str = ""

    def __str__(self) -> str:
        return f"{self.address}/{self.inside}" if self.inside else self.address

    @property
    def is_url(self) -> bool:
        return "://" in self.address

    @property
    def name(self) -> str:
        return PurePosixPath(self.address).name

    def cached(self) -> Path | None:
        """Where a download of it lies, whole or not."""
        if self.is_url:
            folder = hashlib.sha256(self.address.encode()).hexdigest()[:16]
            return platformdirs.user_cache_path("anyplay", appauthor=False) / "weights" / folder / self.name
        snapshot = hub.cached(self.address, "main")
        return snapshot and snapshot / self.inside

    def copies_in(self, folder: Path) -> Iterator[Path]:
        """Where it would be if it was put there under its published name."""
        if self.inside:
            yield folder / self.inside
        yield folder / self.name / self.inside


@dataclass(frozen=True)
class Component:
    """One file or folder that a model needs, and where it is published."""

    option: str  # the key in config.toml that names a local copy, or another Hub repository
    title: str
    size: int
    licence: str
    sources: Sequence[DownloadSource]  # tried in order
    # "module:function", given this path and those of the sound components before it. It raises `ModelError`.
    check: str
    layout: Layout | None = None  # None for a single file

    @property
    def holds(self) -> str:
        first = self.sources[0]
        return self.layout.holds if self.layout else PurePosixPath(first.inside).name or first.name

    def first_whole(self, paths: Iterable[Path | None]) -> Path | None:
        is_whole = self.layout.is_whole if self.layout else Path.is_file
        return next((path for path in paths if path and is_whole(path)), None)


@dataclass(frozen=True)
class ComponentState:
    """Where a component is on this machine, or why it is missing."""

    component: Component
    path: Path | None
    sources: Sequence[DownloadSource] = ()  # where to download it from, if it is not a local copy
    problem: str = ""  # why the user's setting leads nowhere

    @property
    def label(self) -> str:
        return "not found" if self.problem else "found" if self.path else "to download"


def locate(components: Sequence[Component], settings: Mapping[str, str]) -> list[ComponentState]:
    """A component with no setting is looked for in and beside the ones before it, then among the downloads."""
    states: list[ComponentState] = []
    for component in components:
        if setting := settings.get(component.option):
            states.append(_as_set(component, setting))
            continue
        folders = [state.path if state.component.layout else state.path.parent for state in states if state.path]
        near = [*folders, *(folder.parent for folder in folders)]
        copies = [path for folder in near for source in component.sources for path in source.copies_in(folder)]
        path = component.first_whole([*copies, *(source.cached() for source in component.sources)])
        states.append(ComponentState(component, path, component.sources))
    return states


def local_path(setting: str) -> Path:
    return Path(os.path.expanduser(setting)).absolute()  # noqa: PTH111  (pathlib's raises for an unknown user)


def _as_set(component: Component, setting: str) -> ComponentState:
    given = local_path(setting)
    if _HUB_ID.fullmatch(setting) and not given.exists():
        insides = dict.fromkeys(source.name if source.is_url else source.inside for source in component.sources)
        sources = [DownloadSource(setting, inside) for inside in insides]
        return ComponentState(component, component.first_whole(source.cached() for source in sources), sources)
    copies = [path for source in component.sources for path in source.copies_in(given)]
    if path := component.first_whole([given, *copies, None if component.layout else given / component.holds]):
        return ComponentState(component, path)
    cause = f"lacks {component.holds}" if given.exists() else "does not exist"
    problem = f"{given} {cause}. Point `{component.option}` at the {component.title}."
    return ComponentState(component, None, problem=problem)
