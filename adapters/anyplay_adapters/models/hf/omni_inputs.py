"""Qwen2.5-Omni's inputs. Its own processor cannot load without torchvision, even for text. For workers only."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
import torch
import transformers
from PIL import Image

from anyplay_adapters.models.hf.prompting import Prompter
from anyplay_adapters.protocol import Part
from anyplay_sessions.media import containers, sound, video

_FRAME_RATE, _MOST_FRAMES = 2, 32
_FRAME_PIXELS = {"shortest_edge": 128 * 28 * 28, "longest_edge": 768 * 28 * 28}

Tensors = dict[str, Any]


@dataclass
class OmniProcessor:
    tokenizer: Any
    pictures: Any
    features: Any
    chat_template: str | None

    @classmethod
    def from_pretrained(cls, folder: Path, **source: Any) -> Self:
        kinds = transformers.AutoTokenizer, transformers.Qwen2VLImageProcessorPil, transformers.WhisperFeatureExtractor
        tokenizer, pictures, features = (kind.from_pretrained(folder, **source) for kind in kinds)
        settings, _ = transformers.ProcessorMixin.get_processor_dict(folder, local_files_only=True)
        return cls(tokenizer, pictures, features, settings.get("chat_template"))

    def apply_chat_template(self, messages: list[dict[str, Any]], **options: Any) -> Any:
        return self.tokenizer.apply_chat_template(messages, chat_template=self.chat_template, **options)


class OmniPrompter(Prompter):
    def _tensors(self, text: str, media: Sequence[Part], notices: list[str]) -> Tensors:
        readers = {"image": self._image, "audio": self._sound, "video": self._video}
        read = [readers[part.modality](Path(part.path), notices) for part in media]
        lengths = iter(length for length, _ in read)
        placeholders = "|".join(re.escape(getattr(self.tokenizer, f"{kind}_token")) for kind in readers)
        text = re.sub(placeholders, lambda found: found[0] * next(lengths), text)
        names = {name for _, tensors in read for name in tensors}
        joined = {name: torch.cat([tensors[name] for _, tensors in read if name in tensors]) for name in names}
        return dict(self.tokenizer(text, return_tensors="pt", return_token_type_ids=False)) | joined

    def _image(self, path: Path, notices: list[str]) -> tuple[int, Tensors]:
        pictures = self._processor.pictures
        tensors = dict(pictures(Image.open(path), return_tensors="pt"))
        return len(tensors["pixel_values"]) // pictures.merge_size**2, tensors

    def _sound(self, path: Path, notices: list[str]) -> tuple[int, Tensors]:
        features = self._processor.features
        rate = features.sampling_rate
        samples = np.concatenate(list(sound.blocks(path, rate, 1)))[:, 0] / np.float32(32768)
        if len(samples) > features.n_samples:
            notices.append(f"The model heard only the first {features.n_samples // rate} s of a longer sound.")
        samples = np.pad(samples, (0, max(0, rate // 10 - len(samples))))  # less would give no token
        mel = features(
            samples, sampling_rate=rate, padding="max_length", return_attention_mask=True, return_tensors="pt"
        )
        length = (int(mel.attention_mask.sum()) + 1) // 4  # a convolution and a pooling each halve the frames
        return length, {"input_features": mel.input_features, "feature_attention_mask": mel.attention_mask}

    def _video(self, path: Path, notices: list[str]) -> tuple[int, Tensors]:
        pictures = self._processor.pictures
        depth, facts = pictures.temporal_patch_size, containers.measure(path, path.suffix[1:])[2]
        wanted = depth * max(2, round(facts.seconds * _FRAME_RATE / depth))
        frames = [frame.picture for frame in video.sample(path, facts.seconds, min(wanted, _MOST_FRAMES), (1920, 1920))]
        if wanted > _MOST_FRAMES:
            notices.append(f"The model saw {_MOST_FRAMES} frames of a longer video.")
        if facts.sample_rate:
            notices.append("The model did not hear a video's sound track. Attach that as a sound.")
        stills = pictures(frames, size=_FRAME_PIXELS, return_tensors="pt")
        steps, (_, rows, columns) = len(frames) // depth, stills.image_grid_thw[0].tolist()
        # A still's patch repeats its picture along time, where a video's holds successive frames.
        patches = stills.pixel_values.reshape(steps, depth, rows * columns, 3, depth, -1)[:, :, :, :, 0]
        patches = patches.permute(0, 2, 3, 1, 4).reshape(steps * rows * columns, -1)
        return len(patches) // pictures.merge_size**2, {
            "pixel_values_videos": patches,
            "video_grid_thw": torch.tensor([[steps, rows, columns]]),
            "video_second_per_grid": torch.tensor([facts.seconds / steps]),
        }
