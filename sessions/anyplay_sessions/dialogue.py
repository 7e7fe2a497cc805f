"""Sessions, prompts, expectations, runs, replies and scores."""

import hashlib
import re
import secrets
from collections.abc import Sequence
from datetime import UTC, datetime
from enum import StrEnum
from typing import Any, Literal

import msgspec
from msgspec.structs import replace

from anyplay_sessions.errors import BadInput
from anyplay_sessions.parts import Modality, Parts, Value, output_counts
from anyplay_sessions.wording import listed

AUTO = "auto"
MODES = (AUTO, *(modality.value for modality in Modality))
ANY_MODE = (*MODES, "speech", "music")  # some models can be told which kind of audio to make
DYNAMIC = "<DYNAMIC>"
MAX_WANTED = 99
MAX_PROMPT_CHARACTERS = 2_000_000
OVERRIDE = "user"  # as a scorer
STAND_IN, WEAK, OWN_JUDGE, OWN_REFERENCE = "stand-in", "weak", "judges itself", "its own reference"
READ_IN_PART = "read in part"
CANNOT_TELL = "cannot tell"  # marks a score that has no value although nothing failed
OWN, REFERENCES = "own", "references"  # as a run's history
IMPORTED = "imported"  # as a run's revision, and as a judge
VERDICTS = ("draft", "accepted", "rejected")  # on a candidate
Outcome = Literal["a", "b", "tie", "both-bad"]
Refusal = Literal["", "input", "mode", "strategy"]  # what an unsupported reply's model lacks
MAX_SEED = 2**31 - 1
# They shape no reply, so they are no part of a run.
CONNECTION_OPTIONS = ("api_key_env", "retry_for", "timeout", "start_timeout", "alongside")
KEY_OPTION = re.compile(r"(?i)api.?key|secret|password|authorization|^(access.|auth.|hf.)?token$")  # may hold a key
SERVED_MODEL = "served_model"  # among a run's options: the server's model behind a short name


def new_id() -> str:
    return secrets.token_hex(6)


def digest(*values: object) -> str:
    """An id that is the same for the same values, in every library."""
    return hashlib.sha256(msgspec.json.encode(values, order="sorted")).hexdigest()[:12]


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
    strategy: str = ""
    blind: bool = False


class Session(Value, frozen=True):
    """A dialogue: a tree of prompts, of which one path is current."""

    id: str
    title: str
    setup: Setup
    created_at: str
    updated_at: str
    head_id: str | None = None  # the last prompt of the current path
    deleted_at: str | None = None  # set while it is in the bin


class Prompt(Value, frozen=True):
    """The user's message in a turn."""

    id: str
    session_id: str
    parent_id: str | None
    parts: Parts
    mode: str
    created_at: str


class ImageLink(Value, frozen=True):
    """An earlier image. It names a place, as each run has outputs of its own."""

    prompt_id: str  # empty for the prompt that holds the link
    side: Literal["input", "output"]
    position: int = 0


class Origin(Value, frozen=True):
    """The model that wrote a reference or evaluation points."""

    model: str
    reply_id: str = ""
    edited: bool = False


class Expectation(Value, frozen=True):
    """What a prompt should get. It only scores: no model ever sees it."""

    wanted: dict[Modality, int] | None = None  # an empty one asks for text alone
    reference: Parts = ()
    answer: str = ""
    dynamic_from: tuple[str, ...] = ()  # the prompts whose replies decide a dynamic answer
    points: tuple[str, ...] = ()
    links: tuple[ImageLink, ...] = ()
    grid: str = ""  # the nine cells of IMUG's grid tasks, row by row, each 0, 1, r or g
    reference_from: Origin | None = None
    points_from: Origin | None = None
    points_alone: bool = False  # the judge scores nothing else, and is not shown the prompt
    picked_for_failing: bool = False  # a search chose its dialogue, so it enters no mean
    needed: bool = False  # later turns cannot be answered without this one

    def succeeding(self, old: "Expectation") -> "Expectation":
        """This as the next version of `old`: it still names the models that wrote its parts, and notes an edit."""

        def kept(origin: Origin | None, before: Sequence[object], after: Sequence[object]) -> Origin | None:
            return replace(origin, edited=origin.edited or before != after) if origin and after else None

        return replace(
            self,
            points_alone=old.points_alone,
            picked_for_failing=old.picked_for_failing,
            needed=old.needed,
            reference_from=self.reference_from or kept(old.reference_from, old.reference, self.reference),
            points_from=self.points_from or kept(old.points_from, old.points, self.points),
        )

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


