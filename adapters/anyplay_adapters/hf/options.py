"""What config.toml can set for an `hf:` model."""

from typing import Literal

from msgspec import Struct


class Options(Struct, frozen=True):
    revision: str = "main"
    device: str = "auto"
    dtype: Literal["auto", "float32", "float16", "bfloat16"] = "auto"
    split_images: bool | None = None  # None: as the model does on a GPU, and off on a CPU
    chat_template: str | None = None
    trust_remote_code: bool = False
