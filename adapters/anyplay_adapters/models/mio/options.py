"""What config.toml can set for `mio`."""

from typing import Literal

from anyplay_adapters.models.native.modes import ChatOptions


class MIOOptions(ChatOptions, frozen=True):
    history_layers: Literal[1, 4] = 1
