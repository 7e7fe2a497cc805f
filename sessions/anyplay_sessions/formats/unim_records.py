"""The shape of a UniM record, and the parts behind its tags."""

import json
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from msgspec import Struct

from anyplay_sessions.formats.media_paths import take_named
from anyplay_sessions.parts import Code, Media, Modality, Part, Parts, Text
from anyplay_sessions.splitting import split_code
from anyplay_sessions.store.files import MediaFiles

FORMAT = "unim"
TAG_NAME = re.compile(r"(image|audio|video|document|code|threeD)(\d*)")
TAG = re.compile(r"<((?:image|audio|video|document|code|threeD)\d*)>")


class Message(Struct):
    """A record's input or output: text with tags, and what each tag stands for."""

    content: str
    modal: dict[str, Any] | None = None
    written_by: Any = None  # Anyplay's exports name the model whose reply became the reference
    text_only: Any = None  # they also tell a wish for text alone from no wish at all
    choice: Any = None  # and a multiple-choice answer from a reference in words


class UnimRecord(Struct):
    """A benchmark record, a response or a scorer's result."""

    id: str | int
    domain: str = ""
    subdomain: str = ""
    input: Message | None = None
    output: Message | None = None
    content: str | None = None  # of a coherence result, which has captions for media
    modal: dict[str, str] = {}
    missing_model_output: Any = None  # UniM's scorers put an empty response in the place of one that is lacking

    @property
    def identity(self) -> str:
        return json.dumps([FORMAT, str(self.id)])


class TaggedParts:
    """The parts behind a record's tags."""

    def __init__(self, files: MediaFiles, path: Path, record: UnimRecord) -> None:
        folder = path.parent.parent if path.parent.name == "responses" else path.parent
        fields = dict.fromkeys([record.domain, record.domain.replace("general_domain", "general_area")])
        places = [(path.parent, ""), (folder, "")]
        places += [(folder, f"{top}{field}/{record.subdomain}/") for top in ("", "data/") for field in fields]
        self.files: dict[str, str] = {}
        self._parts: dict[str, Part] = {}
        for message in filter(None, (record.input, record.output)):
            for tag, value in (message.modal or {}).items():
                if not TAG_NAME.fullmatch(tag) or not isinstance(value, str):
                    continue
                if _modality(tag) is Modality.CODE:
                    self._parts[tag] = _code(value)
                    continue
                self._parts[tag] = part = take_named(files, _modality(tag), value, *places)
                self.files |= {value: part.file} if part.file else {}

    def parts(self, content: str, uncited: Sequence[str] = ()) -> Parts:
        """Each tag is a part, also a repeated one or one with no entry, as UniM's structure scores count it."""
        pieces = TAG.split(content)
        parts = [self._part(piece) if index % 2 else Text(piece) for index, piece in enumerate(pieces) if piece]
        return (*parts, *(self._parts[tag] for tag in uncited if tag in self._parts and tag not in pieces[1::2]))

    def _part(self, tag: str) -> Part:
        return self._parts.get(tag) or Media(_modality(tag), "", tag, 0, missing="The record has no entry for it.")


def _modality(tag: str) -> Modality:
    return Modality(re.sub(r"\d", "", tag).replace("threeD", Modality.THREE_D))


def _code(value: str) -> Code:
    match split_code(value.strip()):
        case [Code(text, language)]:
            return Code(text, language)
        case _:
            return Code(value.strip("\n"))
