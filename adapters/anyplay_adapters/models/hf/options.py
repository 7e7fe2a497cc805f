"""What config.toml can set for a model that runs on this machine."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

DEFAULT_MAX_TOKENS = 512
THINKING_MAX_TOKENS = 8192  # for a model whose template has a place for reasoning


class CheckpointOptions(Struct, frozen=True):
    revision: str = "main"
    device: str = "auto"


class ChatModelOptions(CheckpointOptions, frozen=True):
    dtype: Literal["auto", "float32", "float16", "bfloat16", "int8"] = "auto"
    split_images: bool | None = None  # None: as the model does on a GPU, and off on a CPU
    max_pixels: Annotated[int, Meta(ge=1024)] | None = None  # of a picture; None: a limit only where sizes are free
    max_frames: Annotated[int, Meta(ge=2, le=768, multiple_of=2)] = 32
    chat_template: str | None = None
    trust_remote_code: bool = False
