"""A real X server, a real application, and fixtures for widgets."""

import asyncio
import os
import shutil
import subprocess
import sys
import threading

import pytest
from PySide6.QtCore import QEvent, Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QAbstractButton, QApplication, QLabel, QWidget

from anyplay.app.launch import make_application
from anyplay.app.window import Window
from anyplay.config import Config
from anyplay_sessions.media.intake import take_in
from anyplay_widgets.common import background, theme
from anyplay_widgets.common.controls import STRETCH, column
from anyplay_widgets.common.view_context import ViewContext
from anyplay_widgets.transcript.parts_view import PartsView
from support.driving import until, wait_until


def start_xvfb(ending):
    assert shutil.which("Xvfb"), "The tests need Xvfb. packaging/test.sh installs it."
    command = ["Xvfb", "-displayfd", "1", "-screen", "0", "1400x900x24", "-nolisten", "tcp", ending]
    server = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True)
    with server.stdout:
        return server, f":{server.stdout.readline().strip()}"


@pytest.fixture(scope="session")
def application():
    # The server ends by itself with its last client, which is this process.
    server, os.environ["DISPLAY"] = start_xvfb("-terminate")
    os.environ.pop("WAYLAND_DISPLAY", None)
    os.environ.pop("QT_QPA_PLATFORM", None)
    application = make_application()
    application.server = server
    theme.apply(application, theme.LIGHT)
    return application


@pytest.fixture
def clean_qt(application, runner, monkeypatch):
    """Fails a test that raises in a slot or a task, or leaves a window or a player behind."""
    errors = []
    monkeypatch.setattr(sys, "excepthook", lambda kind, error, trace: errors.append(error))
    runner.get_loop().set_exception_handler(lambda loop, context: errors.append(context))
    yield
    application.sendPostedEvents(None, QEvent.Type.DeferredDelete)
    assert not errors
    assert not [widget for widget in application.topLevelWidgets() if widget.isVisible()]
    wait_until(lambda: not [thread for thread in threading.enumerate() if thread.name.startswith(("sound", "video"))])


@pytest.fixture
def host(clean_qt, library, runner):
    """A shown window with a `context`, and `add` to put a widget into it."""
    host = QWidget()
    host.context = ViewContext(library.files, library.scratch, host)
    host.setLayout(column(STRETCH))
    host.add = lambda widget: host.layout().insertWidget(host.layout().count() - 1, widget) or widget.show() or widget
    host.resize(800, 800)
    host.show()
    host.activateWindow()
    yield host
    host.hide()
    runner.run(background.cancel_all())
    runner.run(host.context.close())
    host.deleteLater()


@pytest.fixture
def open_window(clean_qt, library, runner):
    windows = []

    def open_window(session_id=None, model="scripted:all"):
        windows.append(window := Window(library, Config(model, judge="none"), session_id))
        window.show()
        window.activateWindow()
        return window

    yield open_window
    for window in windows:
        runner.run(window.shut_down())
        window.deleteLater()


async def write(window, text, *files):
    edit = window.pane.composer.edit
    edit.insertPlainText(text)
    edit.attach(files)
    await until(lambda: not edit.attaching)
    await asyncio.sleep(0)


async def send(window, text, *files, wait=True):
    await write(window, text, *files)
    QTest.keyClick(window.pane.composer.edit, Qt.Key.Key_Return)
    if wait:
        await window.engine.wait()


def button(parent, name):
    found = [each for each in parent.findChildren(QAbstractButton) if name in (each.accessibleName(), each.text())]
    return next(each for each in found if each.isVisibleTo(parent))


def words(parent):
    """What the labels in sight say."""
    return "\n".join(label.text() for label in parent.findChildren(QLabel) if label.isVisibleTo(parent))


def dialog(kind):
    return next(each for each in QApplication.topLevelWidgets() if isinstance(each, kind) and each.isVisible())


def to_pillow(image):
    from PIL import ImageQt

    return ImageQt.fromqimage(image).convert("RGB")


def card_for(host, path):
    return host.add(PartsView(host.context, (take_in(host.context.files, path),))).views[0]
