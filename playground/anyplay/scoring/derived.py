"""The scores that are formulas over other scores."""

from collections.abc import Callable, Mapping
from statistics import fmean

from anyplay_sessions.dialogue import OVERRIDE, Score
from anyplay_sessions.metrics import POINT, in_order, title
from anyplay_sessions.wording import listed

_FORMULA = "formula/1"


def sqcs(sc: float, gq: float) -> float:
    return sc * (0.7 + 0.3 * gq)


def ics(hc: float, sh: float) -> float:
    return 0.8 * hc + 0.2 * sh


def derived_scores(scores: Mapping[str, Score]) -> list[Score]:
    """Only from terms of one judge and method. The user's overrides go with any."""
    points = [metric for metric in in_order(scores) if metric.startswith(POINT)]
    formulas: list[tuple[str, list[str], Callable[..., float]]] = [
        ("sqcs", ["sc", "gq"], sqcs),
        ("ics", ["hc", "sh"], ics),
        ("points", points, lambda *values: fmean(values)),
    ]
    found = []
    for metric, names, formula in formulas:
        terms = [scores[name] for name in names if name in scores]
        judged = [term for term in terms if term.scorer != OVERRIDE] or terms[:1]
        judges = {(term.judge, term.method) for term in judged}
        if len(terms) < len(names) or len(judges) != 1:
            continue
        failed = [title(term.metric) for term in terms if term.value is None]
        found.append(
            Score(
                metric,
                None if failed else round(formula(*(term.value for term in terms)), 4),
                _FORMULA,
                max((term.expectation_version for term in terms if term.expectation_version is not None), default=None),
                why_none=f"It needs {listed(failed)}." * bool(failed),
                judge=judged[0].judge,
                method=judged[0].method,
                explanation="With your override." * any(term.scorer == OVERRIDE for term in terms),
                marks=tuple(dict.fromkeys(mark for term in terms for mark in term.marks)),
            )
        )
    return found
