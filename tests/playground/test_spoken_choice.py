"""A multiple-choice answer that is spoken. A server stands in for the speech model."""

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
    with serving(chatting(lambda system, asked: server.hears if "words spoken" in asked else {"score": 5})) as server:
        name = f"openai:{server.url}/v1#ear"
        models = {"ear": {"model": name, "takes": ["text", "audio"]}}
        engine.configure(replace(engine.config, judge=name, scoring=Captioners(name, "ear"), models=models))
        yield server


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


async def test_spoken_and_written_answers_share_one_mean(engine, ear, speech):
    ear.hears = "The answer is A."
    assert (await ruled(engine, f"say B\nmake audio {speech}")).verdict is Verdict.PASS
    assert (await ruled(engine, f"make audio {speech}")).verdict is Verdict.FAIL
    (run,) = report_json(engine.library, engine.library.session_ids(), engine.config.judge)["runs"]
    assert [row["mean"] for row in run["metrics"] if row["metric"] == "choice"] == [0.5]


async def test_without_a_judge_no_speech_model_is_loaded(engine, speech):
    ruling = await ruled(engine, f"make audio {speech}")
    assert ruling.verdict is Verdict.UNSURE
    assert "Choose a judge" in ruling.reason
