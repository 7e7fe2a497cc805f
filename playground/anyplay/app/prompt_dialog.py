"""The dialog in which a turn is edited or inserted."""

from collections.abc import Awaitable, Callable

from PySide6.QtWidgets import QWidget

from anyplay_sessions.dialogue import Draft
from anyplay_sessions.errors import AnyplayError
from anyplay_sessions.store.turns import LazyPath
from anyplay_widgets.common.background import spawn
from anyplay_widgets.common.controls import STRETCH, Dialog, Label, Problem, add_key, push_button, row, tool_button
from anyplay_widgets.common.view_context import ViewContext
from anyplay_widgets.editors.expectation_form import ExpectationForm
from anyplay_widgets.editors.prompt_edit import PromptEdit, attach_where_typing

Store = Callable[[QWidget, Draft], Awaitable[bool]]  # False if the user has thought better of it


class PromptDialog(Dialog):
    """A prompt with its expectation. Save needs no model. Given `play`, Enter also plays the turn."""

    def __init__(
        self,
        near: QWidget,
        context: ViewContext,
        title: str,
        draft: Draft,
        earlier: LazyPath,
        save: Store,
        play: Store | None = None,
    ) -> None:
        super().__init__(near, title, "Save and Play" if play else "Save")
        self._old, self._usual, self._storing = draft, play or save, False
        self.edit, self.form, self.problem = (
            PromptEdit(context, enter_submits=True),
            ExpectationForm(context),
            Problem(),
        )
        self.edit.setAccessibleName("Prompt")
        self.edit.setPlaceholderText("Write a prompt. Drop or paste files between the words.")
        self.edit.set_parts(draft.parts)
        self._as_shown = self.edit.parts()  # the editor does not give back just what it was given
        if play:
            only_save = push_button("Save", lambda: self._start(save))
            only_save.setToolTip("Ctrl+Enter")
            self.buttons.addButton(only_save, self.buttons.ButtonRole.ActionRole)
        hint = Label("Later turns go on unplayed. Replies to the old version stay on a branch.", "muted", wrap=True)
        heading = row(tool_button("attach", "Attach files", self.edit.choose_files))
        heading.insertWidget(0, hint, 1)
        self.fill(heading, self.edit, self.form, row(self.form.proposal, STRETCH), self.problem)
        self.form.show_prompt(self.edit.parts())
        self.form.show_earlier(earlier)
        self.form.show_expectation(draft.expectation)
        self.form.add_keys(self)
        add_key(self, "Ctrl+Return; Ctrl+Enter", lambda: self._start(save))
        add_key(self, "Ctrl+O", lambda: attach_where_typing(self.edit))
        add_key(self, "Ctrl+T", self.form.go_to)
        self.edit.textChanged.connect(lambda: self.form.show_prompt(self.edit.parts()))
        for part in (self.edit, self.form):
            part.submitted.connect(self.accept)
            part.refused.connect(self.problem.say)
        self.resize(780, 500)
        self.edit.setFocus()

    def accept(self) -> None:
        self._start(self._usual)

    def _start(self, store: Store) -> None:
        if not (self.edit.attaching or self._storing):
            self._storing = True
            spawn(self, self._store(store))

    async def _store(self, store: Store) -> None:
        try:
            self.form.check()
            parts = self._old.parts if self.edit.parts() == self._as_shown else self.edit.parts()
            if await store(self, Draft(parts, self.form.expectation(), self._old.mode)):
                super().accept()
        except AnyplayError as error:
            self.problem.say(str(error))
        self._storing = False
