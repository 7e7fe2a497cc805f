"""What a metric is, and the list of all that are installed."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from importlib.metadata import entry_points
from types import MappingProxyType
from typing import Any

from anyplay_sessions.dialogue import (
    OVERRIDE,
    OWN_JUDGE,
    OWN_REFERENCE,
    READ_IN_PART,
    STAND_IN,
    WEAK,
    Expectation,
    Reply,
    Score,
    ScoreItem,
    Turn,
)
from anyplay_sessions.errors import BadInput

GROUP = "anyplay.metrics"
POINT = "point_"  # followed by its number
TOP_POINT = 5
SC_PASS_MARK = 0.5
USER_VERDICT = "verdict"  # the name of the override with which the user passes or fails a reply
SAMPLED = "sampled"  # marks such a verdict on a reply that was drawn at random, and rated with its scores hidden
SAMPLE_SIZE = 50  # the sampled verdicts from which a judge can be corrected
MARKS = {
    STAND_IN: "A stand-in: part of this is not the official measure.",
    WEAK: "Weak: in its exam, this judge got under 75 % of such cases right, or over 10 % wrong.",
    OWN_JUDGE: "Judges itself: the judge is a model that helped to make this reply.",
    OWN_REFERENCE: "Its own reference: this model wrote the reference, so scores against it do not count.",
    READ_IN_PART: "Read in part: the judge did not see all that it was sent. Raise its context size and score again.",
}


@dataclass(frozen=True)
class Rating:
    """A metric's finding on one reply: a value from 0 to 1, or None if it cannot tell, and why."""

    value: float | None
    reason: str = ""
    items: tuple[ScoreItem, ...] = ()
    marks: tuple[str, ...] = ()


class Metric:
    """One way to score a reply. Register a subclass in the `anyplay.metrics` entry-point group.

    It overrides one or more of `compute`, `measure`, `judge` and `combine`; one that returns None gives no score.
    Its module is imported at every start, so heavy libraries belong inside those methods.
    """

    name = ""  # in JSON, searches and spreadsheets
    title = ""  # as short as a table's heading must be
    full_name = ""  # where the title is an abbreviation
    about = ""
    needs = ""  # a field of the expectation: "wanted", "reference", "answer", "points" or "grid"
    reads_expectation = True  # if not, its scores outlast an edit of the expectation
    optional = False  # it is absent where a reply has nothing for it to measure
    pass_mark: float | None = None  # what a reply must reach to pass
    ranks = True  # a higher value is better
    relative = False  # UniM also reports it times the supporting rate
    corrects = ""  # the official metric beside which it is shown only where they differ
    rubrics: Mapping[str, str] = MappingProxyType({})  # for chat judges, by the name of the file that replaces each

    def applies(self, expectation: Expectation) -> bool:
        if self.needs == "wanted":
            return expectation.wanted_counts() is not None
        return not self.needs or bool(getattr(expectation, self.needs))

    def needs_judge(self, expectation: Expectation) -> bool:
        return type(self).judge is not Metric.judge and not expectation.points_alone

    def leaves_to_judge(self, turn: Turn, reply: Reply) -> bool:
        """Whether `compute` cannot tell for this reply, so that a judge is asked in its place."""
        return False

    def compute(self, turn: Turn, reply: Reply) -> Rating | None:
        """For what is quick. It is stored together with the reply."""
        return None

    async def measure(self, case: Any) -> Rating | None:
        """For what takes time but no judge. `case` is an `anyplay.scoring.case.Case`."""
        return None

    async def judge(self, case: Any, judge: Any) -> Rating | Sequence[Rating] | None:
        """Gives a rating for each of `judged_names`. `judge` is an `anyplay.scoring.judges.base.Judge`."""
        return None

    def judged_names(self, expectation: Expectation) -> Sequence[str]:
        return [self.name]

    def terms(self, scores: Mapping[str, Score]) -> Sequence[str]:
        """The names of the scores that `combine` takes."""
        return []

    def combine(self, *values: float) -> float | None:
        return None

    def reason(self, score: Score, scores: Mapping[str, Score], expectation: Expectation) -> str:
        """The plain line beside a verdict that this metric's `score` decided."""
        return score.why_none or score.explanation


@cache
def all_metrics() -> Mapping[str, Metric]:
    """By name, in the order in which they are shown: Anyplay's own, then those of other packages."""
    found: dict[str, Metric] = {}
    for entry in sorted(entry_points(group=GROUP), key=lambda entry: (entry.name != "built-in", entry.name)):
        try:
            kinds = entry.load()
            for metric in (kind() for kind in (kinds if isinstance(kinds, tuple) else [kinds])):
                if metric.name in found or not (metric.name.isidentifier() and metric.name.islower()):
                    raise ValueError(f"“{metric.name}” is taken, or is not one word in lower case")
                found[metric.name] = metric
        except Exception as error:
            raise BadInput(
                f"The metric “{entry.name}” cannot be used ({error}). Mend or remove its package."
            ) from error
    return found


def applying(expectation: Expectation) -> list[Metric]:
    return [metric for metric in all_metrics().values() if metric.applies(expectation)]


def self_referenced(expectation: Expectation, model: str) -> list[str]:
    """The metrics that would score that model against a reference which it wrote itself."""
    if not expectation.reference_from or expectation.reference_from.model != model:
        return []
    fields = ("reference", "wanted") if expectation.wanted is None else ("reference",)
    return [name for name, metric in all_metrics().items() if metric.needs in fields]


def version_for(name: str, turn: Turn) -> int | None:
    """The version of the expectation that a score of that name is tied to, if any."""
    metric = all_metrics().get(name)
    return None if metric and not metric.reads_expectation else turn.expectation_version


def title(name: str) -> str:
    if name == USER_VERDICT:
        return "Your verdict"
    return (metric.title or name) if (metric := all_metrics().get(name)) else name.replace(POINT, "Point ")


def full_name(name: str) -> str:
    return metric.full_name if (metric := all_metrics().get(name)) and metric.full_name else title(name)


def about(name: str) -> str:
    return metric.about if (metric := all_metrics().get(name)) else ""


def scale(name: str) -> int:
    """What a full score is called. All are stored from 0 to 1."""
    return TOP_POINT if name.startswith(POINT) else 1


def shown_scale(name: str) -> int:
    """What a full score is in the window."""
    return TOP_POINT if name.startswith(POINT) else 100


def shown_value(name: str, value: float | None) -> str:
    """A whole number up to 100, or for a single point its mark."""
    if value is None:
        return "not scored"
    return f"{round(TOP_POINT * value, 1):g} of {TOP_POINT}" if name.startswith(POINT) else f"{100 * value:.0f}"


def in_order(names: Iterable[str]) -> list[str]:
    places = {name: place for place, name in enumerate(all_metrics())}
    return sorted(names, key=lambda name: (places.get(name, places["points"] + 0.5), len(name), name))


def cautions(score: Score) -> str:
    """What is shown beside the value. That a model judges itself is said once, beside the judge."""
    notes = [mark for mark in score.marks if mark != OWN_JUDGE] + [flag for item in score.items for flag in item.flags]
    if score.scorer == OVERRIDE:
        notes.append("your override")
    return ", ".join(dict.fromkeys(notes))
