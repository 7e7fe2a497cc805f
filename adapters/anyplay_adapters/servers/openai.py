"""`openai:BASE_URL#MODEL`, a client of OpenAI-compatible servers such as vLLM, vLLM-Omni, llama.cpp and Ollama."""

import math
import os
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

from anyplay_adapters.options import checked
from anyplay_adapters.protocol import Adapter, Card, Emit, ModelError, Notice, Request
from anyplay_adapters.servers import http_client, media_routes
from anyplay_adapters.servers.addresses import VIDEO, Address, key_for
from anyplay_adapters.servers.chat import Chat
from anyplay_adapters.servers.http_client import Server
from anyplay_adapters.servers.media_routes import MediaRoutes
from anyplay_adapters.servers.options import OpenAIOptions
from anyplay_adapters.servers.refusals import NoRoute

_EXAMPLE = "openai:http://127.0.0.1:8000/v1#MODEL"
_OURS = ("model", "messages", "prompt", "input")
_LOGPROBS = {"logprobs": True, "top_logprobs": 20}
_LEAST_ON_OPTIONS = 0.5
_MOST_IN_DOUBT = 0.02


class OpenAIAdapter(Adapter):
    """The adapter of a model behind an OpenAI-compatible server. Several threads may ask it at once."""

    target_form = "BASE_URL#MODEL"
    option_names = OpenAIOptions.__struct_fields__

    _must_be_told = False  # what to make, as vLLM-Omni must; known once it is loaded

    def describe(self) -> Card:
        address, options = Address.of(self.target), checked(self.options, OpenAIOptions)
        http_client.check_url(address.base, _EXAMPLE)
        if not address.model:
            raise ModelError(f"Name the server's model after a #, as in {_EXAMPLE}.")
        if options.api_key_env and not options.api_key_env.isidentifier():
            raise ModelError("`api_key_env` takes the name of an environment variable, not the key. Correct it.")
        if taken := next((name for name in _OURS if name in options.fields), None):
            raise ModelError(f"`fields` cannot set `{taken}`, which Anyplay fills in. Remove it from config.toml.")
        if not options.gives:
            raise ModelError("`gives` is empty. Name what the model makes, or remove the option.")
        unset = options.api_key_env and not os.environ.get(options.api_key_env)
        needs = ("its key in the environment variable that api_key_env names",) if unset else ()
        if gives := media_routes.GIVES.get(address.route):
            about = f"The route /{address.route} of an OpenAI-compatible server. It sees only the last prompt."
            takes = ("text", *(each for each in media_routes.TAKES[address.route] if each in options.takes))
            return Card(about, takes, (gives,), ("auto", gives), needs=needs, draws_in_context=False)
        return Card(
            "An OpenAI-compatible server. Which media its model reads or makes is up to the server.",
            takes=tuple(dict.fromkeys(("text", *options.takes))),
            gives=options.gives,
            modes=options.gives if self._must_be_told else ("auto", *options.gives),
            needs=needs,
            offers=("choose", "constrain"),
            unknown=[name for name in ("takes", "gives") if name not in self.options],
        )

    def load(self, emit: Emit) -> None:
        chat = self._chat  # so that importing the client is no part of a reply's time
        if Address.of(self.target).route not in media_routes.GIVES:
            chat.probe()
            self._must_be_told = chat.habits.omni is not None

    def generate(self, request: Request, emit: Emit) -> None:
        route, gives = Address.of(self.target).route, checked(self.options, OpenAIOptions).gives
        if request.mode == "auto" and len(gives) == 1:
            request = replace(request, mode=gives[0])
        if route in media_routes.GIVES:
            self._media.make(route, request, emit)
        elif request.mode == "video":
            self._media.make(VIDEO, request, emit)
        else:
            try:
                self._chat.complete(request, emit)
            except NoRoute:
                if request.mode not in media_routes.FOR_MODE:
                    raise
                self._media.make(media_routes.FOR_MODE[request.mode], request, emit)
                if request.mode == "audio":
                    emit(Notice("The server does not chat with this model, so the prompt was read out."))

    def constrain(self, request: Request, schema: dict[str, Any], emit: Emit) -> None:
        self._chat.complete(request, emit, schema)

    def choose(self, request: Request, options: Sequence[str], emit: Emit) -> list[float]:
        """From the likeliest first tokens. Raises unless they settle it, as they do for options of one token."""
        # Some servers scale the probabilities by the temperature.
        request = replace(request, max_tokens=1, temperature=1.0, top_p=None)
        tokens = self._chat.complete(request, emit, required=_LOGPROBS).first_tokens
        if not tokens:
            raise ModelError("The server gives no probabilities of tokens. Use another model for this role.")
        chances = [(token.strip().casefold(), math.exp(min(logprob, 0))) for token, logprob in tokens if token.strip()]
        names = [option.strip().casefold() for option in options]
        shares = [sum(chance for token, chance in chances if token == name) for name in names]
        begun = sum(chance for token, chance in chances if any(n != token and n.startswith(token) for n in names))
        if sum(shares) < _LEAST_ON_OPTIONS or begun > _MOST_IN_DOUBT:
            raise ModelError("The model's first token does not choose among the options. Use another for this role.")
        return [share / sum(shares) for share in shares]

    @cached_property
    def _server(self) -> Server:
        options, base = checked(self.options, OpenAIOptions), Address.of(self.target).base
        return Server(base, options.timeout, key_for(base, options.api_key_env))

    @cached_property
    def _chat(self) -> Chat:
        return Chat(self._server, Address.of(self.target).model, checked(self.options, OpenAIOptions))

    @cached_property
    def _media(self) -> MediaRoutes:
        return MediaRoutes(self._server, Address.of(self.target).model, checked(self.options, OpenAIOptions))
