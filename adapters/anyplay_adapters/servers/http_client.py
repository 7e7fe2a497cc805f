"""An HTTP client of a model server, which tells the server's faults from the model's."""

import base64
import json
import re
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from email.utils import parsedate_to_datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any
from urllib.parse import urlsplit

from msgspec import Meta, Struct

from anyplay_adapters.protocol import Aborted, Busy, ModelError, Part, Unreachable
from anyplay_adapters.runtime.retrying import RETRY_SECONDS
from anyplay_sessions.wording import shorten

if TYPE_CHECKING:
    import httpx2

MODEL_FAILED = "model_failed"  # a field with which `anyplay serve` marks a 500 that is its model's own
_LOOPBACK = ("localhost", "127.0.0.1", "::1")
_MAX_BODY_BYTES = 700_000_000
_TIMEOUTS_A_REPLY = 10
_KEY_IN_PATH = re.compile(r"[^/]{16,}")
_REFUSED_REQUEST = (400, 413, 422)
_PASSING = (408, 409, 425, 429)
_REMEDIES = {
    401: "Give the model a table in config.toml, whose `api_key_env` names the variable that holds its key.",
    404: "Check the address and the model's name.",
}
# Gateways answer a wrong key or model name with 400, as they do a prompt that the model cannot take.
_WRONG_SETTING = re.compile(
    r"(?i)api[ _-]?key|(invalid|unknown|no such|not a valid)[ _]model\b"
    r"|\bmodel\W*(\S+\s+)?(is |was )?(not.found|does not exist)"
)


class ServerOptions(Struct, frozen=True):
    """The options that every server's model has."""

    timeout: Annotated[float, Meta(gt=0)] = 600
    retry_for: Annotated[float, Meta(ge=0)] = RETRY_SECONDS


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


class Server:
    """The client of one server's address. No message that it makes holds the key."""

    def __init__(self, url: str, timeout: float, key: str = "") -> None:
        self._url, self._timeout, self._key = url, timeout, key
        self._secrets = [secret for secret in (key, *_KEY_IN_PATH.findall(urlsplit(url).path)) if secret]
        self._has_answered = False
        self._asked_at = self._heard_at = 0.0

    @contextmanager
    def post(self, body: Any) -> Iterator["httpx2.Response"]:
        """A successful response, still to be read."""
        import httpx2

        address = urlsplit(self._url)
        headers = {"Authorization": f"Bearer {self._key}"} if self._key else {}
        timeout = httpx2.Timeout(self._timeout, connect=10)
        self._asked_at = self._heard_at = time.monotonic()
        try:
            with (
                httpx2.Client(timeout=timeout, trust_env=address.hostname not in _LOOPBACK) as client,
                client.stream("POST", self._url, json=body, headers=headers) as response,
            ):
                self._has_answered = True
                if not response.is_success:
                    raise self._refusal(response)
                yield response
        except (httpx2.ConnectError, httpx2.ConnectTimeout) as error:
            kind = Busy if self._has_answered else Unreachable  # one that did answer may be restarting
            origin = f"{address.scheme}://{address.netloc}"
            raise kind(f"Nothing answers at {origin} ({error}). Start the server, or correct the address.") from error
        except httpx2.TimeoutException as error:
            raise self._silence() from error
        except httpx2.HTTPError as error:
            cause = self.quote(str(error))
            raise Busy(f"The connection broke before the reply was whole ({cause}). Check the server's log.") from error

    def chunks(self, response: "httpx2.Response") -> Iterator[bytes]:
        """The body as it arrives. Only `note_output` holds off the time-out, so pings do not."""
        size = 0
        for chunk in response.iter_bytes():
            yield chunk
            size += len(chunk)
            if time.monotonic() - self._heard_at > self._timeout:
                raise self._silence()
            if size > _MAX_BODY_BYTES or time.monotonic() - self._asked_at > _TIMEOUTS_A_REPLY * self._timeout:
                raise ModelError("The reply does not end. Set the maximum tokens, or raise `timeout` in config.toml.")

    def note_output(self) -> None:
        self._heard_at = time.monotonic()

    def read(self, response: "httpx2.Response") -> str:
        body = bytearray()
        for chunk in self.chunks(response):
            body += chunk
            if chunk.strip():  # gateways keep a connection open with spaces
                self.note_output()
        return body.decode(errors="replace")

    def quote(self, text: str, length: int = 1000) -> str:
        """The server's words, cut short. Keys go first, since a cut could leave most of one."""
        for secret in self._secrets:
            text = text.replace(secret, "[key]")
        return shorten(text, length)

    def reported(self, error: Any) -> ModelError:
        """For an error that came inside a successful response."""
        message = f"The server reported an error: {self._complaint(error)}"
        code = error.get("code") if isinstance(error, dict) else None
        return _by_status(code, message) if isinstance(code, int) and code >= 400 else Aborted(message)

    def nonsense(self, text: str, protocol: str) -> ModelError:
        return Aborted(f"The server's answer is not {protocol}: “{self.quote(text, 120)}”. Check the address.")

    def _silence(self) -> ModelError:
        return Unreachable(
            f"The server was silent for {self._timeout:g} s. Check it, or raise `timeout` in config.toml."
        )

    def _refusal(self, response: "httpx2.Response") -> ModelError:
        status, answer = response.status_code, decoded(self.read(response))
        if isinstance(answer, list) and answer:  # Gemini wraps its error in a list
            answer = answer[0]
        fields = answer if isinstance(answer, dict) else {}
        complaint = self._complaint(fields.get("error") or fields.get("detail") or answer or "no reason given")
        message = f"The server answered HTTP {status}: {complaint} {_REMEDIES.get(status, '')}".strip()
        if fields.get(MODEL_FAILED):
            return ModelError(message)
        return _by_status(status, message, _seconds_until(response.headers.get("retry-after", "")))

    def _complaint(self, error: Any) -> str:
        message = error.get("message", error) if isinstance(error, dict) else error
        return self.quote(str(message)).rstrip(".") + "."


def decoded(text: str) -> Any:
    """The value of a JSON text, or else the text."""
    try:
        return json.loads(text)
    except ValueError:
        return text


def _by_status(status: int, message: str, retry_after: float = 0.0) -> ModelError:
    if status in _PASSING or status >= 500:
        return Busy(message, retry_after)
    if status in _REFUSED_REQUEST and not _WRONG_SETTING.search(message):
        return ModelError(message)
    return Unreachable(message)


def _seconds_until(retry_after: str) -> float:
    """The header holds seconds or a date."""
    if re.fullmatch(r"[0-9]{1,9}(\.[0-9]+)?", retry_after):
        return float(retry_after)
    with suppress(ValueError, OverflowError):
        return max(0.0, parsedate_to_datetime(retry_after).timestamp() - time.time())
    return 0.0
