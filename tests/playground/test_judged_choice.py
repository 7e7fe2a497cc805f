"""Multiple-choice answers that no rule can read. A scripted server is the judge and the speech model."""

import json
import threading

import numpy as np
import pytest
from msgspec.structs import replace

from anyplay.config import Captioners
from anyplay_sessions.dialogue import Expectation
from anyplay_sessions.verdicts import Verdict, ruling_on
from support import samples
from support.driving import play, report_json
from support.servers import chatting, serving

QUESTION, ASKING = "What is Garfield?\nA. A dog\nB. A cat\n", Expectation(answer="B")


@pytest.fixture
def ear(engine):
    def reply(system, asked):
        if "commits to, by their letters" in system:
            server.read.append(json.loads(asked))
            server.gate.wait(60)
            return {"letters": server.picks}
        return server.hears if "words spoken" in asked else {"score": 5}

    with serving(chatting(reply)) as server:
        server.picks, server.read, server.gate = [], [], threading.Event()
        server.gate.set()
        name = f"openai:{server.url}/v1#ear"
        models = {"ear": {"model": name, "takes": ["text", "audio"]}}
        engine.configure(replace(engine.config, judge=name, scoring=Captioners(name, "ear"), models=models))
        yield server
        server.gate.set()


@pytest.fixture
def speech(tmp_path):
    syllables = [samples.tone(0.2, 16000, pitch) for pitch in (140, 210, 170, 120)]
    return samples.audio(tmp_path / "speech.wav", rate=16000, layout="mono", samples=np.concatenate(syllables))


async def ruled(engine, script):
    reply = await play(engine, QUESTION + script, expectation=ASKING)
    await engine.scorer.wait()
    return ruling_on(engine.library.turn(reply.prompt_id), reply)


@pytest.mark.parametrize(
    ("heard", "verdict"),
    [
        ("The answer is B.", Verdict.PASS),
        ("It is a cat.", Verdict.PASS),
        ("I would go with option A.", Verdict.FAIL),
        ("What a lovely day.", Verdict.UNSURE),
        ("D.", Verdict.UNSURE),
    ],
)
async def test_speech_counts_by_its_words(engine, ear, speech, heard, verdict):
    ear.hears = heard
    ruling = await ruled(engine, f"say Listen to this:\nmake audio {speech}")
    assert ruling.verdict is verdict
    assert heard in ruling.reason


async def test_a_misheard_letter_is_not_the_model_s_fault(engine, ear, speech):
    ear.hears, ear.picks = "Bee.", ["none"]
    assert (await ruled(engine, f"make audio {speech}")).verdict is Verdict.UNSURE


async def test_spoken_and_written_answers_share_one_mean(engine, ear, speech):
    ear.hears = "The answer is A."
    assert (await ruled(engine, f"say B\nmake audio {speech}")).verdict is Verdict.PASS
    assert (await ruled(engine, f"make audio {speech}")).verdict is Verdict.FAIL
    (run,) = report_json(engine.library, engine.library.session_ids(), engine.config.judge)["runs"]
    assert [row["mean"] for row in run["metrics"] if row["metric"] == "choice"] == [0.5]


async def test_without_a_judge_no_speech_model_is_loaded(engine, speech):
    ruling = await ruled(engine, f"make audio {speech}")
    assert ruling.verdict is Verdict.UNSURE
    assert "a judge can hear" in ruling.reason


@pytest.mark.parametrize(
    ("picks", "verdict"),
    [(["B"], Verdict.PASS), (["A", "B"], Verdict.FAIL), (["none"], Verdict.FAIL), ([], Verdict.UNSURE)],
)
async def test_the_judge_reads_what_the_rule_cannot_and_is_not_told_the_answer(engine, ear, picks, verdict):
    ear.picks = picks
    assert (await ruled(engine, "say He purrs.")).verdict is verdict
    assert [list(material) for material in ear.read] == [["question", "response"]]


async def test_the_judge_is_not_asked_what_the_rule_can_tell(engine, ear):
    assert (await ruled(engine, "say The answer is B.")).verdict is Verdict.PASS
    assert ear.read == []


async def test_the_verdict_waits_for_the_judge_and_outlasts_a_rescoring_without_one(engine, ear):
    ear.picks = ["B"]
    ear.gate.clear()
    reply = await play(engine, QUESTION + "say He purrs.", expectation=ASKING)
    assert ruling_on(engine.library.turn(reply.prompt_id), reply).verdict is Verdict.PENDING
    ear.gate.set()
    await engine.scorer.wait()
    engine.configure(replace(engine.config, judge="none"))
    engine.rescore([engine.library.turn(reply.prompt_id)])
    await engine.scorer.wait()
    assert ruling_on(engine.library.turn(reply.prompt_id), reply).verdict is Verdict.PASS
