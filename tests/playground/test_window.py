import asyncio
import subprocess
import sys

import pytest
from PySide6.QtCore import Qt
from PySide6.QtGui import QAccessible
from PySide6.QtTest import QAbstractItemModelTester, QTest
from PySide6.QtWidgets import QAbstractButton, QApplication, QLabel, QMessageBox, QWidget

from anyplay.app.export_dialog import ExportDialog
from anyplay.app.model_picker import AnotherModelDialog
from anyplay.app.unima_dialog import UnimaDialog
from anyplay.config import read_config
from anyplay_sessions.dialogue import Draft, Expectation, Sampling, Score, Setup, Status
from anyplay_sessions.parts import Text, text_of
from anyplay_widgets.common import theme
from anyplay_widgets.common.two_lines import SECOND_LINE
from anyplay_widgets.scores.score_card import ScoreCard
from anyplay_widgets.scores.score_dialog import ScoreDialog
from anyplay_widgets.transcript.inspector import Inspector
from support import samples
from support.driving import run_json, until
from support.qt import button, dialog, send, words, write


def last_reply(window):
    return window.pane.transcript.turns[-1].replies[-1]


def links(window):
    return [each for each in window.pane.transcript.findChildren(QAbstractButton, "link") if each.isVisible()]


async def test_a_newcomer_starts_from_a_starter_and_gets_scores(open_window):
    window = open_window()
    assert "Anyplay" in window.windowTitle()
    assert "Pick a model" in words(window)
    button(window, " Ask a multiple-choice question and see it scored").click()
    await send(window, "\nsay B.")
    transcript = window.pane.transcript
    assert "✓ Pass\nChose B." in words(transcript)
    assert "Multiple choice" not in words(transcript)
    button(transcript, "Show or hide the scores").click()
    await until(lambda: "Multiple choice, official rule\n75" in words(transcript))
    assert "corrected" not in words(transcript)


async def test_a_reply_with_no_expectation_invites_one_and_then_has_a_verdict(open_window):
    window = open_window()
    await send(window, "say AC")
    (await until(lambda: [each for each in links(window) if each.text() == "Add an expectation"]))[0].click()
    editor = window.pane.transcript.editor
    editor.form.answer.setText("AB")
    editor.accept()
    await until(lambda: "✗ Fail\nChose A and C, not A and B." in words(window.pane.transcript))
    assert "Add an expectation" not in [each.text() for each in links(window)]


async def test_one_click_settles_what_cannot_be_told_and_one_takes_that_back(open_window):
    window = open_window()
    window.pane.composer.set_expectation(Expectation(answer="B"))
    await send(window, "say Who knows")
    transcript = window.pane.transcript
    await until(lambda: "? Cannot tell" in words(transcript))
    button(transcript, "Fail it yourself").click()
    await until(lambda: "✗ Fail\nYour rating." in words(transcript))
    button(transcript, "Withdraw your verdict").click()
    await until(lambda: "? Cannot tell" in words(transcript))


@pytest.mark.slow
async def test_a_long_step_shows_a_clock(open_window):
    window = open_window(model="scripted:slow")
    await send(window, "say Hi", wait=False)
    await until(lambda: "Loading for ever… 0:" in words(window.pane.transcript))


async def test_settings_reach_the_run_and_the_inspector(open_window):
    window = open_window()
    settings = window.pane.settings
    settings.system_prompt.setPlainText("Be <b>brief</b>.")
    settings.temperature.set_value(0.3)
    settings.seed.set_value(11)
    await send(window, "say Raw words")
    assert (last_reply(window).run.sampling, last_reply(window).seed) == (Sampling(0.3), 11)
    button(window, "Inspect").click()
    inspector = dialog(Inspector)
    pages = {
        inspector.tabs.tabText(index): inspector.tabs.widget(index).toPlainText()
        for index in range(inspector.tabs.count())
    }
    assert pages["Given"] == "system: Be <b>brief</b>.\n\nuser: say Raw words"
    assert pages["Raw output"] == "Raw words"
    assert "11" in pages["Settings"]
    assert "First output" in pages["Timings"]
    inspector.close()


