"""A server's trouble is never the model's result."""

import hashlib
import json
import random
import subprocess
import time
from contextlib import closing
from email.utils import formatdate

import pytest
from msgspec.structs import replace

from anyplay.engine.replay import Replay, ReplayPlan
from anyplay.exchange import import_path
from anyplay_sessions.dialogue import Status
from anyplay_sessions.parts import Text, text_of
from anyplay_sessions.store.library import Library
from support.benchmarks import imug_sample, question
from support.driving import PROGRAM, play, report_json, wait_until, write_lines
from support.servers import chatting, serving

says_b = chatting(lambda *_: "B")


@pytest.fixture
def bench(library, tmp_path):
    def fill(sessions, turns=2):
        rows = [imug_sample(n, *(question(f"Question {n}.{t}?") for t in range(turns))) for n in range(sessions)]
        return list(import_path(library, write_lines(tmp_path / "bench.jsonl", rows)).sessions)

    return fill


@pytest.fixture
def server(engine):
    with serving(says_b) as server:
        server.model = f"openai:{server.url}#m"
        engine.configure(replace(engine.config, models={"brief": {"model": server.model, "retry_for": 0.3}}))
        yield server


def replies(library):
    return [reply for key in library.session_ids() for turn in library.path(key) for reply in turn.replies]


def breaks_off(request):
    request.send(b'data: {"choices": [{"delta": {"content": "Half"}}]}\n\n', kind="text/event-stream")


def hangs_up(request):
    request.close_connection = True


@pytest.mark.parametrize("trouble", [429, 500, 503, breaks_off, hangs_up])
async def test_passing_trouble_is_waited_out_and_leaves_no_trace(engine, server, trouble):
    fail = trouble if callable(trouble) else lambda request: request.send({"error": "Later"}, trouble)
    server.answer = lambda request: (fail if len(server.requests) < 3 else says_b)(request)
    reply = await play(engine, "Hi", model=server.model)
    assert reply.status is Status.COMPLETE
    assert reply.parts == (Text("B"),)
    assert engine.library.record(reply.id).raw == "B"


@pytest.mark.parametrize("as_date", [False, True])
async def test_no_request_comes_before_the_time_that_the_server_named(engine, server, as_date):
    def answer(request):
        request.at = time.time()
        if len(server.requests) > 1:
            return says_b(request)
        server.free_at = int(request.at) + 2 if as_date else request.at + 1
        return request.send({}, 429, Retry_After=formatdate(server.free_at, usegmt=True) if as_date else 1)

    server.answer = answer
    assert (await play(engine, "Hi", model=server.model)).status is Status.COMPLETE
    assert server.requests[1].at >= server.free_at - 0.01


@pytest.mark.parametrize(
    ("status", "words", "headers", "most_requests"),
    [
        (401, "Incorrect key", {}, 1),
        (404, "No such route", {}, 1),
        (400, "m is not a valid model ID", {}, 1),
        (400, "The model `m` does not exist", {}, 1),
        (429, "Quota used up", {"Retry_After": 3600}, 1),
        (503, "Down", {}, 9),
    ],
)
@pytest.mark.slow
async def test_lasting_trouble_stops_a_replay_and_leaves_the_turns_unplayed(
    engine, library, server, bench, status, words, headers, most_requests
):
    bench(20)
    server.answer = lambda request: request.send({"error": {"message": words}}, status, **headers)
    tally = await Replay(engine, [], ReplayPlan("brief")).run()
    assert tally.unplayed == 40
    assert words in tally.problems[0]
    assert len(server.requests) <= most_requests
    assert (replies(library), library.runs()) == ([], [])
    server.answer = says_b
    assert (await Replay(engine, [], ReplayPlan("brief")).run()).counts == {"complete": 40}


async def test_a_request_that_always_breaks_the_server_holds_up_only_its_own_session(engine, library, server, bench):
    first, *_ = bench(3)
    server.answer = lambda request: request.send({}, 500) if "0.0?" in str(request.body) else says_b(request)
    tally = await Replay(engine, [], ReplayPlan("brief")).run()
    assert (tally.counts, tally.unplayed) == ({"complete": 4}, 2)
    assert [problem.partition(":")[0] for problem in tally.problems] == [f"Session {first}"]


@pytest.mark.parametrize("status", [401, 503])
async def test_a_sick_server_gives_its_work_to_the_others(engine, library, server, bench, status):
    bench(6)
    with serving(lambda request: request.send({}, status)) as sick:
        tally = await Replay(engine, [], ReplayPlan("brief", [sick.url])).run()
    assert sick.requests
    assert tally.counts == {"complete": 12}
    assert {reply.status for reply in replies(library)} == {Status.COMPLETE}


