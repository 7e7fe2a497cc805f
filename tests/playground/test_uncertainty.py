"""Intervals keep their promise, and the user's random ratings correct a biased judge."""

import numpy as np
import pytest

from anyplay.reports.summary import methods_paragraph
from anyplay.reports.tables import named_tables
from anyplay.reports.uncertainty import corrected_share, share_interval
from anyplay_sessions.dialogue import OVERRIDE, Score
from anyplay_sessions.metrics import SAMPLE_SIZE, SAMPLED, USER_VERDICT
from support.results import dialogue, records_of, report_of

_DRAWS = 1000
_TURNS = 4


def chances(random, truth, sessions):
    """Each turn's chance of passing. Some dialogues are hard throughout."""
    return np.repeat(random.beta(3 * truth, 3 * (1 - truth), sessions), _TURNS)


@pytest.mark.parametrize(
    ("runs", "misses", "false_passes"),
    [
        ([(0.7, 125)], 0.05, 0.6),  # a lenient judge
        ([(0.73, 125)], 0.3, 0.05),  # a harsh one
        ([(0.5, 20)], 0.1, 0.4),  # most replies are rated
        ([(0.9, 125)], 0.06, 0.0),  # errors so rare that a sample may hold none
        ([(0.6, 125)], 0.5, 0.5),  # a coin
        ([(0.9, 100), (0.3, 20)], 0.05, 0.5),  # the small run is drawn from as often as the large one
    ],
)
def test_the_corrected_interval_covers_the_truth(runs, misses, false_passes):
    random, covered = np.random.default_rng(18), 0
    sessions = np.concatenate([np.repeat(np.arange(size, dtype=float), _TURNS) for _, size in runs])
    owners = np.concatenate([np.full(size * _TURNS, float(number)) for number, (_, size) in enumerate(runs)])
    truth = np.average([rate for rate, _ in runs], weights=[size for _, size in runs])
    for _ in range(_DRAWS):
        is_right = random.random(len(sessions)) < np.concatenate([chances(random, *each) for each in runs])
        luck = random.random(len(sessions))
        judged = np.where(is_right, luck >= misses, luck < false_passes).astype(float)
        rated = np.full(len(sessions), np.nan)
        for number in range(len(runs)):
            drawn = random.choice(np.flatnonzero(owners == number), SAMPLE_SIZE // len(runs), replace=False)
            rated[drawn] = is_right[drawn]
        _, (low, high) = corrected_share(judged, rated, sessions, owners)
        covered += low <= truth <= high
        assert high - low < 0.5
    assert covered / _DRAWS >= 0.92


@pytest.mark.parametrize(("truth", "sessions"), [(0.5, 10), (0.9, 10), (0.97, 20), (0.7, 100)])
def test_a_pass_rates_interval_covers_the_truth(truth, sessions):
    random, covered = np.random.default_rng(18), 0
    for _ in range(_DRAWS):
        passed = (random.random(sessions * _TURNS) < chances(random, truth, sessions)).reshape(-1, _TURNS).sum(axis=1)
        low, high = share_interval(passed.astype(float), np.full(sessions, float(_TURNS)))
        covered += low <= truth <= high
    assert covered / _DRAWS >= 0.92


def test_only_fifty_random_ratings_correct_the_judge(library):
    replies = [turn.replies[0] for _ in range(12) for turn in dialogue(library, {"m": "+++++"})]

    def rate(reply, value, *marks):
        library.add_scores(reply.id, [Score(USER_VERDICT, value, OVERRIDE, marks=marks)])

    for number, reply in enumerate(replies[:49]):
        rate(reply, float(number % 5 > 0), SAMPLED)
    rate(replies[-1], 0)
    (before,) = report_of(library).corrections
    assert before.ratings == 49
    assert before.mean is None
    assert before.agreement is None
    rate(replies[49], 1, SAMPLED)
    library.add_scores(replies[1].id, [Score("choice", 0, OVERRIDE)])  # no word of the judge's
    report = report_of(library)
    row = records_of(named_tables(report)["corrected"])["m"]
    assert row["Judge alone"] == "100.0"
    assert row["Agreement"] == "80.0"
    assert row["Corrected"] == "80.0"
    assert "agreed on 40 of the 50" in methods_paragraph(report)
