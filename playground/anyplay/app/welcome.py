"""What an empty session shows."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from PySide6.QtWidgets import QWidget

from anyplay_sessions.dialogue import Draft, Expectation
from anyplay_sessions.parts import Modality, Text
from anyplay_widgets.common.controls import STRETCH, Label, column, frame, push_button, row
from anyplay_widgets.common.icons import icon


@dataclass(frozen=True)
class Starter:
    label: str
    icon: str
    draft: Draft
    needs_file: bool = False


STARTERS = (
    Starter(
        "Ask for a picture and a voice in one reply",
        "audio",
        Draft(
            (Text('Draw a sun above two trees, and say "what a lovely day" aloud.'),),
            Expectation({Modality.IMAGE: 1, Modality.AUDIO: 1}),
        ),
    ),
    Starter(
        "Describe a photo of yours",
        "image",
        Draft((Text("Describe this photo in one sentence. "),), Expectation({})),
        True,
    ),
    Starter(
        "Ask a multiple-choice question and see it scored",
        "expect",
        Draft(
            (Text("Which of these is a fruit?\nA. Hammer\nB. Apple\nC. Chair\nAnswer with the letter."),),
            Expectation({}, answer="B"),
        ),
    ),
    Starter(
        "Ask for code, and check that it comes as code",
        "code",
        Draft(
            (Text("Write a Python function that reverses a string, in a fenced code block."),),
            Expectation({Modality.CODE: 1}),
        ),
    ),
)


def welcome_page(start: Callable[[Starter], None]) -> QWidget:
    buttons = [push_button(f" {starter.label}", partial(start, starter), "starter") for starter in STARTERS]
    for button, starter in zip(buttons, STARTERS, strict=True):
        button.setIcon(icon(starter.icon, "accent"))
    steps = (
        "Pick a model above and write a prompt below. Images, sound, video, documents, code and 3D go between "
        "the words.\n\nAdd an expectation and the reply is scored. Compare puts models side by side. Every turn is "
        "saved: replay it on another model, or export it as IMUG-Bench or UniM files."
    )
    text = column(
        Label("Chat, score, replay, export", scale=1.8, bold=True), Label(steps, "muted", wrap=True), spacing=10
    )
    block = frame("", column(text, column(*buttons), spacing=18))
    block.setMaximumWidth(520)
    middle = row(STRETCH, margins=(24, 8))
    middle.addWidget(block, 100)
    middle.addStretch(1)
    return frame("", column(STRETCH, middle, STRETCH))