async def test_a_chat_that_its_server_failed_enters_no_report(engine, library, server):
    server.answer = lambda request: request.send({}, 401)
    assert (await play(engine, "Hi", model=server.model)).status is Status.FAILED
    assert report_json(library, library.session_ids(), "none")["runs"] == []


async def test_a_worker_that_the_system_kills_leaves_its_turn_unplayed(engine, library, tmp_path):
    import_path(library, write_lines(tmp_path / "b.jsonl", [imug_sample(1, question("die"), question("say B"))]))
    tally = await Replay(engine, [], ReplayPlan("scripted:all")).run()
    assert tally.unplayed == 2
    assert "memory runs out" in tally.problems[0]


async def test_replies_made_on_a_failed_history_are_played_again_whenever_the_retry_was_stopped(
    engine, library, server, bench
):
    bench(1, turns=4)
    server.answer = lambda request: request.send({}, 400) if len(server.requests) == 1 else says_b(request)
    await Replay(engine, [], ReplayPlan(server.model)).run()
    server.answer = lambda request: says_b(request) if len(server.requests) == 6 else request.send({}, 401)
    assert (await Replay(engine, [], ReplayPlan(server.model, retry_failed=True)).run()).counts == {"complete": 1}
    server.answer = says_b
    assert (await Replay(engine, [], ReplayPlan(server.model)).run()).counts == {"skipped": 1, "complete": 3}
    assert "Error" not in str(server.requests[-1].body)
    assert (await Replay(engine, [], ReplayPlan(server.model)).run()).counts == {"skipped": 4}


async def test_an_outdated_reply_does_not_count_in_place_of_the_failure_that_follows_it(engine, library, server):
    reply = await play(engine, "Hi", model=server.model)
    library.set_setup(reply.session_id, replace(library.session(reply.session_id).setup, system_prompt="Be brief."))
    server.answer = lambda request: request.send({"error": "Against the content policy"}, 400)
    assert (await Replay(engine, [], ReplayPlan(server.model)).run()).counts == {"failed": 1}
    assert [each.status for each in library.turn(reply.prompt_id).counted().values()] == [Status.FAILED]


@pytest.mark.slow
def test_200_turns_through_random_failures_and_kills_end_as_an_unbroken_run(tmp_path, monkeypatch):
    chance = random.Random(14)
    aborts = b'data: {"choices": [{"delta": {"content": "A"}, "finish_reason": "abort"}]}\n\ndata: [DONE]\n\n'
    faults = [
        breaks_off,
        hangs_up,
        lambda request: request.send({}, 503),
        lambda request: request.send({}, 429, Retry_After=0),
        lambda request: request.send({"error": "Against the content policy"}, 400),
        lambda request: request.send({"choices": []}),
        lambda request: request.send(aborts, kind="text/event-stream"),
    ]

    def answer(request):
        if server.is_flaky and chance.random() < 0.12:
            return chance.choice(faults)(request)
        mark = hashlib.sha256(json.dumps([request.body["messages"], request.body["seed"]]).encode()).hexdigest()
        return chatting(lambda *_: f"{'AB'[int(mark, 16) % 2]} {mark[:8]}")(request)

    rows = [imug_sample(n, *(question(f"Question {n}.{t}?") for t in range(5))) for n in range(40)]
    file, results = write_lines(tmp_path / "bench.jsonl", rows), []
    with serving(answer) as server:
        server.handle_error = lambda *_: None  # a killed client
        command = [PROGRAM, "replay", "--model", f"openai:{server.url}#m", "--judge", "none", "--retry-failed"]
        for server.is_flaky in (False, True):
            monkeypatch.setenv("ANYPLAY_HOME", str(folder := tmp_path / f"flaky-{server.is_flaky}"))
            with closing(Library(folder)) as library:
                keys = list(import_path(library, file).sessions)
                for _ in range(5 if server.is_flaky else 0):
                    last = len(server.requests) + chance.randrange(1, 40)
                    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as process:
                        wait_until(lambda: len(server.requests) >= last or process.poll() is not None)  # noqa: B023
                        process.kill()
                assert any(subprocess.run(command, capture_output=True).returncode == 0 for _ in range(10))
                turns = [turn for key in keys for turn in library.path(key)]
                results.append(
                    [(text_of(r.parts), t.scores[r.id]["mcq"].value) for t in turns for r in t.counted().values()]
                )
    assert len(results[0]) == 200
    assert results[1] == results[0]
