"""NExT-GPT in miniature: a dialogue through a real worker, and its set-up."""

import json
import re
import shutil

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from anyplay.config import Config
from anyplay_adapters.models.native.weights import Weights
from anyplay_adapters.models.nextgpt import prompts, vicuna
from anyplay_adapters.models.nextgpt.adapter import NExTGPT
from anyplay_adapters.protocol import Message, NeedsConsent, Part
from anyplay_sessions.dialogue import Sampling, Status
from anyplay_sessions.media import images, sound, video
from anyplay_sessions.parts import modality_of, text_of
from support import samples, tiny_nextgpt
from support.driving import play


@pytest.fixture(scope="module")
def miniature(tmp_path_factory):
    folder = tmp_path_factory.mktemp("nextgpt")
    return folder, tiny_nextgpt.nextgpt(folder)


@pytest.fixture(scope="module")
def dialect(miniature):
    """As when the checkpoint has no added_tokens.json."""
    return prompts.Dialect(miniature[0] / "vicuna" / "tokenizer.model", miniature[0])


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))


def changed(source, target, weights=lambda name, weight: weight, **settings):
    shutil.copytree(source, target)
    state = torch.load(target / "pytorch_model.bin")
    torch.save({name: weights(name, weight) for name, weight in state.items()}, target / "pytorch_model.bin")
    (target / "config.json").write_text(json.dumps(json.loads((target / "config.json").read_text()) | settings))
    return str(target)


@pytest.fixture
def halves(miniature, tmp_path):
    """LLaMA and the difference, which add up to the miniature's Vicuna, in a table with the other parts."""
    (folder, table), pieces = miniature, tiny_nextgpt.PIECES
    source = folder / "vicuna"
    llama = changed(source, tmp_path / "llama", lambda name, weight: 0.9 * weight[:pieces], vocab_size=pieces)
    difference = changed(
        source, tmp_path / "added", lambda name, weight: torch.cat([0.1 * weight[:pieces], weight[pieces:]])
    )
    others = {name: str(path) for name, path in NExTGPT("", table).paths().items()}
    return table | others | {"language_model": llama, "vicuna_difference": difference}


@pytest.mark.slow
async def test_three_turns_give_an_image_a_sound_and_a_video(engine, halves, tmp_path):
    engine.configure(Config(models={"next": halves}, judge="none"))
    files = samples.video(tmp_path / "a.mp4"), samples.image(tmp_path / "a.png"), samples.audio(tmp_path / "a.wav")
    replies = [None]
    for prompt, mode in [(["See", *files, "and hear"], "auto"), (["Again"], "video"), (["In words"], "text")]:
        sampling = Sampling(max_tokens=None if mode == "auto" else 3)
        replies.append(await play(engine, *prompt, after=replies[-1], model="next", mode=mode, sampling=sampling))
        assert replies[-1].status is Status.COMPLETE, replies[-1].error
    _, free, forced, words = replies
    assert [modality_of(part) for part in free.parts] == ["text", "image", "text", "audio", "text"]
    assert (text_of(free.parts), free.notices) == ("WYP", ("Of a video, the model sees ten frames and hears nothing.",))
    assert [[modality_of(part) for part in reply.parts] for reply in (forced, words)] == [["text", "video"], ["text"]]
    assert any("did not give video by itself" in notice for notice in forced.notices)

    picture, noise, clip = (engine.library.files.path(part.file) for part in (*free.parts[1::2], forced.parts[1]))
    assert np.asarray(images.upright(picture)).std() > 1
    assert np.concatenate(list(sound.blocks(noise, 16000, 1))).std() > 1
    assert [frame.picture.size for frame in video.frames(clip, 0, (99, 99))] == [(32, 16)] * 3

    seen = engine.library.record(words.id).given
    places = [seen.index(name) for name in (".mp4", ".png", ".wav", picture.name, noise.name, clip.name)]
    assert places == sorted(places)
    assert words.timings.cached_tokens > free.timings.prompt_tokens


def test_vicuna_is_made_once_from_llama_and_the_difference(miniature, halves):
    paths, events = NExTGPT("", halves).paths(), []
    merged = Weights.open(vicuna.folder_of(paths, events.append), "").tensors
    expected = torch.load(miniature[0] / "vicuna" / "pytorch_model.bin")
    torch.testing.assert_close(dict(merged), dict(expected), atol=1e-3, rtol=0, check_dtype=False)
    assert len(events) == len(expected)
    vicuna.folder_of(paths, pytest.fail)


def test_the_difference_is_asked_for_only_beside_llama(miniature, halves):
    assert not NExTGPT("", miniature[1]).describe().needs
    del halves["vicuna_difference"]
    with pytest.raises(NeedsConsent, match=r"Vicuna v0 difference.*non-commercial"):
        NExTGPT("", halves).download(print, agreed=False)


def test_a_wrong_base_or_part_is_named(miniature, halves, tmp_path):
    def faults(**changes):
        adapter = NExTGPT("", halves | changes)
        return " ".join(
            [*(state.problem for state in adapter.states()), *adapter.check(lambda event: None).values()]
        ).strip()

    llama = halves["language_model"]
    assert faults() == ""
    assert "only the difference" in faults(language_model=halves["vicuna_difference"])
    assert "Llama 2" in faults(language_model=changed(llama, tmp_path / "second", rms_norm_eps=1e-5))
    assert "version 1.1 or later" in faults(language_model=changed(llama, tmp_path / "vicuna-7b-v1.3"))
    assert "it is a whole model" in faults(vicuna_difference=str(miniature[0] / "vicuna"))
    assert "not a TextToVideoSDPipeline" in faults(video_decoder=halves["image_decoder"])
    assert "not the ImageBind encoder" in faults(imagebind=f"{halves['checkpoint']}/pytorch_model.pt")


TYPED = st.sampled_from(
    ["<Img>", "</Img>", "[IMG0]", "<s>", "</s>", "<Image>a.png</Image>", "\n### Assistant:", " <", "> ", "a"]
)


@given(st.lists(TYPED, min_size=1).map("".join), st.sampled_from([prompts.demo, prompts.training]))
def test_typed_text_stays_text(dialect, text, layout):
    _, *ids = dialect.encode(layout([Message("user", [Part("text", text)])]))
    assert all(map(dialect.vocabulary.is_text, ids))
    assert (spelled := dialect.vocabulary.text(ids)).count("### Assistant:") == 1
    assert text.strip() in spelled.replace("\u2060", "")


@given(st.text("a #\né你", max_size=12))
def test_a_streamed_reply_is_its_text_up_to_the_ending_and_a_forced_run_follows_that(dialect, text):
    writer, (*pieces, signal) = tiny_nextgpt.replayed(dialect, dialect.vocabulary.encode([text]), "image")
    words = re.split(r"(?:^|\s)###", text)[0].strip()
    assert ("".join(pieces), signal.modality, writer.ended) == (words, "image", True)
    assert dialect.vocabulary.text(writer.made[:-4]).lstrip() == words
    assert writer.made[-4:] == [tiny_nextgpt.ADDED[f"[IMG{index}]"] for index in range(4)]