async def test_a_reply_lands_in_its_own_session_and_stop_stays_in_reach(open_window):
    window = open_window()
    await send(window, "ramble", wait=False)
    rambling = window.pane.session_id
    await until(lambda: last_reply(window).parts)
    window.open_session(None)
    await send(window, "say Other", wait=False)
    await until(lambda: last_reply(window).status is Status.COMPLETE or "Waiting for" in words(window))
    other = window.pane.session_id
    window.open_session(rambling)
    assert text_of(last_reply(window).parts).startswith("more")
    window.open_session(None)
    assert "under way in other sessions" in words(window)
    window.open_session(rambling)
    button(window.pane.composer, "Stop").click()
    window.open_session(other)
    await window.engine.wait()
    assert text_of(last_reply(window).parts) == "Other"
    window.open_session(rambling)
    assert "Stopped before it finished" in words(window)


async def test_the_last_session_and_each_unsent_draft_are_restored(open_window, tmp_path):
    window = open_window()
    await send(window, "say One")
    session = window.pane.session_id
    window.open_session(None)
    await write(window, "For a new session")
    window.open_session(session)
    await write(window, "Unsent ", samples.image(tmp_path / "a.png"))
    draft = window.pane.composer.draft()
    await window.shut_down()

    window = open_window()
    assert (window.pane.session_id, window.pane.composer.draft()) == (session, draft)
    window.open_session(None)
    assert text_of(window.pane.composer.draft().parts) == "For a new session"


async def test_search_narrows_the_list_and_a_click_opens(open_window):
    window = open_window()
    model = window.sessions.model
    QAbstractItemModelTester(model, QAbstractItemModelTester.FailureReportingMode.Fatal, model)
    for text in ("say <img src=x> apples", "say pears"):
        await send(window, text)
        window.open_session(None)
    await until(lambda: model.rowCount() == 2)
    QTest.keyClicks(window.sessions.search, "apple")
    await until(lambda: model.rowCount() == 1)
    listing = window.sessions.list
    QTest.mouseClick(listing.viewport(), Qt.MouseButton.LeftButton, pos=listing.visualRect(model.index(0)).center())
    assert window.windowTitle() == "say <img src=x> apples — Anyplay"
    assert {label.textFormat() for label in window.findChildren(QLabel) if label.text()} == {Qt.TextFormat.PlainText}


async def test_the_composer_warns_of_what_the_model_cannot_take_and_retry_uses_the_new_one(open_window, tmp_path):
    window = open_window(model="scripted:text")
    assert "Takes text; gives" in words(window.pane.model_bar.picker)
    await write(window, "say Hi\n", samples.audio(tmp_path / "a.wav"))
    assert "scripted:text cannot take a.wav (audio)" in words(window.pane.composer)
    await send(window, "")
    box = window.pane.model_bar.picker.box
    box.showPopup()
    assert "Takes text and image" in box.itemData(box.findData("smolvlm"), SECOND_LINE)
    box.hidePopup()
    box.activated.emit(box.count() - 1)
    another = dialog(AnotherModelDialog)
    another.target.setText("not an id")
    another.accept()
    assert "neither a folder" in words(another)
    another.target.setText("scripted:all")
    another.accept()
    button(window, "Retry").click()
    await window.engine.wait()
    assert [reply.status for reply in window.pane.transcript.turns[0].replies] == [Status.UNSUPPORTED, Status.COMPLETE]


async def test_a_restrictive_download_is_asked_about(open_window):
    window = open_window(model="scripted:licensed")
    await send(window, "say Hi", wait=False)
    box = await until(lambda: window.findChild(QMessageBox))
    assert "restrictive licence" in box.text()
    box.button(QMessageBox.StandardButton.Yes).click()
    await window.engine.wait()
    assert last_reply(window).status is Status.COMPLETE


