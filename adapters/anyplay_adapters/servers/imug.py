"""`imug:URL`, a client of IMUG-Bench's `/infer` protocol."""

import base64
import json
from collections.abc import Callable
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

from anyplay_adapters.options import checked
from anyplay_adapters.protocol import (
    Aborted,
    Adapter,
    Card,
    Details,
    Emit,
    ModelError,
    Notice,
    Output,
    Part,
    Progress,
    Request,
    Text,
)
from anyplay_adapters.servers import histories, http_client
from anyplay_adapters.servers.http_client import Server, ServerOptions
from anyplay_adapters.servers.refusals import Refused


class ImugAdapter(Adapter):
    """The adapter of a model behind an `/infer` server."""

    target_form = "URL"
    option_names = ServerOptions.__struct_fields__

    def describe(self) -> Card:
        checked(self.options, ServerOptions)
        http_client.check_url(self.target, "imug:http://127.0.0.1:8000/infer")
        both = ("text", "image")
        return Card("An IMUG-Bench model server, such as BAGEL or BLIP3-o.", takes=both, gives=both, modes=both)

    @cached_property
    def _server(self) -> Server:
        return Server(self.target, checked(self.options, ServerOptions).timeout)

    def load(self, emit: Emit) -> None:
        _ = self._server  # so that importing the client is no part of a reply's time

    def generate(self, request: Request, emit: Emit) -> None:
        if request.top_p is not None or request.max_tokens is not None:
            emit(Notice("The /infer protocol has no top-p and no maximum tokens, so the server used its own."))
        emit(Progress("Waiting for the server to draw" if request.mode == "image" else "Waiting for the server"))
        server, body = self._server, self._answer(request, emit)
        is_short = request.mode == "text" or len(body) < 2000
        emit(Details(raw=body if is_short else f"{body[:2000]}… ({len(body):,} characters)"))
        try:
            answer = json.loads(body)["response"]
            error, content = answer.get("error"), answer.get(request.mode)
        except (ValueError, KeyError, TypeError, AttributeError) as failure:
            raise server.nonsense(body, "an /infer response") from failure
        if error:  # BLIP3-o's server reports failures with HTTP 200
            reported = server.reported(error)
            raise Aborted(str(reported)) if isinstance(reported, Refused) else reported
        for notice in answer["notices"] if isinstance(answer.get("notices"), list) else ():  # from `anyplay serve`
            emit(Notice(str(notice)))
        if not content or not isinstance(content, str):
            raise ModelError(f"The server was asked for {request.mode} and sent none. Check its log.")
        if request.mode == "text":
            emit(Text(content))
            return
        path = Path(request.folder, "image.png")
        try:
            path.write_bytes(base64.b64decode(content.split(",", 1)[-1]))
        except ValueError as failure:
            raise server.nonsense(content, "a base64 image") from failure
        emit(Output("image", str(path)))

    def _answer(self, request: Request, emit: Emit) -> str:
        """The server's answer to as much of the history as it takes."""
        dropped = 0
        while True:
            history, notices = histories.without_oldest(request.history, dropped)
            sent = replace(request, history=history)
            emit(Details(given=http_client.pretty(_body(sent, http_client.by_name))))
            try:
                with self._server.send("POST", self.target, _body(sent, http_client.encoded)) as answer:
                    for notice in notices:
                        emit(Notice(notice, unseen=True))
                    return answer.text()
            except Refused as refusal:
                more = histories.oldest_to_drop(request.history, dropped, refusal, None)
                if not refusal.is_too_long or more == dropped:
                    raise refusal.verdict() or refusal from None
                dropped = more


def _body(request: Request, image: Callable[[Part], str]) -> dict[str, Any]:
    history = [
        {
            "role": message.role,
            "content": [
                {"type": "image", "image": image(part)}
                if part.modality == "image"
                else {"type": "text", "text": part.text}
                for part in message.parts
            ],
        }
        for message in request.history
    ]
    temperature = {} if request.temperature is None else {"temperature": request.temperature}
    return {"history": history, "output_mode": f"{request.mode}_only", "seed": request.seed, **temperature}
