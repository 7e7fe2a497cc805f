"""The names of the scores, in the order in which they are shown."""

from collections.abc import Iterable, Mapping

from anyplay_sessions.dialogue import OVERRIDE, OWN_JUDGE, Expectation, Score

POINT = "point_"  # followed by its number
TOP_POINT = 5
METRICS = {
    "sts": ("StS", "UniM's strict structure score: the right number of each kind of output."),
    "les": ("LeS", "UniM's lenient structure score: each wanted kind appears at least once."),
    "mcq": ("Multiple choice", "IMUG-Bench's official rule."),
    "mcq_corrected": ("Corrected", "The official rule, but reading joined letters such as AC."),
    "sc": ("SC", "Semantic correctness: the reply means what the reference means."),
    "gq": ("GQ", "Generation quality: the mean over the text and every output."),
    "sqcs": ("SQCS", "SC × (0.7 + 0.3 × GQ)."),
    "hc": ("HC", "Holistic coherence: text and media fit together, in a sensible order."),
    "sh": ("SH", "Stylistic harmony: one tone and one set of terms."),
    "ics": ("ICS", "0.8 × HC + 0.2 × SH."),
    "points": ("Points", "IMUG-Bench's image score: the mean of the evaluation points, over 5."),
    "grid": ("Grid", "IMUG-Bench's official grid detector."),
    "grid_corrected": ("Grid, corrected", "The same points, from a reader for any clean drawing."),
    "drift": ("Drift", "How far the image is from the earlier one: 0 is the same. It is neither good nor bad."),
}
_PASS_MARKS = {"sts": 1.0, "mcq_corrected": 0.5, "sc": 0.5, "points": 0.8, "grid_corrected": 1.0}
WITHOUT_EXPECTATION = ("gq", "hc", "sh", "ics")


def passes(expectation: Expectation, values: Mapping[str, float | None]) -> bool:
    """Whether something is expected, and each score that decides it is there and reaches its mark."""
    called_for = {
        "sts": expectation.wanted_counts() is not None,
        "mcq_corrected": expectation.answer,
        "sc": expectation.reference,
        "points": expectation.points and not expectation.grid,
        "grid_corrected": expectation.grid,
    }
    deciding = [metric for metric, is_called_for in called_for.items() if is_called_for]
    return bool(deciding) and all((values.get(metric) or 0) >= _PASS_MARKS[metric] for metric in deciding)


def title(metric: str) -> str:
    return METRICS[metric][0] if metric in METRICS else metric.replace(POINT, "Point ")


def scale(metric: str) -> int:
    """What a full score is called. All are stored from 0 to 1."""
    return TOP_POINT if metric.startswith(POINT) else 1


def in_order(metrics: Iterable[str]) -> list[str]:
    places = {metric: place for place, metric in enumerate(METRICS)}
    return sorted(metrics, key=lambda metric: (places.get(metric, places["points"] + 0.5), len(metric), metric))


def cautions(score: Score) -> str:
    """What is shown beside the value. That a model judges itself is said once, beside the judge."""
    notes = [mark for mark in score.marks if mark != OWN_JUDGE] + [flag for item in score.items for flag in item.flags]
    return ", ".join(dict.fromkeys(notes + ["your override"] * (score.scorer == OVERRIDE)))
