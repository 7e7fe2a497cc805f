"""A model on a server gets the whole history, or the turn says what it got."""

import pytest

from anyplay_adapters.protocol import Aborted, ModelError, Unreachable
from anyplay_adapters.servers.imug import ImugAdapter
from anyplay_adapters.servers.openai import OpenAIAdapter
from anyplay_sessions.dialogue import Expectation
from anyplay_sessions.parts import Modality, modality_of
from support import samples
from support.dialects import ask, dialogue, items_of, play_vllm_omni, refuse, say, send_events, words_in
from support.driving import play
from support.servers import free_port, serving


@pytest.fixture
def server():
    with serving(say) as server:
        server.adapter = OpenAIAdapter(f"{server.url}/v1#m")
        yield server


@pytest.fixture
def photo(tmp_path):
    (path := tmp_path / "photo.png").write_bytes(b"PHOTO")
    return path


@pytest.fixture
def edits(photo, tmp_path):
    (drawn := tmp_path / "drawn.png").write_bytes(b"DRAWN")
    return dialogue(("Add a hat.", photo), drawn, "What colour is it?", "Red", "Make it blue.", system="Be kind.")


def long_dialogue(exchanges, words=100):
    return dialogue(*(f"word{n:03} " * words for n in range(2 * exchanges)), "Last", system="Rules")


def kinds(message):
    return [item["type"] for item in items_of(message)]


@pytest.mark.parametrize("gateway", [False, True])
@pytest.mark.parametrize("stages", [False, True])
def test_vllm_omni_draws_from_the_last_instruction_and_picture(server, tmp_path, edits, stages, gateway):
    play_vllm_omni(server, b"BLUE", stages=stages, gateway=gateway)
    heard = ask(server.adapter, tmp_path, edits, "image")
    assert server.requests[-1].prompt == "Make it blue."
    assert server.requests[-1].pictures == [b"DRAWN"]
    assert heard.files == [b"BLUE"]
    assert "only this prompt and the latest picture, and not the system prompt or the rest of 2" in heard.notices


def test_a_first_turn_on_vllm_omni_takes_one_request_and_no_notice(server, tmp_path, photo):
    play_vllm_omni(server, b"HAT", stages=True)
    assert not ask(server.adapter, tmp_path, dialogue(("Add a hat.", photo)), "image").notices
    assert len(server.requests) == 1


def test_a_second_picture_that_vllm_omni_would_ignore_is_named(server, tmp_path, photo):
    play_vllm_omni(server, b"BOTH", stages=True)
    assert "1 file of the prompt" in ask(server.adapter, tmp_path, dialogue(("Join", photo, photo)), "image").notices


@pytest.mark.parametrize("gateway", [False, True])
@pytest.mark.parametrize("mode", ["text", "auto"])
def test_a_diffusion_stage_answers_a_question_in_words(server, tmp_path, edits, mode, gateway):
    play_vllm_omni(server, b"WRONG", stages=False, gateway=gateway)
    heard = ask(server.adapter, tmp_path, edits[:4], mode)
    assert heard.text == "Red"
    assert not heard.files
    assert server.requests[-1].prompt.split() == "Be kind. What colour is it?".split()  # noqa: SIM905
    assert server.requests[-1].pictures == [b"DRAWN"]
    assert "reads no dialogue" in heard.notices


@pytest.mark.parametrize("gateway", [False, True])
def test_a_language_stage_keeps_the_whole_history_for_text(server, tmp_path, edits, gateway):
    play_vllm_omni(server, b"WRONG", stages=True, gateway=gateway)
    heard = ask(server.adapter, tmp_path, edits)
    assert heard.text == "Red"
    assert not heard.notices
    assert len(server.requests[-1].body["messages"]) == len(edits)


def test_a_diffusion_stage_gets_sound_in_the_form_that_it_reads(server, tmp_path):
    play_vllm_omni(server, b"", stages=False)
    ask(server.adapter, tmp_path, dialogue(("Hear", samples.audio(tmp_path / "a.wav"))))
    assert kinds(server.requests[0].body["messages"][0]) == ["text", "audio_url"]


def test_sglang_omni_is_not_taken_for_vllm_omni(server, tmp_path, edits):
    server.pages["/v1/audio/voices"] = ({"voices": [], "uploaded_voices": []},)
    server.pages["/v1/models"] = ({"data": [{"id": "m", "owned_by": "sglang-omni"}]},)
    assert not ask(server.adapter, tmp_path, edits).notices


