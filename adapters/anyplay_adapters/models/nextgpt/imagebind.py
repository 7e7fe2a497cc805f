"""ImageBind's vision and audio encoders, which sum a file up in one vector. For workers only."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import torch
from torch import nn

from anyplay_adapters.models.native.weights import Weights
from anyplay_adapters.models.nextgpt import delta
from anyplay_adapters.protocol import ModelError

TITLE = "ImageBind encoder"
_EPSILON = 1e-6


class _TransformerBlock(nn.Module):  # type: ignore[misc]
    def __init__(self, width: int, hidden: int, heads: int, *, learned_key: bool) -> None:
        super().__init__()
        self.norm_1, self.norm_2 = nn.LayerNorm(width, _EPSILON), nn.LayerNorm(width, _EPSILON)
        self.attn = nn.MultiheadAttention(width, heads, add_bias_kv=learned_key, batch_first=True)
        self.mlp = nn.ModuleDict({"fc1": nn.Linear(width, hidden), "fc2": nn.Linear(hidden, width)})

    def forward(self, tokens: Any) -> Any:
        normed = self.norm_1(tokens)
        tokens = tokens + self.attn(normed, normed, normed, need_weights=False)[0]
        return tokens + self.mlp.fc2(nn.functional.gelu(self.mlp.fc1(self.norm_2(tokens))))


class SenseEncoder(nn.Module):  # type: ignore[misc]
    """The encoder of "vision" or "audio", with the sizes of the file."""

    def __init__(self, weights: Weights, sense: str, heads: int) -> None:
        super().__init__()
        _, positions, width = weights.shape(f"modality_preprocessors.{sense}.pos_embedding_helper.pos_embed", 3)
        hidden, _ = weights.shape(f"modality_trunks.{sense}.blocks.0.mlp.fc1.weight", 2)
        if width % heads:
            raise ModelError(f"{weights.path} is not of the published size. Set its `imagebind_heads` in config.toml.")
        hears = sense == "audio"
        if hears:
            self.stem = nn.Conv2d(1, width, 16, 10, bias=False)
        else:
            self.stem = nn.Conv3d(3, width, (2, 14, 14), (2, 14, 14), bias=False)
        self.stem_norm = nn.LayerNorm(width) if hears else nn.Identity()
        self.summary, self.positions = (nn.Parameter(torch.empty(1, length, width)) for length in (1, positions))
        self.first_norm = nn.Identity() if hears else nn.LayerNorm(width, _EPSILON)
        depth = weights.depth(f"modality_trunks.{sense}.blocks.")
        self.blocks = nn.ModuleList(_TransformerBlock(width, hidden, heads, learned_key=hears) for _ in range(depth))
        self.last_norm = nn.LayerNorm(width, _EPSILON)
        self.head = nn.Linear(width, weights.shape(f"modality_heads.{sense}.2.weight", 2)[0], bias=False)

    def tokens(self, views: Any) -> Any:
        if views.ndim < self.stem.weight.ndim:  # a still is a clip of two equal frames
            views = torch.stack([views, views], 2)
        patches = self.stem_norm(self.stem(views.to(self.stem.weight)).flatten(2).transpose(1, 2))
        return torch.cat([self.summary.expand(len(views), -1, -1), patches], 1) + self.positions

    def trunk(self, tokens: Any) -> Any:
        tokens = self.first_norm(tokens)
        for block in self.blocks:
            tokens = block(tokens)
        return tokens

    def forward(self, views: Any) -> Any:
        """The mean over the clips and crops of one file. NExT-GPT leaves out ImageBind's scale for audio."""
        summaries = self.head(self.last_norm(self.trunk(self.tokens(views))[:, 0]))
        return nn.functional.normalize(summaries.float(), dim=-1).mean(0).cpu()


def encoders(weights: Weights, heads: Sequence[int]) -> Any:
    """The vision and the audio encoder, by those names."""
    senses = zip(("vision", "audio"), heads, strict=True)
    return nn.ModuleDict({sense: _encoder(weights, sense, count) for sense, count in senses})


def _encoder(weights: Weights, sense: str, heads: int) -> SenseEncoder:
    preprocessor, trunk = f"modality_preprocessors.{sense}", f"modality_trunks.{sense}"
    renames = [
        (r"^stem\.", f"{preprocessor}.rgbt_stem.proj.1." if sense == "vision" else f"{preprocessor}.rgbt_stem.proj."),
        ("^stem_norm", f"{preprocessor}.rgbt_stem.norm_layer"),
        ("^summary", f"{preprocessor}.cls_token"),
        ("^positions", f"{preprocessor}.pos_embedding_helper.pos_embed"),
        ("^first_norm", f"{trunk}.pre_transformer_layer.0"),
        ("^blocks", f"{trunk}.blocks"),
        ("^last_norm", f"modality_heads.{sense}.0"),
        ("^head", f"modality_heads.{sense}.2"),
    ]
    return weights.fill(lambda: SenseEncoder(weights, sense, heads), renames)


def check(path: Path, earlier: Mapping[str, Path]) -> None:
    weights = Weights.open(path, TITLE)
    sizes = {encoder.head.out_features for encoder in encoders(weights, (1, 1)).values()}
    if "checkpoint" in earlier:
        wanted = delta.open_weights(earlier["checkpoint"]).shape("llama_proj.weight", 2)[1]
        if sizes != {wanted}:
            raise weights.wrong(f"it gives vectors of {max(sizes)} values, and NExT-GPT takes {wanted}")