def checked_wanted(text: str, field: str) -> dict[Modality, int]:
    """From "image=2,audio=1". `field` is what a message calls the text."""
    wanted: dict[Modality, int] = {}
    for item in text.lower().replace("threed", "3d").strip(" ,").split(","):
        found = re.fullmatch(rf"\s*({'|'.join(Modality)})\s*(?:=\s*([0-9]{{1,9}})\s*)?", item)
        if not found or Modality(found[1]) in wanted or int(found[2] or 1) > MAX_WANTED:
            raise BadInput(
                f"{field} cannot use “{item}”. Write it as image=2,audio=1, naming each of "
                f"{listed(Modality, 'or')} at most once, with a count up to {MAX_WANTED}."
            )
        wanted[Modality(found[1])] = int(found[2] or 1)
    return {modality: number for modality, number in wanted.items() if number and modality is not Modality.TEXT}


def checked_grid(grid: str) -> str:
    cells = re.sub(r"[\s,/;|]", "", grid.lower())
    if cells and not re.fullmatch("[01rg]{9}", cells):
        raise BadInput(f"“{grid}” is not a grid. Give nine cells of 0, 1, r or g, row by row, as in gr0/000/100.")
    return cells


def checked_links(text: str, earlier: Sequence[str]) -> tuple[ImageLink, ...]:
    """From "1:input, 2:output:2". `earlier` holds the ids of the prompts ahead of this one."""
    links = []
    for item in text.lower().replace(",", " ").split():
        found = re.fullmatch(r"([1-9][0-9]{0,5}):(input|output)(?::([1-9][0-9]?))?", item)
        if not found or int(found[1]) > len(earlier) + (found[2] == "input"):
            raise BadInput(
                f"“{item}” names no earlier image. Write TURN:input or TURN:output, and :2 for a second image. "
                f"This is turn {len(earlier) + 1}."
            )
        side: Literal["input", "output"] = "input" if found[2] == "input" else "output"
        links.append(ImageLink([*earlier, ""][int(found[1]) - 1], side, int(found[3] or 1) - 1))
    return tuple(links)


def written_links(links: Sequence[ImageLink], earlier: Sequence[str]) -> str:
    numbers = {prompt_id: number for number, prompt_id in enumerate(earlier, 1)}
    return ", ".join(
        f"{numbers.get(link.prompt_id, len(earlier) + 1)}:{link.side}"
        + (f":{link.position + 1}" if link.position else "")
        for link in links
    )


def checked_strategy(text: str) -> str:
    """As it is stored: empty, "cot", "verify:ROUNDS" or "best-of:N"."""
    name, _, number = text.strip().lower().partition(":")
    if name in ("", "none", "cot") and not number:
        return name.replace("none", "")
    usual, least = {"verify": ("1", 1), "best-of": ("3", 2)}.get(name, ("", 0))
    if not (usual and re.fullmatch("[1-9]", number or usual) and int(number or usual) >= least):
        raise BadInput(f"“{text}” is no strategy. Use none, cot, verify:1 to verify:9, or best-of:2 to best-of:9.")
    return f"{name}:{number or usual}"


class Candidate(Value, frozen=True):
    """A named path of prompts, which becomes one benchmark sample."""

    id: str
    session_id: str
    name: str
    head_id: str
    system_prompt: str = ""
    labels: dict[str, Any] = msgspec.field(default_factory=dict)  # see `labels.py`
    identity: str = ""  # in the benchmark that it came from


