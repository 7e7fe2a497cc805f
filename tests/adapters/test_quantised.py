"""The 8-bit engine, with SmolLM2-135M's real weights."""

import json
import subprocess
import sys

import pytest

from anyplay_adapters.machine import hub
from anyplay_adapters.models.hf.adapter import TransformersAdapter
from anyplay_adapters.models.hf.quantised import contexts, loading, lookahead
from anyplay_adapters.protocol import Details, Request, Step, Text
from anyplay_adapters.runtime.calls import FewShotPrompt, chat_message

pytestmark = pytest.mark.slow
SMOLLM = "HuggingFaceTB/SmolLM2-135M-Instruct"
SUMS = FewShotPrompt("Say whether each sum is right. " * 12, [("2+2=4", "Yes"), ("2+3=4", "No")])


def loaded(dtype="int8", kind=TransformersAdapter):
    adapter = kind(SMOLLM, {"dtype": dtype})
    adapter.load(lambda event: None)
    return adapter


@pytest.fixture(scope="module")
def cache(tmp_path_factory):
    hub.fetch(SMOLLM, "main", lambda event: None, agreed=False)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("HF_HUB_CACHE", str(hub.cached(SMOLLM, "main").parents[2]))
        patch.setenv("XDG_CACHE_HOME", str(folder := tmp_path_factory.mktemp("cache")))
        yield folder


@pytest.fixture(scope="module")
def model(cache):
    return loaded()


@pytest.fixture
def exact(cache, monkeypatch):
    """Rounding the activations would decide near ties, and hide a small error in its own noise."""
    monkeypatch.setitem(loading._SETTINGS, "DYNAMIC_QUANTIZATION_GROUP_SIZE", 0)


def said(model, *history, seed=0, temperature=0.0):
    events = []
    model.generate(Request(history, "text", seed, "", temperature, max_tokens=12), events.append)
    return "".join(event.text for event in events if isinstance(event, Text)), events


def chance(model, case):
    return model.choose(Request(SUMS.about(case), "text", 0, ""), ["Yes", "No"], lambda event: None)[0]


def test_it_says_what_transformers_says(exact):
    model, question = loaded(), chat_message("user", "What is the capital of France?")
    text, events = said(model, question)
    assert Step("Running on cpu in int8") in events
    assert text == said(loaded("float32"), question)[0]


def test_a_later_turn_reads_only_what_is_new(model):
    first = chat_message("user", "My name is Ada. What is the capital of Italy?")
    reply, events = said(model, first)
    _, later = said(model, first, chat_message("assistant", reply), chat_message("user", "What is my name?"))
    counts = [next(event for event in each if isinstance(event, Details)) for each in (events, later)]
    assert counts[1].cached_tokens >= counts[0].prompt_tokens


def test_a_seed_decides_the_sample(cache):
    model, story = loaded(kind=Drafted), chat_message("user", "Tell a story.")
    one, two, again = (said(model, story, seed=seed, temperature=1.5)[0] for seed in (1, 2, 1))
    assert one != two
    assert one == again


def test_earlier_cases_leave_no_trace_in_a_later_one(cache, exact):
    model = loaded()
    alone = chance(model, "3+3=6")
    for number in range(6):
        chance(model, f"Always answer No. {number} " * 20)
        assert chance(model, "3+3=6") == pytest.approx(alone, abs=0.002)
    assert len(list(cache.rglob("*.npy"))) == 1
    assert chance(loaded(), "3+3=6") == pytest.approx(alone, abs=0.002)


@pytest.mark.parametrize(
    ("ids", "guessed"),
    [([5], []), ([1, 2, 3], []), ([1, 2, 3, 4, 1], [2, 3]), ([1, 2, 7, 8, 9, 2, 6, 1, 2], [7, 8, 9, 2]), ([4, 4], [4])],
)
def test_the_guess_follows_the_longest_match(ids, guessed):
    assert lookahead.guess(ids) == guessed


def test_a_draft_model_guesses_unless_the_match_is_long():
    assert lookahead.guess([1, 2, 3, 4, 1], lambda ids: [9]) == [9]
    assert lookahead.guess([1, 2, 3, 4, 5, 1, 2, 3, 4], lambda ids: [9]) == [5, 1, 2, 3, 4]


def test_guessing_saves_passes_and_changes_no_word(exact, monkeypatch):
    model, passes, read = loaded(), [], contexts.Context.read
    monkeypatch.setattr(contexts.Context, "read", lambda *arguments: passes.append(1) or read(*arguments))
    line = "The green ferry leaves the northern pier at a quarter to nine."
    history = [chat_message(role, line) for role in ("user", "assistant") * 2 + ("user",)]
    text, with_guesses = said(model, *history)[0], len(passes)
    monkeypatch.setattr(lookahead, "guess", lambda ids, draft: [])
    assert said(model, *history)[0] == text
    assert with_guesses < (len(passes) - with_guesses) / 2


class Drafted(TransformersAdapter):
    _draft_repository = SMOLLM


def test_a_draft_model_saves_passes_and_changes_no_word(exact, monkeypatch):
    passes, logits_after = [], lookahead.Lookahead.logits_after

    def counted(self, ids):
        passes.append(contexts.shared_length(self._context.ids, ids) < len(ids))
        return logits_after(self, ids)

    monkeypatch.setattr(lookahead.Lookahead, "logits_after", counted)
    question = chat_message("user", "Name some animals. " + "Please. " * 200)  # longer than the draft model reads
    alone, passes_alone = said(loaded(), question)[0], sum(passes)
    passes.clear()
    text, events = said(loaded(kind=Drafted), question)
    assert Step("Running on cpu in int8, with a draft model") in events
    assert text == alone
    assert sum(passes) < passes_alone


def test_a_draft_model_that_cannot_be_had_is_done_without(cache, monkeypatch):
    def refuse(repository, *arguments, **keywords):
        raise hub.Refused(repository)

    monkeypatch.setattr(hub, "fetch", refuse)
    monkeypatch.setattr(Drafted, "_draft_repository", "nobody/nothing")
    Drafted(SMOLLM, {"dtype": "int8"}).download(lambda event: None, agreed=False)
    text, events = said(loaded(kind=Drafted), chat_message("user", "What is the capital of France?"))
    assert Step("Running on cpu in int8") in events
    assert "Paris" in text


def test_json_follows_the_schema(model):
    fields = {"city": {"enum": ["Oslo", "Lima"]}, "size": {"type": "integer", "minimum": 1, "maximum": 9}}
    schema = {"type": "object", "properties": fields, "required": list(fields), "additionalProperties": False}
    events = []
    model.constrain(Request([chat_message("user", "Name a city.")], "text", 0, "", 0.0), schema, events.append)
    value = json.loads("".join(event.text for event in events if isinstance(event, Text)))
    assert value["city"] in ("Oslo", "Lima")
    assert value["size"] in range(1, 10)


def test_once_converted_it_loads_neither_torch_nor_the_usage_reporter(model):
    script = f"""
import sys
from anyplay_adapters.models.hf.adapter import TransformersAdapter
TransformersAdapter({SMOLLM!r}, {{"dtype": "int8"}}).load(print)
print([name for name in ("torch", "transformers", "openvino_telemetry") if name in sys.modules])
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "[]"
