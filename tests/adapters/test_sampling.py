"""How the 8-bit engine draws a token."""

import numpy as np
import pytest

from anyplay_adapters.models.hf.quantised.sampling import Sampler
from anyplay_adapters.protocol import Request

LOGITS = np.log([0.1, 0.5, 0.0001, 0.3, 0.0999])


def sampler(asked=None, top_p=None, **usual):
    return Sampler(Request([], "text", -3, "", asked, top_p), usual)


@pytest.mark.parametrize(
    ("drawing", "shares"),
    [
        (sampler(), [0, 1, 0, 0, 0]),
        (sampler(0.0, do_sample=True), [0, 1, 0, 0, 0]),
        (sampler(1.0), [0.1, 0.5, 0, 0.3, 0.1]),
        (sampler(top_p=0.7), [0, 5 / 8, 0, 3 / 8, 0]),
        (sampler(top_p=0.0), [0, 1, 0, 0, 0]),
        (sampler(do_sample=True, temperature=0.5), [1 / 36, 25 / 36, 0, 9 / 36, 1 / 36]),
    ],
)
def test_tokens_are_drawn_by_their_chances(drawing, shares):
    drawn = [drawing.drawn(LOGITS, place) for place in range(3000)]
    assert np.bincount(drawn, minlength=5) / len(drawn) == pytest.approx(shares, abs=0.03)


def test_a_draft_model_that_agrees_draws_the_same_token_under_its_own_number():
    drawing, lanes = sampler(1.0), np.array([3, 0, 4, 1])
    for place in range(200):
        assert lanes[drawing.drawn(LOGITS[lanes], place, lanes)] == drawing.drawn(LOGITS, place)
