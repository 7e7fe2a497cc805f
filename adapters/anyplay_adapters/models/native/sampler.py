"""Draws a reply's tokens. For workers only."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any

import torch
import transformers

from anyplay_adapters.machine.stopping import between_layers
from anyplay_adapters.models.hf.prefix_cache import PrefixCache
from anyplay_adapters.models.native.modes import ModePlan, TokenSampling
from anyplay_adapters.models.native.spans import MarkupIds, ReplyReader, SpanKind
from anyplay_adapters.protocol import Emit, ModelError, Notice, Progress


class Sampler:
    """Samples one reply. Each token must be pushed to `reply` before the next is asked for."""

    def __init__(self, markup_ids: MarkupIds, plan: ModePlan, prompt: list[int], room: int, emit: Emit) -> None:
        self._markup_ids, self._plan, self._prompt, self._room, self._emit = markup_ids, plan, prompt, room, emit
        self.reply = ReplyReader(markup_ids)
        self.made: list[int] = []
        self.limit = min(plan.sampling.tokens, room)
        vocabulary = markup_ids.vocabulary
        self._words = [*filter(vocabulary.is_text, range(vocabulary.text_size)), *markup_ids.heard]
        self._masks: dict[object, Any] = {}

    def one_by_one(self, cache: PrefixCache, seed: int) -> Iterator[int]:
        random = torch.Generator(cache.device).manual_seed(seed)
        while len(self.made) < self.limit and not self.reply.ended:
            kind, ids, progress = self.reply.kind, self._prompt + self.made, self._progress()
            sampling = self._plan.kinds[kind] if kind else self._plan.sampling
            self.limit = min(max(self.limit, sampling.tokens), self._room)
            logits = cache.logits(ids, lambda: self._emit(progress))  # noqa: B023
            if logits.isnan().any():
                raise ModelError('The model computed no numbers. In config.toml, set dtype = "bfloat16".')
            logits = logits.masked_fill(~self._allowed(logits), -torch.inf)
            self.made.append(sample_token(logits, ids, sampling, random))
            yield self.made[-1]

    def by_beams(self, network: Any, seed: int) -> Iterator[int]:
        """Which beam wins is known only at the end, so nothing streams."""
        sampling, prompt = self._plan.sampling, torch.tensor([self._prompt], device=network.device)
        drawn = {"temperature": sampling.temperature, "top_k": sampling.top_k, "top_p": sampling.top_p}
        config = transformers.GenerationConfig(
            max_new_tokens=self.limit,
            num_beams=sampling.beams,
            repetition_penalty=sampling.penalty,
            eos_token_id=sorted(self._markup_ids.endings),
            pad_token_id=self._markup_ids.vocabulary.end,
            suppress_tokens=self._ruled_out() or None,
            do_sample=bool(sampling.temperature),
            **drawn if sampling.temperature else {},
        )
        torch.manual_seed(seed)
        with between_layers(network, lambda: self._emit(Progress(f"Searching with {sampling.beams} beams"))):
            output = network.generate(prompt, attention_mask=torch.ones_like(prompt), generation_config=config)
        self.made = output[0, len(self._prompt) :].tolist()
        yield from self.made

    def _progress(self) -> Progress:
        kind, written = self.reply.kind, len(self.reply.values)
        if not self.made or not kind:
            return Progress("Writing" if self.made else "Reading the prompt")
        frames = self._first_layer(kind)
        total = kind.length or (frames * kind.layers if frames < written else 0)
        known = total and self._plan.guided and (kind.length or kind.by_layer)
        return Progress(f"Writing {kind.name} codes", round(written / total, 2) if known else None)

    def _first_layer(self, kind: SpanKind) -> int:
        return sum(value < kind.size for value in self.reply.values)

    def _ruled_out(self) -> list[int]:
        closed = [id for id, kind in self._markup_ids.openings.items() if kind not in self._plan.kinds]
        return [*closed, *self._markup_ids.unused]

    def _allowed(self, logits: Any) -> Any:
        markup_ids, plan, kind = self._markup_ids, self._plan, self.reply.kind

        def mask(name: object, ids: Callable[[], Iterable[int]]) -> Any:
            if name not in self._masks:
                chosen = torch.tensor([*ids()], dtype=torch.long, device=logits.device)
                self._masks[name] = torch.zeros_like(logits, dtype=torch.bool).index_fill(0, chosen, True)
            return self._masks[name]

        def tags(names: Iterable[str]) -> Any:
            return mask(names := tuple(names), lambda: (markup_ids.vocabulary.ids[name] for name in names))

        if plan.first and not self.made and not kind:
            return tags(each.opening for each in plan.first)
        if not plan.guided:
            return ~mask("ruled out", self._ruled_out)
        if kind:
            layers, may_close = self._next_in(kind)
            codes = (id for layer in layers for id in markup_ids.codes[kind][layer * kind.size :][: kind.size])
            return mask((kind, *layers), lambda: codes) | tags([kind.closing] if may_close else [])
        openings = tags(each.opening for each in plan.kinds if each.length + 2 <= self.limit - len(self.made))
        if self.reply.spans < plan.frames and openings.any():
            return openings
        allowed = openings | mask("endings", lambda: markup_ids.endings)
        return allowed if plan.frames else allowed | mask("words", lambda: self._words)

    def _next_in(self, kind: SpanKind) -> tuple[list[int], bool]:
        """The layers whose codes may come next in the open span, and whether it may close."""
        written = len(self.reply.values)
        if kind.length:
            return ([0], False) if written < kind.length else ([], True)
        if not kind.by_layer or not written:
            return [written % kind.layers], written > 0 and written % kind.layers == 0
        if (frames := self._first_layer(kind)) < written:
            return ([written // frames], False) if written < frames * kind.layers else ([], True)
        if (frames + 1) * kind.layers - written < self.limit - len(self.made):
            return [0, 1], False
        self._emit(Notice(f"The {kind.name} was ended early, so that all its layers fit {self.limit:,} tokens."))
        return [1], False


def sample_token(logits: Any, ids: list[int], sampling: TokenSampling, random: Any) -> int:
    """Works on the device of the logits and of `random`. Only the token leaves it."""
    steps, scores, seen = [], logits[None], None
    if sampling.penalty != 1:
        steps.append(transformers.RepetitionPenaltyLogitsProcessor(sampling.penalty))
        seen = torch.tensor([ids], device=logits.device)
    if sampling.temperature:
        steps.append(transformers.TemperatureLogitsWarper(float(sampling.temperature)))
        if sampling.top_k:
            steps.append(transformers.TopKLogitsWarper(sampling.top_k))
        if sampling.top_p < 1:
            steps.append(transformers.TopPLogitsWarper(sampling.top_p))
    for step in steps:
        scores = step(seen, scores)
    return int(torch.multinomial(scores.softmax(1), 1, generator=random) if sampling.temperature else scores.argmax())
