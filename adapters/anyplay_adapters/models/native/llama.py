"""Checks and loads a Llama folder. For workers only."""

import importlib.util
from pathlib import Path
from typing import Any

import torch
import transformers

from anyplay_adapters.machine import checkpoint, devices
from anyplay_adapters.models.native.adapter import NativeOptions
from anyplay_adapters.models.native.weights import Weights, wrong_file
from anyplay_adapters.protocol import ModelError
from anyplay_sessions.wording import shorten

_TITLE = "language model"
_BITS = {"int8": 8, "int4": 4}
SMALLER = 'set dtype = "int8" or "int4"'


def skeleton(folder: Path) -> Any:
    """The network without its weights, once the folder is known to hold every one of them."""
    settings = checkpoint.read_json(folder / "config.json")
    if (kind := settings.get("model_type")) != "llama":
        raise wrong_file(folder, _TITLE, f"its config.json describes “{kind}”, not a Llama")
    try:
        with torch.device("meta"):
            network = transformers.LlamaForCausalLM(transformers.LlamaConfig.from_dict(settings))
    except Exception as error:  # each setting is refused in its own way
        raise wrong_file(folder / "config.json", f"{_TITLE}'s settings", shorten(str(error), 160)) from error
    Weights.open(folder, _TITLE).require({name: weight.shape for name, weight in network.named_parameters()})
    return network


def load(folder: Path, options: NativeOptions, beside: int) -> Any:
    """`beside` is the bytes that the largest codec needs on the same device."""
    network, free = skeleton(folder), devices.free_memory(options.device)
    parameters, dtype, extra = network.num_parameters(), options.dtype, {}
    if bits := _BITS.get(dtype):
        if not importlib.util.find_spec("bitsandbytes"):
            raise ModelError(f'dtype = "{dtype}" needs bitsandbytes. Install it: .venv/bin/pip install bitsandbytes')
        parameters -= sum(weight.numel() for weight in network.model.layers.parameters()) * (16 - bits) // 16
    on_cpu = (next(iter(free)) if options.device == "auto" else options.device) == "cpu"
    if bits or dtype == "auto":  # the authors ran float16
        dtype = "float16" if not on_cpu else "bfloat16" if bits else "auto"
    device, precision = devices.place(parameters, free, options.device, dtype, beside=beside, smaller=SMALLER)
    if bits:
        extra["quantization_config"] = transformers.BitsAndBytesConfig(
            load_in_8bit=bits == 8, load_in_4bit=bits == 4, bnb_4bit_quant_type="nf4", bnb_4bit_compute_dtype=precision
        )
    try:
        return transformers.LlamaForCausalLM.from_pretrained(
            folder, dtype=precision, device_map=device, weights_only=True, local_files_only=True, **extra
        ).eval()
    except torch.OutOfMemoryError as error:
        raise devices.too_large(options.device, f"In config.toml, {SMALLER}.") from error
