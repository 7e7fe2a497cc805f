"""What `hf:` reckons from a checkpoint's files: its memory, and the length of its replies."""

import json
from types import SimpleNamespace

import pytest

from anyplay_adapters.models.hf.adapter import SmolLM, TransformersAdapter
from anyplay_adapters.protocol import Request
from anyplay_adapters.runtime.catalog import Catalog
from anyplay_adapters.runtime.readiness import State, readiness


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "config.json").write_text('{"model_type": "gemma3"}')
    (tmp_path / "pytorch_model.bin").write_bytes(bytes(6000))
    return tmp_path


def limit_of(adapter, folder, asked=None):
    requests = []
    adapter._model = SimpleNamespace(generate=lambda request, emit: requests.append(request))
    adapter._files = lambda: folder
    adapter.generate(Request([], "text", 0, "", max_tokens=asked), print)
    return requests[0].max_tokens


@pytest.mark.parametrize(
    ("template", "asked", "limit"),
    [("<think>", None, 8192), ("[THINK]", None, 8192), ("<think>", 40, 40), ("{{ messages }}", None, None)],
)
@pytest.mark.parametrize("file", ["chat_template.jinja", "tokenizer_config.json"])
def test_a_model_that_may_think_gets_room_for_it(folder, file, template, asked, limit):
    (folder / file).write_text(json.dumps({"chat_template": template}))
    assert limit_of(TransformersAdapter(str(folder)), folder, asked) == limit


def test_smollm_does_not_think(folder):
    assert limit_of(SmolLM(), folder) is None


@pytest.mark.parametrize(("spare", "state"), [(-1, State.CANNOT_RUN), (0, State.READY)])
def test_int8_shrinks_a_model_no_further_than_its_card_says(folder, monkeypatch, spare, state):
    catalog = Catalog({"mine": {"model": f"hf:{folder}", "dtype": "int8"}})
    model = catalog.resolve("mine")
    monkeypatch.setattr("anyplay_adapters.machine.memory.capacity", lambda: model.card.memory + spare)
    assert readiness(catalog, model).state is state
