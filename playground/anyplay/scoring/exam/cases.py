"""The exam's cases, whose right answers are known. They are read from the files in `known/`."""

import tomllib
from functools import cache
from importlib.resources import files

import msgspec
from msgspec import Struct

from anyplay_sessions.dialogue import digest

GOOD = "good"  # as a reply's kind
BADLY_WRITTEN = ("garbled", "repeating")  # the other spoiled replies are fluent, but incoherent


class Statement(Struct, array_like=True):
    kind: str
    true: bool
    text: str


class DynamicQuestion(Struct, array_like=True):
    text: str  # with its options
    answer: str


class Picture(Struct):
    """A picture to draw, with what is asked about it."""

    sort: str
    recipe: str
    statements: list[Statement]
    questions: list[DynamicQuestion] = msgspec.field(default_factory=list)
    earlier: str = ""  # the recipe of the picture that it is an edit of


class TrickyAnswer(Struct, array_like=True):
    kind: str
    acceptable: bool
    question: str
    reference: str
    response: str


class SampleReply(Struct, array_like=True):
    kind: str
    question: str
    text: str
    recipe: str = ""


class KnownCases(Struct):
    pictures: list[Picture]
    answers: list[TrickyAnswer]
    replies: list[SampleReply]


@cache
def known_cases() -> KnownCases:
    tables: dict[str, object] = {}
    for name in KnownCases.__struct_fields__:
        tables |= tomllib.loads((files("anyplay.scoring.exam") / "known" / f"{name}.toml").read_text("utf-8"))
    return msgspec.convert(tables, KnownCases)


@cache
def edition() -> str:
    """An id that changes with the cases, so that a result on other cases is not taken for one on these."""
    return digest(known_cases())
