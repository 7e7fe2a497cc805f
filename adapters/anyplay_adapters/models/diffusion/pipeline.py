"""Loads and calls a diffusers pipeline. For workers only."""

import inspect
import math
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import diffusers
import torch
import transformers
import trimesh
from PIL import Image, ImageOps

from anyplay_adapters.machine import checkpoint, devices
from anyplay_adapters.models.diffusion import files
from anyplay_adapters.protocol import Details, Emit, ModelError, Notice, OutOfMemory, Output, Progress, Request
from anyplay_adapters.speech import write_sound
from anyplay_sessions.media import video
from anyplay_sessions.wording import shorten

_LARGEST_INPUT = 1024
_SIDES = ("width", "height")
_SIDE_STEP = 32  # pixels; a video's sides must be multiples of it
# Bytes of a GPU for activations, beside the weights. They are estimates.
_ACTIVATIONS = {"image": 2 * 10**9, "video": 6 * 10**9, "audio": 10**9, "3d": 2 * 10**9}


def placed(sizes: list[int], modality: str, device: str) -> tuple[str, Any, dict[str, int]]:
    """The device and dtype for components with so many parameters, and the room that they need on a GPU to work."""
    free = devices.free_memory(device)
    if not (next(iter(free)) if device == "auto" else device).startswith("cuda"):
        return *devices.place(sum(sizes), free, device), {}
    if modality == "3d":  # it stays on the GPU
        device, dtype = devices.place(sum(sizes), free, device, "float32", beside=_ACTIVATIONS["3d"], spread=False)
        return device, dtype, {devices.uuid_of(device): _ACTIVATIONS["3d"]}
    # Only one component is on the GPU at a time. Small ones have small activations.
    beside = min(_ACTIVATIONS[modality], 2 * max(sizes))
    device, dtype = devices.place(max(sizes), free, device, beside=beside, spread=False)
    return device, dtype, {devices.uuid_of(device): int(max(sizes) * dtype.itemsize * devices.HEADROOM) + beside}


class DiffusionRunner:
    """A loaded diffusers pipeline, which turns a prompt into a file."""

    def __init__(self, folder: Path, modality: str, device: str) -> None:
        self._modality = modality
        self._device, dtype, self.gpu_room = placed(files.component_sizes(folder), modality, device)
        dtype = torch.float32 if modality == "3d" else dtype  # Shap-E's meshing has no 16-bit form
        try:
            self._pipe = diffusers.DiffusionPipeline.from_pretrained(
                folder, dtype=dtype, local_files_only=True, **_corrections(folder, dtype)
            )
        except (ImportError, OSError, ValueError) as error:
            raise ModelError(f"diffusers cannot load this pipeline: {shorten(str(error), 300)}") from error
        self._pipe.set_progress_bar_config(disable=True)
        if modality == "video" and hasattr(getattr(self._pipe, "vae", None), "use_tiling"):
            self._pipe.vae.enable_tiling()  # decoding whole frames would take more memory than all the denoising
        self._place(self._pipe)
        self._takes_one = "image" in inspect.signature(self._pipe.__call__).parameters
        sibling = type(self._pipe).__name__.replace("Pipeline", "ImageToVideoPipeline")
        self._sibling = getattr(diffusers, sibling, None) if modality == "video" else None
        self.takes_images = self._takes_one or self._sibling is not None

    def run(
        self, request: Request, recipe: dict[str, Any], chosen: dict[str, Any], frame_rate: int, emit: Emit
    ) -> None:
        """`chosen` are the user's arguments, which go before those of the `recipe`."""
        prompt = request.history[-1]
        pictures = [part.path for part in prompt.parts if part.modality == "image"]
        pipe = self._as_sibling() if pictures and not self._takes_one else self._pipe
        accepted = inspect.signature(pipe.__call__).parameters
        if unknown := chosen.keys() - accepted.keys():
            raise ModelError(f"This pipeline has no argument {', '.join(sorted(unknown))}. Correct it in config.toml.")
        arguments = {name: value for name, value in recipe.items() if name in accepted} | chosen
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
        if pictures:
            call["image"] = picture = Image.open(pictures[-1]).convert("RGB")
            width, height = (call.get(side, getattr(accepted.get(side), "default", None)) for side in _SIDES)
            if self._modality == "video" and isinstance(width, int) and isinstance(height, int):
                call |= _first_frame(picture, width, height, fixed=bool(chosen.keys() & _SIDES), emit=emit)
            else:
                picture.thumbnail((_LARGEST_INPUT, _LARGEST_INPUT))
        given = [f"{name}: {value}" for name, value in call.items() if name != "image"]
        emit(Details(given="\n".join([*given, *pictures[-1:]])))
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
        finally:
            self._pipe.maybe_free_model_hooks()  # after Stop or a failure, a component would stay on the GPU
            torch.cuda.empty_cache()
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


def _first_frame(picture: Image.Image, width: int, height: int, *, fixed: bool, emit: Emit) -> dict[str, Any]:
    """A pipeline would stretch the picture. So the video takes its shape, or if its size is `fixed`, it is cropped."""
    if not fixed:
        scale = math.sqrt(width * height / (picture.width * picture.height))
        width, height = (max(1, round(side * scale / _SIDE_STEP)) * _SIDE_STEP for side in picture.size)
    if not math.isclose(width / height, picture.width / picture.height, rel_tol=0.05):
        emit(Notice(f"The picture was cropped to the video's shape, {width} × {height}."))
    return {"image": ImageOps.fit(picture, (width, height)), "width": width, "height": height}


def _needs_a_picture(pipe: Any) -> bool:
    return bool(re.search("Img2Img|Pix2Pix|ImageToVideo|I2V(?!A)|Edit|Inpaint", type(pipe).__name__))


def _prompt_limit(pipe: Any, accepted: Mapping[str, inspect.Parameter]) -> int | None:
    """How many tokens of a prompt it reads, where that can be told."""
    if getattr(pipe, "tokenizer", None) is None:
        return None
    limit = accepted["max_sequence_length"].default if "max_sequence_length" in accepted else None
    return limit if isinstance(limit, int) else int(pipe.tokenizer.model_max_length)


def _corrections(folder: Path, dtype: Any) -> dict[str, Any]:
    index = checkpoint.read_json(folder / files.INDEX)
    if index.get("language_model") == ["transformers", "GPT2Model"]:  # AudioLDM2 names a class that cannot generate
        return {"language_model": transformers.GPT2LMHeadModel.from_pretrained(folder / "language_model", dtype=dtype)}
    if str(index.get("_class_name")).startswith("Wan"):  # its decoder needs float32
        return {"vae": diffusers.AutoencoderKLWan.from_pretrained(folder / "vae", dtype=torch.float32)}
    return {}
