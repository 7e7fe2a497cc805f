"""The whole report, from one pass over the sessions: each run, runs against each other, and exposure bias."""

from collections.abc import Callable, Iterator, Sequence
from itertools import combinations, permutations

from msgspec.structs import replace

from anyplay.reports.entries import entries, judge_labels
from anyplay.reports.imug import ImugTotals
from anyplay.reports.ratings import ratings
from anyplay.reports.report import Exposure, ExposureCurves, HeadToHead, Report, ScoreName
from anyplay.reports.series import Table, by_turn, described, paired
from anyplay.reports.unim import Agreement, RunTotals
from anyplay_sessions.dialogue import OWN
from anyplay_sessions.metrics import all_metrics
from anyplay_sessions.store.library import Library


def build_report(
    library: Library, session_ids: Sequence[str], judge: str, tick: Callable[[], None] = lambda: None
) -> Report:
    """`judge` is the one whose verdicts go into IMUG's summary, if it has given any."""
    labels = judge_labels(library, session_ids)
    judges = list(labels.values())
    named = [label for (name, _), label in labels.items() if name == judge]
    summary, agreement = ImugTotals(judge if judge == "none" else [*named, *judges, judge][0]), Agreement()
    tables: dict[str, RunTotals] = {}
    turn, session, last = 0, 0, None
    for entry in entries(library, session_ids, labels):
        tick()
        prompt, run_id = entry.turn.prompt, entry.reply.run.id
        turn += last is None or last.id != prompt.id
        session += last is None or last.session_id != prompt.session_id
        last = prompt
        if run_id not in tables:
            tables[run_id] = RunTotals(entry.reply.run, judges)
        tables[run_id].add(entry, turn, session)
        summary.add(entry)
        agreement.add(entry)
    chosen = set(session_ids)
    rated = ratings([(a, b, vote) for key, a, b, vote in library.votes() if key in chosen])
    runs = [table.result(rated.get(run_id)) for run_id, table in tables.items()]
    return Report(
        sorted(runs, key=lambda run: -run.rating.rating if run.rating else 0),
        [row for pair in combinations(tables.values(), 2) for row in _head_to_head(*pair)],
        [row for pair in permutations(tables.values(), 2) for row in _exposure(*pair)],
        summary.result(),
        agreement.result(),
    )


def _shared(first: RunTotals, second: RunTotals) -> Iterator[tuple[ScoreName, Table, Table, Table]]:
    """Each score that both have on some turns, with their values there and the differences."""
    keys = first.series.keys() & second.series.keys()
    for metric in (name for name, each in all_metrics().items() if each.ranks):
        for judge in sorted(judge for judge, own in keys if own == metric):
            ours, theirs = first.series[judge, metric], second.series[judge, metric]
            if len((tables := paired(ours.table, theirs.table))[0]):
                yield ScoreName(metric, judge or None, sorted(ours.marks | theirs.marks)), *tables


def _head_to_head(a: RunTotals, b: RunTotals) -> Iterator[HeadToHead]:
    for name, ours, theirs, difference in _shared(a, b):
        means = (described(ours).mean, described(theirs).mean)
        yield HeadToHead(name.metric, name.judge, name.marks, a.run.id, b.run.id, *means, described(difference))


def _exposure(fixed: RunTotals, own: RunTotals) -> Iterator[Exposure]:
    """Turn 1 has no history, so it is not in the whole gap."""
    if fixed.run.history != OWN and replace(fixed.run, history=OWN) == own.run:
        for name, held, free, gap in _shared(fixed, own):
            whole, curves = described(gap[gap[:, 2] > 1]), ExposureCurves(by_turn(held), by_turn(free), by_turn(gap))
            yield Exposure(name.metric, name.judge, name.marks, own.run.id, fixed.run.id, whole, curves)
