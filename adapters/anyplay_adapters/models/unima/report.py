"""What the evidence chain passes from step to step."""

from dataclasses import dataclass, field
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


class Wish(Struct, frozen=True):
    make: str
    of: Annotated[str, Meta(min_length=1, max_length=160)]


class Wishes(Struct, frozen=True):
    outputs: Annotated[list[Wish], Meta(min_length=1, max_length=MOST_OUTPUTS)]


class Words(Struct, frozen=True, tag=True):
    text: str


class Refusal(Struct, frozen=True, tag=True):
    """No tool can do it, and the reply says so."""

    text: str


class Speech(Struct, frozen=True, tag=True):
    text: str


class Paper(Struct, frozen=True, tag=True):
    markdown: str


class Provenance(Struct, frozen=True, tag=True):
    code: str
    language: str


class Commission(Struct, frozen=True, tag=True):
    """Work for the model in a role."""

    role: str
    prompt: str
    picture: Media | None = None


class Turntable(Struct, frozen=True, tag=True):
    mesh: Media | Scene


Content = Words | Refusal | Speech | Paper | Sheet | Provenance | Scene | Chart | Commission | Turntable


@dataclass(frozen=True)
class Exhibit:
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


@dataclass(frozen=True)
class Item:
    wish: Wish
    modality: Modality
    content: Content
    uses: tuple[str, ...] = ()  # ids of evidence
    notices: tuple[str, ...] = ()
    edited: bool = False


@dataclass(frozen=True)
class Fault:
    text: str
    step: int | None = None  # where it arose, if the check that found it can tell
    item: int | None = None  # None: the plan as a whole


@dataclass
class Case:
    """All that is known so far about the turn."""

    request: str
    turn: int
    exhibits: list[Exhibit]
    restated: str = ""
    evidence: list[Evidence] = field(default_factory=list)
    data_report: Evidence | None = None
    data_code: str = ""
    data_error: str = ""
    wishes: list[Wish] = field(default_factory=list)
    items: list[Item] = field(default_factory=list)

    @property
    def known(self) -> list[Evidence]:
        return [*self.evidence, *filter(None, [self.data_report])]
