"""`openai:BASE_URL#MODEL`, a client of chat-completions servers such as vLLM, vLLM-Omni, llama.cpp and Ollama."""

import os
from collections.abc import Callable
from functools import cached_property
from typing import Any, Literal

from anyplay_adapters.options import checked
from anyplay_adapters.protocol import (
    Adapter,
    Card,
    Details,
    Emit,
    Message,
    ModelError,
    Part,
    Progress,
    Request,
)
from anyplay_adapters.servers import http_client
from anyplay_adapters.servers.addresses import CHAT, Address, key_for
from anyplay_adapters.servers.completions import DONE, Relay, events
from anyplay_adapters.servers.http_client import Server, ServerOptions
from anyplay_adapters.speech import without_read_out

_EXAMPLE = "openai:http://127.0.0.1:8000/v1#MODEL"
_Modalities = tuple[Literal["text", "image", "audio"], ...]


class OpenAIOptions(ServerOptions, frozen=True):
    api_key_env: str = ""
    takes: _Modalities = ("text", "image", "audio")
    gives: _Modalities = ("text", "image", "audio")


class OpenAIAdapter(Adapter):
    """The adapter of a model behind a chat-completions server."""

    target_form = "BASE_URL#MODEL"
    option_names = OpenAIOptions.__struct_fields__

    def describe(self) -> Card:
        base, _, model = self.target.partition("#")
        http_client.check_url(base, _EXAMPLE)
        if not model:
            raise ModelError(f"Name the server's model after a #, as in {_EXAMPLE}.")
        options = checked(self.options, OpenAIOptions)
        if options.api_key_env and not options.api_key_env.isidentifier():
            raise ModelError("`api_key_env` takes the name of an environment variable, not the key. Correct it.")
        unset = options.api_key_env and not os.environ.get(options.api_key_env)
        return Card(
            "An OpenAI-compatible server. Whether its model reads or makes images and audio is up to the server.",
            takes=tuple(dict.fromkeys(("text", *options.takes))),
            gives=options.gives,
            modes=("auto", *options.gives),
            needs=("its key in the environment variable that api_key_env names",) if unset else (),
            offers=("constrain",),
            unknown=[name for name in ("takes", "gives") if name not in self.options],
        )

    def generate(self, request: Request, emit: Emit) -> None:
        self._complete(request, {}, emit)

    def constrain(self, request: Request, schema: dict[str, Any], emit: Emit) -> None:
        form = {"type": "json_schema", "json_schema": {"name": "reply", "schema": schema}}
        self._complete(request, {"response_format": form}, emit)

    @cached_property
    def _server(self) -> Server:
        options, base = checked(self.options, OpenAIOptions), Address.of(self.target).base
        return Server(base, options.timeout, key_for(base, options.api_key_env))

    def _complete(self, request: Request, extra: dict[str, Any], emit: Emit) -> None:
        server, model = self._server, self.target.partition("#")[2]
        emit(Details(given=http_client.pretty(_body(request, model, http_client.by_name) | extra)))
        emit(Progress("Waiting for the server"))
        with server.send("POST", CHAT, _body(request, model, http_client.encoded) | extra) as answer:
            streamed = "event-stream" in answer.content_type
            pieces = events(answer.chunks()) if streamed else [("data", answer.text()), ("data", DONE)]
            Relay(server, answer, request, emit).run(pieces)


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
    streaming = {"stream": True, "stream_options": {"include_usage": True}}
    # Only a mode that needs `modalities` sends it, as some servers of text models refuse the field.
    by_mode: dict[str, dict[str, Any]] = {
        "image": {"modalities": ["image"], "extra_body": {"seed": request.seed}},
        "audio": {"modalities": ["text", "audio"], **streaming},
    }
    return {
        "model": model,
        "messages": [{"role": each.role, "content": content(each)} for each in without_read_out(request.history)],
        **by_mode.get(request.mode, streaming),
        "seed": request.seed,
        **{name: value for name, value in sampling.items() if value is not None},
    }
