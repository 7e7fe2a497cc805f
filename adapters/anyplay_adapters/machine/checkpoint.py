"""Reads a checkpoint's settings and sizes without loading its weights."""

import json
import math
import struct
from pathlib import Path
from typing import Any

from anyplay_adapters.protocol import ModelError


def read_json(path: Path) -> dict[str, Any]:
    try:
        return dict(json.loads(path.read_bytes()))
    except (OSError, TypeError, ValueError) as error:
        raise ModelError(f"{path} cannot be read ({error}). Download the model again.") from error


def weight_files(folder: Path) -> list[Path]:
    """The weight files, or none unless they are all there."""
    for single in ("model.safetensors", "pytorch_model.bin"):
        index = folder / f"{single}.index.json"
        names = set(read_json(index).get("weight_map", {}).values()) if index.exists() else {single}
        if all((folder / name).exists() for name in names):
            return [folder / name for name in sorted(names)]
    return []


def is_whole(folder: Path) -> bool:
    return (folder / "config.json").exists() and bool(weight_files(folder))


def modalities(folder: Path) -> tuple[str, ...]:
    """What a chat model takes, as far as its files tell."""
    config = read_json(folder / "config.json")
    towers = [key for key, value in config.get("thinker_config", config).items() if value is not None]
    takes = ["text"]
    if any(key.startswith(("vision", "image_token", "vq_")) for key in towers):
        takes.append("image")
    if "audio_config" in towers:
        takes.append("audio")
    templates = [*folder.glob("chat_template.*"), *folder.glob("processor_config.json")]
    templates = templates or list(folder.glob("tokenizer_config.json"))
    if "image" in takes and any(b"video" in path.read_bytes() for path in templates):
        takes.append("video")
    return tuple(takes)


def chat_template(folder: Path) -> str:
    """Its text, for searching. Older checkpoints keep it among the tokenizer's settings."""
    own = [path.read_text("utf-8", "replace") for path in folder.glob("chat_template.*")]
    older = (str(read_json(path).get("chat_template")) for path in folder.glob("tokenizer_config.json"))
    return "".join(own or older)


def is_float32(folder: Path) -> bool:
    config = read_json(folder / "config.json")
    return "float32" in (config.get("dtype"), config.get("torch_dtype"))


def parameter_count(folder: Path) -> int:
    return sum(map(parameters_in, weight_files(folder)))


def parameters_in(path: Path) -> int:
    if path.suffix != ".safetensors":
        return path.stat().st_size // 2
    try:
        with path.open("rb") as file:
            header = json.loads(file.read(min(struct.unpack("<Q", file.read(8))[0], 100_000_000)))
    except (ValueError, struct.error) as error:
        raise ModelError(f"{path} is damaged. Delete it and download it again.") from error
    return sum(math.prod(entry["shape"]) for name, entry in header.items() if name != "__metadata__")
