"""Blind comparisons over several turns, and the columns of a turn."""

from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st
from PySide6.QtWidgets import QProgressBar

from anyplay_sessions.blindness import shuffled, votes_on, winners_of
from anyplay_sessions.dialogue import Expectation, Prompt, Reply, Run, Sampling, Turn
from anyplay_sessions.media.intake import take_in
from anyplay_sessions.parts import Text
from anyplay_sessions.store import run_marks
from anyplay_widgets.transcript.columns import ColumnOrder
from anyplay_widgets.viewers.image import ImageCard
from support import samples
from support.driving import until
from support.qt import button, send, words, write


def reply_by(model, **settings):
    run = Run(model, **settings)
    return Reply(run.id, "s", "p", run, "auto", 0, "")


def turn_of(*replies):
    return Turn(Prompt("p", "s", None, (), "auto", ""), replies=replies)


def blind_window(open_window, *others):
    window = open_window(model="scripted:one")
    for name in others or ("two",):
        window.pane.model_bar.compare(f"scripted:{name}")
    window.pane.model_bar.set_blind(True)
    return window


def last_view(window):
    return window.pane.transcript.view(len(window.pane.transcript.turns) - 1)


def columns(view):
    return [(each.name.text(), each.reply.run.model) for each in view.replies.values()]


def blindness(window):
    return [vote.blind for turn in window.pane.transcript.turns for vote in turn.votes]


@given(st.integers(2, 5), st.sets(st.integers(0, 4)))
def test_winners_beat_the_others_and_tie_among_themselves(size, places):
    replies = [reply_by(f"m{place}") for place in range(size)]
    winners = {replies[place].id for place in places if place < size}
    votes, won = votes_on(replies, winners, blind=True), len(winners)
    wanted = Counter({"a": won * (size - won), "tie": won * (won - 1) // 2})
    assert Counter(vote.outcome for vote in votes) == (wanted if won else {"both-bad": size * (size - 1) // 2})
    assert winners_of(votes) == winners


def test_no_model_is_first_more_often_than_another():
    firsts = Counter(shuffled(f"session {number}", "abc")[0] for number in range(900))
    assert all(250 < firsts[model] < 350 for model in "abc")


def test_a_model_keeps_its_letter_under_new_settings_and_while_another_is_missing():
    order = ColumnOrder(("x", "y", "z"), blind=True)
    first, second, _ = order.letters("s")
    later = reply_by(second, sampling=Sampling(0.5))
    assert order.columns(turn_of(later)) == [("A", None), ("B", later), ("C", None)]
    twins = order.columns(turn_of(reply_by(first), reply_by(first, seed=1), later))
    assert [column.name for column in twins] == ["A", "A2", "B", "C"]


async def test_names_stay_hidden_through_the_votes_until_the_comparison_is_ended(open_window):
    window = blind_window(open_window)
    seen = set()
    for _ in range(4):
        await send(window, "say Hi")
        button(await until(lambda: last_view(window)), "A").click()
        seen.add(tuple(columns(last_view(window))))
    assert not {"one", "two"} & set(words(window.pane.transcript).split())
    assert blindness(window) == [True] * 4
    (kept,) = seen
    first, second = (model.removeprefix("scripted:") for _, model in kept)
    button(window, "End and reveal names").click()
    assert f"Model A was {first} and B was {second}." in words(window.pane)
    await until(lambda: {"one", "two"} <= set(words(window.pane.transcript).split()))
    assert blindness(window) == [True] * 4


@pytest.mark.parametrize("tell", ["ended", "named itself", "model added"])
async def test_a_name_given_away_in_one_turn_spoils_the_votes_of_later_turns(open_window, tell):
    window = blind_window(open_window, "llama")
    await send(window, "as llama say I am Llama" if tell == "named itself" else "say Hi")
    if tell == "ended":
        button(window, "End and reveal names").click()
        window.pane.model_bar.set_blind(True)
    if tell == "model added":
        window.pane.model_bar.compare("scripted:two")
        await window.engine.wait()
    await send(window, "say Hi")
    button(await until(lambda: last_view(window)), "A").click()
    assert set(blindness(window)) == {False}


async def test_a_vote_names_several_winners_and_can_be_taken_back(open_window):
    window = blind_window(open_window, "two", "three")
    await send(window, "say Hi")
    view = await until(lambda: last_view(window))
    a, b, c = view.replies
    button(view, "A").click()
    button(view, "C").click()
    assert {(vote.a, vote.b, vote.outcome) for vote in view.turn.votes} == {(a, b, "a"), (c, b, "a"), (a, c, "tie")}
    assert [button(view, letter).isChecked() for letter in "ABC"] == [True, False, True]
    button(view, "A").click()
    assert winners_of(view.turn.votes) == {c}
    button(view, "C").click()
    assert not view.turn.votes


async def test_neither_a_warning_nor_progress_tells_who_is_who(open_window, tmp_path):
    window = blind_window(open_window, "text")
    await send(window, "hang", wait=False)
    view = await until(lambda: last_view(window))
    window.pane.transcript.show_progress(view.turn.replies[0], "Downloading scripted:one", 0.5)
    assert "scripted" not in words(view)
    assert {bar.maximum() for bar in view.findChildren(QProgressBar) if bar.isVisible()} == {0}
    await write(window, "", samples.audio(tmp_path / "a.wav"))
    assert "One of the models cannot take a.wav" in words(window.pane.composer)


async def test_columns_have_the_order_and_names_of_the_runs_and_hidden_ones_leave_a_note(open_window, library):
    window = open_window(model="scripted:two")
    await send(window, "say Hi")
    window.pane.model_bar.choose("scripted:one")
    window.pane.model_bar.compare("scripted:two")
    await window.engine.wait()
    await send(window, "say Hi")
    two, one = run_marks.run_names(library)
    run_marks.rename_run(library, one, "Baseline")
    window.pane.refresh()
    assert columns(last_view(window)) == [("two", "scripted:two"), ("Baseline", "scripted:one")]
    run_marks.set_hidden(library, two, True)
    window.pane.refresh()
    assert columns(last_view(window)) == [("Baseline", "scripted:one")]
    assert "1 hidden run not shown." in words(last_view(window))


async def test_a_prompt_shows_what_it_expects_and_unfolds_the_rest(open_window, library, tmp_path):
    window = open_window()
    reference = (Text("Three <b>apples</b>"), take_in(library.files, samples.image(tmp_path / "three.png")))
    points = tuple(f"Claim {number}" for number in range(1, 6))
    window.pane.composer.set_expectation(Expectation(reference=reference, answer="B", points=points))
    await send(window, "say B")
    expected = (await until(lambda: last_view(window))).expected
    assert words(expected).startswith("Answer\nB\nReference\nThree <b>apples</b> [image: three.png]\nPoint 1\nClaim 1")
    assert "Claim 4" not in words(expected)
    button(expected, "Show all 5 points").click()
    await until(lambda: "Claim 5" in words(expected))
    assert expected.findChild(ImageCard)
