"""The rows of the results grid."""

from anyplay_sessions.dialogue import Candidate, Expectation, Reply, Run, Setup, Status, new_id, now
from anyplay_sessions.parts import Text
from anyplay_sessions.store.outline import places
from support.results import report_of

ONE, TWO = Run("one"), Run("two")


def ask(library, key, parent, answer="B"):
    prompt = library.add_prompt(key, parent and parent.id, (Text("Which?"),), "auto")
    library.set_expectation(prompt.id, Expectation(answer=answer))
    return prompt


def answer(library, prompt, run, text, status=Status.COMPLETE, **more):
    library.save_reply(
        Reply(new_id(), prompt.session_id, prompt.id, run, "auto", 0, now(), status, (Text(text),), **more)
    )


def test_each_played_turn_has_the_verdict_of_each_run(library):
    key = library.create_session("", Setup()).id
    second = ask(library, key, first := ask(library, key, None))
    third = ask(library, key, second)
    answer(library, first, ONE, "B")
    answer(library, first, TWO, "A")
    answer(library, second, ONE, "", Status.FAILED)
    answer(library, third, TWO, "", Status.FAILED, unreached=True)
    rows = [(row.turn, row.verdicts) for row in report_of(library).grid]
    assert rows == [(1, {ONE.id: "pass", TWO.id: "fail"}), (2, {ONE.id: None})]
    assert [row.verdicts for row in report_of(library, TWO.id).grid] == [{TWO.id: "fail"}]


def test_a_turn_that_two_paths_share_comes_once_and_an_abandoned_branch_never(library):
    key = library.create_session("Session", Setup()).id
    kept = ask(library, key, first := ask(library, key, None))
    library.save_candidate(Candidate(new_id(), key, "Kept", kept.id, labels={"tags": ["a"]}))
    ask(library, key, first)
    current = ask(library, key, first)
    assert [(place.prompt_id, place.number, place.title, place.labels) for place in places(library, [key])] == [
        (first.id, 1, "Kept", {"tags": ["a"]}),
        (kept.id, 2, "Kept", {"tags": ["a"]}),
        (current.id, 2, "Session", {}),
    ]
