"""Reads pictures, videos and sounds in the form that a model's processor takes. For workers only."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from PIL import Image
from transformers.video_utils import VideoMetadata

from anyplay_adapters.models.hf.options import ChatModelOptions
from anyplay_adapters.protocol import ModelError, Part
from anyplay_sessions.media import containers, sound, video

_FRAME_RATE = 2
_FRAME_SIZE = (768, 768)
_FREE_SIZE_PIXELS = 2_100_000  # for models with no fixed size, to which a phone's photo would be 16,000 tokens
_CLIP_SECONDS = 30  # for a processor that states no limit


def modalities(processor: Any, config: Any) -> tuple[str, ...]:
    """What the model takes. One processor serves a whole family, some of whose members lack a tower."""
    towers = getattr(config, "thinker_config", config)
    takes = ["text"]
    if getattr(processor, "image_processor", None):
        takes.append("image")
    if _sound_reader(processor) and getattr(towers, "audio_config", None):
        takes.append("audio")
    if getattr(processor, "video_processor", None) and "video" in str(processor.chat_template):
        takes.append("video")
    return tuple(takes)


def _sound_reader(processor: Any) -> Any:
    return getattr(processor, "audio_processor", None) or getattr(processor, "feature_extractor", None)


class MediaEncoder:
    """Calls a processor with a prompt's text and files. Whatever it leaves out, it adds to `notices`."""

    def __init__(self, processor: Any, takes: Sequence[str], options: ChatModelOptions) -> None:
        self.takes = takes
        self._processor, self._most_frames = processor, options.max_frames
        has_free_size = hasattr(getattr(processor, "image_processor", None), "merge_size")
        self._most_pixels = options.max_pixels or (_FREE_SIZE_PIXELS if has_free_size else math.inf)

    def with_sound_tracks(self, parts: Sequence[Part], notices: list[str]) -> list[Part]:
        """The parts, with each video followed by its sound if the model hears."""
        heard = []
        for part in parts:
            heard.append(part)
            if part.modality == "video" and _facts(part).sample_rate:
                if "audio" in self.takes:
                    heard.append(Part("audio", path=part.path))
                else:
                    notices.append("The model did not hear a video's sound track.")
        return heard

    def encode(self, text: str, media: Sequence[Part], notices: list[str], **options: Any) -> dict[str, Any]:
        images, videos, sounds = ([p for p in media if p.modality == kind] for kind in ("image", "video", "audio"))
        inputs: dict[str, Any] = {}
        if images:
            inputs["images"] = [[self._picture(part, notices) for part in images]]
        if videos:
            frames, timings = self._videos(videos, notices)
            inputs |= {"videos": [frames], "video_metadata": timings, "do_sample_frames": False}
        if sounds:
            inputs["audio"] = [self._sound(part, notices) for part in sounds]
        tensors = dict(self._processor(text=[text], return_tensors="pt", **inputs, **options))
        tensors.pop("video_metadata", None)
        if "video_second_per_grid" in tensors:  # Qwen's omni processors take all videos for two frames a second
            seconds = torch.tensor([timing.duration for timing in inputs["video_metadata"]])
            tensors["video_second_per_grid"] = seconds / tensors["video_grid_thw"][:, 0]
        if videos and "pixel_values" in self._processor.video_processor.model_input_names:
            tensors |= self._pixels_in_order(media, inputs, options)
        return tensors

    def _pixels_in_order(self, media: Sequence[Part], inputs: dict[str, Any], options: dict[str, Any]) -> Any:
        """SmolVLM2 has one tensor for pictures and frames, in which its processor keeps only the frames."""
        processor, pieces = self._processor, []
        pictures, videos = iter(inputs.get("images", [[]])[0]), iter(inputs["videos"][0])
        tiling = {name: value for name, value in options.items() if name == "do_image_splitting"}
        for part in media:
            if part.modality == "image":
                pieces.append(processor.image_processor([[next(pictures)]], return_tensors="pt", **tiling))
            else:
                pieces.append(processor.video_processor([next(videos)], return_tensors="pt", do_sample_frames=False))
        names = ("pixel_values", "pixel_attention_mask")
        return {name: torch.cat([piece[name] for piece in pieces], 1) for name in names}

    def _picture(self, part: Part, notices: list[str]) -> Image.Image:
        picture = Image.open(part.path).convert("RGB")
        if (excess := picture.width * picture.height / self._most_pixels) > 1:
            width, height = (max(1, int(side / math.sqrt(excess))) for side in picture.size)
            notices.append(f"A picture was scaled down to {width} × {height}. For more, raise `max_pixels`.")
            return picture.resize((width, height), Image.Resampling.BICUBIC)
        return picture

    def _videos(self, parts: Sequence[Part], notices: list[str]) -> tuple[list[Any], list[Any]]:
        """All get as many frames as the longest, since most processors stack them. Some take frames in pairs."""
        lengths = [_facts(part).seconds for part in parts]
        wanted = 2 * max(2, round(max(lengths) * _FRAME_RATE / 2))
        if (count := min(wanted, self._most_frames)) < wanted:
            notices.append(f"The model saw {count} frames of a longer video. For more, raise `max_frames`.")
        videos: list[Any] = []
        timings = []
        for part, seconds in zip(parts, lengths, strict=True):
            if not (frames := video.sample(Path(part.path), seconds, count, _FRAME_SIZE)):
                raise ModelError("A video has no frame that can be decoded. Attach another copy of it.")
            frames += frames[-1:] * (count - len(frames))
            videos.append(np.stack([np.asarray(frame.picture.resize(frames[0].picture.size)) for frame in frames]))
            # Processors tell a frame's time by its number. Counting milliseconds also suits a varying frame rate.
            numbers = [round(frame.time * 1000) for frame in frames]
            timings.append(VideoMetadata(max(1, round(seconds * 1000)), 1000, duration=seconds, frames_indices=numbers))
        return videos, timings

    def _sound(self, part: Part, notices: list[str]) -> Any:
        reader = _sound_reader(self._processor)
        rate = reader.sampling_rate
        most, length = getattr(reader, "n_samples", _CLIP_SECONDS * rate), 0
        blocks = [np.zeros(0, np.int16)]
        for block in sound.blocks(Path(part.path), rate, 1):
            blocks.append(block[:, 0])
            if (length := length + len(block)) > most:
                notices.append(f"The model heard only the first {most // rate} s of a longer sound.")
                break
        samples = np.concatenate(blocks)[:most] / np.float32(32768)
        return np.pad(samples, (0, max(0, rate // 10 - len(samples))))  # less would give no token


def _facts(part: Part) -> Any:
    path = Path(part.path)
    return containers.measure(path, path.suffix[1:])[2]
