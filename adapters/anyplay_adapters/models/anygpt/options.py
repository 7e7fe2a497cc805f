"""What config.toml can set for `anygpt`."""

from typing import Literal

from anyplay_adapters.models.native.modes import ChatOptions


class AnyGPTOptions(ChatOptions, frozen=True):
    template: Literal["chat", "base"] = "chat"
    voice: str = ""