async def test_export_lists_what_did_not_fit(open_window, tmp_path):
    window = open_window()
    await send(window, "say Hi")
    await send(window, "say Hi\n", samples.audio(tmp_path / "a.wav"))
    window.library_actions.export()
    export = dialog(ExportDialog)
    export.folder.line.setText(str(tmp_path))
    export.accept()
    await until(lambda: "not an empty folder" in words(export))
    export.folder.line.setText(str(tmp_path / "out"))
    export.accept()
    await until(lambda: "Exported 1 sample" in words(export))
    assert "its prompt holds audio" in export.remarks.toPlainText()
    assert (tmp_path / "out/data/benchmark.jsonl").exists()
    button(export, "Close").click()


@pytest.mark.slow
async def test_a_turn_from_the_command_line_appears(open_window):
    window = open_window()
    await send(window, "say One")
    await asyncio.to_thread(run_json, "chat", "--judge", "none", "--session", window.pane.session_id, "say Two")
    await send(window, "say Three")
    assert [text_of(turn.replies[0].parts) for turn in window.pane.transcript.turns] == ["One", "Two", "Three"]


async def test_the_theme_follows_the_system_unless_one_is_chosen(open_window):
    window = open_window()
    await send(window, "say Hi")
    announce = QApplication.styleHints().colorSchemeChanged.emit
    announce(Qt.ColorScheme.Dark)
    await until(lambda: window.grab().toImage().pixelColor(700, 400).name() == theme.DARK.page)
    window.appearance.choose("light")
    announce(Qt.ColorScheme.Dark)
    assert theme.current() is theme.LIGHT


@pytest.mark.slow
async def test_tab_reaches_every_control_and_each_has_a_name(open_window, tmp_path):
    files = samples.one_of_each(tmp_path)
    window = open_window()
    window.settings_button.click()
    await send(window, "".join(f"make {modality} {path}\n" for modality, path in files.items()), *files.values())
    await write(window, "Draft")
    await until(window.isActiveWindow)
    reached = [window.pane.composer.edit]
    while len(reached) < 300 and (len(reached) == 1 or reached[-1] is not reached[0]):
        QTest.keyClick(QApplication.focusWidget(), Qt.Key.Key_Tab)
        reached.append(QApplication.focusWidget())
        await asyncio.sleep(0)
    assert reached[-1] is reached[0]
    usable = [each for each in window.findChildren(QWidget) if each.isVisible() and each.isEnabled()]
    controls = [
        each for each in usable if isinstance(each, QAbstractButton) or each.focusPolicy() & Qt.FocusPolicy.TabFocus
    ]
    in_a_field = window.sessions.search.isAncestorOf
    assert [each for each in controls if each not in reached and not each.focusProxy() and not in_a_field(each)] == []
    assert [
        each for each in reached if not QAccessible.queryAccessibleInterface(each).text(QAccessible.Text.Name)
    ] == []


def test_the_windows_process_imports_no_heavy_library():
    code = "import sys, anyplay.app.launch, anyplay_adapters.runtime.catalog as c\n"
    code += "[c.Catalog({}).resolve(name) for name in c.Catalog({}).names()]; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    heavy = {"torch", "transformers", "diffusers", "pyvista", "vtkmodules", "av", "trimesh", "cv2", "librosa", "pandas"}
    assert not heavy & set(loaded)


async def test_a_card_says_why_a_score_is_missing(open_window):
    window = open_window()
    await send(window, "say Hello")
    await window.engine.scorer.wait()
    untold = Score("hc", None, "judge/1", judge="local", why_none="Nothing could be checked.")
    window.engine.scorer.commit(window.pane.transcript.turns[0].replies[0], [untold])
    card = window.pane.transcript.view(0)
    await until(lambda: any("▸" in each.text() and each.isVisible() for each in card.findChildren(QAbstractButton)))
    button(card, "Show or hide the scores").click()
    await until(lambda: "Holistic coherence" in words(card))
    assert untold.why_none in words(card)


