"""Reads weight files without running them, and holds their keys and shapes against a network. For workers only."""

import re
import zipfile
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

import safetensors.torch
import torch

from anyplay_adapters.machine import checkpoint
from anyplay_adapters.protocol import ModelError
from anyplay_sessions.wording import count, shorten

_T = TypeVar("_T")


def wrong_file(path: Path, title: str, cause: str) -> ModelError:
    return ModelError(f"{path} is not the {title}: {cause}. Point at the right one, or download it again.")


@dataclass(frozen=True)
class Weights:
    """The tensors of a weight file, by name."""

    path: Path
    title: str  # what the file is meant to be
    tensors: Mapping[str, Any]

    @classmethod
    def open(cls, path: Path, title: str) -> "Weights":
        """A file or a transformers folder. It is mapped, so a tensor costs nothing until it is used."""
        tensors: dict[str, Any] = {}
        for file in checkpoint.weight_files(path) if path.is_dir() else [path]:
            try:
                if file.suffix == ".safetensors":
                    tensors |= safetensors.torch.load_file(file)
                else:
                    tensors |= torch.load(file, map_location="cpu", weights_only=True, mmap=zipfile.is_zipfile(file))
            except Exception as error:  # a foreign or damaged file fails in many ways
                raise wrong_file(file, title, "it is damaged, or holds more than a table of tensors") from error
        return cls(path, title, {key: value for key, value in tensors.items() if isinstance(value, torch.Tensor)})

    def wrong(self, cause: str) -> ModelError:
        return wrong_file(self.path, self.title, cause)

    def shape(self, key: str, dimensions: int) -> tuple[int, ...]:
        if key not in self.tensors:
            raise self.wrong(f"it lacks {key}")
        if len(shape := tuple(self.tensors[key].shape)) != dimensions:
            raise self.wrong(f"{key} has the shape {list(shape)}")
        return shape

    def depth(self, prefix: str) -> int:
        """How many numbered blocks follow the prefix."""
        found = (re.match(rf"{re.escape(prefix)}(\d+)\.", key) for key in self.tensors)
        return max((int(match[1]) + 1 for match in found if match), default=0)

    def require(self, shapes: Mapping[str, Sequence[int]]) -> None:
        """Other keys are ignored, as published files hold what only training needs."""
        if missing := [key for key in shapes if key not in self.tensors]:
            raise self.wrong(f"it lacks {count(len(missing), 'tensor')}, such as {missing[0]}")
        for key, shape in shapes.items():
            if (found := list(self.tensors[key].shape)) != list(shape):
                raise self.wrong(f"{key} has the shape {found}, not {list(shape)}")

    def fill(self, build: Callable[[], _T], renames: Sequence[tuple[str, str]] = (), **made: Any) -> _T:
        """Builds a network around the tensors, in their stored precision.

        `renames` are substitutions that turn its keys into the file's. `made` has the tensors that are not in the file.
        """
        try:
            with torch.device("meta"):
                network: Any = build()
        except (AssertionError, RuntimeError, ValueError) as error:
            raise self.wrong(f"its sizes do not fit together ({shorten(str(error), 120)})") from error
        own = network.state_dict()
        names = {key: _renamed(key, renames) for key in own if key not in made}
        self.require({name: own[key].shape for key, name in names.items()})
        network.load_state_dict({key: self.tensors[name] for key, name in names.items()} | made, assign=True)
        filled: _T = network.eval().requires_grad_(False)
        return filled


def _renamed(key: str, renames: Sequence[tuple[str, str]]) -> str:
    for pattern, replacement in renames:
        key = re.sub(pattern, replacement, key)
    return key


def pretrained(kind: Any, folder: Path, title: str, dtype: Any = None) -> Any:
    """A transformers or diffusers network. Left to themselves, both make up the weights that a folder lacks."""
    try:
        network, report = kind.from_pretrained(folder, dtype=dtype, local_files_only=True, output_loading_info=True)
    except MemoryError:
        raise
    except Exception as error:  # a foreign or damaged folder fails in many ways
        raise wrong_file(folder, title, shorten(str(error), 200).rstrip(".")) from error
    if missing := sorted(report["missing_keys"]):
        raise wrong_file(folder, title, f"it lacks {count(len(missing), 'tensor')}, such as {missing[0]}")
    return network.eval().requires_grad_(False)
