"""What config.toml can set for `nextgpt`."""

from typing import Annotated, Any, Literal

from msgspec import Meta

from anyplay_adapters.models.native.adapter import NativeOptions

_Heads = Annotated[int, Meta(gt=0)]


class NExTGPTOptions(NativeOptions, frozen=True):
    layout: Literal["demo", "training"] = "demo"
    arguments: dict[Literal["image", "audio", "video"], dict[str, Any]] = {}  # noqa: RUF012  (msgspec copies it)
    imagebind_heads: tuple[_Heads, _Heads] = (16, 12)  # for vision and audio: the one size that the file does not tell
