"""The address of an OpenAI-compatible server: its parts, its key, and the models that are served there."""

import os
from dataclasses import dataclass

from anyplay_adapters.protocol import Unreachable
from anyplay_adapters.servers.http_client import Server, check_url, is_openai

CHAT = "chat/completions"
DRAW, EDIT, SPEAK, SOUND, VIDEO = "images/generations", "images/edits", "audio/speech", "audio/generate", "videos"
_ROUTES = (CHAT, DRAW, EDIT, SPEAK, SOUND, VIDEO)


@dataclass(frozen=True)
class Address:
    """The parts of `BASE_URL[/ROUTE]#MODEL`."""

    base: str
    route: str  # empty if none is named
    model: str

    @classmethod
    def of(cls, target: str) -> "Address":
        url, _, model = target.partition("#")
        url = url.rstrip("/")
        route = next((route for route in _ROUTES if url.endswith(f"/{route}") and url != f"http://{route}"), "")
        return cls(url.removesuffix(route).rstrip("/"), route, model)


def key_for(url: str, api_key_env: str) -> str:
    """The key in that variable. Only OpenAI's own address has a variable by default."""
    variable = api_key_env or ("OPENAI_API_KEY" if is_openai(url) else "")
    key = os.environ.get(variable, "").strip()
    if not (key.isascii() and key.isprintable()):
        raise Unreachable(f"{variable} holds characters that no key has. Set it again.")
    return key


def served_models(url: str, api_key_env: str = "", timeout: float = 10) -> list[str]:
    """The names of the models at an address such as http://127.0.0.1:8000/v1. It blocks, and raises `ModelError`."""
    base = Address.of(url).base
    check_url(base, "http://127.0.0.1:8000/v1")
    server = Server(base, timeout, key_for(base, api_key_env))
    answer = server.get("models")
    try:
        models = answer if isinstance(answer, list) else answer["data"] or []  # an empty Ollama says null
        return list(dict.fromkeys(str(model["id"]) for model in models))
    except (KeyError, TypeError) as error:
        raise server.nonsense(str(answer), "a list of models") from error
