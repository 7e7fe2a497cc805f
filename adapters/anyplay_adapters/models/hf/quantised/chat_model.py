"""Generates with a quantised chat model. For workers only."""

import hashlib
import mmap
import os
import shutil
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import filelock
import llguidance
import numpy as np
import openvino as ov
import platformdirs

from anyplay_adapters.machine import checkpoint
from anyplay_adapters.models.hf.json_grammar import matcher_for
from anyplay_adapters.models.hf.options import DEFAULT_MAX_TOKENS, ChatModelOptions
from anyplay_adapters.models.hf.prompting import READING, EncodedPrompt, Prompter, first_tokens
from anyplay_adapters.models.hf.quantised.contexts import Context, Contexts
from anyplay_adapters.models.hf.quantised.lookahead import Lookahead
from anyplay_adapters.models.hf.quantised.tokenizer import ChatTokenizer
from anyplay_adapters.models.hf.streaming import TextStream, report_cut_off
from anyplay_adapters.protocol import Details, Emit, Message, ModelError, Progress, Request, Step, Stopped, Text
from anyplay_sessions.reasoning import opener_at_end

_CONVERTING = "Converting to 8 bits, this once"
_LAYOUT = 2  # of converted networks; raise it when network.py changes
_MOST_TOKENS = 16_384  # more would take a CPU many minutes, and gigabytes
_SETTINGS = {
    "INFERENCE_PRECISION_HINT": "f32",  # so that CPUs with and without bfloat16 agree
    "DYNAMIC_QUANTIZATION_GROUP_SIZE": 128,
    "ENABLE_CPU_PINNING": False,
}


def _converted(folder: Path, emit: Emit) -> Path:
    """The folder in the user's cache that holds the network, which is made the first time."""
    stamps = [(path.resolve(), path.stat().st_mtime) for path in checkpoint.weight_files(folder)]
    identity = f"{_LAYOUT} {stamps} {checkpoint.read_json(folder / 'config.json')}"
    cache = platformdirs.user_cache_path("anyplay", appauthor=False, ensure_exists=True)
    target = cache / "quantised" / hashlib.sha256(identity.encode()).hexdigest()[:32]
    with filelock.FileLock(target.with_suffix(".lock")):
        if not target.exists():
            from anyplay_adapters.models.hf.quantised.network import write_network

            (partial := target.with_suffix(".partial")).mkdir(exist_ok=True)
            try:
                write_network(folder, partial / "network.xml", lambda done: emit(Progress(_CONVERTING, done)))
                partial.rename(target)
            finally:
                shutil.rmtree(partial, ignore_errors=True)
    return target


class QuantisedModel:
    """A loaded quantised chat model, with its tokenizer and what it has read."""

    takes = ("text",)

    def __init__(self, folder: Path, options: ChatModelOptions, emit: Emit) -> None:
        self._tokenizer = ChatTokenizer(folder, options.chat_template)
        self._prompter = Prompter(self._tokenizer, None, {})
        config, usual = checkpoint.read_json(folder / "config.json"), folder / "generation_config.json"
        self._usual = checkpoint.read_json(usual) if usual.exists() else {}
        endings: list[Any] = [self._usual.get("eos_token_id") or config["eos_token_id"], self._tokenizer.end or []]
        self._endings = [int(token) for token in np.hstack(endings)]
        self._limit = min(config["max_position_embeddings"], _MOST_TOKENS)
        converted = _converted(folder, emit)
        with (converted / "network.bin").open("rb") as file:
            self._weights = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_COPY)
        core, weights = ov.Core(), ov.Tensor(np.frombuffer(self._weights, np.uint8), shared_memory=True)
        threads = {"INFERENCE_NUM_THREADS": int(os.environ.get("OMP_NUM_THREADS") or 0)}
        layout = core.read_model((converted / "network.xml").read_bytes(), weights)
        network = core.compile_model(layout, "CPU", _SETTINGS | threads).create_infer_request()
        # The first run copies the weights into the order that this CPU likes, so the file's pages can go.
        Context(network).read([0], lambda: None)
        self._weights.madvise(mmap.MADV_DONTNEED)
        self._contexts = Contexts(network, converted)

    def generate(self, request: Request, emit: Emit) -> None:
        emit(Step("Running on cpu in int8"))
        wanted = request.max_tokens or DEFAULT_MAX_TOKENS
        prompt = self._prompter.fit(request.history, self._limit, min(wanted, self._limit // 4), emit)
        limit = min(wanted, self._limit - len(prompt.ids))
        context = self._contexts.start_of(prompt.ids, 0, lambda: emit(READING))
        emit(Details(given=prompt.text, prompt_tokens=len(prompt.ids), cached_tokens=len(context.ids)))
        if opener := opener_at_end(prompt.text):
            emit(Text(opener))
        stream, random = TextStream(self._tokenizer, emit), np.random.default_rng(request.seed % 2**64)
        stream.put(np.array(prompt.ids))
        if request.temperature != 0:
            # Rounding depends on how tokens are grouped, and a seed must give the same reply when it is asked again.
            context.read(prompt.ids[len(context.ids) : -1], lambda: emit(READING))
        lookahead = Lookahead(context, lambda: None if stream.ids else emit(READING))
        while len(stream.ids) < limit and not (stream.ids and stream.ids[-1] in self._endings):
            logits = lookahead.logits_after([*prompt.ids, *stream.ids])
            stream.put(np.array([self._drawn(logits, request, random)]))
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
        return list(_chances(np.array([np.logaddexp.reduce(logits[tokens]) for tokens in firsts])).tolist())

    def constrain(self, request: Request, schema: dict[str, Any], emit: Emit) -> None:
        matcher = matcher_for(self._vocabulary, schema)
        random, limit = np.random.default_rng(request.seed % 2**64), request.max_tokens or 1024
        context, ids = self._begin(request, min(limit, self._limit // 4), emit)
        stream, lookahead = TextStream(self._tokenizer, emit), Lookahead(context, lambda: emit(READING))
        stream.put(np.array(ids))
        while not matcher.is_stopped() and len(stream.ids) < limit:
            # What the schema forces is read in one pass with the token before it, which is nearly free.
            if not (tokens := matcher.compute_ff_tokens()):
                logits = lookahead.logits_after([*ids, *stream.ids])
                allowed = np.frombuffer(matcher.compute_logit_bias(), np.uint8)[: len(logits)]
                tokens = [self._drawn(np.where(allowed, logits[: len(allowed)], -np.inf), request, random)]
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

    def _drawn(self, logits: Any, request: Request, random: np.random.Generator) -> int:
        """Where the request is silent, the model's own settings hold."""
        temperature = request.temperature
        if temperature is None:
            is_random = self._usual.get("do_sample") or request.top_p is not None
            temperature = self._usual.get("temperature", 1.0) if is_random else 0.0
        if temperature == 0:
            return int(logits.argmax())
        chances = _chances(logits.astype(np.float64) / temperature)
        order = np.argsort(-chances)
        top_p = self._usual.get("top_p", 1.0) if request.top_p is None else request.top_p
        kept = order[: np.searchsorted(chances[order].cumsum(), top_p) + 1]
        # A race between the tokens mostly has the same winner if the chances differ a little.
        return int(kept[(chances / random.exponential(size=len(chances)))[kept].argmax()])


def _chances(logits: Any) -> Any:
    weights = np.exp(logits - logits.max())
    return weights / weights.sum()
