"""The parts that a message is made of. They are plain values, stored as JSON."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping
from enum import StrEnum
from typing import Annotated, Literal, assert_never

from msgspec import Meta, Struct
from msgspec.structs import replace

from anyplay_sessions.wording import clock, count, file_size, listed

# Parts also arrive from the clipboard, so a name must not be able to leave the media folder.
StoredName = Annotated[str, Meta(pattern=r"\A([0-9a-f]{64}\.[a-z0-9]{1,8})?\Z")]
AudioKind = Literal["", "speech", "music"]


class Modality(StrEnum):
    """A kind of content."""

    TEXT = "text"
    IMAGE = "image"
    AUDIO = "audio"
    VIDEO = "video"
    DOCUMENT = "document"
    CODE = "code"
    THREE_D = "3d"

    @property
    def label(self) -> str:
        return "3D" if self is Modality.THREE_D else self.value


class Value(Struct, frozen=True, omit_defaults=True):
    """An immutable record. Defaults are not stored, so changing one changes old libraries."""


class Text(Value, frozen=True, tag="text"):
    text: str


class Reasoning(Value, frozen=True, tag="reasoning"):
    """What a model thought before it answered. It is shown, but never scored."""

    text: str
    written: str = ""  # with its markers, where the model wrote it into the reply


class Code(Value, frozen=True, tag="code"):
    """Source code, from a fenced block or from a file."""

    text: str
    language: str = ""
    written: str = ""  # with its fence, where it was cut out of text
    name: str = ""
    file: StoredName = ""  # the original bytes of a source file
    made_by: str = ""


class Facts(Value, frozen=True):
    """The measurements of a media file. Width and height are those of the upright picture."""

    width: int = 0
    height: int = 0
    seconds: float = 0.0
    frame_rate: float = 0.0
    sample_rate: int = 0
    channels: int = 0
    pages: int = 0
    triangles: int = 0
    points: int = 0


class Media(Value, frozen=True, tag="media"):
    """An image, sound, video, document or 3D file that is stored in the library."""

    modality: Modality
    file: StoredName
    name: str
    size: int
    facts: Facts = Facts()
    kind: AudioKind = ""
    frames: tuple[StoredName, ...] = ()  # the pictures that a model gave in place of a video
    companions: tuple[tuple[str, StoredName], ...] = ()  # a mesh's materials and textures, by name
    made_by: str = ""  # the tool within a composite model
    state: str = ""  # opaque, and handed back only to the model that made the part
    missing: str = ""  # why an imported file could not be had; `file` is then empty

    @property
    def format(self) -> str:
        return self.file.rpartition(".")[2]


class Damaged(Value, frozen=True, tag="damaged"):
    """A model's file that could not be read. It counts as no output."""

    modality: Modality
    problem: str
    file: StoredName = ""


Part = Text | Reasoning | Code | Media | Damaged
Parts = tuple[Part, ...]


def modality_of(part: Part) -> Modality:
    match part:
        case Text() | Reasoning():
            return Modality.TEXT
        case Code():
            return Modality.CODE
        case Media() | Damaged():
            return part.modality
        case _:
            assert_never(part)


def output_counts(parts: Iterable[Part]) -> Counter[Modality]:
    """How many of each modality other than text there are."""
    return Counter(modality_of(part) for part in parts if isinstance(part, Code | Media))


def described_outputs(counts: Mapping[Modality, int]) -> str:
    """Such as "2 images and 1 sound"."""
    nouns = {Modality.AUDIO: "sound", Modality.CODE: "code block", Modality.THREE_D: "3D model"}
    return listed(count(number, nouns.get(kind, kind.value)) for kind, number in counts.items()) or "text only"


def anonymous(parts: Iterable[Part]) -> Parts:
    """Without the names of files and tools, which can tell who made them."""

    def stripped(part: Part) -> Part:
        if isinstance(part, Media):
            return replace(part, name=f"{part.modality}.{part.format}", made_by="")
        if isinstance(part, Damaged):
            return replace(part, problem="The file is damaged.")
        return replace(part, name="", made_by="") if isinstance(part, Code) else part

    return tuple(map(stripped, parts))


def images_in(parts: Iterable[Part]) -> list[Media]:
    return [part for part in parts if isinstance(part, Media) and part.modality is Modality.IMAGE]


def stored_names(parts: Iterable[Part]) -> list[str]:
    """Every file of the library that the parts use."""
    names = []
    for part in parts:
        if isinstance(part, Media):
            names += [*part.frames, *(name for _, name in part.companions)]
        if isinstance(part, Media | Code | Damaged):
            names.append(part.file)
    return list(filter(None, names))


def fenced(code: Code) -> str:
    longest = max((len(run) for run in re.findall("`+", code.text)), default=0)
    fence = "`" * max(3, longest + 1)
    body = code.text.rstrip("\n")
    return f"{fence}{code.language}\n{body}\n{fence}"


def as_written(part: Part) -> str:
    """The part as it stands in running text. Media, and reasoning sent apart, have no such form."""
    match part:
        case Text():
            return part.text
        case Reasoning():
            return part.written
        case Code():
            return part.written or f"\n{fenced(part)}\n"
        case Media() | Damaged():
            return ""
        case _:
            assert_never(part)


def text_of(parts: Iterable[Part]) -> str:
    """The running text as it was written, with any reasoning in it."""
    return "".join(map(as_written, parts))


def without_reasoning(parts: Iterable[Part]) -> Parts:
    return tuple(part for part in parts if not isinstance(part, Reasoning))


def is_bare(parts: Iterable[Part]) -> bool:
    """Whether a reply is only the letters of options, or a number. That has no style."""
    said = without_reasoning(tuple(parts))
    is_text = all(isinstance(part, Text) for part in said)
    return is_text and bool(re.fullmatch(r"[-+(*]*([A-G][A-G\s,.;)*]{0,20}|[\d.,]{1,20})", text_of(said).strip()))


def answer_of(parts: Iterable[Part]) -> str:
    """The text that is scored, judged and exported as a reply's answer."""
    return text_of(without_reasoning(parts))


def summary(media: Media) -> str:
    """The facts of a file in one line, such as ``PNG · 640 × 480 · 12 kB``."""
    if media.missing:
        return "missing"
    facts = media.facts
    pieces = [
        media.kind,
        media.format.upper(),
        f"{facts.width} × {facts.height}" if facts.width else "",
        (f"{facts.seconds:.1f} s" if facts.seconds < 60 else clock(facts.seconds)) if facts.seconds else "",
        f"{facts.sample_rate / 1000:g} kHz" if media.modality is Modality.AUDIO else "",
        count(facts.pages, "page") if facts.pages else "",
        count(facts.triangles, "triangle") if facts.triangles else "",
        count(facts.points, "point") if facts.points else "",
        file_size(media.size),
    ]
    return " · ".join(filter(None, pieces))
