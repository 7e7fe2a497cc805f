"""SEED-2: a picture to 32 codes, and 32 codes to the embedding that unCLIP paints from.

The files come without settings. Widths are read from their shapes; depths and head counts are constants.
"""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import torch
import transformers
from PIL import Image
from torch import nn

from anyplay_adapters.models.codecs.components import SEED_QUANTIZER, SEED_VIT
from anyplay_adapters.models.native.weights import Weights

_SIDE, _QUERIES, _CODES = 224, 32, 8192
_VIT_BLOCKS = 39  # the file has one more
_MEAN, _DEVIATION = (0.48145466, 0.4578275, 0.40821073), (0.26862954, 0.26130258, 0.27577711)
_CODEBOOK = "quantize.embedding.weight"
_VIT_KEYS = (
    (r"embeddings\.class_embedding", "cls_token"),
    (r"embeddings\.position_embedding", "pos_embed"),
    (r"embeddings\.patch_embedding", "patch_embed.proj"),
    (r"encoder\.layers", "blocks"),
    ("layer_norm", "norm"),
    ("self_attn", "attn"),
    ("projection", "proj"),
)
_QUANTIZER_KEYS = (
    ("^codebook", _CODEBOOK),
    (r"^qformer\.layernorm", "qformer.embeddings.LayerNorm"),
    (r"attention\.attention\.", "attention.self."),
    (r"^qformer\.", "Qformer.bert."),
    (r"self_attn\.in_proj_", "attn.qkv."),
    (r"self_attn\.out_proj", "attn.proj"),
    (r"\.linear(\d)", r".mlp.fc\1"),
)


def pixels(picture: Image.Image, resampling: Image.Resampling) -> Any:
    """A picture as the ViT's input. The filter matters: another one changes codes."""
    values = torch.from_numpy(np.array(picture.convert("RGB").resize((_SIDE, _SIDE), resampling))) / 255
    return ((values - torch.tensor(_MEAN)) / torch.tensor(_DEVIATION)).permute(2, 0, 1)[None]


def vit(weights: Weights) -> Any:
    inner, width = weights.shape("blocks.0.mlp.fc1.weight", 2)
    weights.require({f"blocks.{n}.attn.{name}_bias": [width] for n in range(_VIT_BLOCKS) for name in "qv"})
    biases = {}
    for block in range(_VIT_BLOCKS):
        query, value = (weights.tensors[f"blocks.{block}.attn.{name}_bias"] for name in "qv")
        biases[f"encoder.layers.{block}.self_attn.qkv.bias"] = torch.cat([query, torch.zeros_like(query), value])

    def build() -> Any:
        config = transformers.Blip2VisionConfig(
            hidden_size=width, intermediate_size=inner, num_hidden_layers=_VIT_BLOCKS, layer_norm_eps=1e-6
        )
        network = transformers.Blip2VisionModel(config)
        network.post_layernorm = nn.Identity()  # it is in the other file, with another epsilon
        return network

    return weights.fill(build, _VIT_KEYS, **biases)


class Quantizer(nn.Module):  # type: ignore[misc]
    """From the ViT's states to codes."""

    def __init__(self, weights: Weights) -> None:
        super().__init__()
        (seen,), code_width = weights.shape("ln_vision.weight", 1), weights.shape(_CODEBOOK, 2)[1]
        inner, width = weights.shape("Qformer.bert.encoder.layer.0.intermediate_query.dense.weight", 2)
        config = transformers.Blip2QFormerConfig(hidden_size=width, intermediate_size=inner, encoder_hidden_size=seen)
        self.ln_vision = nn.LayerNorm(seen)
        self.query_tokens = nn.Parameter(torch.empty(1, _QUERIES, width))
        self.qformer = transformers.Blip2QFormerModel(config)
        self.encode_task_layer = nn.Sequential(nn.Linear(width, width), nn.Tanh(), nn.Linear(width, code_width))
        self.codebook = nn.Parameter(torch.empty(_CODES, code_width))

    def forward(self, states: Any) -> Any:
        causal = torch.full((1, 1, _QUERIES, _QUERIES), -10000.0, device=states.device).triu(1)
        features = self.ln_vision(states.float())
        queries = self.qformer(self.query_tokens, attention_mask=causal, encoder_hidden_states=features)
        return nearest(self.encode_task_layer(queries.last_hidden_state)[0], self.codebook)


def nearest(vectors: Any, codebook: Any) -> Any:
    return (codebook.square().sum(1) - 2 * vectors @ codebook.T).argmin(1)


class Embedder(nn.Module):  # type: ignore[misc]
    """From codes to an embedding."""

    def __init__(self, weights: Weights) -> None:
        super().__init__()
        inner, width = weights.shape("blocks_image.0.mlp.fc1.weight", 2)
        code_width = weights.shape(_CODEBOOK, 2)[1]
        first, second, third = (weights.shape(f"image_down.{index}.weight", 2)[0] for index in (0, 2, 4))
        self.codebook = nn.Parameter(torch.empty(_CODES, code_width))
        self.decode_task_layer = nn.Sequential(
            nn.Linear(code_width, code_width), nn.Tanh(), nn.Linear(code_width, width)
        )
        self.pos_embed_image = nn.Parameter(torch.empty(1, _QUERIES, width))
        block = {"activation": "gelu", "layer_norm_eps": 1e-6, "batch_first": True, "norm_first": True}
        self.blocks_image = nn.Sequential(*(nn.TransformerEncoderLayer(width, 12, inner, **block) for _ in range(4)))
        self.image_down = nn.Sequential(
            nn.Linear(width, first, bias=False),
            nn.ReLU(),
            nn.Linear(first, second, bias=False),
            nn.ReLU(),
            nn.Linear(second, third, bias=False),
        )
        self.distill_image_proj = nn.Linear(_QUERIES * third, weights.shape("distill_image_proj.weight", 2)[0])

    def forward(self, codes: Any) -> Any:
        hidden = self.blocks_image(self.decode_task_layer(self.codebook[codes]) + self.pos_embed_image)
        return self.distill_image_proj(self.image_down(hidden).flatten(1))


def quantizer(weights: Weights) -> Quantizer:
    return weights.fill(lambda: Quantizer(weights), _QUANTIZER_KEYS)


def embedder(weights: Weights) -> Embedder:
    return weights.fill(lambda: Embedder(weights), _QUANTIZER_KEYS)


class Encoder(nn.Module):  # type: ignore[misc]
    def __init__(self, vit_file: Path, quantizer_file: Path, dtype: Any) -> None:
        """`dtype` is the ViT's. The rest is small, and near ties between codes want float32."""
        super().__init__()
        self.quantizer = quantizer(Weights.open(quantizer_file, SEED_QUANTIZER.title)).float()
        self.vit = check_vit(vit_file, {SEED_QUANTIZER.option: quantizer_file}).to(dtype)

    def forward(self, pixel_values: Any) -> list[int]:
        return list(self.quantizer(self.vit(pixel_values.to(self.vit.device)).last_hidden_state).tolist())


def check_quantizer(path: Path, others: Mapping[str, Path]) -> None:
    quantizer(weights := Weights.open(path, SEED_QUANTIZER.title))
    embedder(weights)


def check_vit(path: Path, others: Mapping[str, Path]) -> Any:
    network = vit(weights := Weights.open(path, SEED_VIT.title))
    if other := others.get(SEED_QUANTIZER.option):
        weights.require({"cls_token": [1, 1, *Weights.open(other, SEED_QUANTIZER.title).shape("ln_vision.weight", 1)]})
    return network
