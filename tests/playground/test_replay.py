import base64
import subprocess
import threading
from contextlib import closing

import pytest
from msgspec.structs import replace

from anyplay.engine.replay import Replay, ReplayPlan
from anyplay.exchange import import_path
from anyplay_sessions.dialogue import Status
from anyplay_sessions.errors import BadInput
from anyplay_sessions.parts import text_of
from anyplay_sessions.store.library import Library
from support import samples
from support.benchmarks import drawing, imug_sample, question
from support.driving import PROGRAM, play, report_json, run_json, wait_until, write_lines
from support.servers import chatting, free_port, serving


@pytest.fixture
def bench(library, tmp_path):
    return lambda *rows: list(import_path(library, write_lines(tmp_path / "bench.jsonl", rows)).sessions)


async def replay(engine, model="scripted:all", **plan):
    return (await Replay(engine, [], ReplayPlan(model, **plan)).run()).counts


def counted(library):
    turns = (turn for key in library.session_ids() for turn in library.path(key))
    return [
        [(r.status, text_of(r.parts), {n: s.value for n, s in t.scores[r.id].items()}) for r in t.counted().values()]
        for t in turns
    ]


@pytest.mark.slow
def test_a_replay_killed_halfway_resumes_to_the_result_of_an_unbroken_one(home, no_judge, tmp_path, monkeypatch):
    tasks = [question("roll 0.05"), question("fail No"), question("roll"), question("say B")]
    file = write_lines(tmp_path / "bench.jsonl", [imug_sample(number, *tasks) for number in range(12)])
    command, results = ("--model", "scripted:all", "--judge", "none"), []
    for folder in (home, tmp_path / "unbroken"):
        monkeypatch.setenv("ANYPLAY_HOME", str(folder))
        with closing(Library(folder)) as library:
            keys = list(import_path(library, file).sessions)
            if folder == home:
                with subprocess.Popen([PROGRAM, "replay", *command], stderr=subprocess.DEVNULL) as process:
                    wait_until(lambda: library.path(keys[6])[0].replies)  # noqa: B023
                    process.kill()
            outcome = run_json("replay", *command, status=1)
            assert (outcome["skipped"] >= 24) == (folder == home)
            ended = [
                r for key in keys for t in library.path(key) for r in t.replies if r.status is not Status.INTERRUPTED
            ]
            assert (len(ended), library.db.execute("select * from score_queue").fetchall()) == (48, [])
            results.append(counted(library))
    assert results[0] == results[1]
    assert results[0][2][0][1].endswith("['Error']")


async def test_imugs_turns_set_the_mode_and_several_servers_share_the_load(engine, library, bench, tmp_path):
    picture, both_busy = base64.b64encode(samples.image(tmp_path / "a.png").read_bytes()).decode(), threading.Barrier(2)

    def answer(request):
        if len(request.server.requests) == 1:
            both_busy.wait(60)
        request.send({"response": {"text": "B", "image": picture}})

    bench(*(imug_sample(n, drawing("Draw", "Red."), question("Which?"), system_prompt="Rules") for n in range(5)))
    with serving(answer) as one, serving(answer) as two:
        urls = [f"{two.url}/infer", f"http://127.0.0.1:{free_port()}/infer"]
        tally = await Replay(engine, [], ReplayPlan(f"imug:{one.url}/infer", urls)).run()
    assert (tally.counts, len(tally.problems), len(library.runs())) == ({"complete": 10}, 1, 1)
    assert len(one.requests) + len(two.requests) == 10
    assert [request.body["output_mode"] for request in two.requests[:2]] == ["image_only", "text_only"]
    assert [message["role"] for message in two.requests[1].body["history"]] == ["system", "user", "assistant", "user"]


async def test_a_failure_stays_unless_the_model_was_never_reached_or_a_retry_is_asked_for(engine, library, bench):
    bench(imug_sample(1, question("One?"), question("Two?")))
    assert await replay(engine, f"openai:http://127.0.0.1:{free_port()}#m") == {}
    with serving(
        lambda request: request.send({}, 400) if len(server.requests) == 1 else chatting(lambda *_: "B")(request)
    ) as server:
        model = f"openai:{server.url}#m"
        assert await replay(engine, model) == {"failed": 1, "complete": 1}
        assert await replay(engine, model) == {"skipped": 2}
        assert await replay(engine, model, retry_failed=True) == {"complete": 2}
    assert server.requests[-1].body["messages"][1]["content"] == "B"


async def test_a_chat_is_not_played_twice_and_repeats_have_seeds_and_histories_of_their_own(engine, library):
    first = await play(engine, "roll", seed=7)
    await play(engine, "roll", after=first, seed=7)
    assert await replay(engine, repeats=3) == {"skipped": 2, "complete": 4}
    assert [text for _, text, _ in counted(library)[1]] == [f"{seed} after ['{seed} after []']" for seed in (7, 8, 9)]


async def test_a_fixed_history_shows_exposure_bias_and_is_never_made_up(engine, library, bench):
    def misled(system, asked):
        return "B" if server.requests[-1].body["messages"][-2:][0]["content"] == "B" else "A"

    bench(*(imug_sample(n, question("One?"), question("Two?"), drawing("Draw"), question("Four?")) for n in range(2)))
    with serving(chatting(misled)) as server:
        engine.configure(replace(engine.config, models={"m": {"model": f"openai:{server.url}#m", "gives": ["text"]}}))
        await replay(engine, model := "m")
        assert await replay(engine, model, history="references") == {"complete": 4, "unsupported": 2, "unavailable": 2}
    gap = next(row for row in report_json(library, library.session_ids(), "none")["exposure"] if row["metric"] == "mcq")
    assert (gap["gap"]["mean"], {n: own["mean"] for n, own in gap["by_turn"]["gap"].items()}) == (1, {"1": 0, "2": 1})
    assert await replay(engine, history=model) == {"complete": 6, "unavailable": 2}
    with pytest.raises(BadInput, match="has not played"):
        await replay(engine, history="nobody")
