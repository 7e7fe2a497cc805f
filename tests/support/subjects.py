"""A small stand-in for each adapter's model, for the contract suite. A new adapter needs one line in `SUBJECTS`."""

import base64
import json
from collections.abc import Callable
from dataclasses import dataclass

from support import samples, tiny_native, tiny_nextgpt, tiny_pipelines, tiny_unified
from support.planners import ANSWER, drawing, next_in, script, things
from support.servers import chatting

SERVER_CONTEXT = 3000  # characters of text


@dataclass(frozen=True)
class Subject:
    table: Callable  # from a folder and a server, its table for config.toml
    streams: bool = True  # its text comes in pieces
    samples: bool = True  # another seed gives another reply
    stays_loaded: bool = True  # after Stop
    overflow: str = "drops"  # a long dialogue: it "drops" old turns, "cuts" the prompt, or "fits"
    needs_sound: bool = False
    modes: tuple[str, ...] = ()  # those to try, where not all


def _model_server(folder, server):
    """Speaks both protocols. Its words follow from the seed, and it refuses a long dialogue as real ones do."""
    files = samples.image(folder / "made.png"), samples.audio(folder / "made.wav")
    picture, speech = (base64.b64encode(path.read_bytes()).decode() for path in files)
    clip = samples.video(folder / "made.mp4").read_bytes()

    def answer(request):
        if "/videos" in request.path:
            return request.send(clip if request.path.endswith("/content") else {"id": "v", "status": "completed"})
        body = request.body
        contents = [message["content"] for message in body.get("history") or body["messages"]]
        texts = [item.get("text", "") if isinstance(item, dict) else item for each in contents for item in each]
        if len("".join(texts)) > SERVER_CONTEXT:
            return request.send({"detail": "The maximum context length is exceeded. Shorten the messages"}, 400)
        if "history" in body:
            return request.send({"response": {"text": f"Seed {body['seed']}", "image": picture}})
        drawn = [{"type": "image_url", "image_url": {"url": f"data:image/png;base64,{picture}"}}]
        media = {"image": {"content": drawn}, "audio": {"audio": {"data": speech}}, "text": {}}
        asked = {("image",): "image", ("text", "audio"): "audio"}.get(tuple(body.get("modalities", ())), "text")
        deltas = [{"content": "Seed "}, {"content": str(body["seed"])}, media[asked]]
        events = [*(json.dumps({"choices": [{"delta": delta}]}) for delta in deltas), "[DONE]"]
        return request.send("".join(f"data: {event}\n\n" for event in events).encode(), kind="text/event-stream")

    server.answer = answer
    return server.url


def _unima(folder, server):
    def reply(system, asked):
        step = drawing(things(1, "red", "circle")) if "must be: text" not in asked else ANSWER
        return next_in(script(step) | {"ANSWER": ["They are round."]}, system)

    server.answer = chatting(reply)
    url = f"openai:{server.url}/v1#m"
    return {"model": "unima", "profile": "cpu", "planner": url, "vision": url, "image": "none", "verification": False}


def _diffusers(folder, server):
    return {"model": tiny_pipelines.saved(tiny_pipelines.image, folder), "arguments": {"num_inference_steps": 2}}


SUBJECTS = {
    "hf": Subject(lambda folder, server: {"model": tiny_unified.text_model(folder)}),
    "janus": Subject(lambda folder, server: {"model": tiny_unified.janus(folder)}),
    "qwen-omni": Subject(lambda folder, server: {"model": tiny_unified.qwen_omni(folder)}),
    "nextgpt": Subject(lambda folder, server: tiny_nextgpt.nextgpt(folder)),
    "anygpt": Subject(lambda folder, server: tiny_native.anygpt(folder)),
    "mio": Subject(lambda folder, server: tiny_native.mio(folder)),
    "diffusers": Subject(_diffusers, overflow="cuts"),
    "whisper": Subject(
        lambda *_: {"model": "whisper:openai/whisper-base"}, False, samples=False, overflow="fits", needs_sound=True
    ),
    "piper": Subject(
        lambda *_: {"model": "piper:en_US-ljspeech-medium"}, samples=False, stays_loaded=False, overflow="fits"
    ),
    "openai": Subject(lambda *place: {"model": f"openai:{_model_server(*place)}/v1#m"}),
    "imug": Subject(lambda *place: {"model": f"imug:{_model_server(*place)}/infer"}, False),
    "unima": Subject(_unima, False, samples=False, overflow="fits", modes=("text", "image")),
}
