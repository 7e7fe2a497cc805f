"""Turns a chat completion, streamed or whole, into events."""

import base64
import io
import wave
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from anyplay_adapters.protocol import (
    Aborted,
    Busy,
    Details,
    Emit,
    ModelError,
    Notice,
    Output,
    Request,
    Text,
    Unreachable,
)
from anyplay_adapters.servers.http_client import Answer, Server, decoded
from anyplay_adapters.speech import READ_OUT

DONE = "[DONE]"
_ORDINARY_ENDS = ("stop", "eos", "eos_token", "end_turn", "stop_sequence")
_BROKEN_ENDS = ("abort", "aborted", "error", "cancelled", "insufficient_system_resource")
_REASONING_FIELDS = ("reasoning_content", "reasoning", "thinking")
_MAX_CHARACTERS = 1_000_000
_PCM_RATE = 24_000  # of OpenAI's pcm16, which is mono


def chunks_of(server: Server, answer: Answer) -> Iterator[Any]:
    """The completion's chunks, and `DONE` if it has an end. An error among them is raised."""
    streamed = "event-stream" in answer.content_type
    for kind, text in _events(answer.chunks()) if streamed else [("data", answer.text()), ("data", DONE)]:
        chunk = decoded(text)
        fields = chunk if isinstance(chunk, dict) else {}
        if kind == "error" or fields.get("error") or fields.get("object") == "error":
            raise server.reported(fields.get("error") or chunk)
        yield chunk


def _events(chunks: Iterable[bytes]) -> Iterator[tuple[str, str]]:
    """The kind, "data" or "error", and the text of server-sent events.

    OpenAI's own reader skips llama.cpp's errors, and does not tell a stream that ended from one that broke off.
    """
    kind = "data"
    for line in _lines(chunks):
        field, _, value = (piece.strip() for piece in line.decode(errors="replace").partition(":"))
        if field in ("data", "error") and value:  # llama.cpp's errors have a field of their own
            yield (kind if field == "data" else field), value
        elif field == "event" or not line.strip():
            kind = "error" if value == "error" else "data"


def _lines(chunks: Iterable[bytes]) -> Iterator[bytes]:
    """Split as bytes, since U+2028 inside JSON ends no line."""
    pending: list[bytes] = []
    for chunk in chunks:
        *ends, rest = chunk.split(b"\n")
        for end in ends:
            yield b"".join([*pending, end])
            pending = []
        pending.append(rest)
    yield b"".join(pending)


