"""Dialogues that are edited, extended or played on after something else has made or touched them."""

import json

import pytest
from click.testing import CliRunner

from anyplay.app.prompt_dialog import PromptDialog
from anyplay.cli.main import anyplay
from anyplay.engine.replay import Replay, ReplayPlan
from anyplay_sessions.dialogue import Candidate, Draft, Expectation, Setup, Status
from anyplay_sessions.errors import BadInput
from anyplay_sessions.parts import Code, Text, text_of
from anyplay_sessions.store.authoring import PathEditor, add_turn
from support import samples
from support.driving import until
from support.played import played
from support.qt import button, dialog, words

NOTHING = Expectation()


def run(*arguments):
    return CliRunner().invoke(anyplay, [*map(str, arguments), "--json"], catch_exceptions=False, standalone_mode=False)


def written(library, *texts):
    key = None
    for text in texts:
        key = add_turn(library, key, Draft((Text(text),)), Setup()).session_id
    return key


def imported(library, *parts):
    """A turn whose parts were never tidied."""
    return library.add_prompt(library.create_session("Title", Setup()).id, None, parts, "auto")


@pytest.fixture
def key(library, no_judge):
    key = written(library, "One", "Two")
    library.save_candidate(Candidate("c", key, "Sample", library.session(key).head_id))
    return key


def length_of_candidate(library, key):
    return len(library.path_ids(key, library.candidates(key)[0].head_id))


def test_editing_an_expectation_leaves_an_untidy_prompt_where_it_is(library, no_judge):
    prompt = imported(library, Text("Which? "), Text("A. Yes B. No\n"))
    run("edit", prompt.session_id, 1, "--answer", "B")
    assert library.path_ids(prompt.session_id) == [prompt.id]


async def test_the_window_leaves_a_prompt_that_was_not_typed_in_where_it_is(open_window, library):
    prompt = imported(library, Text("What does it print?"), Code("print(1)\n", "python"), Text(" "))
    open_window(prompt.session_id).pane.changes.edit(library.turn(prompt.id))
    editor = dialog(PromptDialog)
    editor.form.answer.setText("B")
    editor.accept()
    await until(lambda: library.path(prompt.session_id)[0].expectation.answer)
    assert library.path_ids(prompt.session_id) == [prompt.id]


def test_edit_marks_the_sound_that_a_prompt_has_already(library, no_judge, tmp_path):
    key = json.loads(run("add", "Listen", f"@{samples.audio(tmp_path / 'a.wav')}").stdout)["id"]
    run("edit", key, 1, "--audio-kind", "music")
    assert library.path(key)[0].prompt.parts[1].kind == "music"


@pytest.mark.parametrize("at", [(), ("--at", 3)])
def test_add_says_that_the_candidate_lacks_the_new_turn(key, at):
    assert "The candidate ends at turn 2" in run("add", "--session", key, *at, "Three").stderr


def test_add_takes_the_candidate_along_when_asked(library, key):
    run("add", "--session", key, "Three", "--move-candidates")
    assert length_of_candidate(library, key) == 3


def test_a_command_sets_the_last_turn_of_a_candidate(library, key):
    run("candidate", key, "--last-turn", 1)
    assert length_of_candidate(library, key) == 1


@pytest.mark.parametrize("number", [0, 3])
def test_a_candidate_cannot_end_outside_its_dialogue(key, number):
    with pytest.raises(BadInput, match=f"There is no turn {number}"):
        run("candidate", key, "--last-turn", number)


async def test_the_window_offers_to_take_the_candidate_to_an_added_turn(open_window, library, key):
    pane = open_window(key).pane
    pane.composer.edit.insert_parts([Text("Three")])
    pane.composer.add()
    assert "The candidate ends at turn 2" in words(pane.changes)
    button(pane.changes, "Move the candidate here").click()
    assert length_of_candidate(library, key) == 3


@pytest.mark.parametrize(
    ("outcomes", "to_play"),
    [
        (["Yes", "unreached", None], 2),
        (["Yes", Status.STOPPED, None], 2),
        (["Yes", Status.INTERRUPTED], 1),
        (["Yes", Status.FAILED, None], 1),
        (["unreached", "Yes", None], 1),
    ],
)
async def test_playing_goes_on_from_a_turn_that_an_outage_or_a_stop_left_empty(engine, library, outcomes, to_play):
    turns = played(library, *((NOTHING, {"other": each} if each else {}) for each in outcomes))
    assert engine.catch_up(turns[0].prompt.session_id, Setup(), own=False) == to_play


async def test_a_replay_goes_on_past_a_session_that_another_process_edits(engine, library):
    edited, other = written(library, "say One", "say Two"), written(library, "say Three")
    replay = Replay(engine, [edited, other], ReplayPlan("scripted:all"))
    replay.on_progress = lambda: PathEditor(library, edited).edit(2, Draft((Text("say Other"),)))
    assert (await replay.run()).problems == [f"Session {edited} was edited meanwhile. Replay it again."]
    assert text_of(library.path(other)[0].replies[0].parts) == "Three"