async def test_vllm_omni_is_told_to_make_what_the_turn_wants(engine, server, tmp_path):
    play_vllm_omni(server, samples.image(tmp_path / "a.png").read_bytes(), stages=True)
    model = f"openai:{server.url}/v1#m"
    drawn = await play(engine, "A cat", model=model, expectation=Expectation({Modality.IMAGE: 1}))
    assert drawn.mode == "image"
    assert [modality_of(part) for part in drawn.parts] == ["image"]
    assert (await play(engine, "Which colour?", after=drawn, model=model)).mode == "text"


def test_a_model_does_not_load_before_its_server_can_be_recognised():
    with pytest.raises(Unreachable, match="Nothing answers"):
        OpenAIAdapter(f"http://127.0.0.1:{free_port()}#m").load(lambda _: None)


def test_any_server_can_be_given_only_the_last_picture(server, tmp_path, edits):
    heard = ask(OpenAIAdapter(f"{server.url}#m", {"history": "last_image"}), tmp_path, edits, "image")
    assert [kinds(message) for message in server.requests[0].body["messages"]] == [["text", "image_url"]]
    assert "latest picture" in heard.notices


OVERFLOWS = {
    "vLLM": "This model's maximum context length is 2000 tokens. However, you requested {} tokens.",
    "llama.cpp": "request ({} tokens) exceeds the available context size (2000 tokens), try increasing it",
    "SGLang": "The input ({} tokens) is longer than the model's context length (2000 tokens).",
    "Gemini": "The input token count ({}) exceeds the maximum number of tokens allowed (2000).",
    "OpenAI": "Your input exceeds the context window of this model.",
}


def with_a_context(words, how=400):
    def answer(request):
        if (size := words_in(request.body["messages"])) <= 2000:
            return say(request)
        if how == "streamed":
            return send_events(request, {"error": {"message": words.format(size)}})
        return refuse(request, words.format(size), how)

    return answer


@pytest.mark.parametrize(
    "answer",
    [*map(with_a_context, OVERFLOWS.values()), with_a_context(OVERFLOWS["vLLM"], "streamed"), with_a_context("", 413)],
    ids=[*OVERFLOWS, "in a stream", "a proxy's limit"],
)
def test_on_overflow_the_oldest_exchanges_go(server, tmp_path, answer):
    server.answer, history = answer, long_dialogue(100)
    heard = ask(server.adapter, tmp_path, history)
    sent = [message["content"] for message in server.requests[-1].body["messages"]]
    kept = len(sent) // 2 - 1
    assert 7 <= kept <= 9
    assert sent == [message.text for message in (history[0], *history[-2 * kept - 1 :])]
    assert heard.notices == f"The oldest {100 - kept} exchanges did not fit what the server takes and went unseen."
    assert len(server.requests) < 20


def test_an_overflow_costs_the_next_dialogue_nothing(server, tmp_path):
    server.answer = with_a_context(OVERFLOWS["llama.cpp"])
    ask(server.adapter, tmp_path, long_dialogue(100))
    assert len(server.requests) == 2
    assert not ask(server.adapter, tmp_path, long_dialogue(9)).notices


def test_a_prompt_that_does_not_fit_alone_is_the_models_failure(server, tmp_path):
    server.answer = with_a_context(OVERFLOWS["vLLM"])
    with pytest.raises(ModelError, match="Shorten it") as failure:
        ask(server.adapter, tmp_path, dialogue("Hi", "Hello", "word " * 3000))
    assert failure.type is ModelError


def test_a_prompt_too_large_for_a_proxy_is_not(server, tmp_path):
    server.answer = with_a_context("", 413)
    with pytest.raises(Aborted):
        ask(server.adapter, tmp_path, dialogue("word " * 3000))


def test_a_token_limit_above_the_context_goes_rather_than_the_history(server, tmp_path):
    words = "'max_tokens' is too large: 9000. This model's maximum context length is 2000 tokens"
    server.answer = lambda request: refuse(request, words) if "9000" in str(request.body) else say(request)
    heard = ask(server.adapter, tmp_path, long_dialogue(2), max_tokens=9000)
    assert len(server.requests[-1].body["messages"]) == 6
    assert "`max_tokens`" in heard.notices


def test_an_infer_server_loses_its_oldest_exchanges_too(server, tmp_path):
    def answer(request):
        if words_in(request.body["history"]) > 2000:
            return request.send({"detail": "The maximum context length is exceeded"}, 400)
        return request.send({"response": {"text": "B"}})

    server.answer = answer
    assert "The oldest" in ask(ImugAdapter(f"{server.url}/infer"), tmp_path, long_dialogue(12)).notices