async def test_a_score_is_explained_overridden_and_charted(open_window, tmp_path):
    window = open_window()
    window.scores_button.click()
    for colour in ("red", "white"):
        await send(window, f"make image {samples.disc(tmp_path / 'a.png', colour)}")
    await window.engine.scorer.wait()
    card = window.pane.transcript.view(1)
    await until(lambda: "blank" in words(card))
    button(card, "Show or hide the scores").click()
    await until(lambda: "Drift" in words(card))
    button(card, "Reasons and overrides").click()
    reasons = dialog(ScoreDialog)
    reasons.value.setValue(25)
    reasons.note.setText("<b>Empty</b>")
    button(reasons, "Override").click()
    assert "Your override: 25. <b>Empty</b>" in reasons.account.toPlainText()
    assert "a.png [blank]" in reasons.account.toPlainText()
    reasons.close()
    await until(lambda: "your override" in words(card))
    (line,) = window.pane.scores.chart.plot.series
    assert (list(line.values), line.values["2"]) == (["1", "2"], 0.25)


async def test_roles_and_the_judge_are_written_to_the_settings_with_its_comments(open_window, home):
    (home / "config.toml").write_text('# Mine\n[models.mine]\nmodel = "smolvlm"\n')
    window = open_window(model="unima")
    button(window, "Roles").click()
    roles = dialog(UnimaDialog)
    roles.roles["planner"].setText("nobody")
    roles.accept()
    assert "role `planner`" in words(roles)
    roles.roles["planner"].setText("scripted:all")
    roles.switches["verification"].setChecked(False)
    roles.accept()
    window.pane.scores.judge.setCurrentText("smolvlm")
    window.pane.scores.judge.lineEdit().editingFinished.emit()
    config = read_config(home)
    assert (config.judge, config.models["unima"]) == ("smolvlm", {"planner": "scripted:all", "verification": False})
    assert (window.engine.config, "# Mine" in (home / "config.toml").read_text()) == (config, True)


async def test_steps_show_live_and_fold_when_the_reply_ends(open_window):
    window = open_window()
    await send(window, "step First\nstep Second\nramble", wait=False)
    await until(lambda: "Second" in words(window.pane.transcript).split("\n"))
    window.pane.stop()
    await window.engine.wait()
    assert "Second" not in words(window.pane.transcript).split("\n")
    button(window, "2 steps").click()
    await until(lambda: "Second" in words(window.pane.transcript).split("\n"))


async def test_a_card_in_a_column_gets_room_as_it_unfolds(open_window):
    window = open_window()
    draft, setup = Draft((Text("say B"),), Expectation(answer="B")), Setup(("scripted:a", "scripted:b", "scripted:c"))
    turn = window.engine.send(None, draft, setup)
    await window.engine.wait()
    window.open_session(turn.prompt.session_id)
    card = await until(lambda: window.findChild(ScoreCard))
    folded = card.height()
    button(card, "Show or hide the scores").click()
    await until(lambda: card.height() > folded + 40)


async def test_a_card_beneath_its_reply_has_room_for_its_whole_reason(open_window):
    window = open_window()
    wanted = dict.fromkeys(("image", "audio", "video", "document", "code", "3d"), 2)
    turn = window.engine.send(None, Draft((Text("say Hi"),), Expectation(wanted=wanted)), Setup(("scripted:all",)))
    await window.engine.wait()
    window.open_session(turn.prompt.session_id)
    card = await until(lambda: window.findChild(ScoreCard))
    for width in range(1000, 780, -20):
        window.resize(width, 640)
        await asyncio.sleep(0.05)
        await until(
            lambda: all(each.height() >= each.heightForWidth(each.width()) for each in card.findChildren(QLabel))
        )
    assert card.width() == card.maximumWidth()
