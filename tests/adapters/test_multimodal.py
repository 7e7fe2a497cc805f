"""`hf:` with each current family of vision, video and audio chat models, in miniature."""

from functools import cache, partial

import numpy as np
import pytest
import torch
import transformers
from PIL import Image

from anyplay_adapters.models.hf.adapter import TransformersAdapter
from anyplay_adapters.protocol import Details, Message, Notice, Part, Request, Text
from anyplay_sessions.dialogue import Sampling, Status
from anyplay_sessions.media import video
from support import samples, tiny_multimodal
from support.driving import play

pytestmark = pytest.mark.slow

TAKES = {
    "qwen3_vl": ("image", "video"),
    "qwen3_5": ("image", "video"),
    "qwen2_5_vl": ("image", "video"),
    "qwen3_omni": ("image", "audio", "video"),
    "qwen2_audio": ("audio",),
    "internvl": ("image", "video"),
    "smolvlm2": ("image", "video"),
    "llava_onevision": ("image", "video"),
    "ministral": ("image",),
    "llama4": ("image",),
    "smolvlm": ("image",),
    "phi4": ("image", "audio"),
    "gemma3": ("image",),
    "gemma3n": ("image", "audio"),
    "gemma4": ("image", "audio", "video"),
}
TOKENS = 6


@pytest.fixture(scope="module")
def folder_of(tmp_path_factory):
    return cache(lambda family: tiny_multimodal.saved(getattr(tiny_multimodal, family), tmp_path_factory.mktemp("m")))


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    """Two of each modality, of one size and length."""
    folder = tmp_path_factory.mktemp("files")
    tones = {pitch: samples.tone(1, 16000, pitch) for pitch in (300, 3000)}
    paths = {
        "image": [samples.disc(folder / f"{colour}.png", colour) for colour in ("red", "blue")],
        "audio": [samples.audio(folder / f"{n}.wav", 1, 16000, "mono", tone) for n, tone in tones.items()],
        "video": [samples.video(folder / "plain.mp4"), folder / "grey.mp4"],
    }
    video.write([Image.new("RGB", (192, 128), "grey")] * 20, paths["video"][1], 10)
    return {modality: [Part(modality, path=str(path)) for path in pair] for modality, pair in paths.items()}


def loaded(folder, **options):
    adapter = TransformersAdapter(str(folder), options | {"device": "cpu"})
    adapter.load(print)
    return adapter


def request(*turns):
    parts = [[Part("text", each) if isinstance(each, str) else each for each in turn] for turn in turns]
    history = [Message(("user", "assistant")[index % 2], turn) for index, turn in enumerate(parts)]
    return Request(history, "text", 0, "", 0.0, None, TOKENS)


def events_of(kind, adapter, *turns):
    adapter.generate(request(*turns), (events := []).append)
    return [event for event in events if isinstance(event, kind)]


def reply(adapter, *turns):
    return "".join(event.text for event in events_of(Text, adapter, *turns))


def notices(adapter, *turns):
    return [event.text for event in events_of(Notice, adapter, *turns) if "cut off" not in event.text]


def odds(adapter, *turns):
    return np.array(adapter.choose(request(*turns), list("ABCDEFGH"), lambda event: None))


def tensors(adapter, *prompt):
    return adapter._model._prompter.fit(request(prompt).history, 10**6, 1, lambda event: None).tensors


@pytest.mark.parametrize("family", TAKES)
def test_the_modalities_are_known_before_and_after_loading(folder_of, family):
    assert TransformersAdapter(str(folder_of(family))).describe().takes == ("text", *TAKES[family])
    assert loaded(folder_of(family)).describe().takes == ("text", *TAKES[family])


def test_a_gemma_without_an_audio_tower_takes_no_sound(tmp_path):
    folder = tiny_multimodal.saved(partial(tiny_multimodal.gemma4, hears=False), tmp_path)
    assert "audio" not in TransformersAdapter(str(folder)).describe().takes
    assert "audio" not in loaded(folder).describe().takes


@pytest.mark.parametrize("family", TAKES)
def test_pictures_and_sounds_get_the_reply_that_transformers_gives(folder_of, files, family):
    folder, parts = folder_of(family), [files[each][0] for each in TAKES[family] if each != "video"]
    sources = {"image": Image.open(files["image"][0].path), "audio": samples.tone(1, 16000, 300) / np.float32(32768)}
    content = [{"type": part.modality, part.modality: sources[part.modality]} for part in parts]
    processor = transformers.AutoProcessor.from_pretrained(folder)
    inputs = processor.apply_chat_template(
        [{"role": "user", "content": [*content, {"type": "text", "text": "What?"}]}],
        chat_template=processor.chat_template or processor.tokenizer.chat_template,
        tokenize=True,
        return_dict=True,
        return_tensors="pt",
    ).to(torch.float32)
    model = transformers.AutoModelForMultimodalLM.from_pretrained(folder)
    ids = getattr(model, "thinker", model).generate(
        **inputs, do_sample=False, max_new_tokens=TOKENS, eos_token_id=processor.tokenizer.eos_token_id
    )
    expected = processor.tokenizer.decode(ids[0, inputs["input_ids"].shape[1] :], skip_special_tokens=True)
    assert expected
    assert reply(loaded(folder, split_images=True), [*parts, "What?"]) == expected.lstrip()


