"""What config.toml can set for `openai:`."""

from typing import Any, Literal

from anyplay_adapters.servers.http_client import ServerOptions

Modalities = tuple[Literal["text", "image", "audio", "video"], ...]
_ALL: Modalities = ("text", "image", "audio", "video")


class OpenAIOptions(ServerOptions, frozen=True):
    api_key_env: str = ""
    takes: Modalities = _ALL
    gives: Modalities = _ALL
    history: Literal["full", "last_image"] = "full"
    fields: dict[str, Any] = {}  # noqa: RUF012  (msgspec copies it)
    without: tuple[str, ...] = ()