class Run(Value, frozen=True):
    """A contestant. Equal runs have equal ids in every library."""

    model: str
    revision: str = ""
    options: dict[str, Any] = msgspec.field(default_factory=dict)
    sampling: Sampling = Sampling()
    seed: int | None = None
    strategy: str = ""
    history: str = OWN  # or REFERENCES, or another run's id

    @property
    def id(self) -> str:
        # msgspec leaves out a default only if it is the very same object, and writes 1 and 1.0 apart.
        fields, sampling = msgspec.to_builtins(self), msgspec.to_builtins(self.sampling)
        fields["sampling"] = {name: value if name == "max_tokens" else float(value) for name, value in sampling.items()}
        if not sampling:
            del fields["sampling"]
        return hashlib.sha256(msgspec.json.encode(fields, order="sorted")).hexdigest()[:12]

    @property
    def traits(self) -> list[str]:
        """What sets it apart from the plain model."""
        settings = msgspec.structs.asdict(self.sampling) | {"seed": self.seed}
        numbers = [f"{name.replace('_', ' ')} {value}" for name, value in settings.items() if value is not None]
        history = {OWN: "", REFERENCES: "history: references"}.get(self.history, f"history: run {self.history[:6]}")
        return list(filter(None, [self.strategy, history, *numbers, IMPORTED if self.revision == IMPORTED else ""]))

    @property
    def label(self) -> str:
        return f"{self.model} ({', '.join(self.traits)})" if self.traits else self.model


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
    parts: Parts = ()  # a plan or a rejected attempt, which no history holds


class Reply(Value, frozen=True):
    """One run's answer to one prompt."""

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
    chosen_at: str = ""  # when the user last preferred it to its retries
    unreached: bool = False  # it failed through no fault of the model, so the turn counts as unplayed
    refusal: Refusal = ""


class Record(Value, frozen=True):
    """What a reply's model was given, and its raw output. It is large, so it is read only on request."""

    saw: tuple[str, ...] = ()  # ids of the earlier replies in its history, or of the prompts whose references it saw
    system_prompt: str = ""
    given: str = ""
    raw: str = ""
    conversions: tuple[str, ...] = ()


Box = tuple[float, float, float, float]  # left, top, right and bottom, as shares of a picture's sides


class ScoreItem(Value, frozen=True):
    """One of the things that a score is made of: an output, a claim or a point."""

    label: str
    value: float | None
    reason: str = ""
    flags: tuple[str, ...] = ()
    mark: str = ""
    image: int = 0  # for a fact about a picture, which of the reply's it is, from 1
    boxes: tuple[Box, ...] = ()  # around what was found in it


class Score(Value, frozen=True):
    """One metric's value for a reply, or why it has none."""

    metric: str
    value: float | None
    scorer: str  # with its version, or "user" for an override
    expectation_version: int | None = None  # None where the score does not depend on one
    why_none: str = ""
    judge: str = ""
    explanation: str = ""  # of an override: the user's note
    raw: str = ""  # what the judge said, where that could not be read
    items: tuple[ScoreItem, ...] = ()
    marks: tuple[str, ...] = ()  # what limits trust in it
    method: str = ""  # the judge's rubrics and captioners; scores of different methods are never averaged


class Vote(Value, frozen=True):
    """The user's preference between two replies."""

    prompt_id: str
    a: str  # a reply's id
    b: str
    outcome: Outcome
    blind: bool
    created_at: str


class Turn(Value, frozen=True):
    """A prompt with all that hangs on it."""

    prompt: Prompt
    expectation: Expectation = Expectation()
    expectation_version: int = 0
    replies: tuple[Reply, ...] = ()
    scores: dict[str, dict[str, Score]] = msgspec.field(default_factory=dict)  # by reply id, then metric
    originals: dict[str, dict[str, Score]] = msgspec.field(default_factory=dict)  # the scores under overrides
    awaiting: tuple[str, ...] = ()  # the replies that are queued for scoring
    votes: tuple[Vote, ...] = ()
    siblings: tuple[str, ...] = ()  # where the dialogue branches here: this prompt and its alternatives, oldest first

    def counted(self) -> dict[str, Reply]:
        """By run id, the one of its retries that counts: the last that was complete or chosen, else the last played."""
        ordered = sorted(
            self.replies,
            key=lambda reply: (
                reply.status is Status.COMPLETE or bool(reply.chosen_at),
                not reply.unreached,
                reply.chosen_at or reply.created_at,
            ),
        )
        return {reply.run.id: reply for reply in self.replies} | {reply.run.id: reply for reply in ordered}


class Draft(Value, frozen=True):
    """A prompt that has not been sent."""

    parts: Parts = ()
    expectation: Expectation = Expectation()
    mode: str = AUTO
