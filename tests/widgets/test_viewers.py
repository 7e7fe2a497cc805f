from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from PySide6.QtCore import QPoint, Qt
from PySide6.QtGui import QGuiApplication
from PySide6.QtTest import QAbstractItemModelTester, QTest
from PySide6.QtWidgets import QFileDialog, QMenu, QTableView

from anyplay_sessions.media.intake import take_in
from anyplay_sessions.parts import Damaged, Modality, Text
from anyplay_widgets.common.part_actions import drag_data
from anyplay_widgets.transcript.parts_view import PartsView
from anyplay_widgets.viewers.zoom import ZoomDialog
from support import samples
from support.driving import until
from support.qt import button, card_for, dialog, to_pillow, words


async def next_picture(card, action=lambda: None):
    before = card.picture.image.copy()
    action()
    await until(lambda: card.picture.image != before)
    return to_pillow(card.picture.image)


async def test_a_photo_is_upright_and_has_a_pixel_for_each_of_the_screen(host, tmp_path):
    exif = Image.Exif()
    exif[0x112] = 6
    samples.quadrants(1200, 800).rotate(90, expand=True).save(photo := tmp_path / "photo.jpg", exif=exif)
    card = card_for(host, photo)
    card.picture.devicePixelRatio = lambda: 2.0
    picture = await next_picture(card)
    assert samples.is_upright(picture)
    assert picture.size == (2 * card.picture.sizeHint().width(), 2 * card.picture.sizeHint().height())


async def test_the_zoom_view_wipes_between_an_earlier_image_and_this_one(host, tmp_path):
    earlier = take_in(host.context.files, samples.disc(tmp_path / "before.png", (255, 0, 0)))
    host.context.images_before = lambda image: [("Turn 1", earlier)]
    button(card_for(host, samples.disc(tmp_path / "after.png", (0, 0, 255))), "Zoom and compare").click()
    zoom = dialog(ZoomDialog)
    zoom.choice.setCurrentIndex(1)
    await until(lambda: not zoom.canvas.before.isNull())

    def centre(percent):
        zoom.slider.setValue(percent)
        picture = to_pillow(zoom.canvas.grab().toImage())
        return picture.getpixel((picture.width // 2, picture.height // 2))

    assert (centre(80), centre(20)) == ((255, 0, 0), (0, 0, 255))
    button(zoom, "Actual size").click()
    button(zoom, "Zoom in").click()
    assert zoom.canvas.transform().m11() == 1.25
    zoom.close()


async def test_a_pdf_is_paged_through(host, tmp_path):
    card = card_for(host, samples.pdf(tmp_path / "a.pdf"))
    first = await next_picture(card)
    await next_picture(card, button(card, "Next page").click)
    assert "Page 2 of 3" in words(card)
    assert await next_picture(card, button(card, "Previous page").click) == first


@pytest.mark.parametrize("make", [samples.word, samples.workbook])
async def test_tables_are_shown_as_tables(host, tmp_path, make):
    card = card_for(host, make(tmp_path / "file"))
    model = (await until(lambda: card.findChild(QTableView))).model()
    QAbstractItemModelTester(model, QAbstractItemModelTester.FailureReportingMode.Fatal)
    assert [[model.index(row, column).data() for column in range(3)] for row in range(3)] == samples.TABLE


@pytest.mark.slow
async def test_a_mesh_turns_zooms_and_resets(host, tmp_path):
    def covered(picture):
        return (np.array(picture) != picture.getpixel((0, 0))).any(axis=2).sum()

    def drag():
        QTest.mousePress(card.picture, Qt.MouseButton.LeftButton, pos=QPoint(50, 50))
        QTest.mouseMove(card.picture, QPoint(190, 80))
        QTest.mouseRelease(card.picture, Qt.MouseButton.LeftButton, pos=QPoint(190, 80))

    card = card_for(host, samples.mesh(tmp_path / "box.glb"))
    first = await next_picture(card)
    turned = await next_picture(card, drag)
    assert np.abs(np.array(turned, int) - np.array(first)).mean() > 2
    await next_picture(card, lambda: QTest.keyClick(card.picture, Qt.Key.Key_Left))
    assert await next_picture(card, button(card, "Reset the view").click) == first
    closer = await next_picture(card, button(card, "Zoom in").click)
    assert covered(closer) > 1.2 * covered(first)
    assert 0 < covered(await next_picture(card, button(card, "Wireframe").click)) < covered(closer) / 2
    assert card_for(host, tmp_path / "box.glb").view == card.view


async def test_without_opengl_a_mesh_is_a_helpful_card(host, tmp_path, monkeypatch):
    for name in ("__GLX_VENDOR_LIBRARY_NAME", "__EGL_VENDOR_LIBRARY_FILENAMES", "LIBGL_DRIVERS_PATH"):
        monkeypatch.setenv(name, "none")
    monkeypatch.setenv("VTK_DEFAULT_OPENGL_WINDOW", "vtkEGLRenderWindow")
    card = card_for(host, samples.mesh(tmp_path / "box.glb"))
    await until(lambda: card.problem.isVisible() or not card.picture.image.isNull())
    assert "3D needs OpenGL" in words(card)


@pytest.mark.parametrize("fate", ["deleted", "overwritten"])
async def test_a_file_lost_behind_our_back_is_a_card(host, tmp_path, fate):
    files = [*samples.one_of_each(tmp_path).values(), samples.workbook(tmp_path / "a.xlsx")]
    parts = [part for path in files if hasattr(part := take_in(host.context.files, path), "modality")]
    for part in parts:
        path = host.context.files.path(part.file)
        path.unlink() if fate == "deleted" else path.write_bytes(b"\1" * 300)
    view = host.add(PartsView(host.context, (*parts, Damaged(Modality.AUDIO, "It is cut off."), Text("The rest"))))
    await until(lambda: all(card.problem.isVisible() for card in view.views[:-1]))
    assert view.views[-1].chunks[0].toPlainText() == "The rest"


@pytest.mark.parametrize("modality", ["image", "audio", "video", "document", "code", "3d"])
async def test_every_part_can_be_saved_copied_dragged_and_reused(host, tmp_path, modality):
    def choose(text):
        button(card, "Save, copy or reuse").click()
        menu = dialog(QMenu)
        next(action for action in menu.actions() if action.text().replace("&", "") == text).trigger()
        menu.close()

    original, reused = samples.one_of_each(tmp_path)[modality], []
    card = card_for(host, original)
    host.context.reuse_requested.connect(reused.append)
    choose("Use in Prompt")
    assert reused == [card.part]

    dragged = Path(drag_data(host.context, card.part).urls()[0].toLocalFile())
    assert (dragged.name, dragged.read_bytes()) == (original.name, original.read_bytes())

    QGuiApplication.clipboard().setText("before")
    choose("Copy")
    await until(lambda: QGuiApplication.clipboard().text() != "before")
    copied = QGuiApplication.clipboard().mimeData()
    assert (copied.hasImage(), copied.hasUrls()) == (modality == "image", modality != "code")

    choose("Save As…")
    chooser = dialog(QFileDialog)
    chooser.fileSelected.emit(str(saved := tmp_path / "saved"))
    chooser.close()
    await until(lambda: saved.exists() and saved.read_bytes() == original.read_bytes())
