"""The Results view, through the window."""

import asyncio
import csv
import io
from contextlib import closing
from xml.etree import ElementTree

import pypdfium2
import pytest
from PIL import Image
from PySide6.QtCore import QPoint, Qt
from PySide6.QtGui import QGuiApplication
from PySide6.QtTest import QAbstractItemModelTester, QTest
from PySide6.QtWidgets import QApplication, QFileDialog, QLineEdit, QMessageBox, QTableView

from anyplay import exchange
from anyplay.app.export_dialog import ExportDialog
from anyplay.app.replay_dialog import ReplayDialog
from anyplay.app.results.tables_page import PAGES
from anyplay.reports.leaderboard import build_report
from anyplay.reports.tables import named_tables
from anyplay.scoring.instant import instant_scores
from anyplay_sessions.dialogue import Candidate, Expectation, Reply, Run, Setup, Status, new_id, now
from anyplay_sessions.media.intake import take_in
from anyplay_sessions.parts import Text
from anyplay_sessions.store import run_marks, user_marks
from anyplay_sessions.store.library import Library
from anyplay_widgets.common.controls import Dialog
from support import samples
from support.benchmarks import imug_sample, question
from support.driving import until, write_lines
from support.qt import button, dialog, words

MODELS = ("one", "two", "three")


def add_session(library, title, *turns, setup=None, **labels):
    """Each turn lists what the models say, where B is right. None is a crash."""
    key, head = library.create_session(title, setup or Setup()).id, None
    for said in turns:
        head = library.add_prompt(key, head, (Text("Which? A. Red B. Green C. Blue"),), "auto").id
        library.set_expectation(head, Expectation(answer="B"))
        for model, part in zip(MODELS, said, strict=False):
            parts = (Text(part) if isinstance(part, str) else part,) if part else ()
            status = Status.COMPLETE if part else Status.FAILED
            library.save_reply(reply := Reply(new_id(), key, head, Run(model), "auto", 0, now(), status, parts))
            library.add_scores(reply.id, instant_scores(library.turn(head), reply))
    if labels:
        library.save_candidate(Candidate(new_id(), key, title, head, labels=labels))
    return key


@pytest.fixture
def sessions(library):
    return [
        add_session(library, "Easy", "BBB", "BBB", tags=["easy"], imug_domain="Botany"),
        add_session(library, "Hard", "AAA", "BBA", ("B", None, "B"), imug_domain="Physics"),
        add_session(library, "Vague", ("B", "B", "Who can say?")),
    ]


async def results_of(window):
    button(window, "Results").click()
    return await added_up(window.results)


async def added_up(results):
    await until(lambda: results.sentence.text() != "Adding up…")
    return results


def rows(results):
    return [(place.title, place.number) for place in results.turns.model.places]


def names(results):
    return [column.name for column in results.turns.model.columns]


def click_cell(results, row, column):
    grid = results.turns.grid
    QTest.mouseClick(
        grid.viewport(), Qt.MouseButton.LeftButton, pos=grid.visualRect(grid.model().index(row, column)).center()
    )


def click_heading(results, column):
    header = results.turns.grid.horizontalHeader()
    QTest.mouseClick(
        header.viewport(), Qt.MouseButton.LeftButton, pos=QPoint(header.sectionViewportPosition(column) + 40, 9)
    )


def pick(text):
    menu = QApplication.activePopupWidget()
    next(entry for entry in menu.actions() if entry.text() == text).trigger()
    menu.close()


def save(entry, target):
    pick(entry)
    dialog(QFileDialog).fileSelected.emit(str(target))
    dialog(QFileDialog).close()
    return target


def copy_all(table):
    table.setFocus()
    for key in (Qt.Key.Key_A, Qt.Key.Key_C):
        QTest.keyClick(table, key, Qt.KeyboardModifier.ControlModifier)
    return list(csv.reader(io.StringIO(QGuiApplication.clipboard().text()), "excel-tab"))


