"""A model made of other models. It runs in the engine, not in a worker."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from anyplay_adapters.runtime.calls import ModelCaller
from anyplay_adapters.runtime.catalog import HasMembers
from anyplay_adapters.runtime.worker_client import OnEvent
from anyplay_sessions.dialogue import Sampling
from anyplay_sessions.media.renderer import MeshRenderer
from anyplay_sessions.parts import Parts
from anyplay_sessions.store.files import MediaFiles


@dataclass(frozen=True)
class CompositeRequest:
    """A turn for a composite to answer."""

    history: Sequence[tuple[Parts, Parts]]  # each prompt with its reply; only the model's own parts keep their state
    prompt: Parts
    system_prompt: str
    mode: str
    seed: int
    sampling: Sampling
    folder: Path


@dataclass(frozen=True)
class Resources:
    """What a composite or a scorer may use: other models, stored files and the mesh renderer."""

    models: ModelCaller
    files: MediaFiles
    renderer: MeshRenderer
    may_run: Callable[[str], Awaitable[bool]]  # asks the user about code that cannot be sandboxed


class Composite(HasMembers):
    """The adapter of a model that answers by calling other models."""

    async def play(self, job: CompositeRequest, resources: Resources, emit: OnEvent) -> None:
        raise NotImplementedError
