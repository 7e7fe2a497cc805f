from hypothesis import given
from hypothesis import strategies as st

from anyplay_sessions.parts import Code, Reasoning, Text, fenced, text_of
from anyplay_sessions.splitting import split_code, split_reply, tidy_prompt

PIECES = [
    "```",
    "````",
    "~~~",
    "\n",
    "\r\n",
    "\r",
    " ",
    "    ",
    "py",
    "- ",
    "> ",
    "<think>",
    "</think>",
    "\x0b",
    "é",
    "\0",
]
texts = st.lists(st.sampled_from(PIECES), max_size=30).map("".join)


@given(texts)
def test_splitting_loses_no_character(text):
    assert text_of(split_reply(text)) == text


@given(st.text("ab`\n ~", min_size=1).map(lambda text: f"x{text}x"))
def test_fenced_code_comes_back_as_itself(text):
    (code,) = split_code(fenced(Code(text, "python")))
    assert (code.text, code.language) == (text, "python")


def test_reasoning_text_and_code_are_told_apart():
    parts = split_reply("<think>\nHm.\n</think>\n\nUse:\n```python title=x\nf(1)\n```\n\n```\nopen")
    assert [(type(part), part.text) for part in parts] == [
        (Reasoning, "Hm."),
        (Text, "Use:\n"),
        (Code, "f(1)"),
        (Code, "open"),
    ]
    assert parts[2].language == "python"


def test_a_fence_inside_a_list_is_code_without_its_indent():
    assert split_code("1. Run:\n   ```sh\n   ls\n   ```\n2. Done")[1].text == "ls"


def test_inline_backticks_and_a_mention_of_think_stay_text():
    text = "Write ```x``` or <think> there."
    assert split_reply(text) == [Text(text)]


def test_a_prompt_keeps_its_inner_spacing_only():
    file = Code("x", name="x.py")
    assert tidy_prompt([Text(" \nSee"), Text(" "), file, Text(" "), file, Text(" now \n")]) == (
        Text("See "),
        file,
        file,
        Text(" now"),
    )
