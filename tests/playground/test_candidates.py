"""The table of candidates, its command, and the checklist."""

import pytest
from PySide6.QtCore import Qt
from PySide6.QtTest import QAbstractItemModelTester, QTest

from anyplay.app.candidate_dialog import CandidateDialog
from anyplay.app.candidates_table import CandidatesTable
from anyplay_sessions.candidates import find_candidates, label_candidates, standings
from anyplay_sessions.checklist import checklist
from anyplay_sessions.dialogue import Candidate, Reply, Run, Setup, Status, now
from anyplay_sessions.labels import Relabelling
from anyplay_sessions.parts import Text
from anyplay_sessions.store import run_marks
from anyplay_widgets.editors.candidates_model import COLUMNS
from anyplay_widgets.editors.labels_form import RelabelDialog
from support.dialogue_files import dialogue_with, load
from support.driving import run, run_json, until
from support.qt import button, dialog

THREE = """\
dialogues:
  - {id: ready, tags: [a], imug-domain: Botany, imug-subdomain: x, turns: [{say: "One?", answer: A}]}
  - {id: open, tags: [a, b], turns: [{say: "Two?", answer: A}, {say: "Why <b>so</b>?"}]}
  - {id: song, status: rejected, turns: [{say: Sing., want: audio}]}
"""
SERVED = Run("openai:http://user:secret@localhost:1/v1#big-model")


@pytest.fixture
def three(library, tmp_path):
    load(library, tmp_path, THREE)
    return find_candidates(library)


def answer(library, candidate, text, run=SERVED, status=Status.COMPLETE):
    key = library.path_ids(candidate.session_id)[0]
    library.save_reply(Reply(key + run.id, candidate.session_id, key, run, "auto", 1, now(), status, (Text(text),)))


def names(candidates):
    return [each.name for each in candidates]


def test_a_standing_counts_the_shown_runs_and_says_what_is_needed(library, three):
    answer(library, three[0], "A")
    answer(library, three[0], "B", Run("wrong"))
    answer(library, three[0], "", Run("broken"), Status.FAILED)
    answer(library, three[0], "B", Run("hidden"))
    run_marks.set_hidden(library, "hidden", True)
    ready, unfinished, song = standings(library, three)
    assert ready.tally == "✓ 1  ✗ 1  ! 1"
    assert ready.lacks == {"imug": [], "unim": ["a field and a domain", "a difficulty level"]}
    assert unfinished.lacks["imug"] == ["a domain and a subdomain", "a multiple-choice answer (turn 2)"]
    assert "a turn that fits the format (turn 1)" in song.lacks["imug"]


def test_the_checklist_names_turns_and_runs_in_plain_words(library, three):
    answer(library, three[1], "A")
    answer(library, three[1], "", Run("hf:/home/me/models/small"), Status.STOPPED)
    answer(library, three[1], "A", Run("unwanted"))
    run_marks.set_hidden(library, "unwanted", True)
    lists = checklist(library, three[1])
    text = "\n".join(str(line) for lines in lists.values() for line in lines)
    assert "Turn 2, “Why <b>so</b>?”: needs a reply of big-model." in text
    assert "Turn 1, “Two?”: the export omits the stopped reply of small." in text
    assert "unwanted" not in text
    assert lists["IMUG-Bench"][-1].turn_id == three[1].head_id


def test_label_terms_hold_of_the_candidate_and_not_of_its_session(library, three):
    library.save_candidate(Candidate("c" * 12, three[1].session_id, "sibling", three[1].head_id))
    assert names(find_candidates(library, "tag:B")) == ["open"]
    assert sorted(names(find_candidates(library, "status:draft two"))) == ["open", "sibling"]


def test_a_session_with_no_candidate_gets_one_when_it_is_labelled(library):
    key = library.create_session("Plain", Setup(system_prompt="Be brief.")).id
    head = library.add_prompt(key, None, (Text("Hi"),), "auto")
    label_candidates(library, find_candidates(library, "status:draft"), Relabelling({"unim_domain": "math"}))
    (stored,) = library.candidates(key)
    assert stored.head_id == head.id
    assert stored.system_prompt == "Be brief."
    assert stored.labels == {"unim_field": "natural_science", "unim_domain": "math"}


