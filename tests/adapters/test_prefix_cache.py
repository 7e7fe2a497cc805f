"""Key/value caches give what reading the whole prompt gives."""

import json

import pytest
import torch
import transformers

from anyplay_adapters.models.hf.chat_model import ChatModel
from anyplay_adapters.models.hf.options import ChatModelOptions
from anyplay_adapters.models.hf.prefix_cache import DialogueCaches, PrefixCache
from anyplay_adapters.protocol import Request, Text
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


def test_json_follows_the_schema_also_from_a_cache(folder, tmp_path):
    model, schema = ChatModel(folder, ChatModelOptions()), {"enum": ["north", "south"]}
    for case in ("three", "four"):
        events = []
        model.constrain(
            Request(FewShotPrompt("Point.", [("one", "two")]).about(case), "text", 0, ""), schema, events.append
        )
        assert json.loads("".join(event.text for event in events if isinstance(event, Text))) in schema["enum"]


def test_a_dialogues_cache_is_cut_back_to_what_a_new_prompt_shares(network):
    caches, cache = DialogueCaches(network, None), PrefixCache(network)
    cache.extend([1, 2, 3, 4], lambda: None)
    caches.keep(cache, 4, [])
    assert caches.take([9, 8, 7], []) == (None, [])
    taken, _ = caches.take([1, 2, 3, 9], [])
    assert taken.ids == [1, 2, 3]
    torch.testing.assert_close(taken.extend([9], lambda: None), network(torch.tensor([[1, 2, 3, 9]])).logits[0, -1])
