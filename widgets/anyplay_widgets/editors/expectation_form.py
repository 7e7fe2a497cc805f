"""The fields of an expectation, which stand under its prompt."""

from collections.abc import Callable, Hashable
from functools import partial
from typing import Any

from msgspec.structs import replace
from PySide6.QtCore import QSignalBlocker, Qt, Signal
from PySide6.QtGui import QKeyEvent
from PySide6.QtWidgets import QGridLayout, QLineEdit, QPlainTextEdit, QWidget

from anyplay_sessions.dialogue import DYNAMIC, Expectation, ImageLink, Origin, checked_answer, checked_grid
from anyplay_sessions.errors import BadInput
from anyplay_sessions.links import Linkable, inputs_of, linkable, own_links_followed, turns_referred_to
from anyplay_sessions.parts import Modality, Parts, Text, described_outputs, images_in, output_counts
from anyplay_sessions.proposals import proposed_outputs
from anyplay_sessions.splitting import tidy_prompt
from anyplay_sessions.store.turns import LazyPath
from anyplay_sessions.wording import encodable
from anyplay_widgets.common.controls import Label, add_key, column, frame, link_button, row, tool_button
from anyplay_widgets.common.view_context import ViewContext
from anyplay_widgets.editors.expectation_rows import (
    FieldName,
    ImageRow,
    OptionRow,
    WantedRow,
    letters_of,
    written_answer,
)
from anyplay_widgets.editors.prompt_edit import PromptEdit

_TURNS_OFFERED = 30  # the last ones, besides those that are linked already
_WORDS_READ = 4000  # characters at a prompt's end, as it is read at each key
_MOST_LINES = 5
_STEPS = {-1: ("minus", "Want one fewer"), 1: ("add", "Want one more")}
# With Alt, the letter after & goes to the field.
_NAMES = {
    "answer": "&Answer",
    "deciding": "&Decided by",
    "wanted": "&Outputs",
    "points": "Poin&ts",
    "links": "&Images",
    "reference": "&Reference",
    "grid": "&Grid",
}


