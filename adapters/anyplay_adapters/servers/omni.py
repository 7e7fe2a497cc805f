"""Recognises vLLM-Omni, which takes a whole dialogue without complaint and then joins its prompts into one."""

from enum import Enum
from typing import Any

from anyplay_adapters.protocol import ModelError
from anyplay_adapters.servers import histories
from anyplay_adapters.servers.histories import Changed, History
from anyplay_adapters.servers.http_client import Server
from anyplay_adapters.servers.refusals import NoServer, Refused

_PROBE_SECONDS = 5


class Omni(Enum):
    """How a vLLM-Omni server is set up."""

    DIFFUSION = "one diffusion stage"  # never reads a dialogue
    STAGES = "a language model first"  # reads one unless it is to draw


def probed(server: Server) -> Omni | None:
    """By its list of voices, which it has or declines in words of its own, whatever its model is."""
    try:
        answer = str(server.get("audio/voices", min(_PROBE_SECONDS, server.timeout)))
    except NoServer:
        raise
    except ModelError as error:
        answer = str(error)
    return _setup(server) if "uploaded_voices" in answer or "does not support Speech API" in answer else None


def seen_in_answer(server: Server, first: list[Any], sent: History) -> Omni | None:
    """By the first chunk of a completion, for a gateway may pass on nothing else."""
    try:
        (chunk,) = first
        if chunk.get("modality"):
            return Omni.STAGES
        contents = [choice["message"].get("content") for choice in chunk["choices"]]
        if any("stage_durations" in item for content in contents if isinstance(content, list) for item in content):
            return _setup(server)
        # A diffusion stage counts the words of the joined prompts, and calls them tokens.
        words = sum(len(part.text.split()) for each in sent if each.role == "user" for part in each.parts)
        return Omni.DIFFUSION if "metrics" in chunk and chunk["usage"]["prompt_tokens"] == words else None
    except (ValueError, KeyError, TypeError, AttributeError):
        return None


def seen_in_refusal(refusal: Refused) -> Omni | None:
    if refusal.mentions("by the current diffusion model"):
        return Omni.DIFFUSION
    return Omni.STAGES if refusal.mentions("Unsupported output modalities.*Supported modalities") else None


def _setup(server: Server) -> Omni | None:
    """Only a language model has a context length. In doubt, less is sent and the turn says so."""
    try:
        models = server.get("models", min(_PROBE_SECONDS, server.timeout))["data"]
        if any(str(model.get("owned_by")).startswith("sglang") for model in models):
            return None  # SGLang-Omni lists its voices in the same way
        return Omni.STAGES if any(model["max_model_len"] for model in models) else Omni.DIFFUSION
    except (ModelError, KeyError, TypeError, AttributeError):
        return Omni.DIFFUSION


def what_it_reads(setup: Omni, history: History, mode: str) -> Changed:
    if setup is Omni.STAGES and mode != "image":
        return history, []
    history, notices = histories.last_prompt(history, "vLLM-Omni reads no dialogue here", with_system=mode == "text")
    if setup is Omni.STAGES:
        most, reason = {"image": 1}, "vLLM-Omni draws from one picture and no other file"
    else:
        pictures = len(histories.media_of(history))
        most, reason = {"image": pictures, "audio": 1, "video": 1}, "vLLM-Omni reads one sound and one video"
    history, more = histories.first_files(history, most, reason)
    return history, notices + more
