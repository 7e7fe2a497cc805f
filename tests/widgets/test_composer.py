import pytest
from PySide6.QtCore import QMimeData, QPointF, Qt, QUrl
from PySide6.QtGui import QDragEnterEvent, QDropEvent, QGuiApplication, QImage, QInputMethodEvent
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QMenu

from anyplay_sessions.dialogue import Draft, Expectation
from anyplay_sessions.media.intake import take_in
from anyplay_sessions.parts import Modality, Text
from anyplay_widgets.common.part_actions import PARTS_TYPE
from anyplay_widgets.editors.composer import Composer
from support import samples
from support.driving import until
from support.qt import button, dialog, words


@pytest.fixture
def composer(host):
    composer = host.add(Composer(host.context))
    composer.sent = []
    composer.send_requested.connect(lambda: composer.sent.append(composer.draft().parts))
    return composer


async def settled(composer):
    await until(lambda: not composer.edit.attaching)
    return [part.text if isinstance(part, Text) else f"[{part.name}]" for part in composer.edit.parts()]


async def test_picked_pasted_and_dropped_files_sit_between_the_words(composer, tmp_path):
    edit = composer.edit
    edit.insertPlainText("🙂 See ")
    edit.attach([samples.image(tmp_path / "a.png"), samples.audio(tmp_path / "b.wav")])
    QTest.keyClicks(edit, " then ")
    QTest.keyClick(edit, Qt.Key.Key_Return)
    assert composer.sent == []
    await settled(composer)

    QGuiApplication.clipboard().setImage(QImage(str(tmp_path / "a.png")))
    edit.paste()
    await settled(composer)
    QTest.keyClicks(edit, " and ")

    data = QMimeData()
    data.setUrls([QUrl.fromLocalFile(samples.pdf(tmp_path / "c.pdf"))])
    how = (Qt.DropAction.CopyAction, data, Qt.MouseButton.LeftButton, Qt.KeyboardModifier.NoModifier)
    end = QPointF(edit.viewport().rect().bottomRight())
    QApplication.sendEvent(edit.viewport(), QDragEnterEvent(end, *how))
    QApplication.sendEvent(edit.viewport(), QDropEvent(end, *how))
    assert await settled(composer) == ["🙂 See ", "[a.png]", "[b.wav]", " then ", "[pasted.png]", " and ", "[c.pdf]"]


async def test_a_draft_survives_cut_paste_and_undo(composer, host, tmp_path):
    image = take_in(host.context.files, samples.image(tmp_path / "a.png"))
    parts = (Text("𝒜\u00a0one\n\n  two "), image, image, Text("\tend \ufffc"))
    composer.set_draft(Draft(parts))
    assert composer.draft().parts == parts
    composer.edit.selectAll()
    composer.edit.cut()
    assert composer.draft().parts == ()
    composer.edit.undo()
    assert composer.draft().parts == parts
    composer.edit.selectAll()
    composer.edit.paste()
    assert composer.draft().parts == parts


async def test_a_refused_file_is_named_and_the_draft_stays(composer, tmp_path):
    composer.edit.insertPlainText("Keep me ")
    (tmp_path / "<b>empty.png").touch()
    composer.edit.attach([tmp_path / "<b>empty.png", samples.image(tmp_path / "good.png")])
    assert await settled(composer) == ["Keep me ", "[good.png]"]
    assert "<b>empty.png is empty" in words(composer)


async def test_the_clipboard_cannot_name_a_file_outside_the_library(composer):
    data = QMimeData()
    data.setData(
        PARTS_TYPE, b'[{"type": "media", "modality": "document", "file": "../sessions.db", "name": "a", "size": 1}]'
    )
    composer.edit.insertFromMimeData(data)
    assert composer.edit.parts() == ()


async def test_enter_sends_unless_it_confirms_an_input_method_or_has_shift(composer):
    edit = composer.edit
    edit.insertPlainText("a")
    QTest.keyClick(edit, Qt.Key.Key_Return, Qt.KeyboardModifier.ShiftModifier)
    QApplication.sendEvent(edit, QInputMethodEvent("nihao", []))
    QTest.keyClick(edit, Qt.Key.Key_Return)
    assert composer.sent == []
    commit = QInputMethodEvent()
    commit.setCommitString("你好")
    QApplication.sendEvent(edit, commit)
    QTest.keyClick(edit, Qt.Key.Key_Return)
    assert composer.sent == [(Text("a\n你好"),)]


async def test_a_sound_is_marked_as_speech(composer, tmp_path):
    composer.edit.attach([samples.audio(tmp_path / "a.wav")])
    await settled(composer)
    button(composer, "Mark as speech or music").click()
    menu = dialog(QMenu)
    menu.findChild(QMenu).actions()[0].trigger()
    menu.close()
    assert [part.kind for part in composer.edit.parts()] == ["speech"]


async def test_the_expectation_is_checked_and_keeps_its_fields(composer):
    composer.edit.insertPlainText("Draw")
    composer.edit_expectation()
    form = composer.form
    QTest.keyClicks(form.wanted, "2")
    form.reference.insertPlainText("Two cats")
    form.points.setPlainText("Is a cat\n\n Is red ")
    form.answer.setText("maybe")
    composer.send_button.click()
    assert "letters A to G" in words(composer)
    assert not composer.sent
    form.answer.setText("a, c")
    assert composer.draft().expectation == Expectation(
        {Modality.IMAGE: 2}, (Text("Two cats"),), "A, C", points=("Is a cat", "Is red")
    )
