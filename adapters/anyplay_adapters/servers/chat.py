"""Asks a chat-completions server, and asks again in another way for as long as its refusals point to one."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import replace
from itertools import chain, islice
from typing import Any

from anyplay_adapters.protocol import (
    Aborted,
    Details,
    Emit,
    Message,
    ModelError,
    Notice,
    Part,
    Progress,
    Request,
    Unreachable,
)
from anyplay_adapters.servers import cuts, histories, http_client, omni
from anyplay_adapters.servers.addresses import CHAT
from anyplay_adapters.servers.chat_requests import AUTO_MODALITIES, Draft, Habits
from anyplay_adapters.servers.completions import Relay, chunks_of
from anyplay_adapters.servers.fields import Fields
from anyplay_adapters.servers.histories import Frames, History
from anyplay_adapters.servers.http_client import Server
from anyplay_adapters.servers.options import OpenAIOptions
from anyplay_adapters.servers.refusals import Refused
from anyplay_adapters.speech import without_read_out

_GREETING = [Message("user", [Part("text", "Hello. Reply in JSON.")])]  # a JSON mode insists on that word


class Chat:
    """One model's chat route. Several threads may use it: each request learns by itself, and shares what worked."""

    def __init__(self, server: Server, model: str, options: OpenAIOptions) -> None:
        self._server, self._model = server, model
        self._counts = cuts.TokenCounts()
        self._is_probed = http_client.is_openai(server.url)
        self.habits = Habits(Fields(options))

    def probe(self) -> None:
        """Finds out whether the server is vLLM-Omni, unless that is done. Raises if nothing answers."""
        if not self._is_probed:
            self.habits = replace(self.habits, omni=omni.probed(self._server))
            self._is_probed = True

    def complete(
        self, request: Request, emit: Emit, schema: dict[str, Any] | None = None, required: dict[str, Any] | None = None
    ) -> Relay:
        """Passes the reply on as events. The `required` fields are never dropped."""
        emit(Progress("Waiting for the server"))
        self.probe()
        request = replace(request, history=without_read_out(request.history))
        known = habits = self.habits
        frames, dropped, overflowed = Frames(request.folder), 0, False
        while True:
            draft = habits.draft(request, schema, dropped, frames)
            emit(Details(given=http_client.pretty(self._body(draft, required, http_client.by_name))))
            try:
                with self._server.send("POST", CHAT, self._body(draft, required)) as answer:
                    chunks = chunks_of(self._server, answer)
                    first = list(islice(chunks, 1))  # a refusal may be the first event of a stream
                    if not habits.omni and (setup := omni.seen_in_answer(self._server, first, draft.history)):
                        habits = self.habits = replace(habits, omni=setup)
                        if habits.draft(request, schema, dropped, frames) != draft:
                            continue
                    if habits != known and not overflowed:  # what an overflow costs is not the next request's loss
                        self.habits = habits
                    relay = Relay(self._server, answer, request, emit, pcm=_asks_for_pcm(draft))
                    _run(relay, chain(first, chunks), draft, emit)
                break
            except Refused as refusal:
                overflowed |= refusal.is_too_long
                more = histories.oldest_to_drop(request.history, dropped, refusal, request.max_tokens)
                if refusal.is_too_long and more > dropped:
                    dropped = more
                else:
                    habits, dropped = habits.after(refusal, draft) or self._blame(refusal, habits, draft, required), 0
        self._tell_of_losses(relay, habits, draft, emit)
        return relay

    def _body(
        self, draft: Draft, required: dict[str, Any] | None, data: Callable[[Part], str] = http_client.encoded
    ) -> dict[str, Any]:
        return {"model": self._model, "messages": draft.messages(data), **draft.fields, **(required or {})}

    def _blame(self, refusal: Refused, habits: Habits, draft: Draft, required: dict[str, Any] | None) -> Habits:
        """Raises a refusal as the model's fault or the server's, unless it may help to stop offering pictures."""
        verdict, modalities = refusal.verdict(), draft.fields.get("modalities", ["text"])
        if refusal.media_limit() and not histories.media_of(draft.history):
            verdict = None  # it means the output
        habits.fields.blame_own(refusal, *(required or ()))
        if verdict and not isinstance(verdict, Aborted):
            raise verdict
        if modalities not in (["text"], AUTO_MODALITIES):  # a trial would cost a picture
            raise Aborted(str(refusal))
        try:  # if a greeting is refused as well, the fault does not lie in the dialogue
            with self._server.send("POST", CHAT, self._body(replace(draft, history=_GREETING), required)) as answer:
                next(chunks_of(self._server, answer), None)
        except Refused:
            if modalities == AUTO_MODALITIES and "modalities" not in habits.fields.options.fields:
                return replace(habits, fields=habits.fields.without("modalities", modalities))
            raise Unreachable(f"{refusal} It refuses a mere greeting too. Check its settings.") from refusal
        raise verdict or ModelError(str(refusal))

    def _tell_of_losses(self, relay: Relay, habits: Habits, draft: Draft, emit: Emit) -> None:
        def count(history: History) -> int:
            fields = draft.fields | {"max_tokens": 1}  # the others stay, as some change the template
            body = self._body(replace(draft, history=history, fields=fields), None)
            with suppress(Refused), self._server.send("POST", CHAT, body) as answer:
                trial = Relay(self._server, answer, Request(history, "text", 0, ""), lambda _: None)
                trial.run(chunks_of(self._server, answer))
                return trial.prompt_tokens
            return 0

        if habits.omni is omni.Omni.DIFFUSION:  # which counts words, not tokens
            if draft.fields.get("modalities") == ["text"] and not relay.wrote:
                emit(Notice('The server was asked for text and sent none. If it only draws, set `gives = ["image"]`.'))
        elif read := relay.prompt_tokens:
            notice = self._counts.cut_notice(draft.history, read)
            if relay.is_ollama:
                notice = cuts.ollama_cut_notice(self._server, self._model, draft.history, read, count) or notice
            if notice:
                emit(Notice(notice, unseen=True))


def _asks_for_pcm(draft: Draft) -> bool:
    audio = draft.fields.get("audio")
    return isinstance(audio, dict) and audio.get("format") == "pcm16"


def _run(relay: Relay, chunks: Iterable[Any], draft: Draft, emit: Emit) -> None:
    for notice in draft.notices:
        emit(notice)
    try:
        relay.run(chunks)
    except Refused as refusal:  # too late to ask in another way, as the reply has begun
        raise (ModelError if refusal.is_models_own else Aborted)(str(refusal)) from refusal
