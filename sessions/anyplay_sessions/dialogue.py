"""Sessions, prompts, expectations, runs, replies and scores."""

import hashlib
import re
import secrets
from datetime import UTC, datetime
from enum import StrEnum
from typing import Any, Literal

import msgspec

from anyplay_sessions.errors import BadInput
from anyplay_sessions.parts import Modality, Parts, Value, output_counts

AUTO = "auto"
MODES = (AUTO, *(modality.value for modality in Modality))
DYNAMIC = "<DYNAMIC>"
MAX_WANTED = 99
MAX_SEED = 2**31 - 1


def new_id() -> str:
    return secrets.token_hex(6)


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="microseconds")


class Sampling(Value, frozen=True):
    """None leaves a setting to the model."""

    temperature: float | None = None
    top_p: float | None = None
    max_tokens: int | None = None


class Setup(Value, frozen=True):
    """How the next turn of a session will be played."""

    models: tuple[str, ...] = ()
    system_prompt: str = ""
    sampling: Sampling = Sampling()
    seed: int | None = None  # None draws a new one for each reply


class Session(Value, frozen=True):
    id: str
    title: str
    setup: Setup
    created_at: str
    updated_at: str
    head_id: str | None = None  # the last prompt of the current path


class Prompt(Value, frozen=True):
    id: str
    session_id: str
    parent_id: str | None
    parts: Parts
    mode: str
    created_at: str


class ImageLink(Value, frozen=True):
    """An earlier image. It names a place, as each run has outputs of its own."""

    prompt_id: str
    side: Literal["input", "output"]
    position: int = 0


class Expectation(Value, frozen=True):
    """What a prompt should get. It only scores: no model ever sees it."""

    wanted: dict[Modality, int] | None = None  # an empty one asks for text alone
    reference: Parts = ()
    answer: str = ""
    dynamic_from: tuple[str, ...] = ()  # the prompts whose replies decide a dynamic answer
    points: tuple[str, ...] = ()
    links: tuple[ImageLink, ...] = ()

    def wanted_counts(self) -> dict[Modality, int] | None:
        if self.wanted is not None:
            return {m: n for m, n in self.wanted.items() if n and m is not Modality.TEXT}
        return dict(output_counts(self.reference)) if self.reference else None


def checked_answer(answer: str) -> str:
    """A multiple-choice answer in capitals, with its separators as typed, since they affect the score."""
    answer = answer.strip().upper()
    letters = answer.removesuffix(DYNAMIC).removesuffix("+")
    if letters and not re.fullmatch(r"[A-G][A-G\s,.;-]*", letters):
        raise BadInput(f"“{answer}” is not a multiple-choice answer. Use the letters A to G, as in B or A,C.")
    return answer


class Candidate(Value, frozen=True):
    """A named path of prompts, which becomes one benchmark sample."""

    id: str
    session_id: str
    name: str
    head_id: str
    system_prompt: str = ""
    labels: dict[str, Any] = msgspec.field(default_factory=dict)


class Run(Value, frozen=True):
    """A contestant. Equal runs have equal ids in every library."""

    model: str
    revision: str = ""
    options: dict[str, Any] = msgspec.field(default_factory=dict)
    sampling: Sampling = Sampling()
    seed: int | None = None
    strategy: str = ""
    history: str = "own"  # or "references", or another run's id

    @property
    def id(self) -> str:
        return hashlib.sha256(msgspec.json.encode(self, order="sorted")).hexdigest()[:12]


class Status(StrEnum):
    RUNNING = "running"
    COMPLETE = "complete"
    STOPPED = "stopped"
    FAILED = "failed"
    INTERRUPTED = "interrupted"
    UNSUPPORTED = "unsupported"


class Timings(Value, frozen=True):
    """Seconds, and counts of tokens where the model reports them."""

    waited: float | None = None  # queueing, downloading and loading
    first_output: float | None = None
    total: float | None = None
    prompt_tokens: int | None = None
    cached_tokens: int | None = None
    new_tokens: int | None = None


class TraceStep(Value, frozen=True):
    title: str
    detail: str = ""
    at: float = 0.0


class Reply(Value, frozen=True):
    id: str
    session_id: str
    prompt_id: str
    run: Run
    mode: str
    seed: int
    created_at: str
    status: Status = Status.RUNNING
    parts: Parts = ()
    error: str | None = None
    notices: tuple[str, ...] = ()
    timings: Timings = Timings()
    trace: tuple[TraceStep, ...] = ()


class Record(Value, frozen=True):
    """How a reply came about. It grows with the history, so it is read only on request."""

    saw: tuple[str, ...] = ()  # ids of the earlier replies in its history
    system_prompt: str = ""
    given: str = ""
    raw: str = ""
    conversions: tuple[str, ...] = ()


class Score(Value, frozen=True):
    metric: str
    value: float | None
    scorer: str  # with its version, or "user" for an override
    expectation_version: int | None = None  # None where the score does not depend on one
    why_none: str = ""
    judge: str = ""
    explanation: str = ""


class Turn(Value, frozen=True):
    """A prompt with all that hangs on it."""

    prompt: Prompt
    expectation: Expectation = Expectation()
    expectation_version: int = 0
    replies: tuple[Reply, ...] = ()
    scores: dict[str, dict[str, Score]] = msgspec.field(default_factory=dict)  # by reply id, then metric


class Draft(Value, frozen=True):
    """A prompt that has not been sent."""

    parts: Parts = ()
    expectation: Expectation = Expectation()
    mode: str = AUTO
