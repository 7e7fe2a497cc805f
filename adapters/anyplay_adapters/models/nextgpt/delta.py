"""What NExT-GPT trained: token tables, low-rank updates of Vicuna, and the projections. For workers only."""

from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any

import torch
from torch import nn

from anyplay_adapters.models.native import llama
from anyplay_adapters.models.native.weights import Weights
from anyplay_adapters.models.nextgpt.bases import DELTA_FILE
from anyplay_adapters.models.nextgpt.prompts import Dialect

_BASE = "llama_model.base_model.model"
_TABLES = ("model.embed_tokens", "lm_head")
_OUTPUT_PREFIXES = {
    "image": "gen_text_hidden_fcs.0.",
    "video": "gen_text_hidden_fcs_video.0.",
    "audio": "gen_text_hidden_fcs_audio.0.",
}
_HEADS = 4


class OutputProjection(nn.Module):  # type: ignore[misc]
    """Turns a run of signal tokens into what a decoder takes in place of an encoded text."""

    def __init__(self, weights: Weights, prefix: str, width: int) -> None:
        super().__init__()
        _, queries, inner = weights.shape(f"{prefix}query_embs", 3)
        depths = [weights.depth(f"{prefix}tfm.{stack}.layers.") for stack in ("encoder", "decoder")]
        hidden, _ = weights.shape(f"{prefix}tfm.encoder.layers.0.linear1.weight", 2)
        self.fc = nn.Linear(width, inner)
        self.tfm = nn.Transformer(inner, _HEADS, *depths, hidden, batch_first=True, norm_first=True)
        self.query_embs = nn.Parameter(torch.empty(1, queries, inner))
        self.model = nn.Linear(inner, weights.shape(f"{prefix}model.weight", 2)[0])

    def forward(self, states: Any, embeddings: Any) -> Any:
        return self.model(self.tfm(self.fc(states + embeddings), self.query_embs))


class Delta:
    """The weights that NExT-GPT adds to Vicuna. Its projections are small, and stay on the CPU in float32."""

    def __init__(self, weights: Weights, network: Any, rows: int) -> None:
        """`network` need only be the base model's skeleton. `rows` counts the tokens, with the added ones."""
        self._tensors, width = weights.tensors, network.config.hidden_size
        shapes = {f"{_BASE}.{name}.weight": (rows, width) for name in _TABLES}
        rank, _ = weights.shape(_low_rank_key("model.layers.0.self_attn.q_proj", "A"), 2)
        for name, layer in _adapted(network).items():
            shapes[_low_rank_key(name, "A")] = (rank, layer.in_features)
            shapes[_low_rank_key(name, "B")] = (layer.out_features, rank)
        weights.require(shapes)
        if weights.depth(f"{_BASE}.model.layers.") != (depth := network.config.num_hidden_layers):
            raise weights.wrong(f"it was not trained on a base model of {depth} layers")
        seen = weights.shape("llama_proj.weight", 2)[1]
        self.input_projection = weights.fill(lambda: nn.Linear(seen, width), [("^", "llama_proj.")]).float()
        self.output_projections = {
            modality: weights.fill(partial(OutputProjection, weights, prefix, width), [("^", prefix)]).float()
            for modality, prefix in _OUTPUT_PREFIXES.items()
        }

    def apply(self, network: Any) -> None:
        """The updates are added to each layer's output, not to its weights, which may be quantised."""
        for name in _TABLES:
            table = network.get_submodule(name)
            table.weight = nn.Parameter(self._tensors[f"{_BASE}.{name}.weight"].to(table.weight), requires_grad=False)
        for name, layer in _adapted(network).items():
            down, up = (
                self._tensors[_low_rank_key(name, side)].to(layer.weight.device, network.dtype) for side in "AB"
            )
            layer.register_forward_hook(partial(_updated, down, up))


def _adapted(network: Any) -> dict[str, Any]:
    return {name: layer for name, layer in network.named_modules() if ".self_attn." in name and name.endswith("_proj")}


def _low_rank_key(layer: str, side: str) -> str:
    return f"{_BASE}.{layer}.lora_{side}.default.weight"


def _updated(down: Any, up: Any, layer: Any, inputs: Any, output: Any) -> Any:
    return output + (inputs[0].to(down) @ down.T @ up.T).to(output)  # alpha equals the rank, so there is no scale


def open_weights(folder: Path) -> Weights:
    return Weights.open(folder / DELTA_FILE, "NExT-GPT checkpoint")


def read(folder: Path, base: Path) -> tuple[Delta, Dialect]:
    dialect = Dialect(base / "tokenizer.model", folder)
    return Delta(open_weights(folder), llama.skeleton(base), dialect.size), dialect


def check(folder: Path, earlier: Mapping[str, Path]) -> None:
    if "language_model" in earlier:
        read(folder, earlier["language_model"])
    else:
        open_weights(folder).shape("llama_proj.weight", 2)


def output_width(folder: Path, modality: str) -> int:
    return open_weights(folder).shape(f"{_OUTPUT_PREFIXES[modality]}model.weight", 2)[0]
