"""SoundStorm: adds seven acoustic layers to SpeechTokenizer's first, in the voice of a recording."""

import math
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import torch
from torch import nn
from torch.nn import functional
from transformers.models.llama.modeling_llama import rotate_half

from anyplay_adapters.models.native.weights import Weights

TITLE = "SoundStorm voice model"
_HEADS, _LAYERS, _CODES = 8, 7, 1024
_MASK = _CODES
_KEPT_LOGITS = 308
_KEYS = (
    (r"^blocks", "net.conformer.layers"),
    (r"(ff\d)\.0", r"\1.fn.norm"),
    (r"(ff\d)\.1", r"\1.fn.fn.net.0"),
    (r"(ff\d)\.3", r"\1.fn.fn.net.3"),
    (r"attn\.to_", "attn.fn.to_"),
    (r"conv\.norm", "conv.net1.0"),
    (r"conv\.widen", "conv.net1.2"),
    (r"conv\.depthwise", "conv.ds_conv.conv"),
    (r"conv\.gamma", "conv.net2.1.gamma"),
    (r"conv\.narrow", "conv.net2.2"),
    (r"^code_embeds", "net.code_embeds"),
    (r"^heads", "net.heads.0"),
    (r"^norm", "net.to_logits.0"),
    (r"^logit_", "net.to_logits.2."),
)


class _Attention(nn.Module):  # type: ignore[misc]
    def __init__(self, width: int, inner: int) -> None:
        super().__init__()
        self.norm = nn.LayerNorm(width)
        self.to_q, self.to_kv = nn.Linear(width, inner, bias=False), nn.Linear(width, 2 * inner, bias=False)
        self.to_out = nn.Linear(inner, width)

    def forward(self, frames: Any) -> Any:
        frames = self.norm(frames)
        projected = torch.cat([self.to_q(frames), self.to_kv(frames)], 1)
        query, key, value = projected.view(1, len(frames), 3, _HEADS, -1).permute(2, 0, 3, 1, 4)
        size = query.shape[-1]
        speeds = 1 / 10000 ** (torch.arange(0, size, 2, device=frames.device) / size)
        angles = torch.outer(torch.arange(len(frames), device=frames.device), speeds).repeat(1, 2)
        query, key = (each * angles.cos() + rotate_half(each) * angles.sin() for each in (query, key))
        return self.to_out(functional.scaled_dot_product_attention(query, key, value)[0].transpose(0, 1).flatten(1))


class _Convolution(nn.Module):  # type: ignore[misc]
    def __init__(self, width: int) -> None:
        super().__init__()
        self.norm = nn.LayerNorm(width)
        self.widen = nn.Conv1d(width, 4 * width, 1)
        self.depthwise = nn.Conv1d(2 * width, 2 * width, 31, padding=15, groups=2 * width)
        self.gamma = nn.Parameter(torch.empty(1, 2 * width, 1))
        self.narrow = nn.Conv1d(2 * width, width, 1)

    def forward(self, frames: Any) -> Any:
        signal = functional.silu(self.depthwise(functional.glu(self.widen(self.norm(frames).T[None]), 1)))
        variance, mean = torch.var_mean(signal, 1, correction=0, keepdim=True)
        return self.narrow((signal - mean) * variance.clamp_min(1e-6).rsqrt() * self.gamma)[0].T


class _Block(nn.Module):  # type: ignore[misc]
    def __init__(self, width: int, inner: int) -> None:
        super().__init__()
        self.ff1, self.ff2 = (
            nn.Sequential(nn.LayerNorm(width), nn.Linear(width, 4 * width), nn.SiLU(), nn.Linear(4 * width, width))
            for _ in range(2)
        )
        self.attn, self.conv, self.post_norm = _Attention(width, inner), _Convolution(width), nn.LayerNorm(width)

    def forward(self, frames: Any) -> Any:
        frames = frames + self.ff1(frames) / 2
        frames = frames + self.attn(frames)
        frames = frames + self.conv(frames)
        return self.post_norm(frames + self.ff2(frames) / 2)


