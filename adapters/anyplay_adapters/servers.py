"""What the clients of model servers share."""

import base64
import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit

from anyplay_adapters.protocol import ModelError, Part, Unreachable
from anyplay_sessions.wording import shorten

if TYPE_CHECKING:
    import httpx2

_LOOPBACK = ("localhost", "127.0.0.1", "::1")
_MAX_BODY_BYTES = 700_000_000


def check_url(url: str, example: str) -> None:
    try:
        parts = urlsplit(url)
        whole = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        whole = False
    # The model's name is stored and exported, so the messages do not repeat a URL that may hold a secret.
    if not whole:
        raise ModelError(f"The server's address must be a whole http or https URL, as in {example}.")
    if parts.username or parts.password or parts.query:
        raise ModelError(
            "A server's address is stored in the library, so it may hold no password and no query. "
            "Put a key in the environment instead."
        )


def encoded(part: Part) -> str:
    return base64.b64encode(Path(part.path).read_bytes()).decode()


def by_name(part: Part) -> str:
    """Stands for a file's bytes in the inspector's copy of a request."""
    return f"[base64 of {part.path}]"


def pretty(value: Any) -> str:
    return json.dumps(value, indent=2, ensure_ascii=False)


@contextmanager
def post(url: str, body: Any, timeout: float, headers: dict[str, str] | None = None) -> Iterator["httpx2.Response"]:
    """A successful response, still to be read."""
    import httpx2

    try:
        with (
            httpx2.Client(
                timeout=httpx2.Timeout(timeout, connect=10), trust_env=urlsplit(url).hostname not in _LOOPBACK
            ) as client,
            client.stream("POST", url, json=body, headers=headers) as response,
        ):
            if not response.is_success:
                remedy = _REMEDIES.get(response.status_code, "")
                raise ModelError(
                    f"The server answered HTTP {response.status_code}: {_complaint(read(response))} {remedy}".strip()
                )
            yield response
    except (httpx2.ConnectError, httpx2.ConnectTimeout) as error:
        raise Unreachable(f"Nothing answers at {url} ({error}). Start the server, or correct the address.") from error
    except httpx2.TimeoutException as error:
        raise ModelError(
            f"The server was silent for {timeout:g} s. Check it, or raise `timeout` in config.toml."
        ) from error
    except httpx2.HTTPError as error:
        raise ModelError(
            f"The connection broke before the reply was whole ({error}). Check the server's log."
        ) from error


_REMEDIES = {401: "Check the key in the environment.", 404: "Check the address and the model's name."}


def read(response: "httpx2.Response") -> str:
    body = bytearray()
    for chunk in response.iter_bytes():
        body += chunk
        if len(body) > _MAX_BODY_BYTES:
            raise ModelError("The server's answer does not end. Check that the address is that of a model server.")
    return body.decode(errors="replace")


def error_text(error: Any) -> str:
    message = error.get("message", error) if isinstance(error, dict) else error
    return shorten(str(message), 1000).rstrip(".") + "."


def _complaint(body: str) -> str:
    try:
        answer = json.loads(body)
        return error_text(answer.get("error") or answer.get("detail") or answer)
    except (ValueError, AttributeError):
        return error_text(body or "no reason given")


def nonsense(text: str, protocol: str) -> ModelError:
    return ModelError(f"The server's answer is not {protocol}: “{shorten(text, 120)}”. Check the address.")
