"""The files of a diffusers pipeline: which to download, and what a folder holds."""

import re
from pathlib import Path, PurePosixPath

from anyplay_adapters.machine import checkpoint

INDEX = "model_index.json"
_WEIGHTLESS = re.compile("Tokenizer|Processor|Extractor|Scheduler|Guidance")


def pipeline_files(names: list[str]) -> list[str]:
    """Each component's settings and one copy of its weights. The index comes last."""
    paths = [PurePosixPath(name) for name in names if name.count("/") == 1]
    weights = [path for path in paths if path.suffix in (".safetensors", ".bin") and "." not in path.stem]
    safe = {path.parent for path in weights if path.suffix == ".safetensors"}
    chosen = [path for path in paths if path.suffix in (".json", ".txt", ".model", ".jinja")]
    chosen += [path for path in weights if path.suffix == ".safetensors" or path.parent not in safe]
    return [*map(str, chosen), INDEX] if INDEX in names else []


def pipeline_is_whole(folder: Path) -> bool:
    """Another program may have fetched the index with only a variant of the weights, such as fp16."""
    return (folder / INDEX).is_file() and all(map(_weights, _networks(folder)))


def component_sizes(folder: Path) -> list[int]:
    """The parameters of each component that has any."""
    return [sum(map(checkpoint.parameters_in, _weights(network))) for network in _networks(folder)]


def _networks(folder: Path) -> list[Path]:
    """The folders of the components that have weights. The index gives each component's library and class."""
    index = checkpoint.read_json(folder / INDEX)
    classes = {name: entry[1] for name, entry in index.items() if isinstance(entry, list) and len(entry) == 2}
    networks = [
        folder / name for name, kind in classes.items() if isinstance(kind, str) and not _WEIGHTLESS.search(kind)
    ]
    return [network for network in networks if (network / "config.json").exists()]


def _weights(network: Path) -> list[Path]:
    """The plain weight files, or none unless every shard is there."""
    for suffix in (".safetensors", ".bin"):
        if found := [path for path in network.glob(f"*{suffix}") if "." not in path.stem]:
            shards = [int(total) for path in found for total in re.findall(r"-of-(\d+)$", path.stem)]
            return found if len(shards) >= min(shards, default=0) else []
    return []
