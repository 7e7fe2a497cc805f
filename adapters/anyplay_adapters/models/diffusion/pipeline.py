"""Loads and calls a diffusers pipeline. For workers only."""

import inspect
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import diffusers
import torch
import transformers
import trimesh
from PIL import Image

from anyplay_adapters.machine import checkpoint, devices
from anyplay_adapters.protocol import Details, Emit, ModelError, Notice, OutOfMemory, Output, Progress, Request
from anyplay_adapters.speech import write_sound
from anyplay_sessions.media import video
from anyplay_sessions.wording import shorten

_LARGEST_INPUT = 1024


class DiffusionRunner:
    """A loaded diffusers pipeline, which turns a prompt into a file."""

    def __init__(self, folder: Path, modality: str, device: str) -> None:
        self._modality = modality
        sizes = [sum(map(checkpoint.parameters_in, _weights(each))) for each in folder.iterdir() if each.is_dir()]
        free = devices.free_memory()
        device = next(iter(free)) if device == "auto" else device
        # Only one component is on a GPU at a time.
        self._device, dtype = devices.place(max(sizes) if device.startswith("cuda") else sum(sizes), free, device)
        dtype = torch.float32 if modality == "3d" else dtype  # Shap-E's meshing has no 16-bit form
        try:
            self._pipe = diffusers.DiffusionPipeline.from_pretrained(
                folder, dtype=dtype, local_files_only=True, **_corrections(folder, dtype)
            )
        except (ImportError, OSError, ValueError) as error:
            raise ModelError(f"diffusers cannot load this pipeline: {shorten(str(error), 300)}") from error
        self._pipe.set_progress_bar_config(disable=True)
        self._place(self._pipe)
        self._takes_one = "image" in inspect.signature(self._pipe.__call__).parameters
        sibling = type(self._pipe).__name__.replace("Pipeline", "ImageToVideoPipeline")
        self._sibling = getattr(diffusers, sibling, None) if modality == "video" else None
        self.takes_images = self._takes_one or self._sibling is not None

    def run(self, request: Request, arguments: dict[str, Any], frame_rate: int, emit: Emit) -> None:
        prompt = request.history[-1]
        pictures = [part.path for part in prompt.parts if part.modality == "image"]
        pipe = self._as_sibling() if pictures and not self._takes_one else self._pipe
        accepted = inspect.signature(pipe.__call__).parameters
        if unknown := arguments.keys() - accepted.keys():
            raise ModelError(f"This pipeline has no argument {', '.join(sorted(unknown))}. Correct it in config.toml.")
        if "prompt" not in accepted:
            raise ModelError("This pipeline takes no text. Choose one that does.")
        if not pictures and _needs_a_picture(pipe):
            raise ModelError("This pipeline only edits, and sees only the last prompt. Attach an image to it.")
        limit = arguments.get("max_sequence_length") or _prompt_limit(pipe, accepted)
        if limit and len(pipe.tokenizer(prompt.text.strip()).input_ids) > limit:
            emit(Notice(f"This pipeline read only the first {limit} tokens of the prompt."))
        if len(request.history) > 1 or len(pictures) > 1:
            emit(Notice("A diffusers pipeline sees only the last prompt's text and its last image."))
        call = {"prompt": prompt.text.strip(), **arguments}
        emit(Details(given="\n".join([*(f"{name}: {value}" for name, value in call.items()), *pictures[-1:]])))
        if pictures:
            call["image"] = picture = Image.open(pictures[-1]).convert("RGB")
            picture.thumbnail((_LARGEST_INPUT, _LARGEST_INPUT))
        steps = arguments.get("num_inference_steps", getattr(accepted.get("num_inference_steps"), "default", 0))

        def report(step: int) -> None:
            emit(Progress(f"Denoising: step {step + 1}", min(1.0, (step + 1) / steps) if steps else None))

        def on_step(pipe: Any, step: int, time: Any, tensors: dict[str, Any]) -> dict[str, Any]:
            report(step)
            return tensors

        if "callback_on_step_end" in accepted:
            call["callback_on_step_end"] = on_step
        elif "callback" in accepted:
            call["callback"] = lambda step, *_: report(step)
        call["output_type"] = {"3d": "mesh", "audio": "np"}.get(self._modality, "pil")
        emit(Progress("Denoising"))
        torch.manual_seed(request.seed)
        try:
            result = pipe(**call)
        except torch.OutOfMemoryError as error:
            raise OutOfMemory("The device ran out of memory. Unload idle models, or ask for a smaller size.") from error
        if any(getattr(result, "nsfw_content_detected", None) or ()):
            emit(Notice("The pipeline's own safety checker blacked this image out."))
        emit(Output(self._modality, str(self._save(result, Path(request.folder), frame_rate))))

    def _place(self, pipe: Any) -> None:
        if self._device.startswith("cuda") and self._modality != "3d":
            pipe.enable_model_cpu_offload(device=self._device)
        else:
            pipe.to(self._device)

    def _as_sibling(self) -> Any:
        """The same components, in the pipeline that starts a video from an image."""
        sibling: Any = self._sibling
        known = dict(self._pipe.config) | self._pipe.components
        pipe = sibling(**{name: known.get(name) for name in inspect.signature(sibling).parameters})
        pipe.set_progress_bar_config(disable=True)
        return pipe

    def _save(self, result: Any, folder: Path, frame_rate: int) -> Path:
        if self._modality == "image":
            result.images[0].save(path := folder / "image.png")
        elif self._modality == "video":
            video.write(result.frames[0], path := folder / "video.mp4", frame_rate)
        elif self._modality == "3d":
            # diffusers' own writer fails on a colour that is slightly out of range.
            mesh = result.images[0]
            colours = torch.stack([mesh.vertex_channels[name] for name in "RGB"], 1).nan_to_num().clamp(0, 1) * 255
            vertices, faces, colours = (each.cpu().numpy() for each in (mesh.verts, mesh.faces, colours.byte()))
            trimesh.Trimesh(vertices, faces, vertex_colors=colours, process=False).export(path := folder / "mesh.ply")
        else:
            pipe = self._pipe
            rate = getattr(pipe, "sample_rate", None) or getattr(pipe, "vocoder", pipe.vae).config.sampling_rate
            write_sound(path := folder / "sound.wav", result.audios[0], rate)
        return path


