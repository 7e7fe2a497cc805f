"""Plays the ways of particular servers, and asks an adapter without a worker."""

import base64
import json
from dataclasses import dataclass, field
from pathlib import Path

from anyplay_adapters.protocol import Message, Notice, Output, Part, Request, Text


def dialogue(*contents, system=""):
    """Messages of the user and the assistant in turn. Each is a text, a file, or a tuple of those."""

    def part(piece):
        if isinstance(piece, str):
            return Part("text", piece)
        return Part({".wav": "audio", ".mp4": "video"}.get(piece.suffix, "image"), path=str(piece))

    messages = [
        Message(("user", "assistant")[n % 2], [part(piece) for piece in (each if isinstance(each, tuple) else (each,))])
        for n, each in enumerate(contents)
    ]
    return [Message("system", [part(system)]), *messages] if system else messages


@dataclass
class Heard:
    """The events of one reply."""

    events: list = field(default_factory=list)

    @property
    def text(self):
        return "".join(event.text for event in self.events if isinstance(event, Text))

    @property
    def notices(self):
        return " ".join(event.text for event in self.events if isinstance(event, Notice))

    @property
    def files(self):
        return [Path(event.path).read_bytes() for event in self.events if isinstance(event, Output)]


def ask(adapter, folder, history, mode="text", schema=None, **sampling):
    heard, request = Heard(), Request(history, mode, 7, str(folder), **sampling)
    if schema:
        adapter.constrain(request, schema, heard.events.append)
    else:
        adapter.generate(request, heard.events.append)
    return heard


def in_base64(data):
    return base64.b64encode(data).decode()


def picture_item(data, **fields):
    return {"type": "image_url", "image_url": {"url": f"data:image/png;base64,{in_base64(data)}"}, **fields}


def say(request, content="B", **fields):
    request.send({"choices": [{"message": {"content": content}, "finish_reason": "stop"}], **fields})


def refuse(request, words, status=400, **fields):
    request.send({"error": {"message": words, **fields}}, status)


def send_events(request, *chunks):
    events = [*map(json.dumps, chunks), "[DONE]"]
    request.send("".join(f"data: {event}\n\n" for event in events).encode(), kind="text/event-stream")


def items_of(message):
    content = message["content"]
    return [{"type": "text", "text": content}] if isinstance(content, str) else content


def words_in(messages):
    return sum(len(item.get("text", "").split()) for message in messages for item in items_of(message))


def play_vllm_omni(server, drawing, *, stages, gateway=False):
    """As version 0.30 does. Each request gets the `prompt` and the `pictures` that the model would be given.

    With `stages`, a language model comes before the diffusion stage. A `gateway` passes on only completions.
    """

    def answer(request):
        if request.command == "GET":
            return request.send({}, 404)
        body = request.body
        if "seed" in body and "seed" in body.get("extra_body", ()):
            return refuse(request, 'Diffusion request parameters were provided more than once: "seed".')
        items = [item for message in body["messages"] if message["role"] == "user" for item in items_of(message)]
        request.prompt = " ".join(item["text"] for item in items if item["type"] == "text").strip()
        urls = [item["image_url"]["url"] for item in items if item["type"] == "image_url"]
        request.pictures = [base64.b64decode(url.partition(",")[2]) for url in urls][: 1 if stages else None]
        asked = body.get("modalities") or (["text", "image"] if stages else ["image"])
        draws = "image" in asked if stages else "text" not in asked
        content = [picture_item(drawing, stage_durations={}, peak_memory_mb=0)] if draws else "Red"
        if stages and body.get("stream"):
            choice = {"delta": {"content": content}, "finish_reason": "stop"}
            return send_events(request, {"choices": [choice], "modality": "image" if draws else "text"})
        return say(request, content, usage={"prompt_tokens": len(request.prompt.split())}, metrics=None)

    server.answer = answer
    if not gateway:
        server.pages = {
            "/v1/audio/voices": ({"error": {"message": "The model does not support Speech API"}}, 404),
            "/v1/models": ({"data": [{"id": "m", "owned_by": "vllm", "max_model_len": 32768 if stages else None}]},),
        }
