"""Continues worked examples as plain text, which small models follow far better than a chat. For workers only."""

import contextlib
import hashlib
import os
from functools import cached_property
from pathlib import Path
from typing import Any

import llguidance
import llguidance.hf
import platformdirs
import safetensors.torch
import torch
import transformers

from anyplay_adapters.models.hf.prefix_cache import PrefixCache
from anyplay_adapters.models.hf.prompting import READING, Prompter
from anyplay_adapters.protocol import Details, Emit, ModelError, Request

_KEPT_FILES = 32


class _PreallocatedLayer(transformers.DynamicLayer):  # type: ignore[misc]
    """A cache layer that appends in place. The usual one copies all it holds for each token, which is slow."""

    _buffer: Any = None

    def update(self, keys: Any, values: Any, *arguments: Any, **keywords: Any) -> tuple[Any, Any]:
        start = self.get_seq_length()
        end = start + keys.shape[2]
        if self._buffer is None or end > self._buffer.shape[3]:
            self._buffer = keys.new_empty(2, *keys.shape[:2], end + 512, keys.shape[3])
            if start:
                self._buffer[0, :, :, :start], self._buffer[1, :, :, :start] = self.keys, self.values
            self.device, self.is_initialized = keys.device, True
        self._buffer[0, :, :, start:end], self._buffer[1, :, :, start:end] = keys, values
        self.keys: Any = self._buffer[0, :, :, :end]
        self.values: Any = self._buffer[1, :, :, :end]
        return self.keys, self.values


def has_examples(request: Request) -> bool:
    return any(message.role == "assistant" for message in request.history)


class Completer:
    """Gives a model's next-token logits, or JSON held to a schema."""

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
            scores = logits[: len(allowed)].cpu().masked_fill(allowed[: len(logits)] == 0, -torch.inf)
            if request.temperature:
                token = int(torch.multinomial((scores / request.temperature).softmax(0), 1, generator=random))
            else:
                token = int(scores.argmax())
            matcher.consume_token(token)
            step = [token, *_forced(matcher)]
            made += step
            if not matcher.is_stopped():
                logits = cache.extend(step, lambda: emit(READING))
        if matcher.is_error():
            raise ModelError(f"The schema cannot be followed: {matcher.get_error()}")
        emit(Details(cut_off=not matcher.is_stopped()))
        return str(self._tokenizer.decode(made, skip_special_tokens=True, clean_up_tokenization_spaces=False))

    @cached_property
    def _vocabulary(self) -> llguidance.LLTokenizer:
        return llguidance.hf.from_tokenizer(self._tokenizer)

    def _begin(self, request: Request, opening: list[int], emit: Emit) -> tuple[Any, PrefixCache]:
        if not has_examples(request):
            cache = PrefixCache(self._model)
            ids = self._prompter.fit(request.history, self._context, 1, emit).ids
            return cache.extend([*ids, *opening], lambda: emit(READING)), cache
        *fixed, case = request.history
        examples = "".join(message.text + ("\n" if message.role == "user" else "\n\n") for message in fixed)
        prefix = self._tokenizer(examples)["input_ids"]
        rest = self._tokenizer(case.text + "\n", add_special_tokens=False, split_special_tokens=True)["input_ids"]
        if len(prefix) + len(rest) >= self._context:
            raise ModelError(f"The text is too long for this model's {self._context:,} tokens. Shorten it.")
        cache = self._cache_for(prefix, emit)
        return cache.extend([*rest, *opening], lambda: emit(READING)), cache

    def _cache_for(self, prefix: list[int], emit: Emit) -> PrefixCache:
        """On a CPU the examples take seconds to read, so their cache is kept on disk, also across runs."""
        if not self._layers:
            (cache := PrefixCache(self._model)).extend(prefix, lambda: emit(READING))
            return cache
        name = hashlib.sha256(f"{self._identity} {prefix}".encode()).hexdigest()
        path = platformdirs.user_cache_path("anyplay", appauthor=False) / "prefixes" / f"{name}.safetensors"
        try:
            states = safetensors.torch.load_file(path)["states"]
            os.utime(path)
        except (OSError, safetensors.SafetensorError):
            PrefixCache(self._model, filled := self._empty_layers()).extend(prefix, lambda: emit(READING))
            states = torch.stack([torch.stack([layer.keys, layer.values]).bfloat16() for layer in filled.layers])
            _store(path, states)
        cache = PrefixCache(self._model, self._empty_layers(), prefix)
        for layer, pair in zip(cache.states.layers, states, strict=True):
            layer.update(*pair.to(self._model.dtype))
        return cache

    def _empty_layers(self) -> Any:
        return transformers.Cache(layers=[_PreallocatedLayer() for _ in range(self._layers)])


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