@pytest.mark.slow
async def test_after_three_replays_the_turn_that_one_model_fails_is_three_clicks_away(open_window, library, tmp_path):
    odd = question("as one say B\nas two say C\nas three say B")
    dialogues = [imug_sample(n, question("say B"), odd if n == 13 else question("say B")) for n in range(20)]
    exchange.import_path(library, write_lines(tmp_path / "bench.jsonl", dialogues), "", lambda: None)
    window = open_window()
    for model in MODELS:
        window.statusBar().clearMessage()
        button(window, "Replay").click()
        (replayer := dialog(ReplayDialog)).model.setCurrentText(f"scripted:{model}")
        replayer.accept()
        await until(lambda: "Replayed 40 of 40" in window.statusBar().currentMessage())
    await window.engine.scorer.wait()
    window.open_session(None)
    results = await results_of(window)
    button(results, "Disagreements").click()
    await until(lambda: len(rows(results)) == 1 and len(names(results)) == 3)
    click_cell(results, 0, 2)
    assert "two\n✗ Fail: Chose C, not B." in words(results.turns.replies)


async def test_the_grid_fills_in_while_a_replay_is_out_of_the_way(open_window, library, tmp_path):
    dialogues = [imug_sample(1, question("say B"), question("hang"))]
    exchange.import_path(library, write_lines(tmp_path / "bench.jsonl", dialogues), "", lambda: None)
    window = open_window()
    button(window, "Replay").click()
    (replayer := dialog(ReplayDialog)).accept()
    await until(window.results_button.isChecked)
    model = window.results.turns.model
    await until(lambda: "Writing" in (model.index(1, 1).data() or ""))
    assert model.index(0, 1).data().startswith("✓ Pass")
    assert not replayer.isVisible()
    button(window.statusBar(), "Stop").click()
    await until(lambda: "Stopped" in model.index(1, 1).data())


async def test_the_view_follows_another_process(open_window, library, sessions):
    results = await results_of(open_window())
    with closing(Library(library.folder)) as other:
        add_session(other, "Late", "BAA")
    await until(lambda: ("Late", 1) in rows(results) and "of 7 shared turns" in results.sentence.text())


@pytest.mark.parametrize(
    ("name", "kept"),
    [
        ("Failures", [("Hard", 1), ("Hard", 2), ("Hard", 3)]),
        ("Disagreements", [("Hard", 2), ("Hard", 3)]),
        ("Cannot tell", [("Vague", 1)]),
    ],
)
async def test_a_filter_keeps_its_kind_of_turn(open_window, sessions, name, kept):
    results = await results_of(open_window())
    QAbstractItemModelTester(results.turns.model, QAbstractItemModelTester.FailureReportingMode.Fatal, results)
    button(results, name).click()
    assert rows(results) == kept
    assert button(results, name).text() == f"{name}  {len(kept)}"


@pytest.mark.parametrize(
    ("box", "value", "title", "turns"), [("tag", "easy", "Easy", 2), ("domain", "Physics", "Hard", 3)]
)
async def test_a_tag_or_a_domain_narrows_the_grid_and_the_sentence(open_window, sessions, box, value, title, turns):
    results = await results_of(open_window())
    QTest.keyClicks(getattr(results, box), value)
    await added_up(results)
    assert {title for title, _ in rows(results)} == {title}
    assert f"of {turns} shared turns" in results.sentence.text()


async def test_a_column_counts_errors_apart_from_fails(open_window, sessions):
    results = await results_of(open_window())
    assert results.turns.model.columns[1].tally == "✓ 4   ✗ 1   ! 1"


async def test_a_cell_leads_to_its_turn_even_on_another_branch(open_window, library):
    key = add_session(library, "Long", *["BBA"] * 12, tags=["kept"])
    path = library.path_ids(key)
    library.add_prompt(key, path[0], (Text("Another way"),), "auto")
    window = open_window()
    results = await results_of(window)
    click_cell(results, 3, 3)
    assert "three\n✗ Fail" in words(results.turns.replies)
    QTest.keyClick(results.turns.grid, Qt.Key.Key_Down)
    button(results, "Open the dialogue").click()
    assert not results.isVisible()
    assert window.pane.transcript.turns.ids == path
    assert abs((await until(lambda: window.pane.transcript.view(4))).y()) < 20


