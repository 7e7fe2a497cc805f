"""What is particular to Janus and Qwen2.5-Omni. The contract suite runs both through real workers."""

from pathlib import Path

import numpy as np
import pytest
import torch
import transformers
from PIL import Image

from anyplay_adapters.models.hf.adapter import QwenOmni, TransformersAdapter
from anyplay_adapters.protocol import Details, Message, Notice, Output, Part, Request
from anyplay_adapters.runtime.catalog import Catalog
from anyplay_sessions.media import sound
from support import samples, tiny_unified


def loaded(make, folder):
    """Plays a history, and returns the outputs, the notices and what the model was given."""
    adapter = TransformersAdapter(make(folder).removeprefix("hf:"))
    adapter.load(print)

    def play(mode, *turns):
        history = [Message(("user", "assistant")[index % 2], parts) for index, parts in enumerate(turns)]
        adapter.generate(Request(history, mode, 3, str(folder), 0.0, None, 4), (events := []).append)
        outputs, notices, details = ([e for e in events if isinstance(e, kind)] for kind in (Output, Notice, Details))
        return outputs, [notice.text for notice in notices], details[0].given

    return play


def test_janus_draws_what_transformers_draws_and_says_what_it_cannot_see(tmp_path):
    play = loaded(tiny_unified.janus, folder := tmp_path / "janus")
    photo = Part("image", path=str(samples.image(tmp_path / "a.png")))
    turns = [Part("text", "Look"), photo], [Part("text", "Squares")], [Part("text", "Draw it")]
    assert "Look<image_placeholder>" in play("text", *turns)[2]
    (drawn,), notices, given = play("image", *turns)
    assert notices == ["Janus draws from the dialogue's text alone: it did not see 1 image."]
    assert "Look[image]<|end|>assistant: Squares" in given

    processor = transformers.AutoProcessor.from_pretrained(folder)
    plain = transformers.JanusForConditionalGeneration.from_pretrained(folder)
    plain.generation_config.generation_kwargs = {"boi_token_id": processor.tokenizer.boi_token_id}
    torch.manual_seed(3)
    inputs = processor(given, generation_mode="image")
    pixels = plain.decode_image_tokens(plain.generate(**inputs, generation_mode="image", do_sample=True, top_k=0))
    channels_first = list(pixels.detach().permute(0, 3, 1, 2))
    pictures = transformers.JanusImageProcessorPil.from_pretrained(folder)
    (expected,) = pictures.postprocess(channels_first, return_tensors="PIL.Image.Image")["pixel_values"]
    picture = np.asarray(Image.open(drawn.path), int)
    assert picture.std() > 10
    assert np.abs(picture - np.asarray(expected)).max() <= 1


def test_qwen_takes_every_medium_and_speaks(tmp_path):
    play = loaded(tiny_unified.qwen_omni, tmp_path / "qwen")
    files = {
        "image": samples.image(tmp_path / "a.png"),
        "audio": samples.audio(tmp_path / "a.wav", seconds=4),
        "video": samples.video(tmp_path / "a.mp4", sound="aac"),
    }
    prompt = [Part(modality, path=str(path)) for modality, path in files.items()]
    (speech,), notices, given = play("audio", prompt)
    assert np.concatenate(list(sound.blocks(Path(speech.path), 24000, 1))).std() > 10
    assert "first 3 s" in notices[0]
    assert "You are Qwen" in given

    reply = [Part("text", "Yes"), Part("audio", path=speech.path, state=speech.state)]
    given = play("text", prompt, reply, [Part("text", "Is <|AUDIO|> a word?")])[2]
    assert given.count("<|AUDIO|>") == 2  # the sound and the sound track; neither its own speech nor the typed word


@pytest.mark.parametrize(
    ("name", "mode"), [("janus", "image"), ("hf:owner/Janus-Pro-7B", "image"), ("hf:owner/Qwen2.5-Omni-7B", "audio")]
)
def test_the_modes_are_known_before_the_download(name, mode):
    assert Catalog({}).resolve(name).card.modes == ("text", mode)


def test_qwens_voices_are_downloaded_ahead_of_its_weights():
    names = ["model.safetensors", "spk_dict.pt", "config.json"]
    assert QwenOmni()._wanted_files(names) == ["spk_dict.pt", "config.json", "model.safetensors"]
