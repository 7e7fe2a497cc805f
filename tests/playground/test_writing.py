"""Queued turns, and the commands that write dialogues with no model."""

import json

import pytest
from click.testing import CliRunner

from anyplay.cli.main import anyplay
from anyplay.engine.editing import change_turns, undo
from anyplay_sessions.dialogue import Draft, Status
from anyplay_sessions.errors import BadInput
from anyplay_sessions.parts import Text, text_of
from support import samples
from support.driving import start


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


def run(*arguments):
    result = CliRunner().invoke(
        anyplay, [*map(str, arguments), "--json"], standalone_mode=False, catch_exceptions=False
    )
    assert not result.return_value
    return json.loads(result.stdout)


def said(session):
    return [turn["parts"][0]["text"] for turn in session["turns"]]


@pytest.fixture
def key(no_judge, tmp_path):
    key = run("add", "say Photo", f"@{samples.image(tmp_path / 'a.png')}", "--link", "1:input")["id"]
    run("add", "--session", key, "say B", "--link", "1:input", "--answer", "B")
    return key


def test_a_link_follows_its_turn_past_an_inserted_one(key):
    turns = run("add", "--session", key, "--at", 1, "say First")["turns"]
    assert turns[2]["expectation"]["links"][0]["prompt_id"] == turns[1]["id"]


@pytest.mark.parametrize("command", [("move", 2, 1), ("delete", 1), ("edit", 1, "No photo")])
def test_a_command_that_would_lose_a_link_needs_unlink(key, command):
    name, *arguments = command
    with pytest.raises(BadInput, match="would lose its link"):
        run(name, key, *arguments)
    linking = next(turn for turn in run(name, key, *arguments, "--unlink")["turns"] if "answer" in turn["expectation"])
    assert linking["expectation"] == {"answer": "B"}


def test_a_written_dialogue_is_played_edited_and_copied(key, library):
    assert run("play", key, "--model", "scripted:all")["turns"][1]["replies"][0]["verdict"] == "pass"
    assert run("edit", key, 2, "--answer", "C")["turns"][1]["replies"][0]["verdict"] == "fail"
    run("candidate", key, "--name", "Mine")
    edited = run("edit", key, 2, "say C", "--move-candidates")
    assert library.candidates(key)[0].head_id == edited["turns"][1]["id"]
    assert said(run("duplicate", key)) == ["say Photo", "say C"]
    assert [len(turn["replies"]) for turn in run("play", key)["turns"]] == [1, 1]
