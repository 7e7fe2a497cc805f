"""The text of the `html` export."""

import html
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from anyplay_sessions.formats.export import FORMATS, export
from anyplay_sessions.markdown.web import to_html
from support.driving import play
from support.replies import WORD, replies


def text_of(page):
    return html.unescape(re.sub(r"<[^>]*>", "", page)).strip()


@given(replies())
def test_every_word_is_in_the_page_in_order(reply):
    assert WORD.findall(text_of(to_html(reply))) == WORD.findall(reply)


@given(st.lists(st.sampled_from([*"<>&[]()!`$\\\n\n|*_~#=-: \t", "Q", "Q", "1.", "$$", "|-|", "```"]), max_size=40))
def test_no_jumble_of_marks_loses_a_letter(pieces):
    assert text_of(to_html("".join(pieces))).count("Q") == pieces.count("Q")


@pytest.mark.parametrize("text", ["42.", "1969. That was the year.", ">", r"\[ a_1 * b_2 * \{c\} \] is the area."])
def test_text_stays_as_written(text):
    assert text_of(to_html(text)) == text


async def test_the_export_keeps_extra_cells_and_the_words_of_a_fence(engine, library, tmp_path):
    await play(engine, "| a |\n|-|\n| one | two |\n\n```sh as root\nls\n```\nsay Done")
    export(library, [], FORMATS["html"], tmp_path / "page")
    page = text_of((tmp_path / "page/index.html").read_text())
    assert "one | two" in page
    assert "sh as root" in page
