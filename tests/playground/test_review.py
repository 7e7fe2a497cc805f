"""The review queues: in the engine, by keyboard and from the command line."""

from collections import Counter

import pytest
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest

from anyplay.app.review import open_review
from anyplay.engine.review import ReviewQueue
from anyplay.scoring.instant import derived_scores, score_again
from anyplay_sessions.dialogue import Expectation, Record, Reply, Run, Score, Setup, Status, digest, now
from anyplay_sessions.metrics import SAMPLED, USER_VERDICT
from anyplay_sessions.parts import Text
from anyplay_sessions.store import run_marks, user_marks
from anyplay_sessions.verdicts import Verdict, ruling_on
from anyplay_widgets.text.view import TextView
from support.driving import run, run_json, until
from support.qt import words

CHOICE = Expectation(answer="B")
POINTS = Expectation(points=("Three apples.", "A blue cup."))


def dialogue(library, answers, expectation=CHOICE, name="one"):
    """A session in which each model gives its answers, one a turn. Returns the replies."""
    session, parent, replies = library.create_session("Quiz", Setup()), None, []
    with library.atomic():
        for number, texts in enumerate(zip(*answers.values(), strict=True), 1):
            parent = library.add_prompt(session.id, parent, (Text(f"Question {number}"),), "auto").id
            library.set_expectation(parent, expectation)
            for model, text in zip(answers, texts, strict=True):
                key, saw = digest(name, model, number), tuple(each.id for each in replies if each.run.model == model)
                reply = Reply(key, session.id, parent, Run(model), "auto", 0, now(), Status.COMPLETE, (Text(text),))
                library.save_reply(reply, Record(saw))
                replies.append(reply)
            score_again(library, parent)
    return replies


def judge_points(library, reply, *values):
    scores = {f"point_{n}": Score(f"point_{n}", value, "j/1", 1, judge="j") for n, value in enumerate(values, 1)}
    library.add_scores(reply.id, [*scores.values(), *derived_scores(scores)])


def scores_of(library, reply):
    return library.turn(reply.prompt_id).scores[reply.id]


def verdict_of(library, reply):
    return ruling_on(library.turn(reply.prompt_id), reply).verdict


async def filled(engine, kind):
    queue = ReviewQueue(engine, kind)
    await queue.fill(engine.library.session_ids())
    return queue


def ids(queue):
    return [each.reply_id for each in queue.waiting]


async def test_the_unsure_queue_takes_only_what_could_not_be_told(engine, library):
    replies = dialogue(library, {"m": ["B", "Who knows", "A", "Hmm"]})
    dialogue(library, {"m": ["Who knows"]}, Expectation(), "unexpected")
    queue = await filled(engine, "unsure")
    assert ids(queue) == [replies[1].id, replies[3].id]
    queue.rate(True)
    assert scores_of(library, replies[1])[USER_VERDICT].marks == ()
    assert ids(await filled(engine, "unsure")) == [replies[3].id]


async def test_the_draw_is_even_over_runs_also_across_sittings(engine, library):
    dialogue(library, {"large": ["B"] * 30, "small": ["A"] * 30})
    dialogue(library, {"large": ["B"] * 30}, name="more")
    for _ in range(4):
        queue = await filled(engine, "random")
        for _ in range(5):
            queue.rate(True)
    assert (await filled(engine, "random")).rated == {Run("large").id: 10, Run("small").id: 10}


