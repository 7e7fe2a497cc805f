"""What a pipeline makes, and the settings that its checkpoint was trained for."""

import re
from pathlib import Path, PurePath
from typing import Any

from anyplay_adapters.machine import checkpoint
from anyplay_adapters.models.diffusion.files import INDEX

# By the pipeline's class. A test holds this against every pipeline of the installed diffusers.
_FAMILIES = {
    "video": (
        "Video|[TI]2V|Wan|LTX|Mochi|AnimateDiff|Allegro|AnyFlow|ChronoEdit|ConsisID|Cosmos2_5|ToWorld|EasyAnimate"
        "|Helios|Kandinsky6SR|Latte|Lucy|PIAPipeline|SanaWM|SkyReels"
    ),
    "audio": "Audio|AceStep|Music|DanceDiffusion|Spectrogram",
    "3d": "ShapE",
}
MODALITIES = ("image", *_FAMILIES)
_FEW_STEPS = {"num_inference_steps": 4, "guidance_scale": 1.0}
# By the repository's name, in lower case. These were trained for other settings than their pipelines' defaults.
_BY_NAME: dict[str, dict[str, Any]] = {
    "flux.1-schnell": {"num_inference_steps": 4, "guidance_scale": 0.0, "max_sequence_length": 256},
    "flux.2-klein-4b": _FEW_STEPS,
    "flux.2-klein-9b": _FEW_STEPS,
    "sd-turbo": {"num_inference_steps": 1, "guidance_scale": 0.0},
    "sdxl-turbo": {"num_inference_steps": 1, "guidance_scale": 0.0},
    "shap-e": {"num_inference_steps": 64, "guidance_scale": 15.0},
    "wan2.2-ti2v-5b-diffusers": {"height": 704, "width": 1280},
    "z-image-turbo": {"num_inference_steps": 8, "guidance_scale": 0.0},
}
_WAN_AVOIDS = "overexposed, static, still picture, blurred, subtitles, low quality, JPEG artifacts, deformed"


def modality_of(class_name: str) -> str:
    return next((modality for modality, family in _FAMILIES.items() if re.search(family, class_name)), "image")


def modality(folder: Path) -> str:
    return modality_of(_class_name(folder))


def arguments(source: str, folder: Path) -> dict[str, Any]:
    """A local copy is known by its folder's name, by its place in a Hub cache, or by the id that it was saved from."""
    saved_from = str(checkpoint.read_json(folder / INDEX).get("_name_or_path"))
    names = [PurePath(source).name, folder.parent.parent.name.rpartition("--")[2], PurePath(saved_from).name]
    recipe = next((_BY_NAME[name.lower()] for name in names if name.lower() in _BY_NAME), {})
    return {"negative_prompt": _WAN_AVOIDS} | recipe if _class_name(folder).startswith("Wan") else recipe


def _class_name(folder: Path) -> str:
    return str(checkpoint.read_json(folder / INDEX).get("_class_name"))
