"""Paints SEED-2 codes with the networks of stable unCLIP. The stock pipeline would load an unused image encoder."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import diffusers
import torch
import transformers
from diffusers.pipelines.stable_diffusion.stable_unclip_image_normalizer import StableUnCLIPImageNormalizer
from PIL import Image
from torch import nn

from anyplay_adapters.machine.checkpoint import read_json
from anyplay_adapters.models.codecs import seed2
from anyplay_adapters.models.codecs.components import SEED_QUANTIZER, UNCLIP
from anyplay_adapters.models.native.weights import Weights, pretrained, wrong_file
from anyplay_sessions.wording import shorten

_STEPS, _GUIDANCE = 20, 10


class Painter(nn.Module):  # type: ignore[misc]
    def __init__(self, folder: Path, quantizer_file: Path, dtype: Any) -> None:
        super().__init__()
        self.embedder = seed2.embedder(Weights.open(quantizer_file, SEED_QUANTIZER.title)).float()
        self.normalizer, self.unet, self.vae, text_encoder = _networks(folder, quantizer_file, dtype)
        self._scheduler, noising, self.prompt_ids = _settings(folder)
        self._signal = float(noising.alphas_cumprod[0])
        # The prompt is always empty, so the text encoder is needed only once.
        self.prompt = nn.Buffer(text_encoder.float()(self.prompt_ids).last_hidden_state.to(dtype))

    def paint(self, codes: list[int], seed: int, report: Callable[[float], None]) -> Image.Image:
        random, config = torch.Generator().manual_seed(seed), self.unet.config
        noise = torch.randn(self.normalizer.mean.shape, generator=random)
        latents = torch.randn(1, config.in_channels, config.sample_size, config.sample_size, generator=random)
        return self.picture(self.denoise(self.conditions(codes, noise), latents, report))

    def conditions(self, codes: list[int], noise: Any) -> Any:
        """The unconditional row, then the embedding at noise level 0 with that level's sinusoids."""
        embedding = self.normalizer.scale(self.embedder(torch.tensor([codes], device=self.prompt.device)))
        noisy = self.normalizer.unscale(embedding * self._signal**0.5 + noise.to(embedding) * (1 - self._signal) ** 0.5)
        width = noisy.shape[1]
        level = (torch.arange(width) < width // 2).to(noisy)
        labels = torch.cat([noisy, level[None]], 1)
        return torch.cat([torch.zeros_like(labels), labels]).to(self.prompt)

    def denoise(self, labels: Any, latents: Any, report: Callable[[float], None]) -> Any:
        scheduler = self._scheduler.from_config(self._scheduler.config)  # a stopped one keeps its past steps
        scheduler.set_timesteps(_STEPS, device=self.prompt.device)
        latents = latents.to(self.prompt) * scheduler.init_noise_sigma
        for step, time in enumerate(scheduler.timesteps):
            report(step / len(scheduler.timesteps))
            both = scheduler.scale_model_input(latents.repeat(2, 1, 1, 1), time)
            free, guided = self.unet(both, time, self.prompt.repeat(2, 1, 1), class_labels=labels).sample.chunk(2)
            latents = scheduler.step(free + _GUIDANCE * (guided - free), time, latents).prev_sample
        return latents

    def picture(self, latents: Any) -> Image.Image:
        values = self.vae.decode(latents / self.vae.config.scaling_factor).sample[0].float().nan_to_num()
        return Image.fromarray(((values / 2 + 0.5).clamp(0, 1) * 255).round().byte().permute(1, 2, 0).cpu().numpy())


def _networks(folder: Path, quantizer_file: Path | None, dtype: Any) -> list[Any]:
    if not (folder / "image_normalizer").is_dir():
        raise wrong_file(folder, UNCLIP.title, "it has no image_normalizer")
    normalizer = pretrained(StableUnCLIPImageNormalizer, folder / "image_normalizer", UNCLIP.title, torch.float32)
    if quantizer_file:
        wanted = Weights.open(quantizer_file, SEED_QUANTIZER.title).shape("distill_image_proj.weight", 2)[0]
        if (width := normalizer.mean.shape[1]) != wanted:
            raise wrong_file(folder, UNCLIP.title, f"it paints embeddings of width {width}, and SEED-2 gives {wanted}")
    kinds = {
        "unet": diffusers.UNet2DConditionModel,
        "vae": diffusers.AutoencoderKL,
        "text_encoder": transformers.CLIPTextModel,
    }
    return [normalizer, *(pretrained(kind, folder / name, UNCLIP.title, dtype) for name, kind in kinds.items())]


def _settings(folder: Path) -> tuple[Any, Any, Any]:
    """The two schedulers, and the ids of the empty prompt."""
    try:
        names = ("scheduler", "image_noising_scheduler")
        settings = [read_json(folder / name / "scheduler_config.json") for name in names]
        scheduler, noising = (getattr(diffusers, each["_class_name"]).from_config(each) for each in settings)
        tokenizer = transformers.CLIPTokenizer.from_pretrained(folder / "tokenizer", local_files_only=True)
        return scheduler, noising, tokenizer("", padding="max_length", max_length=77, return_tensors="pt").input_ids
    except (AttributeError, KeyError, OSError, ValueError) as error:
        raise wrong_file(folder, UNCLIP.title, shorten(str(error), 160)) from error


def check(path: Path, others: Mapping[str, Path]) -> None:
    _networks(path, others.get(SEED_QUANTIZER.option), None)
    _settings(path)
