"""The base of every model with several files. A subclass declares its components, and loads from `paths()`."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from pkgutil import resolve_name
from typing import Any, ClassVar, Literal

import msgspec

from anyplay_adapters.machine import hub
from anyplay_adapters.models.native.components import Component, ComponentState, locate
from anyplay_adapters.options import checked
from anyplay_adapters.protocol import Adapter, Card, Emit, ModelError, NeedsConsent, Progress, Request
from anyplay_sessions.wording import count, file_size

_SHRINKS_BY = {"int8": 2, "int4": 4}  # from 16 bits


class NativeOptions(msgspec.Struct, frozen=True):
    device: str = "auto"
    dtype: Literal["auto", "float32", "float16", "bfloat16", "int8", "int4"] = "auto"


class NativeAdapter(Adapter):
    """An adapter that finds, downloads and checks its model's components."""

    card: ClassVar[Card]
    components: ClassVar[Sequence[Component]] = ()  # the language model first
    option_type: ClassVar[type[NativeOptions]] = NativeOptions
    _chat: Any = None  # what `load` makes to answer turns

    def __init_subclass__(cls) -> None:
        cls.option_names = (*(component.option for component in cls.components), *cls.option_type.__struct_fields__)

    def states(self) -> list[ComponentState]:
        places = msgspec.defstruct("Places", [(component.option, str, "") for component in self.components])
        return locate(self.components, msgspec.structs.asdict(checked(self.options, places)))

    def describe(self) -> Card:
        shrinks_by = _SHRINKS_BY.get(checked(self.options, self.option_type).dtype)
        card = self._card_as_stored()
        if not shrinks_by:
            return card
        return replace(card, least_memory=min(card.memory, card.least_memory or card.memory) // shrinks_by)

    def _card_as_stored(self) -> Card:
        states = self.states()
        needs = [f"a path to its {state.component.title}" for state in states if state.problem]
        missing = to_download(states)
        download = 0 if needs else _size(missing)  # nothing is fetched until every path is right
        if missing:
            needs.append(f"a download of {count(len(missing), 'part')}, about {file_size(_size(missing))}")
        if needs or not (main := states[0].path):
            return replace(self.card, needs=needs, download=download, memory=_size(states[:1]))
        memory = sum(path.stat().st_size for path in (main.iterdir() if main.is_dir() else [main]) if path.is_file())
        revision = main.name if main.parent.name == "snapshots" else ""
        return replace(self.card, memory=memory, revision=revision, gpu_room=getattr(self._chat, "gpu_room", {}))

    def download(self, emit: Emit, agreed: bool) -> None:
        states = self.states()
        if problems := [state.problem for state in states if state.problem]:
            raise ModelError(" ".join(problems))
        if not (missing := to_download(states)):
            return
        if not agreed and any(hub.must_ask(_size(missing), state.component.licence) for state in missing):
            terms = "; ".join(f"{c.title} ({file_size(c.size)}, {c.licence})" for c in (s.component for s in missing))
            raise NeedsConsent(f"This model needs a download of about {file_size(_size(missing))}: {terms}.")
        from anyplay_adapters.models.native.downloading import download

        for state in missing:
            download(state, emit)
        # A repository that has moved on gets a new snapshot, into which the parts found before must be linked.
        for state in to_download(self.states()):
            if any(before.path and before.component is state.component for before in states):
                download(state, emit)

    def check(self, emit: Emit) -> dict[str, str]:
        """For each component on this machine, by its option: what is wrong with it, or nothing."""
        verdicts: dict[str, str] = {}
        sound: dict[str, Path] = {}
        for index, state in enumerate(states := self.states()):
            component = state.component
            if state.path:
                emit(Progress(f"Checking the {component.title}", index / len(states)))
                try:
                    resolve_name(component.check)(state.path, sound)
                    verdicts[component.option], sound[component.option] = "", state.path
                except ModelError as error:
                    verdicts[component.option] = str(error)
        return verdicts

    def generate(self, request: Request, emit: Emit) -> None:
        self._chat.generate(request, emit)

    def paths(self) -> dict[str, Path]:
        """The path of every component, by its option."""
        paths = {}
        for state in self.states():
            if not state.path:
                raise ModelError(state.problem or f"{state.sources[0]} lacks {state.component.holds}. Name a copy.")
            paths[state.component.option] = state.path
        return paths


def to_download(states: Sequence[ComponentState]) -> list[ComponentState]:
    return [state for state in states if not state.path and not state.problem]


def _size(states: Sequence[ComponentState]) -> int:
    return sum(state.component.size for state in states)
