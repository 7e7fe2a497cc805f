"""Several requests in flight on one server."""

import asyncio
import hashlib
import json
import threading
from contextlib import closing

import pytest
from msgspec.structs import replace

from anyplay.engine.replay import Replay, ReplayPlan
from anyplay.exchange import import_path
from anyplay_sessions.dialogue import Expectation, Status
from anyplay_sessions.parts import Text, text_of
from anyplay_sessions.store.library import Library
from support.benchmarks import imug_sample, question
from support.driving import finished, play, run, run_json, start, until, write_lines
from support.servers import chatting, serving

says_b = chatting(lambda *_: "B")


def dialogues(path, sessions, turns=2):
    rows = [imug_sample(n, *(question(f"Question {n}.{t}?") for t in range(turns))) for n in range(sessions)]
    return write_lines(path / "bench.jsonl", rows)


class Crowd:
    """An answer for `serving` that holds the first requests until `size` are in flight, and notes the most."""

    def __init__(self, size, answer):
        self.size, self.answer, self.most = size, answer, 0
        self._now, self._lock, self._full = 0, threading.Lock(), threading.Event()

    def __call__(self, request):
        with self._lock:
            self._now += 1
            self.most = max(self.most, self._now)
            if self._now == self.size:
                self._full.set()
        self._full.wait(60)
        with self._lock:
            self._now -= 1
        self.answer(request)


@pytest.fixture
def server(engine):
    with serving(says_b) as server:
        server.handle_error = lambda *_: None  # a client that has left
        server.model = f"openai:{server.url}#m"
        engine.configure(replace(engine.config, jobs=4))
        yield server


@pytest.mark.slow
def test_jobs_give_the_replies_and_scores_of_a_serial_run(tmp_path, monkeypatch):
    def answer(request):
        mark = hashlib.sha256(json.dumps([request.body["messages"], request.body["seed"]]).encode()).hexdigest()
        said = {"score": int(mark, 16) % 5 + 1} if request.body["model"] == "j" else f"B {mark[:8]}"
        chatting(lambda *_: said)(request)

    file, results = dialogues(tmp_path, 6, 3), []
    with serving() as model, serving() as judge:
        for jobs in (1, 4):
            model.answer, judge.answer = Crowd(jobs, answer), Crowd(jobs, answer)
            monkeypatch.setenv("ANYPLAY_HOME", str(folder := tmp_path / str(jobs)))
            with closing(Library(folder)) as library:
                keys = list(import_path(library, file).sessions)
                models = ("--model", f"openai:{model.url}#m", "--judge", f"openai:{judge.url}#j")
                assert run_json("replay", *models, "--repeats", 2, "--jobs", jobs)["complete"] == 36
                results.append(
                    {
                        (turn.prompt.id, key): (text_of(r.parts), {n: s.value for n, s in turn.scores[r.id].items()})
                        for turn in (turn for session in keys for turn in library.path(session))
                        for key, r in turn.counted().items()
                    }
                )
            assert model.answer.most == jobs
            assert judge.answer.most == jobs
    assert results[0] == results[1]


@pytest.mark.parametrize("jobs", [0, 257])
def test_a_number_of_jobs_out_of_range_is_refused(jobs):
    assert "--jobs" in run("score", "--jobs", jobs, status=2).stderr


async def test_each_server_gets_its_own_number_of_jobs(engine, library, server, tmp_path):
    import_path(library, dialogues(tmp_path, 10))
    with serving(Crowd(4, says_b)) as other:
        server.answer = Crowd(4, says_b)
        tally = await Replay(engine, [], ReplayPlan(server.model, [other.url])).run()
    assert tally.counts == {"complete": 20}
    assert [each.answer.most for each in (server, other)] == [4, 4]


async def test_a_lasting_fault_is_told_once_and_the_replay_goes_on_later(engine, library, server, tmp_path):
    import_path(library, dialogues(tmp_path, 10))
    server.answer = Crowd(4, lambda request: request.send({"error": "Bad key"}, 401))
    tally = await Replay(engine, [], ReplayPlan(server.model)).run()
    assert tally.unplayed == 20
    assert len(tally.problems) == 1
    assert len(server.requests) == 4
    server.answer = says_b
    assert (await Replay(engine, [], ReplayPlan(server.model)).run()).counts == {"complete": 20}


@pytest.mark.slow
async def test_stop_ends_every_request_and_the_replay_goes_on_later(engine, library, server, tmp_path):
    import_path(library, dialogues(tmp_path, 4))
    hung_up = []
    server.answer = lambda request: (
        hung_up.append(request.rfile.read()) if ".1?" in str(request.body) else says_b(request)
    )
    replay = asyncio.create_task(Replay(engine, [], ReplayPlan(server.model)).run())
    await until(lambda: len(server.requests) == 8)
    replay.cancel()
    await until(lambda: len(hung_up) == 4)
    await engine.wait()
    server.answer = says_b
    assert (await Replay(engine, [], ReplayPlan(server.model)).run()).counts == {"skipped": 4, "complete": 4}


@pytest.mark.slow
async def test_stopping_one_reply_spares_the_others_on_its_server(engine, server):
    gate = threading.Event()
    server.answer = lambda request: gate.wait(60) and says_b(request)
    stopped, spared = (start(engine, "Hi", model=server.model) for _ in range(2))
    await until(lambda: len(server.requests) == 2)
    engine.stop(stopped.prompt.session_id)
    await until(lambda: len(engine.running()) == 1)
    gate.set()
    assert (await finished(engine, spared)).status is Status.COMPLETE
    assert len(server.requests) == 2


async def test_a_judges_lasting_fault_costs_one_reply_its_scores_and_the_rest_wait(engine, server):
    engine.configure(replace(engine.config, judge=server.model))
    server.answer = Crowd(4, lambda request: request.send({"error": "Bad key"}, 401))
    with engine.replaying():
        for number in range(6):
            await play(engine, f"say {number}", expectation=Expectation(reference=(Text("Paris"),)))
    await engine.scorer.wait()
    assert "Bad key" in engine.scorer.problem
    assert engine.library.waiting_for_scores() == 5
