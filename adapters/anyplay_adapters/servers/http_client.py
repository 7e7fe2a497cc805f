"""Requests to a model server through OpenAI's client, with limits on time and size, and with keys kept secret."""

import base64
import json
import re
import time
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any
from urllib.parse import urlsplit

from msgspec import Meta, Struct

from anyplay_adapters.protocol import Aborted, Busy, ModelError, Part, Unreachable
from anyplay_adapters.runtime.retrying import RETRY_SECONDS
from anyplay_adapters.servers import refusals
from anyplay_sessions.wording import shorten

if TYPE_CHECKING:
    import httpx2

MODEL_FAILED = "model_failed"  # a field with which `anyplay serve` marks a 500 that is its model's own
Files = Sequence[tuple[str, tuple[str | None, bytes, str | None]]]  # each field's name, file name, bytes and type

_LOOPBACK = ("localhost", "127.0.0.1", "::1")
_MAX_BODY_BYTES = 700_000_000
_TIMEOUTS_A_REPLY = 10
_KEY_IN_PATH = re.compile(r"[^/]{16,}")
_REMEDIES = {
    401: "Give the model a table in config.toml, whose `api_key_env` names the variable that holds its key.",
    404: "Check the address and the model's name.",
}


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


def decoded(text: str) -> Any:
    """The value of a JSON text, or else the text."""
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return text


def is_openai(url: str) -> bool:
    address = urlsplit(url)
    return (address.scheme, address.hostname) == ("https", "api.openai.com")


class Server:
    """The client of one address, which several threads may use at once. No message that it makes holds the key."""

    def __init__(self, url: str, timeout: float, key: str = "") -> None:
        import httpx2
        import openai

        self.url, self.timeout = url, timeout
        self._has_answered = False
        self._secrets = [secret for secret in (key, *_KEY_IN_PATH.findall(urlsplit(url).path)) if secret]
        # Unlike the library's own, this client follows no redirect and sends nothing local through a proxy.
        http = httpx2.Client(
            trust_env=urlsplit(url).hostname not in _LOOPBACK, limits=httpx2.Limits(max_keepalive_connections=0)
        )
        self._client = openai.OpenAI(base_url=url, api_key="unused", max_retries=0, http_client=http)
        # The library makes headers of OPENAI_* variables, and those are for OpenAI alone.
        withheld = () if is_openai(url) else self._client.default_headers
        self.headers: dict[str, Any] = {
            **dict.fromkeys(withheld, openai.omit),
            "Authorization": f"Bearer {key}" if key else openai.omit,
        }

    @contextmanager
    def send(
        self, method: str, path: str, body: Any = None, files: Files = (), timeout: float | None = None
    ) -> Iterator["Answer"]:
        """A successful answer, still to be read. `path` is below the server's address, or a whole URL."""
        import httpx2
        import openai

        timeout = timeout or self.timeout
        kind = {"Content-Type": "multipart/form-data" if files else "application/json"} if method == "POST" else {}
        options: openai.RequestOptions = {
            "headers": self.headers | kind,
            "timeout": httpx2.Timeout(timeout, connect=min(timeout, 10)),
        }
        try:
            response: httpx2.Response
            if method == "POST":
                response = self._client.post(
                    path, cast_to=httpx2.Response, body=body, files=files or None, options=options, stream=True
                )
            elif method == "GET":
                response = self._client.get(path, cast_to=httpx2.Response, options=options, stream=True)
            else:
                response = self._client.delete(path, cast_to=httpx2.Response, options=options)
            self._has_answered = True
            with closing(response):
                yield Answer(response, timeout)
        except openai.APIStatusError as error:
            self._has_answered = True
            raise self._refusal(error.response) from error
        except openai.APIConnectionError as error:
            raise self._broken(error.__cause__ or error, timeout) from error
        except httpx2.HTTPError as error:
            raise self._broken(error, timeout) from error

    def get(self, path: str, timeout: float | None = None) -> Any:
        """The JSON at that path, or else its text."""
        with self.send("GET", path, timeout=timeout) as answer:
            return decoded(answer.text())

    def quote(self, text: str, length: int = 1000) -> str:
        """The server's words, cut short. Keys go first, since a cut could leave most of one."""
        for secret in self._secrets:
            text = text.replace(secret, "[key]")
        return shorten(text, length)

    def reported(self, error: Any) -> ModelError:
        """For an error that came inside a successful answer."""
        message = f"The server reported an error: {self._complaint(error)}"
        code = error.get("code") if isinstance(error, dict) else None
        status = code if isinstance(code, int) and code >= 400 else 0
        return refusals.by_status(status, message, self.quote(str(error), 4000))

    def nonsense(self, text: str, protocol: str) -> ModelError:
        return Aborted(f"The server's answer is not {protocol}: “{self.quote(text, 120)}”. Check the address.")

    def _broken(self, error: BaseException, timeout: float) -> ModelError:
        import httpx2

        if isinstance(error, httpx2.ConnectError | httpx2.ConnectTimeout):
            kind = Busy if self._has_answered else refusals.NoServer  # one that did answer may be restarting
            address = urlsplit(self.url)
            origin = f"{address.scheme}://{address.netloc}"
            return kind(f"Nothing answers at {origin} ({error}). Start the server, or correct the address.")
        if isinstance(error, httpx2.TimeoutException):
            return _silence(timeout)
        cause = self.quote(str(error))
        return Busy(f"The connection broke before the reply was whole ({cause}). Check the server's log.")

    def _refusal(self, response: "httpx2.Response") -> ModelError:
        status, answer = response.status_code, decoded(response.text)
        if isinstance(answer, list) and answer:  # Gemini wraps its error in a list
            answer = answer[0]
        fields = answer if isinstance(answer, dict) else {}
        error = fields.get("error") or fields.get("detail") or answer or "no reason given"
        message = f"The server answered HTTP {status}: {self._complaint(error)} {_REMEDIES.get(status, '')}".strip()
        if fields.get(MODEL_FAILED):
            return ModelError(message)
        words = self.quote(str(_without_echo(error)), 4000)
        return refusals.by_status(status, message, words, response.headers.get("retry-after", ""))

    def _complaint(self, error: Any) -> str:
        message = error.get("message", error) if isinstance(error, dict) else _without_echo(error)
        return self.quote(str(message)).rstrip(".") + "."


