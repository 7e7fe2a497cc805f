"""`diffusers:ID_OR_FOLDER`: makes an image, a video, a sound or a mesh from the last prompt."""

import re
from pathlib import Path, PurePosixPath
from typing import TYPE_CHECKING, Any

from anyplay_adapters.machine import checkpoint
from anyplay_adapters.models.hf.checkpoint_adapter import CheckpointAdapter
from anyplay_adapters.models.hf.options import CheckpointOptions
from anyplay_adapters.options import checked
from anyplay_adapters.protocol import Card, Emit, Request

if TYPE_CHECKING:
    from anyplay_adapters.models.diffusion.pipeline import DiffusionRunner

_INDEX = "model_index.json"
_FAMILIES = {"3d": "ShapE", "audio": "Audio|AceStep|Music", "video": "Video|Wan|LTX|Mochi|AnimateDiff"}
# These checkpoints were trained for other settings than their pipelines' defaults.
_RECIPES: dict[str, dict[str, Any]] = {
    "black-forest-labs/FLUX.2-klein-4B": {"num_inference_steps": 4, "guidance_scale": 1.0},
    "stabilityai/sd-turbo": {"num_inference_steps": 1, "guidance_scale": 0.0},
    "Wan-AI/Wan2.2-TI2V-5B-Diffusers": {"height": 704, "width": 1280},
    "openai/shap-e": {"num_inference_steps": 64, "guidance_scale": 15.0},
}


class DiffusersOptions(CheckpointOptions, frozen=True):
    arguments: dict[str, Any] = {}  # noqa: RUF012  (msgspec copies it)
    frame_rate: int = 24


class DiffusersAdapter(CheckpointAdapter):
    """The adapter of any pipeline that diffusers can load."""

    option_names = DiffusersOptions.__struct_fields__

    _layout = _INDEX
    _pipeline: "DiffusionRunner | None" = None

    @property
    def _settings(self) -> DiffusersOptions:
        return checked(self.options, DiffusersOptions)

    def describe(self) -> Card:
        folder = self._folder()
        gives = (_modality(folder),) if folder else ("image", *_FAMILIES)
        about = "A diffusers pipeline. It sees only the last prompt."
        takes = ("text",) if self._pipeline and not self._pipeline.takes_images else ("text", "image")
        unknown = () if self._pipeline else ("takes",) if folder else ("takes", "gives")
        return self._completed(Card(about, takes, gives, ("auto", *gives), draws_in_context=False, unknown=unknown))

    def load(self, emit: Emit) -> None:
        from anyplay_adapters.models.diffusion.pipeline import DiffusionRunner

        self._pipeline = DiffusionRunner(self._files(), _modality(self._files()), self._settings.device)

    def generate(self, request: Request, emit: Emit) -> None:
        assert self._pipeline
        options = self._settings
        self._pipeline.run(request, _RECIPES.get(self.target, {}) | options.arguments, options.frame_rate, emit)

    def _is_whole(self, folder: Path) -> bool:
        return (folder / _INDEX).exists()

    def _wanted_files(self, names: list[str]) -> list[str]:
        return pipeline_files(names)


def pipeline_files(names: list[str]) -> list[str]:
    """Each component's settings and one copy of its weights. The index comes last, and so marks a whole download."""
    paths = [PurePosixPath(name) for name in names if name.count("/") == 1]
    weights = [path for path in paths if path.suffix in (".safetensors", ".bin") and "." not in path.stem]
    safe = {path.parent for path in weights if path.suffix == ".safetensors"}
    chosen = [path for path in paths if path.suffix in (".json", ".txt", ".model", ".jinja")]
    chosen += [path for path in weights if path.suffix == ".safetensors" or path.parent not in safe]
    return [*map(str, chosen), _INDEX] if _INDEX in names else []


def _modality(folder: Path) -> str:
    name = str(checkpoint.read_json(folder / _INDEX).get("_class_name"))
    return next((modality for modality, family in _FAMILIES.items() if re.search(family, name)), "image")
