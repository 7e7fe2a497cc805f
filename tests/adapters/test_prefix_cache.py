"""Key/value caches give what reading the whole prompt gives."""

import pytest
import torch
import transformers

from anyplay_adapters.models.hf.completion import Completer
from anyplay_adapters.models.hf.prefix_cache import DialogueCaches, PrefixCache
from anyplay_adapters.models.hf.prompting import Prompter
from anyplay_adapters.protocol import Request
from anyplay_adapters.runtime.calls import FewShotPrompt
from support import tiny_unified


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    tiny_unified.text_model(folder := tmp_path_factory.mktemp("model"))
    return folder


@pytest.fixture(scope="module")
def network(folder):
    with torch.no_grad():
        yield transformers.AutoModelForCausalLM.from_pretrained(folder, dtype=torch.float32)


def test_worked_examples_read_from_disk_give_the_logits_of_the_whole_text(folder, network, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
    completer = Completer(network, Prompter(tokenizer, None, {}), "weights", 512)
    request = Request(FewShotPrompt("Count.", [("one", "two")]).about("three"), "text", 0, str(tmp_path))
    ids = tokenizer("Count.\n\none\ntwo\n\n").input_ids + tokenizer("three\n", add_special_tokens=False).input_ids
    first = completer.next_logits(request, lambda event: None)
    assert len(list(tmp_path.rglob("*.safetensors"))) == 1
    assert torch.equal(completer.next_logits(request, lambda event: None), first)
    torch.testing.assert_close(first, network(torch.tensor([ids])).logits[0, -1], atol=0.05, rtol=0)


def test_a_dialogues_cache_is_cut_back_to_what_a_new_prompt_shares(network):
    caches, cache = DialogueCaches(network, None), PrefixCache(network)
    cache.extend([1, 2, 3, 4], lambda: None)
    caches.keep(cache, 4, [])
    assert caches.take([9, 8, 7], []) == (None, [])
    taken, _ = caches.take([1, 2, 3, 9], [])
    assert taken.ids == [1, 2, 3]
    torch.testing.assert_close(taken.extend([9], lambda: None), network(torch.tensor([[1, 2, 3, 9]])).logits[0, -1])
