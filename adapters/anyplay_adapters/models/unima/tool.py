"""What a tool is. A subclass's fields are its arguments, and an instance is one step of a plan."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum
from pathlib import Path
from typing import ClassVar, NamedTuple

from msgspec import Struct

from anyplay_adapters.models.unima.context import Context
from anyplay_adapters.models.unima.options import Options
from anyplay_sessions.parts import Modality


class Stage(IntEnum):
    """The paper's steps, to which the Judger can send the chain back."""

    READING = 1
    ANALYSIS = 2
    PLANNING = 3


class Example(NamedTuple):
    """A dialogue as the planner sees it, and the steps to plan for it, as JSON objects with commas between them."""

    dialogue: str
    steps: str
    language: str = "English"
    last: bool = False  # stands at the prompt's end, where a small model heeds it most


@dataclass(frozen=True)
class Made:
    """A file for the reply."""

    path: Path
    modality: Modality
    by: str
    kind: str = ""  # "speech" or "music"
    shortfall: str = ""  # what was asked for and is not in it, which the reply says


class Finding(NamedTuple):
    """The result of checking a file. `passes` is None if the check could not tell."""

    passes: bool | None
    text: str


class StepFailed(Exception):
    """A step that gathers evidence went wrong in a way that another plan may avoid."""


class Tool(Struct, frozen=True, tag_field="tool", omit_defaults=True, forbid_unknown_fields=True):
    """Its name is its tag. Required arguments come first, in the order in which the planner should decide them."""

    about: ClassVar[str]
    examples: ClassVar[Sequence[Example]] = ()
    stage: ClassVar[Stage] = Stage.PLANNING
    gives: ClassVar[Sequence[Modality]] = ()
    takes: ClassVar[Sequence[Modality]] = ()  # what its `sources` may be
    holds_content: ClassVar[bool] = True  # in its arguments, so it is planned again once evidence has come in
    is_written: ClassVar[bool] = False  # by the planner, later; the same step would give the same words again
    is_record: ClassVar[bool] = False  # its arguments tell all that is in the result, so no model need look at that
    varies: ClassVar[bool] = False  # another seed gives another result

    @classmethod
    def name(cls) -> str:
        return str(cls.__struct_config__.tag)

    @classmethod
    def is_offered(cls, options: Options) -> bool:
        return True

    @classmethod
    def applies(cls, context: Context) -> bool:
        """False if this turn has nothing that the tool could work on."""
        return True

    def sources(self, context: Context) -> Sequence[int]:
        """The numbers of the media that it works on."""
        return ()

    def summary(self) -> str:
        """What it gives, such as "a picture of 3 red circles"."""
        raise NotImplementedError

    async def fault(self, context: Context) -> str:
        """What is wrong with the arguments, in words for the planner. The sources are known to be right."""
        return ""

    async def run(self, context: Context) -> Made | None:
        """Makes a file, or else adds words to the reply or evidence to the context."""
        raise NotImplementedError

    async def check(self, context: Context, made: Made) -> Finding | None:
        """Looks at the content of a file that is known to open."""
        return None
