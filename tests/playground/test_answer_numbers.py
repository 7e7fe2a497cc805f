"""What the local judge tells of numbers and times by program."""

import pytest

from anyplay.scoring.judges.numbers import differ
from anyplay.scoring.judges.texts import tokens


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("1013", "1,004"),
        ("3.5 m", "3.7 m"),
        ("1347", "in the 15th century"),
        ("1347", "the late Thirteenth Century"),
        ("1989", "the twenty-first century"),
        ("4 May 1961", "the 1950s"),
        ("1961", "the 1970's"),
        ("the 1840s", "the 18th century"),
    ],
)
def test_other_numbers_and_periods_differ(one, other):
    assert differ(tokens(one), tokens(other))
    assert differ(tokens(other), tokens(one))


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("3.14", "3.1416"),
        ("2 km", "2000 m"),
        ("1347", "the mid-14th century"),
        ("2004", "the twenty-first century"),
        ("1900", "the 19th century"),
        ("1900", "the 20th century"),
        ("1865", "the 1800s"),
        ("450 BC", "the 5th century BC"),
        ("1347", "the 13th and 14th centuries"),
        ("1295", "the 13th and 14th centuries"),
        ("1450", "from the 13th to the 16th century"),
        ("1961", "the late 1950s, and above all 1961"),
        ("1870", "in the second half of the century"),
        ("the 17th century", "about 400 years ago"),
        ("the Middle Ages", "the 12th century"),
    ],
)
def test_what_may_be_the_same_is_left_to_the_models(one, other):
    assert not differ(tokens(one), tokens(other))
    assert not differ(tokens(other), tokens(one))
