"""Draws a reply token by token, and holds each run of signal tokens to its form. For workers only."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import torch

from anyplay_adapters.models.hf.prefix_cache import PrefixCache
from anyplay_adapters.models.native.modes import TokenSampling
from anyplay_adapters.models.native.sampler import sample_token
from anyplay_adapters.models.nextgpt.prompts import Dialect
from anyplay_adapters.protocol import Emit, ModelError, Notice, Progress

_ENDING = re.compile(r"(^|\s)###")
_UNSETTLED = re.compile(r"(^|\s)\s*#{0,2}\Z|\ufffd+\Z")  # an ending or a character that may go on in the next token


@dataclass(frozen=True)
class Signal:
    modality: str
    states: Any  # the last layer's, with each of the run's tokens as the input


class Writer:
    """Samples one reply. If it ends without the medium that the mode asks for, that medium's signals are added."""

    def __init__(self, network: Any, cache: PrefixCache, dialect: Dialect, prompt: list[int], emit: Emit) -> None:
        self._network, self._cache, self._dialect, self._prompt, self._emit = network, cache, dialect, prompt, emit
        self.made: list[int] = []
        self.ended = False

    def write(self, mode: str, sampling: TokenSampling, seed: int) -> Iterator[str | Signal]:
        vocabulary, runs, device = self._dialect.vocabulary, self._dialect.signals, self._cache.device
        random = torch.Generator(device).manual_seed(seed)
        openings = {run[0]: modality for modality, run in runs.items() if mode in ("auto", modality)}
        banned = torch.ones(self._dialect.size, dtype=torch.bool, device=device)
        banned[[*filter(vocabulary.is_text, range(vocabulary.text_size)), vocabulary.end, *openings]] = False
        start, sent, owed = 0, "", mode in runs
        while not self.ended and len(self.made) < sampling.tokens:
            logits = self._read().masked_fill(banned, -torch.inf)
            token = sample_token(logits, [vocabulary.start, *self.made], sampling, random)
            if token in openings:
                yield self._text(start).removeprefix(sent)
                yield self._signal(openings[token])
                start, sent, owed = len(self.made), "", False
                continue
            self.made.append(token)
            text = vocabulary.text(self.made[start:])
            self.ended = token == vocabulary.end or bool(_ENDING.search(text))
            if not self.ended and len(settled := _UNSETTLED.sub("", text).strip()) > len(sent):
                yield settled[len(sent) :]
                sent = settled
        yield (text := self._text(start)).removeprefix(sent)
        if owed:
            while len(self.made) > start and vocabulary.text(self.made[start:-1]).strip().startswith(text):
                self.made.pop()  # back to before the ending, as the model learned signals straight after words
            self._emit(Notice(f"The model did not give {mode} by itself, so it was made to after its words."))
            yield self._signal(mode)

    def _text(self, start: int) -> str:
        return _ENDING.split(self._dialect.vocabulary.text(self.made[start:]))[0].strip()

    def _read(self) -> Any:
        progress = Progress("Writing" if self.made else "Reading the prompt")
        logits = self._cache.logits(self._prompt + self.made, lambda: self._emit(progress))
        if logits.isnan().any():
            raise ModelError('The model computed no numbers. In config.toml, set dtype = "bfloat16".')
        return logits

    def _signal(self, modality: str) -> Signal:
        states, last = [], []
        with self._network.model.norm.register_forward_hook(lambda layer, inputs, output: last.append(output[:, -1:])):
            for token in self._dialect.signals[modality]:
                self.made.append(token)
                self._read()
                states.append(last[-1])
        return Signal(modality, torch.cat(states, 1).float().cpu())