async def test_a_picture_gets_a_thumbnail_and_a_lost_one_does_no_harm(open_window, library, tmp_path):
    good = take_in(library.files, samples.image(tmp_path / "good.png"))
    Image.new("RGB", (9, 9), "teal").save(tmp_path / "lost.png")
    library.files.path((lost := take_in(library.files, tmp_path / "lost.png")).file).unlink()
    add_session(library, "Pictures", (lost, good))
    grid = (await results_of(open_window())).turns.grid
    await until(lambda: grid.thumbnail(good, grid.rect()))
    assert grid.thumbnail(lost, grid.rect()) is None


async def test_only_the_replies_in_sight_are_noted_as_seen(open_window, library):
    path = library.path(add_session(library, "Long", *["BB"] * 40))
    window = open_window()
    (await results_of(window)).repaint()
    button(window, "Back to the dialogue").click()
    assert len(user_marks.revealed(library, [reply.id for reply in path[0].replies])) == 2
    assert not user_marks.revealed(library, [reply.id for reply in path[-1].replies])


async def test_a_blind_session_is_left_out_until_the_comparison_is_ended(open_window, library):
    key = add_session(library, "Secret", "BA", setup=Setup(("scripted:one", "scripted:two"), blind=True))
    window = open_window(key)
    results = await results_of(window)
    assert rows(results) == []
    assert results.sentence.text() == "There are no replies to show."
    assert "blind comparison is ended: 1 session" in words(results)
    for blind, shown in ((False, [("Secret", 1)]), (True, [])):
        button(window, "Results").click()
        window.pane.model_bar.set_blind(blind)
        button(window, "Results").click()
        assert rows(results) == []
        await until(lambda shown=shown: rows(results) == shown)
    assert "one" not in results.sentence.text()


async def test_a_run_is_named_hidden_and_removed_from_its_column(open_window, library, sessions):
    window = open_window(sessions[0])
    results = await results_of(window)
    click_heading(results, 1)
    pick("Rename…")
    (field := dialog(Dialog).findChild(QLineEdit)).setText("two")
    dialog(Dialog).accept_button.click()
    assert "Another run is called" in words(dialog(Dialog))
    field.setText("<b>R&D</b>")
    dialog(Dialog).accept_button.click()
    await until(lambda: names(results) == ["<b>R&D</b>", "two", "three"])
    click_heading(results, 2)
    pick("Hide")
    await until(lambda: names(results) == ["<b>R&D</b>", "three"])
    click_heading(results, 2)
    pick("Remove…")
    (await until(lambda: window.findChild(QMessageBox))).button(QMessageBox.StandardButton.Yes).click()
    await until(lambda: names(results) == ["<b>R&D</b>"])
    button(results, "Runs").click()
    pick("two")
    await until(lambda: names(results) == ["<b>R&D</b>", "two"])
    assert len(run_marks.run_names(library)) == 2


async def test_the_grid_and_every_table_copy_whole(open_window, sessions):
    results = await results_of(open_window())
    copied = copy_all(results.turns.grid)
    assert copied[0] == ["Session", "Title", "Turn", *MODELS]
    assert copied[5] == [sessions[1], "Hard", "3", "Pass", "Error", "Pass"]
    tables = 0
    for place in range(1, results.tabs.count()):
        results.tabs.setCurrentIndex(place)
        await asyncio.sleep(0)
        for table in results.tabs.currentWidget().findChildren(QTableView):
            assert [len(row) for row in copy_all(table)] == [table.model().columnCount()] * (
                1 + table.model().rowCount()
            )
            tables += 1
    assert tables > 6


def test_every_table_of_a_report_has_a_page(library, sessions):
    starts = tuple(start for own, _ in PAGES.values() for start in own)
    tables = named_tables(build_report(library, sessions, "none"))
    assert [name for name in tables if not name.startswith(starts)] == ["grid"]


