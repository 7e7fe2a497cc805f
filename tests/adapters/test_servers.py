import base64
import contextlib
import json

import numpy as np
import pytest

from anyplay_adapters.runtime.catalog import Catalog
from anyplay_adapters.servers.addresses import key_for
from anyplay_sessions.dialogue import Expectation, Sampling, Status
from anyplay_sessions.errors import BadInput
from anyplay_sessions.media import sound
from anyplay_sessions.parts import Damaged, Modality, Reasoning, Text, modality_of
from support import samples
from support.driving import finished, play, start, until
from support.servers import free_port, serving


@pytest.fixture
def server(engine, monkeypatch):
    monkeypatch.setenv("LAB_KEY", "sk-very-secret")
    with serving() as server:
        server.imug, server.openai = f"imug:{server.url}/infer", f"openai:{server.url}/v1/#some/model"
        engine.catalog.named = {
            server.imug: {"retry_for": 0},
            server.openai: {"retry_for": 0, "api_key_env": "LAB_KEY"},
            "impatient": {"model": server.openai, "timeout": 0.3},
        }
        yield server


def stream(*chunks):
    events = (chunk if isinstance(chunk, str) else json.dumps(chunk, ensure_ascii=False) for chunk in chunks)
    body = ": keep-alive\r\n\r\n" + "".join(f"data: {event}\r\n\r\n" for event in events)
    return lambda request: request.send(body.encode(), kind="text/event-stream")


def delta(finish=None, **fields):
    return {"choices": [{"delta": fields, "finish_reason": finish}]}


def in_base64(path):
    return base64.b64encode(path.read_bytes()).decode()


async def test_imug_draws_when_an_image_is_wanted_and_sends_the_whole_history(engine, server, tmp_path):
    photo = samples.image(tmp_path / "a.png")
    data = in_base64(photo)
    server.answer = lambda request: request.send({"response": {"image": f"data:image/png;base64,{data}", "text": "B"}})
    wanted = Expectation({Modality.IMAGE: 1})
    drawn = await play(engine, "Edit", photo, model=server.imug, expectation=wanted)
    said = await play(
        engine, "Which?", after=drawn, model=server.imug, system_prompt="Rules", seed=5, sampling=Sampling(0.2)
    )
    assert (drawn.mode, [part.modality for part in drawn.parts]) == ("image", ["image"])
    assert (said.mode, said.parts) == ("text", (Text("B"),))
    image = {"type": "image", "image": data}
    history = [
        {"role": "system", "content": [{"type": "text", "text": "Rules"}]},
        {"role": "user", "content": [{"type": "text", "text": "Edit"}, image]},
        {"role": "assistant", "content": [image]},
        {"role": "user", "content": [{"type": "text", "text": "Which?"}]},
    ]
    assert server.requests[0].body["output_mode"] == "image_only"
    assert server.requests[1].body == {"history": history, "output_mode": "text_only", "seed": 5, "temperature": 0.2}


@pytest.mark.parametrize(
    ("status", "body", "error"),
    [
        (500, {"detail": "CUDA out of memory"}, "HTTP 500: CUDA out of memory"),
        (422, {"detail": [{"msg": "bad role"}]}, "bad role"),
        (200, {"response": {"error": "No pipeline"}}, "reported an error: No pipeline"),
        (200, {"response": {"text": ""}}, "sent none"),
        (200, b"<html>It works!</html>", "not an /infer response"),
    ],
)
async def test_imug_failures(engine, server, status, body, error):
    server.answer = lambda request: request.send(body, status)
    reply = await play(engine, "Hi", model=server.imug)
    assert reply.status is Status.FAILED
    assert error in reply.error


async def test_an_imug_image_that_is_none_becomes_an_error_card(engine, server):
    server.answer = lambda request: request.send({"response": {"image": base64.b64encode(b"\x89PNG junk\0").decode()}})
    reply = await play(engine, "Draw", model=server.imug, mode="image")
    assert [type(part) for part in reply.parts] == [Damaged]


async def test_openai_streams_and_takes_images_and_audio_in_order(engine, server, tmp_path):
    usage = {"choices": [], "usage": {"prompt_tokens": 9, "completion_tokens": 3}}
    server.answer = stream(
        delta(reasoning_content="Hm"), delta(content="One\u2028"), delta("length", content="二"), usage, "[DONE]"
    )
    files = samples.image(tmp_path / "a.jpg"), samples.audio(tmp_path / "a.flac")
    reply = await play(engine, "See", files[0], "hear", files[1], model=server.openai, sampling=Sampling(max_tokens=3))
    assert reply.parts == (Reasoning("Hm"), Text("One\u2028二"))
    assert "cut off" in reply.notices[0]
    assert reply.timings.new_tokens == 3
    (request,) = server.requests
    assert (request.path, request.headers["Authorization"]) == ("/v1/chat/completions", "Bearer sk-very-secret")
    assert (request.body["model"], request.body["max_tokens"], request.body["seed"]) == ("some/model", 3, reply.seed)
    content = request.body["messages"][0]["content"]
    assert [item["type"] for item in content] == ["text", "image_url", "text", "input_audio"]
    assert content[1]["image_url"]["url"] == "data:image/jpeg;base64," + in_base64(files[0])
    assert base64.b64decode(content[3]["input_audio"]["data"]).startswith(b"RIFF")