def cutting(context, tokens_a_word, **fields):
    """Drops the oldest messages but the system's, and says so only by its count."""

    def answer(request):
        messages = list(request.body["messages"])
        while len(messages) > 2 and tokens_a_word * words_in(messages) > context:
            del messages[1]
        say(request, usage={"prompt_tokens": min(context, tokens_a_word * words_in(messages))}, **fields)

    return answer


@pytest.mark.parametrize(("exchanges", "is_cut"), [(9, False), (12, True)])
def test_a_cut_shows_in_the_servers_count(server, tmp_path, exchanges, is_cut):
    server.answer = cutting(2000, 1)
    assert ("The server cut" in ask(server.adapter, tmp_path, long_dialogue(exchanges)).notices) is is_cut


def test_a_cut_shows_in_a_count_that_stops_growing(server, tmp_path):
    server.answer = cutting(1700, 3)
    told = ["The server cut" in ask(server.adapter, tmp_path, long_dialogue(6)[: 2 * n]).notices for n in range(1, 7)]
    assert told == [False, False, False, True, True, True]


@pytest.mark.parametrize(("exchanges", "is_cut", "requests"), [(1, False, 1), (3, False, 2), (4, True, 2)])
def test_ollamas_cut_is_found_with_no_earlier_turn_to_go_by(server, tmp_path, exchanges, is_cut, requests):
    server.answer = cutting(2000, 3, system_fingerprint="fp_ollama")
    server.pages["/api/ps"] = ({"models": [{"name": "m:latest", "context_length": 2000}]},)
    assert ("OLLAMA_CONTEXT_LENGTH" in ask(server.adapter, tmp_path, long_dialogue(exchanges)).notices) is is_cut
    assert len(server.requests) == requests


def test_a_replys_picture_goes_with_the_next_prompt_where_only_users_may_send_one(server, tmp_path, edits):
    def answer(request):
        if any(each["role"] != "user" and "image_url" in kinds(each) for each in request.body["messages"]):
            return refuse(request, "Image URLs are only allowed for messages with role 'user'.")
        return say(request)

    server.answer = answer
    for _ in range(2):
        assert "only from the user" in ask(server.adapter, tmp_path, edits).notices
    assert len(server.requests) == 3
    assert kinds(server.requests[-1].body["messages"][3]) == ["text", "image_url", "text"]


@pytest.mark.parametrize(
    ("most", "status", "words"),
    [
        (1, 400, "At most 1 image(s) may be provided in one prompt."),
        (0, 400, "m is not a multimodal model"),
        (0, 500, "image input is not supported - hint: you may need to provide the mmproj"),
        (0, 404, "No endpoints found that support image input"),
    ],
)
def test_earlier_pictures_beyond_the_servers_limit_go_but_the_prompts_never(
    server, tmp_path, edits, photo, most, status, words
):
    def answer(request):
        pictures = sum(kinds(message).count("image_url") for message in request.body["messages"])
        return refuse(request, words, status) if pictures > most else say(request)

    server.answer = answer
    assert f"oldest {2 - most} file" in ask(server.adapter, tmp_path, edits).notices
    with pytest.raises(ModelError) as failure:
        ask(server.adapter, tmp_path, dialogue(("Compare", photo, photo)))
    assert failure.type is (Aborted if most else ModelError)  # a count is the server's setting


def test_a_system_prompt_that_the_template_refuses_joins_the_first_message(server, tmp_path):
    def answer(request):
        is_refused = request.body["messages"][0]["role"] == "system"
        return refuse(request, "System role not supported") if is_refused else say(request)

    server.answer = answer
    assert "no system prompt" in ask(server.adapter, tmp_path, dialogue("Hi", system="Rules")).notices
    assert server.requests[-1].body["messages"] == [{"role": "user", "content": "Rules\n\nHi"}]


async def test_video_goes_in(engine, server, tmp_path):
    await play(engine, "See", samples.video(tmp_path / "a.mp4"), model=f"openai:{server.url}#m")
    assert server.requests[0].body["messages"][0]["content"][1]["video_url"]["url"].startswith("data:video/mp4;base64,")


@pytest.mark.parametrize("words", ["invalid message format", "unsupported content[].type", "At most 0 video(s)"])
def test_a_server_that_takes_no_video_gets_frames(server, tmp_path, words):
    server.answer = lambda request: refuse(request, words) if "video_url" in str(request.body) else say(request)
    heard = ask(server.adapter, tmp_path, dialogue(("See", samples.video(tmp_path / "a.mp4"))))
    assert kinds(server.requests[-1].body["messages"][0]).count("image_url") == 8
    assert "8 frames" in heard.notices
