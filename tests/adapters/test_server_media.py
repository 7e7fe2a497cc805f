"""The routes for pictures, speech, sound and video, as models and as tools."""

import pytest

from anyplay_adapters.protocol import Aborted, ModelError, Progress, Request, Stopped, Unreachable
from anyplay_adapters.runtime.calls import chat_message
from anyplay_adapters.servers.openai import OpenAIAdapter
from support import samples
from support.dialects import ask, dialogue, in_base64, refuse
from support.servers import serving


@pytest.fixture
def server():
    """It has no chat route, and its video is ready at the second look."""

    def answer(request):
        route = (request.command, request.path.removeprefix("/v1/"))
        if route[1].startswith("images/"):
            return request.send({"data": [{"b64_json": in_base64(server.made), "url": None}]})
        if route[1].startswith("audio/") or route == ("GET", "videos/v1/content"):
            return request.send(server.made, kind="application/octet-stream")
        if route[1].startswith("videos"):
            return request.send({"id": "v1", **(server.states.pop(0) if server.states else {})})
        return request.send({"detail": "Not Found"}, 404)

    with serving(answer) as server:
        server.made, server.usual = b"MADE", answer
        server.states = [{"status": "queued"}, {"status": "in_progress", "progress": 50}, {"status": "completed"}]
        server.at = lambda route, **options: OpenAIAdapter(f"{server.url}/v1/{route}#m", options)
        yield server


@pytest.fixture
def photo(tmp_path):
    (path := tmp_path / "photo.png").write_bytes(b"PHOTO")
    return path


@pytest.mark.parametrize("route", ["images/generations", "images/edits", ""])
def test_a_picture_is_drawn(server, tmp_path, route):
    heard = ask(server.at(route, fields={"size": "512x512"}), tmp_path, dialogue("A cat"), "image")
    assert heard.files == [b"MADE"]
    assert not heard.notices
    assert server.requests[-1].path == "/v1/images/generations"
    wanted = {"model": "m", "prompt": "A cat", "seed": 7, "response_format": "b64_json", "size": "512x512"}
    assert server.requests[-1].body == wanted


def test_an_edit_takes_the_latest_picture_and_says_so(server, tmp_path, photo):
    heard = ask(server.at("images/edits"), tmp_path, dialogue("A cat", photo, "Make it bleu ciel é"), "auto")
    (request,) = server.requests
    assert request.path == "/v1/images/edits"
    assert request.body["image"] == [b"PHOTO"]
    assert request.body["prompt"] == "Make it bleu ciel é"
    assert "latest picture" in heard.notices


def test_the_route_that_draws_edits_only_the_prompts_own_pictures(server, tmp_path, photo):
    adapter = server.at("images/generations")
    assert "only this prompt" in ask(adapter, tmp_path, dialogue("A cat", photo, "A dog"), "image").notices
    assert server.requests[0].path == "/v1/images/generations"
    ask(adapter, tmp_path, dialogue(("Join", photo, photo)), "image")
    assert server.requests[1].body["image[]"] == [b"PHOTO", b"PHOTO"]


def test_openais_image_route_loses_the_fields_that_it_refuses(server, tmp_path):
    def answer(request):
        unknown = [name for name in ("response_format", "seed") if name in request.body]
        return refuse(request, f"Unknown parameter: '{unknown[0]}'.") if unknown else server.usual(request)

    server.answer = answer
    heard = ask(server.at("images/generations"), tmp_path, dialogue("A cat"), "image")
    assert heard.notices == "The server refuses the field `seed`, so the reply may not repeat."


@pytest.mark.parametrize("answer", [{"data": []}, {"data": [{"url": "/a.png"}]}, {"error": "Broke"}, b"<html>"])
@pytest.mark.parametrize("route", ["images/generations", "audio/speech", "videos"])
def test_an_answer_without_media_is_the_servers_fault(server, tmp_path, route, answer):
    server.answer = lambda request: request.send(answer)
    with pytest.raises(Unreachable):
        ask(server.at(route), tmp_path, dialogue("A cat"), "auto")
    assert len(server.requests) == 1


@pytest.mark.parametrize("route", ["audio/speech", "audio/generate"])
def test_speech_and_sound_are_made(server, tmp_path, route):
    assert ask(server.at(route), tmp_path, dialogue("Rain"), "audio").files == [b"MADE"]
    assert server.requests[0].path == f"/v1/{route}"
    assert server.requests[0].body == {"model": "m", "input": "Rain", "seed": 7, "response_format": "wav"}


def test_a_voice_is_named_where_one_must_be(server, tmp_path):
    def answer(request):
        return server.usual(request) if "voice" in request.body else refuse(request, "Missing parameter: 'voice'.")

    server.answer = answer
    assert ask(server.at("audio/speech"), tmp_path, dialogue("Hello"), "audio").files == [b"MADE"]


@pytest.mark.parametrize("route", ["videos", ""])
def test_a_video_is_waited_for_fetched_and_deleted(server, tmp_path, photo, route):
    heard = ask(server.at(route), tmp_path, dialogue(("Waves", photo)), "video")
    assert heard.files == [b"MADE"]
    assert Progress("Making the video", 0.5) in heard.events
    assert server.requests[0].body == {"model": "m", "prompt": "Waves", "seed": "7", "input_reference": [b"PHOTO"]}
    assert server.requests[-1].command == "DELETE"


def test_stop_cancels_a_video(server, tmp_path):
    def emit(event):
        if server.requests:
            raise Stopped

    with pytest.raises(Stopped):
        server.at("videos").generate(Request(dialogue("Waves"), "video", 0, str(tmp_path)), emit)
    assert [request.command for request in server.requests] == ["POST", "DELETE"]


@pytest.mark.parametrize(("words", "kind"), [("The engine died", Aborted), ("Blocked by moderation", ModelError)])
def test_a_failed_video_gives_the_servers_words(server, tmp_path, words, kind):
    server.states[1] = {"status": "failed", "error": {"message": words}}
    with pytest.raises(ModelError, match=words) as failure:
        ask(server.at("videos"), tmp_path, dialogue("Waves"), "video")
    assert failure.type is kind


@pytest.mark.parametrize(
    ("route", "mode", "name"),
    [("images/edits", "image", "a.png"), ("audio/speech", "audio", "a.wav"), ("videos", "video", "a.mp4")],
)
async def test_each_route_serves_as_a_tool(engine, server, tmp_path, route, mode, name):
    async def ignore(event):
        pass

    server.made = getattr(samples, mode)(tmp_path / name).read_bytes()
    models = engine.services.resources(tmp_path, ignore).models
    made = await models.make(f"openai:{server.url}/v1/{route}#m", chat_message("user", "Waves"), mode, 1)
    assert [output.modality for output in made.outputs] == [mode]
