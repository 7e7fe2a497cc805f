"""`openai:BASE_URL#MODEL`, a client of chat-completions servers such as vLLM, llama.cpp and Ollama."""

import json
import os
from collections.abc import Callable, Iterable, Iterator
from typing import Annotated, Any, Literal

from msgspec import Meta, Struct

from anyplay_adapters import servers
from anyplay_adapters.options import checked
from anyplay_adapters.protocol import (
    Adapter,
    Card,
    Details,
    Emit,
    Message,
    ModelError,
    Notice,
    Part,
    Progress,
    Request,
    Text,
)

_EXAMPLE = "openai:http://127.0.0.1:8000/v1#MODEL"
_PROTOCOL = "a chat completion"


class Options(Struct, frozen=True):
    api_key_env: str = "OPENAI_API_KEY"
    takes: tuple[Literal["text", "image", "audio"], ...] = ("text", "image", "audio")
    timeout: Annotated[float, Meta(gt=0)] = 600


class OpenAIAdapter(Adapter):
    target_form = "BASE_URL#MODEL"
    option_names = Options.__struct_fields__

    def describe(self) -> Card:
        base, _, model = self.target.partition("#")
        servers.check_url(base, _EXAMPLE)
        if not model:
            raise ModelError(f"Name the server's model after a #, as in {_EXAMPLE}.")
        options = checked(self.options, Options)
        unset = "api_key_env" in self.options and not os.environ.get(options.api_key_env)
        return Card(
            "An OpenAI-compatible server. Whether its model reads images or audio is up to the server.",
            takes=tuple(dict.fromkeys(("text", *options.takes))),
            needs=("its key in the environment variable that api_key_env names",) if unset else (),
            offers=("constrain",),
        )

    def generate(self, request: Request, emit: Emit) -> None:
        self._complete(request, {}, emit)

    def constrain(self, request: Request, schema: dict[str, Any], emit: Emit) -> None:
        form = {"type": "json_schema", "json_schema": {"name": "reply", "schema": schema}}
        self._complete(request, {"response_format": form}, emit)

    def _complete(self, request: Request, extra: dict[str, Any], emit: Emit) -> None:
        options = checked(self.options, Options)
        key = os.environ.get(options.api_key_env, "").strip()
        if not (key.isascii() and key.isprintable()):
            raise ModelError(f"{options.api_key_env} holds characters that no key has. Set it again.")
        base, _, model = self.target.partition("#")
        url = base.rstrip("/").removesuffix("/chat/completions") + "/chat/completions"
        emit(Details(given=servers.pretty(_body(request, model, servers.by_name) | extra)))
        emit(Progress("Waiting for the server"))
        headers = {"Authorization": f"Bearer {key}"} if key else {}
        try:
            body = _body(request, model, servers.encoded) | extra
            with servers.post(url, body, options.timeout, headers) as response:
                if "event-stream" in response.headers.get("content-type", ""):
                    _relay(_events(response.iter_bytes()), emit)
                else:
                    _relay([servers.read(response), "[DONE]"], emit)
        except ModelError as error:
            # Servers repeat a wrong key in their complaint, and the complaint is stored.
            raise ModelError(str(error).replace(key, "[key]") if key else str(error)) from None


def _body(request: Request, model: str, data: Callable[[Part], str]) -> dict[str, Any]:
    def item(part: Part) -> dict[str, Any]:
        if part.modality == "image":
            kind = "png" if part.path.endswith(".png") else "jpeg"
            return {"type": "image_url", "image_url": {"url": f"data:image/{kind};base64,{data(part)}"}}
        if part.modality == "audio":
            return {"type": "input_audio", "input_audio": {"data": data(part), "format": "wav"}}
        return {"type": "text", "text": part.text}

    def content(message: Message) -> Any:
        return [item(part) for part in message.parts] if any(part.path for part in message.parts) else message.text

    sampling = {"temperature": request.temperature, "top_p": request.top_p, "max_tokens": request.max_tokens}
    return {
        "model": model,
        "messages": [{"role": message.role, "content": content(message)} for message in request.history],
        "stream": True,
        "stream_options": {"include_usage": True},
        "seed": request.seed,
        **{name: value for name, value in sampling.items() if value is not None},
    }


def _events(chunks: Iterable[bytes]) -> Iterator[str]:
    """The data of server-sent events. Split as bytes, since U+2028 inside JSON ends no line."""
    pending = b""
    for chunk in chunks:
        *lines, pending = (pending + chunk).split(b"\n")
        yield from (line[5:].decode(errors="replace").strip() for line in lines if line.startswith(b"data:"))
    if pending.strip() == b"data: [DONE]":
        yield "[DONE]"


def _relay(events: Iterable[str], emit: Emit) -> None:
    finished = False
    for event in filter(None, events):
        if event == "[DONE]":
            return
        try:
            finished |= _relay_chunk(json.loads(event), emit)
        except (ValueError, KeyError, TypeError, AttributeError) as error:
            raise servers.nonsense(event, _PROTOCOL) from error
    if not finished:
        raise ModelError("The server closed the stream before the reply was whole. Check its log.")


def _relay_chunk(chunk: dict[str, Any], emit: Emit) -> bool:
    """Returns whether the reply has ended."""
    if chunk.get("error"):
        raise ModelError(f"The server reported an error: {servers.error_text(chunk['error'])}")
    if usage := chunk.get("usage"):
        cached = (usage.get("prompt_tokens_details") or {}).get("cached_tokens")
        emit(
            Details(
                prompt_tokens=usage.get("prompt_tokens"),
                cached_tokens=cached,
                new_tokens=usage.get("completion_tokens"),
            )
        )
    if not (chunk.get("choices") if usage else chunk["choices"]):
        return False
    choice = chunk["choices"][0]
    delta = choice.get("delta") or choice.get("message") or {}
    if reasoning := delta.get("reasoning_content") or delta.get("reasoning"):
        emit(Text(reasoning, reasoning=True))
    if text := delta.get("content") or delta.get("refusal"):
        emit(Text(text))
    ending = choice.get("finish_reason")
    if ending == "length":
        emit(Notice("The reply was cut off at the token limit. Raise the maximum tokens for more."))
    elif ending not in (None, "", "stop"):
        emit(Notice(f"The server ended the reply early: {ending}."))
    return bool(ending)
