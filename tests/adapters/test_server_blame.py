"""Faults of a server or of its table that could pass for the model's, and cuts that could be missed or imagined."""

import pytest

from anyplay_adapters.protocol import Aborted, Details, ModelError, Unreachable
from anyplay_adapters.servers.openai import OpenAIAdapter
from support.dialects import ask, dialogue, refuse, say, send_events, words_in
from support.servers import serving

HI = dialogue("Hi")
OVERFLOW = "the request exceeds the available context size"


@pytest.fixture
def server():
    with serving(say) as server:
        yield server


def adapter(server, route="", **options):
    return OpenAIAdapter(f"{server.url}/v1/{route}#m", options)


@pytest.mark.parametrize(
    ("field", "words", "kind"),
    [
        ("safety_settings", 'Invalid JSON payload received. Unknown name "safety_settings".', Unreachable),
        ("moderation", "Unknown parameter: 'moderation'.", Unreachable),
        ("max_tokens", "'max_tokens' is too large: 9000. The maximum context length is 4096 tokens", Unreachable),
        ("n", "n must be 1", Unreachable),
        ("n", "Not this one.\n\nNo", ModelError),
        ("message", "No", ModelError),
        ("image[", "No", ModelError),
        ("size", OVERFLOW, ModelError),
        ("moderation", "Your request was blocked by moderation", ModelError),
    ],
)
def test_a_refusal_is_of_the_users_field_only_if_it_names_that(server, tmp_path, field, words, kind):
    server.answer = lambda request: refuse(request, words) if "Hi" in str(request.body) else say(request)
    with pytest.raises(ModelError) as failure:
        ask(adapter(server, fields={field: 2}), tmp_path, HI)
    assert failure.type is kind


def test_the_users_field_is_not_the_models_fault_on_a_media_route_either(server, tmp_path):
    server.answer = lambda request: refuse(request, "Unknown parameter: 'moderation'.")
    with pytest.raises(Unreachable):
        ask(adapter(server, "images/generations", fields={"moderation": "low"}), tmp_path, HI, "image")


def test_a_server_that_refuses_everything_within_its_stream_is_at_fault(server, tmp_path):
    server.answer = lambda request: send_events(request, {"error": {"code": 400, "message": "No"}})
    with pytest.raises(Unreachable, match="greeting"):
        ask(adapter(server), tmp_path, HI)


@pytest.mark.parametrize(
    ("words", "kind"), [("m requires moderation, and your input was flagged", ModelError), ("Forbidden", Unreachable)]
)
def test_a_403_is_the_models_only_for_a_flagged_prompt(server, tmp_path, words, kind):
    server.answer = lambda request: refuse(request, words, 403)
    with pytest.raises(ModelError) as failure:
        ask(adapter(server), tmp_path, HI)
    assert failure.type is kind


def test_counts_need_not_be_written_as_integers(server, tmp_path):
    server.answer = lambda request: say(request, usage={"prompt_tokens": 12.0, "completion_tokens": "3"})
    details = [event for event in ask(adapter(server), tmp_path, HI).events if isinstance(event, Details)]
    assert repr(details[-1]) == repr(Details(prompt_tokens=12, new_tokens=3))


def test_content_that_is_no_text_is_the_servers_fault(server, tmp_path):
    server.answer = lambda request: say(request, {"answer": "B"})
    with pytest.raises(Aborted):
        ask(adapter(server), tmp_path, HI)


def test_reasoning_that_a_template_leaves_out_is_no_cut(server, tmp_path):
    server.answer = lambda request: say(request, usage={"prompt_tokens": 20})
    history = dialogue("Which?", f"<think>{'Perhaps this. ' * 200}</think>B", "Why?")
    assert not ask(adapter(server), tmp_path, history).notices


def test_ollamas_cut_is_found_where_a_field_changes_its_template(server, tmp_path):
    def answer(request):
        tokens = 3 * words_in(request.body["messages"][-3:]) + (4 if "reasoning_effort" in request.body else 0)
        say(request, usage={"prompt_tokens": tokens}, system_fingerprint="fp_ollama")

    server.answer = answer
    server.pages["/api/ps"] = ({"models": [{"name": "m", "context_length": 1000}]},)
    heard = ask(adapter(server, fields={"reasoning_effort": "none"}), tmp_path, dialogue(*["word " * 100] * 5))
    assert "OLLAMA_CONTEXT_LENGTH" in heard.notices
