"""The welcome page of an empty session, with example prompts to start from."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QScrollArea, QWidget

from anyplay_sessions.dialogue import Expectation
from anyplay_sessions.parts import Modality
from anyplay_widgets.common.controls import STRETCH, Label, column, frame, push_button, row
from anyplay_widgets.common.icons import icon


class ExamplePrompt(NamedTuple):
    label: str
    icon: str
    text: str
    expectation: Expectation
    needs_file: bool = False


_EXAMPLES = (
    ExamplePrompt(
        "Ask for a picture and a voice in one reply",
        "audio",
        'Draw a sun above two trees, and say "what a lovely day" aloud.',
        Expectation({Modality.IMAGE: 1, Modality.AUDIO: 1}),
    ),
    ExamplePrompt("Describe a photo of yours", "image", "Describe this photo in one sentence. ", Expectation({}), True),
    ExamplePrompt(
        "Ask a multiple-choice question and see it scored",
        "expect",
        "Which of these is a fruit?\nA. Hammer\nB. Apple\nC. Chair\nAnswer with the letter.",
        Expectation({}, answer="B"),
    ),
    ExamplePrompt(
        "Ask for code, and check that it comes as code",
        "code",
        "Write a Python function that reverses a string, in a fenced code block.",
        Expectation({Modality.CODE: 1}),
    ),
)


def welcome_page(start: Callable[[ExamplePrompt], None]) -> QWidget:
    buttons = [push_button(f" {example.label}", partial(start, example), "starter") for example in _EXAMPLES]
    for button, example in zip(buttons, _EXAMPLES, strict=True):
        button.setIcon(icon(example.icon, "accent"))
    steps = (
        "Pick a model above and write a prompt below. Images, sound, video, documents, code and 3D go between "
        "the words. Add keeps a turn without playing it.\n\nWith an expectation, the reply is scored. Compare puts "
        "models side by side. Every turn is saved: replay it on another model, or export it as IMUG-Bench or UniM "
        "files."
    )
    heading = Label("Chat, score, replay, export", scale=1.8, bold=True)
    text = column(heading, Label(steps, "muted", wrap=True), spacing=10)
    block = frame("", column(text, column(*buttons), spacing=18))
    block.setMaximumWidth(520)
    middle = row(STRETCH, margins=(24, 8))
    middle.addWidget(block, 100)
    middle.addStretch(1)
    page = QScrollArea(widgetResizable=True)  # so that a tall composer does not make the window taller
    page.setFrameShape(QScrollArea.Shape.NoFrame)
    page.setFocusPolicy(Qt.FocusPolicy.NoFocus)
    page.setWidget(frame("", column(STRETCH, middle, STRETCH)))
    return page
