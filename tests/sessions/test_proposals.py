import pytest
from hypothesis import given
from hypothesis import strategies as st

from anyplay_sessions.dialogue import MAX_WANTED
from anyplay_sessions.parts import Modality
from anyplay_sessions.proposals import proposed_outputs


@pytest.mark.parametrize(
    ("text", "wanted"),
    [
        ("Draw three apples.", {"image": 1}),
        ("Could you create two pictures of a video camera?", {"image": 2}),
        ('Draw a sun, and say "what a day, make a video" aloud.', {"image": 1, "audio": 1}),
        ("Generate an image, a song and 2 videos.", {"image": 1, "audio": 1, "video": 2}),
        ("Make a 5 second music video.", {"video": 1}),
        ("Write a Python function that draws a picture.", {"code": 1}),
        ("Build a 3D model of a chair.", {"3d": 1}),
        ("How many boats did you draw?", {}),
        ("Describe the picture.", {}),
        ("Make it blue.", None),
        ("Hello", None),
    ],
)
def test_outputs_are_read_from_what_is_ordered(text, wanted):
    assert proposed_outputs(text, {}) == wanted


@pytest.mark.parametrize(("text", "wanted"), [("Now make it blue.", {"image": 1}), ("What colour is it?", {})])
def test_a_change_wants_another_of_what_is_in_sight(text, wanted):
    assert proposed_outputs(text, {Modality.IMAGE: 2}) == wanted


@given(st.lists(st.sampled_from(["make", "draw", "99", "٣", "0", "two", "images", "and", ","]) | st.text()))
def test_any_words_give_counts_that_can_be_stored(words):
    assert all(1 <= number <= MAX_WANTED for number in (proposed_outputs(" ".join(words), {}) or {}).values())