class Relay:
    """Passes one completion on as events, and raises unless it came whole."""

    def __init__(self, server: Server, answer: Answer, request: Request, emit: Emit, *, pcm: bool = False) -> None:
        """With `pcm`, audio was asked for as bare samples."""
        self._server, self._answer, self._request, self._emit, self._pcm = server, answer, request, emit, pcm
        self._given: list[str] = []  # the modality of each output
        self._sounds: list[bytes] = []
        self._characters = self._new_tokens = 0
        self._began = self._ended = self._cut_off = False
        self.wrote = self.is_ollama = False
        self.prompt_tokens = 0
        self.first_tokens: list[tuple[str, float]] = []  # the likeliest, with their log-probabilities

    def run(self, chunks: Iterable[Any]) -> None:
        for chunk in chunks:
            if chunk == DONE:
                self._ended = True
                break
            try:
                self._chunk(chunk)
            except (ValueError, KeyError, TypeError, AttributeError) as error:
                raise self._server.nonsense(str(chunk), "a chat completion") from error
        if self._sounds:
            self._output("audio", _from_pcm(self._sounds) if self._pcm else _joined(self._sounds), "wav")
        if not self._ended:
            raise Busy("The server closed the stream before the reply was whole. Check its log.")
        if not self._began:
            raise Aborted("The server's answer has no choices, and so no reply. Check its log.")
        if self._cut_off:
            self._emit(Notice(self._why_cut_off()))
        if (mode := self._request.mode) in ("image", "audio") and mode not in self._given:
            self._emit(Notice(f"The server was asked for {mode} and sent none. Its model may be unable to make it."))

    def _why_cut_off(self) -> str:
        if self._request.max_tokens and not 0 < self._new_tokens < self._request.max_tokens:
            return "The reply was cut off at the token limit. Raise the maximum tokens for more."
        return "The reply was cut off by the server. Raise its context size, or the maximum tokens, for more."

    def _chunk(self, chunk: dict[str, Any]) -> None:
        self.is_ollama |= chunk.get("system_fingerprint") == "fp_ollama"
        if usage := chunk.get("usage"):
            cached = (usage.get("prompt_tokens_details") or {}).get("cached_tokens")
            counts = (usage.get("prompt_tokens"), cached, usage.get("completion_tokens"))
            read, cached, new = (None if each is None else int(each) for each in counts)
            self.prompt_tokens, self._new_tokens = read or self.prompt_tokens, new or self._new_tokens
            self._emit(Details(prompt_tokens=read, cached_tokens=cached, new_tokens=new))
        # Each modality may come as a choice of its own.
        for choice in chunk.get("choices") or ():
            self._began = True
            self._message(choice.get("delta") or choice.get("message") or {}, chunk.get("modality"))
            if (tokens := (choice.get("logprobs") or {}).get("content")) and not self.first_tokens:
                self.first_tokens = [(str(top["token"]), float(top["logprob"])) for top in tokens[0]["top_logprobs"]]
            if ending := choice.get("finish_reason") or (choice.get("error") and "error"):
                self._end(ending.lower(), choice)

    def _end(self, ending: str, choice: dict[str, Any]) -> None:
        if ending in _BROKEN_ENDS:
            raise self._server.reported(choice.get("error") or f"it ended the reply with “{ending}”")
        if ending == "length":
            self._emit(Details(cut_off=True))
            self._cut_off = True
        elif ending not in _ORDINARY_ENDS:
            self._emit(Notice(f"The server ended the reply early: {ending}."))
        self._ended = True

    def _message(self, message: dict[str, Any], modality: str | None) -> None:
        self._text(next(filter(None, map(message.get, _REASONING_FIELDS)), ""), reasoning=True)
        content, audio = message.get("content") or message.get("refusal"), message.get("audio") or {}
        if modality == "audio" and isinstance(content, str):
            content, audio = None, {"data": content}
        items: list[Any] = content if isinstance(content, list) else [{"text": content or audio.get("transcript")}]
        pictures = message.get("images") or ()
        # SGLang-Omni's segments are the whole reply in order, and the other fields only repeat them.
        if segments := message.get("segments") or ([message["segment"]] if message.get("segment") else ()):
            items, pictures = [_as_item(segment) for segment in segments if segment.get("data")], ()
        for item in (*items, *pictures):
            if "image_url" in item:
                self._image(item["image_url"]["url"])
            elif (kind := item.get("type")) in _REASONING_FIELDS:
                self._text(item.get(kind) or item.get("text"), reasoning=True)
            elif "text" in item:
                self._text(item["text"], reasoning=bool(item.get("thought")))
            else:
                self._emit(Notice(f"The server sent a part of the unknown type {kind}, which was left out."))
        if audio.get("data"):
            self._answer.note_output()
            self._sounds.append(base64.b64decode(audio["data"]))

    def _text(self, text: Any, *, reasoning: bool) -> None:
        if isinstance(text, list):  # Mistral's reasoning is itself a list of parts
            text = "".join(item.get("text", "") for item in text)
        if not text:
            return
        if not isinstance(text, str):
            raise self._server.nonsense(str(text), "text")
        self._answer.note_output()
        self.wrote |= not reasoning
        self._characters += len(text)
        if self._characters > _MAX_CHARACTERS:
            raise ModelError(f"The reply does not end within {_MAX_CHARACTERS:,} characters. Set the maximum tokens.")
        self._emit(Text(text, reasoning))

    def _image(self, url: str) -> None:
        self._answer.note_output()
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
        spoken = modality == "audio" and self.wrote
        self._emit(Output(modality, str(path), "speech", READ_OUT) if spoken else Output(modality, str(path)))


def _as_item(segment: dict[str, Any]) -> dict[str, Any]:
    kind, data = segment["kind"], segment["data"]
    if kind == "image":
        return {"image_url": data if isinstance(data, dict) else {"url": data}}
    return {"text": data} if kind == "text" else {"type": kind}


def _from_pcm(pieces: list[bytes]) -> bytes:
    if pieces[0].startswith(b"RIFF"):  # the server has ignored the format
        return _joined(pieces)
    with wave.open(whole := io.BytesIO(), "wb") as file:
        file.setparams((1, 2, _PCM_RATE, 0, "NONE", ""))
        file.writeframes(b"".join(pieces))
    return whole.getvalue()


def _joined(sounds: list[bytes]) -> bytes:
    """Each piece of streamed audio is a WAV file of its own."""
    if len(sounds) == 1:
        return sounds[0]
    try:
        pieces = [wave.Wave_read(io.BytesIO(sound)) for sound in sounds]
    except (wave.Error, EOFError) as error:
        raise Unreachable("The server streamed audio that is not in pieces of PCM WAV. Check its settings.") from error
    with wave.open(whole := io.BytesIO(), "wb") as file:
        file.setparams(pieces[0].getparams())
        for piece in pieces:
            file.writeframes(piece.readframes(piece.getnframes()))
    return whole.getvalue()
