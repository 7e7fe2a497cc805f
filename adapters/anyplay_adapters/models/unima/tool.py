"""What a tool is. A subclass's fields are its arguments, and an instance is one step of a reply."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar, NamedTuple, Self

from msgspec import Struct

from anyplay_adapters.models.unima.context import Context
from anyplay_adapters.models.unima.options import Options
from anyplay_sessions.parts import Modality


class PlanExample(NamedTuple):
    """A dialogue as the planner sees it, and its plan."""

    dialogue: str
    outputs: dict[str, str]  # what each is, and its tool
    language: str = "English"
    inspect: bool | None = None  # None where there is no file to inspect
    compute: bool = False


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
    """A step that gathers evidence went wrong in a way that other arguments may avoid."""


class Tool(Struct, frozen=True, tag_field="tool", omit_defaults=True, forbid_unknown_fields=True):
    """Its name is its tag. Its fields stand in the order in which the planner should decide them."""

    about: ClassVar[str]  # with `plans`, for choosing the tool
    plans: ClassVar[Sequence[PlanExample]] = ()
    usage: ClassVar[str] = ""  # with `examples`, for giving its arguments
    examples: ClassVar[dict[str, str]] = {}  # dialogues, and the arguments for each in JSON
    gives: ClassVar[Sequence[Modality]] = ()  # none, if it gathers evidence
    takes: ClassVar[Sequence[Modality]] = ()  # what the files may be that an argument `media` numbers
    is_record: ClassVar[bool] = False  # its arguments tell all that is in the result, so no model need look at that
    varies: ClassVar[bool] = False  # another seed gives another result

    @classmethod
    def name(cls) -> str:
        return str(cls.__struct_config__.tag)

    @classmethod
    def is_offered(cls, options: Options) -> bool:
        return True

    @classmethod
    def stands_for(cls, context: Context) -> str:
        """The name of the tool that does the work."""
        return cls.name()

    @classmethod
    def has_arguments(cls, context: Context) -> bool:
        return bool(cls.__struct_fields__)

    @classmethod
    def needs_file(cls) -> bool:
        return "media" in cls.__struct_fields__[: len(cls.__struct_fields__) - len(cls.__struct_defaults__)]

    @classmethod
    def applies(cls, context: Context) -> bool:
        """False if the dialogue has nothing for it. Only a large planner is trusted to make a file for it first."""
        return not cls.needs_file() or not context.small_planner or bool(context.numbers(cls.takes))

    def sources(self, context: Context) -> Sequence[int]:
        """The numbers of the files that it works on."""
        media = getattr(self, "media", 0)
        return media if isinstance(media, list) else [media] if media or self.needs_file() else []

    def summary(self) -> str:
        """What it gives, such as "a picture of 3 red circles"."""
        raise NotImplementedError

    def details(self) -> str:
        """What else later answers should know of it."""
        return ""

    async def fault(self, context: Context) -> str:
        """What is wrong with the arguments, in words for the planner. The sources are known to be right."""
        return ""

    async def completed(self, context: Context) -> Self:
        """With the arguments that it can measure for itself."""
        return self

    async def run(self, context: Context) -> Made | None:
        """Makes a file, or else adds words to the reply or evidence to the context."""
        raise NotImplementedError

    async def check(self, context: Context, made: Made) -> Finding | None:
        """Looks at the content of a file that is known to open."""
        return None
