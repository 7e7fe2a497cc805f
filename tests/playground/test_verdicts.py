"""Which options a reply commits to, and the one verdict on it."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from anyplay.scoring.options import committed, options_in
from anyplay_sessions.dialogue import Expectation, Origin, Prompt, Reply, Run, Score, Status, Turn
from anyplay_sessions.parts import Text
from anyplay_sessions.verdicts import Verdict, ruling_on
from support.driving import play, run_json

OPTIONS = options_in("What is Garfield?\nA. A dog\nB. A cat\nC. A black cat\nD. A bird\nAnswer with the letter.")
REPLY = Reply("r", "s", "p", Run("m"), "auto", 0, "", Status.COMPLETE, (Text("B"),))


@pytest.mark.parametrize(
    ("reply", "letters"),
    [
        ("B", "B"),
        ("(b)", "B"),
        ("**B**", "B"),
        ("AC", "AC"),
        ("A and C.", "AC"),
        ("B. A cat", "B"),
        ("The correct answer is B. Garfield is a cat.", "B"),
        ("A cat with stripes, so B.", "B"),
        ("A is a dog. D is a bird. B is correct.", "B"),
        ("It is not A; it's B.", "B"),
        ("The answer is A. Actually, B.", "B"),
        ("$\\boxed{\\text{B}}$", "B"),
        ("答案是B。", "B"),
        ("The cat.", "B"),
        ("Garfield is a black cat.", "C"),
        ("I think B. Garfield loves lasagne.", "B"),
        ("I'd say option A fits.", "A"),
        ("B\n\nA. A dog barks.\nC. He is not black.", "B"),
        ("<answer>D</answer>", "D"),
        ("{'answer': 'B', 'rejected': ['A', 'C']}", "B"),
        ("A or B", ""),
        ("The answer is B or C.", ""),
        ("", ""),
        ("It is not a cat.", None),
        ("B. A dog", None),
        ("A. A dog\nB. A cat\nD. A bird", None),
        ("The answer is B. Wait, that is wrong.", None),
        ("If the answer is B, he has whiskers.", None),
        ("He eats lasagne.", None),
        ("B. Many would answer D, for the feathers.", None),
        ("If he barks, the answer is A. If he purrs, the answer is B.", None),
        ("A, C and D are other animals.", None),
        ("All of them except D.", None),
        ("He has a tail, so A is tempting. Then he purrs, like B.", None),
        ("A is correct. B is correct.", None),
        ("Les bonnes réponses sont A et B.", None),
    ],
)
def test_a_reply_commits_to_its_last_word_or_cannot_be_told(reply, letters):
    assert committed(reply, OPTIONS) == (letters if letters is None else set(letters))


def test_an_option_is_known_in_figures_or_words_and_a_formula_s_letter_is_none():
    options = options_in("How many? A. 4 B. Twelve C. 28")
    assert committed("There are four.", options) == {"A"}
    assert committed("12", options) == {"B"}
    assert committed("Twenty-four.", options) is None
    assert committed("Bottom-right", options_in("Where? A. Top right B. Bottom right")) == {"B"}
    assert committed("So A = 2 * 14, which makes 28.", options) == {"C"}


@given(st.lists(st.sampled_from([*"ABH.,()\n ?", "answer is ", "or ", "not ", "so ", "cat"])).map("".join))
def test_any_reply_commits_to_option_letters_only(reply):
    assert (committed(reply, OPTIONS) or set()) <= set("ABCDEFG")


@pytest.mark.parametrize(
    ("values", "awaiting", "verdict"),
    [
        ({"sts": 1, "sc": 0.75}, False, Verdict.PASS),
        ({"sts": 1, "sc": 0.25}, False, Verdict.FAIL),
        ({"sts": 0}, True, Verdict.FAIL),
        ({"sts": 1}, True, Verdict.PENDING),
        ({"sts": 1}, False, Verdict.UNSURE),
        ({"sts": 1, "sc": None}, False, Verdict.UNSURE),
        ({"sts": 0, "verdict": 1}, False, Verdict.PASS),
    ],
)
def test_a_verdict_needs_every_deciding_score(values, awaiting, verdict):
    scores = {"r": {name: Score(name, value, "") for name, value in values.items()}}
    turn = Turn(
        Prompt("p", "s", None, (), "auto", ""),
        Expectation(reference=(Text("B"),)),
        scores=scores,
        awaiting=("r",) if awaiting else (),
    )
    assert ruling_on(turn, REPLY).verdict is verdict


@pytest.mark.parametrize(
    "expectation", [Expectation(), Expectation(reference=(Text("B"),), reference_from=Origin("m"))]
)
def test_there_is_no_verdict_where_nothing_fair_is_expected(expectation):
    assert ruling_on(Turn(Prompt("p", "s", None, (), "auto", ""), expectation), REPLY) is None


async def test_the_user_rates_a_reply_and_can_take_that_back(engine, no_judge):
    reply = await play(engine, "say A cat, so B.", expectation=Expectation(answer="B"))

    def shown(*command):
        return run_json(*command)["turns"][0]["replies"][0]

    await engine.scorer.wait()
    assert shown("show", reply.session_id)["scores"] == {"choice": 1, "mcq": 0, "mcq_corrected": 0}
    assert shown("override", reply.id, "verdict", "fail")["verdict"] == "fail"
    assert engine.library.session_ids(query="verdict:fail") == [reply.session_id]
    assert shown("override", reply.id, "verdict", "none")["verdict"] == "pass"
    assert engine.library.session_ids(query="verdict:fail") == []


@pytest.mark.slow
def test_a_choice_that_cannot_be_told_is_no_failure_of_the_command(no_judge):
    reply = run_json("chat", "--model", "scripted:all", "--answer", "B", "say Who knows")["turns"][0]["replies"][0]
    assert reply["scores"]["choice"] is None
    assert reply["verdict"] == "unsure"
