"""The whole report, from one pass over the sessions: each run, runs against each other, and exposure bias."""

from collections.abc import Callable, Iterator, Sequence
from itertools import combinations, permutations
from typing import Any

from msgspec.structs import replace

from anyplay.reports.entries import entries, judge_labels
from anyplay.reports.imug import Summary
from anyplay.reports.ratings import ratings
from anyplay.reports.series import Table, by_turn, described, paired
from anyplay.reports.unim import Agreement, RunTable
from anyplay_sessions.dialogue import OWN
from anyplay_sessions.metrics import in_order
from anyplay_sessions.store.library import Library


def build_report(
    library: Library, session_ids: Sequence[str], judge: str, tick: Callable[[], None] = lambda: None
) -> dict[str, Any]:
    """`judge` is the one whose verdicts go into IMUG's summary, if it has given any."""
    labels = judge_labels(library, session_ids)
    judges = list(labels.values())
    named = [label for (name, _), label in labels.items() if name == judge]
    summary, agreement = Summary(judge if judge == "none" else [*named, *judges, judge][0]), Agreement()
    tables: dict[str, RunTable] = {}
    turn, session, last = 0, 0, None
    for entry in entries(library, session_ids, labels):
        tick()
        prompt, run_id = entry.turn.prompt, entry.reply.run.id
        turn += last is None or last.id != prompt.id
        session += last is None or last.session_id != prompt.session_id
        last = prompt
        if run_id not in tables:
            tables[run_id] = RunTable(entry.reply.run, judges)
        tables[run_id].add(entry, turn, session)
        summary.add(entry)
        agreement.add(entry)
    chosen = set(session_ids)
    rated = ratings([(a, b, vote) for key, a, b, vote in library.votes() if key in chosen])
    runs = [table.result() | {"rating": rated.get(run_id)} for run_id, table in tables.items()]
    return {
        "runs": sorted(runs, key=lambda run: -(run["rating"] or {"rating": 0})["rating"]),
        "pairs": [row for pair in combinations(tables.values(), 2) for row in _head_to_head(*pair)],
        "exposure": [row for pair in permutations(tables.values(), 2) for row in _exposure(*pair)],
        "imug": summary.result(),
        "agreement": agreement.result(),
    }


def _shared(first: RunTable, second: RunTable) -> Iterator[tuple[dict[str, Any], Table, Table, Table]]:
    keys = first.series.keys() & second.series.keys()
    for metric in in_order({metric for _, metric in keys} - {"drift"}):
        for judge in sorted(judge for judge, own in keys if own == metric):
            ours, theirs = first.series[judge, metric], second.series[judge, metric]
            if len((tables := paired(ours.table, theirs.table))[0]):
                yield {"metric": metric, "judge": judge or None, "marks": sorted(ours.marks | theirs.marks)}, *tables


def _head_to_head(a: RunTable, b: RunTable) -> Iterator[dict[str, Any]]:
    for names, ours, theirs, difference in _shared(a, b):
        means = {"mean_a": described(ours)["mean"], "mean_b": described(theirs)["mean"]}
        yield {"a": a.run.id, "b": b.run.id, **names, **means, "difference": described(difference)}


def _exposure(fixed: RunTable, own: RunTable) -> Iterator[dict[str, Any]]:
    """The gap is what a run loses by building on its own replies. Turn 1 has no history, so it is not in the whole."""
    if fixed.run.history != OWN and replace(fixed.run, history=OWN) == own.run:
        for names, held, free, gap in _shared(fixed, own):
            curves = {"fixed": by_turn(held), "own": by_turn(free), "gap": by_turn(gap)}
            whole = described(gap[gap[:, 2] > 1])
            yield {"own": own.run.id, "fixed": fixed.run.id, **names, "gap": whole, "by_turn": curves}