async def test_openai_joins_streamed_speech_and_keeps_it_out_of_the_history(engine, server, tmp_path):
    tones = [samples.tone(0.2, 24000, pitch)[:, None] for pitch in (300, 900)]
    pieces = []
    for tone in tones:
        sound.write_wav(tmp_path / "piece.wav", [tone], 24000, 1)
        pieces.append(delta("stop", content=in_base64(tmp_path / "piece.wav")) | {"modality": "audio"})
    server.answer = stream(delta("stop", content="Hello") | {"modality": "text"}, *pieces, "[DONE]")
    reply = await play(engine, "Speak", model=server.openai, mode="audio")
    words, speech = reply.parts
    assert (words, speech.kind, server.requests[0].body["modalities"]) == (Text("Hello"), "speech", ["text", "audio"])
    heard = np.concatenate(list(sound.blocks(engine.library.files.path(speech.file), 24000, 1)))
    assert np.array_equal(heard, np.concatenate(tones))

    quiet = await play(engine, "Write", after=reply, model=server.openai, mode="text")
    assert server.requests[1].body["messages"][1] == {"role": "assistant", "content": "Hello"}
    assert quiet.parts == (Text("Hello"),)
    assert "also sent audio" in quiet.notices[0]


async def test_openai_reads_images_and_audio_from_a_whole_answer(engine, server, tmp_path):
    picture = f"data:image/png;base64,{in_base64(samples.image(tmp_path / 'a.png'))}"
    content = [{"type": "image_url", "image_url": {"url": url}} for url in (picture, f"{server.url}/a.png")]
    messages = [
        {"content": [{"type": "text", "text": "See"}, *content]},
        {"content": None, "audio": {"data": in_base64(samples.audio(tmp_path / "a.wav")), "transcript": ""}},
    ]
    server.answer = lambda request: request.send({"choices": [{"message": message} for message in messages]})
    reply = await play(engine, "Draw", model=server.openai, mode="image")
    assert [modality_of(part) for part in reply.parts] == ["text", "image", "audio"]
    assert "not followed" in reply.notices[0]
    (request,) = server.requests
    assert (request.body["modalities"], "stream" in request.body) == (["image"], False)

    server.answer = stream(delta("stop", content="I cannot draw"))
    assert "sent none" in (await play(engine, "Draw", model=server.openai, mode="image")).notices[0]


@pytest.mark.parametrize("padding", [0, 985])
async def test_a_key_that_the_server_repeats_is_not_stored_even_in_part(engine, server, padding):
    server.answer = lambda request: request.send({"error": "x" * padding + request.headers["Authorization"]}, 401)
    reply = await play(engine, "Hi", model=server.openai)
    assert "Bearer [key]" in reply.error
    assert not [path for path in engine.library.folder.rglob("*") if path.is_file() and b"sk-very" in path.read_bytes()]


