"""UniM's tables by run, with coverage and intervals, and how often each judge agreed with the user."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from statistics import fmean
from typing import Any

import numpy as np

from anyplay.engine.delivery import refused_the_input
from anyplay.reports.entries import Entry
from anyplay_sessions.metrics import METRICS, POINT, in_order

_RELATIVE = ("sts", "les", "sqcs", "ics")
_RESAMPLES = 2000
_SAME_LEVEL = 0.125  # half a step of the five-level scale


def interval(by_session: Sequence[Sequence[float]]) -> list[float] | None:
    """95 %, from resampling whole sessions, as the turns of one are not independent."""
    if len(by_session) < 2:
        return None
    sums, sizes = np.array([(sum(values), len(values)) for values in by_session]).T
    picks = np.random.default_rng(0).integers(len(sums), size=(_RESAMPLES, len(sums)))
    return [
        round(float(end), 4) for end in np.percentile(sums[picks].sum(axis=1) / sizes[picks].sum(axis=1), [2.5, 97.5])
    ]


def run_tables(entries: Sequence[Entry]) -> list[dict[str, Any]]:
    by_run = defaultdict(list)
    for entry in entries:
        by_run[entry.reply.run.id].append(entry)
    return [_run_table(own) for own in by_run.values()]


def _run_table(entries: Sequence[Entry]) -> dict[str, Any]:
    run = entries[0].reply.run
    supported = [entry for entry in entries if not refused_the_input(entry.reply)]
    rate = len(supported) / len(entries)
    rows = []
    for judge in sorted({judge for entry in supported for judge in entry.computed}):
        scored = [(entry, entry.scores(judge)) for entry in supported]
        for metric in in_order({metric for _, scores in scored for metric in scores} & METRICS.keys()):
            by_session, by_turn, marks = defaultdict(list), defaultdict(list), set[str]()
            for entry, scores in scored:
                if (score := scores.get(metric)) and score.value is not None:
                    by_session[entry.reply.session_id].append(score.value)
                    by_turn[entry.number].append(score.value)
                    marks.update(score.marks)
            values = [value for own in by_session.values() for value in own]
            rows.append(
                {
                    "metric": metric,
                    "judge": judge or None,
                    "mean": round(fmean(values), 4) if values else None,
                    "interval": interval(list(by_session.values())),
                    "relative": round(rate * fmean(values), 4) if values and metric in _RELATIVE else None,
                    "scored": len(values),
                    "total": sum(entry.calls_for(metric, judge) for entry in supported),
                    "marks": sorted(marks),
                    "by_turn": {
                        str(n): {"mean": round(fmean(own), 4), "scored": len(own)} for n, own in sorted(by_turn.items())
                    },
                }
            )
    return {
        "run": run.id,
        "model": run.model,
        "turns": len(entries),
        "statuses": dict(Counter(entry.reply.status.value for entry in entries)),
        "modes": dict(Counter(entry.reply.mode for entry in entries)),
        "supporting_rate": round(rate, 4),
        "metrics": rows,
    }


def agreement(entries: Sequence[Entry]) -> list[dict[str, Any]]:
    gaps = defaultdict(list)
    for entry in entries:
        for judge, scores in entry.computed.items():
            for metric, override in entry.overrides.items():
                if judge and (score := scores.get(metric)) and score.value is not None and override.value is not None:
                    gaps[judge, "points" if metric.startswith(POINT) else metric].append(
                        abs(score.value - override.value)
                    )
    return [
        {"judge": judge, "metric": metric, "compared": len(own), "agreed": sum(gap <= _SAME_LEVEL for gap in own)}
        for (judge, metric), own in sorted(gaps.items())
    ]