class Answer:
    """The body of one successful response, which must keep coming and must end."""

    def __init__(self, response: "httpx2.Response", timeout: float) -> None:
        self._response, self._timeout = response, timeout
        self._began_at = self._heard_at = time.monotonic()
        self.content_type: str = response.headers.get("content-type", "")

    def chunks(self) -> Iterator[bytes]:
        """The body as it arrives. Only `note_output` holds off the time-out, so pings do not."""
        size = 0
        for chunk in self._response.iter_bytes():
            yield chunk
            size += len(chunk)
            if time.monotonic() - self._heard_at > self._timeout:
                raise _silence(self._timeout)
            if size > _MAX_BODY_BYTES or time.monotonic() - self._began_at > _TIMEOUTS_A_REPLY * self._timeout:
                raise ModelError("The reply does not end. Set the maximum tokens, or raise `timeout` in config.toml.")

    def note_output(self) -> None:
        self._heard_at = time.monotonic()

    def read(self) -> bytearray:
        body = bytearray()
        for chunk in self.chunks():
            body += chunk
            if chunk.strip():  # gateways keep a connection open with spaces
                self.note_output()
        return body

    def text(self) -> str:
        return self.read().decode(errors="replace")


def _silence(timeout: float) -> ModelError:
    return Unreachable(f"The server was silent for {timeout:g} s. Check it, or raise `timeout` in config.toml.")


def _without_echo(error: Any) -> Any:
    """FastAPI's list of faults repeats the request, whose words would be taken for the server's."""
    if isinstance(error, list) and all(isinstance(fault, dict) for fault in error):
        return [{name: value for name, value in fault.items() if name != "input"} for fault in error]
    return error
