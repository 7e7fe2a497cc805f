"""Generates with a quantised chat model. For workers only."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property
from pathlib import Path
from typing import Any

import llguidance
import numpy as np

from anyplay_adapters.machine import checkpoint
from anyplay_adapters.models.hf.json_grammar import matcher_for
from anyplay_adapters.models.hf.options import DEFAULT_MAX_TOKENS, ChatModelOptions
from anyplay_adapters.models.hf.prompting import READING, EncodedPrompt, Prompter, first_tokens
from anyplay_adapters.models.hf.quantised.contexts import Context, Contexts
from anyplay_adapters.models.hf.quantised.draft import DraftModel
from anyplay_adapters.models.hf.quantised.loading import LoadedNetwork
from anyplay_adapters.models.hf.quantised.lookahead import Lookahead
from anyplay_adapters.models.hf.quantised.sampling import Sampler, softmax
from anyplay_adapters.models.hf.quantised.tokenizer import ChatTokenizer
from anyplay_adapters.models.hf.streaming import TextStream, report_cut_off
from anyplay_adapters.protocol import Details, Emit, Message, ModelError, Request, Step, Stopped, Text
from anyplay_sessions.reasoning import opener_at_end

_MOST_TOKENS = 16_384  # more would take a CPU many minutes, and gigabytes


class QuantisedModel:
    """A loaded quantised chat model, with its tokenizer and what it has read."""

    takes = ("text",)

    def __init__(self, folder: Path, options: ChatModelOptions, emit: Emit, draft: Path | None = None) -> None:
        """`draft` is the folder of a much smaller model, whose guesses make `generate` faster."""
        self._tokenizer = ChatTokenizer(folder, options.chat_template)
        self._prompter = Prompter(self._tokenizer, None, {})
        config, usual = checkpoint.read_json(folder / "config.json"), folder / "generation_config.json"
        self._usual = checkpoint.read_json(usual) if usual.exists() else {}
        endings: list[Any] = [self._usual.get("eos_token_id") or config["eos_token_id"], self._tokenizer.end or []]
        self._endings = [int(token) for token in np.hstack(endings)]
        self._limit = min(config["max_position_embeddings"], _MOST_TOKENS)
        with ThreadPoolExecutor(1) as beside:  # loading mostly keeps only one core busy
            drafting = beside.submit(DraftModel, draft, self._tokenizer) if draft else None
            self._network = LoadedNetwork(folder, emit)
        self._draft = drafting.result() if drafting else None
        self._contexts = Contexts(self._network.request, self._network.folder)

    def generate(self, request: Request, emit: Emit) -> None:
        emit(Step("Running on cpu in int8" + (", with a draft model" if self._draft else "")))
        wanted = request.max_tokens or DEFAULT_MAX_TOKENS
        prompt = self._prompter.fit(request.history, self._limit, min(wanted, self._limit // 4), emit)
        limit = min(wanted, self._limit - len(prompt.ids))
        context = self._contexts.start_of(prompt.ids, 0, lambda: emit(READING))
        emit(Details(given=prompt.text, prompt_tokens=len(prompt.ids), cached_tokens=len(context.ids)))
        if opener := opener_at_end(prompt.text):
            emit(Text(opener))
        stream, sampler = TextStream(self._tokenizer, emit), Sampler(request, self._usual)
        stream.put(np.array(prompt.ids))
        if request.temperature != 0:
            # Rounding depends on how tokens are grouped, and a seed must give the same reply when it is asked again.
            context.read(prompt.ids[len(context.ids) : -1], lambda: emit(READING))
        draft = self._draft.guesser(sampler) if self._draft else None
        lookahead = Lookahead(context, lambda: None if stream.ids else emit(READING), draft)
        while len(stream.ids) < limit and not (stream.ids and stream.ids[-1] in self._endings):
            ids = [*prompt.ids, *stream.ids]
            stream.put(np.array([sampler.drawn(lookahead.logits_after(ids), len(ids))]))
            if stream.stopped:
                raise Stopped
        stream.end()
        emit(Details(raw=self._tokenizer.decode(stream.ids), new_tokens=len(stream.ids)))
        if stream.ids[-1] not in self._endings:
            report_cut_off(limit, wanted, emit)

    def choose(self, request: Request, options: Sequence[str], emit: Emit) -> list[float]:
        firsts = first_tokens(options, self._tokenizer.encode)
        context, ids = self._begin(request, 1, emit)
        (logits,) = context.read(ids[len(context.ids) :], lambda: emit(READING))
        return list(softmax(np.array([np.logaddexp.reduce(logits[tokens]) for tokens in firsts])).tolist())

    def constrain(self, request: Request, schema: dict[str, Any], emit: Emit) -> None:
        matcher = matcher_for(self._vocabulary, schema)
        sampler, limit = Sampler(request, self._usual), request.max_tokens or 1024
        context, ids = self._begin(request, min(limit, self._limit // 4), emit)
        stream, lookahead = TextStream(self._tokenizer, emit), Lookahead(context, lambda: emit(READING))
        stream.put(np.array(ids))
        while not matcher.is_stopped() and len(stream.ids) < limit:
            # What the schema forces is read in one pass with the token before it, which is nearly free.
            if not (tokens := matcher.compute_ff_tokens()):
                logits = lookahead.logits_after([*ids, *stream.ids])
                allowed = np.frombuffer(matcher.compute_logit_bias(), np.uint8)[: len(logits)]
                tokens = [sampler.drawn(np.where(allowed, logits[: len(allowed)], -np.inf), len(stream.ids))]
            matcher.consume_tokens(tokens)
            stream.put(np.array(tokens))
        stream.end()
        if matcher.is_error():
            raise ModelError(f"The schema cannot be followed: {matcher.get_error()}")
        emit(Details(cut_off=not matcher.is_stopped()))

    @cached_property
    def _vocabulary(self) -> llguidance.LLTokenizer:
        return llguidance.LLTokenizer(self._tokenizer.path.read_text("utf-8"), eos_token=self._endings[0])

    def _begin(self, request: Request, room: int, emit: Emit) -> tuple[Context, list[int]]:
        """For a call in which all but the last message is fixed. Gives the prompt's tokens too."""
        prompt = self._prompter.fit(request.history, self._limit, room, emit)
        context = self._contexts.start_of(prompt.ids, self._fixed(request.history, prompt), lambda: emit(READING))
        return context, prompt.ids

    def _fixed(self, history: Sequence[Message], prompt: EncodedPrompt) -> int:
        start = prompt.text.rfind(history[-1].text)
        return max(len(self._tokenizer.encode(prompt.text[:start])) - 2, 0) if start > 0 else 0
