"""Dialogues written in the window with no model and no mouse."""

import asyncio

import pytest
from PySide6.QtGui import QKeySequence
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QFileDialog, QMessageBox

from anyplay.app.prompt_dialog import PromptDialog
from anyplay_sessions.dialogue import DYNAMIC, Candidate, Draft, Expectation, ImageLink, Setup
from anyplay_sessions.parts import Modality, Text, images_in, text_of
from anyplay_sessions.store.authoring import PathEditor, add_turn
from support import samples
from support.driving import until
from support.qt import button, dialog, send, words, write

IMAGE = {Modality.IMAGE: 1}


class Keyboard:
    """Presses keys on whatever has the focus, and counts those that write no words."""

    def __init__(self):
        self.pressed = 0

    async def press(self, *keys):
        for key in keys:
            self.pressed += 1
            QTest.keySequence(await until(QApplication.focusWidget), QKeySequence(key))
            await asyncio.sleep(0.01)

    async def type(self, text):
        QTest.keyClicks(await until(QApplication.focusWidget), text)

    async def enter(self, widget):
        """With no window manager, nothing else hands the keyboard to a dialog and back."""
        widget.activateWindow()
        await until(widget.isActiveWindow)


@pytest.fixture
def keys():
    return Keyboard()


def said(window):
    return [text_of(turn.prompt.parts) for turn in window.engine.library.path(window.pane.session_id)]


async def opened(open_window, keys, library, *texts):
    """A window on unplayed turns that each want an image. The last links to the first one's."""
    prompts = []
    for text in texts:
        links = (ImageLink(prompts[0].id, "output"),) if text == texts[-1] else ()
        key = prompts[0].session_id if prompts else None
        prompts.append(add_turn(library, key, Draft((Text(text),), Expectation(IMAGE, links=links)), Setup()))
    await keys.enter(window := open_window(prompts[0].session_id))
    return window


async def write_four_turns(window, keys, photo):
    await keys.enter(window)
    await keys.press("Ctrl+O")
    await keys.enter(dialog(QFileDialog))
    await keys.type(str(photo))
    await keys.press("Return")
    await keys.enter(window)
    await until(lambda: images_in(window.pane.composer.draft().parts))
    await keys.type("What is in this photo? A. A harbour B. A cat")
    await keys.press("Tab", "B", "Ctrl+Return")

    await keys.type("Draw it among some balloons.")
    await keys.press("F4", "Ctrl+T")
    await keys.type("There are balloons.")
    await keys.press("Return")
    await keys.type("It is the cat of the photo.")
    await keys.press("Tab", "Space", "Ctrl+Return")

    await keys.type("Now make the balloons red.")
    await keys.press("F4", "Ctrl+T")
    await keys.type("Only the balloons have changed.")
    await keys.press("Tab", "Space", "Ctrl+Return")

    await keys.type("How many balloons did you draw? A. Two B. Three C. More")
    await keys.press("Alt+D", "Space", "Ctrl+Return")


@pytest.mark.slow
async def test_four_turns_with_a_photo_points_links_and_a_dynamic_answer_take_19_keys(open_window, keys, tmp_path):
    window = open_window()
    await write_four_turns(window, keys, samples.image(tmp_path / "photo.png"))
    turns = window.engine.library.path(window.pane.session_id)
    photo, drawn, edited, _ = (turn.prompt for turn in turns)
    points = ("There are balloons.", "It is the cat of the photo.")
    assert [turn.expectation for turn in turns] == [
        Expectation(answer="B"),
        Expectation(IMAGE, points=points, links=(ImageLink(photo.id, "input"),)),
        Expectation(IMAGE, points=("Only the balloons have changed.",), links=(ImageLink(drawn.id, "output"),)),
        Expectation(answer=DYNAMIC, dynamic_from=(edited.id,)),
    ]
    assert [image.name for image in images_in(photo.parts)] == ["photo.png"]
    assert not window.engine.library.runs()
    assert keys.pressed == 19


async def test_enter_queues_during_a_reply_and_what_stop_leaves_is_played_later(open_window, keys):
    await keys.enter(window := open_window())
    await send(window, "ramble", wait=False)
    await send(window, "say Two", wait=False)
    assert "Queued" in words(window.pane.transcript)
    await until(lambda: window.engine.running()[0].reply.parts)  # one that is stopped while empty is played again
    await keys.press("Esc")
    await window.engine.wait()
    assert "Queued" not in words(window.pane.transcript)
    await keys.press("Ctrl+P")
    await window.engine.wait()
    assert [len(turn.replies) for turn in window.pane.transcript.turns] == [1, 1]


async def test_turns_are_moved_deleted_and_brought_back_by_keys(open_window, keys, library):
    window = await opened(open_window, keys, library, "One", "Two", "Three")
    await keys.press("Ctrl+Up", "Alt+Up")
    assert said(window) == ["One", "Three", "Two"]
    await keys.press("Ctrl+Down", "Del")
    assert said(window) == ["One", "Three"]
    await keys.press("Ctrl+Z", "Ctrl+Z")
    assert said(window) == ["One", "Two", "Three"]


@pytest.mark.parametrize(("answer", "left"), [("No", ["One", "Two"]), ("Yes", ["Two"])])
async def test_deleting_a_linked_turn_asks_first(open_window, keys, library, answer, left):
    window = await opened(open_window, keys, library, "One", "Two")
    await keys.press("Ctrl+Up", "Ctrl+Up", "Del")
    question = dialog(QMessageBox)
    assert "Turn 2 would lose its link to an image of turn 1" in question.text()
    question.button(getattr(QMessageBox.StandardButton, answer)).click()
    await asyncio.sleep(0.05)
    assert said(window) == left


