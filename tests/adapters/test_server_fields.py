"""Fields that servers refuse or need, the shapes of their replies, and whose fault a refusal is."""

import io
import math
import wave

import pytest
from hypothesis import given
from hypothesis import strategies as st

from anyplay_adapters.protocol import Aborted, ModelError, Output, Request, Text, Unreachable
from anyplay_adapters.servers.imug import ImugAdapter
from anyplay_adapters.servers.openai import OpenAIAdapter
from anyplay_adapters.servers.refusals import Refused
from support.dialects import ask, dialogue, in_base64, picture_item, refuse, say, send_events
from support.servers import serving

HI = dialogue("Hi")
SCHEMA = {"type": "object", "properties": {"mark": {"type": "integer"}}}


@pytest.fixture
def server():
    with serving(say) as server:
        server.adapter = OpenAIAdapter(f"{server.url}/v1#m")
        yield server


def refusing(**errors):
    """Each field has the body and status that refuse it."""

    def answer(request):
        refused = [error for name, error in errors.items() if name in request.body]
        return request.send(*refused[0]) if refused else say(request)

    return answer


def error(words, status=400):
    return {"error": {"message": words}}, status


@pytest.mark.parametrize(
    "refusal",
    [
        ([{"error": {"code": 400, "message": 'Invalid JSON payload received. Unknown name "seed".'}}], 400),
        ({"detail": [{"type": "extra_forbidden", "loc": ["body", "seed"], "input": {"stream": True}}]}, 422),
        ({"error": {"message": "Not allowed", "param": "seed"}}, 400),
    ],
    ids=["Gemini", "FastAPI", "by param"],
)
def test_a_refused_field_is_tried_once_and_named_on_every_turn(server, tmp_path, refusal):
    server.answer = refusing(seed=refusal)
    for _ in range(2):
        heard = ask(server.adapter, tmp_path, HI)
        assert heard.text == "B"
        assert heard.notices == "The server refuses the field `seed`, so the reply may not repeat."
    assert len(server.requests) == 3


def test_openais_reasoning_models_can_judge(server, tmp_path):
    server.answer = refusing(
        max_tokens=error("Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead."),
        temperature=error("Unsupported value: 'temperature' does not support 0 with this model."),
    )
    heard = ask(server.adapter, tmp_path, HI, schema=SCHEMA, temperature=0.0, max_tokens=1024)
    assert server.requests[-1].body["max_completion_tokens"] == 1024
    assert server.requests[-1].body["response_format"]["json_schema"]["strict"]
    assert "sent as `max_completion_tokens`" in heard.notices
    assert "`temperature`" in heard.notices


def test_a_limit_that_was_too_large_does_not_cost_a_smaller_one(server, tmp_path):
    words = "max_tokens or max_completion_tokens is too large"
    server.answer = lambda request: refuse(request, words) if "99999" in str(request.body) else say(request)
    ask(server.adapter, tmp_path, HI, max_tokens=99999)
    ask(server.adapter, tmp_path, HI, max_tokens=8)
    assert server.requests[-1].body["max_tokens"] == 8


def test_a_schema_that_is_refused_is_asked_for_in_words(server, tmp_path):
    server.answer = refusing(response_format=error("Failed to initialize samplers: failed to parse grammar"))
    assert "`response_format`" in ask(server.adapter, tmp_path, HI, schema=SCHEMA).notices
    assert '"mark"' in server.requests[-1].body["messages"][-1]["content"]


def test_a_server_that_will_not_stream_gets_no_stream_options(server, tmp_path):
    server.answer = refusing(stream=error("Your organization must be verified to stream this model."))
    ask(server.adapter, tmp_path, HI)
    assert "stream_options" not in server.requests[-1].body


def test_options_add_and_drop_fields(server, tmp_path):
    ask(OpenAIAdapter(f"{server.url}#m", {"fields": {"top_k": 5}, "without": ["seed"]}), tmp_path, HI)
    assert server.requests[0].body["top_k"] == 5
    assert "seed" not in server.requests[0].body


def test_a_refused_field_of_the_users_is_not_dropped(server, tmp_path):
    server.answer = refusing(top_k=error("Unrecognized request argument supplied: top_k"))
    with pytest.raises(Unreachable, match="top_k"):
        ask(OpenAIAdapter(f"{server.url}#m", {"fields": {"top_k": 5}}), tmp_path, HI)


def test_auto_lets_a_server_put_pictures_between_its_words(server, tmp_path):
    def answer(request):
        pictures = [picture_item(b"CAT")] if request.body["modalities"] == ["text", "image"] else []
        deltas = [{"content": "See"}, {"images": pictures}, {"content": "!"}]
        send_events(request, *({"choices": [{"delta": delta}]} for delta in deltas))

    server.answer = answer
    events = ask(server.adapter, tmp_path, HI, "auto").events
    assert [type(event) for event in events if isinstance(event, Text | Output)] == [Text, Output, Text]


