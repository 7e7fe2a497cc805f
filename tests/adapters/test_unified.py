"""Janus and Qwen2.5-Omni in miniature, through real workers."""

import numpy as np
import pytest
import torch
import transformers

from anyplay_adapters.catalog import Catalog
from anyplay_adapters.hf.adapter import QwenOmni
from anyplay_sessions.dialogue import Sampling, Status
from anyplay_sessions.media import images, sound
from anyplay_sessions.parts import text_of
from support import samples, tiny_unified
from support.driving import play

SHORT = Sampling(0.0, max_tokens=4)


async def test_janus_draws_what_transformers_draws_and_says_what_it_cannot_see(engine, tmp_path):
    model, photo = tiny_unified.janus(folder := tmp_path / "janus"), samples.image(tmp_path / "a.png")
    said = await play(engine, "Look", photo, model=model, sampling=SHORT)
    drawn = await play(engine, "Draw it", after=said, model=model, mode="image", seed=3)
    assert (said.mode, drawn.status) == ("text", Status.COMPLETE), drawn.error
    assert drawn.notices == ("Janus draws from the dialogue's text alone: it did not see 1 image.",)
    given = engine.library.record(drawn.id).given
    assert f"Look[image]<|end|>assistant: {text_of(said.parts)}" in given

    processor = transformers.AutoProcessor.from_pretrained(folder)
    plain = transformers.JanusForConditionalGeneration.from_pretrained(folder)
    plain.generation_config.generation_kwargs = {"boi_token_id": processor.tokenizer.boi_token_id}
    torch.manual_seed(3)
    codes = plain.generate(
        **processor(given, generation_mode="image"), generation_mode="image", do_sample=True, top_k=0
    )
    pixels = plain.decode_image_tokens(codes).detach().permute(0, 3, 1, 2)
    (expected,) = processor.postprocess(list(pixels), return_tensors="PIL.Image.Image")["pixel_values"]
    picture = np.asarray(images.upright(engine.library.files.path(drawn.parts[0].file)), int)
    assert picture.std() > 10
    assert np.abs(picture - np.asarray(expected)).max() <= 1

    after = await play(engine, "And now?", after=drawn, model=model, sampling=SHORT)
    assert engine.library.record(after.id).given.count("<image_placeholder>") == 2


async def test_qwen_takes_every_medium_without_torchvision_and_speaks(engine, tmp_path):
    model = tiny_unified.qwen_omni(tmp_path / "qwen")
    photo, clip = samples.image(tmp_path / "a.png"), samples.video(tmp_path / "a.mp4", sound="aac")
    noise = samples.audio(tmp_path / "a.flac", seconds=4)
    spoken = await play(engine, photo, noise, clip, model=model, mode="audio", sampling=SHORT, seed=1)
    assert spoken.status is Status.COMPLETE, spoken.error
    speech = spoken.parts[-1]
    assert (speech.kind, speech.facts.sample_rate) == ("speech", 24000)
    assert np.concatenate(list(sound.blocks(engine.library.files.path(speech.file), 24000, 1))).std() > 10
    assert ["first 3 s" in spoken.notices[0], "sound track" in spoken.notices[1]] == [True, True]
    assert "You are Qwen" in engine.library.record(spoken.id).given

    written = await play(engine, "Is <|AUDIO|> a word?", after=spoken, model=model, sampling=SHORT)
    assert written.status is Status.COMPLETE, written.error
    assert engine.library.record(written.id).given.count("<|AUDIO|>") == 1  # neither its own speech nor the typed word


@pytest.mark.parametrize(
    ("name", "mode"), [("janus", "image"), ("hf:owner/Janus-Pro-7B", "image"), ("hf:owner/Qwen2.5-Omni-7B", "audio")]
)
def test_the_modes_are_known_before_the_download(name, mode):
    assert Catalog({}).resolve(name).card.modes == ("text", mode)


def test_qwens_voices_are_downloaded_ahead_of_its_weights():
    names = ["model.safetensors", "spk_dict.pt", "config.json"]
    assert QwenOmni()._wanted_files(names) == ["spk_dict.pt", "config.json", "model.safetensors"]
