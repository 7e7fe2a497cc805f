"""The window's menus and shortcuts."""

from collections.abc import Callable, Sequence
from functools import partial
from importlib.metadata import version
from typing import Literal

from PySide6.QtCore import QUrl
from PySide6.QtGui import QAction, QActionGroup, QDesktopServices, QKeySequence
from PySide6.QtWidgets import QApplication, QMainWindow, QMenu, QToolButton

from anyplay.app.appearance import THEMES, Appearance
from anyplay.app.dialogue_pane import DialoguePane
from anyplay.app.library_actions import LibraryActions
from anyplay_widgets.common.controls import message_box
from anyplay_widgets.editors.prompt_edit import attach_where_typing

_KEYBOARD_HELP = """Enter sends, and Shift+Enter starts a new line.
Ctrl+Enter adds a turn without playing it. F4 accepts the proposed outputs.
In an expectation, Alt and the underlined letter go to a field, the arrow keys move, and Space ticks.
Ctrl+Up goes to a turn. There, E edits, I inserts, Alt+Up and Alt+Down move, Delete deletes, and Ctrl+Z undoes.
Tab reaches every control, also inside the transcript.
In the transcript, the arrow keys, Page Up, Page Down, Home and End scroll.
In Results, the arrow keys move in the grid. Enter shows the replies, and once more opens the dialogue.
On a waveform or a video's bar, the arrow keys seek.
On a mesh, the arrow keys turn it, and + and - zoom.
The Menu key on any part offers Save, Copy and Use in Prompt.
The other shortcuts stand in the menus."""


def _add(menu: QMenu, text: str, action: Callable[[], object], shortcut: str = "") -> QAction:
    entry = menu.addAction(text)
    entry.setShortcut(QKeySequence(shortcut))
    entry.triggered.connect(lambda: action())
    return entry


def _call_on_focused(method: str) -> None:
    if action := getattr(QApplication.focusWidget(), method, None):
        action()


def add_menus(
    window: QMainWindow,
    pane: DialoguePane,
    actions: LibraryActions,
    theme: Appearance,
    panels: Sequence[QToolButton],
    review: Callable[[Literal["unsure", "random"]], None],
) -> None:
    def in_dialogue(action: Callable[[], object]) -> Callable[[], None]:
        def act() -> None:
            actions.show_dialogue()
            action()

        return act

    bar, folder = window.menuBar(), pane.engine.library.folder
    sessions_button, settings_button, scores_button = panels
    file = bar.addMenu("&File")
    _add(file, "&New Session", lambda: actions.open_session(None), "Ctrl+N")
    actions.sessions.list.addAction(_add(file, "&Rename Session…", actions.rename, "F2"))
    actions.sessions.list.addAction(_add(file, "&Duplicate Session", actions.duplicate, "Ctrl+Shift+N"))
    actions.sessions.list.addAction(_add(file, "&Candidate…", pane.edit_candidate, "Ctrl+D"))
    actions.sessions.list.addAction(_add(file, "Move to the &Bin, or Restore", actions.bin_or_restore))
    file.addSeparator()
    _add(file, "&Import…", actions.import_files, "Ctrl+I")
    actions.sessions.list.addAction(_add(file, "&Export…", actions.export, "Ctrl+E"))
    _add(file, "Open &Library Folder", lambda: QDesktopServices.openUrl(QUrl.fromLocalFile(folder)))
    file.addSeparator()
    _add(file, "&Quit", window.close, "Ctrl+Q")

    edit = bar.addMenu("&Edit")
    for text, method, shortcut in (
        ("&Undo", "undo", "Ctrl+Z"),
        ("&Redo", "redo", "Ctrl+Shift+Z"),
        ("Cu&t", "cut", "Ctrl+X"),
        ("&Copy", "copy", "Ctrl+C"),
        ("&Paste", "paste", "Ctrl+V"),
        ("Select &All", "selectAll", "Ctrl+A"),
    ):
        _add(edit, text, partial(_call_on_focused, method), shortcut)
    edit.addSeparator()
    _add(edit, "&Find Session", actions.find_session, "Ctrl+F")

    prompt = bar.addMenu("&Prompt")
    _add(prompt, "&Write", in_dialogue(pane.composer.setFocus), "Ctrl+L")
    _add(prompt, "&Attach Files…", in_dialogue(lambda: attach_where_typing(pane.composer.edit)), "Ctrl+O")
    _add(prompt, "&Record…", in_dialogue(pane.composer.record), "Ctrl+R")
    _add(prompt, "&Expectation", in_dialogue(pane.edit_expectation), "Ctrl+T")
    _add(prompt, "A&dd Without Playing\tCtrl+Enter", in_dialogue(pane.composer.add))
    _add(prompt, "&Play Unplayed Turns", in_dialogue(pane.play_unplayed), "Ctrl+P")
    _add(prompt, "&Stop", pane.stop, "Esc")
    prompt.addSeparator()
    _add(prompt, "Pre&vious Turn", in_dialogue(lambda: pane.step(-1)), "Ctrl+Up")
    _add(prompt, "&Next Turn", in_dialogue(lambda: pane.step(1)), "Ctrl+Down")
    prompt.addSeparator()
    _add(prompt, "Choose &Model", in_dialogue(pane.model_bar.picker.box.showPopup), "Ctrl+M")
    _add(prompt, "&Compare Models", in_dialogue(pane.model_bar.picker.show_compare_menu), "Ctrl+Shift+M")
    _add(prompt, "UniMA's R&oles…", pane.model_bar.edit_roles)
    _add(prompt, "&Unload Idle Models", pane.unload_models)

    library = bar.addMenu("&Library")
    _add(library, "Resu&lts", actions.results_button.toggle, "Ctrl+Shift+L")
    _add(library, "C&andidates…", actions.candidates, "Ctrl+Shift+D")
    _add(library, "&Replay…", actions.replay, "Ctrl+Shift+R")
    _add(library, "&Probes…", actions.probes, "Ctrl+Shift+P")
    _add(library, "&Generate Dialogues…", actions.generate, "Ctrl+Shift+G")
    _add(library, "&Hunt for Failures…", actions.hunt, "Ctrl+Shift+H")
    library.addSeparator()
    _add(library, "Review What the &Judge Cannot Tell…", lambda: review("unsure"), "Ctrl+Shift+J")
    _add(library, "Review a Random &Sample…", lambda: review("random"), "Ctrl+Shift+S")
    library.addSeparator()
    _add(library, "Show the &Bin", actions.show_bin)
    _add(library, "&Empty the Bin…", actions.empty_bin)
    _add(library, "&Check Library…", actions.check)

    view = bar.addMenu("&View")
    _add(view, "Sessio&ns", sessions_button.toggle, "Ctrl+B")
    _add(view, "System &Prompt and Sampling", in_dialogue(settings_button.toggle), "Ctrl+,")
    _add(view, "S&cores and Judge", in_dialogue(scores_button.toggle), "Ctrl+J")
    view.addSeparator()
    group = QActionGroup(view)
    for choice, text in THEMES.items():
        entry = group.addAction(_add(view, text, partial(theme.choose, choice)))
        entry.setCheckable(True)
        entry.setChecked(choice == theme.choice)

    about = f"Anyplay {version('anyplay')}\nA playground for any-to-any interleaved chat.\n\nLibrary: {folder}"
    help_menu = bar.addMenu("&Help")
    _add(help_menu, "&Keyboard", lambda: message_box(window, "Keyboard", _KEYBOARD_HELP).open(), "F1")
    _add(help_menu, "&About Anyplay", lambda: message_box(window, "About Anyplay", about).open())
