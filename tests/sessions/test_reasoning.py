import pytest
from hypothesis import given
from hypothesis import strategies as st

from anyplay.engine.streaming_parts import StreamingParts
from anyplay_sessions.parts import Damaged, Modality, Reasoning, Text, answer_of, text_of
from anyplay_sessions.splitting import split_reply

PIECES = ["<think>", "</think>", "[THINK]", "[/THINK]", "```", "`", "\n", " ", "a", "B", ".", '"', "<th", "ink>"]


@pytest.mark.parametrize(
    "text",
    [
        "<think>A is a dog.</think>B",
        "\n<think>\nA is a dog.\n</think>\n\nB",
        "A is a dog.</think>B",
        "A is a dog.\n</think>\n\nB",
        "<THINKING>A is a dog.</THINKING> B",
        "[THINK]A is a dog.[/THINK]B",
        "A is a dog.[/THINK]B",
        "◁think▷A is a dog.◁/think▷B",
        "<|channel>thought\nA is a dog.<channel|>B",
        "<|channel|>analysis<|message|>A is a dog.<|end|><|start|>assistant<|channel|>final<|message|>B",
        "B<think>A is a dog.</think>",
        "B<think>A is a dog.",
    ],
)
def test_each_form_of_reasoning_is_set_apart(text):
    parts = split_reply(text)
    assert [part.text for part in parts if isinstance(part, Reasoning)] == ["A is a dog."]
    assert answer_of(parts) == "B"


def test_several_stretches_of_reasoning_and_the_code_in_them_are_no_answer():
    parts = split_reply("<think>```py\nx</think>One. <think>More.</think> Two.")
    assert [type(part) for part in parts] == [Reasoning, Text, Reasoning, Text]
    assert answer_of(parts) == "One. Two."


@pytest.mark.parametrize(
    "text",
    [
        "Models wrap it in <think> and </think>.",
        "Look for `</think>` first.",
        'Split at "</think>" first.',
        "The tag </think> ends it.",
        "So:\n```xml\n<think>x</think>\n```\nDone.",
    ],
)
def test_an_answer_about_the_markers_stays_an_answer(text):
    assert answer_of(split_reply(text)) == text


def test_reasoning_goes_on_past_the_files_that_come_within_it():
    growing = StreamingParts()
    for text in ("<think>One", "two"):
        growing.add_text(text, reasoning=False)
        growing.add_part(Damaged(Modality.IMAGE, ""))
    growing.add_text("three</think>B", reasoning=False)
    assert answer_of(growing.final()) == "B"


@given(st.lists(st.sampled_from(PIECES), min_size=1, max_size=30))
def test_a_reply_loses_no_character_and_ends_alike_however_it_arrives(pieces):
    growing, whole = StreamingParts(), "".join(pieces)
    for piece in pieces:
        growing.add_text(piece, reasoning=False)
        shown = growing.so_far()
    assert text_of(shown) == whole
    assert answer_of(shown) == answer_of(split_reply(whole))
    assert list(growing.final()) == split_reply(whole)