def test_labelling_keeps_what_was_edited_since_the_listing(library, three):
    label_candidates(library, three[1:2], Relabelling({"notes": "Mine"}))
    label_candidates(library, three, Relabelling({}, (" New  Tag",), ("A",)))
    assert find_candidates(library)[1].labels == {"tags": ["b", "new tag"], "notes": "Mine"}


@pytest.mark.slow
def test_the_command_lists_and_labels(three):
    assert "a multiple-choice answer (turn 2)" in run("candidates").stdout
    assert "--all" in run("candidates", "--status", "accepted", status=2).stderr
    (changed,) = run_json("candidates", "tag:a", "--lacking", "imug", "--tag", "todo", "--untag", "b")
    assert changed["labels"] == {"tags": ["a", "todo"]}
    assert changed["turns"] == 2


async def open_table(window, rows):
    window.library_actions.candidates()
    table = dialog(CandidatesTable)
    await until(lambda: table.model.rowCount() == rows)
    return table


def column(table, heading):
    return [table.model.index(row, COLUMNS.index(heading)).data() for row in range(table.model.rowCount())]


async def test_the_table_labels_many_at_once_and_takes_that_back(open_window, library, three):
    table = await open_table(open_window(), 3)
    QAbstractItemModelTester(table.model, table)
    table.table.selectAll()
    button(table, "&Accept").click()
    await until(lambda: column(table, "Status") == ["Accepted"] * 3)
    button(table, "&Label…").click()
    labels = dialog(RelabelDialog)
    labels.form.tags.setText("new")
    labels.untags.setText("a")
    labels.accept()
    await until(lambda: column(table, "Tags") == ["new", "b, new", "new"])
    assert column(table, "IMUG domain") == ["Botany / x", "", ""]
    assert column(table, "Status") == ["Accepted"] * 3
    table.undo.click()
    await until(lambda: column(table, "Tags") == ["a", "a, b", ""])
    table.close()


async def test_the_selection_follows_its_candidate_through_sorting_and_filtering(open_window, three):
    table = await open_table(open_window(), 3)
    table.table.selectRow(1)
    table.table.horizontalHeader().setSortIndicator(COLUMNS.index("Turns"), Qt.SortOrder.DescendingOrder)
    await until(lambda: column(table, "Name") == ["open", "ready", "song"])
    table.lacking.setCurrentIndex(1)
    await until(lambda: column(table, "Name") == ["open", "song"])
    assert names(table.selected()) == ["open"]
    table.close()


async def test_only_the_rows_in_sight_are_worked_out(open_window, library, tmp_path):
    load(library, tmp_path, dialogue_with("say: Hi", id="${n}", vary=f"{{n: {list(range(200))}}}"))
    table = await open_table(open_window(), 200)
    table.table.scrollToBottom()
    await until(lambda: column(table, "Turns")[-1] == "1")
    assert column(table, "Turns")[100] == "…"
    table.close()


def follow_last_line(view):
    view.setCurrentItem(view.findItems("Turn 2", Qt.MatchFlag.MatchStartsWith)[-1])
    QTest.keyClick(view, Qt.Key.Key_Return)


async def test_a_line_of_the_tables_checklist_opens_its_dialogue(open_window, three):
    table = await open_table(window := open_window(), 3)
    table.table.selectRow(1)
    await until(lambda: "Turn 2" in table.checklist.text())
    follow_last_line(table.checklist)
    assert window.pane.session_id == three[1].session_id
    assert await open_table(window, 3) is table
    table.close()


async def test_a_line_of_the_editors_checklist_edits_its_turn(open_window, library, three):
    edited = []
    editor = CandidateDialog(open_window(), library, three[1].session_id, lambda turn, near: edited.append(turn))
    editor.open()
    await until(lambda: "Turn 2" in editor.checklist.text())
    follow_last_line(editor.checklist)
    assert [turn.prompt.id for turn in edited] == [three[1].head_id]
    assert editor.isVisible()
    editor.close()