async def test_the_links_of_the_unsent_prompt_follow_an_inserted_turn(open_window, keys, library):
    window = await opened(open_window, keys, library, "One", "Two")
    await keys.type("Three")
    await keys.press("Alt+I", "Space", "Ctrl+Up", "I")
    await keys.enter(dialog(PromptDialog))
    await keys.type("Between")
    await keys.press("Return")
    await keys.enter(window)
    await keys.press("Ctrl+L", "Ctrl+Return")
    turns = library.path(window.pane.session_id)
    assert said(window) == ["One", "Between", "Two", "Three"]
    assert turns[3].expectation.links == (ImageLink(turns[2].prompt.id, "output"),)


async def test_an_unsent_prompt_whose_linked_turn_was_deleted_is_held_back(open_window, keys, library):
    window = await opened(open_window, keys, library, "One", "Two")
    await keys.type("Three")
    await keys.press("Alt+I", "Space", "Ctrl+Up", "Del", "Ctrl+L", "Ctrl+Return")
    assert "gone from the dialogue" in words(window.pane.composer)
    await keys.press("Alt+I", "Space", "Ctrl+Return")
    assert said(window) == ["One", "Three"]


@pytest.mark.slow
async def test_an_expectation_edited_in_place_is_saved_dropped_or_kept_on_leaving(open_window, keys, library):
    window = await opened(open_window, keys, library, *(f"Turn {number}" for number in range(20)))
    key, transcript = window.pane.session_id, window.pane.transcript
    for text, ending in (("Saved", "Ctrl+Return"), (" dropped", "Esc")):
        await keys.press("Ctrl+L", "Ctrl+Up", "Return")
        await keys.type(text)
        await keys.press(ending)
    assert library.path(key)[-1].expectation.points == ("Saved",)
    await keys.press("Ctrl+T")
    await keys.type(" and kept")
    transcript.scroll_to(0)
    await asyncio.sleep(0.05)
    transcript.scroll_to(19)
    assert transcript.editor.isVisible()
    await keys.press("Ctrl+Shift+N")
    assert window.pane.session_id != key
    assert library.path(key)[-1].expectation.points == ("Saved and kept",)


async def test_a_deleted_last_turn_with_a_reply_stays_within_reach(open_window, keys):
    await keys.enter(window := open_window())
    await send(window, "say One")
    await send(window, "say Two")
    await keys.press("Ctrl+Up", "Del")
    assert "stays on a branch" in words(window.pane.changes)
    window.open_session(window.pane.session_id)
    button(window.pane.changes, "Go to that branch").click()
    assert [len(turn.replies) for turn in window.pane.transcript.turns] == [1, 1]


async def test_a_candidate_is_moved_to_a_corrected_version_and_back(open_window, keys, library):
    await keys.enter(window := open_window())
    await send(window, "say Tpyo")
    key = window.pane.session_id
    library.save_candidate(old := Candidate("c", key, "Sample", library.session(key).head_id))
    await keys.press("Ctrl+Up", "E")
    await keys.enter(dialog(PromptDialog))
    await keys.type(" corrected")
    await keys.press("Ctrl+Return")
    assert library.candidates(key) == [old]
    button(window.pane.changes, "Move the candidate here").click()
    assert library.candidates(key)[0].head_id == library.session(key).head_id != old.head_id
    button(window.pane.changes, "Undo").click()
    assert library.candidates(key) == [old]
    assert not library.turn(old.head_id).siblings
    PathEditor(library, key).edit(1, Draft((Text("By a command"),)))
    window.open_session(key)
    button(window.pane.changes, "Move the candidate here").click()
    assert library.candidates(key)[0].head_id == library.session(key).head_id != old.head_id


async def test_a_link_to_the_prompts_own_image_follows_it_while_it_is_written(open_window, keys, tmp_path):
    await keys.enter(window := open_window())
    await write(window, "", samples.image(tmp_path / "linked.png"))
    await keys.press("Alt+I", "Space", "Esc", "Home")
    await write(window, "", samples.image(tmp_path / "ahead.jpg"))
    assert window.pane.composer.draft().expectation.links == (ImageLink("", "input", 1),)


@pytest.mark.slow
async def test_results_open_again_after_a_turn_that_they_listed_is_gone(open_window, keys):
    await keys.enter(window := open_window())
    await send(window, "say One")
    await keys.type("Two")
    await keys.press("Ctrl+Return", "Ctrl+Shift+L")
    await until(lambda: window.results.turns.model.rowCount() == 2)
    await keys.press("Ctrl+Up", "Del", "Ctrl+Shift+L")
    await until(lambda: window.results.turns.model.rowCount() == 1)
    assert "Two" not in words(window.results)


async def test_ticked_options_and_a_typed_answer_keep_each_other_in_step(open_window, keys):
    await keys.enter(window := open_window())
    await keys.type("Which are red? A. Blood B. Grass C. Rubies")
    await keys.press("Tab", "A", "Tab", "Right", "Right", "Space")
    assert window.pane.composer.draft().expectation.answer == "A,C"
    await keys.press("A")
    assert window.pane.composer.draft().expectation.answer == "C"
