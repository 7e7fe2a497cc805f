"""What an adapter is: it describes a model, loads it, and turns a history into events.

Needs only the standard library of Python 3.8.
"""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any, Callable, Mapping, Sequence, Union


@dataclass(frozen=True)
class Card:
    """What a model can do. Modalities are text, image, audio, video, document, code and 3d."""

    about: str = ""
    takes: Sequence[str] = ("text",)
    gives: Sequence[str] = ("text",)
    modes: Sequence[str] = ("auto", "text")  # without "auto", the model must be told what to make
    revision: str = ""
    memory: int = 0  # bytes of RAM to free for it before it loads; with no `needs`, it may be loaded ahead of a turn
    needs: Sequence[str] = ()  # what is missing, as in "a download of 518 MB"
    offers: Sequence[str] = ()  # which of "choose", "constrain" and "entail" the adapter has
    draws_in_context: bool = True  # False if it cannot see the earlier turns' text while it draws
    least_memory: int = 0  # bytes of its weights as they are loaded, where `memory` is more than that
    download: int | None = 0  # bytes that are still to be fetched; None if some are, but their number is unknown
    unknown: Sequence[str] = ()  # "takes" or "gives", if that field only says what will be tried
    gpu_room: Mapping[str, int] = field(default_factory=dict)  # by a GPU's UUID: bytes to free before each use


@dataclass(frozen=True)
class Part:
    """Text, or media by path. Images are upright PNG or JPEG files, and audio is 16-bit WAV."""

    modality: str
    text: str = ""
    path: str = ""
    kind: str = ""  # "speech" or "music", where that is known
    state: str = ""  # what this model attached when it made the part


@dataclass(frozen=True)
class Message:
    role: str  # "system", "user" or "assistant"
    parts: Sequence[Part]

    @property
    def text(self) -> str:
        return "".join(part.text for part in self.parts)


@dataclass(frozen=True)
class Request:
    history: Sequence[Message]  # ends with the prompt to answer
    mode: str
    seed: int
    folder: str  # where output files must be written
    temperature: float | None = None
    top_p: float | None = None
    max_tokens: int | None = None


@dataclass(frozen=True)
class Text:
    """The next piece of the reply, or of reasoning that the model keeps apart from it."""

    text: str
    reasoning: bool = False


@dataclass(frozen=True)
class Output:
    """A finished file in the request's folder. It is read later, so each output needs a file of its own."""

    modality: str
    path: str
    kind: str = ""
    state: str = ""
    made_by: str = ""


@dataclass(frozen=True)
class Progress:
    label: str
    fraction: float | None = None


@dataclass(frozen=True)
class Step:
    """An entry in the reply's trace."""

    title: str
    detail: str = ""


@dataclass(frozen=True)
class Notice:
    """Something that was dropped, swapped or cut short. It is shown on the turn."""

    text: str
    unseen: bool = False  # some of the history did not reach the model, which a judge's or planner's caller must hear


@dataclass(frozen=True)
class Details:
    """For the inspector. Send it as often as you like: fields that are None keep their value."""

    given: str | None = None
    raw: str | None = None
    prompt_tokens: int | None = None
    cached_tokens: int | None = None
    new_tokens: int | None = None
    cut_off: bool | None = None  # the reply ended at the token limit


Event = Union[Text, Output, Progress, Step, Notice, Details]
Emit = Callable[[Event], None]


class Stopped(BaseException):
    """Raised by `emit` once the user has pressed Stop. Let it pass."""


class ModelError(Exception):
    """A failure whose message names the cause and the remedy. The model stays loaded."""


class OutOfMemory(ModelError):
    """From `load`, this makes the pool unload another model and try again."""


class GpuUnavailable(OutOfMemory):
    """From `load`, of an adapter with the option `device`: the pool frees `lacking` bytes, or else uses the CPU.

    `lacking` is 0 if no amount would help.
    """

    def __init__(self, message: str, lacking: int = 0) -> None:
        super().__init__(message)
        self.lacking = lacking


class Unreachable(ModelError):
    """A fault of a server, a network or the machine, which says nothing of the model. A replay stops at it."""


class Busy(Unreachable):
    """Trouble that may pass. The request is made again, no sooner than in `retry_after` seconds."""

    def __init__(self, message: str, retry_after: float = 0.0) -> None:
        super().__init__(message)
        self.retry_after = retry_after


class Aborted(Busy):
    """The server took the request and then gave up on it. It is made again, but only a few times."""


class NeedsConsent(ModelError):
    """From `download`, this puts the message to the user as a question."""


@dataclass
class Adapter:
    """Register a subclass in the `anyplay.adapters` entry-point group.

    The class is also made in the window's process, to call `describe`. So import heavy libraries
    in `load`, which like `download` and `generate` runs only in a worker.
    """

    target: str = ""  # what follows the colon in NAME:TARGET
    options: dict[str, Any] = field(default_factory=dict)  # from the model's table in config.toml

    target_form = ""  # such as "URL"; empty for a preset, which takes no target
    option_names = ()  # type: Sequence[str]
    python = ""  # the interpreter for the worker, if not Anyplay's own; the option `python` overrides it

    def describe(self) -> Card:
        """Must be quick and offline. Raise `ModelError` if the target or an option is wrong."""
        return Card()

    def download(self, emit: Emit, agreed: bool) -> None:
        """Fetches whatever is missing."""

    def load(self, emit: Emit) -> None:
        """Called once, before the first `generate`."""

    def generate(self, request: Request, emit: Emit) -> None:
        raise NotImplementedError

    # What planners and judges use, if the card offers it. All but the last message of the history is fixed.

    def choose(self, request: Request, options: Sequence[str], emit: Emit) -> list[float]:
        """The probability of each option being the reply. They add up to 1."""
        raise NotImplementedError

    def constrain(self, request: Request, schema: dict[str, Any], emit: Emit) -> None:
        """As `generate`, but the text is JSON that fits the schema."""
        raise NotImplementedError

    def entail(self, pairs: Sequence[Sequence[str]], emit: Emit) -> list[list[float]]:
        """For each premise and hypothesis, the probabilities of entailment and of contradiction."""
        raise NotImplementedError