async def test_openais_key_goes_to_no_other_server(engine, server, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-for-openai")
    server.answer = stream(delta("stop", content="Hi"))
    await play(engine, "Hi", model=f"openai:{server.url}#other")
    assert "Authorization" not in server.requests[0].headers


@pytest.mark.parametrize(
    ("base", "key"),
    [
        ("https://api.openai.com/v1", "sk-for-openai"),
        ("http://api.openai.com/v1", ""),
        ("https://api.openai.com.example/v1", ""),
    ],
)
def test_openais_key_is_the_default_for_openai_alone(monkeypatch, base, key):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-for-openai")
    assert key_for(base, "") == key


def test_a_key_in_place_of_its_variables_name_is_refused_and_not_repeated():
    with pytest.raises(BadInput, match="not the key") as refusal:
        Catalog({"lab": {"model": "openai:http://127.0.0.1:1#m", "api_key_env": "sk-very-secret"}}).resolve("lab")
    assert "very-secret" not in str(refusal.value)


@pytest.mark.parametrize(
    ("ending", "error"),
    [
        ([], "closed the stream"),
        ([{"error": "Overloaded"}], "Overloaded"),
        (["{oops"], "not a chat completion"),
        ([' \nerror: {"code": 500, "message": "Slot lost"}', "[DONE]"], "Slot lost"),
        ([' \nevent: error\ndata: {"message": "Slot lost"}', "[DONE]"], "Slot lost"),
        ([delta("abort"), "[DONE]"], "abort"),
        ([{"choices": [{"finish_reason": "error", "error": {"message": "Engine died"}}]}, "[DONE]"], "Engine died"),
    ],
)
async def test_a_broken_stream_fails_as_the_servers_and_keeps_its_start(engine, server, ending, error):
    server.answer = stream(delta(content="Start"), *ending)
    reply = await play(engine, "Hi", model=server.openai, expectation=Expectation(answer="B"))
    assert (reply.status, reply.parts) == (Status.FAILED, (Text("Start"),))
    assert error in reply.error
    assert reply.unreached
    assert not engine.library.turn(reply.prompt_id).scores[reply.id]


@pytest.mark.parametrize(
    "answer", [stream("[DONE]"), stream({"choices": []}, "[DONE]"), lambda request: request.send({"choices": []})]
)
async def test_an_answer_without_choices_fails(engine, server, answer):
    server.answer = answer
    assert "no choices" in (await play(engine, "Hi", model=server.openai)).error


@pytest.mark.parametrize("ending", ["eos", "eos_token", "STOP"])
async def test_ordinary_ends_get_no_notice(engine, server, ending):
    server.answer = stream(delta(ending, content="B"))
    reply = await play(engine, "Hi", model=server.openai)
    assert (reply.status, reply.notices) == (Status.COMPLETE, ())


@pytest.mark.parametrize(
    "fields",
    [
        {"content": [{"type": "thinking", "thinking": [{"type": "text", "text": "Hm"}]}, {"text": "B"}]},
        {"content": [{"type": "thinking", "thinking": "Hm"}, {"type": "text", "text": "B"}]},
        {"content": [{"type": "reasoning", "text": "Hm"}, {"type": "text", "text": "B"}]},
        {"thinking": "Hm", "content": "B"},
    ],
)
async def test_reasoning_is_read_in_each_form(engine, server, fields):
    server.answer = stream(delta("stop", **fields))
    assert (await play(engine, "Hi", model=server.openai)).parts == (Reasoning("Hm"), Text("B"))


async def test_pictures_between_the_words_are_kept_in_order(engine, server, tmp_path):
    url = f"data:image/png;base64,{in_base64(samples.image(tmp_path / 'a.png'))}"
    server.answer = stream(
        delta(content="See"), delta(images=[{"image_url": {"url": url}}]), delta("stop", content="!")
    )
    reply = await play(engine, "Hi", model=server.openai)
    assert [modality_of(part) for part in reply.parts] == ["text", "image", "text"]


@pytest.mark.parametrize(
    ("kind", "piece", "error"),
    [
        ("text/event-stream", ": ping\n\n", "silent for 0.3 s"),
        ("text/event-stream", f"data: {json.dumps(delta(content=''))}\n\n", "silent for 0.3 s"),
        ("application/json", " \n", "silent for 0.3 s"),
        ("text/event-stream", f"data: {json.dumps(delta(content='more '))}\n\n", "does not end"),
        ("text/event-stream", f"data: {json.dumps(delta(content='more ' * 20_000))}\n\n", "1,000,000 characters"),
    ],
    ids=["comments", "empty deltas", "spaces", "slow words", "many words"],
)
async def test_an_endless_answer_ends(engine, server, kind, piece, error):
    def endless(request):
        request.send_response(200)
        request.send_header("Content-Type", kind)
        request.end_headers()
        with contextlib.suppress(OSError):
            while not server.closing.wait(0.01):
                request.wfile.write(piece.encode())

    server.answer = endless
    assert error in (await play(engine, "Hi", model="impatient")).error


async def test_a_server_that_does_not_stream_is_read_all_the_same(engine, server):
    server.answer = lambda request: request.send(
        {"choices": [{"message": {"content": "Whole"}, "finish_reason": "stop"}]}
    )
    assert (await play(engine, "Hi", model=server.openai)).parts == (Text("Whole"),)


async def test_an_absent_server_is_named(engine):
    reply = await play(engine, "Hi", model=f"imug:http://127.0.0.1:{free_port()}/infer")
    assert "Nothing answers at http://127.0.0.1" in reply.error


async def test_a_silent_server_can_be_stopped_or_timed_out(engine, server):
    server.answer = lambda request: server.closing.wait()
    turn = start(engine, "Hi", model=server.imug)
    await until(lambda: server.requests)
    engine.stop()
    assert (await finished(engine, turn)).status is Status.STOPPED
    assert "silent for 0.3 s" in (await play(engine, "Hi", model="impatient")).error
