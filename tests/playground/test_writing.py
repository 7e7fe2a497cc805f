"""Queued turns, and the commands that write dialogues with no model."""

import pytest

from anyplay.engine.editing import change_turns, undo
from anyplay_sessions.dialogue import Draft, Status
from anyplay_sessions.parts import Text, text_of
from support import samples
from support.driving import run, run_json, start


def replies(library, turn):
    return [[text_of(reply.parts) for reply in each.replies] for each in library.path(turn.prompt.session_id)]


async def test_turns_sent_during_a_reply_are_stored_at_once_and_played_in_order(engine, library):
    first = start(engine, "say One")
    start(engine, "say Two", after=first.prompt)
    start(engine, "roll", after=first.prompt, seed=7)
    assert replies(library, first) == [[""], [], []]
    await engine.wait()
    assert replies(library, first) == [["One"], ["Two"], ["7 after ['Two']"]]


async def test_stop_leaves_queued_turns_unplayed(engine, library):
    first = start(engine, "ramble")
    start(engine, "say Two", after=first.prompt)
    engine.stop()
    await engine.wait()
    statuses = [[reply.status for reply in turn.replies] for turn in library.path(first.prompt.session_id)]
    assert statuses == [[Status.STOPPED], []]


async def test_the_queue_follows_turns_that_are_edited_moved_and_deleted(engine, library):
    first = start(engine, "say One")
    key = first.prompt.session_id
    for word in ("Two", "Three", "Four"):
        start(engine, f"say {word}", after=first.prompt)
    change_turns(engine, key, lambda editor: editor.delete(3))
    change_turns(engine, key, lambda editor: editor.edit(2, Draft((Text("say Dos"),))))
    change_turns(engine, key, lambda editor: editor.move(3, 2))
    undo(engine, change_turns(engine, key, lambda editor: editor.move(3, 2)))
    await engine.wait()
    assert replies(library, first) == [["One"], ["Four"], ["Dos"]]


@pytest.mark.slow
def test_a_dialogue_is_written_rearranged_copied_and_played_by_commands(no_judge, tmp_path):
    def said(session):
        return [turn["parts"][0]["text"] for turn in session["turns"]]

    key = run_json("add", "say Photo", f"@{samples.image(tmp_path / 'a.png')}")["id"]
    run("add", "--session", key, "say Linked", "--link", "1:input", "--answer", "B")
    session = run_json("add", "--session", key, "--at", "1", "say First")
    assert session["turns"][2]["expectation"]["links"][0]["prompt_id"] == session["turns"][1]["id"]
    assert "Turn 3 would lose its link" in run("move", key, 3, 1, status=2).stderr
    assert run_json("edit", key, 3, "say B")["turns"][2]["expectation"]["answer"] == "B"
    played = run_json("play", key, "--model", "scripted:all")
    assert played["turns"][2]["replies"][0]["verdict"] == "pass"
    assert run_json("edit", key, 3, "--answer", "C")["turns"][2]["replies"][0]["verdict"] == "fail"
    assert "stays on a branch" in run("delete", key, 2, "--unlink").stderr
    assert said(run_json("duplicate", key)) == ["say First", "say B"]
