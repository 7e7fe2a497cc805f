"""Judges and planners on a server that think at length or lose some of their history, and a replay's lanes."""

import subprocess
import sys

import pytest
from msgspec import Struct
from msgspec.structs import replace

from anyplay.engine.replay import Replay, ReplayPlan
from anyplay_adapters.protocol import Notice
from anyplay_adapters.runtime.calls import FewShotPrompt, chat_message
from anyplay_adapters.runtime.json_replies import Unreadable
from anyplay_sessions.dialogue import READ_IN_PART
from support.dialects import refuse, say
from support.driving import play
from support.servers import serving

TAUGHT = FewShotPrompt("Mark it.", [("An example.", '{"mark": 1}')]).about("The case.")
THOUGHTS = {
    "apart": {"reasoning_content": "Hm. " * 50, "content": '{"ma'},
    "in the text": {"content": "<think>Hm. Hm."},
    "unshown": {"content": ""},
}


class Marked(Struct):
    mark: int


@pytest.fixture
def server(engine, tmp_path):
    async def hear(event):
        if isinstance(event, Notice):
            server.notices.append(event.text)

    with serving() as server:
        server.name, server.notices = f"openai:{server.url}/v1#m", []
        server.models = engine.services.resources(tmp_path, hear).models
        yield server


def cut_off(request, message):
    request.send({"choices": [{"message": message, "finish_reason": "length"}]})


async def test_a_model_that_thinks_past_the_limit_gets_room_for_its_answer(server):
    def answer(request):
        thought = THOUGHTS[request.body["messages"][-1]["content"]]
        return say(request, '{"mark": 3}') if request.body["max_tokens"] > 4000 else cut_off(request, thought)

    server.answer = answer
    for way in THOUGHTS:
        assert await server.models.fill(server.name, [chat_message("user", way)], Marked) == Marked(3)
        assert await server.models.read(server.name, [chat_message("user", way)], 8) == '{"mark": 3}'


async def test_an_answer_that_merely_runs_on_is_not_asked_for_again(server):
    server.answer = lambda request: cut_off(request, {"content": '{"mark": 1111'})
    with pytest.raises(Unreadable):
        await server.models.fill(server.name, TAUGHT, Marked)
    assert len(server.requests) == 1


async def test_examples_that_did_not_fit_are_told_of_each_time(server):
    def answer(request):
        if len(request.body["messages"]) > 2:
            return refuse(request, "The maximum context length is exceeded")
        logprobs = {"content": [{"top_logprobs": [{"token": "Yes", "logprob": 0}]}]}
        choice = {"message": {"content": '{"mark": 3}'}, "logprobs": logprobs, "finish_reason": "stop"}
        return request.send({"choices": [choice]})

    server.answer = answer
    await server.models.fill(server.name, TAUGHT, Marked)
    for _ in range(2):
        await server.models.read(server.name, TAUGHT, 8)
        await server.models.choose(server.name, TAUGHT, ["Yes", "No"])
    told = f"{server.name}: The oldest 1 exchange did not fit what the server takes and went unseen."
    assert server.notices == [told] * 5


async def test_a_score_says_that_its_judge_read_only_a_part_until_it_has_read_all(engine, server):
    async def score_with(read):
        server.answer = lambda request: say(request, '{"score": 5}', usage={"prompt_tokens": read})
        engine.rescore([engine.library.turn(reply.prompt_id)])
        await engine.scorer.wait()
        return engine.library.turn(reply.prompt_id).scores[reply.id]["hc"]

    reply = await play(engine, "say " + "Many words here. " * 100)
    engine.configure(replace(engine.config, judge=server.name))
    cut, whole = await score_with(128), await score_with(900)
    assert READ_IN_PART in cut.marks
    assert "The server cut what it was sent" in cut.explanation
    assert READ_IN_PART not in whole.marks


async def test_a_failure_in_a_servers_worker_is_not_the_models(engine, server):
    server.answer = lambda request: say(request, usage={"prompt_tokens": float("inf")})
    reply = await play(engine, "Hi", model=server.name)
    assert "OverflowError" in reply.error
    assert reply.unreached


@pytest.mark.slow
async def test_a_further_server_is_asked_on_the_same_route(engine, server):
    server.answer = lambda request: refuse(request, "Bad key", 401)
    for text in ("One", "Two"):
        await play(engine, f"say {text}")
    await Replay(engine, (), ReplayPlan(f"openai:{server.url}/a/audio/speech#m", [f"{server.url}/b"])).run()
    assert {request.path for request in server.requests} == {"/a/audio/speech", "/b/audio/speech"}


def test_scoring_without_a_judge_imports_neither_judges_nor_trimesh():
    code = (
        "import asyncio, sys; from anyplay.engine.scorer import import_scorers; asyncio.run(import_scorers('none'));"
        "print({'trimesh', 'anyplay.scoring.judges.factory'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