@pytest.mark.parametrize(
    "refusal",
    [
        error("Invalid value: 'image'. Supported values are: 'text' and 'audio'. (modalities[1])"),
        error("No endpoints found that support the requested output modalities: text, image", 404),
        error("This model does not support image output"),
        error("Bad request"),
        error("Invalid parameter"),
    ],
)
def test_a_text_model_that_refuses_the_offer_of_pictures_just_writes(server, tmp_path, refusal):
    server.answer = refusing(modalities=refusal)
    heard = ask(server.adapter, tmp_path, HI, "auto")
    assert heard.text == "B"
    assert not heard.notices


@pytest.mark.parametrize("streamed", [False, True])
def test_sglang_omnis_segments_come_in_order_and_once(server, tmp_path, streamed):
    pieces = [("text", "See"), ("image", picture_item(b"CAT")["image_url"]), ("text", "!")]
    segments = [{"type": "segment", "kind": kind, "data": data} for kind, data in pieces]
    if streamed:
        chunks = [{"choices": [{"delta": {"segment": segment}}]} for segment in segments]
        server.answer = lambda request: send_events(request, *chunks)
    else:
        whole = {"choices": [{"message": {"content": "See!", "segments": segments}}]}
        server.answer = lambda request: request.send(whole)
    events = ask(server.adapter, tmp_path, HI, "auto").events
    assert [type(event) for event in events if isinstance(event, Text | Output)] == [Text, Output, Text]


def test_openais_speech_is_asked_for_with_a_voice_and_read_from_bare_samples(server, tmp_path):
    def answer(request):
        if request.body.get("audio", {}).get("format") != "pcm16":
            return refuse(request, "`audio` modality requires an `audio` output configuration.")
        pieces = [{"transcript": "Hi"}, {"data": in_base64(b"\1\0")}, {"data": in_base64(b"\2\0")}]
        return send_events(request, *({"choices": [{"delta": {"audio": piece}}]} for piece in pieces))

    server.answer = answer
    with wave.open(io.BytesIO(ask(server.adapter, tmp_path, HI, "audio").files[0])) as sound:
        assert sound.getframerate() == 24000
        assert sound.readframes(9) == b"\1\0\2\0"


@pytest.mark.parametrize(
    ("status", "words", "kind"),
    [
        (400, "Your request was rejected by our safety system", ModelError),
        (400, "No", ModelError),
        (400, "Conversation roles must alternate user/assistant", Aborted),
        (400, "Failed to parse the image", Aborted),
        (400, "CUDA out of memory", Aborted),
        (413, "", Aborted),
        (422, "No", Aborted),
    ],
)
def test_only_a_refusal_that_speaks_of_the_model_is_its_failure(server, tmp_path, status, words, kind):
    server.answer = lambda request: refuse(request, words, status) if "Hi" in str(request.body) else say(request)
    with pytest.raises(ModelError) as failure:
        ask(server.adapter, tmp_path, HI)
    assert failure.type is kind


@pytest.mark.parametrize("mode", ["auto", "text", "image"])
def test_a_server_that_refuses_everything_is_at_fault(server, tmp_path, mode):
    server.answer = lambda request: refuse(request, "No")
    with pytest.raises(Unreachable):
        ask(server.adapter, tmp_path, HI, mode)


def test_an_infer_server_that_cannot_read_our_request_is_at_fault(server, tmp_path):
    server.answer = lambda request: request.send({"detail": [{"msg": "Field required"}]}, 422)
    with pytest.raises(Aborted):
        ask(ImugAdapter(f"{server.url}/infer"), tmp_path, HI)


@given(st.lists(st.sampled_from(["context length ", "at most ", " tokens", " image", "000", "4096"]) | st.text()))
def test_any_words_of_a_refusal_can_be_read(pieces):
    refusal = Refused("No", 400, "".join(pieces))
    assert 0 <= refusal.share_that_fits(None) <= 1
    assert isinstance(refusal.verdict(), ModelError | None)


def choose(server, tokens, options):
    top = [{"token": token, "logprob": math.log(chance)} for token, chance in tokens.items()]
    logprobs = {"content": [{"top_logprobs": top}]} if top else None
    choice = {"delta": {"content": "Yes"}, "logprobs": logprobs, "finish_reason": "length"}
    server.answer = lambda request: send_events(request, {"choices": [choice]})
    return server.adapter.choose(Request(HI, "text", 0, ""), options, lambda _: None)


def test_a_choice_adds_up_each_options_spellings(server):
    assert choose(server, {"Yes": 0.5, " yes": 0.1, "No": 0.2, "I": 0.1}, ["Yes", "No"]) == pytest.approx([0.75, 0.25])


@pytest.mark.parametrize("tokens", [{}, {"<think>": 0.9, "Yes": 0.05}, {"Yes": 0.6, "Un": 0.4}])
def test_a_choice_that_the_first_token_does_not_settle_is_refused(server, tokens):
    with pytest.raises(ModelError, match="for this role"):
        choose(server, tokens, ["Yes", "Unclear"])
