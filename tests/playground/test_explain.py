"""Why a reply failed, on a scripted model whose weakness is known."""

import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from anyplay.app.explain_dialog import ExplainDialog
from anyplay.config import Captioners
from anyplay.engine.explaining.experiments import explain, named
from anyplay.engine.explaining.failure import Failure
from anyplay.engine.explaining.keeping import FAILING, PASSING, keep
from anyplay_sessions.dialogue import DYNAMIC, Expectation, ImageLink
from anyplay_sessions.errors import AnyplayError, BadInput
from anyplay_sessions.labels import PICKED
from anyplay_sessions.metrics import USER_VERDICT
from anyplay_sessions.parts import Text, text_of
from support import samples
from support.driving import play, report_json, run, run_json, until
from support.qt import button, dialog, words
from support.servers import chatting, serving

QUESTION = "Which?\nA. Left\nB. Right"
B = Expectation(answer="B")


@pytest.fixture
def model(engine):
    """Its `weakness` gets all that was said before the question, and the seed, and returns the reply."""

    def answer(request):
        def text(message):
            content = message["content"]
            return content if isinstance(content, str) else "".join(item.get("text", "") for item in content)

        *before, last = map(text, request.body["messages"])
        server.histories.append(before)
        said = server.weakness(before, request.body["seed"]) if last == QUESTION else "Noted."
        if said is None:
            request.send({"error": {"message": "The key has expired."}}, 401)
        else:
            request.send({"choices": [{"message": {"content": said}, "finish_reason": "stop"}]})

    with serving(answer) as server:
        server.name, server.histories, server.weakness = f"openai:{server.url}/v1#m", [], lambda before, seed: "A"
        yield server


async def converse(engine, model, *earlier, expectation=B):
    """Plays the earlier prompts, each alone or with its expectation, and then the question."""
    reply = None
    for prompt in (*earlier, (QUESTION, expectation)):
        prompt, expected = prompt if isinstance(prompt, tuple) else (prompt, None)
        reply = await play(engine, prompt, after=reply, model=model.name, expectation=expected, seed=10)
    await engine.scorer.wait()
    return reply


async def why(engine, reply):
    return await explain(engine, reply.id, lambda title, experiments: None, lambda activity: None)


def prompts_of(library, candidate):
    return [text_of(turn.prompt.parts) for turn in library.path(candidate.session_id)]


def misled(before, seed):
    return "B" if "fact" in before and not any(text.startswith("noise") for text in before) else "A"


async def test_a_failure_that_other_seeds_mend_is_chance(engine, model):
    model.weakness = lambda before, seed: "AB"[seed % 2]
    found = await why(engine, await converse(engine, model, "chat"))
    assert found.cause == "chance"
    assert found.turns == []
    assert "passes 3 of 5" in found.summary


@pytest.mark.parametrize(
    ("earlier", "turns"),
    [
        (["noise 1", "fact", "noise 2"], [1, 3]),
        (["fact", "noise 1", "chat", "noise 2", "more", "talk"], [2, 4]),
    ],
)
async def test_the_turns_that_mislead_it_are_blamed(engine, model, earlier, turns):
    model.weakness = misled
    found = await why(engine, await converse(engine, model, *earlier))
    assert found.cause == "history"
    assert found.turns == turns


async def test_its_own_reply_is_blamed_if_the_reference_mends_it(engine, model):
    model.weakness = lambda before, seed: "B" if "Two." in before else "A"
    earlier = [(f"count {word}", Expectation(reference=(Text(word),))) for word in ("One.", "Two.")]
    found = await why(engine, await converse(engine, model, *earlier, "chat"))
    assert found.cause == "own_replies"
    assert found.turns == [2]


async def test_the_turn_is_blamed_if_nothing_mends_it(engine, model):
    found = await why(engine, await converse(engine, model, ("chat", Expectation(answer="C")), "talk"))
    assert found.cause == "turn"
    assert found.turns == []
    assert found.needless == [1, 2]


async def test_one_lucky_guess_is_no_cure(engine, model):
    model.weakness = lambda before, seed: "B" if not before and seed == 11 else "A"
    assert (await why(engine, await converse(engine, model, "chat"))).cause == "turn"


async def test_a_linked_turn_is_never_left_out_and_its_link_is_kept(engine, model, tmp_path):
    model.weakness = lambda before, seed: "A" if "noise" in before else "B"
    reply = await play(engine, "chat", model=model.name)
    photo = await play(engine, "look", samples.image(tmp_path / "a.png"), after=reply, model=model.name)
    reply = await play(engine, "noise", after=photo, model=model.name)
    linked = replace(B, links=(ImageLink(photo.prompt_id, "input"),))
    reply = await play(engine, QUESTION, after=reply, model=model.name, expectation=linked)
    model.histories.clear()
    found = await why(engine, reply)
    assert all(any("look" in text for text in before) for before in model.histories)
    candidate, _ = keep(engine.library, found, FAILING)
    first, _, last = engine.library.path(candidate.session_id)
    assert last.expectation.links == (ImageLink(first.prompt.id, "input"),)


async def test_the_drawing_that_decides_a_dynamic_answer_counts_as_linked(engine, tmp_path):
    drawing = await play(engine, f"make image {samples.image(tmp_path / 'a.png')}")
    reply = await play(engine, "say Hi", after=drawing)
    reply = await play(engine, "say A", after=reply, expectation=Expectation(answer=DYNAMIC))
    assert Failure(engine.library, reply.id).linked == {1}


