"""EnCodec at 32 kHz, for music."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import torch
import transformers

from anyplay_adapters.machine.checkpoint import read_json
from anyplay_adapters.models.codecs.components import ENCODEC
from anyplay_adapters.models.native.weights import pretrained, wrong_file

_LAYERS, _CODES = 4, 2048


def load(folder: Path) -> Any:
    settings = read_json(folder / "config.json")
    if (settings.get("model_type"), settings.get("codebook_size")) != ("encodec", _CODES):
        raise wrong_file(folder, ENCODEC.title, f"its config.json does not describe an EnCodec of {_CODES} codes")
    network = pretrained(transformers.EncodecModel, folder, ENCODEC.title, torch.float32)
    if len(network.quantizer.layers) < _LAYERS:
        raise wrong_file(folder, ENCODEC.title, f"it has fewer than {_LAYERS} codebooks")
    return network


def encode(network: Any, samples: Any) -> list[list[int]]:
    """Mono samples at the network's rate, to layers by frames."""
    bandwidth = max(network.config.target_bandwidths)
    codes = network.encode(samples[None, None].to(network.device), bandwidth=bandwidth).audio_codes
    return list(codes[0, 0, :_LAYERS].tolist())


def decode(network: Any, layers: list[list[int]]) -> Any:
    return network.decode(torch.tensor([[layers]], device=network.device), [None]).audio_values[0, 0]


def check(path: Path, others: Mapping[str, Path]) -> None:
    load(path)
