"""Continues worked examples as plain text, which small models follow far better than a chat. For workers only."""

import contextlib
import hashlib
import os
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import llguidance
import llguidance.hf
import platformdirs
import safetensors.torch
import torch
import transformers

from anyplay_adapters.machine.stopping import between_layers
from anyplay_adapters.models.hf.prompting import Prompter
from anyplay_adapters.protocol import Details, Emit, ModelError, Progress, Request

_KEPT_FILES = 32
_CHUNK = 256  # tokens; on a CPU, one layer must not take so long that Stop has to kill the worker
READING = Progress("Reading the prompt")


class _RoomyLayer(transformers.DynamicLayer):  # type: ignore[misc]
    """Appends in place. The usual layer copies all that it holds for each token, which costs a CPU dearly."""

    _room: Any = None

    def update(self, keys: Any, values: Any, *arguments: Any, **keywords: Any) -> tuple[Any, Any]:
        start = self.get_seq_length()
        end = start + keys.shape[2]
        if self._room is None or end > self._room.shape[3]:
            self._room = keys.new_empty(2, *keys.shape[:2], end + 512, keys.shape[3])
            if start:
                self._room[0, :, :, :start], self._room[1, :, :, :start] = self.keys, self.values
            self.device, self.is_initialized = keys.device, True
        self._room[0, :, :, start:end], self._room[1, :, :, start:end] = keys, values
        self.keys: Any = self._room[0, :, :, :end]
        self.values: Any = self._room[1, :, :, :end]
        return self.keys, self.values


def has_examples(request: Request) -> bool:
    return any(message.role == "assistant" for message in request.history)


class Completer:
    def __init__(self, model: Any, prompter: Prompter, identity: str, context: int) -> None:
        """`identity` tells these weights from all others, for the stored prefixes."""
        self._model, self._prompter, self._identity, self._context = model, prompter, identity, context
        self._tokenizer = prompter.tokenizer
        layers = transformers.DynamicCache(config=model.config).layers
        text = model.config.get_text_config()
        plain = all(type(layer) is transformers.DynamicLayer for layer in layers) and not hasattr(text, "v_head_dim")
        self._layers = len(layers) if plain and model.device.type == "cpu" else 0

    def next_logits(self, request: Request, emit: Emit) -> Any:
        return self._begin(request, [], emit)[0]

    def constrain(self, request: Request, schema: dict[str, Any], emit: Emit) -> str:
        grammar = llguidance.LLMatcher.grammar_from_json_schema(schema, defaults={"whitespace_flexible": False})
        matcher = llguidance.LLMatcher(self._vocabulary, grammar, log_level=0)
        random = torch.Generator().manual_seed(request.seed)
        # What the schema forces is read in one pass with the token before it, which is nearly free.
        made = _forced(matcher)
        logits, cache = self._begin(request, made, emit)
        while not matcher.is_stopped() and len(made) < (request.max_tokens or 1024):
            allowed = torch.frombuffer(bytearray(matcher.compute_logit_bias()), dtype=torch.uint8)
            scores = logits[: len(allowed)].masked_fill(allowed[: len(logits)] == 0, -torch.inf)
            if request.temperature:
                token = int(torch.multinomial((scores / request.temperature).softmax(0), 1, generator=random))
            else:
                token = int(scores.argmax())
            matcher.consume_token(token)
            step = [token, *_forced(matcher)]
            made += step
            if not matcher.is_stopped():
                logits = self._read(step, cache, emit)
        if matcher.is_error():
            raise ModelError(f"The schema cannot be followed: {matcher.get_error()}")
        emit(Details(cut_off=not matcher.is_stopped()))
        return str(self._tokenizer.decode(made, skip_special_tokens=True, clean_up_tokenization_spaces=False))

    @cached_property
    def _vocabulary(self) -> llguidance.LLTokenizer:
        return llguidance.hf.from_tokenizer(self._tokenizer)

    def _begin(self, request: Request, opening: list[int], emit: Emit) -> tuple[Any, Any]:
        if not has_examples(request):
            cache = transformers.DynamicCache(config=self._model.config)
            ids = self._prompter.fit(request.history, self._context, 1, emit).ids
            return self._read([*ids, *opening], cache, emit), cache
        *fixed, case = request.history
        examples = "".join(message.text + ("\n" if message.role == "user" else "\n\n") for message in fixed)
        prefix = self._tokenizer(examples)["input_ids"]
        rest = self._tokenizer(case.text + "\n", add_special_tokens=False, split_special_tokens=True)["input_ids"]
        if len(prefix) + len(rest) >= self._context:
            raise ModelError(f"The text is too long for this model's {self._context:,} tokens. Shorten it.")
        cache = self._cache_for(prefix, emit)
        return self._read([*rest, *opening], cache, emit), cache

    def _read(self, ids: Sequence[int], cache: Any, emit: Emit) -> Any:
        with between_layers(self._model, lambda: emit(READING)):
            for start in range(0, len(ids), _CHUNK):
                chunk = torch.tensor([ids[start : start + _CHUNK]], device=self._model.device)
                logits = self._model(input_ids=chunk, cache=cache, use_cache=True, logits_to_keep=1).logits
        return logits[0, -1].float().cpu()

    def _cache_for(self, prefix: list[int], emit: Emit) -> Any:
        """On a CPU the examples take seconds to read, so their cache is kept on disk, also across runs."""
        if not self._layers:
            cache = transformers.DynamicCache(config=self._model.config)
            self._read(prefix, cache, emit)
            return cache
        name = hashlib.sha256(f"{self._identity} {prefix}".encode()).hexdigest()
        path = platformdirs.user_cache_path("anyplay", appauthor=False) / "prefixes" / f"{name}.safetensors"
        try:
            states = safetensors.torch.load_file(path)["states"]
            os.utime(path)
        except (OSError, safetensors.SafetensorError):
            self._read(prefix, cache := self._empty_cache(), emit)
            states = torch.stack([torch.stack([layer.keys, layer.values]).bfloat16() for layer in cache.layers])
            _store(path, states)
        cache = self._empty_cache()
        for layer, pair in zip(cache.layers, states, strict=True):
            layer.update(*pair.to(self._model.dtype))
        return cache

    def _empty_cache(self) -> Any:
        return transformers.Cache(layers=[_RoomyLayer() for _ in range(self._layers)])


def _forced(matcher: llguidance.LLMatcher) -> list[int]:
    tokens = matcher.compute_ff_tokens()
    matcher.consume_tokens(tokens)
    return tokens


def _store(path: Path, states: Any) -> None:
    partial = path.with_suffix(f".{os.getpid()}")
    with contextlib.suppress(OSError, safetensors.SafetensorError):  # without room it is only slower
        path.parent.mkdir(parents=True, exist_ok=True)
        safetensors.torch.save_file({"states": states}, partial)
        partial.replace(path)
        for old in sorted(path.parent.iterdir(), key=lambda each: each.stat().st_mtime)[:-_KEPT_FILES]:
            old.unlink()