async def test_a_turn_that_a_remaining_turn_links_to_is_not_needless(engine, model, tmp_path):
    model.weakness = lambda before, seed: "A" if "noise" in before else "B"
    photo = await play(engine, "look", samples.image(tmp_path / "a.png"), model=model.name)
    linked = Expectation(points=("It is the same.",), links=(ImageLink(photo.prompt_id, "input"),))
    reply = await play(engine, "noise", after=photo, model=model.name, expectation=linked)
    reply = await play(engine, QUESTION, after=reply, model=model.name, expectation=B)
    assert (await why(engine, reply)).needless == []


async def test_the_shorter_dialogues_keep_what_the_question_needs(engine, model):
    model.weakness = misled
    found = await why(engine, await converse(engine, model, "fact", "noise", "chat"))
    assert prompts_of(engine.library, keep(engine.library, found, FAILING)[0]) == ["fact", "noise", QUESTION]
    assert prompts_of(engine.library, keep(engine.library, found, PASSING)[0]) == ["fact", "chat", QUESTION]


async def test_a_failing_dialogue_is_kept_as_picked_for_failing(engine):
    reply = await play(engine, "say A", after=await play(engine, "say Hi"), expectation=B)
    candidate, _ = keep(engine.library, await why(engine, reply), FAILING)
    assert engine.library.turn(candidate.head_id).expectation.picked_for_failing
    assert PICKED in candidate.labels["tags"]


async def test_the_experiments_leave_the_library_as_it_was(engine, tmp_path):
    drawing = await play(engine, f"make image {samples.image(tmp_path / 'a.png')}")
    reply = await play(engine, "say A", after=drawing, expectation=B)
    await engine.scorer.wait()
    library = engine.library
    before = report_json(library, library.session_ids(), "none"), library.path(reply.session_id)
    await why(engine, reply)
    assert (report_json(library, library.session_ids(), "none"), library.path(reply.session_id)) == before


async def test_an_outage_is_no_failure(engine, model):
    model.weakness = lambda before, seed: "A" if before else None
    with pytest.raises(AnyplayError, match="no finding"):
        await why(engine, await converse(engine, model, "chat"))


@pytest.mark.parametrize(
    "weakness", [lambda before, seed: "A" if seed == 10 else "Hmm.", lambda before, seed: "A" if before else "Hmm."]
)
async def test_cannot_tell_is_no_failure(engine, model, weakness):
    model.weakness = weakness
    assert (await why(engine, await converse(engine, model, "chat"))).cause is None


async def test_a_judge_decides_the_experiments_and_is_asked_only_for_the_verdict(engine, model):
    model.weakness = lambda before, seed: "Lyon" if "noise" in before else "Paris"
    reply = await converse(engine, model, "noise", expectation=Expectation(reference=(Text("Paris"),)))
    with pytest.raises(BadInput, match="Choose another judge"):
        await why(engine, reply)
    with serving(chatting(lambda system, asked: {"score": 1 if "Lyon" in asked else 5})) as judge:
        name = f"openai:{judge.url}/v1#j"
        engine.configure(replace(engine.config, judge=name, scoring=Captioners(name)))
        assert (await why(engine, reply)).turns == [1]
    assert len([request for request in judge.requests if request.command == "POST"]) == 2


async def test_a_reply_that_passed_or_that_only_the_user_failed_is_refused(engine, model):
    model.weakness = lambda before, seed: "B"
    reply = await converse(engine, model)
    with pytest.raises(BadInput, match="has passed"):
        await why(engine, reply)
    engine.scorer.override(reply, USER_VERDICT, 0.0)
    with pytest.raises(BadInput, match="go unseen"):
        await why(engine, reply)


@given(st.sets(st.integers(1, 30), min_size=1))
def test_turns_are_named_without_loss(turns):
    numbers = set()
    for stretch in named(turns).split(" ", 1)[1].replace(" and ", ", ").split(", "):
        first, _, last = stretch.partition(" to ")
        numbers.update(range(int(first), int(last or first) + 1))
    assert numbers == turns


@pytest.mark.slow
async def test_the_command_gives_the_cause_and_keeps_a_dialogue(engine, model):
    model.weakness = misled
    reply = await converse(engine, model, "fact", "noise", "chat")
    found = run_json("explain", reply.id, "--judge", "none", "--keep", "failing")
    assert found["cause"] == "history"
    assert found["turns"] == [2]
    assert len(engine.library.path(found["kept"]["failing"])) == 3
    assert "fails 5 of 5 times, and passes 4 of 4 times without turn 2" in run("explain", reply.id).stdout


@pytest.mark.slow
async def test_one_button_explains_and_another_keeps(engine, model, open_window):
    model.weakness = misled
    reply = await converse(engine, model, "fact", "noise", "chat")
    window = open_window(reply.session_id)
    await until(lambda: "Fail" in words(window))
    button(window, "Why did it fail?").click()
    shown = dialog(ExplainDialog)
    button(shown, "Stop").click()
    assert "Stopped, with no finding." in words(shown)
    button(shown, "Run Again").click()
    await until(lambda: "without turn 2" in shown.summary.text())
    button(shown, "Keep the failing dialogue as a candidate").click()
    assert len(engine.library.session_ids()) == 2
    button(shown, "Close").click()
