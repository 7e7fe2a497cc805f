"""Starts Qt and runs the window until it is closed."""

import asyncio
import contextlib
import os
import signal
import sys
import traceback
from types import TracebackType

import qasync
from PySide6.QtWidgets import QApplication

from anyplay.app.window import Window
from anyplay.config import Config, library_folder, read_config
from anyplay_sessions.errors import AnyplayError
from anyplay_sessions.store.library import Library
from anyplay_widgets.common.background import collect_garbage_here
from anyplay_widgets.common.controls import message_box


def make_application() -> QApplication:
    os.environ.setdefault("QT_XCB_GL_INTEGRATION", "none")  # nothing here draws with Qt's OpenGL
    guessing = sys.platform == "linux" and not os.environ.get("QT_QPA_PLATFORM")
    # Qt aborts when no platform starts. With offscreen last, it starts, and we can say what is wrong.
    platforms = "wayland;xcb;offscreen" if os.environ.get("WAYLAND_DISPLAY") else "xcb;offscreen"
    application = QApplication(["anyplay", "-platform", platforms] if guessing else ["anyplay"])
    if guessing and application.platformName() == "offscreen":
        raise AnyplayError(
            "The window cannot open: there is no display, or a system library of Qt is missing. Start it from a "
            "desktop with packaging/run.sh. The commands of `anyplay --help` need no display."
        )
    application.setApplicationName("Anyplay")
    application.setDesktopFileName("anyplay")
    application.setQuitOnLastWindowClosed(False)
    application.setStyle("Fusion")
    font = application.font()
    font.setPointSizeF(max(10.0, font.pointSizeF()))
    application.setFont(font)
    collect_garbage_here(application)
    return application


def launch(session_id: str | None) -> None:
    folder = library_folder()
    config = read_config(folder)
    with contextlib.closing(Library(folder)) as library:
        if session_id is not None:
            library.session(session_id)
        application = make_application()
        with asyncio.Runner(loop_factory=lambda: qasync.QEventLoop(application)) as runner:
            runner.run(_run(library, config, session_id))


async def _run(library: Library, config: Config, session_id: str | None) -> None:
    window = Window(library, config, session_id)

    def show_error(kind: type[BaseException], error: BaseException, trace: TracebackType | None) -> None:
        if isinstance(error, AnyplayError):
            message_box(window, "Anyplay", str(error)).open()
        else:
            traceback.print_exception(error)
            window.announce(f"Unexpected {kind.__name__}: {error}")

    sys.excepthook = show_error
    with contextlib.suppress(NotImplementedError):
        for number in (signal.SIGINT, signal.SIGTERM):
            asyncio.get_running_loop().add_signal_handler(number, window.closing.set)
    window.show()
    try:
        await window.closing.wait()
    finally:
        await window.shut_down()
