"""What a turn's mode asks of the language model."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Annotated, Literal

from msgspec import Meta

from anyplay_adapters.models.native.adapter import NativeOptions
from anyplay_adapters.models.native.spans import SpanKind
from anyplay_adapters.protocol import Request


class ChatOptions(NativeOptions, frozen=True):
    sampling: Literal["guided", "authors"] = "guided"
    context: Annotated[int, Meta(ge=64)] | None = None


@dataclass(frozen=True)
class TokenSampling:
    tokens: int
    temperature: float = 1.0  # 0 is greedy
    top_k: int = 0
    top_p: float = 1.0
    penalty: float = 1.0
    beams: int = 1

    def as_asked(self, request: Request) -> "TokenSampling":
        """With what the session sets in place of the model's own values."""
        return replace(
            self,
            tokens=request.max_tokens or self.tokens,
            temperature=self.temperature if request.temperature is None else request.temperature,
            top_p=self.top_p if request.top_p is None else request.top_p,
        )

    def __str__(self) -> str:
        draw = f"temperature {self.temperature:g}, top-k {self.top_k or 'off'}, top-p {self.top_p:g}"
        beams = f", {self.beams} beams" if self.beams > 1 else ""
        return f"{draw if self.temperature else 'greedy'}{beams}, penalty {self.penalty:g}, {self.tokens:,} tokens"


@dataclass(frozen=True)
class ModePlan:
    sampling: TokenSampling
    kinds: Mapping[SpanKind, TokenSampling]  # the media that the reply may hold, with the sampling inside each
    first: Sequence[SpanKind] = ()  # the reply must open with one of these
    frames: int = 0  # if set, the reply is nothing but spans, and at least this many
    guided: bool = True  # whether spans are held to their form

    def as_asked(self, request: Request) -> "ModePlan":
        kinds = {kind: sampling.as_asked(request) for kind, sampling in self.kinds.items()}
        return replace(self, sampling=self.sampling.as_asked(request), kinds=kinds)

    def as_published(self, sampling: TokenSampling) -> "ModePlan":
        """One setting for the whole reply, and nothing ruled out but other modes' media."""
        return ModePlan(sampling, dict.fromkeys(self.kinds, sampling), self.first, guided=False)
