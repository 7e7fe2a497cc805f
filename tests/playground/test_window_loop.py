"""Compare, branch, curate, exchange, replay and probe, through the window."""

import asyncio

import pytest
from PySide6.QtWidgets import QFrame, QMessageBox, QTableView, QWidget

from anyplay.app.candidate_dialog import CandidateDialog
from anyplay.app.findings_dialog import FindingsDialog
from anyplay.app.library_dialogs import ImportDialog
from anyplay.app.probe_dialog import ProbeDialog
from anyplay.app.prompt_dialog import PromptDialog
from anyplay.app.replay_dialog import ReplayDialog
from anyplay.app.setup_dialog import SetupDialog
from anyplay_sessions.parts import Text, text_of
from anyplay_widgets.editors.expectation_editor import ExpectationEditor
from support import samples
from support.benchmarks import imug_sample, question
from support.driving import until, write_lines
from support.qt import button, dialog, send, words


def cells(parent):
    model = parent.tabs.currentWidget().findChild(QTableView).model()
    return [
        [model.index(row, column).data() for column in range(model.columnCount())] for row in range(model.rowCount())
    ]


@pytest.mark.parametrize("peeked", [False, True])
async def test_a_vote_is_blind_only_if_the_names_were_never_shown(open_window, peeked):
    window = open_window(model="scripted:one")
    window.pane.model_bar.compare("scripted:two")
    window.pane.model_bar.set_blind(True)
    await send(window, "say Hi")
    await window.engine.wait()
    if peeked:
        window.pane.model_bar.set_blind(False)
        await until(lambda: "two" in words(window.pane.transcript))
        window.pane.model_bar.set_blind(True)
    await until(lambda: "Model A" in words(window.pane.transcript))
    button(window.pane.transcript, "Tie").click()
    assert [vote.blind for vote in window.pane.transcript.turns[0].votes] == [not peeked]


async def test_an_added_model_catches_up_in_a_column_and_stays_hidden_until_the_end(open_window, tmp_path):
    window = open_window(model="scripted:one")
    transcript, picture = window.pane.transcript, samples.image(tmp_path / "by-one.png")
    window.scores_button.click()
    await send(window, f"step One\nstep Two\nas one make image {picture}\nas two fail scripted:two broke")
    window.pane.model_bar.compare("scripted:two")
    window.pane.model_bar.set_blind(True)
    await window.engine.wait()
    await window.engine.scorer.wait()
    await asyncio.sleep(0.1)
    left, right = (columns := list(transcript.view(0).replies.values()))
    assert (left.y(), left.x() < right.x(), abs(left.width() - right.width()) < 2) == (right.y(), True, True)
    shown = [each for column in columns for each in column.findChildren(QWidget) if each.isVisible()]
    told = " ".join(f"{each.toolTip()} {each.accessibleName()}" for each in shown) + words(transcript)
    assert not any(clue in told for clue in ("scripted", "by-one", "Scores", "Inspect"))
    assert not window.pane.scores.chart.plot.series
    button(transcript, "B").click()
    button(window, "End and reveal names").click()
    await until(lambda: "scripted:two broke" in words(transcript))
    assert any(view.scores.isVisibleTo(view.side) for view in transcript.view(0).replies.values())
    (vote,) = transcript.turns[0].votes
    assert (vote.a, vote.outcome, vote.blind) == (right.reply.id, "a", False)  # one was seen under its name


async def test_editing_and_retrying_keep_the_originals_a_step_away(open_window):
    window = open_window()
    transcript = window.pane.transcript
    await send(window, "say One")
    await send(window, "roll")
    await until(lambda: transcript.view(0))
    button(transcript.view(0), "Edit the prompt").click()
    editor = dialog(PromptDialog)
    editor.edit.set_parts([Text("say Uno")])
    editor.accept()
    await until(lambda: transcript.turns[0].siblings)
    await window.engine.wait()
    button(transcript.view(1), "Play up to here").click()
    await window.engine.wait()
    (first,) = transcript.view(1).replies
    button(transcript.view(1), "Retry").click()
    await window.engine.wait()
    await until(lambda: "2/2" in words(transcript.view(1)))
    button(transcript.view(1), "Previous retry").click()
    assert list(transcript.view(1).replies) == [first]
    assert text_of(transcript.turns[1].replies[0].parts).endswith("['Uno']")
    button(transcript.view(0), "Previous branch").click()
    assert text_of(transcript.turns[1].replies[0].parts).endswith("['One']")


