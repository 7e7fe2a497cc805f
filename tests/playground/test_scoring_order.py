"""Verdicts come first, and a turn costs the judge nothing."""

import asyncio
import json
import threading

import pytest
from msgspec.structs import replace

from anyplay_adapters.runtime.worker_client import STOP_SECONDS
from anyplay_sessions.dialogue import Expectation
from anyplay_sessions.parts import Text
from anyplay_widgets.scores.score_card import ScoreCard
from support.driving import is_gone, play, until
from support.qt import words
from support.servers import chatting, serving

REFERENCE = Expectation(reference=(Text("Paris"),))


@pytest.fixture
def judge():
    """A server that notes what it is asked, and answers while its gate is open."""

    def reply(system, asked):
        material = json.loads(asked)
        server.heard.append(material["response"] if "reference" in material else "other")
        server.gate.wait(60)
        return {"score": 5}

    with serving(chatting(reply)) as server:
        server.handle_error = lambda *_: None  # a client that has left
        server.heard, server.gate, server.name = [], threading.Event(), f"openai:{server.url}#j"
        yield server
        server.gate.set()


async def test_every_verdict_comes_before_any_other_score(engine, judge):
    engine.configure(replace(engine.config, judge=judge.name))
    judge.gate.set()
    with engine.replaying():
        for text in ("One", "Two"):
            await play(engine, f"say {text}", expectation=REFERENCE)
        await play(engine, "say Nothing is expected")
    await engine.scorer.wait()
    assert judge.heard[:2] == ["Two", "One"]
    assert set(judge.heard[2:]) == {"other"}
    assert not engine.library.waiting_for_scores()


async def test_a_card_counts_down_the_verdicts_ahead_of_its_own(open_window, judge):
    engine, first = (window := open_window()).engine, None
    engine.configure(replace(engine.config, judge=judge.name))
    with engine.replaying():
        for text in ("One", "Two"):
            first = await play(engine, f"say {text}", after=first, expectation=REFERENCE)
        window.pane.open_session(first.session_id)
    await until(lambda: judge.heard)

    def headings():
        return sorted(words(card).partition("\n")[0] for card in window.findChildren(ScoreCard) if card.isVisible())

    await until(lambda: headings() == ["Scoring…", "Waiting: 1 ahead"])
    judge.gate.set()
    await until(lambda: headings() == ["✓ Pass", "✓ Pass"])


@pytest.mark.slow
@pytest.mark.parametrize("step", ["load", "generate"])
async def test_a_turn_does_not_end_a_judge_that_is_silently_at_work(engine, tmp_path, step):
    gate, pids = tmp_path / "gate", tmp_path / "gate.pids"
    engine.configure(replace(engine.config, judge=f"scripted:{step}@{gate}"))
    await play(engine, "say One", expectation=REFERENCE)
    await until(pids.exists)
    await play(engine, "say Two")
    await asyncio.sleep(1.5 * STOP_SECONDS)
    gate.touch()
    await engine.scorer.wait()
    assert len(set(pids.read_text().split())) == 1
    assert not engine.library.waiting_for_scores()


@pytest.mark.slow
async def test_closing_ends_a_judge_that_was_left_to_finish(engine, tmp_path):
    engine.configure(replace(engine.config, judge=f"scripted:generate@{tmp_path / 'gate'}"))
    await play(engine, "say One", expectation=REFERENCE)
    pid = await until(lambda: (pids := tmp_path / "gate.pids").exists() and pids.read_text())
    await play(engine, "say Two")
    await engine.close()
    assert is_gone(int(pid))
