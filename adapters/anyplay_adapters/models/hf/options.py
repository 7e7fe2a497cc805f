"""What config.toml can set for a model that runs on this machine."""

from typing import Literal

from msgspec import Struct


class CheckpointOptions(Struct, frozen=True):
    revision: str = "main"
    device: str = "auto"


class ChatModelOptions(CheckpointOptions, frozen=True):
    dtype: Literal["auto", "float32", "float16", "bfloat16", "int8"] = "auto"
    split_images: bool | None = None  # None: as the model does on a GPU, and off on a CPU
    chat_template: str | None = None
    trust_remote_code: bool = False