async def test_the_draw_pays_no_regard_to_verdicts_or_places(engine, library):
    replies = dialogue(library, {"m": ["B", "A", "Hmm"] * 40})
    drawn = ids(await filled(engine, "random"))
    for reply in replies[::2]:
        engine.scorer.override(reply, USER_VERDICT, 0.0)
    assert ids(await filled(engine, "random")) == drawn
    thirds = Counter(place // 40 for place, reply in enumerate(replies) if reply.id in drawn[:60])
    assert all(12 <= thirds[third] <= 28 for third in range(3))


async def test_a_hidden_run_is_not_drawn(engine, library):
    shown, hidden = dialogue(library, {"m": ["B"], "n": ["B"]})
    run_marks.set_hidden(library, hidden.run.id, True)
    assert ids(await filled(engine, "random")) == [shown.id]


async def test_undo_brings_back_the_verdict_that_a_sampled_one_replaced(engine, library):
    (reply,) = dialogue(library, {"m": ["B"]})
    engine.scorer.override(reply, USER_VERDICT, 0.0, "Rude")
    before = scores_of(library, reply)
    queue = await filled(engine, "random")
    queue.rate(True)
    assert scores_of(library, reply)[USER_VERDICT].marks == (SAMPLED,)
    queue.undo()
    assert scores_of(library, reply) == before
    assert queue.rated.total() == 0
    assert ids(queue) == [reply.id]


async def test_marks_fill_in_the_points_that_the_judge_could_not_tell(engine, library):
    (reply,) = dialogue(library, {"m": ["Here"]}, POINTS)
    judge_points(library, reply, 1.0, None)
    before = scores_of(library, reply)
    queue = await filled(engine, "unsure")
    queue.mark(5)
    queue.mark(1)
    assert scores_of(library, reply)["points"].value == 0.6
    assert verdict_of(library, reply) is Verdict.FAIL
    queue.undo()
    assert scores_of(library, reply) == before


async def test_marks_in_a_sample_leave_the_judges_scores_alone(engine, library):
    (reply,) = dialogue(library, {"m": ["Here"]}, POINTS)
    judge_points(library, reply, 0.0, 0.2)
    queue = await filled(engine, "random")
    queue.mark(4)
    queue.mark(4)
    assert verdict_of(library, reply) is Verdict.PASS
    assert scores_of(library, reply)["points"].value == 0.1
    assert [item.value for item in scores_of(library, reply)[USER_VERDICT].items] == [0.8, 0.8]


async def test_in_a_sample_no_judged_score_completes_the_users_marks(engine, library):
    (reply,) = dialogue(library, {"m": ["Here"]}, Expectation(reference=(Text("There"),), points=("Apples.",)))
    library.add_scores(reply.id, [Score("sc", 0.0, "j/1", 1, judge="j")])
    queue = await filled(engine, "random")
    queue.mark(5)
    assert ids(queue) == [reply.id]


async def opened(window, kind):
    review = open_review(window, window.engine, window.context, window.engine.library.session_ids(), kind)
    review.activateWindow()
    await until(lambda: review.sheet and review.isActiveWindow())
    return review


def press(review, keys):
    for key in keys:
        QTest.keyClick(review.focusWidget() or review, key)


def prose(review):
    return [view.part.text for view in review.sheet.findChildren(TextView)]


async def test_twenty_replies_are_rated_with_one_key_each(open_window, library):
    replies = dialogue(library, {"zebra": ["B"] * 15, "yak": ["A"] * 15})
    review = await opened(open_window(), "random")
    drawn = ids(review.queue)[:20]
    assert not any(word in words(review) for word in ("zebra", "yak", "Chose"))
    press(review, "pf" * 10)
    own = {reply.id: scores_of(library, reply).get(USER_VERDICT) for reply in replies}
    assert [own[key].value for key in drawn] == [1.0, 0.0] * 10
    assert {score.marks for score in own.values() if score} == {(SAMPLED,)}
    assert "20 of the" in words(review)
    review.close()
    assert user_marks.revealed(library, own) == set()


async def test_skip_undo_and_marks_have_keys_and_the_history_is_the_runs_own(open_window, library):
    replies = dialogue(library, {"m": ["First of m", "Second of m"], "n": ["First of n", "Second of n"]}, POINTS)
    review = await opened(open_window(), "unsure")
    press(review, "sss")
    await until(lambda: sorted(prose(review)) == ["First of n", "Question 1", "Question 2", "Second of n"])
    await until(lambda: "A blue cup." in words(review))
    press(review, "0u55")
    assert verdict_of(library, replies[3]) is Verdict.PASS
    await until(lambda: "Only what you skipped is left." in words(review))
    press(review, "p3")
    QTest.keyClick(review, Qt.Key.Key_Z, Qt.KeyboardModifier.ControlModifier)
    assert verdict_of(library, replies[3]) is Verdict.UNSURE
    press(review, "u")
    assert review.sheet.reply_id == replies[2].id
    review.close()


@pytest.mark.slow
def test_the_command_lists_a_queue_without_names_and_records_a_rating(library, no_judge):
    replies = dialogue(library, {"zebra": ["Hmm", "B"]})
    printed = run("review").stdout
    assert f"Reply {replies[0].id}" in printed
    assert "zebra" not in printed
    assert "is not next in the queue" in run("review", "--rate", replies[1].id, "pass", status=2).stderr
    left = run_json("review", "--queue", "random", "--rate", replies[0].id, "fail", "--note", "Vague")
    assert left["rated"] == 1
    assert [each["role"] for each in left["replies"][0]["messages"]] == ["user", "model", "user"]
    assert scores_of(library, replies[0])[USER_VERDICT].marks == (SAMPLED,)
    assert user_marks.revealed(library, [reply.id for reply in replies]) == set()