class ExpectationForm(QWidget):
    """Edits an expectation. Folded, it shows only the prompt's options, if that has any."""

    changed = Signal()
    submitted = Signal()  # Enter, in a field that has no lines
    refused = Signal(str)
    unfolded = Signal()

    def __init__(self, context: ViewContext, *, folded: bool = False) -> None:
        super().__init__()
        self.folded = folded
        self._context, self._earlier = context, LazyPath()
        self._old = self._now = Expectation()
        self._parts: Parts = ()
        self._reference_as_shown: Parts = ()
        self._offers: list[Linkable] | None = None  # read on first use
        self._proposed: dict[Modality, int] | None = None
        self.proposal = link_button("", self.accept_proposal)  # for the owner to place
        self.proposal.setToolTip("Proposed from the prompt's words. It counts only once you accept it.")
        self.proposal.setMinimumWidth(30)  # it must not widen the window
        self.answer = QLineEdit(placeholderText="B, or A,C")
        self.answer.setAccessibleName("Multiple-choice answer")
        self.answer.setFixedWidth(self.fontMetrics().horizontalAdvance(f"A+{DYNAMIC}") + 20)
        self.options = OptionRow()
        self.deciding = ImageRow("Drawings that decide the answer", context)
        self.deciding.setToolTip("A dynamic answer: the judge reads it from what each model really drew.")
        self.wanted = WantedRow()
        fewer, more = (tool_button(*names, partial(self.wanted.step, by)) for by, names in _STEPS.items())
        self.points = QPlainTextEdit(tabChangesFocus=True)
        self.points.setAccessibleName("Evaluation points")
        self.points.setPlaceholderText("What must be true of the image, one on each line")
        self.links = ImageRow("Linked images", context)
        self.links.setToolTip("The judge sees these beside the points.")
        self.reference = PromptEdit(context, enter_submits=False)
        self.reference.setAccessibleName("Reference answer")
        self.reference.setPlaceholderText("A good reply")
        attach = tool_button("attach", "Attach to the reference", self.reference.choose_files)
        self.grid = QLineEdit(placeholderText="gr0/000/100")
        self.grid.setAccessibleName("3 × 3 grid")
        self.grid.setFixedWidth(self.answer.maximumWidth())
        self._origins = Label(tone="muted", scale=0.9, wrap=True)
        for button in (fewer, more):
            button.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        lines = {
            "answer": row(self.answer, self.options),
            "deciding": row(self.deciding),
            "wanted": row(self.wanted, fewer, more, spacing=0),
            "points": row(self.points),
            "links": row(self.links),
            "reference": row(self.reference, attach, FieldName(_NAMES["grid"]), self.grid),
        }
        lines["answer"].addStretch(0)
        lines["answer"].setStretch(1, 1)
        self._lines = {name: (FieldName(_NAMES[name]), frame("", line)) for name, line in lines.items()}
        grid = QGridLayout()
        grid.setHorizontalSpacing(10)
        grid.setVerticalSpacing(4)
        grid.setColumnStretch(1, 1)
        for place, (caption, line) in enumerate(self._lines.values()):
            grid.addWidget(caption, place, 0)
            grid.addWidget(line, place, 1)
        self.setLayout(column(grid, self._origins, spacing=4))
        self._connect()
        self.show_expectation(Expectation())

    def _connect(self) -> None:
        self.answer.textChanged.connect(lambda text: self._typed("answer", checked_answer, text))
        self.grid.textChanged.connect(lambda text: self._typed("grid", checked_grid, text))
        self.options.toggled.connect(self._tick_option)
        self.deciding.toggled.connect(self._tick_deciding)
        self.links.toggled.connect(self._tick_link)
        self.wanted.edited.connect(lambda wanted: self._edit(wanted=wanted))
        self.points.textChanged.connect(self._read_points)
        self.reference.textChanged.connect(self._read_reference)
        self.reference.attaching_changed.connect(self.changed)
        self.reference.refused.connect(self.refused)
        self.reference.document().documentLayout().documentSizeChanged.connect(self._fit_texts)
        self.points.document().documentLayout().documentSizeChanged.connect(self._fit_texts)

    def add_keys(self, owner: QWidget) -> None:
        """They work wherever the keyboard is within `owner`."""
        add_key(owner, "F4", self.accept_proposal)
        for name, text in _NAMES.items():
            add_key(owner, f"Alt+{text.partition('&')[2][0]}", partial(self.go_to, name))

    def expectation(self) -> Expectation:
        """A field that holds a mistake has its last good value. `check` tells of it."""
        return replace(self._now, reference_from=None, points_from=None).succeeding(self._old)

    def check(self) -> None:
        checked_answer(encodable(self.answer.text()))
        checked_grid(encodable(self.grid.text()))
        if self.reference.attaching:
            raise BadInput("A file of the reference is still being checked. Try again in a moment.")
        images = len(images_in(self._parts))
        lacks_own = any(not link.prompt_id and link.position >= images for link in self._now.links)
        if lacks_own or not turns_referred_to(self._now) <= self._earlier.places.keys():
            self.set_folded(False)
            raise BadInput("The expectation refers to an image that is gone from the dialogue. Untick it.")

    def show_expectation(self, expectation: Expectation) -> None:
        self._old = self._now = expectation
        with QSignalBlocker(self.answer), QSignalBlocker(self.grid):
            self.answer.setText(expectation.answer)
            self.grid.setText(expectation.grid)
        with QSignalBlocker(self.points), QSignalBlocker(self.reference):
            self.points.setPlainText("\n".join(expectation.points))
            self.reference.set_parts(expectation.reference)
        self._reference_as_shown, self._offers = self.reference.parts(), None
        self._fit_texts()
        self._edit()

    def show_prompt(self, parts: Parts) -> None:
        """A link to one of the prompt's own images follows it, and goes when it is deleted."""
        self._now = replace(self._now, links=own_links_followed(self._now.links, self._parts, parts))
        self._parts = parts
        self._draw()

    def show_earlier(self, earlier: LazyPath) -> None:
        """The turns ahead of this one."""
        self._earlier, self._offers = earlier, None
        self._draw()

    def add_points(self, points: tuple[str, ...], origin: Origin) -> None:
        self._old = replace(self._old, points=points, points_from=origin)
        self.points.appendPlainText("\n".join(points))

    def set_folded(self, folded: bool) -> None:
        self.folded = folded
        self._draw()
        if not folded:
            self.unfolded.emit()

    def go_to(self, name: str = "") -> None:
        """Puts the keyboard in that field, or in the one that the prompt most likely needs."""
        self.set_folded(False)
        if not name:
            draws = Modality.IMAGE in (self._now.wanted_counts() or self._proposed or {})
            name = "points" if draws else "answer"
        field: QWidget = getattr(self, name)
        (field if field.isVisibleTo(self) else self.answer).setFocus(Qt.FocusReason.ShortcutFocusReason)
        self.points.moveCursor(self.points.textCursor().MoveOperation.End)

    def accept_proposal(self) -> None:
        if self._proposed is not None:
            self._edit(wanted=self._proposed)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter):
            self.submitted.emit()
        else:
            super().keyPressEvent(event)

    def _edit(self, **fields: Any) -> None:
        self._now = replace(self._now, **fields)
        self._draw()
        self.changed.emit()

    def _typed(self, name: str, checked: Callable[[str], str], text: str) -> None:
        try:
            value = checked(encodable(text))
        except BadInput:
            return
        self._edit(**{name: value}, **({"dynamic_from": ()} if name == "answer" and DYNAMIC not in value else {}))

    def _tick_option(self, letter: str, ticked: bool) -> None:
        letters = letters_of(answer := self._now.answer)
        self.answer.setText(
            written_answer(letters | {letter} if ticked else letters - {letter}, dynamic=DYNAMIC in answer)
        )

    def _tick_deciding(self, prompt_id: str, ticked: bool) -> None:
        others = [key for key in self._now.dynamic_from if key != prompt_id]
        deciding = sorted([*others, prompt_id] if ticked else others, key=lambda key: self._earlier.places.get(key, -1))
        self.answer.setText(written_answer(letters_of(self._now.answer), dynamic=bool(deciding)))
        self._edit(dynamic_from=tuple(deciding))

    def _tick_link(self, link: ImageLink, ticked: bool) -> None:
        chosen = {*self._now.links, link} if ticked else set(self._now.links) - {link}
        self._edit(links=tuple(key for key in self.links.keys if key in chosen))

    def _read_points(self) -> None:
        self._edit(points=tuple(filter(None, map(str.strip, encodable(self.points.toPlainText()).split("\n")))))

    def _read_reference(self) -> None:
        shown = self.reference.parts()
        self._edit(reference=self._old.reference if shown == self._reference_as_shown else tidy_prompt(shown))

    def _fit_texts(self) -> None:
        line = self.fontMetrics().lineSpacing()
        self.points.setFixedHeight(line * max(2, min(_MOST_LINES, round(self.points.document().size().height()))) + 22)
        height = round(self.reference.document().size().height())
        self.reference.setFixedHeight(max(line + 8, min(line * _MOST_LINES, height)) + 12)

    def _draw(self) -> None:
        now, words = self._now, " ".join(part.text for part in self._parts if isinstance(part, Text))[-_WORDS_READ:]
        options = self._context.options_in(words)
        options = options if {"A", "B"} <= options.keys() else {}
        self.options.show_options(options, now.answer)
        self.options.setVisible(bool(options))
        self._propose(words, asks=bool(options or now.answer))
        shown = {"answer"} if options else set()
        if not self.folded:
            self.wanted.show_wanted(now.wanted)
            self._draw_images()
            shown = {name for name in self._lines if name not in ("links", "deciding") or getattr(self, name).count()}
            if not (options or now.answer or self.deciding.hasFocus()):
                shown.discard("deciding")
        for name, widgets in self._lines.items():
            for widget in widgets:
                widget.setVisible(name in shown)
        whole = self.expectation()
        origins = [_origin("Points", whole.points_from), _origin("Reference", whole.reference_from)]
        self._origins.say("" if self.folded else " ".join(filter(None, origins)))

    def _draw_images(self) -> None:
        earlier, now = self._earlier, self._now
        if self._offers is None:
            linked = {earlier.places[key] for key in turns_referred_to(now) if key in earlier.places}
            places = sorted(linked.union(range(len(earlier))[-_TURNS_OFFERED:]))
            self._offers = [offer for place in places for offer in linkable(earlier[place], place + 1)]
        offers: dict[Hashable, Linkable] = {offer.link: offer for offer in self._offers}
        for link in (each for each in now.links if each.side == "output" and each.prompt_id in earlier.places):
            offers.setdefault(link, Linkable(link, earlier.places[link.prompt_id] + 1, None))
        offers |= {offer.link: offer for offer in inputs_of(self._parts, "", len(earlier) + 1)}
        self.links.show_images(offers, now.links)
        drawn = (offer for offer in offers.values() if offer.link.side == "output" and not offer.link.position)
        deciding: dict[Hashable, Linkable] = {offer.link.prompt_id: offer for offer in drawn}
        for key in (each for each in now.dynamic_from if each in earlier.places):
            deciding.setdefault(key, Linkable(ImageLink(key, "output"), earlier.places[key] + 1, None))
        self.deciding.show_images(deciding, now.dynamic_from)

    def _propose(self, words: str, *, asks: bool) -> None:
        in_sight = {Modality.IMAGE: 1} if images_in(self._parts) else {}
        if self._earlier and words and not in_sight:
            last = self._earlier[-1]
            made = (dict(output_counts(reply.parts)) for reply in last.counted().values())
            in_sight = last.expectation.wanted_counts() or next(made, {})
        proposed = {} if asks else proposed_outputs(words, in_sight)
        self._proposed = proposed if self._now.wanted_counts() is None else None
        self.proposal.setText(f"F4: expect {described_outputs(self._proposed or {})}")
        self.proposal.setAccessibleName(self.proposal.text())
        if self.proposal.parentWidget():
            self.proposal.setVisible(self._proposed is not None)


def _origin(what: str, origin: Origin | None) -> str:
    return f"{what} written by {origin.model}{', and edited' if origin.edited else ''}." if origin else ""
