"""What the native models share: the vocabulary, the resampler, weight files, the Llama loader and the shelf."""

import math
import threading

import pytest
import sentencepiece
import torch
from hypothesis import given
from hypothesis import strategies as st

from anyplay_adapters.machine import devices
from anyplay_adapters.models.hf.prefix_cache import PrefixCache
from anyplay_adapters.models.native import audio, llama
from anyplay_adapters.models.native.adapter import NativeOptions
from anyplay_adapters.models.native.network_cache import NetworkCache
from anyplay_adapters.models.native.vocabulary import Token, Vocabulary
from anyplay_adapters.models.native.weights import Weights
from anyplay_adapters.protocol import ModelError, OutOfMemory, Progress, Stopped
from support.tiny_llama import write_llama, write_tokenizer


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("llama")
    return write_llama(folder, write_tokenizer(folder, ["<a>", "<b>"], user_defined_symbols=["<|end|>"]))


@pytest.fixture(scope="module")
def vocabulary(folder):
    return Vocabulary(folder / "tokenizer.model", folder, ["<a>", "<|end|>"])


def test_each_stretch_between_tokens_is_encoded_on_its_own(folder, vocabulary):
    plain = sentencepiece.SentencePieceProcessor(model_file=str(folder / "tokenizer.model")).encode
    ids = vocabulary.encode(["the ", "fox", Token("<a>"), Token("<b>"), " What"])
    assert ids == [*plain("the fox"), 360, 361, *plain(" What")]
    with pytest.raises(ModelError, match="lacks 1 token, such as <c>"):
        Vocabulary(folder / "tokenizer.model", folder, ["<c>"])


@given(st.lists(st.sampled_from(["<a>", "<|end|>", "<s>", "</s>", "<unk>", " ", "\n", "fox", "你"])).map("".join))
def test_typed_text_stays_text(vocabulary, text):
    ids = vocabulary.encode([text])
    assert all(map(vocabulary.is_text, ids))
    assert vocabulary.text(ids) == text


@pytest.mark.parametrize(("rate", "new_rate"), [(44100, 16000), (8000, 32000), (16001, 16000)])
def test_resampling_keeps_a_tone_and_removes_what_would_alias(rate, new_rate):
    def tone(pitch, rate):
        return torch.sin(2 * math.pi * pitch * torch.arange(rate, dtype=torch.float64) / rate).float()

    high = tone(15000, rate) if rate > 30000 else 0
    result = audio.resample((tone(440, rate) + high)[None], rate, new_rate)[0]
    assert (result - tone(440, new_rate))[100:-100].abs().max() < 0.005


def test_a_wrong_weight_file_is_named_with_its_fault(tmp_path):
    def fill(content):
        torch.save(content, tmp_path / "net.pt")
        return Weights.open(tmp_path / "net.pt", "mixer").fill(lambda: torch.nn.Linear(2, 3), [("^", "fc.")])

    good = {"fc.weight": torch.ones(3, 2), "fc.bias": torch.ones(3), "surplus": torch.ones(1)}
    assert fill(good)(torch.ones(2)).tolist() == [3, 3, 3]
    for content, fault in [
        ({"fc.weight": good["fc.weight"]}, "lacks 1 tensor, such as fc.bias"),
        (good | {"fc.bias": torch.ones(4)}, r"fc.bias has the shape \[4\], not \[3\]"),
        (torch.nn.Linear(2, 3), "more than a table of tensors"),
    ]:
        with pytest.raises(ModelError, match=f"net.pt is not the mixer: .*{fault}"):
            fill(content)


def test_free_memory_is_checked_before_loading(folder, monkeypatch):
    monkeypatch.setattr(devices, "free_memory", lambda device: {"cpu": 10**9})
    with pytest.raises(OutOfMemory, match=r'needs about 2\.0 GB.*dtype = "int8"'):
        llama.load(folder, NativeOptions(), 2 * 10**9)


@torch.no_grad()
def test_a_cached_prompt_gives_the_logits_of_an_uncached_one_even_after_stop(folder):
    network = llama.load(folder, NativeOptions(), 0)
    cache, ids = PrefixCache(network), torch.randint(360, (600,)).tolist()
    layers = iter(range(1))

    def stop_in_the_second_layer():
        if next(layers, None) is None:
            raise Stopped

    cache.logits([*ids[:300], 5, 6, 7], lambda: None)
    with pytest.raises(Stopped):
        cache.logits(ids, stop_in_the_second_layer)
    assert cache.shared(ids) == 300
    for prompt in (ids, ids[::-1]):
        whole = network(torch.tensor([prompt])).logits[0, -1]
        torch.testing.assert_close(cache.logits(prompt, lambda: None), whole, atol=1e-4, rtol=0)


def test_stop_does_not_wait_for_a_codec_to_load_and_the_load_is_kept():
    networks, may_finish, built = NetworkCache("cpu"), threading.Event(), []

    def build():
        built.append(1)
        may_finish.wait()
        return torch.nn.Identity()

    def stop(event):
        if built:
            raise Stopped

    with pytest.raises(Stopped):
        networks.use("codec", build, "Working", lambda codec, report: pytest.fail("ran after Stop"), stop)
    may_finish.set()
    assert networks.use("codec", build, "Working", lambda codec, report: codec(7), lambda event: None) == 7
    assert built == [1]


def test_want_of_memory_fails_one_turn_with_advice():
    networks, events, freed = NetworkCache("cpu"), [], []

    def turn(size):
        with networks.replying(events.append, "Ask for less.", lambda: freed.append(1)):
            return networks.use("codec", torch.nn.Identity, "Working", lambda *_: torch.empty(size), events.append)

    with pytest.raises(OutOfMemory, match=r"ran out\. Ask for less"):
        turn(2**55)
    assert (len(turn(3)), freed) == (3, [1])
    assert Progress("Loading the codec") in events