def _needs_a_picture(pipe: Any) -> bool:
    return bool(re.search("Img2Img|Pix2Pix|ImageToVideo|Edit|Inpaint", type(pipe).__name__))


def _prompt_limit(pipe: Any, accepted: Mapping[str, inspect.Parameter]) -> int | None:
    """How many tokens of a prompt it reads, where that can be told."""
    if getattr(pipe, "tokenizer", None) is None:
        return None
    limit = accepted["max_sequence_length"].default if "max_sequence_length" in accepted else None
    return limit if isinstance(limit, int) else int(pipe.tokenizer.model_max_length)


def _weights(component: Path) -> list[Path]:
    plain = [path for path in component.iterdir() if "." not in path.stem]
    return [path for path in plain if path.suffix == ".safetensors"] or [p for p in plain if p.suffix == ".bin"]


def _corrections(folder: Path, dtype: Any) -> dict[str, Any]:
    index = checkpoint.read_json(folder / "model_index.json")
    if index.get("language_model") == ["transformers", "GPT2Model"]:  # AudioLDM2 names a class that cannot generate
        return {"language_model": transformers.GPT2LMHeadModel.from_pretrained(folder / "language_model", dtype=dtype)}
    if str(index.get("_class_name")).startswith("Wan"):  # its decoder needs float32
        return {"vae": diffusers.AutoencoderKLWan.from_pretrained(folder / "vae", dtype=torch.float32)}
    return {}
