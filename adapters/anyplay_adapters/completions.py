"""Turns a chat completion, streamed or whole, into events. Images and audio are read as vLLM-Omni sends them."""

import base64
import io
import json
import wave
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from anyplay_adapters import servers
from anyplay_adapters.protocol import Details, Emit, ModelError, Notice, Output, Request, Text
from anyplay_adapters.speech import READ_OUT


def events(chunks: Iterable[bytes]) -> Iterator[str]:
    """The data of server-sent events. Split as bytes, since U+2028 inside JSON ends no line."""
    pending = b""
    for chunk in chunks:
        *lines, pending = (pending + chunk).split(b"\n")
        yield from (line[5:].decode(errors="replace").strip() for line in lines if line.startswith(b"data:"))
    if pending.strip() == b"data: [DONE]":
        yield "[DONE]"


class Relay:
    def __init__(self, request: Request, emit: Emit) -> None:
        self._request, self._emit = request, emit
        self._given: list[str] = []  # the modality of each output
        self._sounds: list[bytes] = []
        self._wrote = self._ended = False

    def run(self, events: Iterable[str]) -> None:
        for event in filter(None, events):
            if event == "[DONE]":
                self._ended = True
                break
            try:
                self._chunk(json.loads(event))
            except (ValueError, KeyError, TypeError, AttributeError) as error:
                raise servers.nonsense(event, "a chat completion") from error
        if self._sounds:
            self._output("audio", _joined(self._sounds), "wav")
        if not self._ended:
            raise ModelError("The server closed the stream before the reply was whole. Check its log.")
        if (mode := self._request.mode) in ("image", "audio") and mode not in self._given:
            self._emit(Notice(f"The server was asked for {mode} and sent none. Its model may be unable to make it."))

    def _chunk(self, chunk: dict[str, Any]) -> None:
        if chunk.get("error"):
            raise ModelError(f"The server reported an error: {servers.error_text(chunk['error'])}")
        if usage := chunk.get("usage"):
            cached = (usage.get("prompt_tokens_details") or {}).get("cached_tokens")
            self._emit(Details(None, None, usage.get("prompt_tokens"), cached, usage.get("completion_tokens")))
        # Each modality may come as a choice of its own.
        for choice in (chunk.get("choices") if usage else chunk["choices"]) or ():
            self._message(choice.get("delta") or choice.get("message") or {}, chunk.get("modality"))
            ending = choice.get("finish_reason")
            if ending == "length":
                self._emit(Notice("The reply was cut off at the token limit. Raise the maximum tokens for more."))
            elif ending not in (None, "", "stop"):
                self._emit(Notice(f"The server ended the reply early: {ending}."))
            self._ended |= bool(ending)

    def _message(self, message: dict[str, Any], modality: str | None) -> None:
        if reasoning := message.get("reasoning_content") or message.get("reasoning"):
            self._emit(Text(reasoning, reasoning=True))
        content, audio = message.get("content") or message.get("refusal"), message.get("audio") or {}
        if modality == "audio" and isinstance(content, str):
            content, audio = None, {"data": content}
        items: list[Any] = content if isinstance(content, list) else [{"text": content or audio.get("transcript")}]
        for item in items:
            if "image_url" in item:
                self._image(item["image_url"]["url"])
            elif item.get("text"):
                self._wrote = True
                self._emit(Text(item["text"]))
            elif "text" not in item:
                self._emit(
                    Notice(f"The server sent a part of the unknown type {item.get('type')}, which was left out.")
                )
        if audio.get("data"):
            self._sounds.append(base64.b64decode(audio["data"]))

    def _image(self, url: str) -> None:
        if url.startswith("data:"):
            self._output("image", base64.b64decode(url.partition(",")[2]), "png")
        else:  # a model's words never decide what gets opened
            self._emit(Notice("The server gave an image by its address, which was not followed."))

    def _output(self, modality: str, data: bytes, suffix: str) -> None:
        if self._request.mode == "text":
            self._emit(Notice(f"The server also sent {modality}, which the mode text leaves out."))
            return
        self._given.append(modality)
        (path := Path(self._request.folder, f"{modality}-{len(self._given)}.{suffix}")).write_bytes(data)
        spoken = modality == "audio" and self._wrote
        self._emit(Output(modality, str(path), "speech", READ_OUT) if spoken else Output(modality, str(path)))


def _joined(sounds: list[bytes]) -> bytes:
    """Each piece of streamed audio is a WAV file of its own."""
    if len(sounds) == 1:
        return sounds[0]
    try:
        pieces = [wave.Wave_read(io.BytesIO(sound)) for sound in sounds]
    except (wave.Error, EOFError) as error:
        raise ModelError("The server streamed audio that is not in pieces of PCM WAV. Check its settings.") from error
    with wave.open(whole := io.BytesIO(), "wb") as file:
        file.setparams(pieces[0].getparams())
        for piece in pieces:
            file.writeframes(piece.readframes(piece.getnframes()))
    return whole.getvalue()
