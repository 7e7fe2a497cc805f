"""The three diffusers pipelines that NExT-GPT steers. For workers only."""

import inspect
from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import diffusers
import torch

from anyplay_adapters.machine.checkpoint import read_json
from anyplay_adapters.models.native import audio
from anyplay_adapters.models.native.network_cache import Report
from anyplay_adapters.models.native.weights import wrong_file
from anyplay_adapters.models.nextgpt import delta
from anyplay_adapters.protocol import ModelError
from anyplay_sessions.media import video
from anyplay_sessions.wording import shorten

_FRAME_RATE = 8
_MOST_BYTES = 7_500_000_000
_GUIDED = {"guidance_scale": 7.5, "num_inference_steps": 50}


@dataclass(frozen=True)
class Decoder:
    pipeline: str
    width_setting: str  # of its UNet: how wide a condition is
    suffix: str
    arguments: Mapping[str, Any]  # those of the authors' demo


DECODERS = {
    "image": Decoder("StableDiffusionPipeline", "cross_attention_dim", ".png", _GUIDED),
    "video": Decoder(
        "TextToVideoSDPipeline",
        "cross_attention_dim",
        ".mp4",
        _GUIDED | {"height": 320, "width": 576, "num_frames": 24},
    ),
    "audio": Decoder(
        "AudioLDMPipeline", "projection_class_embeddings_input_dim", ".wav", _GUIDED | {"audio_length_in_s": 9}
    ),
}


def check(modality: str, folder: Path, earlier: Mapping[str, Path]) -> None:
    decoder, title = DECODERS[modality], f"{modality} decoder"
    if (found := read_json(folder / "model_index.json").get("_class_name")) != decoder.pipeline:
        raise wrong_file(folder, title, f"it is a {found}, not a {decoder.pipeline}")
    width = read_json(folder / "unet" / "config.json").get(decoder.width_setting)
    if "checkpoint" in earlier and width != (wanted := delta.output_width(earlier["checkpoint"], modality)):
        raise wrong_file(folder, title, f"it takes conditions of {width} values, and NExT-GPT gives {wanted}")


check_image, check_video, check_audio = (partial(check, modality) for modality in ("image", "video", "audio"))


def room_needed(video_decoder: Path) -> int:
    """The bytes that the largest decoder needs at work: twice its weights, in a folder that may hold several copies."""
    return min(_MOST_BYTES, 2 * sum(path.stat().st_size for path in video_decoder.glob("*/*")))


def arguments_for(modality: str, chosen: Mapping[str, Any]) -> dict[str, Any]:
    decoder = DECODERS[modality]
    if unknown := chosen.keys() - inspect.signature(getattr(diffusers, decoder.pipeline).__call__).parameters.keys():
        raise ModelError(f"The {modality} decoder has no argument {min(unknown)}. Correct it in config.toml.")
    return {**decoder.arguments, **chosen}


def load(modality: str, folder: Path, dtype: Any) -> Any:
    try:
        kind = getattr(diffusers, DECODERS[modality].pipeline)
        pipe = kind.from_pretrained(folder, dtype=dtype, local_files_only=True)
    except (OSError, ValueError) as error:
        raise wrong_file(folder, f"{modality} decoder", shorten(str(error), 200).rstrip(".")) from error
    pipe.set_progress_bar_config(disable=True)
    pipe.vae.enable_slicing()  # all frames at once would not fit beside the language model
    return pipe


def decode(
    modality: str, condition: Any, arguments: dict[str, Any], seed: int, path: Path, pipe: Any, report: Report
) -> bool:
    """Returns whether the safety checker blacked the image out."""

    def on_step(step: int, *ignored: Any) -> dict[str, Any]:
        report(min(1, (step + 1) / arguments["num_inference_steps"]))
        return {}

    condition = condition.to(pipe.device, pipe.dtype)
    run = partial(pipe, **arguments, generator=torch.Generator().manual_seed(seed))
    if modality == "audio":
        samples = run(prompt_embeds=condition[:, 0], callback=on_step).audios[0]
        audio.write(path, samples, pipe.vocoder.config.sampling_rate)
    elif modality == "video":
        video.write(run(prompt_embeds=condition, callback=on_step, output_type="pil").frames[0], path, _FRAME_RATE)
    else:
        result = run(prompt_embeds=condition, callback_on_step_end=lambda _, step, *rest: on_step(step))
        result.images[0].save(path)
        return any(result.nsfw_content_detected or ())
    return False
