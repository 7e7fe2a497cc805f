"""Checks the base model, and makes Vicuna v0 from LLaMA-1 and the published difference. For workers only."""

import hashlib
import json
import shutil
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import platformdirs
import safetensors.torch
import torch
from filelock import FileLock

from anyplay_adapters.machine import checkpoint
from anyplay_adapters.models.native import llama
from anyplay_adapters.models.native.weights import Weights
from anyplay_adapters.models.nextgpt.bases import wrong_base
from anyplay_adapters.protocol import Emit, ModelError, Progress
from anyplay_sessions.wording import file_size

_TABLES = ("model.embed_tokens.weight", "lm_head.weight")
_DIFFERENCE = "Vicuna v0 difference"


def check(folder: Path, earlier: Mapping[str, Path]) -> None:
    llama.skeleton(folder)
    if _is_a_difference(Weights.open(folder, "language model")):
        raise wrong_base(folder, "it holds only the difference between Vicuna and LLaMA")


def check_difference(folder: Path, earlier: Mapping[str, Path]) -> None:
    difference = Weights.open(folder, _DIFFERENCE)
    if base := earlier.get("language_model"):
        shapes = {name: weight.shape for name, weight in llama.skeleton(base).named_parameters()}
        difference.require(shapes | {name: (shapes[name][0] + 1, shapes[name][1]) for name in _TABLES})
    if not _is_a_difference(difference):
        raise difference.wrong("it is a whole model")


def _is_a_difference(weights: Weights) -> bool:
    """A model's last norm scales by one or more, and tuning hardly moves it."""
    weights.shape(key := "model.norm.weight", 1)
    return bool(weights.tensors[key].float().mean().abs() < 0.25)


def folder_of(paths: Mapping[str, Path], emit: Emit) -> Path:
    """Vicuna v0 as it was given, or merged once into the cache."""
    base, difference = paths["language_model"], paths.get("vicuna_difference")
    check(base, {})
    if not difference:
        return base
    check_difference(difference, paths)
    files = [*checkpoint.weight_files(base), *checkpoint.weight_files(difference)]
    version = hashlib.sha256(str([(path, path.stat().st_mtime) for path in files]).encode()).hexdigest()[:16]
    target = platformdirs.user_cache_path("anyplay", appauthor=False) / "weights" / f"vicuna-7b-v0-{version}"
    try:
        target.mkdir(parents=True, exist_ok=True)
        with FileLock(target / "lock"):
            if not (target / "config.json").exists():
                _merge(base, difference, target, emit)
    except (OSError, safetensors.SafetensorError) as error:
        size = file_size(2 * checkpoint.parameter_count(difference))
        raise ModelError(f"Vicuna could not be written to {target} ({error}). It needs {size} there.") from error
    return target


def _merge(base: Path, difference: Path, target: Path, emit: Emit) -> None:
    """A file for each tensor, so that memory never holds more. The settings come last, and mark a whole folder."""
    plain, added = Weights.open(base, "language model").tensors, Weights.open(difference, _DIFFERENCE).tensors
    files = {name: f"{name}.safetensors" for name, _ in llama.skeleton(base).named_parameters()}
    for index, (name, file) in enumerate(files.items()):
        emit(Progress("Making Vicuna v0 from LLaMA-1, once", round(index / len(files), 2)))
        merged: Any = added[name].to(torch.float32, copy=True)
        merged[: len(plain[name])] += plain[name]
        safetensors.torch.save_file({name: merged.half()}, target / file, {"format": "pt"})
    (target / "model.safetensors.index.json").write_text(json.dumps({"metadata": {}, "weight_map": files}))
    shutil.copyfile(base / "tokenizer.model", target / "tokenizer.model")
    settings = checkpoint.read_json(base / "config.json") | {"vocab_size": len(added[_TABLES[0]])}
    (target / "config.json").write_text(json.dumps(settings))
