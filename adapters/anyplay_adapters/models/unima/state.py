"""The values that UniMA's steps pass on: evidence, planned outputs, their drafts, and faults."""

from dataclasses import dataclass, field
from enum import IntEnum
from typing import Annotated

from msgspec import Meta, Struct

from anyplay_adapters.models.unima.tools.charts import Chart
from anyplay_adapters.models.unima.tools.scene import Scene
from anyplay_adapters.readers.tables import Sheet
from anyplay_sessions.parts import Code, Media, Modality

# The planner's words for what can be made. An edit has the modality of what it changes.
KINDS = {
    "answer": Modality.TEXT,
    "picture": Modality.IMAGE,
    "chart": Modality.IMAGE,
    "speech": Modality.AUDIO,
    "music": Modality.AUDIO,
    "sound": Modality.AUDIO,
    "video": Modality.VIDEO,
    "document": Modality.DOCUMENT,
    "spreadsheet": Modality.DOCUMENT,
    "code": Modality.CODE,
    "3d": Modality.THREE_D,
}
EDIT = "edit"
MOST_OUTPUTS = 8


class OutputSpec(Struct, frozen=True):
    """One entry of the planner's list: which kind of output to make, and of what."""

    make: str
    of: Annotated[str, Meta(min_length=1, max_length=160)]


class OutputList(Struct, frozen=True):
    outputs: Annotated[list[OutputSpec], Meta(min_length=1, max_length=MOST_OUTPUTS)]


class Answer(Struct, frozen=True, tag="Words"):
    text: str


class Refusal(Struct, frozen=True, tag=True):
    """No tool can do it, and the reply says so."""

    text: str


class Speech(Struct, frozen=True, tag=True):
    text: str


class Document(Struct, frozen=True, tag="Paper"):
    markdown: str


class SourceCode(Struct, frozen=True, tag="Source"):
    code: str
    language: str


class ModelTask(Struct, frozen=True, tag="Commission"):
    """An output that the model in a role is to make."""

    role: str
    prompt: str
    picture: Media | None = None


class Turntable(Struct, frozen=True, tag=True):
    mesh: Media | Scene


# What an output is made from. It is stored with the output, so the tags must not change.
Content = Answer | Refusal | Speech | Document | Sheet | SourceCode | Scene | Chart | ModelTask | Turntable


@dataclass(frozen=True)
class Artifact:
    """A part of the dialogue that is not text, or an output planned earlier in this reply."""

    modality: Modality
    turn: int
    own: bool
    part: Media | Code | None
    content: Content | None  # what UniMA made it from
    label: str


@dataclass(frozen=True)
class Evidence:
    id: str
    label: str
    text: str
    by: str
    asked: bool = True  # false where the question is plainly about something else
    extracted: bool = False  # a document's own text


@dataclass(frozen=True)
class Draft:
    """A planned output with its content, before a tool makes it."""

    spec: OutputSpec
    modality: Modality
    content: Content
    uses: tuple[str, ...] = ()  # ids of evidence
    notices: tuple[str, ...] = ()
    edited: bool = False


class Stage(IntEnum):
    READING = 1
    ANALYSIS = 2
    PLANNING = 3


@dataclass(frozen=True)
class Fault:
    text: str
    step: Stage | None = None  # where it arose, if the check that found it can tell
    draft: int | None = None  # None: the plan as a whole


@dataclass
class TurnState:
    """All that is known so far about the turn."""

    request: str
    turn: int
    artifacts: list[Artifact]
    restated: str = ""
    evidence: list[Evidence] = field(default_factory=list)
    data_report: Evidence | None = None
    data_code: str = ""
    data_error: str = ""
    specs: list[OutputSpec] = field(default_factory=list)
    drafts: list[Draft] = field(default_factory=list)

    @property
    def known(self) -> list[Evidence]:
        return [*self.evidence, *filter(None, [self.data_report])]