class SoundStorm(nn.Module):  # type: ignore[misc]
    def __init__(self, weights: Weights) -> None:
        super().__init__()
        inner, width = weights.shape("net.conformer.layers.0.attn.fn.to_q.weight", 2)
        self.semantic_token_emb = nn.Embedding(weights.shape("semantic_token_emb.weight", 2)[0], width)
        self.code_embeds = nn.Embedding(_LAYERS * (_CODES + 1), width)
        self.blocks = nn.ModuleList(_Block(width, inner) for _ in range(weights.depth("net.conformer.layers.")))
        self.heads, self.norm = nn.Linear(width, _LAYERS * width), nn.LayerNorm(width)
        self.logit_weight = nn.Parameter(torch.empty(_LAYERS, width, _CODES))
        self.logit_bias = nn.Parameter(torch.empty(1, 1, _LAYERS, _CODES))

    def forward(self, semantic: Any, grid: Any) -> Any:
        """Logits for each cell of the grid, which is frames by layers."""
        offsets = torch.arange(_LAYERS, device=grid.device) * (_CODES + 1)
        frames = self.semantic_token_emb(semantic) + self.code_embeds(grid + offsets).sum(1)
        for block in self.blocks:
            frames = block(frames)
        cells = self.norm(self.heads(frames).view(len(frames), _LAYERS, -1))
        return torch.einsum("nqd,qdc->nqc", cells, self.logit_weight) + self.logit_bias[0]

    def complete(
        self,
        codes: list[int],
        voice: list[list[int]],
        noise: Callable[[Any], Any],
        report: Callable[[float], None],
        steps: int = 3,
    ) -> list[list[int]]:
        """All eight layers. `voice` has eight too, or none. `noise` makes Gumbel noise of a shape.

        As AnyGPT's authors sample, not as the SoundStorm paper does: every cell competes for being masked again, and
        the last passes rewrite the voice's frames too.
        """
        new = torch.tensor([[code, *[_MASK] * _LAYERS] for code in codes])
        known = torch.tensor(voice, dtype=torch.long).view(_LAYERS + 1, -1).T
        semantic, grid = torch.cat([known, new]).to(self.logit_bias.device).tensor_split([1], 1)
        semantic, is_open = semantic[:, 0], grid == _MASK
        for step in range(steps + 1):
            report(step / (steps + _LAYERS))
            logits = self(semantic, grid)
            if not (masked := math.floor(len(grid) * math.cos(math.pi * step / (2 * steps)))):
                grid = torch.where(is_open, logits.argmax(2), grid)
                continue
            kept = logits.masked_fill(logits < logits.topk(_KEPT_LOGITS).values[..., -1:], -torch.inf)
            draws = (kept * steps / step + noise(kept.shape).to(kept) if step else kept).argmax(2)
            grid = torch.where(is_open, draws, grid)
            confidence = kept.softmax(2).gather(2, draws[..., None]).flatten()
            is_open = torch.zeros_like(confidence, dtype=torch.bool)
            is_open[confidence.topk(masked, largest=False).indices] = True
            is_open = is_open.view(grid.shape)
            is_open[:, 1:] = True
            is_open[: len(known)] = False
            grid = grid.masked_fill(is_open, _MASK)
        for layer in range(1, _LAYERS):
            report((steps + layer) / (steps + _LAYERS))
            grid[:, layer:] = self(semantic, grid).argmax(2)[:, layer:]
        return [codes, *grid[len(known) :].T.tolist()]


def gumbel(seed: int) -> Callable[[Any], Any]:
    random = torch.Generator().manual_seed(seed)
    return lambda shape: -torch.empty(shape).exponential_(generator=random).log()


def build(weights: Weights) -> SoundStorm:
    network: SoundStorm = weights.fill(lambda: SoundStorm(weights), _KEYS).float()
    return network


def load(path: Path) -> SoundStorm:
    return build(Weights.open(path, TITLE))


def check(path: Path, others: Mapping[str, Path]) -> None:
    load(path)
