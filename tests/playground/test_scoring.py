import pytest
from hypothesis import given
from hypothesis import strategies as st

from anyplay.scoring.metrics import choice, structure
from anyplay_sessions.parts import Modality

counts = st.dictionaries(st.sampled_from(list(Modality)[1:]), st.integers(0, 5))
letters = st.sets(st.sampled_from("ABCDEFG"), min_size=1)


@given(counts, counts)
def test_strict_is_symmetric_and_never_above_lenient(wanted, given):
    assert structure.strict(wanted, given) == structure.strict(given, wanted)
    assert 0 <= structure.strict(wanted, given) <= structure.lenient(wanted, given) <= 1
    assert structure.strict(wanted, wanted) == 1


@given(letters, letters)
def test_the_corrected_rule_differs_only_for_joined_letters(chosen, right):
    response, answer = ", ".join(chosen), ",".join(right)
    assert choice.score(response, answer, choice.corrected_letters) == choice.score(response, answer)
    assert choice.score("".join(right), answer, choice.corrected_letters) == 1


@pytest.mark.parametrize(
    ("response", "answer", "official", "corrected"),
    [("AC", "AC", 0, 1), ("A, BC", "A", 0.75, 0), ("A", "AC", 0, 0.5), ("A BAD guess", "A", 0.5, 0.5), ("", "A", 0, 0)],
)
def test_official_and_corrected_values(response, answer, official, corrected):
    assert choice.score(response, answer) == official
    assert choice.score(response, answer, choice.corrected_letters) == corrected
