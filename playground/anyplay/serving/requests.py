"""What an `/infer` request must look like."""

from typing import Annotated, Literal

import msgspec
from msgspec import Meta, Struct

from anyplay_sessions.dialogue import MAX_SEED
from anyplay_sessions.errors import BadInput


class TextItem(Struct, tag="text"):
    text: str


class ImageItem(Struct, tag="image"):
    image: str  # base64, or a data URL


class HistoryItem(Struct):
    role: Literal["system", "user", "assistant"]
    content: Annotated[list[TextItem | ImageItem], Meta(min_length=1)]


class Inference(Struct):
    history: Annotated[list[HistoryItem], Meta(min_length=1)]
    output_mode: Literal["text_only", "image_only"]
    temperature: Annotated[float, Meta(ge=0, le=5)] | None = None
    seed: Annotated[int, Meta(ge=0, le=MAX_SEED)] | None = None

    def __post_init__(self) -> None:
        if self.history[-1].role != "user":
            raise ValueError("The last message must be the user's")
        if any(entry.role == "system" for entry in self.history[1:]):
            raise ValueError("Only the first message may be a system message")
        if self.history[0].role == "system" and any(isinstance(item, ImageItem) for item in self.history[0].content):
            raise ValueError("A system message may hold only text")

    @property
    def modality(self) -> str:
        return self.output_mode.removesuffix("_only")


def parse(body: bytes) -> Inference:
    try:
        return msgspec.json.decode(body, type=Inference)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise BadInput(f"This is not an /infer request: {error}.") from error
