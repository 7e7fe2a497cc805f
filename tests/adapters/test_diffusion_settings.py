"""What is known of a pipeline from its files, and how it is called."""

import functools
import json
import re
from pathlib import Path

import diffusers
import pytest
import torch
from PIL import Image
from safetensors.torch import save_file

from anyplay_adapters.models.diffusion import recipes
from anyplay_adapters.models.diffusion.adapter import DiffusersAdapter
from anyplay_adapters.protocol import Message, Notice, Part, Request, Stopped
from support import tiny_pipelines


def write_pipeline(folder, *weights, **index):
    (folder / "unet").mkdir(parents=True)
    (folder / "unet/config.json").write_text("{}")
    for name in weights:
        save_file({"weight": torch.zeros(1000)}, folder / "unet" / f"diffusion_pytorch_model{name}.safetensors")
    components = {"unet": ["diffusers", "UNet2DConditionModel"], "safety_checker": [None, None]}
    (folder / "model_index.json").write_text(json.dumps(components | index))
    return folder


@pytest.mark.parametrize(
    ("weights", "memory"),
    [([".fp16"], 0), (["-00001-of-00002"], 0), (["", ".fp16"], 2000), (["-00001-of-00002", "-00002-of-00002"], 4000)],
)
def test_a_cached_pipeline_is_whole_only_with_its_plain_weights_whose_ram_counts(
    tmp_path, monkeypatch, weights, memory
):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path))
    write_pipeline(tmp_path / "models--stabilityai--sd-turbo/snapshots/main", *weights)
    card = DiffusersAdapter("stabilityai/sd-turbo").describe()
    assert card.memory == memory
    assert bool(card.needs) == (not memory)


def test_every_pipeline_of_diffusers_is_taken_for_what_it_returns():
    fields, mistaken, seen = {"frames": "video", "audios": "audio", "images": "image"}, {}, 0
    # Shap-E's meshes and the frames of the retired Text2Video-Zero are called images.
    for path in Path(diffusers.__file__).with_name("pipelines").rglob("pipeline_*.py"):
        source = path.read_text()
        name, returned = re.search(r"^class (\w+Pipeline)\(", source, re.M), re.findall(r"Output\(\s*(\w+)=", source)
        if name and returned and returned[-1] in fields and not re.search("ShapE|VideoZero", name[1]):
            seen += 1
            if recipes.modality_of(name[1]) != fields[returned[-1]]:
                mistaken[name[1]] = returned[-1]
    assert seen > 200
    assert mistaken == {}


@pytest.mark.parametrize(
    ("place", "index", "steps"),
    [
        ("Z-Image-Turbo", {}, 8),
        ("flux.1-schnell", {}, 4),
        ("models--stabilityai--sdxl-turbo/snapshots/abc", {}, 1),
        ("my-copy", {"_name_or_path": "stabilityai/sd-turbo"}, 1),
        ("FLUX.2-klein-base-4B", {}, None),
    ],
)
def test_a_local_copy_of_a_distilled_model_gets_its_few_steps(tmp_path, place, index, steps):
    folder = write_pipeline(tmp_path / place, "", **index)
    assert recipes.arguments(str(folder), folder).get("num_inference_steps") == steps


@pytest.fixture
def animate(tmp_path, monkeypatch):
    """Asks Wan to start from an upright picture, and stops at its call. Returns the arguments and the notices."""

    def run(**arguments):
        adapter = DiffusersAdapter(str(tmp_path / "wan"), {"device": "cpu", "arguments": arguments})
        adapter.load(print)
        calls, events = [], []

        @functools.wraps(diffusers.WanImageToVideoPipeline.__call__)
        def call(pipe, **arguments):
            calls.append(arguments | {"tiled": pipe.vae.use_tiling})
            raise Stopped

        monkeypatch.setattr(diffusers.WanImageToVideoPipeline, "__call__", call)
        prompt = Message("user", [Part("text", "Waves"), Part("image", path=str(tmp_path / "a.png"))])
        with pytest.raises(Stopped):
            adapter.generate(Request([prompt], "auto", 0, str(tmp_path)), events.append)
        return calls[0], [event.text for event in events if isinstance(event, Notice)]

    tiny_pipelines.video().save_pretrained(tmp_path / "wan")
    Image.new("RGB", (600, 800)).save(tmp_path / "a.png")
    return run


def test_wan_is_tiled_is_told_what_to_avoid_and_takes_the_pictures_shape(animate):
    call, notices = animate()
    assert call["tiled"]
    assert "blurred" in call["negative_prompt"]
    assert (call["width"], call["height"]) == call["image"].size == (544, 736)
    assert notices == []


def test_a_picture_is_cropped_to_a_size_that_the_user_has_set(animate):
    call, notices = animate(width=640, height=320)
    assert call["image"].size == (640, 320)
    assert notices == ["The picture was cropped to the video's shape, 640 × 320."]


@pytest.mark.slow
def test_tiles_keep_the_size_of_frames_with_wan_2_2s_patches():
    vae = diffusers.AutoencoderKLWan(
        base_dim=4, z_dim=4, dim_mult=[1, 1, 1, 1], num_res_blocks=1, is_residual=True, in_channels=12, out_channels=12,
        patch_size=2, scale_factor_spatial=16,
    )  # fmt: skip
    vae.enable_tiling()
    with torch.no_grad():
        latents = vae.encode(torch.randn(1, 3, 1, 288, 544)).latent_dist.mode()
        assert latents.shape == (1, 4, 1, 18, 34)
        assert vae.decode(latents).sample.shape == (1, 3, 1, 288, 544)