async def test_the_checklist_empties_as_the_candidate_is_filled_in(open_window, library):
    window = open_window()
    await send(window, "say B")
    button(window, "Use as the reference").click()
    assert "written by scripted:all" in words(window.pane.transcript.editor)
    window.pane.transcript.editor.accept()
    button(window, "Candidate").click()
    editor = dialog(CandidateDialog)
    await until(lambda: "multiple-choice answer" in editor.checklist.text())
    editor.form.imug_domain.setCurrentText("Botany")
    editor.form.imug_subdomain.setText("growth")
    editor.form.unim_domain.setCurrentText("math")
    editor.form.tags.setText("Easy, plants")
    button(editor, "Edit Expectation…").click()
    expectation = await until(lambda: [each for each in window.findChildren(ExpectationEditor) if each.isVisible()])
    expectation[0].form.answer.setText("B")
    expectation[0].accept()
    await until(lambda: not any(lack in editor.checklist.text() for lack in ("needs a multiple-choice", "domain")))
    editor.accept()
    (candidate,) = library.candidates(window.pane.session_id)
    names = {
        "imug_domain": "Botany",
        "imug_subdomain": "growth",
        "unim_field": "natural_science",
        "unim_domain": "math",
    }
    assert candidate.labels == names | {"status": "draft", "tags": ["easy", "plants"]}
    assert window.pane.transcript.turns[0].expectation.reference_from.edited is False


async def test_a_benchmark_is_imported_replayed_stopped_and_binned(open_window, library, tmp_path):
    window = open_window()
    rows = [
        imug_sample(1, question("say B")),
        imug_sample(2, question("ramble")),
        imug_sample(3, question("?", "B", "a.png")),
        {"tasks": 1},
    ]
    button(window, "Import").click()
    importer = dialog(ImportDialog)
    importer.source.line.setText(str(write_lines(tmp_path / "bench.jsonl", rows)))
    importer.accept()
    await until(lambda: "Imported 3 sessions" in words(importer))
    assert "bench.jsonl, line 4" in importer.remarks.toPlainText() and "a.png is missing" in words(window.pane)
    importer.close()
    button(window, "Replay").click()
    replayer = dialog(ReplayDialog)
    replayer.scope.setCurrentText("All sessions")
    replayer.accept()
    await until(lambda: "1 of 3 turns" in words(window.statusBar()) and window.engine.is_busy())
    button(window.statusBar().findChild(QFrame, "replay"), "Stop").click()
    await asyncio.sleep(0.05)
    await window.engine.wait()
    statuses = [[reply.status for reply in library.path(key)[0].replies] for key in library.session_ids()]
    assert statuses == [["complete"], ["stopped"], []]
    window.library_actions.bin_or_restore()
    window.library_actions.empty_bin()
    (await until(lambda: window.findChild(QMessageBox))).button(QMessageBox.StandardButton.Yes).click()
    await until(
        lambda: "Deleted 1 session" in window.statusBar().currentMessage() and window.sessions.model.rowCount() == 2
    )


async def test_a_probe_runs_from_its_dialog(open_window):
    window = open_window()
    button(window, "Probes").click()
    guide = dialog(ProbeDialog)
    guide.probe.setCurrentIndex(guide.probe.findData("coherence"))
    guide.source.setCurrentText("My own material")
    guide.accept()
    await until(lambda: "not filled in" in words(guide))
    guide.source.setCurrentIndex(0)
    guide.accept()
    findings = await until(lambda: window.findChild(FindingsDialog))
    assert cells(findings)[0][:2] == ["scripted:all", "all"]
    assert cells(findings)[0][-1] == "0/4/0/0"
    assert findings.items.count() == 4
    findings.close()
    guide.close()


async def test_picking_a_model_that_lacks_its_parts_opens_its_set_up(open_window, tmp_path, monkeypatch):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path))
    window = open_window()
    window.pane.model_bar.choose("mio")
    assert "to download" in words(dialog(SetupDialog))
    dialog(SetupDialog).close()
    assert button(window, "Set up").isVisible()