@pytest.mark.parametrize("family", TAKES)
def test_each_medium_of_a_mixed_dialogue_reaches_the_model(folder_of, files, family):
    adapter = loaded(folder_of(family))

    def after(changed):
        first, *others = (files[each][each == changed] for each in TAKES[family])
        return odds(adapter, ["See", first], ["Yes"], [*others, "And?"])

    plain = after(None)
    assert np.allclose(after(None), plain, atol=1e-6)
    for modality in TAKES[family]:
        assert np.abs(after(modality) - plain).max() > 1e-5, modality


@pytest.mark.parametrize("family", [family for family in TAKES if "video" in TAKES[family]])
def test_videos_of_two_lengths_and_shapes_go_in_one_prompt(folder_of, files, tmp_path, family):
    upright = Part("video", path=str(samples.video(tmp_path / "b.mp4", frames=3, rotation=90)))
    assert odds(loaded(folder_of(family)), [files["video"][0], upright, "Which?"]).sum() == pytest.approx(1)


def test_frames_carry_their_times(folder_of, tmp_path):
    adapter = loaded(folder_of("qwen3_vl"), max_frames=4)
    film = Part("video", path=str(samples.video(tmp_path / "a.mp4", frames=80)))
    given = adapter._model._prompter.tokenizer.decode(tensors(adapter, film)["input_ids"][0])
    assert "<2.0 seconds>" in given
    assert "<6.0 seconds>" in given
    assert notices(adapter, [film]) == ["The model saw 4 frames of a longer video. For more, raise `max_frames`."]
    assert tensors(loaded(folder_of("qwen2_5_vl"), max_frames=4), film)["second_per_grid_ts"].tolist() == [4.0]
    assert tensors(loaded(folder_of("qwen3_omni"), max_frames=4), film)["video_second_per_grid"].tolist() == [4.0]


def test_smolvlm2_gets_pictures_and_frames_in_the_order_of_the_prompt(folder_of, files):
    adapter, picture, film = loaded(folder_of("smolvlm2")), files["image"][0], files["video"][0]
    alone = [tensors(adapter, part)["pixel_values"] for part in (film, picture)]
    assert torch.equal(tensors(adapter, film, picture)["pixel_values"], torch.cat(alone, 1))


def test_a_sound_track_is_heard_or_its_loss_is_told(folder_of, tmp_path):
    film = Part("video", path=str(samples.video(tmp_path / "a.mp4", sound="aac")))
    assert "<|video|><|audio|>" in events_of(Details, loaded(folder_of("gemma4")), [film])[0].given
    assert notices(loaded(folder_of("qwen3_vl")), [film]) == ["The model did not hear a video's sound track."]


def test_a_long_sound_is_cut_with_a_notice(folder_of, tmp_path):
    sound = Part("audio", path=str(samples.audio(tmp_path / "a.wav", seconds=4)))
    assert notices(loaded(folder_of("qwen2_audio")), [sound]) == [
        "The model heard only the first 3 s of a longer sound."
    ]


def test_a_large_photo_is_scaled_down_only_for_a_model_of_no_fixed_size(folder_of, tmp_path):
    Image.new("RGB", (4000, 3000)).save(tmp_path / "a.jpg")
    photo = [Part("image", path=str(tmp_path / "a.jpg"))]
    assert "scaled down to 1673 × 1254" in notices(loaded(folder_of("qwen3_vl")), photo)[0]
    assert "scaled down to 400 × 300" in notices(loaded(folder_of("qwen3_vl"), max_pixels=120_000), photo)[0]
    assert notices(loaded(folder_of("gemma3")), photo) == []


@pytest.mark.parametrize("family", ["qwen3_vl", "qwen2_5_vl", "qwen3_5", "qwen3_omni", "gemma3", "gemma4", "llama4"])
def test_a_text_dialogue_reuses_its_cache_whatever_came_between(folder_of, files, family):
    """Also with sliding windows and recurrent states, and though the reply comes back in other tokens."""
    first = ["Tell me all that you know about the lighthouses of the northern coast."]
    turns = first, ["Another reply"], ["Go on."]
    adapter = loaded(folder_of(family))

    def interrupted():
        reply(adapter, first)
        reply(adapter, [files["image"][0]] * 3)
        return adapter

    assert events_of(Details, interrupted(), *turns)[0].cached_tokens > 60
    adapter._model._caches.clear()
    assert reply(interrupted(), *turns) == reply(loaded(folder_of(family)), *turns)


async def test_a_video_with_sound_goes_through_the_engine(engine, folder_of, tmp_path):
    film = samples.video(tmp_path / "a.mp4", sound="aac")
    played = await play(engine, "What?", film, model=f"hf:{folder_of('gemma4')}", sampling=Sampling(0.0, max_tokens=2))
    assert played.status is Status.COMPLETE, played.error
    assert "<|video|><|audio|>" in engine.library.record(played.id).given
