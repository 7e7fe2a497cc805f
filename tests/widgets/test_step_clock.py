"""The clock of a running reply's long steps."""

from anyplay_widgets.transcript.step_clock import StepClock


def reading(now, *reports):
    clock = StepClock()
    for at, activity, fraction in reports:
        clock.follow(activity, fraction, at)
    return clock.reading(now)


def test_a_short_step_has_no_clock():
    assert reading(101, (100, "Loading", None)) == ""


def test_a_step_with_no_fraction_tells_how_long_it_has_taken():
    assert reading(175, (100, "Loading", None)) == "1:15"


def test_what_is_left_comes_from_the_pace_since_the_step_began():
    resumed = (0, "Downloading 900 MB of 1.8 GB", 0.5), (10, "Downloading 1.1 GB of 1.8 GB", 0.625)
    assert reading(12, *resumed) == "0:12, about 0:28 left"


def test_a_step_that_is_overdue_promises_nothing():
    assert reading(60, (0, "Painting", 0.0), (10, "Painting", 0.5)) == "1:00"


def test_another_step_starts_the_clock_again():
    assert reading(25, (0, "Loading", 0.5), (20, "Painting", None)) == "0:05"
    assert reading(25, (0, "Painting", 0.9), (20, "Painting", 0.1)) == "0:05"
