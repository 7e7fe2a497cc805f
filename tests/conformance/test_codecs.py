"""SEED-2 and SoundStorm against what their authors' code computes from the same miniature weights."""

import json
import re

import numpy as np
import pytest
import torch
from PIL import Image
from safetensors.torch import load_file

from anyplay_adapters.models.codecs import seed2, soundstorm, unclip
from anyplay_adapters.models.native.weights import Weights


@pytest.fixture(autouse=True)
def no_gradients():
    with torch.no_grad():
        yield


@pytest.fixture
def seed(shared):
    return shared / "parity/seed2"


@pytest.fixture
def close(record_property):
    def close(name, found, expected, tolerance):
        error = float((found.double().flatten() - expected[name].double().flatten()).abs().max())
        record_property(name, error)
        assert error <= tolerance, name

    return close


def outputs_of(network, names):
    """Filled with what those modules give, as the network runs."""
    seen = {}
    for name in names:
        network.get_submodule(name).register_forward_hook(lambda _, __, out, name=name: seen.update({name: out}))
    return seen


@pytest.mark.parametrize(("model", "resampling"), [("anygpt", Image.BICUBIC), ("mio", Image.BILINEAR)])
def test_a_picture_becomes_the_authors_codes(seed, close, model, resampling):
    expected, files = load_file(seed / "expected.safetensors"), seed / "seed-tokenizer-2"
    encoder = seed2.Encoder(files / "eva_vit_g.pth", files / "seed_quantizer.pt", torch.float32)
    seen = outputs_of(encoder, ["vit", "quantizer.ln_vision", "quantizer.qformer", "quantizer.encode_task_layer"])
    codes = encoder(pixels := seed2.pixels(Image.open(seed / "input.png"), resampling))
    close(f"{model}.pixel_values", pixels, expected, 1e-6)
    close(f"{model}.vit_hidden", seen["vit"].last_hidden_state, expected, 1e-5)
    close(f"{model}.vit_features", seen["quantizer.ln_vision"], expected, 1e-4)
    close(f"{model}.qformer_output", seen["quantizer.qformer"].last_hidden_state, expected, 1e-4)
    close(f"{model}.prequant", seen["quantizer.encode_task_layer"], expected, 1e-4)
    assert codes == expected[f"{model}.codes"].flatten().tolist()
    embedder = seed2.embedder(Weights.open(files / "seed_quantizer.pt", ""))
    close(f"{model}.unclip_embedding", embedder(torch.tensor([codes])), expected, 1e-4)


def test_codes_become_the_authors_picture(seed, close):
    expected, settings = load_file(seed / "expected.safetensors"), json.loads((seed / "dims.json").read_text())
    quantizer = seed / "seed-tokenizer-2/seed_quantizer.pt"
    painter = unclip.Painter(seed / "stable-diffusion-2-1-unclip", quantizer, torch.float32)
    seen, times = outputs_of(painter, ["embedder.blocks_image"]), []
    close("detok.unclip_embedding", painter.embedder(expected["detok.codes"]), expected, 1e-4)
    close("detok.hidden", seen["embedder.blocks_image"], expected, 1e-5)
    assert painter.prompt_ids.flatten().tolist() == expected["decode.prompt_ids"].flatten().tolist()
    close("decode.prompt_embeds", painter.prompt.repeat(2, 1, 1), expected, 1e-4)
    codes = expected["anygpt.codes"].flatten().tolist()
    labels = painter.conditions(codes, expected["decode.embedding_noise"])
    close("decode.class_labels", labels, expected, 1e-4)
    hook = painter.unet.register_forward_pre_hook(lambda _, given: times.append(int(given[1])))
    latents = painter.denoise(labels, expected["decode.latents"], lambda fraction: None)
    hook.remove()
    assert times == expected["decode.timesteps"].tolist()
    close("decode.final_latents", latents, expected, 1e-3)
    close("decode.image", torch.from_numpy(np.array(painter.picture(latents))), expected, 1)
    side = settings["decode"]["image_size"]
    assert painter.paint(codes, settings["decode"]["seed"], lambda fraction: None).size == (side, side)


def test_soundstorm_gives_the_authors_logits_and_codes(shared, close):
    expected = load_file(shared / "parity/anygpt/soundstorm_io.safetensors")
    network = soundstorm.load(shared / "parity/anygpt/soundstorm_mini.pt")
    close("forward.logits", network(expected["forward.semantic"][0], expected["forward.acoustic"][0]), expected, 1e-4)
    codes = expected["generate.semantic"][0].tolist()
    for name, voice in {"plain": [], "voiced": expected["generate.voice_prompt"][0].T.tolist()}.items():
        for case, steps in {"steps1": 1, "steps3_no_noise": 3}.items():
            layers = network.complete(codes, voice, torch.zeros, lambda fraction: None, steps)
            assert layers == expected[f"generate.{name}.{case}"][0].T.tolist(), (name, case)


class Watched(dict):
    """Meta tensors that note which of them are taken."""

    def __init__(self, shapes):
        super().__init__({key: torch.empty(shape, device="meta") for key, shape in shapes.items()})
        self.unused = set(shapes)

    def __getitem__(self, key):
        self.unused.discard(key)
        return super().__getitem__(key)


def test_at_full_size_the_loaders_take_exactly_the_published_keys(shared, seed):
    manifest = json.loads((seed / "manifest.json").read_text())
    storm = json.loads((shared / "parity/anygpt/soundstorm_manifest.json").read_text())
    for_training = r"blocks\.|pos_embed$|.*position_ids"
    for shapes, loaders, spared in [
        (manifest["eva_vit_g.pth"], [seed2.vit], "$^"),
        (manifest["seed_quantizer.pt"], [seed2.quantizer, seed2.embedder], for_training),
        (storm["tensors"], [soundstorm.build], "$^"),
    ]:
        tensors = Watched(shapes)
        networks = [load(Weights(seed, "", tensors)) for load in loaders]
        assert tensors.unused == {key for key in shapes if re.match(spared, key)}
    assert sum(weight.numel() for weight in networks[0].parameters()) == storm["parameters"]
