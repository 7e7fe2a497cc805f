"""The programs behind SC for quantities, lists and relations. Forms are as the language model would write them."""

import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from anyplay.scoring.judges import figures, lists, quantities, relations


@pytest.mark.parametrize(
    ("one", "other", "is_same"),
    [
        ("90 second", "1 minute + 1/2 minute", True),
        ("2.5 hour", "2 hour + 50 minute", False),
        ("100 minute", "2 hour", False),
        ("100 degC", "212 degF", True),
        ("30 degC", "30 degF", False),
        ("5 mile", "8 kilometer", True),
        ("2 GB", "2000 MB", True),
        ("3/8", "0.375", True),
        ("1/3", "0.33", True),
        ("1/8", "8 percent", False),
        ("40 percent", "2/5", True),
        ("1.2 * 1000000", "1200000", True),
        ("4817", "4819", False),
        ("-5", "5", False),
        ("5 USD", "5 EUR", False),
        ("40 .. 55", "40 .. 45", False),
        ("1 .. 2 meter", "100 centimeter .. 200 centimeter", True),
        ("clock 17:45", "clock 5:45", True),
        ("clock 2:30 pm", "clock 02:30", False),
        ("clock 12:00 am", "clock 00:00", True),
        ("date 2029-03-04", "date 2029-04-03", False),
        ("40", "40 percent", None),
        ("900", "15 minute", None),
        ("8849 meter", "8848 meter", None),
        ("299792", "300000", None),
        ("5 USD", "4.6 EUR", None),
        ("3 meter", "3 second", None),
        ("10 .. 12", "11", None),
        ("clock 3:20", "200 second", None),
    ],
)
def test_two_quantities_are_compared_whatever_their_units(one, other, is_same):
    assert quantities.compare(one, other) is is_same
    assert quantities.compare(other, one) is is_same


def test_a_more_exact_date_passes_and_a_vaguer_one_is_left_to_the_models():
    assert quantities.compare("date 2003-05-?", "date 2003-05-09") is True
    assert quantities.compare("date 2003-05-09", "date 2003-05-?") is None


forms = st.from_regex(quantities.grammar(), fullmatch=True).filter(lambda form: form != "none")


@given(forms, forms)
def test_any_two_forms_can_be_compared_and_none_differs_from_itself(one, other):
    assert quantities.compare(one, other) in (True, False, None)
    assert quantities.compare(one, one) is not False


@pytest.mark.parametrize(
    ("text", "plain"),
    [
        ("2¼ cups", "2 1/4 cups"),
        ("½", "1/2"),
        ("3 × 10⁻³", "0.003"),
        ("1.5e3 m", "1500 m"),
        ("−4", "-4"),
        ("Two thousand and forty crates", "2040 crates"),
        ("sixty-one seconds", "61 seconds"),
        ("ten past eight", "ten past eight"),
        ("two fifths", "two fifths"),
        ("nineteen eighty-four", "nineteen eighty-four"),
        ("seven and eleven", "seven and eleven"),
        ("1.2 million", "1.2 million"),
    ],
)
def test_numbers_are_written_out_where_that_is_safe(text, plain):
    assert figures.in_plain_figures(text) == plain


def test_the_model_cannot_convert_a_number_that_is_given_in_figures():
    assert re.fullmatch(quantities.grammar("It is 2 GB."), "2 GB")
    assert not re.fullmatch(quantities.grammar("It is 2 GB."), "2048 MB")
    assert not re.fullmatch(quantities.grammar("2:30 pm"), "clock 14:30")


@pytest.mark.parametrize(
    ("text", "form", "is_faithful"),
    [
        ("2 hours and 50 minutes", "2 hour", False),
        ("12,500 g", "12500 gram", True),
        ("late 1968", "date 1968-12-?", False),
        ("the fourth of May 1968", "date 1968-05-04", True),
        ("2 pounds 50", "2 GBP + 50 GBP", False),
        ("4 3/4", "4 + 3/4", True),
        ("3:20", "3 hour + 20 minute", False),
    ],
)
def test_a_form_neither_drops_nor_guesses_a_part(text, form, is_faithful):
    assert quantities.is_faithful(text, form) is is_faithful


@pytest.mark.parametrize(
    ("text", "items"),
    [
        ("tin, lead, and zinc.", ["tin", "lead", "zinc"]),
        ("1,200, 350 and 4", ["1,200", "350", "4"]),
        ("soak -> rinse; then dry", ["soak", "rinse", "dry"]),
        ("sandstone", ["sandstone"]),
    ],
)
def test_a_list_is_split_into_its_items(text, items):
    assert lists.items_in(text) == items


def test_what_is_said_of_an_item_is_no_further_item():
    assert lists.is_detail("a sofa", ["a cat", "a dog"], "A cat and a dog are lying on a sofa.")
    assert not lists.is_detail("a sofa", ["a cat", "a dog"], "A cat, a dog and a sofa.")
    assert not lists.is_detail("B", ["A", "C"], "A, B and C")
    assert not lists.is_detail("1", ["1", "2"], "1, 1, 2")


def test_two_things_are_exchanged_only_where_each_stands_once():
    assert relations.exchanged("Al is Ally's son.", ["Al", "Ally"]) == "Ally is Al's son."
    assert relations.exchanged("The box is on the box.", ["box", "box"]) == ""
    assert relations.exchanged("Al met Bo.", ["Al", "Cy"]) == ""
    assert relations.exchanged("Al met Bo.", ["none"]) == ""