async def test_a_table_saves_as_latex_and_a_bad_place_is_told(open_window, library, sessions, tmp_path):
    run_marks.rename_run(library, Run("one").id, "R&D_1")
    window = open_window()
    results = await results_of(window)
    results.tabs.setCurrentIndex(1)
    await asyncio.sleep(0)
    button(results, "Save table").click()
    latex = save("Save as LaTeX…", tmp_path / "table.tex").read_text()
    assert "\\midrule\nR\\&D\\_1 & 83.3 & " in latex
    button(results, "Save table").click()
    save("Save as CSV…", tmp_path / "nowhere/table.csv")
    assert "could not be written" in dialog(QMessageBox).text()
    dialog(QMessageBox).close()


async def test_a_chart_saves_as_pdf_svg_and_png(open_window, library, sessions, tmp_path):
    run_marks.rename_run(library, Run("one").id, "<b>R&D")
    card = (await results_of(open_window())).turns.charts.cards[1]
    assert card.chart.plot.series[1].values["Physics"] == pytest.approx(1 / 3, abs=1e-3)
    for kind in ("PDF", "SVG", "PNG"):
        button(card, "Enlarge or save the chart").click()
        save(f"Save as {kind}…", tmp_path / f"chart.{kind}")
    with closing(pypdfium2.PdfDocument(tmp_path / "chart.PDF")) as document:
        assert "Physics" in document[0].get_textpage().get_text_range()
    assert "<b>R&D" in ElementTree.parse(tmp_path / "chart.SVG").getroot().itertext()
    with Image.open(tmp_path / "chart.PNG") as picture:
        assert (0x42, 0x52, 0xD6) in {colour for _, colour in picture.convert("RGB").getcolors(10**6)}


async def test_only_the_ticked_runs_are_exported(open_window, library, sessions, tmp_path):
    run_marks.set_hidden(library, Run("three").id, True)
    button(open_window(), "Export").click()
    exporter = dialog(ExportDialog)
    exporter.format.setCurrentIndex(exporter.format.findData("csv"))
    exporter.folder.line.setText(str(tmp_path / "out"))
    for place in (0, 1):
        exporter.runs.item(place).setCheckState(Qt.CheckState.Unchecked)
    exporter.accept()
    await until(lambda: "No run is ticked" in words(exporter))
    exporter.runs.item(2).setCheckState(Qt.CheckState.Checked)
    exporter.accept()
    await until(lambda: "Exported" in words(exporter))
    exporter.close()
    with (tmp_path / "out/scores.csv").open(encoding="utf-8-sig") as file:
        assert {row["model"] for row in csv.DictReader(file)} == {"three"}


async def test_a_part_of_a_table_copies_as_it_is_selected(open_window, sessions):
    results = await results_of(open_window())
    results.tabs.setCurrentIndex(1)
    (table := results.tabs.currentWidget().findChild(QTableView)).selectColumn(0)
    table.copy()
    assert sorted(QGuiApplication.clipboard().text().split("\n")) == sorted(MODELS)


async def test_the_methods_are_copied(open_window, sessions):
    button(await results_of(open_window()), "Copy methods").click()
    assert "3 runs on 6 turns of 3 dialogues" in QGuiApplication.clipboard().text()


@pytest.mark.parametrize("entry", ["What the Judge Cannot Tell…", "A Random Sample, to Check the Judge…"])
async def test_the_review_queues_open(open_window, sessions, entry):
    button(await results_of(open_window()), "Review").click()
    pick(entry)
    await until(lambda: "Turn" in words(dialog(Dialog)) or "turn" in words(dialog(Dialog)))
    assert dialog(Dialog).windowTitle().startswith("Review")
    dialog(Dialog).close()


async def test_a_run_that_gave_no_reply_has_its_column_beside_the_others(open_window, library):
    add_session(library, "Crash", ("B", "B", None))
    turns = (await results_of(open_window())).turns
    QTest.mouseClick(
        turns.grid.viewport(), Qt.MouseButton.LeftButton, pos=turns.grid.visualRect(turns.model.index(0, 1)).center()
    )
    await until(lambda: "Error" in words(turns.replies))
    await asyncio.sleep(0.05)
    columns = turns.replies._replies
    assert columns[-1].geometry().right() <= columns[-1].parentWidget().width()
